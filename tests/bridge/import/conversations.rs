//! Old threads go on, and nothing old runs.

use std::path::Path;

use serde_json::{Value, json};
use threadkeeper_journal::sha256;

use super::*;

const CONFIG: &str = r#"
[[projects]]
name = "shop"
agent.type = "acp"
agent.options = { command = "${TEST_AGENT}", args = ["${TEST_ROOT}/agent"], work_dir = "${TEST_ROOT}/work" }
platforms = [{ type = "discord", options = { token = "${DISCORD_TOKEN}", thread_isolation = true } }]
"#;

fn write_state(rig: &Rig, file: &str, content: &Value) {
    rig.write(&format!("home/.cc-connect/{file}"), content.to_string());
}

fn hash(dir: &Path) -> String {
    sha256(dir.to_str().unwrap())[..8].to_owned()
}

/// A session in which the scripted agent was told `prompt`.
fn session(rig: &Rig, id: &str, prompt: &str) -> Value {
    rig.write(&format!("agent/session-{id}"), format!("{prompt}\n"));
    let history = json!([{ "role": "user", "content": prompt }, { "role": "assistant", "content": format!("noted {prompt}") }]);
    json!({ "name": "default", "agent_session_id": id, "agent_type": "acp", "history": history, "updated_at": jiff::Timestamp::now() })
}

/// A file of sessions, in which the last that is listed for each key is the active one.
fn sessions(listed: Vec<(String, Value)>) -> Value {
    let mut file = json!({ "version": 1 });
    for (number, (key, session)) in listed.into_iter().enumerate() {
        let id = format!("s{number}");
        let earlier = file["user_sessions"][&key].as_array().cloned().unwrap_or_default();
        file["user_sessions"][&key] = [earlier, vec![id.clone().into()]].concat().into();
        (file["sessions"][&id], file["active_session"][&key]) = (session, id.clone().into());
    }
    file
}

fn write_sessions(rig: &Rig, listed: Vec<(String, Value)>) {
    write_state(rig, &format!("sessions/shop_{}.json", hash(&rig.path("work"))), &sessions(listed));
}

/// A thread with one conversation, and a message that cc-connect has answered.
fn old_thread(rig: &Rig) -> u64 {
    let thread = rig.discord.create_thread(CHANNEL, "the old thread");
    rig.discord.mention(thread, "answered long ago");
    write_sessions(
        rig,
        vec![(format!("discord:{thread}"), session(rig, "old", "the password is swordfish"))],
    );
    thread
}

/// Every name, content and time of change below cc-connect's directory.
fn snapshot(rig: &Rig) -> String {
    let list = r#"find "$0" -printf '%p %T@\n' -type f -exec cat {} ';'"#;
    outcome(Command::new("sh").args(["-c", list]).arg(rig.path("home/.cc-connect"))).1
}

#[test]
fn an_old_thread_goes_on_with_its_context_overrides_and_history() {
    let mut rig = rig_with(CONFIG);
    let (thread, dm) = (rig.discord.create_thread(CHANNEL, "the old thread"), rig.discord.dm(OWNER));
    rig.discord.mention(thread, "answered long ago");
    rig.write("elsewhere/README", "");
    let (mut earlier, mut current) = (session(&rig, "a", "apples"), session(&rig, "b", "bananas"));
    earlier["name"] = "fruit\0\n".into();
    (current["model_override"], current["work_dir_override"]) =
        ("large".into(), json!(rig.path("elsewhere")));
    let key = format!("discord:{thread}");
    let private = (format!("discord:{dm}:{OWNER}"), session(&rig, "c", "cherries"));
    write_sessions(&rig, vec![(key.clone(), earlier), (key, current), private]);

    let report = imported(&rig, &[]);
    assert_has(
        &report,
        &[&format!("carried over {thread} \"the old thread\" (conversations: 2, turns: 2, reminders: 0)")],
    );
    assert_eq!(rig.discord.replies(thread).len(), 0);
    rig.run(&["journal", "verify"]);
    assert_has(&rig.run(&["replay", &thread.to_string()]), &["apples", "noted bananas"]);
    rig.start();
    rig.ask(thread, "/history", "noted bananas");
    rig.ask(thread, "@recall\n@model", "recalled: bananas | model: large");
    assert_eq!(rig.agent_calls("started")[0]["cwd"], json!(rig.path("elsewhere")));
    rig.discord.say(thread, "/switch fruit");
    rig.ask(thread, "@recall", "recalled: apples");
    rig.ask(dm, "@recall", "recalled: cherries");
    assert_eq!(rig.prompts(), ["@recall\n@model", "@recall", "@recall"]);
}

