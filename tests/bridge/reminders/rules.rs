//! When a reminder runs, and what becomes of it afterwards.

use super::*;

/// An hourly reminder whose first run has begun, and goes on until it is released.
fn in_a_run() -> Scene {
    let scene = Scene::new("");
    scene.say("/remind every 1h deploy\n@wait released\n@say deployed", "Added reminder 1");
    scene.pass(HOUR);
    scene.wait_events(scene.thread, "ToolStarted", 1);
    scene
}

/// The pause is announced, holds however much time passes, and ends with its button.
#[track_caller]
fn assert_paused_until_resumed(scene: &Scene, why: &str) {
    let card = scene.reply(scene.thread, "Paused reminder 1");
    assert!(card.content.contains(why) && card.notified, "{card:?}");
    let fired = scene.all("ReminderFired").len();
    scene.pass(3 * HOUR);
    scene.click(&card, "Resume");
    scene.reply_after(scene.thread, card.id, "Resumed reminder 1");
    scene.wait_retired(&card);
    assert_eq!(scene.all("ReminderFired").len(), fired);
    scene.after(HOUR, "Time for reminder 1");
}

#[test]
fn a_single_reminder_runs_on_the_threads_model_and_is_then_gone() {
    let scene = Scene::new("");
    scene.say("/model large", "large");
    scene.say("/remind in 1s which model?\n@model", "model: large");
    scene.say("/reminders", "no reminders");
    assert_eq!(scene.runs(), ["[Scheduled reminder 1]\nwhich model?\n@model"]);
}

#[test]
fn a_run_asks_for_approval_like_any_turn() {
    let scene = Scene::new("");
    let card = scene.say("/remind in 1s clean\n@approve touch cleaned", "Allow");
    assert!(
        !scene.path("work/cleaned").exists() && card.content.contains(&format!("<@{OWNER}>")),
        "{card:?}"
    );
    scene.say("no", "decision: reject");
}

#[test]
fn a_due_reminder_queues_once_behind_the_turn_and_never_steers() {
    let scene = Scene::new("queue.busy_behavior = 'steer'\nlimits.silence_timeout = 'never'");
    scene.say("/remind every 1h tidy up", "Added reminder 1");
    scene.occupy();
    scene.after(HOUR, "Time for reminder 1");
    scene.pass(5 * HOUR);
    assert_eq!((scene.runs().len(), scene.agent_calls("_session/steering").len()), (0, 0));

    scene.release();
    let run = scene.reply(scene.thread, "echo: [Scheduled reminder 1]");
    assert!(scene.reply(scene.thread, "free again").id < run.id);
    scene.wait_state(scene.thread, "idle");
    assert_eq!((scene.all("ReminderFired").len(), scene.runs().len()), (1, 1));
}

#[test]
fn a_run_outlives_the_bridge_and_only_its_success_arms_the_reminder_again() {
    let mut scene = in_a_run();
    scene.restart();
    scene.wait_events(scene.thread, "TurnResumed", 1);
    assert_eq!(scene.all("ReminderArmed").len(), 0);
    scene.release();
    scene.wait_events(scene.thread, "ReminderArmed", 1);
    assert_eq!(scene.runs().len(), 1);

    scene.pass(HOUR);
    scene.wait_events(scene.thread, "ReminderArmed", 2);
    assert_eq!((scene.runs().len(), scene.all("ReminderPaused").len()), (2, 0));
}

#[test]
fn a_failed_run_pauses_it() {
    let scene = Scene::new("");
    scene.say("/remind every 1h deploy\n@fail You have hit your usage limit", "Added reminder 1");
    scene.pass(HOUR);
    assert_paused_until_resumed(&scene, "its run failed");
}

#[test]
fn an_incomplete_run_pauses_it() {
    let scene = Scene::new("");
    let ending = r#"{"id":"prompt:2","result":{"stopReason":"max_tokens"}}"#;
    scene.say(&format!("/remind every 1h deploy\n@raw {ending}\n@hang"), "Added reminder 1");
    scene.pass(HOUR);
    assert_paused_until_resumed(&scene, "its run ended early");
}

#[test]
fn a_stopped_run_pauses_it() {
    let scene = in_a_run();
    scene.say("/stop", "Stopped");
    assert_paused_until_resumed(&scene, "its run was stopped");
}

