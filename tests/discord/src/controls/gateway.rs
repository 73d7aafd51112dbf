//! What can be done to the gateway.

use std::sync::Arc;
use std::time::Duration;

use crate::Discord;
use crate::sessions::{Event, GUILDS, Gateway};
use crate::world::id_of;

impl Discord {
    fn gateway<T>(&self, change: impl FnOnce(&mut Gateway) -> T) -> T {
        self.shared.change(|world| change(&mut world.gateway))
    }

    /// How many sockets hold a session and are being served.
    pub fn connections(&self) -> usize {
        self.shared.read().gateway.links.values().filter(|it| it.session.is_some() && !it.silent).count()
    }

    /// After killing a client, call [`Self::wait_disconnected`] first, or its socket may still count.
    pub fn wait_connected(&self) {
        self.wait_for("a gateway session", |it| (it.connections() > 0).then_some(()));
    }

    pub fn wait_disconnected(&self) {
        self.wait_for("every gateway socket to close", |it| (it.connections() == 0).then_some(()));
    }

    /// How many RESUMEs succeeded.
    pub fn resumes(&self) -> usize {
        self.shared.read().gateway.resumes
    }

    /// Drops every socket without a close frame.
    pub fn cut_gateway(&self) {
        self.gateway(|it| it.links.clear());
    }

    /// While set, a RESUME gets Invalid Session, so what the client missed is never dispatched.
    pub fn refuse_resumes(&self, refuse: bool) {
        self.gateway(|it| it.refuse_resumes = refuse);
    }

    /// From now on a RESUME has its socket closed with `code`.
    pub fn close_resumes(&self, code: u16) {
        self.gateway(|it| it.closes_resumes = Some((code, 0)));
    }

    pub fn resumes_closed(&self) -> usize {
        self.shared.read().gateway.closes_resumes.map_or(0, |(_, count)| count)
    }

    /// The sockets that are open now stay open but never speak again. New ones work.
    pub fn go_silent(&self) {
        self.gateway(|it| it.links.values_mut().for_each(|link| link.silent = true));
    }

    /// Applies to sockets opened from now on.
    pub fn set_heartbeat_interval(&self, interval: Duration) {
        self.gateway(|it| it.heartbeat = interval);
    }

    /// The Developer Portal's switch, which starts on.
    pub fn set_message_content_intent(&self, enabled: bool) {
        self.gateway(|it| it.content_intent = enabled);
    }

    /// While set, things happen without any event, then or later.
    pub fn withhold_events(&self, withhold: bool) {
        self.gateway(|it| it.withheld = withhold);
    }

    /// Dispatches again the event that created this message, thread or interaction.
    pub fn repeat_event(&self, id: u64) {
        self.gateway(|it| {
            let created =
                |event: &&Arc<Event>| event.name.ends_with("_CREATE") && id_of(&event.data["id"]) == Some(id);
            // A thread can share its id with a message; the message is the one worth repeating.
            let event = it.recent.iter().filter(created).min_by_key(|event| event.intent == GUILDS).cloned();
            it.offer(&event.expect("an event with this id was dispatched"));
        });
    }
}
