//! Access is denied by default, by one rule for messages, history, commands and clicks.

use crate::support::*;

const FRIEND: u64 = 71;
const STRANGER: u64 = 72;
const ROLE: u64 = 500;

#[test]
fn with_no_list_or_an_empty_one_only_the_owner_may_act() {
    for config in ["", "discord.allow_users = []"] {
        let rig = Rig::serving(config);
        let stranger = rig.discord.acting_as(STRANGER);
        stranger.mention(CHANNEL, "let me in");
        let thread = rig.discord.mention(CHANNEL, "@approve touch x");
        let card = rig.reply(thread, "Allow");

        stranger.say(thread, "yes");
        assert!(
            stranger
                .click(card.id, &card.button("Allow once").unwrap().custom_id)
                .wait_reply("may not")
                .ephemeral()
        );
        stranger.slash(thread, "stop", &[]).wait_reply("may not");
        rig.ask(thread, "no", "decision: reject_once");
        assert_eq!((rig.prompts().len(), rig.discord.threads(CHANNEL).len()), (1, 1));
    }
}

#[test]
fn a_role_counts_in_history_too_but_not_in_private() {
    let mut rig = Rig::serving(&format!("discord.allow_roles = [{ROLE}]"));
    rig.discord.set_roles(FRIEND, &[ROLE]);
    let friend = rig.discord.acting_as(FRIEND);
    friend.say(rig.discord.dm(FRIEND), "in private");
    let thread = friend.mention(CHANNEL, "live");
    rig.reply(thread, "echo: live");
    rig.kill();
    rig.discord.say(thread, "the owner is not listed");
    friend.say(thread, "from history");
    rig.start();
    rig.reply(thread, "echo: from history");
    assert_eq!(rig.prompts(), ["live", "from history"]);
}

#[test]
fn a_refused_message_stays_refused_once_its_author_is_allowed() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.acting_as(FRIEND).say(thread, "too early");
    rig.ask(thread, "/status", "idle");
    rig.kill();
    rig.configure(&format!("discord.allow_users = [{FRIEND}]"));
    rig.discord.acting_as(FRIEND).say(thread, "now allowed");
    rig.start();
    rig.reply(thread, "now allowed");
    assert_eq!(rig.prompts().len(), 2);
}

#[test]
fn channels_choose_the_project_and_others_are_ignored() {
    let mut rig = Rig::new("");
    let [blog, unlisted, closed] = ["blog", "random", "closed"].map(|name| rig.discord.create_channel(name));
    rig.configure(&format!(
        "discord.allow_channels = [{CHANNEL}, {blog}, {unlisted}]\n\
         projects = [{{ channels = [{CHANNEL}, {closed}] }}, {{ name = 'blog', work_dir = 'home', agent = 'scripted', channels = [{blog}] }}]"
    ));
    rig.start();
    for ignored in [unlisted, closed] {
        rig.discord.mention(ignored, "ignored");
        // Commands wait in the same lane, so the mention has been looked at once this is answered.
        rig.discord.slash(ignored, "status", &[]).wait_reply("thread of mine");
    }
    rig.reply(rig.discord.mention(blog, "hello"), "echo: hello");
    assert_eq!(rig.agent_calls("session/new")[0]["cwd"], rig.path("home").to_str().unwrap());
    assert_eq!(rig.json(&["sessions"]).len(), 1);
}

#[test]
fn the_token_reaches_neither_the_agent_nor_the_disk() {
    let mut rig = Rig::new("");
    rig.env.push(("COPY".into(), format!("Bot {TOKEN}").into()));
    rig.env.push(("THREADKEEPER_LOG".into(), "trace".into()));
    rig.start();
    rig.thread("hello");
    let search = std::process::Command::new("grep").args(["-rlF", TOKEN]).arg(rig.path("")).output().unwrap();
    assert_eq!((search.status.code(), String::from_utf8_lossy(&search.stdout)), (Some(1), "".into()));
    assert!(rig.agent_calls("started")[0]["env"]["PATH"].is_string());
}

#[test]
fn a_full_queue_and_too_high_a_rate_are_refused_and_lose_nothing_accepted() {
    for (limit, refusal) in
        [("queue.max_length = 2", "queue is full (2)"), ("limits.messages_per_minute = 3", "over 3 messages")]
    {
        let rig = Rig::serving(limit);
        let thread = rig.discord.mention(CHANNEL, "@wait go");
        rig.wait_events(thread, "ToolStarted", 1);
        rig.say_each(thread, &["one", "two", "three"]);
        rig.reply(thread, refusal);
        rig.write("work/go", "");
        rig.wait_state(thread, "idle");
        assert_eq!(rig.prompts()[1..], ["one", "two"]);
    }
}

#[test]
fn slash_commands_count_towards_the_rate() {
    let rig = Rig::serving("limits.messages_per_minute = 2");
    let thread = rig.thread("hello");
    rig.discord.slash(thread, "status", &[]).wait_reply("Agent");
    rig.discord.slash(thread, "status", &[]).wait_reply("over 2 messages");
}
