//! A thread's conversations.

use super::*;

#[test]
fn a_new_conversation_forgets_and_a_switch_restores_everything_after_a_kill() {
    let (mut rig, thread) = talking(OTHER);
    rig.write("work/sub/file", "");
    rig.ask(thread, "/name first *one*", r"named first \*one\*");
    rig.ask(thread, "/model large max", "`large` (max)");
    let opened = rig.ask(thread, "/new second", "`/switch 1` goes back");
    assert!(opened.content.ends_with("is now named second."), "{opened:?}");
    let fresh = rig.ask(thread, "@recall\n@model", "recalled:");
    assert!(fresh.content.starts_with("recalled: model: small low"), "{fresh:?}");
    rig.ask(thread, &format!("/agent other {}", real(&rig, "work/sub")), "Conversation 3 is new");
    rig.ask(thread, "/mode compose", "now `compose`");
    rig.ask(thread, "there", "echo:");
    rig.restart();

    let list = rig.ask(thread, "/list", "1. ");
    let lines: Vec<_> = list.content.lines().collect();
    assert!(
        lines[0].starts_with(r"1. **first \*one\*** · scripted · `large` (max) · build mode"),
        "{lines:?}"
    );
    assert!(lines[1].starts_with("2. **second** · scripted · build mode"), "{lines:?}");
    assert!(lines[2].starts_with("3. other · compose mode") && lines[2].ends_with("1 turn ◀"), "{lines:?}");

    pick(&rig, &list, "1").wait_reply("/switch");
    rig.restart();
    rig.ask(thread, "@recall\n@model", "recalled: hello | model: large max");
    assert_eq!(
        (&launch(&rig)["cwd"], &launch(&rig)["env"]["WHO"]),
        (&real(&rig, "work").into(), &Value::Null)
    );
    rig.ask(thread, "/mode compose", "locked to the build modes");

    rig.ask(thread, "/session 3", "Back in conversation 3");
    rig.ask(thread, "@recall", "there |");
    assert_eq!(
        (&launch(&rig)["cwd"], &launch(&rig)["env"]["WHO"]),
        (&real(&rig, "work/sub").into(), &"other".into())
    );
    rig.ask(thread, "/switch SECOND", "Back in conversation 2");
}

#[test]
fn bad_input_changes_nothing() {
    let (rig, thread) = talking("");
    let cases = [
        ("/switch 2", "no conversation `2`. Choices: `1`"),
        ("/switch 0", "no conversation `0`"),
        ("/switch -1", "no conversation `-1`"),
        ("/name", "Usage: `/name NAME`"),
        ("/history 0", "Usage: `/history [N]`"),
        ("/history all", "Usage: `/history [N]`"),
        ("/compact", "cannot compact"),
    ];
    assert_refused(&rig, thread, &cases);
}

#[test]
fn cancel_stops_starts_afresh_and_says_how_to_get_back() {
    let (mut rig, thread) = busy("");
    rig.ask(thread, "/cancel", "`/switch 1` goes back");
    rig.reply(thread, "Stopped");
    rig.restart();
    assert!(!rig.ask(thread, "@recall", "recalled:").content.contains("@wait"));
    rig.ask(thread, "/switch 1", "Back in");
    rig.ask(thread, "@recall", "recalled: @wait go");
}

#[test]
fn what_was_queued_runs_in_the_conversation_that_it_was_written_in() {
    let (rig, thread) = busy("");
    rig.discord.say(thread, "@say old\n@recall");
    rig.ask(thread, "/new", "The running turn finishes as it began");
    rig.discord.say(thread, "@say new\n@recall");
    rig.write("work/go", "");
    rig.reply(thread, "oldrecalled: @wait go");
    assert!(!rig.reply(thread, "newrecalled:").content.contains("@wait"));
}

#[test]
fn compact_is_a_turn_of_the_same_conversation() {
    let mut rig = Rig::new("");
    rig.write("agent/like-claude", "");
    rig.start();
    let thread = rig.thread("hello");
    rig.ask(thread, "/compact", "was compacted");
    rig.ask(thread, "@recall", "recalled: hello | /compact");
}

#[test]
fn history_shows_the_latest_turns_of_this_conversation() {
    let (mut rig, thread) = talking("");
    rig.ask(thread, "two", "echo: two");
    rig.ask(thread, "/new", "Conversation 2");
    rig.ask(thread, "/history", "no finished turn");
    rig.ask(thread, "elsewhere", "echo: elsewhere");
    rig.ask(thread, "/switch 1", "Back in");
    rig.restart();
    assert_eq!(rig.ask(thread, "/history", ">").content, "> hello\necho: hello\n\n> two\necho: two");
    assert_eq!(rig.ask(thread, "/history 1", ">").content, "> two\necho: two");
}

#[test]
fn status_shows_what_is_in_force_and_what_waits() {
    let (rig, thread) = talking("");
    rig.say_each(thread, &["@wait go", "next"]);
    rig.wait_events(thread, "ToolStarted", 1);
    let status = rig.ask(thread, "/current", "**Conversation 1**: running");
    let expected = format!(
        "Agent: scripted\nPath: `{}`\nModel: `small` (low) · context 25% used\nMode: `build`\n\
         Approvals: `ask`\nSandbox: ",
        rig.path("work").display()
    );
    assert!(status.content.contains("\nQueued: 1 · Undelivered replies: "), "{status:?}");
    assert!(status.content.contains(&expected) && !status.notified, "{status:?}");
}

#[test]
fn settings_belong_to_one_thread() {
    let (rig, thread) = talking("");
    rig.say_each(thread, &["/model large", "/model default large", "/mode plan", "/approvals all"]);
    rig.reply(thread, "Approvals are now");
    let other = rig.discord.mention(CHANNEL, "@model");
    rig.reply(other, "model: small low");
    rig.ask(other, "/status", "Mode: `build`\nApprovals: `ask`");
}
