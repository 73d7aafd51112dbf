//! The main path: a message becomes a turn, and its answer comes back.

use crate::support::*;

#[test]
fn a_mention_opens_a_thread_and_follow_ups_keep_the_context() {
    let rig = Rig::serving("");
    let thread = rig.thread("the word is plum");
    assert_eq!(rig.discord.channel(thread).unwrap().name, "the word is plum");
    rig.ask(thread, "@recall", "recalled: the word is plum");
    assert_eq!(rig.replies(thread).len(), 2);
    assert!(rig.discord.replies(CHANNEL).is_empty());
}

#[test]
fn forum_posts_direct_messages_and_other_peoples_threads_are_sessions() {
    let rig = Rig::serving("");
    let post = rig.discord.forum_post("A bug", &format!("<@{BOT}> in a forum"));
    rig.reply(post, "echo: A bug\nin a forum");
    rig.ask(post, "more", "echo: more");
    rig.ask(rig.discord.dm(OWNER), "in private", "echo: in private");

    let theirs = rig.discord.create_thread(CHANNEL, "Talk");
    rig.discord.say(theirs, "not for the bot");
    rig.discord.mention(theirs, "now for the bot");
    rig.reply(theirs, "now for the bot");
    let last_lines =
        Vec::from_iter(rig.prompts().iter().map(|prompt| prompt.lines().last().unwrap().to_owned()));
    assert_eq!(last_lines, ["in a forum", "more", "in private", "now for the bot"]);
}

#[test]
fn every_post_in_a_listed_forum_is_answered() {
    let rig = Rig::serving(&format!("projects = [{{ channels = [{FORUM}] }}]"));
    rig.reply(rig.discord.forum_post("A bug", "no mention"), "echo: A bug\nno mention");
}

#[test]
fn bots_webhooks_and_chatter_are_ignored() {
    let rig = Rig::serving("discord.allow_users = [7, 8]\ndiscord.admins = [9]");
    let thread = rig.discord.acting_as(9).mention(CHANNEL, "first");
    rig.reply(thread, "echo: first");
    rig.discord.draft(thread, "from a bot").by_bot(7).send();
    rig.discord.draft(thread, "from a webhook").by_webhook(8).send();
    rig.discord.acting_as(9).say(CHANNEL, "chatter");
    rig.discord.acting_as(9).say(thread, "last");
    rig.reply(thread, "echo: last");
    assert_eq!(rig.prompts(), ["first", "last"]);
}

#[test]
fn messages_during_a_turn_run_after_it_in_order() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.say(thread, "@wait go\n@say done");
    let queued = ["one", "two", "three"].map(|text| rig.discord.say(thread, text));
    rig.discord.wait_for("an acknowledgement", |discord| {
        discord.message(queued[2]).filter(|it| it.reactions == ["⏳"])
    });
    rig.write("work/go", "");
    rig.reply(thread, "echo: three");
    assert_eq!(rig.headlines(thread), ["echo: hello", "done", "echo: one", "echo: two", "echo: three"]);
}

#[test]
fn an_approval_is_never_granted_unasked() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    for (label, decision, runs) in [
        ("Deny", "reject_once", false),
        ("Allow once", "allow_once", true),
        ("Always allow", "allow_once", true),
    ] {
        let file = label.replace(' ', "-");
        let card = rig.ask(thread, &format!("@approve touch {file}"), &format!("touch {file}"));
        assert!(!rig.path(&format!("work/{file}")).exists());
        rig.click(&card, label);
        rig.reply_after(thread, card.id, &format!("decision: {decision}"));
        assert_eq!(rig.path(&format!("work/{file}")).exists(), runs);
    }
}

#[test]
fn stop_ends_the_turn_and_keeps_the_conversation_even_if_the_agent_ignores_it() {
    let rig = Rig::serving("limits.stop_grace = '300ms'");
    let thread = rig.thread("the word is fig");
    for (stuck, tools) in [("@wait never", 1), ("@tools 1\n@hang", 2)] {
        rig.discord.say(thread, stuck);
        rig.wait_events(thread, "ToolStarted", tools);
        rig.ask(thread, "/stop", "Stopped");
        rig.ask(thread, "@recall", "recalled: the word is fig");
    }
    assert_eq!(rig.wait_state(thread, "idle")["queued"], 0);
}

#[test]
fn stop_holds_earlier_messages_and_lets_later_ones_run() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.say(thread, "@wait never");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.say_each(thread, &["before", "/stop", "after"]);
    rig.reply(thread, "echo: after");
    assert_eq!(rig.prompts(), ["hello", "@wait never", "after"]);

    rig.click(&rig.reply(thread, "posted before the stop"), "Run");
    rig.reply(thread, "echo: before");
}

#[test]
fn an_idle_agent_is_stopped_and_resumed_without_posting_its_replayed_history() {
    let mut rig = Rig::new("limits.idle_timeout = '200ms'");
    rig.write("agent/load-only", "");
    rig.start();
    let thread = rig.thread("the word is kiwi");
    rig.wait_no_processes();
    rig.ask(thread, "@recall", "recalled: the word is kiwi");
    assert_eq!(rig.agent_calls("session/load").len(), 1);
    assert_eq!(rig.headlines(thread), ["echo: the word is kiwi", "recalled: the word is kiwi |"]);
}

#[test]
fn beyond_the_limit_an_idle_agent_makes_room_and_a_busy_one_is_waited_for() {
    let rig = Rig::serving("limits.live_agents = 1");
    let first = rig.thread("the word is lime");
    let second = rig.thread("second");
    rig.discord.say(second, "@wait go\n@say finished");
    rig.wait_events(second, "ToolStarted", 1);

    rig.ask(first, "@recall", "Waiting for a free agent");
    assert_eq!(rig.processes().iter().filter(|process| process.is_keeper()).count(), 1);
    rig.write("work/go", "");
    rig.reply(second, "finished");
    rig.reply(first, "recalled: the word is lime");
}

#[test]
fn output_between_turns_is_shown_and_unknown_frames_are_skipped() {
    let rig = Rig::serving("");
    let thread = rig
        .discord
        .mention(CHANNEL, "@raw not json\n@raw {\"method\":\"future\"}\n@say first\n@later an afterthought");
    rig.reply(thread, "an afterthought");
    assert_eq!(rig.headlines(thread), ["first", "an afterthought"]);
}

#[test]
fn with_no_config_it_uses_this_directory_and_the_first_agent_on_the_path() {
    let mut rig = Rig::new("");
    rig.write("config.toml", "discord.api_url = '${TEST_DISCORD}'");
    rig.env.push(("PATH".into(), rig.path("bin").into()));
    assert!(rig.run_failing(&["serve"]).contains("none of codex, claude, pi and opencode is on PATH"));

    rig.keep_agent_state_in_home("opencode");
    rig.write("bin/opencode", "#!/bin/sh\nexec \"$TEST_AGENT\" \"$TEST_ROOT/agent\"");
    std::fs::set_permissions(rig.path("bin/opencode"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    rig.start();
    rig.thread("hello");
    assert_eq!(rig.agent_calls("session/new")[0]["cwd"], rig.path("work").to_str().unwrap());
    assert!(rig.read("bridge.log").contains("https://discord.com/oauth2/authorize?client_id="));
    assert!(rig.path("home/.local/state/threadkeeper/journal.redb").exists());
}
