use super::*;

fn given_a_repository() -> Story {
    let mut story = given();
    let settings = Settings { dir: "/git/shop".into(), ..settings("one") };
    story.when(Request::Change(Change::NewConversation { name: None, settings, stop_before: None }));
    story
}

impl Story {
    fn job(&mut self, news: JobNews) -> &mut Self {
        let id = self.session.jobs.current().expect("a job").id;
        self.when(Command::Job { id, news })
    }

    fn is_prepared(&mut self) -> &mut Self {
        let checkpoint = Some(Checkpoint("before".into()));
        self.job(JobNews::Finished(JobOutcome::Prepared { checkpoint, error: None, setup_error: None }))
    }

    fn is_reviewed(&mut self) -> &mut Self {
        let changes = Changes { files: 1, ..Changes::default() };
        self.job(JobNews::Finished(JobOutcome::Reviewed {
            after: Checkpoint("after".into()),
            head: None,
            changes,
        }))
    }
}

#[test]
fn the_agent_starts_beside_the_checkpoint_and_the_answer_waits_for_the_next() {
    let mut story = given_a_repository();
    story
        .writes("the task")
        .agent_starts()
        .then_state(State::Starting)
        .is_prepared()
        .then_prompted("the task");
    story.turn_completes().then_told(&[]).is_reviewed().then_told(&["TurnEnded"]).then_state(State::Idle);
    assert_eq!(story.session.held_tree(), None);
}

#[test]
fn an_answer_is_never_overtaken_by_what_the_agent_says_next() {
    let mut story = given_a_repository();
    story.writes("the task").agent_starts().is_prepared().turn_completes();
    story.agent_signals(Signal::Unprompted { text: "also".into() }).then_told(&["TurnEnded", "Unprompted"]);
    story.is_reviewed().then_told(&["Reviewed"]);
}

#[test]
fn a_stop_ends_the_wait_for_the_working_tree() {
    let mut story = given_a_repository();
    story.writes("the task").job(JobNews::Waiting(Holder::default())).then_told(&["TreeAwaited"]);
    story.stops().then(Event::PreparationDropped {}).then_state(State::Idle);
}

#[test]
fn an_agent_that_waits_for_the_working_tree_gives_its_slot_up() {
    let mut story = given_a_repository();
    story.writes("the task").agent_starts().job(JobNews::Waiting(Holder::default()));
    story.when(Command::Dismiss(Dismissal::Evicted)).then(Event::AgentDismissed { why: Dismissal::Evicted });
    assert!(story.agent_dies().session.agent().is_none());
    assert!(story.is_prepared().session.agent().is_some());
}

#[test]
fn a_checkpoint_that_has_waited_long_for_its_agent_is_taken_again() {
    let mut story = given_a_repository();
    story.writes("the task").is_prepared().after(60).agent_starts().then(Event::PreparationDropped {});
    story.is_prepared().then_prompted("the task");
}

#[test]
fn an_approved_plan_waits_for_the_working_tree_and_a_checkpoint() {
    let mut story = given_a_repository();
    story
        .when(Request::Change(Change::Mode("plan".into())))
        .writes("the task")
        .agent_starts()
        .then_state(State::Running);
    story.agent_signals(Signal::Asked { request: Some("r".into()), ask: Ask::Plan { plan: "p".into() } });
    assert_eq!(story.posts_arrive().writes("yes").intent().answers, []);
    assert_eq!(story.is_prepared().intent().answers, [("r".into(), Answer::AllowOnce {})]);
    assert!(story.session.turn().unwrap().checkpoint().is_some());
}

#[test]
fn a_retry_belongs_to_the_turn_that_it_retries() {
    let mut story = given_a_repository();
    story
        .writes("the task")
        .agent_starts()
        .is_prepared()
        .agent_dies()
        .then_told(&[])
        .is_reviewed()
        .then_told(&["Interrupted"]);
    story.decides(Choice::Retry).agent_starts().is_prepared().turn_completes().is_reviewed();
    let steps: Vec<_> =
        story.session.history.steps().map(|step| (step.first.0, step.last.0, step.spans.len())).collect();
    assert_eq!(steps, [(1, 2, 2)]);
}
