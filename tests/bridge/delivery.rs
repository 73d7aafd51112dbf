//! Each reply appears once and in order, whatever happens on the way.

use std::time::Duration;

use crate::support::*;

/// A thread, and a file whose text is three messages long. The first two read the same.
fn with_long_answer(config: &str) -> (Rig, u64) {
    let rig = Rig::serving(&format!("display.mode = 'quiet'\n{config}"));
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    rig.write("work/long", ["same ".repeat(380), "same ".repeat(380), "last ".repeat(300)].join("\n\n"));
    (rig, thread)
}

#[track_caller]
fn assert_delivered_once(rig: &Rig, thread: u64) {
    rig.reply(thread, "last");
    rig.wait_state(thread, "idle");
    let words: Vec<_> = rig.headlines(thread).iter().map(|line| line[..4].to_owned()).collect();
    assert_eq!(words, ["echo", "same", "same", "last"]);
    assert_eq!(rig.prompts().len(), 2);
}

#[test]
fn a_kill_at_any_chunk_doubles_and_loses_nothing_even_once_the_nonce_has_expired() {
    for chunk in 0..3 {
        for fault in [Fault::hang, Fault::hold_response] {
            let (mut rig, thread) = with_long_answer("");
            let stuck = rig.discord.inject(fault().on("POST", "/messages").skip(chunk).times(1));
            rig.discord.say(thread, "@cat long");
            stuck.wait_hit();
            rig.kill();
            stuck.clear();
            rig.discord.expire_nonces();
            rig.start();
            assert_delivered_once(&rig, thread);
        }
    }
}

#[test]
fn errors_rate_limits_timeouts_and_lost_responses_are_retried_in_order() {
    let faults = [
        Fault::status(502),
        Fault::rate_limit(Duration::from_millis(300)),
        Fault::hang(),
        Fault::lose_response(),
    ];
    for fault in faults {
        let (rig, thread) = with_long_answer("discord.request_timeout = '1s'");
        let fault = rig.discord.inject(fault.on("POST", "/messages").skip(1).times(2));
        rig.discord.say(thread, "@cat long");
        assert_delivered_once(&rig, thread);
        assert_eq!(fault.hits(), 2);
    }
}

#[test]
fn a_rate_limit_is_waited_out() {
    let (rig, thread) = with_long_answer("");
    rig.discord.inject(Fault::rate_limit(Duration::from_millis(700)).on("POST", "/messages").times(1));
    rig.ask(thread, "again", "echo: again");
    let sends: Vec<_> =
        rig.discord.requests().into_iter().filter(|it| it.path.ends_with("/messages")).collect();
    let [.., limited, retried] = &sends[..] else { panic!("{sends:?}") };
    assert!(retried.at - limited.at >= Duration::from_millis(700));
}

#[test]
fn without_history_the_nonce_alone_prevents_a_double() {
    let (rig, thread) = with_long_answer("");
    rig.discord.set_read_history(false);
    rig.discord.inject(Fault::lose_response().on("POST", "/messages").times(2));
    rig.discord.say(thread, "@cat long");
    assert_delivered_once(&rig, thread);
}

#[test]
fn an_outage_shows_as_a_backlog_and_then_drains() {
    let (rig, thread) = with_long_answer("");
    rig.discord.say(thread, "@wait go\n@cat long");
    rig.wait_events(thread, "ToolStarted", 1);
    let outage = rig.discord.inject(Fault::status(503));
    rig.discord.cut_gateway();
    rig.write("work/go", "");
    wait_until("the backlog", || {
        rig.json(&["sessions"]).pop().filter(|row| row["undelivered"] == 3 && outage.hits() > 2)
    });
    outage.clear();
    assert_delivered_once(&rig, thread);
}

#[test]
fn a_kill_around_creating_the_thread_leaves_one_thread_and_one_answer() {
    let mut rig = Rig::serving("");
    let stuck = rig.discord.inject(Fault::hold_response().on("POST", "/threads").times(1));
    let thread = rig.discord.mention(CHANNEL, "hello");
    stuck.wait_hit();
    rig.restart();
    rig.wait_state(thread, "idle");
    assert_eq!((rig.discord.threads(CHANNEL).len(), rig.headlines(thread)), (1, vec!["echo: hello".into()]));
}

#[test]
fn a_thread_that_cannot_be_created_is_reported_and_runs_nothing() {
    let rig = Rig::serving("");
    rig.discord.inject(Fault::status(403).on("POST", "/threads"));
    let thread = rig.discord.mention(CHANNEL, "hello");
    rig.reply(CHANNEL, "Create Public Threads");
    rig.wait_state(thread, "deleted");
    assert!(rig.prompts().is_empty());
}

#[test]
fn locked_and_archived_threads_block_nothing() {
    let rig = Rig::serving("display.mode = 'quiet'");
    let [archived, locked] = ["archived", "locked"].map(|name| {
        let thread = rig.discord.mention(CHANNEL, &format!("@wait go\n@say {name} answer"));
        rig.wait_events(thread, "ToolStarted", 1);
        thread
    });
    rig.discord.archive(archived);
    rig.discord.lock(locked);
    rig.write("work/go", "");
    rig.reply(archived, "archived answer");
    rig.wait_events(locked, "ReplyRefused", 1);
    rig.discord.unlock(locked);
    rig.ask(locked, "later", "echo: later");
}

#[test]
fn an_error_page_from_a_proxy_is_no_verdict_on_a_reply() {
    let (rig, thread) = with_long_answer("");
    for status in [403, 404] {
        rig.discord.inject(Fault::proxy_page(status).on("POST", "/messages").times(1));
    }
    rig.discord.say(thread, "@cat long");
    assert_delivered_once(&rig, thread);
}

#[test]
fn an_upload_gets_longer_than_other_requests() {
    let (rig, uploading) = with_long_answer("discord.request_timeout = '2s'");
    rig.write("work/long", "word ".repeat(200_000));
    let upload = rig.discord.inject(Fault::hang().on("POST", "/messages").containing("is attached"));
    rig.discord.say(uploading, "@cat long");
    upload.wait_hit();

    let plain = rig.discord.inject(Fault::hang().on("POST", "/messages").containing("echo: plain"));
    rig.discord.mention(CHANNEL, "plain");
    wait_until("a plain send to time out twice", || (plain.hits() > 2).then_some(()));
    assert_eq!(upload.hits(), 1);
}
