//! serenity's shard, which speaks the gateway's protocol: it identifies, beats, resumes and reads the events.
//!
//! It gets a thread and a runtime of its own. Dropping that runtime is the one way to stop it, a single thread
//! keeps its events in order, and should it ever spin, it holds up nothing of ours.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serenity::all::{
    Context, Event, GatewayIntents, Http, RawEventHandler, ShardManager, ShardManagerOptions,
};
use tokio::sync::{Mutex, mpsc, oneshot};

const INTENTS: GatewayIntents = GatewayIntents::GUILDS
    .union(GatewayIntents::GUILD_MESSAGES)
    .union(GatewayIntents::DIRECT_MESSAGES)
    .union(GatewayIntents::GUILD_MESSAGE_TYPING)
    .union(GatewayIntents::DIRECT_MESSAGE_TYPING)
    .union(GatewayIntents::MESSAGE_CONTENT);

/// The shard runs until this is dropped.
pub struct Shard {
    _stop: oneshot::Sender<()>,
}

impl Shard {
    pub fn start(url: String, token: &SecretString, events: Arc<Forward>) -> std::io::Result<Self> {
        let options = ShardManagerOptions {
            data: Arc::default(),
            event_handlers: Vec::new(),
            raw_event_handlers: vec![events],
            shard_index: 0,
            shard_init: 1,
            shard_total: 1,
            ws_url: Arc::new(Mutex::new(url)),
            // It only holds the token. No request goes through it.
            http: Arc::new(Http::new(token.expose_secret())),
            intents: INTENTS,
            presence: None,
        };
        let (_stop, stopped) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("gateway".into()).spawn(move || {
            runtime.block_on(async {
                let (manager, _fatal_errors) = ShardManager::new(options);
                let _ = manager.initialize();
                let _ = stopped.await;
            })
        })?;
        Ok(Self { _stop })
    }
}

/// Each event has a task of its own. They start in order, and the lock serves them in order. The channel alone would
/// not: an event that finds room overtakes one that has just been given room and is yet to wake.
pub struct Forward(pub Mutex<mpsc::Sender<Box<Event>>>);

impl Forward {
    /// Returns once every event so far has been passed on, and there is room for another.
    pub async fn await_room(&self) {
        let _ = self.0.lock().await.reserve().await;
    }

    async fn send(&self, event: Event) {
        let _ = self.0.lock().await.send(Box::new(event)).await;
    }
}

#[async_trait::async_trait]
impl RawEventHandler for Forward {
    async fn raw_event(&self, _: Context, event: Event) {
        self.send(event).await
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn an_event_that_waited_for_room_is_not_overtaken() {
        let (sender, mut received) = mpsc::channel(2);
        let forward = Forward(Mutex::new(sender));
        let mut sends = ["A", "B", "C", "D"].map(|kind| {
            let event = serde_json::from_value(serde_json::json!({ "t": kind, "d": {} })).unwrap();
            Box::pin(forward.send(Event::Unknown(event)).fuse())
        });
        let mut order = Vec::new();
        for polled in [&[0, 1, 2][..], &[3, 2, 3]] {
            polled.iter().for_each(|at| _ = sends[*at].as_mut().now_or_never());
            while let Ok(Event::Unknown(event)) = received.try_recv().map(|event| *event) {
                order.push(event.kind);
            }
        }
        assert_eq!(order, ["A", "B", "C", "D"]);
    }
}
