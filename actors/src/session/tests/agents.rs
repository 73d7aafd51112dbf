use super::*;

#[test]
fn an_agent_that_dies_at_its_start_gets_three_tries_and_is_then_reported() {
    let mut story = given();
    story.writes("the task");
    for wait in [1, 2] {
        story.agent_dies().then_told(&[]).then_wakes_in(wait).after(wait);
    }
    story.agent_dies().then_told(&["StartFailed", "Held"]);
    story.then_queue(&[("the task", Standing::Held(Hold::AgentFailed))]);
}

#[test]
fn a_missing_program_is_reported_at_once() {
    let missing = ExitCause::ProgramMissing { program: "one".into() };
    given().writes("the task").hears(AgentNews::Gone(missing.into())).then_told(&["StartFailed", "Held"]);
}

#[test]
fn an_idle_agent_is_ended_after_half_an_hour() {
    let mut story = given_a_running_turn();
    story.after(3600).turn_completes().after(1799).then_nothing();
    story.after(1).then(Event::AgentDismissed { why: Dismissal::Idle });
}

#[test]
fn a_busy_agent_is_never_evicted() {
    given_a_running_turn().when(Command::Dismiss(Dismissal::Evicted)).then_nothing();
}

#[test]
fn a_replaced_process_is_not_heard() {
    let late = Command::Agent { keeper: KeeperId(1), news: AgentNews::Silent };
    given_a_running_turn().agent_dies().decides(Choice::Retry).when(late).then_refused(Refusal::Stale);
}

#[test]
fn a_model_is_set_live_but_going_back_to_the_default_takes_a_restart() {
    let model = |model: Option<&str>| {
        Request::Change(Change::Model { model: model.map(Into::into), reasoning: None })
    };
    let mut story = given_a_running_turn();
    assert_eq!(story.when(model(Some("large"))).intent().turn.unwrap().model, None);
    assert_eq!(story.turn_completes().writes("next").intent().turn.unwrap().model.unwrap(), "large");
    story.turn_completes().when(model(None)).writes("last");
    story.then(Event::AgentDismissed { why: Dismissal::Replaced });
}
