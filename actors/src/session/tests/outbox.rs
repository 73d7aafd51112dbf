use super::*;

fn text(text: &str) -> Body {
    Body { text: text.into(), ..Body::default() }
}

fn refusal(why: Undeliverable) -> Command {
    Command::Sent { post: PostId(1), result: Err(why) }
}

#[test]
fn a_message_whose_files_are_refused_keeps_its_place_without_them() {
    let files = vec![Upload::Text { name: "whole.md".into(), text: String::new() }];
    let mut story = given();
    story.when(Request::Say(vec![Body { files, ..text("first") }, text("second")]));
    story.when(refusal(Undeliverable::Files { error: String::new() })).then_told(&["FilesRefused", "AsText"]);
    assert_eq!(
        story.session.outbox.next().unwrap().item,
        Outgoing::Message { body: text("first"), topic: None }
    );
}

#[test]
fn a_reaction_that_fails_is_put_into_words() {
    given_a_running_turn()
        .writes("next")
        .then_told(&[])
        .when(refusal(Undeliverable::Other { error: String::new() }))
        .then_told(&["Queued"]);
}

#[test]
fn a_deleted_thread_ends_its_agent_and_its_reminders() {
    let mut story = given_a_running_turn();
    story.when(reminders::every_minute(false)).when(refusal(Undeliverable::ThreadGone {}));
    assert_eq!(story.session.due(&[]), [Effect::End { keeper: KeeperId(1) }]);
}

#[test]
fn no_turn_starts_behind_a_long_backlog() {
    let mut story = given_a_running_turn();
    story
        .when(Request::Say(vec![text("post"); 200]))
        .when(Request::Say(Vec::new()))
        .then_refused(Refusal::OutboxFull);
    story.turn_completes().writes("next").then_state(State::Starting).posts_arrive().then_prompted("next");
}
