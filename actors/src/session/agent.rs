//! The life of a thread's agent process.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Draft, Notice, Session, Standing, plainly};
use crate::task::backoff;

const START_ATTEMPTS: u32 = 3;
/// After an early start that no turn has followed, typing starts no agent for this long.
const EARLY_PAUSE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Process {
    /// Set from before its keeper is spawned until its whole tree has ended.
    pub agent: Option<Agent>,
    /// The commands that each agent offered when it last ran here.
    pub(super) commands: BTreeMap<String, Vec<String>>,
    last_keeper: KeeperId,
    failed_starts: u32,
    last_early_start: Option<Timestamp>,
    pub(super) retry_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub keeper: KeeperId,
    pub conversation: ConversationId,
    /// What it was started with, except that each turn leaves its model and reasoning level in force.
    pub settings: Settings,
    pub handshake: Option<Handshake>,
    /// False from recovery until the keeper's log has been read to its end.
    pub attached: bool,
    pub dismissed: Option<Dismissal>,
    /// The journal accounts for the log up to here.
    pub taken: Position,
    /// The latest turn boundary, where a new reader of the log begins.
    pub segment: Position,
    pub last_busy: Timestamp,
    /// The titles of its background commands and sub-agents, by task.
    pub background: BTreeMap<String, String>,
    pub(super) idle_limit: Duration,
    /// A digest of the settings of its sandbox.
    pub(super) sandbox: String,
    pub(super) has_worked: bool,
    /// It was started for a message that was being typed, and has had no turn.
    pub is_early: bool,
    /// Its running count after its latest turn, if that is known.
    pub(super) meter: Option<Meter>,
}

impl Process {
    pub(super) fn start(&mut self, agent: Agent) {
        self.last_early_start = agent.is_early.then_some(agent.last_busy);
        (self.last_keeper, self.retry_at, self.agent) = (agent.keeper, None, Some(agent));
    }

    pub(super) fn fail_to_start(&mut self, retry_at: Option<Timestamp>) {
        self.retry_at = retry_at;
        self.failed_starts = if retry_at.is_some() { self.failed_starts + 1 } else { 0 };
    }

    pub(super) fn take_turn(&mut self, settings: &Settings) {
        (self.failed_starts, self.last_early_start) = (0, None);
        self.agent.iter_mut().for_each(|agent| {
            (agent.has_worked, agent.is_early, agent.settings) = (true, false, settings.clone())
        });
    }
}

impl Agent {
    pub(super) fn new(
        keeper: KeeperId,
        conversation: ConversationId,
        settings: Settings,
        at: Timestamp,
    ) -> Self {
        Self {
            keeper,
            conversation,
            settings,
            handshake: None,
            attached: true,
            dismissed: None,
            taken: Position(0),
            segment: Position(0),
            last_busy: at,
            background: BTreeMap::new(),
            idle_limit: Duration::ZERO,
            sandbox: String::new(),
            has_worked: false,
            is_early: false,
            meter: None,
        }
    }

    pub fn can(&self) -> Capabilities {
        self.handshake.as_ref().map(|handshake| handshake.can).unwrap_or_default()
    }

    /// Whether a turn with these settings can run in this process.
    fn fits(&self, conversation: ConversationId, wanted: &Settings) -> bool {
        // A live agent can be told which model to use, but not to go back to its own choice.
        let reachable = |now: &Option<String>, wanted: &Option<String>| {
            now == wanted || (self.can().change_model && wanted.is_some())
        };
        let (model, reasoning) = (wanted.model.clone(), wanted.reasoning.clone());
        self.conversation == conversation
            && reachable(&self.settings.model, &model)
            && reachable(&self.settings.reasoning, &reasoning)
            && *wanted == Settings { model, reasoning, ..self.settings.clone() }
    }
}

impl Session {
    /// The current agent's own commands, as far as it has told.
    pub fn agent_commands(&self) -> &[String] {
        self.process.commands.get(&self.conversations.current().settings.agent).map_or(&[], Vec::as_slice)
    }

    /// `text` as the agent would have it, if it begins with one of those.
    pub fn agent_command(&self, text: &str) -> Option<String> {
        let (word, arguments) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        let word = plainly(word);
        let name = self
            .agent_commands()
            .iter()
            .find(|name| word.strip_prefix('/').is_some_and(|it| it.eq_ignore_ascii_case(name)))?;
        Some(format!("/{name}{arguments}"))
    }

    /// The agent, if it has nothing to do and so could give up its slot.
    pub fn idle_agent(&self) -> Option<&Agent> {
        let agent = self.agent().filter(|agent| agent.dismissed.is_none() && agent.background.is_empty())?;
        let is_awaited =
            self.queue.with(Standing::Waiting).any(|entry| self.agent_for(entry) == agent.settings.agent);
        // While it waits for a working tree, the thread that has the tree may be waiting for its slot.
        (self.turn().is_none() && (!is_awaited || self.awaits_tree()) && !self.questions.blocks_agent())
            .then_some(agent)
    }

    pub(super) fn idle_deadline(&self) -> Option<Timestamp> {
        self.idle_agent().map(|agent| agent.last_busy + agent.idle_limit)
    }
}

