//! The keeper's own process: one loop over its socket and its agent's pipes.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant, SystemTime};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use threadkeeper_journal::{Exit, ExitCause};

use super::lines::{self, Lines};
use super::log::{self, MAX_INPUT_LINE, MAX_OUTPUT_LINE};
use super::tree::{Pipes, Tree};
use super::{ATTACHED, GREW, KeeperArgs, Request, Rules, SOCKET, VERSION};
use crate::agent::Line;
use crate::platform;
use crate::socket::Proof;

const STDERR_TAIL: usize = 4096;
/// A pipe holds at most 1 MiB, so this many reads empty it even if an orphan keeps writing.
const DRAINING_READS: usize = 128;
/// How often a full disk is tried again.
const FULL_DISK_PAUSE: Duration = Duration::from_millis(200);
/// A timeout does not run while the machine sleeps, so the wall clock is read this often.
const GLANCE: Duration = Duration::from_secs(1);
/// In bytes a second.
const FLOOD_RATE: f64 = (8 << 20) as f64;
/// The bridge's requests wait for a pause too.
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Runs a keeper until its agent's whole tree is gone.
///
/// Stdin is the listening socket, and stdout the thread's lock. The bridge takes both before it
/// spawns us, so there is no moment at which a keeper exists and cannot be found.
pub fn run(args: &str) -> io::Result<()> {
    let args: KeeperArgs = serde_json::from_str(args)?;
    rustix::process::setsid()?;
    platform::become_keeper()?;
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let proof = Proof::of(&args.log_dir.join(SOCKET)).ok_or(ErrorKind::NotFound)?;
    let mut log = log::Writer::create(&args.log_dir)?;
    let (tree, pipes) = match Tree::start(&args) {
        Ok(started) => started,
        Err(cause) => return log.exited(&cause.into()),
    };

    let mut keeper = Keeper {
        listener,
        proof,
        log,
        tree,
        pipes,
        rules: Rules::default(),
        bridge: None,
        caller: None,
        alone_since: Moment::now(),
        expects_beats: false,
        output: Lines::new(MAX_OUTPUT_LINE),
        input: VecDeque::new(),
        input_is_complete: false,
        stderr: Vec::new(),
    };
    let cause = keeper.serve(args.detach_grace);
    keeper.finish(cause.unwrap_or_else(|error| ExitCause::LogFailed { error: error.to_string() }))?;
    std::fs::remove_dir_all(args.temp_dir)
}

/// How long to leave the agent's output in its pipe, once the turn has logged `total` bytes and `latest` of them just now.
/// An unchecked flood would take the disk and the cores from every other thread.
fn pause(total: u64, latest: u64) -> Duration {
    let is_flood = total > MAX_OUTPUT_LINE as u64;
    Duration::from_secs_f64(if is_flood { latest as f64 / FLOOD_RATE } else { 0.0 }).min(LONGEST_PAUSE)
}

struct Keeper {
    listener: UnixListener,
    proof: Proof,
    log: log::Writer,
    tree: Tree,
    pipes: Pipes,
    rules: Rules,
    /// The one client whose requests count.
    bridge: Option<Client>,
    /// A client that has yet to attach.
    caller: Option<Client>,
    alone_since: Moment,
    expects_beats: bool,
    output: Lines,
    /// Logged, but not yet taken by the agent. An agent that does not read must not block us.
    input: VecDeque<u8>,
    input_is_complete: bool,
    stderr: Vec<u8>,
}