#[test]
fn a_dry_run_writes_nothing_and_a_second_run_changes_nothing() {
    let mut rig = rig_with(CONFIG);
    let thread = old_thread(&rig);
    let source = snapshot(&rig);
    assert_has(&imported(&rig, &["--dry-run"]), &[&format!("would carry over {thread}")]);
    assert!(!rig.path("config.toml").exists() && !rig.path("home/.local").exists());

    imported(&rig, &[]);
    rig.start();
    rig.ask(thread, "new", "echo: new");
    assert_has(&imported(&rig, &["--dry-run"]), &[&format!("already here, and left alone: {thread}")]);
    assert_has(&import(&rig, &[]).1, &["in use by another running bridge"]);
    rig.end(Signal::INT);
    rig.discord.say(thread, "while away");
    let (events, edited) = (rig.events(thread), rig.read("config.toml") + "# edited\n");
    rig.write("config.toml", &edited);
    assert_has(&imported(&rig, &[]), &["already here", "stays as it is"]);
    assert_eq!((rig.events(thread), rig.read("config.toml"), snapshot(&rig)), (events, edited, source));
    rig.start();
    rig.reply(thread, "echo: while away");
}

#[test]
fn a_bridge_that_was_tried_before_does_not_catch_up_on_what_cc_connect_has_answered() {
    let mut rig = rig_with(CONFIG);
    imported(&rig, &[]);
    rig.start();
    rig.thread("a trial");
    rig.end(Signal::INT);

    rig.discord.mention(CHANNEL, "answered in the channel");
    let thread = old_thread(&rig);
    assert_has(&imported(&rig, &[]), &["no message from before its next start will run"]);
    rig.start();
    rig.ask(thread, "@recall", "swordfish");
    rig.thread("afterwards");
    assert_eq!(rig.prompts(), ["a trial", "@recall", "afterwards"]);
}

#[test]
fn what_cannot_go_on_is_listed() {
    let rig = rig_with(CONFIG);
    let thread = rig.discord.create_thread(CHANNEL, "placeholder");
    let mut foreign = session(&rig, "g", "grapes");
    foreign["agent_type"] = "gemini".into();
    let listed = [
        (format!("discord:{CHANNEL}:{OWNER}"), session(&rig, "in-channel", "hello")),
        ("discord:404".into(), session(&rig, "deleted", "hello")),
        ("telegram:1:1".into(), session(&rig, "elsewhere", "hello")),
        (format!("discord:{thread}"), foreign),
        (format!("discord:{thread}"), session(&rig, "__continue__", "hello")),
    ];
    write_sessions(&rig, listed.into());
    write_state(&rig, "sessions/shop_0123abcd.json", &json!({}));
    rig.write("home/.cc-connect/crons/jobs.json", "");

    let outage = rig.discord.inject(Fault::status(502).on("GET", "/channels"));
    refused(&rig, &[], &["nothing was imported", "cannot reach Discord"]);
    outage.clear();
    let reasons = [
        "is a channel, and not a thread: acp session in-channel",
        "404 was deleted, or is closed to the bot",
        "the sessions of telegram",
        "crons/jobs.json: it is empty",
        "s3: its agent cannot run here",
        "s4: it names no session",
        "shop_0123abcd.json: it is from",
    ];
    assert_has(&imported(&rig, &[]), &reasons);
    assert!(rig.events(thread).iter().all(|event| event["type"] != "SessionAssigned"));
    assert_eq!(rig.json(&["sessions"]).len(), 1);
}

