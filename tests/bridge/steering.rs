//! Adding to a running turn, and stopping it.

use crate::support::*;

const BUSY: &str = "@wait go\n@say finished";
const STEER_WHEN_BUSY: &str = "queue.busy_behavior = 'steer'";

/// A thread whose turn runs until `work/go` exists. The agent has the given habits.
fn mid_turn(config: &str, habits: &[&str]) -> (Rig, u64) {
    let rig = Rig::serving(config);
    habits.iter().for_each(|habit| rig.write(&format!("agent/{habit}"), ""));
    let thread = rig.discord.mention(CHANNEL, BUSY);
    rig.wait_events(thread, "ToolStarted", 1);
    (rig, thread)
}

/// Waits until the agent has been offered `count` steers, and returns all of them.
#[track_caller]
fn steers(rig: &Rig, count: usize) -> Vec<String> {
    let text = |params: &serde_json::Value| params["prompt"][0]["text"].as_str().unwrap().to_owned();
    wait_until("the steers", || {
        Some(rig.agent_calls("_session/steering").iter().map(text).collect::<Vec<_>>())
            .filter(|steers| steers.len() >= count)
    })
}

#[track_caller]
fn reaction(rig: &Rig, message: u64) -> String {
    rig.discord.wait_for("a reaction", |discord| discord.message(message)?.reactions.pop())
}

#[test]
fn a_steer_joins_the_running_turn() {
    let (rig, thread) = mid_turn("", &[]);
    assert_eq!(reaction(&rig, rig.discord.say(thread, "/steer make it blue")), "👀");
    steers(&rig, 1);
    rig.write("work/go", "");
    rig.reply(thread, "finished\nsteered: make it blue");
    assert_eq!(rig.wait_state(thread, "idle")["queued"], 0);
    assert_eq!((rig.prompts(), rig.replies(thread).len()), (vec![BUSY.to_owned()], 1));
}

#[test]
fn a_steer_that_cannot_be_sent_says_why_and_never_runs() {
    let (rig, thread) = mid_turn("", &["no-steering"]);
    rig.ask(thread, "/steer", "Usage");
    rig.ask(thread, "/steer make it blue", "cannot be steered");
    rig.write("work/go", "");
    rig.reply(thread, "finished");
    rig.ask(thread, "/steer too late", "No turn is running");
    rig.ask(thread, "next", "echo: next");
    assert_eq!((rig.prompts(), steers(&rig, 0).len()), (vec![BUSY.to_owned(), "next".to_owned()], 0));

    let (rig, thread) = mid_turn("", &[]);
    let with_file = rig.discord.draft(thread, "/steer see this").attach("a.txt", None, "text").send();
    rig.reply_after(thread, with_file, "cannot carry files");
}

#[test]
fn a_reply_carries_its_quote_and_only_its_own_text_is_a_command() {
    let (rig, thread) = mid_turn("", &[]);
    let quoted = rig.discord.draft(thread, "/stop\nsaid the log").by_bot(77).send();
    rig.discord.draft(thread, "/steer explain this").reply_to(quoted).send();
    rig.discord.draft(thread, "and this").reply_to(quoted).send();
    let context = "[Quoted for context]\n> /stop\n> said the log\n\n";
    assert_eq!(steers(&rig, 1), [format!("{context}explain this")]);
    rig.write("work/go", "");
    rig.reply(thread, "finished");
    rig.reply(thread, "and this");
    assert_eq!(rig.prompts()[1..], [format!("{context}and this")]);
}

#[test]
fn when_busy_plain_text_steers_and_anything_else_queues() {
    let (rig, thread) = mid_turn(STEER_WHEN_BUSY, &[]);
    let others = [
        rig.discord.draft(thread, "with a file").attach("a.txt", None, "text").send(),
        rig.discord.draft(thread, "with a sticker").sticker("wave").send(),
        rig.discord.draft(thread, "with a forward").forward("from elsewhere").send(),
    ];
    assert_eq!(reaction(&rig, rig.discord.say(thread, "plain")), "👀");
    assert_eq!(others.map(|message| reaction(&rig, message)), ["⏳"; 3]);
    assert_eq!(steers(&rig, 1), ["plain"]);
    rig.write("work/go", "");
    rig.reply(thread, "steered: plain");
    rig.reply(thread, "with a forward");
    assert_eq!(rig.prompts().len(), 4);
}

#[test]
fn when_busy_text_queues_if_the_agent_is_starting_or_cannot_steer() {
    for habit in ["agent/slow-start", "agent/no-steering"] {
        let rig = Rig::serving(STEER_WHEN_BUSY);
        rig.write(habit, "");
        let thread = rig.discord.mention(CHANNEL, BUSY);
        rig.wait_events(thread, if habit.ends_with("start") { "AgentStarted" } else { "ToolStarted" }, 1);
        rig.discord.wait_for("the thread", |discord| discord.channel(thread));
        assert_eq!(reaction(&rig, rig.discord.say(thread, "more")), "⏳", "{habit}");
        std::fs::remove_file(rig.path(habit)).unwrap();
        rig.write("work/go", "");
        rig.reply(thread, "echo: more");
        assert_eq!(steers(&rig, 0).len(), 0);
    }
}

#[test]
fn a_rejected_steer_keeps_its_place_in_the_queue_across_a_kill() {
    let (mut rig, thread) = mid_turn("", &["reject-steers"]);
    rig.say_each(thread, &["first", "/steer second", "third"]);
    rig.reply(thread, "so it is queued: second");
    rig.restart();
    rig.write("work/go", "");
    rig.reply(thread, "echo: third");
    assert_eq!(rig.prompts()[1..], ["first", "second", "third"]);
    assert_eq!(steers(&rig, 1).len(), 1);
}

