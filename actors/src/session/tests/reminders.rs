use super::*;

const FIRST: ReminderId = ReminderId(1);

fn add(schedule: Schedule, monitor: bool) -> Request {
    let (description, prompt) = ("Watch the deploy".into(), "check".into());
    Request::Remind(ReminderOrder::Add(Reminder { description, prompt, schedule, monitor, author: None }))
}

pub fn every_minute(monitor: bool) -> Request {
    add(Schedule::Every { seconds: 60 }, monitor)
}

fn given_a_run(monitor: bool) -> Story {
    let mut story = given();
    story.when(every_minute(monitor)).after(60).agent_starts();
    story
}

fn given_a_single_run() -> Story {
    let mut story = given();
    story.when(add(Schedule::Once { at: START + Duration::from_secs(5) }, false)).after(5).agent_starts();
    story
}

fn pause() -> Request {
    Request::Remind(ReminderOrder::Pause { reminder: FIRST, reason: "not yet".into() })
}

fn resume() -> Request {
    Request::Remind(ReminderOrder::Resume(FIRST))
}

fn paused(why: ReminderPause) -> Event {
    Event::ReminderPaused { reminder: FIRST, why }
}

#[test]
fn a_reminder_must_make_sense_and_fit() {
    let cron =
        |pattern: &str, zone: &str| add(Schedule::Cron { pattern: pattern.into(), zone: zone.into() }, false);
    let mut story = given();
    story.policy.max_reminders = 3;
    story.when(add(Schedule::Every { seconds: 29 }, false)).then_refused(Refusal::IntervalTooShort);
    story.when(add(Schedule::Once { at: Timestamp(0) }, false)).then_refused(Refusal::TimeHasPassed);
    story.when(cron("0 9 * * *", "Mars")).then_refused(Refusal::BadZone { zone: "Mars".into() });
    story
        .when(cron("* * * * * *", "UTC"))
        .then_refused(Refusal::BadCron { error: "more than five fields".into() });
    story
        .when(cron(&format!("{}0 * * * *", "1,".repeat(250)), "UTC"))
        .then_refused(Refusal::BadCron { error: "longer than 500 bytes".into() });
    story
        .when(every_minute(true))
        .when(every_minute(true))
        .then_refused(Refusal::SameMonitor { reminder: FIRST });
    story.when(every_minute(false)).when(every_minute(false)).then_told(&["ReminderAdded"]);
    story.when(every_minute(false)).then_refused(Refusal::TooManyReminders { limit: 3 });
}

#[test]
fn a_due_reminder_queues_once_and_never_steers() {
    let mut story = given_a_running_turn();
    story.policy.steer_when_busy = true;
    story.when(every_minute(false)).after(59).then_nothing().after(1).then_told(&["ReminderFired"]);
    story.after(600).then_queue(&[("check", Standing::Waiting)]);
}

#[test]
fn a_run_that_succeeds_arms_the_reminder_again_or_ends_it() {
    given_a_run(false).after(70).turn_completes().then_wakes_in(50);
    given_a_single_run().turn_completes().then(Event::ReminderRemoved { reminder: FIRST });
}

#[test]
fn a_delay_that_runs_out_on_its_way_to_the_session_is_not_refused() {
    let soon = || add(Schedule::Once { at: START }, false);
    given().after(120).when(soon()).then_told(&["ReminderAdded", "ReminderFired"]);
    given().after(121).when(soon()).then_refused(Refusal::TimeHasPassed);
}

#[test]
fn a_single_reminder_that_is_resumed_during_its_run_does_not_run_twice() {
    let ended = || Event::ReminderRemoved { reminder: FIRST };
    given_a_single_run().when(pause()).when(resume()).turn_completes().then(ended()).then_queue(&[]);

    let mut story = given_a_single_run();
    story.agent_dies().when(resume()).decides(Choice::Continue).agent_starts();
    story.turn_completes().then(ended()).then_queue(&[]);
}

#[test]
fn a_single_reminder_ends_with_its_continued_run_but_outlasts_a_pause_that_somebody_meant() {
    let mut story = given_a_single_run();
    story.agent_dies().posts_arrive().decides(Choice::Continue).agent_starts().turn_completes();
    story.then(Event::ReminderRemoved { reminder: FIRST });
    assert_eq!(story.session.outbox.shown(Topic::Reminder { reminder: FIRST }), None);

    given_a_single_run()
        .when(pause())
        .turn_completes()
        .when(resume())
        .then(Event::ReminderFired { reminder: FIRST });
}

#[test]
fn resuming_a_reminder_does_not_excuse_the_run_that_is_under_way() {
    let resumed = |monitor| {
        let mut story = given_a_run(monitor);
        story.when(pause()).when(resume());
        story
    };
    let failed = Outcome::Failed { error: "usage limit".into() };
    resumed(false).turn_ends(failed, "").then(paused(ReminderPause::RunFailed {}));
    resumed(false).agent_dies().then(paused(ReminderPause::RunUncertain {}));
    resumed(false).steers("also this").then(paused(ReminderPause::Steered {}));
    resumed(true).turn_ends(Outcome::Completed {}, "BLOCKED: no").then(paused(ReminderPause::Blocked {}));
    resumed(false).turn_completes().then_told(&["TurnEnded"]).then_wakes_in(60);
}

