//! An agent and every process that comes of it.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};
use threadkeeper_journal::ExitCause;

use super::{KeeperArgs, PID_VARIABLE};
use crate::platform;
use crate::sandbox::Enforcer;

/// How long the agent, and then what it left, may take to obey SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Tree {
    /// Our child: the agent, or the bubblewrap around it.
    agent: Pid,
    is_wrapped: bool,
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
    pub fn start(args: &KeeperArgs) -> Result<(Self, Pipes), ExitCause> {
        let program = args.command.first().cloned().unwrap_or_default();
        let cannot_start = |error| ExitCause::CannotStart { error: format!("{program}: {error}") };
        Self::spawn(&program, args).map_err(cannot_start)
    }

    fn spawn(program: &str, args: &KeeperArgs) -> io::Result<(Self, Pipes)> {
        let (exited, notifier) = UnixStream::pair()?;
        let mut child = Command::new(program)
            .args(args.command.iter().skip(1))
            .current_dir(&args.dir)
            .env("PWD", &args.dir)
            .env(PID_VARIABLE, std::process::id().to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let agent = Pid::from_child(&child);
        let (report, status) = mpsc::channel();
        std::thread::spawn(move || reap(agent, &report, notifier));
        let pipes =
            Pipes { stdin: child.stdin.take(), stdout: child.stdout.take(), stderr: child.stderr.take() };
        let is_wrapped = args.sandbox == Some(Enforcer::Bubblewrap);
        Ok((Self { agent, is_wrapped, exited, status }, pipes))
    }

    /// Why the agent exited. Waits until it has.
    pub fn cause(&self) -> ExitCause {
        match self.status.recv().unwrap_or(ExitCause::Ended {}) {
            // bubblewrap reports a signal as a shell would.
            ExitCause::Exited { code: code @ 129..=192 } if self.is_wrapped => {
                ExitCause::Killed { signal: code - 128 }
            }
            cause => cause,
        }
    }

    /// Returns once nothing of the tree is left. The agent goes first, so it can save its transcript
    /// and does not take the death of its tools for their result.
    pub fn end(&self) {
        let me = getpid();
        if platform::descendants(me).contains(&self.agent) {
            // bubblewrap passes no signal on. Below it is the first process of its namespace, and then the agent.
            let wrapped = platform::descendants(self.agent).get(1).copied().filter(|_| self.is_wrapped);
            let _ = kill_process(wrapped.unwrap_or(self.agent), Signal::TERM);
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
