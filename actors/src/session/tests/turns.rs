use super::*;

const REJECTED: Outcome = Outcome::AtCapacity { begun: false };
const CUT_SHORT: Outcome = Outcome::AtCapacity { begun: true };

#[test]
fn a_full_model_is_tried_again_ever_more_slowly_and_the_wait_is_told_once() {
    let mut story = given_a_running_turn();
    for (attempt, wait) in [1, 2, 4, 8, 16, 30, 30].into_iter().enumerate() {
        let told: &[_] = if attempt == 0 { &["AtCapacity"] } else { &[] };
        story.turn_ends(REJECTED, "").then_told(told).then_wakes_in(wait);
        story.after(wait - 1).then_nothing().after(1).then_prompted("the task");
    }
}

#[test]
fn a_turn_that_had_begun_is_resumed_and_never_prompted_again() {
    let mut story = given_a_running_turn();
    story.writes("later");
    assert_eq!(story.turn_ends(CUT_SHORT, "").after(1).task(), Task::Resume);
    assert_eq!(story.turn_ends(REJECTED, "").after(2).task(), Task::Resume);
}

#[test]
fn what_was_answered_before_the_model_filled_up_is_posted() {
    given_a_running_turn().turn_ends(CUT_SHORT, "the first part").then_told(&["Unprompted", "AtCapacity"]);
}

#[test]
fn a_stop_ends_the_wait_for_capacity() {
    given_a_running_turn().turn_ends(CUT_SHORT, "").stops().then_state(State::Idle);
    given_a_running_turn().stops().turn_ends(CUT_SHORT, "").then_told(&["TurnEnded"]).then_state(State::Idle);
}

#[test]
fn the_system_prompt_is_due_again_after_a_compaction() {
    let is_due = |story: &mut Story| story.intent().turn.unwrap().first;
    let can = Capabilities { compact: true, ..Capabilities::default() };
    let ready = Signal::Ready { handshake: Handshake { can, memo: String::new() } };
    let mut story = given();
    assert!(is_due(story.writes("the task").agent_signals(ready)));
    assert!(!is_due(story.turn_completes().writes("more")));

    let compact = Request::Compact(story.turn_completes().message("/compact"));
    assert_eq!(story.when(compact).task(), Task::Compact);
    assert!(is_due(story.turn_completes().writes("go on")));
    assert!(!is_due(story.turn_completes().writes("and on")));
}

#[test]
fn a_stop_holds_earlier_messages_and_spares_later_ones() {
    let mut story = given_a_running_turn();
    let before = story.writes("earlier").next_id();
    let before = story.writes("later").session.horizon(|id| id > before);
    story.when(Request::Stop { before });
    story.then_queue(&[("earlier", Standing::Held(Hold::Stopped)), ("later", Standing::Waiting)]);
    assert!(story.intent().turn.unwrap().cancel);
    story.turn_ends(Outcome::Stopped {}, "").then_prompted("later");
}

#[test]
fn a_stop_does_not_touch_a_turn_that_was_asked_for_after_it() {
    let mut story = given();
    let before = story.next_id();
    let before = story.writes("later").session.horizon(|id| id > before);
    story.when(Request::Stop { before }).then_refused(Refusal::NothingToStop);
    story.agent_starts().when(Request::Stop { before }).then_refused(Refusal::NothingToStop);
}

#[test]
fn an_agent_that_ignores_a_stop_is_ended_after_ten_seconds() {
    let mut story = given_a_running_turn();
    story.stops().after(9).then_nothing().after(1).then(Event::AgentDismissed { why: Dismissal::Stopped });
    story.agent_dies().then_told(&["TurnEnded"]).then_state(State::Idle);
}

#[test]
fn a_turn_is_stopped_at_its_time_limit() {
    let mut story = given();
    story.policy.max_turn_time = Some(Duration::from_mins(1));
    story.writes("the task").agent_starts().after(59).then_nothing().after(1);
    assert_eq!(story.session.turn().unwrap().stop, Some(StopReason::TimeLimit));
}

#[test]
fn a_progress_card_comes_after_two_seconds_unless_the_agent_has_no_preview() {
    for (without_preview, told) in [("other", &["Working"][..]), ("one", &[])] {
        let mut story = given();
        story.policy.verbosity = Verbosity::Full;
        story.policy.agents_without_preview = vec![without_preview.into()];
        story.writes("the task").agent_starts().after(1).then_nothing().after(1).then_told(told);
    }
}

#[test]
fn after_a_hundred_tries_a_person_is_asked() {
    let mut story = given_a_running_turn();
    for _ in 1..100 {
        story.turn_ends(REJECTED, "").after(30).then_prompted("the task");
    }
    story.turn_ends(REJECTED, "").then_queue(&[("the task", Standing::Held(Hold::ModelUnavailable))]);
}

#[test]
fn a_usage_limit_holds_up_only_the_work_for_its_agent() {
    let mut story = given_a_running_turn();
    story.writes("waits").turn_ends(Outcome::UsageLimit { error: String::new(), resets: None }, "");
    story.agent_dies().after(59).then_nothing();
    story.when(new_conversation("another"));
    story.writes("goes on").agent_starts().then_prompted("goes on");
}

#[test]
fn fragments_join_while_each_follows_the_last_closely() {
    let mut story = given_a_running_turn();
    story.policy.join_within = Some(Duration::from_secs(2));
    story.writes("one").after(2).writes("two").after(2).writes("three").after(3).writes("apart");
    story.turn_completes().then_prompted("one\ntwo\nthree").turn_completes().then_prompted("apart");
}
