//! One attachment to one keeper: what its log means for the session, and what to ask of it.

use std::time::Duration;

use threadkeeper_journal::{Exit, ExitCause, Files, Position};

use super::ProtocolRunner;
use crate::agent::{Intent, Launch, Signal, Write};
use crate::keeper::{Contact, Request, log};
use crate::session::{AgentNews, Policy};

const QUIET_AFTER: Duration = Duration::from_secs(1);
/// Time enough for a real frame to follow a banner.
const GARBAGE_PATIENCE: Duration = Duration::from_secs(10);
/// How often one of several hosts shows a keeper that it is still there, at the least.
const BEAT: Duration = Duration::from_secs(2);
/// A keeper that has not ended its tree by now is frozen.
const END_PATIENCE: Duration = Duration::from_secs(10);

/// What the session wants of its agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DesiredState {
    pub intent: Intent,
    /// The log is needed only from here on.
    pub segment: Position,
    pub end: bool,
}

/// Every `now` is the time since the follower was made.
pub struct Follower {
    runner: ProtocolRunner,
    desired: DesiredState,
    start_timeout: Duration,
    max_silence: Option<Duration>,
    /// Until the log has been read to its end, we do not know what was written already.
    caught_up: bool,
    is_lost: bool,
    is_given_up: bool,

    trimmed: Option<Position>,
    /// The time between beats, and the time of the next.
    beat: Option<(Duration, Duration)>,
    last_heard: Duration,
    /// The last time that the agent spoke or was given something new to do.
    last_active: Duration,
    ending_since: Option<Duration>,
    /// Why we ended the agent, which says more than how it then exited.
    fault: Option<ExitCause>,
}

impl Follower {
    /// With `beats`, the keeper hears from us regularly, and so can tell that a frozen host has lost its lease.
    pub fn new(runner: ProtocolRunner, desired: DesiredState, policy: &Policy, beats: bool) -> Self {
        Self {
            runner,
            desired,
            start_timeout: policy.start_timeout,
            max_silence: policy.max_silence,
            caught_up: false,
            is_lost: false,
            is_given_up: false,
            trimmed: None,
            beat: beats.then_some((BEAT.min(policy.detach_grace / 4), Duration::ZERO)),
            last_heard: Duration::ZERO,
            last_active: Duration::ZERO,
            ending_since: None,
            fault: None,
        }
    }

    pub fn launch(&self) -> &Launch {
        self.runner.launch()
    }

    pub fn desire(&mut self, desired: DesiredState, now: Duration) {
        (self.desired, self.last_active) = (desired, now);
    }

    /// Takes the next entries of the log. The session must hear the news before more is read.
    pub fn read(&mut self, entries: Vec<(Position, log::Entry)>, now: Duration) -> Option<AgentNews> {
        if entries.iter().any(|(_, entry)| matches!(entry, log::Entry::Heard(_))) {
            (self.last_heard, self.last_active) = (now, now);
        }
        let report = self.runner.read(entries, &self.desired.intent);
        for (_, signal) in &report.signals {
            if let Signal::CannotStart { cause } = signal {
                self.fail(cause.clone());
            }
        }
        (!report.signals.is_empty()).then_some(AgentNews::Output(report))
    }

    /// The log has no more. That means something only if `contact` was sampled before it was read.
    pub fn reach_end(&mut self, contact: Contact, now: Duration) -> Option<AgentNews> {
        self.is_lost |= contact == Contact::Gone || self.is_given_up;
        if self.is_over() {
            None
        } else if contact == Contact::Attached && !self.caught_up {
            self.caught_up = true;
            Some(AgentNews::Attached)
        } else if self.silence_deadline().is_some_and(|deadline| deadline <= now) {
            self.last_active = now;
            Some(AgentNews::Silent)
        } else {
            None
        }
    }

    /// True once, when the keeper is late to end. The caller kills it and then reads on, since it may log to the last.
    pub fn gives_up(&mut self, now: Duration) -> bool {
        let is_late = self.ending_since.is_some_and(|since| now >= since + END_PATIENCE);
        is_late && !std::mem::replace(&mut self.is_given_up, true)
    }

