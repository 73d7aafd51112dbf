//! The processes of one rig, known by the `TEST_ROOT` that they all inherit.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

#[derive(Debug)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub command: String,
}

impl Process {
    pub fn is_keeper(&self) -> bool {
        self.command.starts_with("threadkeeper keeper ")
    }
}

pub fn processes_of(root: &Path) -> Vec<Process> {
    let marker = format!("TEST_ROOT={}\0", root.display());
    let ours = |entry: fs::DirEntry| {
        let read = |file| {
            fs::read(entry.path().join(file)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let pid = entry.file_name().to_str()?.parse().ok()?;
        read("environ").filter(|environ| environ.contains(&marker))?;
        let parent = read("stat")?.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        Some(Process { pid, parent, command: read("cmdline")?.replace('\0', " ") })
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(ours).collect()
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}

/// Freezes them all before killing any, as a power cut would.
pub fn kill_all(root: &Path) {
    while let all @ [_, ..] = processes_of(root).as_slice() {
        for step in [Signal::STOP, Signal::KILL] {
            all.iter().for_each(|process| signal(process.pid, step));
        }
    }
}
