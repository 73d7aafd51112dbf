//! What a person means for the agent reaches it, and what they mean for somebody else is only context.

use std::time::Duration;

use serde_json::json;

use crate::support::*;

const SAM: u64 = 42;
const TEAM: &str = "discord.allow_users = ['1100000000000000002', '42']";

#[track_caller]
fn assert_heard(rig: &Rig, words: &[&str]) {
    let prompt = rig.prompts().pop().unwrap();
    assert!(words.iter().all(|word| prompt.contains(word)), "{prompt}");
}

#[test]
fn the_bots_role_calls_it_and_no_other_does() {
    let rig = Rig::serving("");
    rig.discord.say(CHANNEL, &format!("<@&{ROLE}> not for the bot"));
    rig.reply(rig.discord.say(CHANNEL, &format!("<@&{BOT_ROLE}> hello")), "echo: hello");
    assert_eq!(rig.prompts(), ["hello"]);
}

#[test]
fn a_mention_that_is_edited_in_runs_once() {
    let rig = Rig::serving("");
    let thread = rig.discord.say(CHANNEL, "helo");
    rig.discord.edit(thread, &format!("<@{BOT}> helo"));
    rig.reply(thread, "echo: helo");
    rig.discord.edit(thread, &format!("<@{BOT}> hello"));
    rig.thread("later");
    assert_eq!(rig.prompts(), ["helo", "later"]);
}

#[test]
fn a_reply_brings_the_words_and_files_of_what_it_replies_to() {
    let rig = Rig::serving("");
    let poll = json!({
        "question": { "text": "Which cache?" }, "allow_multiselect": false, "layout_type": 1,
        "answers": [{ "answer_id": 1, "poll_media": { "text": "redis" } }],
    });
    let layout = json!([{ "type": 17, "components": [{ "type": 10, "content": "Build 7 failed" }] }]);
    let draft = |text| rig.discord.draft(CHANNEL, text);
    for (original, words) in [
        (
            draft("it fell over").attach("crash.log", None, "segfault"),
            ["it fell over", "crash.log", "segfault"],
        ),
        (draft("").with("poll", poll), ["Poll", "Which cache?", "redis"]),
        (
            draft("").by_bot(7).with("flags", json!(1 << 15)).with("components", layout),
            ["Build", "7", "failed"],
        ),
    ] {
        rig.reply(draft_mention(&rig, "look").reply_to(original.send()).send(), "echo:");
        assert_heard(&rig, &words);
    }
}

fn draft_mention<'a>(rig: &'a Rig, text: &str) -> Draft<'a> {
    rig.discord.draft(CHANNEL, &format!("<@{BOT}> {text}"))
}

#[test]
fn earlier_talk_in_a_thread_is_context_and_is_bounded() {
    let rig = Rig::serving("");
    let post = rig.discord.acting_as(SAM).forum_post("Checkout hangs", "since Tuesday");
    (0..80).for_each(|number| _ = rig.discord.acting_as(SAM).say(post, &format!("remark {number}.")));
    rig.discord.mention(post, "what do you think?");
    rig.reply(post, "what do you think?");
    assert_heard(&rig, &["It is context", "Checkout hangs", "since Tuesday", "remark 79."]);
    assert!(!rig.prompts()[0].contains("remark 1."));
}

#[test]
fn a_forum_posts_title_is_part_of_its_request() {
    let rig = Rig::serving("");
    rig.reply(rig.discord.forum_post("Fix the login", &format!("<@{BOT}>")), "echo: Fix the login");
}

#[test]
fn mentions_become_names_in_the_prompt_and_the_title() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, &format!("tell <@{OWNER}> and <@&{ROLE}> in <#{CHANNEL}>"));
    rig.reply(thread, "echo:");
    let named = "tell @owner and @oncall in #general";
    assert_eq!(
        (rig.prompts(), rig.discord.channel(thread).unwrap().name),
        (vec![named.into()], named.into())
    );
}

