//! What happens past each of the session's bounds.

use super::questions::approval;
use super::*;

#[test]
fn earlier_talk_keeps_the_start_of_the_latest_messages() {
    let mut story = given();
    for number in 0..31 {
        story.when(Request::Overhear(Talk {
            author: "a".into(),
            text: format!("{number:02}{}", "é".repeat(1999)),
        }));
    }
    let prompt = story.writes("go").agent_starts().prompt();
    assert!(!prompt.contains("00é") && prompt.contains(&format!("01{} […]", "é".repeat(1998))), "{prompt}");
}

#[test]
fn a_reminder_that_is_too_long_is_refused() {
    let add = |length| {
        let (description, prompt, schedule) =
            ("a".into(), "a".repeat(length), Schedule::Every { seconds: 60 });
        Request::Remind(ReminderOrder::Add(Reminder {
            description,
            prompt,
            schedule,
            monitor: false,
            author: None,
        }))
    };
    given()
        .when(add(8001))
        .then_refused(Refusal::ReminderTooLong { limit: 8000 })
        .when(add(8000))
        .then_told(&["ReminderAdded"]);
}

#[test]
fn only_the_latest_conversations_are_kept() {
    let mut story = given();
    (0..1000).for_each(|_| _ = story.when(new_conversation("one")).posts_arrive());
    let kept = &story.session.conversations.all;
    assert_eq!((kept.len(), kept.keys().next()), (1000, Some(&ConversationId(2))));
}

#[test]
fn a_question_beyond_those_that_can_be_open_is_denied_aloud() {
    let mut story = given_a_running_turn();
    (0..32)
        .for_each(|_| _ = story.agent_asks(approval(ActionClass::Command, "bash")).then_told(&["Question"]));
    story.agent_asks(approval(ActionClass::Command, "bash")).then_told(&["Unshown"]);
    assert_eq!(story.intent().answers.pop().map(|(_, answer)| answer), Some(Answer::Unaskable {}));
}

#[test]
fn one_notice_stands_for_all_that_a_flooded_outbox_turns_away() {
    let remark = || Signal::Unprompted { text: "look".into() };
    let mut story = given_a_running_turn();
    story.posts_arrive().when(Request::Say(vec![Body::default(); 999]));
    story.agent_signals(remark()).then_told(&["Unprompted"]);
    story.agent_signals(remark()).then_told(&["Overflow"]);
    story.agent_signals(remark()).then_told(&[]);
    story.agent_asks(approval(ActionClass::Command, "bash")).then_told(&[]);
    story.posts_arrive().agent_signals(remark()).then_told(&["Unprompted"]);
}

#[test]
fn the_oldest_of_too_many_rules_is_asked_about_again() {
    let command = |number: u32| {
        let action = Action {
            class: ActionClass::Command,
            detail: number.to_string(),
            offers_always: true,
            ..Action::default()
        };
        Ask::Approval { action }
    };
    let mut story = given_a_running_turn();
    for number in 0..=100 {
        let question = story.agent_asks(command(number)).session.questions.open[0].id;
        story.when(Request::Respond {
            question,
            response: Response::Verdict(Answer::AllowAlways {}),
            by: USER,
        });
    }
    story.agent_asks(command(1)).then_told(&[]).agent_asks(command(0)).then_told(&["Question"]);
}
