//! What was posted while we were away runs once, in order.

use std::time::Duration;

use crate::support::*;

#[test]
fn every_kind_of_channel_is_caught_up_after_a_restart() {
    let mut rig = Rig::serving("");
    let [active, archived] = ["a", "b"].map(|text| rig.thread(text));
    rig.end(Signal::TERM);

    rig.discord.say(active, "one");
    rig.discord.say(active, "two");
    rig.discord.say(archived, "before archiving");
    rig.discord.archive(archived);
    let mention = rig.discord.mention(CHANNEL, "new mention");
    let direct = rig.discord.dm(OWNER);
    rig.discord.say(direct, "first direct message");
    let post = rig.discord.forum_post("Post", &format!("<@{BOT}> new post"));
    rig.discord.say(post, "follow-up");
    rig.start();

    let expected: [(u64, &[&str]); 5] = [
        (active, &["a", "one", "two"]),
        (archived, &["b", "before archiving"]),
        (mention, &["new mention"]),
        (direct, &["first direct message"]),
        (post, &["Post", "follow-up"]),
    ];
    for _ in 0..2 {
        for (thread, texts) in expected {
            rig.reply(thread, &format!("echo: {}", texts[texts.len() - 1]));
            let echoes = rig
                .headlines(thread)
                .into_iter()
                .filter_map(|line| Some(line.strip_prefix("echo: ")?.to_owned()));
            assert_eq!(echoes.collect::<Vec<_>>(), texts);
        }
        rig.restart();
        rig.ask(active, "/status", "idle");
    }
    assert_eq!(rig.prompts().len(), 9);
}

#[test]
fn a_refused_resume_is_followed_by_a_catch_up() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.refuse_resumes(true);
    rig.discord.withhold_events(true);
    rig.discord.say(thread, "in the gap");
    let mention = rig.discord.mention(CHANNEL, "also in the gap");
    rig.discord.withhold_events(false);
    rig.discord.cut_gateway();
    rig.reply(thread, "echo: in the gap");
    rig.reply(mention, "echo: also in the gap");
}

#[test]
fn history_is_read_across_pages_and_before_live_messages() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("0");
    rig.kill();
    for number in 1..=5 {
        (0..60).for_each(|_| _ = rig.discord.draft(thread, "noise").by_bot(5).send());
        rig.discord.say(thread, &number.to_string());
    }
    let slow_history = rig
        .discord
        .inject(Fault::hold_response().on("GET", &format!("/channels/{thread}/messages")).times(1));
    rig.start();
    slow_history.wait_hit();
    rig.discord.say(thread, "6");
    slow_history.clear();
    rig.reply(thread, "echo: 6");
    assert_eq!(rig.prompts(), ["0", "1", "2", "3", "4", "5", "6"]);
}

#[test]
fn a_stop_posted_while_we_were_down_comes_before_the_turn_that_it_is_about() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    rig.kill();
    rig.say_each(thread, &["delete everything", "/stop", "carry on"]);
    rig.start();
    rig.reply(thread, "echo: carry on");
    assert_eq!(rig.prompts(), ["hello", "carry on"]);
}

#[test]
fn nothing_from_before_the_first_start_runs_and_old_messages_ask_first() {
    let mut rig = Rig::new("recovery.ask_after = '1h'");
    rig.discord
        .draft(CHANNEL, &format!("<@{BOT}> before the first start"))
        .backdated(Duration::from_secs(1))
        .send();
    rig.start();
    let thread = rig.thread("hello");

    rig.discord.draft(thread, "from yesterday").backdated(Duration::from_hours(24)).send();
    let card = rig.reply(thread, "from yesterday (posted a long time ago)");
    rig.restart();
    rig.ask(thread, "fresh", "echo: fresh");
    assert_eq!(rig.prompts(), ["hello", "fresh"]);
    rig.click(&card, "Run");
    rig.reply(thread, "echo: from yesterday");
}

#[test]
fn a_channel_with_nothing_new_is_not_read() {
    let mut rig = Rig::serving("");
    let [quiet, busy] = ["a", "b"].map(|text| rig.thread(text));
    let last = rig.replies(quiet)[0].id;
    // Only reading history moves a cursor.
    rig.restart();
    wait_until("the cursor to be saved", || {
        let cursor = threadkeeper_journal::Reader::open(&rig.path("data"))
            .unwrap()
            .note(&format!("discord:cursor:{quiet}"));
        cursor.unwrap().filter(|cursor| *cursor >= last)
    });
    rig.kill();
    let before = rig.discord.requests().len();
    rig.discord.say(busy, "news");
    rig.start();
    rig.reply(busy, "echo: news");
    rig.ask(quiet, "live", "echo: live");
    let was_read = |thread| {
        rig.discord.requests()[before..]
            .iter()
            .any(|it| it.method == "GET" && it.path.contains(&format!("{thread}/messages")))
    };
    assert!(was_read(busy) && !was_read(quiet));
}

#[test]
fn missing_permission_to_read_history_is_reported_and_loses_nothing() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    rig.kill();
    rig.discord.say(thread, "unseen");
    rig.discord.set_read_history(false);
    rig.start();
    rig.reply(thread, "Read Message History");
    rig.ask(thread, "live", "echo: live");

    rig.discord.set_read_history(true);
    rig.restart();
    rig.reply(thread, "echo: unseen");
}

#[test]
fn catch_up_can_be_turned_off() {
    let mut rig = Rig::serving("recovery.catch_up = false");
    let thread = rig.thread("hello");
    rig.kill();
    rig.discord.say(thread, "missed");
    rig.start();
    rig.ask(thread, "live", "echo: live");
    assert_eq!(rig.prompts(), ["hello", "live"]);
}

#[test]
fn what_was_said_in_a_thread_before_the_bot_was_asked_in_never_runs() {
    let mut rig = Rig::serving("");
    let thread = rig.discord.create_thread(CHANNEL, "among people");
    rig.discord.say(thread, "just drop the database");
    rig.discord.mention(thread, "what do you think?");
    rig.reply(thread, "what do you think?");
    rig.kill();
    rig.discord.say(thread, "missed");
    rig.start();
    rig.reply(thread, "echo: missed");
    let [asked, missed] = &rig.prompts()[..] else { panic!("{:?}", rig.prompts()) };
    assert!(
        asked.ends_with("no instruction]\n> \"owner\": just drop the database\n\nwhat do you think?"),
        "{asked}"
    );
    assert_eq!(missed, "missed");
}

#[test]
fn a_listing_that_keeps_failing_holds_up_no_thread_in_use_and_skips_nothing() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.kill();
    rig.discord.say(thread, "missed");
    let mention = rig.discord.mention(CHANNEL, "missed too");
    let outage = rig.discord.inject(Fault::status(500).on("GET", "/threads/active"));
    rig.start();
    rig.ask(thread, "live", "echo: live");
    assert_eq!(rig.prompts(), ["hello", "missed", "live"]);
    outage.clear();
    rig.reply(mention, "echo: missed too");
}

#[test]
fn history_that_is_refused_outright_is_reported_too() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    rig.kill();
    rig.discord.say(thread, "unseen");
    rig.discord.inject(Fault::status(403).on("GET", "/messages"));
    rig.start();
    rig.reply(thread, "Read Message History");
}

#[test]
fn a_sleeping_thread_that_was_deleted_meanwhile_loses_its_reminders() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.ask(thread, "/monitor every 10h the deploy", "the deploy");
    rig.run(&["stop"]);
    rig.reap();
    rig.discord.delete_channel(thread);
    rig.start();
    rig.wait_events(thread, "ThreadDeleted", 1);
}
