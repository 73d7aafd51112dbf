use super::*;

fn given_a_pause() -> Story {
    let mut story = given_a_running_turn();
    story.tool_starts("build").agent_signals(Signal::ToolFinished { call: "build".into(), ok: true });
    story.tool_starts("deploy").writes("next").agent_dies().then_told(&["Interrupted"]);
    story
}

#[test]
fn a_restart_pauses_the_turn_until_its_keeper_is_found_and_says_nothing() {
    let mut story = given_a_running_turn();
    story.when(Command::Recover).then(Event::TurnPaused { turn: TurnId(1) }).then_told(&[]);
    assert_eq!(story.intent().turn, None);
    story.hears(AgentNews::Attached).then(Event::TurnResumed { turn: TurnId(1) }).then_told(&[]);
}

#[test]
fn run_again_sends_the_prompt_and_skip_moves_on() {
    given_a_pause().decides(Choice::Retry).agent_starts().then_prompted("the task");
    given_a_pause().decides(Choice::Skip).agent_starts().then_prompted("next");
}

#[test]
fn continue_names_the_tools_and_does_not_repeat_the_request() {
    let prompt = given_a_pause().decides(Choice::Continue).agent_starts().prompt();
    assert!(prompt.ends_with("finished:\n- build\nThese may or may not have run:\n- deploy"), "{prompt}");
    assert!(!prompt.contains("the task"), "{prompt}");
}

#[test]
fn continue_restates_the_request_to_a_session_that_has_lost_it() {
    let mut story = given_a_pause();
    let prompt = story.decides(Choice::Continue).agent_signals(Signal::SessionLost).agent_starts().prompt();
    assert!(prompt.contains("> the task") && prompt.contains("- deploy"), "{prompt}");
}

#[test]
fn only_prompts_are_released_into_a_new_conversation() {
    let mut story = given_a_pause();
    story.decides(Choice::Continue).stops().then_told(&["StoppedBeforeStart", "Held"]);
    story.when(new_conversation("other")).decides(Choice::Continue);
    story.then(Event::MessageReleased { entry: EntryId(2), conversation: ConversationId(2) });

    let mut story = given_a_pause();
    let logged_out = ExitCause::LoginNeeded { error: String::new() };
    story.decides(Choice::Continue).hears(AgentNews::Gone(logged_out.into()));
    story.when(new_conversation("other")).decides(Choice::Continue);
    story.then(Event::MessageReleased { entry: EntryId(3), conversation: ConversationId(1) });
}

#[test]
fn only_a_message_that_follows_the_notice_replaces_the_turn() {
    let mut story = given_a_pause();
    let crossed = story.message("crossed");
    story.posts_arrive().when(Request::Message(crossed)).then_told(&["QueuedBehindPause"]);
    story.writes("instead").agent_starts().then_prompted("instead");
    story.then_queue(&[("next", Standing::Waiting), ("crossed", Standing::Waiting)]);
}

#[test]
fn the_button_of_an_earlier_pause_is_stale() {
    let retry = Request::Resolve { choice: Choice::Retry, about: Topic::Pause { turn: TurnId(1) } };
    given_a_pause().when(retry.clone()).agent_starts().agent_dies().when(retry).then_refused(Refusal::Stale);
}

#[test]
fn a_turn_is_continued_unasked_only_as_often_as_allowed_across_restarts() {
    let mut story = given_a_running_turn();
    story.policy.auto_continue = 2;
    for _ in 0..2 {
        story.when(Command::Recover).agent_dies().then_told(&["AutoContinued"]).agent_starts();
    }
    story.agent_dies().then_told(&["Interrupted"]).then_state(State::Paused);
}

#[test]
fn a_restore_pauses_all_unfinished_work_and_earlier_messages_ask() {
    let mut story = given_a_running_turn();
    story.policy.auto_continue = 1;
    story.writes("queued").when(reminders::every_minute(false));
    let earlier = story.message("earlier");
    story.restored = Some(story.after(1).now);

    story.when(Command::Recover).then(Event::AgentDismissed { why: Dismissal::Restored });
    story.then(Event::ReminderPaused { reminder: ReminderId(1), why: ReminderPause::Restored {} });
    story.agent_dies().then_told(&["Interrupted"]).when(Request::Message(earlier)).writes("later");
    story.when(Command::Recover).then_nothing();
    let held = Standing::Held(Hold::Restored);
    story.then_queue(&[("queued", held), ("earlier", held), ("later", Standing::Waiting)]);
}

#[test]
fn an_answer_from_before_a_restore_starts_no_turn() {
    let mut story = given_a_running_turn();
    let ask = Ask::Form { parts: vec![Part::default()] };
    story.agent_signals(Signal::Asked { request: None, ask }).posts_arrive();
    let answer = story.message("blue");
    story.restored = Some(story.after(1).now);

    story.when(Command::Recover).when(Request::Message(answer));
    story.then_queue(&[("blue", Standing::Held(Hold::Restored))]);
}

#[test]
fn a_decision_typed_before_the_notice_was_there_decides_nothing() {
    let mut story = given_a_pause();
    let blind = Request::Decide { choice: Choice::Retry, horizon: story.horizon() };
    story.when(blind.clone()).then_refused(Refusal::Unseen);
    story.posts_arrive().when(blind).then_refused(Refusal::Unseen);
}