#[test]
fn what_people_say_to_each_other_neither_answers_nor_runs() {
    let rig = Rig::serving(TEAM);
    let thread = rig.discord.mention(CHANNEL, r#"@ask {"colour":{"type":"string","title":"Which?"}}"#);
    rig.reply(thread, "Which?");
    let question = rig.discord.say(thread, &format!("<@{SAM}> any wish?"));
    rig.discord.acting_as(SAM).draft(thread, "not green").reply_to(question).send();
    rig.ask(thread, "blue", r#"{"colour":"blue"}"#);
    rig.ask(thread, "go on", "go on");
    assert_eq!(rig.prompts().len(), 2);
    assert_heard(&rig, &["It is context", "any wish?", "not green"]);
}

#[test]
fn after_leave_it_waits_for_a_mention_even_across_a_kill() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.say(thread, "/leave");
    rig.wait_events(thread, "ThreadLeft", 1);
    rig.restart();
    let aloud = rig.discord.say(thread, "just thinking aloud");
    rig.reply_after(thread, rig.discord.mention(thread, "come back"), "come back");
    assert_heard(&rig, &["just thinking aloud"]);
    rig.restart();
    rig.ask(thread, "and stay", "echo: and stay");
    rig.discord.edit(aloud, &format!("<@{BOT}> do this after all"));
    rig.reply(thread, "echo: do this after all");
    assert_eq!(rig.prompts().len(), 4);
}

#[test]
fn quick_fragments_that_are_still_queued_go_as_one_prompt() {
    let mut rig = Rig::serving(&format!("{TEAM}\nlimits.join_within = '1m'"));
    let thread = rig.discord.mention(CHANNEL, "@wait go");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.say_each(thread, &["fix the test", "the flaky one"]);
    let last = rig.discord.say(thread, "in checkout");
    rig.discord.acting_as(SAM).say(thread, "and mine");
    rig.wait_events(thread, "MessageAdmitted", 5);
    rig.run(&["send", &thread.to_string(), "from a script"]);
    rig.restart();
    rig.write("work/go", "");
    rig.reply(thread, "echo: from a script");
    let prompts = rig.prompts();
    assert!(
        prompts.len() == 4 && prompts[1].ends_with("fix the test\nthe flaky one\nin checkout"),
        "{prompts:?}"
    );
    let story = rig.run(&["why", &last.to_string()]);
    assert!(story.contains("as part of that") && story.contains("turn 2"), "{story}");
}

#[test]
fn a_command_may_be_followed_by_a_task() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "/model large\nName your model\n@model");
    rig.reply(thread, "model: large");
    assert_eq!(rig.discord.channel(thread).unwrap().name, "Name your model");
    rig.ask(thread, "/model huge\nnever run", "was not run");
    rig.ask(thread, "/stop\nnor this", "was not run");
    rig.ask(thread, "/quiet\n/model small", "one command");
    assert_eq!(rig.prompts().len(), 1);
}

#[test]
fn commands_numbers_and_answers_mean_the_same_from_any_keyboard() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    for command in ["／ｓｔａｔｕｓ", "、status", "/STATUS"] {
        rig.ask(thread, command, "Agent: scripted");
    }
    for answer in ["２", "٢", "2.", "2️⃣", "ＢＬＵＥ"] {
        rig.ask(thread, r#"@ask {"c":{"type":"string","title":"Which?","enum":["red","blue"]}}"#, "Which?");
        rig.ask(thread, answer, r#"{"c":"blue"}"#);
    }
}

#[test]
fn the_agents_own_commands_pass_through_and_are_listed() {
    let mut rig = Rig::serving(TEAM);
    let thread = rig.discord.mention(CHANNEL, "@offer ship\n@say offered");
    rig.reply(thread, "offered");
    rig.restart();
    rig.reply_after(thread, rig.discord.acting_as(SAM).say(thread, "/Ship today"), "echo:");
    assert_eq!(rig.prompts()[1], "/ship today");
    rig.ask(thread, "/help", "own commands: `/ship`");
}

#[test]
fn a_command_does_not_run_a_skill_that_the_mode_has_come_to_deny() {
    let rig = Rig::serving("agents.scripted.mode = 'compose'");
    let thread = rig.discord.mention(CHANNEL, "@offer compose:plan\n@say offered");
    rig.reply(thread, "offered");
    rig.say_each(thread, &["/new", "/mode build"]);
    rig.ask(thread, "/compose:plan", "does not allow");
    assert_eq!(rig.prompts().len(), 1);
}

#[test]
fn a_reminder_counts_from_when_it_was_typed() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.kill();
    let typed = rig.discord.say(thread, "/remind in 10m look again");
    rig.start();
    let due = rig.wait_events(thread, "ReminderAdded", 1)[0]["due"].as_u64().unwrap();
    assert_eq!(Duration::from_millis(due - ((typed >> 22) + 1_420_070_400_000)), Duration::from_mins(10));
}

#[test]
fn no_turn_runs_in_a_directory_that_was_deleted_under_its_agent() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    std::fs::rename(rig.path("work"), rig.path("moved")).unwrap();
    rig.ask(thread, "again", "does not exist");
    assert_eq!(rig.prompts(), ["hello"]);
}
