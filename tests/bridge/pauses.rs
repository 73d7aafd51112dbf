//! Where the outcome of a turn is unknown, nothing runs again until a person decides.

use crate::support::*;

const COUNTING: &str = "@sh echo x >> count\n@wait go\n@say finished";

/// A thread whose every process was killed mid-tool with a message queued, and its pause notice.
fn paused() -> (Rig, u64, Message) {
    let mut rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, COUNTING);
    rig.wait_events(thread, "ToolStarted", 2);
    rig.discord.say(thread, "queued");
    rig.wait_events(thread, "MessageAdmitted", 2);
    rig.kill_everything();
    rig.write("work/go", "");
    rig.start();
    let notice = rig.reply(thread, "Paused");
    (rig, thread, notice)
}

#[test]
fn the_pause_says_what_is_known_once_and_nothing_runs_again() {
    let (mut rig, thread, notice) = paused();
    assert!(
        notice.content.contains("Finished (1):\n✓ `echo x >> count`\nStarted, outcome unknown:\n? `wait go`"),
        "{notice:?}"
    );
    for _ in 0..3 {
        rig.restart();
        rig.ask(thread, "/status", "paused");
    }
    assert_eq!(rig.wait_state(thread, "paused")["queued"], 1);
    assert_eq!(rig.replies(thread).iter().filter(|reply| reply.content.contains("**Paused")).count(), 1);
    assert_eq!((rig.read("work/count"), rig.prompts().len()), ("x\n".into(), 1));
}

#[test]
fn continue_tells_the_agent_and_does_not_repeat_the_prompt() {
    let (rig, thread, notice) = paused();
    rig.click(&notice, "Continue");
    rig.reply(thread, "echo: queued");
    let prompts = rig.prompts();
    assert!(
        prompts[1].contains("interrupted") && prompts[1].contains("may or may not have run:\n- wait go"),
        "{prompts:?}"
    );
    assert_eq!((rig.read("work/count"), prompts.len()), ("x\n".into(), 3));
    assert_eq!(
        rig.agent_calls("session/new").len(),
        1,
        "the session of the first turn was saved, and resumed"
    );

    assert!(rig.wait_retired(&notice).content.ends_with(&format!("Continued. — <@{OWNER}>")));
    assert!(rig.click(&notice, "Run again").wait_reply("no longer open").ephemeral());
}

#[test]
fn each_choice_has_a_button_and_a_text_form() {
    let choices: [(&str, &[&str]); 4] = [
        ("Run again", &[COUNTING, "queued"]),
        ("/retry", &[COUNTING, "queued"]),
        ("Skip", &["queued"]),
        ("/skip", &["queued"]),
    ];
    for (choice, expected) in choices {
        let (rig, thread, notice) = paused();
        if choice.starts_with('/') {
            rig.discord.say(thread, choice);
        } else {
            rig.click(&notice, choice);
        }
        rig.reply(thread, "echo: queued");
        assert_eq!(rig.prompts()[1..], *expected, "{choice}");
    }
}

#[test]
fn a_message_after_the_notice_takes_the_turns_place_and_the_held_ones_follow() {
    let (rig, thread, _) = paused();
    rig.discord.say(thread, "do this instead");
    rig.reply(thread, "echo: queued");
    assert_eq!(rig.prompts()[1..], ["do this instead", "queued"]);
}

#[test]
fn a_message_from_before_the_notice_decides_nothing() {
    let mut rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, COUNTING);
    rig.wait_events(thread, "ToolStarted", 2);
    rig.kill_everything();
    rig.discord.say(thread, "are you there?");
    rig.start();
    rig.wait_events(thread, "MessageAdmitted", 2);
    rig.reply(thread, "Paused");
    assert_eq!(rig.wait_state(thread, "paused")["queued"], 1);
    rig.ask(thread, "/continue", "echo: are you there?");
}

#[test]
fn auto_continue_is_counted_on_disk() {
    let mut rig = Rig::serving("recovery.auto_continue = 1");
    let thread = rig.discord.mention(CHANNEL, COUNTING);
    rig.wait_events(thread, "ToolStarted", 2);
    rig.kill_everything();
    // From here on the agent takes each prompt and never finishes it.
    let swallower = r#"while read -r line; do case $line in *session/prompt*) touch continued;; *) echo "$line";; esac; done | "$0" "$1""#;
    rig.configure(&format!("recovery.auto_continue = 1\nagents.scripted.command = ['sh', '-c', '{swallower}', '${{TEST_AGENT}}', '${{TEST_ROOT}}/agent']"));
    rig.start();
    rig.reply(thread, "without asking (1 of 1)");
    rig.wait_file("work/continued");

    rig.kill_everything();
    rig.start();
    rig.reply(thread, "Paused");
    assert_eq!(rig.wait_events(thread, "TurnStarted", 2).len(), 2);
}