#[test]
fn a_message_that_is_steered_into_a_run_pauses_it_at_once() {
    let scene = in_a_run();
    scene.say("/steer not to production", "a person's message joined its run");
    scene.release();
    scene.reply(scene.thread, "steered: not to production");
    assert_paused_until_resumed(&scene, "joined its run");
}

#[test]
fn a_run_whose_outcome_is_unknown_pauses_it_and_is_not_repeated() {
    let mut scene = in_a_run();
    scene.kill_everything();
    scene.start();
    scene.reply(scene.thread, "the outcome is unknown");
    scene.discord.say(scene.thread, "/skip");
    scene.wait_state(scene.thread, "idle");
    assert_eq!(scene.runs().len(), 1);
    assert_paused_until_resumed(&scene, "the outcome is unknown");
}

#[test]
fn it_pauses_in_a_new_conversation_and_can_be_resumed_there() {
    let scene = Scene::new("");
    scene.say("/remind every 1h tidy up", "Added reminder 1");
    scene.say("/new", "`/switch 1`");
    scene.pass(HOUR);
    assert_paused_until_resumed(&scene, "another conversation or agent");
}

#[test]
fn it_never_runs_on_another_agent_nor_switches_back() {
    let scene = Scene::new("agents.other.command = ['${TEST_AGENT}', '${TEST_ROOT}/agent']");
    scene.say("/remind every 1h tidy up", "Added reminder 1");
    scene.say("/agent other", "`/switch 1`");
    let card = scene.after(HOUR, "Paused reminder 1");
    scene.click(&card, "Resume").wait_reply("`/switch 1`");
    assert_eq!((scene.runs().len(), &scene.wait_state(scene.thread, "idle")["agent"]), (0, &"other".into()));
    scene.click(&card, "Remove");
    scene.wait_retired(&card);
    scene.say("/reminders", "no reminders");
}

#[test]
fn removing_it_withdraws_a_queued_run() {
    let scene = Scene::new("");
    scene.say("/remind every 1h tidy up", "Added reminder 1");
    scene.occupy();
    scene.after(HOUR, "Time for reminder 1");
    assert_eq!(scene.say("/reminders remove 1", "Removed").content, "Removed reminder 1 (tidy up).");
    scene.release();
    scene.say("and now?", "echo: and now?");
    assert_eq!(scene.runs().len(), 0);
}

#[test]
fn removing_it_cannot_retract_a_run_that_has_begun_and_says_so() {
    let scene = in_a_run();
    let removed = scene.say("/reminders remove 1", "cannot be taken back");
    scene.release();
    scene.reply_after(scene.thread, removed.id, "deployed");
    scene.pass(HOUR);
    assert_eq!(scene.all("ReminderFired").len(), 1);
}

#[test]
fn a_monitor_waits_while_the_thread_is_busy() {
    let scene = Scene::new("");
    scene.say("/monitor every 10m the deploy", "Added monitor 1");
    scene.occupy();
    scene.pass(HOUR);
    scene.say("/queue", "empty");
    assert_eq!(scene.all("ReminderFired").len(), 0);
    scene.release();
    scene.wait_events(scene.thread, "ReminderArmed", 1);
    assert!(matches!(&scene.runs()[..], [run] if run.contains("only check, and change nothing")));
}

#[test]
fn a_monitor_is_silent_until_something_changes_and_reports_a_blocker_once() {
    let scene = Scene::new("");
    let added = scene.say("/monitor every 10m the deploy\n@cat status", "Added monitor 1");
    for (status, checks) in
        ["NO_CHANGE", "It is still green.\n\nNO_CHANGE", "It is red."].into_iter().zip(1..)
    {
        scene.write("work/status", status);
        scene.pass(600);
        scene.wait_events(scene.thread, "ReminderArmed", checks);
    }
    scene.write("work/status", "BLOCKED: the token has expired");
    scene.after(600, "it reported a blocker");
    scene.pass(HOUR);

    let said = scene.discord.replies(scene.thread).into_iter().filter(|reply| reply.id > added.id);
    let said: Vec<_> = said.map(|reply| reply.content).filter(|text| !text.starts_with("Usage")).collect();
    let expected = ["It is red.", "the token has expired", "⏸️ Paused monitor 1"];
    assert!(said.len() == 3 && said.iter().zip(expected).all(|(said, it)| said.starts_with(it)), "{said:?}");
    assert_eq!(scene.runs().len(), 4);
}
