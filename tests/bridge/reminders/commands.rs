//! What people type and click.

use serde_json::json;

use super::*;

#[test]
fn each_kind_of_schedule_is_stored_and_its_next_run_shown_in_the_readers_time() {
    let scene = Scene::new("");
    // A Saturday, in Berlin's winter.
    scene.pass(scene.clock.until(second("2037-01-10T12:00+01")));
    for (typed, next) in [
        ("/remind at 17:30 call home", "2037-01-10T17:30+01"),
        ("/at 9am America/New_York call home", "2037-01-10T09:00-05"),
        ("/remind cron \"0 9 * * 1-5\" call home", "2037-01-12T09:00+01"),
    ] {
        scene.say(typed, &format!("next run {}", stamp(next)));
    }
    scene.say("/remind me in 1h 30m call home", "reminder 4 (call home) · once");
    scene.say("/remind every 2 hours call home", "reminder 5 (call home) · every 2h");
    scene.say("/monitor every 90s call home", "monitor 6 (call home) · every 1m 30s");

    let added = scene.all("ReminderAdded");
    let cron = json!({ "kind": "cron", "pattern": "0 9 * * 1-5", "zone": "Europe/Berlin" });
    assert_eq!(added[2]["spec"]["schedule"], cron);
    assert!(added.iter().all(|event| event["spec"]["prompt"] == "call home"), "{added:?}");
    scene.after(2 * HOUR, "Time for reminder 4");
}

#[test]
fn bad_input_names_the_fix_and_adds_nothing() {
    let scene = Scene::new("limits.reminders = 2");
    scene.say("/monitor every 10m the deploy", "Added monitor 1");
    for (typed, expected) in [
        ("/remind", "Usage"),
        ("/remind in 20m", "Usage"),
        ("/remind in 20 water the plants", "`1h 30m`"),
        ("/remind at teatime water the plants", "`17:30`"),
        ("/remind at 2020-01-01 09:00 water the plants", "has passed"),
        ("/remind in 99 years water the plants", "at most 10 years"),
        ("/remind every 29s water the plants", "at least 30 seconds"),
        ("/remind cron \"0 25 * * *\" water the plants", "not a cron schedule"),
        ("/remind cron \"0 0 30 2 *\" water the plants", "not a cron schedule"),
        ("/remind cron \"0 9 * * *\" Europe/Berln water the plants", "`Europe/Berln` is not a time zone"),
        ("/monitor 10 minutes the deploy", "Monitor 1 already checks"),
        ("/reminders remove", "Usage"),
        ("/reminders remove 1 2", "Usage"),
        ("/reminders remove 7", "no such reminder"),
        ("/reminders resume 1", "not paused"),
    ] {
        scene.say(typed, expected);
    }
    let with_file =
        scene.discord.draft(scene.thread, "/remind in 1h read this").attach("a.txt", None, "a").send();
    scene.reply_after(scene.thread, with_file, "cannot keep files");
    scene.say("/remind in 1h one more", "Added reminder 2");
    scene.say("/remind in 1h too many", "has 2 reminders already");
    assert_eq!((scene.all("ReminderAdded").len(), scene.prompts().len()), (2, 1));
}

#[test]
fn the_list_pauses_resumes_and_removes_by_button() {
    let scene = Scene::new("");
    scene.say("/reminders", "no reminders");
    for number in 1..=6 {
        scene.say(
            &format!("/remind every 1h @everyone **job** {number}"),
            &format!("Added reminder {number}"),
        );
    }
    let list = scene.say("/reminders", "reminder 6");
    assert_eq!((list.components.len(), list.pinged.len()), (2, 0));
    assert!(list.content.contains(r"\*\*job\*\* 6"), "{list:?}");

    scene.click(&list, "Pause 6");
    let card = scene.reply(scene.thread, "Paused reminder 6");
    scene.click(&list, "Pause 6").wait_reply("paused already");
    scene.click(&scene.say("/reminders", "paused: somebody"), "Resume 6");
    scene.reply(scene.thread, "Resumed reminder 6");
    scene.wait_retired(&card);

    let private = scene.discord.slash(scene.thread, "reminders", &[]).wait_reply("reminder 6");
    scene.click(&private, "Remove 6");
    scene.reply(scene.thread, "Removed reminder 6");
    scene.click(&list, "Remove 6").wait_reply("no such reminder");
}

#[test]
fn every_button_has_a_text_form() {
    let scene = Scene::new("");
    scene.say("/remind every 1h tidy up", "Added reminder 1");
    scene.say("/reminders pause 1 on holiday", "Paused reminder 1 (tidy up): on holiday");
    scene.pass(2 * HOUR);
    scene.say("/reminders resume #1", "Resumed reminder 1");
    assert_eq!(scene.all("ReminderFired").len(), 0);
    let typing =
        scene.discord.autocomplete(scene.thread, "reminders", &[("action", "remove"), ("reminder", "")]);
    assert_eq!(typing.wait_choices(), ["1"]);
    scene.say("/reminders remove 1", "Removed reminder 1");
    scene.say("/reminders", "no reminders");
}

#[test]
fn as_a_reply_it_keeps_the_message_that_it_is_about() {
    let scene = Scene::new("");
    let about = scene.say("the build is red", "echo: the build");
    let typed = scene.discord.draft(scene.thread, "/remind in 1h look again").reply_to(about.id).send();
    scene.reply_after(scene.thread, typed, "Added reminder 1 (look again)");
    scene.after(HOUR, "echo: [Scheduled");
    assert!(scene.runs()[0].contains("look again\n> ") && scene.runs()[0].contains("the build is red"));
}

#[test]
fn it_speaks_the_configured_language() {
    let scene = Scene::new("language = 'zh-CN'");
    scene.say("/remind every 1h 浇花", "已添加提醒 1（浇花）");
    scene.click(&scene.say("/reminders", "浇花"), "暂停 1");
    scene.reply(scene.thread, "已暂停提醒 1");
}
