//! A checkpoint and an undo in a large repository, beside `git status` there.

use std::time::Duration;

use serde_json::Value;

use crate::agent;
use crate::stage::*;

pub fn in_a_large_repository(size: usize) {
    let mut rig = rig();
    for file in 0..50_000 * size {
        rig.write(
            &format!("work/{}/{}/{file}.txt", file / 1000, file / 25 % 40),
            format!("{file}\n").repeat(100),
        );
    }
    rig.provide_repository();
    rig.start();
    let thread = open_thread(&rig);
    let mut statuses = Vec::new();
    for _ in 0..15 {
        rig.ask(thread, agent::EDIT, "10 files");
        statuses.push(time(|| _ = rig.shell("git status")));
        rig.ask(thread, "/undo", "Restored 10 files");
    }
    let (events, status) = (rig.events(thread), median(statuses));
    println!("  the first checkpoint: {:.2?}", durations(&events, "prepare")[0]);
    compare(
        "a checkpoint, with its count of ten changed files",
        median(durations(&events, "review")),
        "git status",
        status,
    );
    let undos = durations(&events, "plan_restore").into_iter().zip(durations(&events, "restore"));
    compare(
        "an undo, with the end of its agent",
        median(undos.map(|(plan, restore)| plan + restore)),
        "git status",
        status,
    );
}

/// From the commit that starts each job of a kind to the one that finishes it.
fn durations(events: &[Value], kind: &str) -> Vec<Duration> {
    let at = |event: &Value| event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let end = |start: &Value| {
        events.iter().find(|it| it["type"] == "JobFinished" && it["id"] == start["id"]).unwrap()
    };
    events
        .iter()
        .filter(|event| event["job"]["kind"] == kind)
        .map(|start| at(end(start)).duration_since(at(start)).unsigned_abs())
        .collect()
}
