//! The agent's tools for reminders and questions, over MCP.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use serde_json::json;

use super::mcp::Tools;
use super::*;

fn hourly(description: &str, kind: &str) -> Value {
    json!({ "description": description, "prompt": format!("check {description}"), "every": "1h", "kind": kind })
}

fn which_colour() -> Value {
    json!({ "questions": [{ "question": "Which colour?", "options": ["Red", "Blue"] }] })
}

#[test]
fn every_tool_has_a_plain_schema() {
    let scene = Scene::new("");
    let mut tools = Tools::of(&scene);
    let listed = tools.list();
    let names: Vec<_> =
        listed.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        ["reminder_add", "reminder_list", "reminder_pause", "reminder_remove", "send_file", "ask_user"]
    );
    let add = &listed[0]["inputSchema"];
    assert_eq!(add["required"], json!(["description", "prompt"]));
    assert_eq!(add["properties"]["kind"]["enum"], json!(["action", "monitor"]));
    assert_eq!(listed[1]["inputSchema"]["properties"], json!({}));
    for unportable in ["$ref", "oneOf", "anyOf", "null", "format"] {
        assert!(!listed.to_string().contains(unportable), "{unportable} in {listed}");
    }
}

#[test]
fn the_server_ends_with_its_agent_even_while_it_waits_for_a_bridge() {
    let mut scene = Scene::new("");
    let mut tools = Tools::of(&scene);
    scene.kill();
    tools.begin("reminder_list", json!({}));
    tools.server.stdin.take();
    assert!(wait_until("the server to exit", || tools.server.try_wait().unwrap()).success());
}

#[test]
fn the_agent_adds_lists_pauses_and_removes_and_the_thread_sees_each_step() {
    let scene = Scene::new("");
    let mut tools = Tools::of(&scene);
    assert!(tools.call("reminder_add", hourly("the deploy", "monitor")).starts_with("Added reminder 1"));
    let later = json!({ "description": "Deploy notes", "prompt": "write", "at": "2033-07-01 09:00", "delay": "", "cron": null });
    assert!(tools.call("reminder_add", later).contains("2033-07-01T09:00:00+02:00"));
    let cron = json!({ "description": "standup", "prompt": "sum up", "cron": "0 9 * * 1-5", "time_zone": "Asia/Tokyo" });
    tools.call("reminder_add", cron);
    tools.call("reminder_pause", json!({ "id": 3, "reason": "the team is away" }));
    assert!(
        scene.reply(scene.thread, "Paused reminder 3 (standup): the team is away").button("Resume").is_some()
    );

    let list = tools.call("reminder_list", json!({}));
    let list: Vec<Value> = list.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    assert_eq!((&list[0]["kind"], &list[0]["every"]), (&json!("monitor"), &json!("1h")));
    assert_eq!(list[1]["next_run"], "2033-07-01T09:00:00+02:00");
    assert_eq!(
        (&list[2]["time_zone"], &list[2]["paused"]["reason"]),
        (&json!("Asia/Tokyo"), &json!("the team is away"))
    );

    assert_eq!(tools.call("reminder_remove", json!({ "pattern": "DEPLOY" })).lines().count(), 2);
    tools.call("reminder_remove", json!({ "id": 3 }));
    scene.say("/reminders", "no reminders");
    assert_eq!((scene.count("Added"), scene.count("Removed")), (3, 3));
}

#[test]
fn a_bad_call_names_the_fix_and_changes_nothing() {
    let scene = Scene::new("limits.reminders = 2");
    let mut tools = Tools::of(&scene);
    tools.call("reminder_add", hourly("the deploy", "monitor"));
    for (mut arguments, expected) in [
        (json!({}), "exactly one of"),
        (json!({ "delay": "1h", "every": "1h" }), "exactly one of"),
        (json!({ "every": "29s" }), "at least 30 seconds"),
        (json!({ "delay": "1h or so" }), "`1h 30m`"),
        (json!({ "cron": "0 9 * * *", "time_zone": "Mars" }), "`Mars` is not a time zone"),
        (json!({ "cron": "* * * * * *" }), "five fields"),
        (json!({ "delay": "1h", "kind": "alarm" }), "`action` or `monitor`"),
        (json!({ "delay": "1h", "thread": "7" }), "unknown field `thread`"),
        (json!({ "delay": "1".repeat(200_000) }), "more than"),
    ] {
        (arguments["description"], arguments["prompt"]) = (json!("a"), json!("b"));
        tools.assert_refused("reminder_add", arguments, expected);
    }
    tools.assert_refused("reminder_add", hourly("the deploy", "monitor"), "Monitor 1 already");
    tools.assert_refused("reminder_pause", json!({ "id": 1, "reason": " " }), "`reason`");
    tools.assert_refused("reminder_remove", json!({ "pattern": " " }), "not empty");
    tools.assert_refused("reminder_remove", json!({ "pattern": ".*" }), "No reminder matches");
    tools.assert_refused("reminder_snooze", json!({}), "`reminder_pause`");
    tools.assert_refused("ask_user", json!({ "questions": [] }), "from 1 to 10");
    tools.assert_refused("ask_user", which_colour(), "only during a turn");
    tools.call("reminder_add", hourly("the deploy", "action"));
    tools.assert_refused("reminder_add", hourly("more", "action"), "has 2 reminders already");
    assert_eq!((scene.all("ReminderAdded").len(), scene.all("ReminderRemoved").len()), (2, 0));
}

