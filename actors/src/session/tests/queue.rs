use super::*;

fn given_a_message_aged(seconds: u64) -> Story {
    let mut story = given();
    let message = story.message("the task");
    story.after(seconds).when(Request::Message(message));
    story
}

const TOO_OLD: u64 = 6 * 3600 + 1;

#[test]
fn a_message_over_six_hours_old_asks_before_it_runs() {
    given_a_message_aged(TOO_OLD - 1).then_state(State::Starting);
    let mut story = given_a_message_aged(TOO_OLD);
    story.then_told(&["Held"]).then_queue(&[("the task", Standing::Held(Hold::Old))]);
    story.decides(Choice::Continue).agent_starts().then_prompted("the task");
}

#[test]
fn a_decision_never_covers_a_held_message_that_no_card_has_shown() {
    let mut story = given_a_message_aged(TOO_OLD);
    story.caught_up = false;
    let unseen = Message { posted: START, ..story.message("unseen") };
    story.when(Request::Message(unseen)).decides(Choice::Continue).then_refused(Refusal::Stale);
}

#[test]
fn the_card_of_held_messages_goes_with_the_last_of_them_even_while_catching_up() {
    let mut story = given_a_message_aged(TOO_OLD);
    story.posts_arrive().caught_up = false;
    assert!(story.session.outbox.shown(Topic::Held {}).is_some());
    assert_eq!(story.when(Request::Withdraw(Which::All)).session.outbox.shown(Topic::Held {}), None);
}

#[test]
fn nothing_starts_until_the_thread_has_caught_up() {
    let mut story = given_a_running_turn();
    story.writes("next").caught_up = false;
    story.turn_completes().then_queue(&[("next", Standing::Waiting)]).caught_up = true;
    story.when(Command::Tick).then_prompted("next");
}

#[test]
fn a_full_queue_refuses_more() {
    let mut story = given_a_running_turn();
    story.policy.max_queued = 1;
    story.writes("fits").writes("does not").then_refused(Refusal::QueueFull { limit: 1 });
}

#[test]
fn only_a_message_that_is_still_queued_can_be_edited() {
    let edit = |id| Request::Edit { message: MessageId(id), text: "edited".into() };
    let mut story = given_a_running_turn();
    story.writes("next").when(edit(1)).then_refused(Refusal::Stale);
    story.when(edit(2)).turn_completes().then_prompted("edited");
}

#[test]
fn a_busy_thread_can_steer_with_plain_text_and_queues_the_rest() {
    let mut story = given_a_running_turn();
    story.policy.steer_when_busy = true;
    let rich = Message { plain: false, ..story.message("rich") };
    story.when(Request::Message(rich)).writes("plain");
    story.then_queue(&[("rich", Standing::Waiting), ("plain", Standing::Steering)]);
}

#[test]
fn a_rejected_steer_keeps_its_place_and_an_unknown_one_asks() {
    let fates =
        [(SteerFate::Rejected, Standing::Waiting), (SteerFate::Unknown, Standing::Held(Hold::UnknownSteer))];
    for (fate, standing) in fates {
        given_a_running_turn()
            .steers("steer")
            .writes("next")
            .agent_signals(Signal::SteerClosed { entry: EntryId(2), fate })
            .then_queue(&[("steer", standing), ("next", Standing::Waiting)]);
    }
}

#[test]
fn a_steer_that_crosses_the_end_of_its_turn_runs_next_only_if_it_never_left() {
    let ending = |offered_steers| {
        let (outcome, answer, usage) = (Outcome::Completed {}, String::new(), Usage::default());
        let signals =
            vec![(Position(9), Signal::TurnEnded { turn: TurnId(1), outcome, answer, usage, marker: None })];
        AgentNews::Output(Report { keeper: KeeperId(1), signals, offered_steers })
    };
    let unknown = [("steer", Standing::Held(Hold::UnknownSteer))];
    given_a_running_turn().steers("steer").hears(ending(vec![])).then_prompted("steer");
    given_a_running_turn().steers("steer").hears(ending(vec![EntryId(2)])).then_queue(&unknown);
    given_a_running_turn().steers("steer").when(Command::Recover).hears(ending(vec![])).then_queue(&unknown);
}
