//! Setting an installation up, and looking after it.

mod config;
mod doctor;
mod init;
mod installed;
mod manual;
mod monitoring;
mod restart;
mod service;

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::Value;

use crate::support::*;

pub fn set_env(rig: &mut Rig, name: &str, value: impl Into<OsString>) {
    unset_env(rig, name);
    rig.env.push((name.into(), value.into()));
}

pub fn unset_env(rig: &mut Rig, name: &str) {
    rig.env.retain(|(known, _)| known != name);
}

pub fn mode(rig: &Rig, file: &str) -> u32 {
    rig.path(file).metadata().unwrap().permissions().mode() & 0o777
}

/// A file that this process has written can be busy while another test forks, so a shell writes it.
fn write_script(rig: &Rig, file: &str, body: &str) {
    let write =
        r#"mkdir -p "${0%/*}" && rm -f "$0" && printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
    assert!(Command::new("sh").args(["-c", write]).arg(rig.path(file)).arg(body).status().unwrap().success());
}

/// Whether it succeeded, and its stdout followed by its stderr.
pub fn outcome(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
fn wait_status(rig: &Rig, holds: impl Fn(&Value) -> bool) -> Value {
    wait_until("a certain status", || {
        outcome(&mut rig.command(&["status", "--json"])).1.parse().ok().filter(&holds)
    })
}

/// Starts a bridge whose disk [`fill_disk`] can fill: it ignores the signal for a file that is too large.
fn start_on_small_disk(rig: &mut Rig) {
    write_script(rig, "serve", &format!("trap '' XFSZ; exec '{BINARY}' \"$@\""));
    let binary = std::mem::replace(&mut rig.binary, "sh".into());
    let script = rig.path("serve");
    rig.spawn(rig.command(&[script.to_str().unwrap(), "serve"]));
    rig.binary = binary;
    rig.discord.wait_connected();
}

fn fill_disk(rig: &Rig, is_full: bool) {
    let limit = Rlimit { current: is_full.then_some(4096), maximum: None };
    prlimit(Pid::from_raw(rig.pid().cast_signed()), Resource::Fsize, limit).unwrap();
}
