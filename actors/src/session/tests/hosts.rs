use super::*;

impl Story {
    /// The thread, which lives on `a` to begin with, is claimed by the host `here`.
    fn held_by(&mut self, here: &'static str) -> &mut Self {
        self.hosting = Some(Hosting { here, home: "a" });
        self.when(Command::Recover)
    }

    fn moves_to(&mut self, host: &str) -> &mut Self {
        self.when(Request::Move(Move { to: host.into(), keeps_context: false, not_before: None }))
    }

    fn is_adopted(&mut self, dir: Option<&str>) -> &mut Self {
        self.when(Command::Adopt { dir: dir.map(Into::into), remarks: Vec::new() })
    }
}

fn given_a_turn_on_a() -> Story {
    let mut story = given();
    story.held_by("a").writes("the task").agent_starts().agent_signals(Signal::Session { id: "s".into() });
    story
}

#[test]
fn a_stand_in_admits_messages_says_so_once_and_starts_nothing() {
    let mut story = given();
    story.held_by("b").then(Event::HostAssigned { host: "a".into() }).then_told(&[]);
    story.writes("one").then_told(&["HostMissed"]).writes("two").then_told(&[]);
    story.then_queue(&[("one", Standing::Waiting), ("two", Standing::Waiting)]);
    assert_eq!(story.session.agent(), None);

    story.held_by("a").then_told(&["HostReturned"]).agent_starts().then_prompted("one");
}

#[test]
fn a_stand_in_leaves_the_agent_alone_whatever_happens() {
    let mut story = given_a_turn_on_a();
    story.held_by("b").then_told(&["HostMissed"]).stops();
    story.after(3600).then_nothing().when(Command::Dismiss(Dismissal::Shutdown)).then_nothing();
}

#[test]
fn a_move_pauses_the_turn_and_starts_nothing_until_it_is_done() {
    let mut story = given_a_turn_on_a();
    story.policy.auto_continue = 3;
    story.writes("next").moves_to("b").then(Event::AgentDismissed { why: Dismissal::Moved });
    story.agent_dies().then_told(&["Interrupted"]).decides(Choice::Skip);
    assert!(!story.session.summary().placement.unwrap().has_agent);

    story.held_by("b").then_told(&[]).is_adopted(Some("/b")).then_told(&["Moved"]);
    story.agent_starts().then_prompted("next").is_adopted(None).then_refused(Refusal::Stale);
}

#[test]
fn only_shared_storage_brings_the_conversation_along() {
    for (dir, session, path) in [(None, Some("s"), ""), (Some("/b"), None, "/b")] {
        let mut story = given_a_turn_on_a();
        story.policy.auto_continue = 3;
        story.held_by("b").is_adopted(dir).then_told(&["Moved", "Interrupted"]).then_state(State::Paused);
        let conversation = story.session.conversations.current();
        assert_eq!(
            (conversation.session.as_deref(), conversation.settings.dir.to_str()),
            (session, Some(path))
        );
    }
}

#[test]
fn a_move_is_called_off_by_moving_home_or_by_leaving_the_other_hosts_behind() {
    let mut story = given();
    story.held_by("a").moves_to("a").then_refused(Refusal::AlreadyThere);
    story.moves_to("b").writes("one").moves_to("a").then_told(&["MoveCancelled"]);
    story.agent_starts().then_prompted("one").moves_to("b").hosting = None;
    story.when(Command::Recover).then(Event::MoveCancelled {});
}

#[test]
fn a_thread_leaves_its_host_once_an_agent_serves_it_on_a_host_on_its_own() {
    let mut story = given_a_turn_on_a();
    story.hosting = None;
    assert!(story.when(Command::Recover).agent_dies().session.summary().placement.is_some());
    story.decides(Choice::Skip).writes("one").agent_starts().then_prompted("one");
    assert_eq!(story.session.summary().placement, None);
}

#[test]
fn only_the_move_to_the_host_that_is_gone_is_abandoned() {
    let mut story = given();
    story.held_by("a").moves_to("b").writes("one");
    story.when(Command::AbandonMove { to: "c".into() }).then_refused(Refusal::Stale);
    story.when(Command::AbandonMove { to: "b".into() }).then_told(&["MoveAbandoned"]);
    story.agent_starts().then_prompted("one");
}