#[test]
fn any_other_run_pauses_it_and_says_so() {
    for (outcome, why) in [
        (Outcome::Failed { error: "usage limit".into() }, ReminderPause::RunFailed {}),
        (Outcome::Incomplete { reason: String::new() }, ReminderPause::RunIncomplete {}),
        (Outcome::Stopped {}, ReminderPause::RunStopped {}),
    ] {
        given_a_run(false)
            .turn_ends(outcome, "")
            .then(paused(why))
            .then_told(&["TurnEnded", "ReminderPaused"]);
    }
    given_a_run(false).stops().turn_completes().then(paused(ReminderPause::RunStopped {}));
    given_a_run(false).steers("also this").then(paused(ReminderPause::Steered {}));

    let missing = AgentNews::Gone(ExitCause::ProgramMissing { program: "one".into() }.into());
    given().when(every_minute(false)).after(60).hears(missing).then(paused(ReminderPause::RunFailed {}));
}

#[test]
fn an_interrupted_run_is_never_continued_unasked() {
    let mut story = given_a_run(false);
    story.policy.auto_continue = 1;
    story
        .agent_dies()
        .then(paused(ReminderPause::RunUncertain {}))
        .then_told(&["Interrupted", "ReminderPaused"]);
}

#[test]
fn a_reminder_pauses_when_its_conversation_is_left_and_resumes_only_on_its_agent() {
    let mut story = given();
    story.when(every_minute(false)).when(new_conversation("other"));
    story.then(paused(ReminderPause::ConversationChanged {}));
    story.when(resume()).then_refused(Refusal::ReminderElsewhere { conversation: ConversationId(1) });
    story
        .when(new_conversation("one"))
        .when(resume())
        .after(60)
        .then(Event::ReminderFired { reminder: FIRST });
}

#[test]
fn removing_a_reminder_withdraws_a_queued_run_but_not_a_running_one() {
    let remove = |pattern: &str| Request::Remind(ReminderOrder::RemoveMatching(pattern.into()));
    let mut story = given_a_running_turn();
    story.when(every_minute(false)).after(60).when(remove(" ")).then_refused(Refusal::NoSuchReminder);
    story.when(remove("DEPLOY")).then_queue(&[]);
    given_a_run(false)
        .when(remove("deploy"))
        .then_state(State::Running)
        .turn_completes()
        .after(60)
        .then_nothing();
}

#[test]
fn after_downtime_there_is_one_run_which_is_marked_as_late() {
    let mut story = given();
    story.when(every_minute(false)).after(36_000).agent_starts();
    story.then_prompted("[Scheduled reminder 1, running late]\ncheck").turn_completes().then_wakes_in(60);
}

#[test]
fn a_monitor_waits_while_the_thread_is_busy_and_lets_a_paused_one_sleep() {
    let mut story = given_a_running_turn();
    story.when(every_minute(true)).after(60).then_nothing();
    assert_eq!(story.agent_dies().posts_arrive().session.summary().wake, None);
    story.decides(Choice::Skip).then(Event::ReminderFired { reminder: FIRST }).then_told(&[]);
}

#[test]
fn a_monitor_tells_only_of_a_change_and_pauses_at_a_blocker() {
    let completed = || Outcome::Completed {};
    given_a_run(true).turn_ends(completed(), "**NO_CHANGE**.").then_told(&[]).then_wakes_in(60);
    given_a_run(true).turn_ends(completed(), "It broke.").then_told(&["TurnEnded"]).then_wakes_in(60);
    given_a_run(true).turn_ends(completed(), "BLOCKED: no access").then(paused(ReminderPause::Blocked {}));
}

#[test]
fn a_monitors_verdict_may_follow_its_findings_and_a_blocker_comes_first() {
    let check = |answer| {
        let mut story = given_a_run(true);
        story.turn_ends(Outcome::Completed {}, answer);
        story
    };
    check("Still green.\nNO_CHANGE\n").then_told(&[]);
    check("NO_CHANGE in staging,\nbut production is down.").then_told(&["TurnEnded"]);
    check("**BLOCKED**: no access").then(paused(ReminderPause::Blocked {}));
    check("I looked.\nBLOCKED: no access\nNO_CHANGE").then_told(&["TurnEnded", "ReminderPaused"]);
}

#[test]
fn a_schedule_that_can_no_longer_be_followed_pauses_and_is_not_dropped() {
    let mut story = given_a_run(false);
    let schedule = &mut story.session.reminders.all.get_mut(&FIRST).unwrap().spec.schedule;
    *schedule = Schedule::Cron { pattern: "0 9 * * *".into(), zone: "Europe/Atlantis".into() };
    story.turn_completes().then(paused(ReminderPause::NoNextRun {}));
}
