//! An agent and every process that comes of it.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};
use threadkeeper_journal::ExitCause;

use super::Orders;
use crate::platform;

/// How long the agent, and then what it left, may take to obey SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Tree {
    agent: Pid,
    /// Becomes readable when the agent has exited.
    pub exited: UnixStream,
    status: mpsc::Receiver<ExitCause>,
}

pub(super) struct Pipes {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Tree {
    pub fn start(orders: &Orders) -> Result<(Self, Pipes), ExitCause> {
        let program = orders.command.first().cloned().unwrap_or_default();
        if !orders.dir.is_dir() {
            return Err(ExitCause::DirMissing { dir: orders.dir.display().to_string() });
        }
        Self::spawn(&program, orders).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ExitCause::ProgramMissing { program },
            _ => ExitCause::CannotStart { error: format!("{program}: {error}") },
        })
    }

    fn spawn(program: &str, orders: &Orders) -> io::Result<(Self, Pipes)> {
        let (exited, notifier) = UnixStream::pair()?;
        let mut child = Command::new(program)
            .args(orders.command.iter().skip(1))
            .current_dir(&orders.dir)
            .env("PWD", &orders.dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let agent = Pid::from_child(&child);
        let (report, status) = mpsc::channel();
        std::thread::spawn(move || reap(agent, &report, notifier));
        let pipes =
            Pipes { stdin: child.stdin.take(), stdout: child.stdout.take(), stderr: child.stderr.take() };
        Ok((Self { agent, exited, status }, pipes))
    }

    /// Why the agent exited. Waits until it has.
    pub fn cause(&self) -> ExitCause {
        self.status.recv().unwrap_or(ExitCause::Ended {})
    }

    /// Returns once nothing of the tree is left. The agent goes first, so it can save its transcript
    /// and does not take the death of its tools for their result.
    pub fn end(&self) {
        let me = getpid();
        if platform::descendants(me).contains(&self.agent) {
            let _ = kill_process(self.agent, Signal::TERM);
            let _ = self.status.recv_timeout(GRACE);
        }
        let started = Instant::now();
        let mut signal = Some(Signal::TERM);
        // Orphans become our children, so each round reaches whatever the last one uncovered.
        while let left @ [_, ..] = platform::descendants(me).as_slice() {
            if let Some(signal) = signal {
                let refused =
                    left.iter().filter(|pid| kill_process(**pid, signal) == Err(Errno::PERM)).count();
                if refused == left.len() {
                    return; // What ran under sudo is beyond us.
                }
            }
            std::thread::sleep(Duration::from_millis(10));
            signal = (started.elapsed() > GRACE).then_some(Signal::KILL);
        }
    }
}

/// Collects every child, adopted ones too, until there are none.
fn reap(agent: Pid, report: &mpsc::Sender<ExitCause>, notifier: UnixStream) {
    let mut notifier = Some(notifier);
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == agent => {
                let _ = report.send(match status.terminating_signal() {
                    Some(signal) => ExitCause::Killed { signal },
                    None => ExitCause::Exited { code: status.exit_status().unwrap_or(-1) },
                });
                drop(notifier.take());
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}