impl Draft<'_> {
    /// The keeper that can take a turn of `conversation` now. Short of that, takes the next step towards one.
    pub(super) fn ready_agent_for(
        &mut self,
        conversation: ConversationId,
    ) -> Option<(KeeperId, Capabilities)> {
        let settings = self.session.conversations.get(conversation).settings.clone();
        match self.session.agent() {
            None if self.session.process.retry_at > Some(self.cx.now) => {}
            None => {
                let keeper = self.session.process.last_keeper.next();
                self.emit(Event::AgentStarted {
                    keeper,
                    conversation,
                    settings,
                    idle_limit: self.cx.policy.idle_limit,
                    sandbox: self.cx.policy.sandbox.clone(),
                    early: self.session.queue.next().is_none(),
                });
            }
            Some(agent) if !agent.attached || agent.dismissed.is_some() => {}
            Some(agent)
                if !agent.fits(conversation, &settings) || agent.sandbox != self.cx.policy.sandbox =>
            {
                self.dismiss(Dismissal::Replaced)
            }
            // The next one will fail to start, and say why.
            Some(agent) if self.cx.agent_lost_its_dir && agent.handshake.is_some() => {
                self.dismiss(Dismissal::Replaced)
            }
            Some(agent) => return agent.handshake.as_ref().map(|handshake| (agent.keeper, handshake.can)),
        }
        None
    }

    /// Starts the agent that the next message will need. One that must branch off waits, since that counts only
    /// once it has had a turn.
    pub(super) fn anticipate(&mut self) {
        let session = &self.session;
        let is_at_rest = session.is_open()
            && session.agent().is_none()
            && !session.has_unfinished_work()
            && session.turn().is_none()
            && session.queue.next().is_none();
        let may_start = self.cx.caught_up
            && !self.is_away()
            && !session.audience.has_left
            && self.budget_ends().is_none();
        let has_tried =
            session.process.last_early_start.is_some_and(|at| self.cx.now.since(at) < EARLY_PAUSE);
        if is_at_rest && may_start && !has_tried && session.conversations.current().branch.is_none() {
            self.ready_agent_for(session.conversations.current_id);
        }
    }

    pub(super) fn retire_idle_agent(&mut self) {
        let never_needed = !self.session.awaits_tree()
            && self.session.idle_agent().is_some_and(|agent| agent.handshake.is_none() && !agent.is_early);
        if never_needed || self.session.idle_deadline().is_some_and(|deadline| deadline <= self.cx.now) {
            self.dismiss(Dismissal::Idle);
        }
    }

    /// An eviction comes from outside, and may cross with new work.
    pub(super) fn dismiss_if_allowed(&mut self, why: Dismissal) {
        if why != Dismissal::Evicted || self.session.idle_agent().is_some() {
            self.dismiss(why);
        }
    }

    /// An interrupt may not reach background work, so that ends with its agent. False if there is none.
    pub(super) fn end_background_work(&mut self) -> bool {
        let has_any = self.session.agent().is_some_and(|agent| !agent.background.is_empty());
        if has_any {
            self.dismiss(Dismissal::Stopped);
        }
        has_any
    }

    pub(super) fn dismiss(&mut self, why: Dismissal) {
        if self.session.agent().is_some_and(|agent| agent.dismissed.is_none()) {
            self.emit(Event::AgentDismissed { why });
        }
    }

    pub(super) fn agent_gone(&mut self, agent: &Agent, exit: &Exit) {
        self.close_steers(|_| true);
        self.cancel_questions();
        self.emit(Event::AgentExited { exit: exit.clone() });
        if !agent.background.is_empty() {
            self.tell(&Notice::BackgroundEnded {
                titles: agent.background.values().map(String::as_str).collect(),
            });
        }
        let lost_while_away =
            !agent.attached && matches!(exit.cause, ExitCause::KeeperLost {} | ExitCause::Abandoned {});
        match self.session.turn().filter(|turn| turn.is_in_flight()) {
            Some(turn) if turn.stop.is_some() => {
                self.finish_turn(Outcome::Stopped {}, String::new(), Usage::default())
            }
            Some(_) => self.interrupt_turn(exit, agent.dismissed.is_none()),
            None if agent.has_worked || agent.dismissed.is_some() || lost_while_away => {}
            None => self.start_failed(agent, exit),
        }
    }

    fn start_failed(&mut self, agent: &Agent, exit: &Exit) {
        if self.session.queue.next().is_none() {
            return;
        }
        let failures = self.session.process.failed_starts;
        if needs_a_person(&exit.cause) || failures + 1 == START_ATTEMPTS {
            self.emit(Event::StartFailed { retry_at: None });
            self.tell(&Notice::StartFailed { agent: &agent.settings.agent, exit });
            let is_affected = |entry: &Entry| entry.conversation == agent.conversation;
            let waiting: Vec<_> =
                self.session.queue.with(Standing::Waiting).filter(|e| is_affected(e)).cloned().collect();
            waiting.iter().for_each(|entry| self.pause_reminder_of(entry, ReminderPause::RunFailed {}));
            self.hold_waiting(Hold::AgentFailed, is_affected);
        } else {
            let wait = backoff(failures, Duration::from_secs(1), Duration::from_secs(30));
            self.emit(Event::StartFailed { retry_at: Some(self.cx.now + wait) });
        }
    }
}

/// Whether starting the agent again would fail in the same way.
fn needs_a_person(cause: &ExitCause) -> bool {
    use ExitCause::*;
    match cause {
        ProgramMissing { .. }
        | DirMissing { .. }
        | DirForbidden { .. }
        | NoSandbox { .. }
        | ProjectMissing { .. }
        | LoginNeeded { .. }
        | Garbage { .. }
        | Unenforceable { .. } => true,
        Exited { .. }
        | Killed { .. }
        | Ended {}
        | Moved {}
        | Abandoned {}
        | KeeperLost {}
        | LogFailed { .. }
        | HandshakeTimedOut {}
        | CannotStart { .. } => false,
    }
}