#[test]
fn an_accepted_steer_is_not_sent_again_by_the_next_bridge() {
    let (mut rig, thread) = mid_turn("", &[]);
    rig.discord.say(thread, "/steer once");
    steers(&rig, 1);
    rig.restart();
    rig.discord.say(thread, "/steer twice");
    assert_eq!(steers(&rig, 2), ["once", "twice"]);
    rig.write("work/go", "");
    rig.reply(thread, "steered: once\nsteered: twice");
    assert_eq!(rig.wait_state(thread, "idle")["queued"], 0);
}

#[test]
fn a_steer_of_unknown_fate_is_kept_and_runs_only_when_asked() {
    for is_stopped in [true, false] {
        let (mut rig, thread) = mid_turn("", &[]);
        rig.discord.say(thread, "/steer make it blue");
        steers(&rig, 1);
        if is_stopped {
            rig.ask(thread, "/stop", "Stopped");
        } else {
            rig.kill_everything();
            rig.start();
            rig.click(&rig.reply(thread, "Paused"), "Skip");
        }
        let held = rig.reply(thread, "may already have seen it");
        rig.ask(thread, "meanwhile", "echo: meanwhile");
        rig.click(&held, "Run");
        rig.reply(thread, "echo: make it blue");
        assert_eq!(rig.prompts()[1..], ["meanwhile", "make it blue"]);
    }
}

#[test]
fn the_acknowledgement_is_text_if_configured_or_if_the_reaction_fails() {
    let english = ["Passed to the running turn.", "Queued, with 1 ahead of it."];
    for (config, reactions_fail) in [("discord.ack_style = 'text'", false), ("", true)] {
        let (rig, thread) = mid_turn(config, &[]);
        if reactions_fail {
            rig.discord.inject(Fault::status(403).on("PUT", "/reactions/"));
        }
        rig.ask(thread, "/steer now", english[0]);
        rig.ask(thread, "later", english[1]);
        assert!(rig.discord.messages(thread).iter().all(|message| message.reactions.is_empty()));
    }

    let (rig, thread) = mid_turn("language = 'zh-CN'\ndisplay.mode = 'quiet'", &[]);
    rig.discord.inject(Fault::status(403).on("PUT", "/reactions/"));
    assert!(!rig.ask(thread, "/steer now", "").content.is_ascii());
}

#[test]
fn a_stop_uses_the_agents_own_interrupt_and_keeps_its_process() {
    let (rig, thread) = mid_turn("limits.stop_grace = '1m'", &[]);
    rig.say_each(thread, &["/stop", "@recall"]);
    let recalled = rig.reply(thread, "recalled: @wait go");
    assert!(rig.reply(thread, "Stopped").id < recalled.id);
    assert_eq!((rig.agent_calls("session/cancel").len(), rig.agent_calls("started").len()), (1, 1));
    rig.ask(thread, "/stop", "Nothing is running");
}

#[test]
fn the_next_prompt_waits_until_the_cancellation_has_settled() {
    let rig = Rig::serving(&format!("limits.stop_grace = '1m'\n{STEER_WHEN_BUSY}"));
    // The scripted agent notices a cancel only between its steps.
    let thread = rig.discord.mention(CHANNEL, "@sh until [ -e go ]; do sleep 0.05; done");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.discord.say(thread, "/stop");
    assert_eq!(reaction(&rig, rig.discord.say(thread, "next")), "⏳");
    wait_until("the cancel", || rig.agent_calls("session/cancel").pop());
    assert_eq!((rig.prompts().len(), steers(&rig, 0).len()), (1, 0));
    rig.write("work/go", "");
    rig.reply(thread, "echo: next");
}

#[test]
fn a_stop_that_is_ignored_ends_the_command_even_across_a_kill() {
    let mut rig = Rig::serving("limits.stop_grace = '2s'");
    let thread = rig.thread("the word is pear");
    rig.discord.say(thread, "@sh sleep 600");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.discord.say(thread, "/stop");
    rig.wait_events(thread, "StopRequested", 1);
    rig.restart();
    rig.reply(thread, "Stopped");
    assert!(rig.processes().iter().all(Process::is_keeper));
    rig.ask(thread, "@recall", "recalled: the word is pear");
}

#[test]
fn a_limit_interrupts_the_turn_and_the_queue_goes_on_in_the_same_conversation() {
    for (limit, notice) in
        [("max_turn_time", "past its time limit"), ("silence_timeout", "silent for too long")]
    {
        let (rig, thread) = mid_turn(&format!("limits = {{ {limit} = '3s', stop_grace = '1m' }}"), &[]);
        rig.ask(thread, "@recall", "recalled: @wait go");
        assert!(rig.headlines(thread)[0].contains(notice));
        assert_eq!(rig.agent_calls("started").len(), 1);
    }
}

#[test]
fn waiting_for_a_person_is_not_silence() {
    let rig = Rig::serving("limits.silence_timeout = '3s'");
    let asking = rig.discord.mention(CHANNEL, "@approve true");
    let card = rig.reply(asking, "Allow");
    // A thread that fell silent later shows that the time is up.
    rig.reply(rig.discord.mention(CHANNEL, BUSY), "silent for too long");
    rig.click(&card, "Allow once");
    assert!(!rig.reply(asking, "decision: allow_once").content.contains("Stopped"));
}