impl Keeper {
    fn serve(&mut self, detach_grace: Duration) -> io::Result<ExitCause> {
        for pipe in
            [fd(&self.pipes.stdin), fd(&self.pipes.stdout), fd(&self.pipes.stderr)].into_iter().flatten()
        {
            ioctl_fionbio(pipe, true)?;
        }
        loop {
            // The agent waits for the disk as it would for a slow reader. No bridge can follow us meanwhile, so that time is not held against it.
            let was_behind = self.log.is_behind();
            if was_behind && !self.expects_beats {
                self.alone_since = Moment::now();
            }
            let patience = (self.bridge.is_none() || self.expects_beats)
                .then(|| self.alone_since.patience(detach_grace, self.expects_beats));
            if patience == Some(Duration::ZERO) {
                return Ok(ExitCause::Abandoned {});
            }
            let [has_exited, is_called] =
                self.wait(if was_behind { Some(FULL_DISK_PAUSE) } else { patience })?;
            if is_called && let Ok((socket, _)) = self.listener.accept() {
                self.caller = Client::new(socket).ok();
            }
            if has_exited {
                for _ in 0..DRAINING_READS {
                    self.read_agent()?;
                }
                return Ok(self.tree.cause());
            }
            let logged = self.log.end();
            self.log.flush()?;
            if self.log.is_behind() {
                self.read_stderr()
            } else {
                self.read_agent()?
            }
            for request in self.requests() {
                match request {
                    Request::Write { key, line } => self.write(&key, line)?,
                    Request::Trim { position } => {
                        self.rules.trim(position);
                        self.log.trim(position)?;
                    }
                    Request::End {} => return Ok(ExitCause::Ended {}),
                    Request::Attach { .. } => {}
                }
            }
            if !self.log.is_behind() {
                self.feed_agent();
            }
            if let Some(bridge) = self.bridge.as_mut().filter(|_| was_behind || self.log.end() > logged) {
                bridge.tell(GREW);
            }
            std::thread::sleep(pause(self.log.untrimmed(), self.log.end().0 - logged.0));
        }
    }

    /// Waits for anything to do. Says whether the agent has exited, and whether a client waits.
    fn wait(&self, timeout: Option<Duration>) -> io::Result<[bool; 2]> {
        let readers = [
            Some(self.tree.exited.as_fd()),
            Some(self.listener.as_fd()),
            self.bridge.as_ref().map(|client| client.socket.as_fd()),
            self.caller.as_ref().map(|client| client.socket.as_fd()),
            fd(&self.pipes.stdout).filter(|_| !self.log.is_behind()),
            fd(&self.pipes.stderr),
        ];
        let readers = readers.into_iter().flatten().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        let writer = fd(&self.pipes.stdin).filter(|_| !self.input.is_empty() && !self.log.is_behind());
        let mut fds: Vec<_> =
            readers.chain(writer.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::OUT))).collect();
        match poll(&mut fds, timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok([0, 1].map(|at| !fds[at].revents().is_empty())),
            Err(error) => Err(error.into()),
        }
    }

    fn read_agent(&mut self) -> io::Result<()> {
        self.read_stderr();
        self.pipes.stdout.take_if(|stdout| is_closed(self.output.fill(stdout)));
        self.log.heard(&self.output.take()?)
    }

    fn read_stderr(&mut self) {
        let mut chunk = [0; 16 << 10];
        self.pipes.stderr.take_if(|stderr| {
            is_closed(stderr.read(&mut chunk).inspect(|count| self.stderr.extend(&chunk[..*count])))
        });
        self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_TAIL));
    }

    /// The attached bridge's requests, after letting a caller take its place if it may.
    fn requests(&mut self) -> Vec<Request> {
        let mut requests = Vec::new();
        let has_left = self.bridge.take_if(|bridge| !bridge.read(&mut requests)).is_some();
        if (self.expects_beats && !requests.is_empty()) || (!self.expects_beats && has_left) {
            self.alone_since = Moment::now();
        }
        let mut greeting = Vec::new();
        let caller = self.caller.take_if(|caller| !caller.read(&mut greeting) || !greeting.is_empty());
        if let (Some(mut caller), Some(Request::Attach { version, generation, position, beats, proof })) =
            (caller, greeting.first())
            && *version == VERSION
            && self.proof.matches(proof.as_ref())
            && self.log.holds(*position)
            && self.rules.admits(*generation)
        {
            // What the replaced bridge sent last is dropped. Its successor reads the log as it is now.
            caller.tell(ATTACHED);
            (self.bridge, self.expects_beats, self.alone_since) = (Some(caller), *beats, Moment::now());
            return greeting;
        }
        requests
    }

    fn write(&mut self, key: &str, line: Line) -> io::Result<()> {
        if !self.rules.claims(key, self.log.end()) {
            return Ok(());
        }
        // The log comes first: whatever the agent may have read is on record.
        self.log.wrote(key, if let Line::Frame(frame) = &line { frame } else { "" })?;
        match line {
            Line::Frame(frame) | Line::Secret(frame) => self.input.extend(frame.bytes().chain([b'\n'])),
            Line::Last(text) => {
                self.input.extend(text.bytes());
                self.input_is_complete = true;
            }
            Line::Mark => {}
        }
        if self.input.len() > 2 * MAX_INPUT_LINE {
            return Err(io::Error::other("it does not read its input"));
        }
        Ok(())
    }

    fn feed_agent(&mut self) {
        if !self.input.is_empty() {
            self.pipes.stdin.take_if(|stdin| {
                is_closed(
                    stdin.write(self.input.as_slices().0).inspect(|count| drop(self.input.drain(..*count))),
                )
            });
        }
        if self.pipes.stdin.is_none() || self.input.is_empty() {
            self.input = VecDeque::new();
            self.pipes.stdin.take_if(|_| self.input_is_complete);
        }
    }

    /// What the agent prints while it is being ended is not logged: it could pass for an answer.
    fn finish(mut self, cause: ExitCause) -> io::Result<()> {
        self.pipes.stdin = None;
        self.tree.end();
        self.read_stderr();
        self.log.exited(&Exit { cause, stderr: String::from_utf8_lossy(&self.stderr).trim().to_owned() })?;
        // The end of the log may hold the answer. Whoever cannot wait for it kills us.
        while self.log.is_behind() {
            std::thread::sleep(FULL_DISK_PAUSE);
            self.log.flush()?;
        }
        Ok(())
    }
}

struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    /// How long to wait before asking again, which is zero once `grace` has passed. Other hosts go on
    /// counting while this machine sleeps, so if there are any, that time counts here too.
    fn patience(&self, grace: Duration, has_other_hosts: bool) -> Duration {
        let left = grace.saturating_sub(self.0.elapsed());
        if !has_other_hosts {
            return left;
        }
        left.min(grace.saturating_sub(self.1.elapsed().unwrap_or_default())).min(GLANCE)
    }
}

struct Client {
    socket: UnixStream,
    lines: Lines,
}

impl Client {
    fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket, lines: Lines::new(2 * MAX_INPUT_LINE) })
    }

    /// False once the client is gone.
    fn read(&mut self, requests: &mut Vec<Request>) -> bool {
        let open = !is_closed(self.lines.fill(&mut self.socket));
        let Ok(whole) = self.lines.take() else { return false };
        requests.extend(lines::each(&whole).filter_map(|line| serde_json::from_slice(line).ok()));
        open
    }

    /// If the socket is full, the client has unread news already.
    fn tell(&mut self, news: u8) {
        let _ = self.socket.write(&[news]);
    }
}

fn fd(pipe: &Option<impl AsFd>) -> Option<BorrowedFd<'_>> {
    pipe.as_ref().map(AsFd::as_fd)
}

/// Whether the result of a non-blocking read or write says that the other end is gone.
fn is_closed(moved: io::Result<usize>) -> bool {
    match moved {
        Ok(count) => count == 0,
        Err(error) => !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_flood_is_slowed_and_never_for_long() {
        assert_eq!(pause(32 << 20, 32 << 20), Duration::ZERO);
        assert_eq!(pause(33 << 20, 16 << 10), Duration::from_secs(1) / 512);
        assert_eq!(pause(64 << 20, 32 << 20), LONGEST_PAUSE);
    }

    #[test]
    fn time_asleep_uses_up_the_grace_only_among_several_hosts() {
        let grace = Duration::from_hours(1);
        let before_sleep = Moment(Instant::now(), SystemTime::now() - 2 * grace);
        assert_eq!(before_sleep.patience(grace, true), Duration::ZERO);
        assert!(before_sleep.patience(grace, false) > GLANCE);
        assert_eq!(Moment::now().patience(grace, true), GLANCE);
    }
}
