//! Moving from cc-connect.

mod config;
mod conversations;

use std::process::Command;

use crate::operations::{assert_has, outcome};
use crate::support::*;

const SOURCE: &str = "home/.cc-connect/config.toml";

/// A machine on which cc-connect has run, and Threadkeeper has no config.
fn rig_with(source: &str) -> Rig {
    let rig = Rig::new("");
    std::fs::remove_file(rig.path("config.toml")).unwrap();
    rig.write(SOURCE, source);
    rig.keep_agent_state_in_home("scripted");
    rig
}

/// To the config that the rig's other commands use, and always by way of the Discord double.
fn import(rig: &Rig, args: &[&str]) -> (bool, String) {
    let mut command = Command::new(BINARY);
    command
        .args(["import", "cc-connect", "--api-url", "${TEST_DISCORD}"])
        .args(args)
        .current_dir(rig.path("work"));
    outcome(
        command.env_clear().envs(rig.env.iter().cloned()).env("THREADKEEPER_CONFIG", rig.path("config.toml")),
    )
}

#[track_caller]
fn imported(rig: &Rig, args: &[&str]) -> String {
    let (is_done, report) = import(rig, args);
    assert!(is_done, "{report}");
    report
}

#[track_caller]
fn refused(rig: &Rig, args: &[&str], reasons: &[&str]) {
    let (is_done, report) = import(rig, args);
    assert_has(&report, reasons);
    assert!(!is_done && !report.contains("secret-of") && !rig.path("home/.local").exists(), "{report}");
}
