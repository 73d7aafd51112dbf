//! The connection to Discord: order, repeats, silence, and what cannot be mended by reconnecting.

use std::time::Duration;

use crate::support::*;

#[test]
fn a_burst_keeps_its_order_and_a_repeated_event_runs_once() {
    let rig = Rig::serving("discord.requests_per_second = 1000");
    rig.discord.set_global_limit(false);
    let thread = rig.thread("0");
    rig.discord.repeat_event(thread);
    for number in 1..=150 {
        let id = rig.discord.say(thread, &number.to_string());
        rig.discord.repeat_event(id);
    }
    rig.reply(thread, "echo: 150");
    assert_eq!(rig.prompts(), (0..=150).map(|number| number.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_cut_connection_resumes() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.cut_gateway();
    rig.ask(thread, "still there?", "echo: still there?");
    assert_eq!((rig.discord.identifies(), rig.discord.resumes()), (1, 1));
}

#[test]
fn a_session_that_cannot_be_resumed_is_given_up_after_a_few_tries_or_when_discord_says_so() {
    for (close_code, tries) in [(4000, 4), (4009, 1)] {
        let rig = Rig::serving("");
        let thread = rig.thread("hello");
        rig.discord.close_resumes(close_code);
        rig.discord.cut_gateway();
        rig.ask(thread, "still there?", "echo: still there?");
        assert_eq!((rig.discord.identifies(), rig.discord.resumes_closed()), (2, tries));
    }
}

#[test]
fn a_connection_that_has_gone_silent_is_replaced() {
    let mut rig = Rig::new("");
    rig.discord.set_heartbeat_interval(Duration::from_secs(1));
    rig.start();
    let thread = rig.thread("hello");
    rig.discord.go_silent();
    rig.ask(thread, "into the void", "echo: into the void");
}

#[test]
fn a_crash_loop_cannot_use_up_the_days_sessions() {
    let mut rig = Rig::new("");
    rig.discord.set_identifies_left(50);
    for boots in 1..=3 {
        rig.spawn(rig.command(&["serve"]));
        wait_until("the bridge to hold back", || {
            (rig.read("bridge.log").matches("connecting waits").count() >= boots).then_some(())
        });
        rig.kill();
    }
    assert_eq!(rig.discord.identifies(), 0);
}

#[test]
fn a_lost_session_is_not_replaced_out_of_the_days_last_ones() {
    let rig = Rig::serving("");
    rig.thread("hello");
    rig.discord.set_identifies_left(50);
    rig.discord.refuse_resumes(true);
    rig.discord.cut_gateway();
    wait_until("the bridge to hold back", || {
        rig.read("bridge.log").contains("connecting waits").then_some(())
    });
    assert_eq!(rig.discord.identifies(), 1);
}

#[test]
fn a_bad_token_or_a_missing_intent_exits_with_the_fix() {
    let mut rig = Rig::new("");
    rig.discord.set_message_content_intent(false);
    assert!(rig.run_failing(&["serve"]).contains("switch on Message Content Intent"));
    assert_eq!(rig.discord.identifies(), 0, "a service that keeps trying must use up no sessions");

    rig.env.push(("DISCORD_TOKEN".into(), "a-token-that-was-reset".into()));
    let error = rig.run_failing(&["serve"]);
    assert!(error.contains("Reset Token") && !error.contains("a-token-that-was-reset"), "{error}");

    rig.env.retain(|(name, _)| name != "DISCORD_TOKEN");
    assert!(rig.run_failing(&["serve"]).contains("DISCORD_TOKEN is not set"));
}