    pub fn fail(&mut self, cause: ExitCause) {
        self.fault.get_or_insert(cause);
    }

    /// What to ask of the keeper now.
    pub fn requests(&mut self, files: &Files, now: Duration) -> Vec<Request> {
        let mut requests = Vec::new();
        if self.handshake_deadline().is_some_and(|deadline| deadline <= now) {
            self.fail(ExitCause::HandshakeTimedOut {});
        }
        if let Some((interval, next)) = self.beat.as_mut().filter(|(_, next)| *next <= now) {
            *next = now + *interval;
            requests.push(Request::Trim { position: self.trimmed.unwrap_or_default() });
        }
        if self.desired.end || self.fault.is_some() {
            requests.extend(self.ending_since.is_none().then_some(Request::End {}));
            self.ending_since.get_or_insert(now);
        } else if self.caught_up {
            let DesiredState { intent, segment, .. } = &mut self.desired;
            intent.quiet = now >= self.last_heard + QUIET_AFTER;
            if self.trimmed.replace(*segment) != Some(*segment) {
                requests.push(Request::Trim { position: *segment });
            }
            let writes = self.runner.due(intent, files).into_iter();
            requests.extend(writes.map(|Write { key, line }| Request::Write { key, line }));
        }
        requests
    }

    /// The next time at which to look again, even if nothing has happened.
    pub fn next_alarm(&self, now: Duration) -> Option<Duration> {
        let alarms = [
            self.handshake_deadline(),
            self.silence_deadline(),
            Some(self.last_heard + QUIET_AFTER),
            self.ending_since.map(|since| since + END_PATIENCE),
            self.beat.map(|(_, next)| next),
        ];
        alarms.into_iter().flatten().filter(|at| *at > now).min()
    }

    fn handshake_deadline(&self) -> Option<Duration> {
        let patience = if self.runner.garbage().is_some() { GARBAGE_PATIENCE } else { Duration::MAX };
        (!self.runner.is_ready()).then_some(self.start_timeout.min(patience))
    }

    fn silence_deadline(&self) -> Option<Duration> {
        self.desired.intent.turn.as_ref().and(self.last_active.checked_add(self.max_silence?))
    }

    /// Whether the log has ended, or has been read to its end and the keeper is past asking.
    pub fn is_over(&self) -> bool {
        self.has_last_word() || self.is_lost
    }

    /// Whether the keeper logged the end of the whole tree. If not, the caller must sweep up what is left.
    pub fn has_last_word(&self) -> bool {
        self.runner.exit().is_some()
    }

    pub fn exit(&self) -> Exit {
        let exit = self.runner.exit().cloned().unwrap_or(ExitCause::KeeperLost {}.into());
        let garbage = self.runner.garbage().map(|line| ExitCause::Garbage { line: line.to_owned() });
        Exit { cause: garbage.or(self.fault.clone()).unwrap_or(exit.cause), ..exit }
    }
}

#[cfg(test)]
mod tests {
    use threadkeeper_journal::KeeperId;

    use super::*;

    #[test]
    fn a_late_keeper_is_killed_before_the_last_of_its_log_is_read() {
        let runner = ProtocolRunner::new(KeeperId(1), Launch::default(), None);
        let ending = DesiredState { end: true, ..DesiredState::default() };
        let mut follower = Follower::new(runner, ending, &Policy::default(), false);
        follower.requests(&Files::new("".as_ref()), Duration::ZERO);
        assert!(!follower.gives_up(END_PATIENCE / 2));
        follower.reach_end(Contact::Attached, END_PATIENCE);
        assert!(!follower.is_over(), "it can still log");

        assert_eq!([(); 2].map(|()| follower.gives_up(END_PATIENCE)), [true, false]);
        follower.reach_end(Contact::Attached, END_PATIENCE);
        assert!(follower.is_over());
    }
}