#[test]
fn jobs_become_reminders_and_none_that_is_past_runs() {
    let mut rig = rig_with(CONFIG);
    rig.env.push(("TZ".into(), "Asia/Tokyo".into()));
    let thread = old_thread(&rig);
    let jobs = |listed: Value| {
        let complete = |(id, job): (&String, &Value)| {
            let mut job = job.clone();
            (job["id"], job["prompt"]) = (json!(id), format!("run {id}").into());
            (job["project"], job["session_key"]) = ("shop".into(), format!("discord:{thread}").into());
            job
        };
        listed.as_object().unwrap().iter().map(complete).collect::<Value>()
    };
    let crons = json!({
        "yearly": { "cron_expr": "0 9 29 2 *", "enabled": true, "silent": true },
        "zoned": { "cron_expr": "CRON_TZ=Europe/Berlin @yearly", "enabled": true },
        "off": { "cron_expr": "@every 1h30m", "enabled": false },
        "planning": { "cron_expr": "* * * * *", "enabled": true, "mode": "plan" },
        "shell": { "cron_expr": "* * * * *", "enabled": true, "exec": "rm -r build" },
        "garbled": { "cron_expr": "61 * * * *", "enabled": true },
    });
    let timers = json!({
        "future": { "scheduled_at": "2099-01-01T09:00:00+08:00", "fired": false },
        "missed": { "scheduled_at": "2020-01-01T09:00:00.123456789Z", "fired": false },
        "done": { "scheduled_at": "2099-01-01T09:00:00Z", "fired": true },
    });
    write_state(&rig, "crons/jobs.json", &jobs(crons));
    write_state(&rig, "timers/jobs.json", &jobs(timers));
    let reasons = [
        "yearly: its `silent`",
        "planning: it is paused",
        "shell: it runs a shell",
        "job garbled: ",
        "timer missed: ",
    ];
    assert_has(&imported(&rig, &[]), &reasons);

    let added: Vec<_> =
        rig.wait_events(thread, "ReminderAdded", 5).iter().map(|it| it["spec"]["schedule"].clone()).collect();
    let cron = |pattern, zone| json!({ "kind": "cron", "pattern": pattern, "zone": zone });
    let expected = [
        cron("0 9 29 2 *", "Asia/Tokyo"),
        cron("@yearly", "Europe/Berlin"),
        json!({ "kind": "every", "seconds": 5400 }),
        cron("* * * * *", "Asia/Tokyo"),
        json!({ "kind": "once", "at": 4_070_912_400_000_u64 }),
    ];
    assert_eq!(added, expected);
    let paused: Vec<_> =
        rig.wait_events(thread, "ReminderPaused", 2).iter().map(|it| it["reminder"].clone()).collect();
    assert_eq!(paused, [3, 4]);

    rig.start();
    rig.ask(thread, "/cron list", "run future");
    let commands = [
        "/cron disable 1",
        "/cron enable 3",
        "/timer del 5",
        "/cron add 0 6 29 2 * leap",
        "/timer add 9h tea",
        "/hb 9h look",
    ];
    rig.say_each(thread, &commands);
    for (kind, count) in
        [("ReminderPaused", 3), ("ReminderArmed", 1), ("ReminderRemoved", 1), ("ReminderAdded", 8)]
    {
        rig.wait_events(thread, kind, count);
    }
    assert_eq!(rig.prompts(), [""; 0]);
}

#[test]
fn each_workspace_becomes_a_project_and_keeps_its_threads() {
    let mut rig =
        rig_with(&CONFIG.replace("agent.type", "mode = 'multi-workspace'\nbase_dir = '~'\nagent.type"));
    let (thread, workspace) = (rig.discord.create_thread(CHANNEL, "bound"), rig.path("home/api"));
    rig.write("home/api/README", "");
    write_state(
        &rig,
        "workspace_bindings.json",
        &json!({ "project:shop": { format!("discord:{CHANNEL}"): { "workspace": workspace } } }),
    );
    write_state(
        &rig,
        "projects/shop.state.json",
        &json!({ "workspace_model_overrides": { workspace.to_str().unwrap(): "large" } }),
    );
    let listed = vec![(format!("discord:{thread}"), session(&rig, "w", "walnuts"))];
    write_state(&rig, &format!("sessions/shop_ws_{}.json", hash(&workspace)), &sessions(listed));

    assert_has(&imported(&rig, &[]), &["channels: none", &format!("home/api; channels: {CHANNEL}")]);
    rig.start();
    rig.ask(thread, "@recall\n@model", "recalled: walnuts | model: large");
    rig.thread("a new thread");
    assert!(rig.agent_calls("started").iter().all(|start| start["cwd"] == json!(workspace)));
}

#[test]
fn pi_gets_a_copy_of_its_session() {
    let rig = rig_with(CONFIG);
    let (thread, transcript) =
        (rig.discord.create_thread(CHANNEL, "on pi"), "{\"type\":\"session\",\"id\":\"abc\"}\n{}\n");
    rig.write("home/.pi/agent/sessions/--work--/2026-01-01_abc.jsonl", transcript);
    let on_pi = |id| {
        (
            format!("discord:{thread}"),
            json!({ "agent_session_id": id, "agent_type": "pi", "agent_override": "pi", "history": null }),
        )
    };
    write_sessions(&rig, vec![on_pi("abc"), on_pi("lost")]);

    assert_has(&imported(&rig, &[]), &["Pi's session lost, whose file is gone"]);
    assert_eq!(rig.wait_events(thread, "SessionAssigned", 1)[0]["session"], "imported-1:abc");
    assert_eq!(
        rig.read(&format!("home/.local/state/threadkeeper/threads/{thread}/state/pi/imported-1.jsonl")),
        transcript
    );
}
