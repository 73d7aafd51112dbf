//! Downtime, a clock that jumps, daylight saving, and threads that sleep until they are due.

use threadkeeper_journal::{Generation, Reader};

use super::*;

#[test]
fn a_jump_of_the_wall_clock_is_noticed_unprompted_and_gives_one_late_run() {
    let scene = Scene::new("");
    scene.say("/remind every 1h tidy up", "Added reminder 1");
    scene.wait_state(scene.thread, "idle");
    scene.clock.advance(10 * HOUR);
    scene.reply(scene.thread, "This run is late: it was due <t:");
    scene.wait_events(scene.thread, "ReminderArmed", 1);

    // Nor does a clock that is put right again bring the run round a second time.
    scene.pass(-9 * HOUR);
    assert_eq!(scene.all("ReminderFired").len(), 1);
    assert_eq!(scene.runs(), ["[Scheduled reminder 1, running late]\ntidy up"]);
}

#[test]
fn after_days_of_downtime_each_reminder_runs_once() {
    let mut scene = Scene::new("");
    scene.pass(scene.clock.until(second("2037-01-10T12:20Z")));
    scene.say("/remind in 1h once", "Added reminder 1");
    scene.say("/remind cron \"0 * * * *\" hourly", "Added reminder 2");
    scene.say("/monitor every 30m the deploy\n@say it broke", "Added monitor 3");
    scene.kill_everything();
    scene.clock.advance(72 * HOUR);
    scene.start();
    let armed = scene.wait_events(scene.thread, "ReminderArmed", 2);
    scene.wait_state(scene.thread, "idle");
    assert_eq!((armed.len(), scene.count("This run is late"), scene.count(" · late")), (2, 2, 1));
    assert!(scene.runs().len() == 3 && scene.runs().iter().all(|run| run.contains("running late")));
}

#[test]
fn daylight_saving_changes_give_one_run_a_day_in_the_stored_zone() {
    let nights = [
        ["2037-03-28T02:30+01", "2037-03-29T03:00+02", "2037-03-30T02:30+02"],
        ["2037-10-24T02:30+02", "2037-10-25T02:30+02", "2037-10-26T02:30+01"],
    ];
    let mornings = [
        ["2037-03-28T09:00+01", "2037-03-29T09:00+02", "2037-03-30T09:00+02"],
        ["2037-10-24T09:00+02", "2037-10-25T09:00+01", "2037-10-26T09:00+01"],
    ];
    let scene = Scene::new("time_zone = 'Asia/Tokyo'");
    let mut runs = 0;
    for (number, (pattern, days)) in
        (1..).zip([("30 2", nights[0]), ("0 9", mornings[0]), ("30 2", nights[1]), ("0 9", mornings[1])])
    {
        scene.pass(scene.clock.until(second(days[0]) - HOUR));
        scene.say(&format!("/remind cron \"{pattern} * * *\" Europe/Berlin report"), &stamp(days[0]));
        for [today, tomorrow] in days.array_windows() {
            runs += 1;
            scene.pass(scene.clock.until(second(today) + 1));
            scene.wait_events(scene.thread, "ReminderArmed", runs);
            scene.say("/reminders", &stamp(tomorrow));
        }
        scene.say(&format!("/reminders remove {number}"), "Removed");
    }
    assert_eq!(scene.runs().len(), 8);
}

/// Each thread's generation, which rises whenever an actor is made for it.
fn generations(rig: &Rig) -> Vec<Generation> {
    let heads = Reader::open(&rig.path("data")).unwrap().heads().unwrap();
    heads.into_iter().map(|(_, head)| head.generation).collect()
}

#[test]
fn pending_reminders_keep_nothing_awake_and_the_one_that_is_due_fires() {
    let mut scene = Scene::new("limits.messages_per_minute = 10000");
    scene.discord.set_global_limit(false);
    let sleepers: Vec<_> =
        (0..10).map(|_| scene.discord.mention(CHANNEL, "/remind in 9 days later")).collect();
    for thread in &sleepers {
        scene.reply(*thread, "Added reminder 1");
        scene.say_each(*thread, &["/remind every 30 days later"; 19]);
    }
    scene.say("/remind in 1 day the one", "Added reminder 1");
    for thread in &sleepers {
        scene.reply(*thread, "Added reminder 20");
        scene.wait_state(*thread, "idle");
    }
    scene.run(&["stop"]);
    scene.reap();

    let mut expected = generations(&scene);
    scene.start();
    let probe = scene.discord.mention(CHANNEL, "/reminders");
    scene.reply(probe, "no reminders");
    assert_eq!(generations(&scene)[..expected.len()], expected);
    assert!(scene.processes().is_empty());

    scene.clock.advance(24 * HOUR);
    scene.reply(scene.thread, "echo: [Scheduled reminder 1");
    expected[0] = expected[0].next();
    assert_eq!(generations(&scene)[..expected.len()], expected);
    assert_eq!(scene.processes().iter().filter(|process| process.is_keeper()).count(), 1);
}

#[test]
fn a_clock_that_is_wrong_at_the_first_start_and_is_then_set_right_loses_and_repeats_nothing() {
    for ahead in [120, 7200, -7200] {
        let mut rig = Rig::new("");
        let clock = Clock::install(&mut rig);
        clock.advance(ahead);
        rig.discord.mention(CHANNEL, "before the first start");
        rig.start();
        let thread = rig.thread("live");
        rig.kill();
        clock.advance(-ahead);
        rig.discord.say(thread, "in the thread");
        let other = rig.discord.mention(CHANNEL, "in the channel");
        rig.start();
        rig.reply(thread, "echo: in the thread");
        rig.reply(other, "echo: in the channel");
        assert_eq!(rig.prompts().len(), 3);
    }
}