#[test]
fn a_tool_acts_only_on_its_own_thread() {
    let scene = Scene::new("");
    scene.say("/remind in 1h mine", "Added reminder 1");
    let other = scene.rig.thread("another task");
    let mut tools = Tools::start(&Tools::command(&scene, 1));
    assert!(!tools.call("reminder_list", json!({})).contains("mine"));
    tools.assert_refused("reminder_remove", json!({ "id": 1 }), "No reminder matches");
    tools.call("reminder_add", hourly("theirs", "action"));
    scene.reply(other, "Added reminder 1 (theirs)");
    assert!(!scene.say("/reminders", "mine").content.contains("theirs"));

    scene.discord.delete_channel(other);
    scene.wait_state(other, "deleted");
    assert!(scene.run_failing(&["send", &other.to_string(), "more"]).contains("was deleted"));
}

#[test]
fn a_reminder_belongs_to_the_agent_that_made_it_though_the_thread_has_moved_on() {
    let scene = Scene::new("");
    scene.say("/new", "`/switch 1`");
    Tools::of(&scene).call("reminder_add", hourly("the deploy", "action"));
    scene.after(HOUR, "another conversation or agent");
}

#[test]
fn a_call_waits_for_the_bridge_to_come_back() {
    let mut scene = Scene::new("");
    let mut tools = Tools::of(&scene);
    scene.occupy();
    scene.kill();
    tools.begin("reminder_add", hourly("the deploy", "action"));
    scene.start();
    assert!(tools.answer().unwrap().starts_with("Added reminder 1"));
    scene.release();
    scene.after(HOUR, "echo: [Scheduled reminder 1]");
}

/// Passes one request on to the bridge. Returns its client, still waiting, and the bridge's answer.
fn relay(listener: &UnixListener, scene: &Scene) -> (UnixStream, String) {
    let line = |from: &UnixStream| BufReader::new(from).lines().next().unwrap().unwrap() + "\n";
    let (client, _) = listener.accept().unwrap();
    let mut bridge =
        UnixStream::connect(scene.path(&format!("data/threads/{}/tools/socket", scene.thread))).unwrap();
    bridge.write_all(line(&client).as_bytes()).unwrap();
    (client, line(&bridge))
}

#[test]
fn a_call_whose_answer_dies_with_the_bridge_takes_effect_once_and_gets_that_answer() {
    let mut scene = Scene::new("");
    let socket = format!("threads/{}/tools/socket", scene.thread);
    scene.write(&format!("relay/{socket}.proof"), scene.read(&format!("data/{socket}.proof")));
    let listener = UnixListener::bind(scene.path(&format!("relay/{socket}"))).unwrap();
    let [data, detour] = ["data", "relay"].map(|dir| scene.path(dir).display().to_string());
    let command: Vec<_> = Tools::command(&scene, 0).iter().map(|word| word.replace(&data, &detour)).collect();
    let mut tools = Tools::start(&command);
    scene.occupy();

    for (name, arguments) in [
        ("send_file", json!({ "path": "report.txt" })),
        ("reminder_add", hourly("the deploy", "action")),
        ("reminder_add", hourly("the deploy", "monitor")),
        ("reminder_pause", json!({ "id": 1, "reason": "enough" })),
        ("reminder_remove", json!({ "pattern": "deploy" })),
    ] {
        scene.write("work/report.txt", "all good");
        tools.begin(name, arguments);
        let (client, lost) = relay(&listener, &scene);
        std::fs::remove_file(scene.path("work/report.txt")).unwrap();
        scene.restart();
        drop(client);
        let (mut client, repeated) = relay(&listener, &scene);
        client.write_all(repeated.as_bytes()).unwrap();
        assert_eq!(repeated, lost);
        tools.answer().unwrap();
    }
    scene.say("/reminders", "no reminders");
    assert_eq!(["📎", "Added", "Paused", "Removed"].map(|text| scene.count(text)), [1, 2, 1, 2]);
}

#[test]
fn a_question_is_asked_once_and_answered_across_a_restart() {
    let mut scene = Scene::new("");
    let mut tools = Tools::of(&scene);
    scene.occupy();
    tools.begin("ask_user", which_colour());
    let card = scene.reply(scene.thread, "Which colour?");
    scene.restart();
    scene.click(&card, "Blue");
    assert!(tools.answer().unwrap().ends_with("> Which colour?\nBlue"));
    assert_eq!(scene.all("QuestionAsked").len(), 1);

    tools.begin("ask_user", json!({ "questions": [{ "question": "Which name?" }] }));
    scene.reply(scene.thread, "Which name?");
    scene.discord.say(scene.thread, "Juniper");
    assert!(tools.answer().unwrap().ends_with("\nJuniper"));
}

#[test]
fn a_question_that_expires_or_is_stopped_is_an_error() {
    let scene = Scene::new("");
    let mut tools = Tools::of(&scene);
    scene.occupy();
    tools.begin("ask_user", which_colour());
    let card = scene.reply(scene.thread, "Which colour?");
    scene.pass(HOUR);
    assert!(tools.answer().unwrap_err().starts_with("Nobody answered"));

    tools.begin("ask_user", which_colour());
    scene.reply_after(scene.thread, card.id, "Which colour?");
    scene.discord.say(scene.thread, "/stop");
    assert!(tools.answer().unwrap_err().contains("closed"));
}

#[test]
fn a_question_that_the_agent_gives_up_on_does_not_swallow_the_next_message() {
    let scene = Scene::new("");
    let mut tools = Tools::of(&scene);
    scene.occupy();
    tools.begin("ask_user", which_colour());
    let card = scene.reply(scene.thread, "Which colour?");
    tools.cancel();
    scene.wait_retired(&card);
    scene.discord.say(scene.thread, "something else");
    scene.wait_events(scene.thread, "MessageAdmitted", 3);
    scene.release();
    scene.reply(scene.thread, "echo: something else");
}
