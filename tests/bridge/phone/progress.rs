//! One silent card while the agent works, and one notification when it is done.

use super::*;

const WORK: &str = "@tools 2\n@think pondering\n@wait speak\n@say a draft\n@wait go\n@say the answer";

#[track_caller]
fn card(rig: &Rig, thread: u64, text: &str) -> Message {
    let is_it = |message: &Message| is_progress(message) && message.content.contains(text);
    rig.discord.wait_for(&format!("progress with {text:?}"), |it| it.replies(thread).into_iter().find(is_it))
}

#[track_caller]
fn wait_no_card(rig: &Rig, thread: u64) {
    rig.discord.wait_for("the card to go", |it| (!it.replies(thread).iter().any(is_progress)).then_some(()));
}

fn requests(rig: &Rig, method: &str, path: &str) -> usize {
    rig.discord.requests().iter().filter(|it| it.method == method && it.path.contains(path)).count()
}

#[test]
fn fifty_tools_cause_exactly_one_notifying_message() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@tools 24\n@wait half\n@tools 24\n@wait go\n@say all done");
    card(&rig, thread, "24 tools done");
    rig.write("work/half", "");
    let progress = card(&rig, thread, "49 tools done");
    rig.write("work/go", "");
    rig.wait_events(thread, "ToolFinished", 50);
    rig.wait_state(thread, "idle");

    let [answer] = &notifications(&rig, thread)[..] else { panic!("not one notification") };
    assert_eq!(answer.content, "all done\n-# scripted · small · low · shop · context 25% used");
    assert_eq!((answer.edits, rig.discord.replies(thread).len()), (0, 1));
    assert_eq!(rig.discord.deleted(thread).iter().map(|it| it.id).collect::<Vec<_>>(), [progress.id]);
    assert!(requests(&rig, "PATCH", "/messages/") < 10 && requests(&rig, "POST", "/typing") > 0);
}

#[test]
fn a_failure_is_one_notification_too_and_a_stop_is_none() {
    let rig = Rig::serving("");
    let (thread, failure) = asked(&rig, "@tools 50\n@fail out of credit");
    assert!(failure.content.contains("out of credit"));
    rig.discord.say(thread, "@wait go");
    rig.wait_events(thread, "ToolStarted", 51);
    rig.ask(thread, "/stop", "Stopped");
    assert_eq!(notifications(&rig, thread).len(), 1);
}

#[test]
fn the_card_shows_the_time_the_tools_the_thought_and_then_the_text() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, WORK);
    let shown = card(&rig, thread, "✓ `tool 0`\n✓ `tool 1`\n⏳ `wait speak`\n💭 pondering").content;
    assert!(shown.starts_with("-# Working… · started <t:"), "{shown}");
    rig.write("work/speak", "");
    card(&rig, thread, "⏳ `wait go`\na draft");
}

#[test]
fn display_settings_hold_from_the_first_message_and_a_project_overrides_them() {
    for (config, awaited, absent) in [
        ("display.mode = 'compact'", "done\n⏳ `wait speak`", "pondering"),
        ("display.tool_messages = false", "pondering", "wait speak"),
        (
            "display.mode = 'quiet'\nprojects = [{ display = { mode = 'full', thinking_messages = false } }]",
            "1`\n⏳",
            "💭",
        ),
    ] {
        let rig = Rig::serving(config);
        let thread = rig.discord.mention(CHANNEL, WORK);
        card(&rig, thread, awaited);
        rig.write("work/speak", "");
        // By now the card has been edited, so it has had its chance to show the thought.
        let edited = card(&rig, thread, "3 tools done");
        assert!(!edited.content.contains(absent), "{config}: {edited:?}");
    }
}

#[test]
fn quiet_and_disabled_agents_get_no_card_and_no_edit() {
    let mut rig = Rig::serving(
        "stream_preview.disabled_agents = ['other']\n\
         agents.other.command = ['${TEST_AGENT}', '${TEST_ROOT}/agent']",
    );
    let silent = ["/quiet", "/agent other"].map(|command| rig.discord.mention(CHANNEL, command));
    rig.reply(silent[0], "now `quiet`");
    rig.reply(silent[1], "Conversation 2");
    rig.restart();
    for thread in silent {
        rig.discord.say(thread, WORK);
        rig.wait_events(thread, "ToolStarted", 3);
    }
    // A later turn gets its card, so the earlier ones would have had theirs.
    card(&rig, rig.discord.mention(CHANNEL, WORK), "pondering");
    rig.write("work/speak", "");
    rig.write("work/go", "");
    for thread in silent {
        rig.reply(thread, "the answer");
        assert_eq!((rig.discord.replies(thread).len(), rig.discord.deleted(thread).len()), (2, 0));
        assert_eq!(requests(&rig, "PATCH", &thread.to_string()), 0);
    }
}

#[test]
fn quiet_takes_the_running_turns_card_away_and_toggles_back_to_the_configured_display() {
    let rig = Rig::serving("display.mode = 'compact'");
    let thread = rig.discord.mention(CHANNEL, WORK);
    card(&rig, thread, "wait speak");
    rig.ask(thread, "/quiet loud", "Usage: `/quiet");
    rig.ask(thread, "/quiet", "now `quiet`");
    wait_no_card(&rig, thread);
    rig.ask(thread, "/quiet", "now `compact`");
    rig.ask(thread, "/quiet FULL", "now `full`");
}

#[test]
fn an_answer_does_not_wait_for_an_edit_that_hangs() {
    let rig = Rig::serving("discord.request_timeout = '10m'");
    let stuck = rig.discord.inject(Fault::hang().on("PATCH", "/messages/"));
    let thread = rig.discord.mention(CHANNEL, "@think hm\n@wait go\n@say the answer");
    stuck.wait_hit();
    rig.write("work/go", "");
    rig.reply(thread, "the answer");
    wait_no_card(&rig, thread);
}

#[test]
fn no_card_says_working_once_a_crash_is_over() {
    for agent_survives in [true, false] {
        let mut rig = Rig::serving("");
        // The bridge never learns the card's id, and must find it again.
        let stuck = rig.discord.inject(Fault::hold_response().on("POST", "/messages").containing("Working"));
        let thread = rig.discord.mention(CHANNEL, "@wait go\n@say the answer");
        stuck.wait_hit();
        if agent_survives {
            rig.kill()
        } else {
            rig.kill_everything()
        }
        stuck.clear();
        rig.discord.expire_nonces();
        rig.write("work/go", "");
        rig.start();
        rig.reply(thread, if agent_survives { "the answer" } else { "Paused" });
        wait_no_card(&rig, thread);
        assert_eq!((rig.discord.deleted(thread).len(), notifications(&rig, thread).len()), (1, 1));
    }
}

#[test]
fn no_card_is_posted_under_an_open_question() {
    let rig = Rig::serving("");
    let (thread, question) = asked(&rig, &format!("{COLOUR}\n@wait go"));
    card(&rig, rig.discord.mention(CHANNEL, WORK), "pondering");
    assert_eq!(rig.discord.replies(thread).last().unwrap().id, question.id);
    rig.click(&question, "Red");
    card(&rig, thread, "wait go");
}
