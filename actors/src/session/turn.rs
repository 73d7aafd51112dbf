//! A turn from its guard to its answer.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::closing::Ending;
use super::{
    Amendment, Closing, Conversation, Draft, Horizon, Notice, Prepared, Queued, Refusal, Ruling, Standing,
};
use crate::agent::skill_of_command;

/// A turn that ends sooner than this needs no progress card.
const PROGRESS_AFTER: Duration = Duration::from_secs(2);
/// How many tools a turn remembers by name. The journal has them all.
const TOOLS_KEPT: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turns {
    /// The in-flight guard.
    pub open: Option<Turn>,
    /// For the next turn, which waits for its agent.
    pub prepared: Option<Prepared>,
    pub closing: Option<Arc<Closing>>,
    /// The end of the latest day whose budget ran out, and whether the queue has waited since.
    pub(super) budget: Option<(Timestamp, bool)>,
    pub last: TurnId,
    /// Where the latest turn's work came from, and the position at which it was admitted.
    pub(super) last_admitted: Option<(Origin, Seq)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub entry: Entry,
    /// The position at which its work was first admitted.
    pub(super) admitted: Seq,
    /// The only keeper that this turn's lines may go to.
    pub keeper: KeeperId,
    pub guard: Guard,
    /// As they were when it began. Later changes wait for the next turn.
    pub settings: Settings,
    pub started: Timestamp,
    pub tools: Vec<Tool>,
    pub tools_finished: usize,
    pub stop: Option<StopReason>,
    pub stopped_by: Option<UserId>,
    /// A person's message was offered to it.
    pub steered: bool,
    /// Its session at the agent is new, and so knows nothing of an earlier attempt.
    pub(super) starts_afresh: bool,
    /// When it is stopped or, if it is stopping, when its agent is ended.
    pub(super) deadline: Option<Timestamp>,
    pub(super) progress_at: Option<Timestamp>,
    pub prepared: Option<Prepared>,
    pub(super) is_read_only: bool,
    /// How its agent ended, if it has.
    pub(super) exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guard {
    Running,
    /// Paused until its keeper's log says more.
    Unconfirmed,
    /// Paused until a person decides.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub call: String,
    pub title: String,
    /// `None` while it runs, or if we never learnt.
    pub ok: Option<bool>,
}

impl Turn {
    pub(super) fn new(
        id: TurnId,
        queued: Queued,
        conversation: &Conversation,
        keeper: KeeperId,
        at: Timestamp,
    ) -> Self {
        Self {
            id,
            entry: queued.entry,
            admitted: queued.admitted,
            keeper,
            guard: Guard::Running,
            settings: conversation.settings.clone(),
            started: at,
            tools: Vec::new(),
            tools_finished: 0,
            stop: None,
            stopped_by: None,
            steered: false,
            starts_afresh: !conversation.has_history,
            deadline: None,
            progress_at: None,
            prepared: None,
            is_read_only: false,
            exit: None,
        }
    }

    pub(super) fn start_tool(&mut self, call: &str, title: &str) {
        if self.tools.len() == TOOLS_KEPT {
            self.tools.remove(self.tools.iter().position(|tool| tool.ok.is_some()).unwrap_or(0));
        }
        self.tools.retain(|tool| tool.call != call);
        self.tools.push(Tool { call: call.into(), title: title.into(), ok: None });
    }

    pub(super) fn finish_tool(&mut self, call: &str, ok: bool) {
        self.tools_finished += 1;
        self.tools.iter_mut().filter(|tool| tool.call == call).for_each(|tool| tool.ok = Some(ok));
    }

    pub fn is_in_flight(&self) -> bool {
        self.guard != Guard::Interrupted
    }

    /// The files as they were before it.
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.prepared.as_ref()?.checkpoint.as_ref()
    }

    /// Whether the model could not take its work, which goes on later.
    pub(super) fn waits_after(&self, outcome: &Outcome) -> bool {
        // A reminder would hold up the thread for hours with nobody having asked, so a usage limit pauses it instead.
        let is_reminder = matches!(self.entry.origin, Origin::Reminder { .. });
        matches!(
            (outcome, is_reminder),
            (Outcome::AtCapacity { .. }, _) | (Outcome::UsageLimit { .. }, false)
        )
    }

    pub fn author(&self) -> Option<UserId> {
        self.entry.input.author.as_ref().map(|author| author.id)
    }
}

impl Draft<'_> {
    /// Starts the next turn, or else the agent that it needs.
    pub(super) fn start_next(&mut self) {
        let Some(entry) = self.runnable().cloned() else { return };
        if self.session.turn().is_some()
            || self.session.residence.moving_to.is_some()
            || self.session.outbox.is_backed_up()
            || self.session.jobs.current().is_some_and(|open| open.is_waiting || !open.is_preparation())
        {
            return;
        }
        // The agent starts while the working tree is prepared.
        let agent = self.ready_agent_for(entry.conversation);
        let is_prepared = self.prepare_for(&entry, agent.is_some());
        // Work that nobody could see or stop must not run.
        let Some((keeper, can)) = agent.filter(|_| is_prepared && !self.session.outbox.awaits_thread())
        else {
            return;
        };
        self.close_proposal(&Amendment::Outdated);
        self.join_fragments(entry.id);
        let turn = self.session.turns.last.next();
        let deadline = self.cx.policy.max_turn_time.map(|limit| self.cx.now + limit);
        let progress_at = self.shows_progress(&entry).then(|| self.cx.now + PROGRESS_AFTER);
        let mode = &self.session.conversations.get(entry.conversation).settings.mode;
        let read_only = self.cx.policy.modes.get_or_strict(mode).read_only;
        self.emit(Event::TurnStarted { turn, entry: entry.id, keeper, deadline, progress_at, read_only });
        if entry.work == (Work::Compact {}) && !can.compact {
            self.finish_turn(Outcome::Unsupported {}, String::new(), Usage::default());
            self.start_next();
        } else if let Some(refusal) = self.refusal_of_command() {
            self.finish_turn(Outcome::Failed { error: refusal }, String::new(), Usage::default());
            self.start_next();
        }
    }

    /// An agent runs a skill whose command is typed whatever it was told to deny, and the mode may have changed since it listed them.
    fn refusal_of_command(&self) -> Option<String> {
        let Turn { entry, settings, .. } =
            self.session.turn().filter(|turn| turn.entry.work == (Work::Command {}))?;
        let name = entry.input.text.split_whitespace().next()?.trim_start_matches('/');
        let is_allowed =
            self.cx.policy.modes.get_or_strict(&settings.mode).skills.allows(skill_of_command(name));
        (!is_allowed).then(|| format!("The {} mode does not allow /{name}.", settings.mode))
    }

    fn shows_progress(&self, entry: &Entry) -> bool {
        let agent = &self.session.conversations.get(entry.conversation).settings.agent;
        self.session.verbosity.unwrap_or(self.cx.policy.verbosity) != Verbosity::Quiet
            && !self.cx.policy.agents_without_preview.contains(agent)
            && !entry.is_monitor()
    }

    pub(super) fn watch_turn(&mut self) {
        // An unconfirmed turn may have ended well while we were away. Its log comes first.
        let is_watched = |turn: &&Turn| turn.guard == Guard::Running || turn.stop.is_some();
        let Some(turn) = self.session.turn().filter(is_watched) else { return };
        let has_passed = |time: Option<Timestamp>| time.is_some_and(|time| time <= self.cx.now);
        match (has_passed(turn.deadline), turn.stop) {
            (true, Some(_)) => self.dismiss(Dismissal::Stopped),
            (true, None) => self.request_stop(StopReason::TimeLimit),
            (false, _) if !self.shows_progress(&turn.entry) => {
                self.remove_card(Topic::Progress { turn: turn.id })
            }
            // Under an open question, a card that says "working" would be untrue.
            (false, _)
                if has_passed(turn.progress_at)
                    && !self.session.questions.blocks_agent()
                    && !self.session.awaits_tree() =>
            {
                self.show(Topic::Progress { turn: turn.id }, &Notice::Working)
            }
            (false, _) => {}
        }
    }

    /// Ends the turn, or the wait for it, and holds whatever else was posted `before`.
    pub(super) fn stop(&mut self, before: Horizon) -> Ruling {
        // Only a person's message can have been meant to come after the stop.
        let is_earlier = |entry: &Entry, admitted| {
            admitted <= before.inputs || !matches!(entry.origin, Origin::Message { .. })
        };
        let queue = self.session.queue.entries.iter();
        let earlier: Vec<_> =
            queue.filter(|it| is_earlier(&it.entry, it.admitted)).map(|it| it.entry.id).collect();
        let ran = self.end_run(JobOutcome::Ran { code: None, output: String::new() });
        match (self.session.turn(), self.session.queue.next()) {
            _ if ran => {}
            (Some(turn), _) if !is_earlier(&turn.entry, turn.admitted) => return Err(Refusal::NothingToStop),
            (Some(turn), _) if turn.is_in_flight() => self.request_stop(StopReason::Person),
            (Some(_), _) => self.resolve_pause(Choice::Skip, false),
            (None, Some(entry)) if earlier.contains(&entry.id) => {
                self.emit(Event::MessageWithdrawn { entry: entry.id });
                self.tell(&Notice::StoppedBeforeStart);
                self.cancel_questions();
                self.end_background_work();
            }
            (None, _) => self.end_background_work().then_some(()).ok_or(Refusal::NothingToStop)?,
        }
        self.hold_waiting(Hold::Stopped, |entry| earlier.contains(&entry.id));
        Ok(())
    }

    pub(super) fn request_stop(&mut self, why: StopReason) {
        let Some(turn) = self.session.turn().filter(|turn| turn.is_in_flight() && turn.stop.is_none()) else {
            return;
        };
        self.emit(Event::StopRequested {
            turn: turn.id,
            why,
            deadline: self.cx.now + self.cx.policy.stop_grace,
            by: self.by,
        });
        self.cancel_questions_and_asides();
        if self.session.agent().is_some_and(|agent| agent.can().one_shot) {
            self.dismiss(Dismissal::Stopped);
        }
    }

    /// Every steer must have been closed.
    pub(super) fn finish_turn(&mut self, outcome: Outcome, answer: String, usage: Usage) {
        let Some(turn) = self.session.turn().cloned() else { return };
        let usage = self.session.metered(usage);
        debug_assert_eq!(self.session.queue.with(Standing::Steering).count(), 0);
        let outcome =
            if turn.waits_after(&outcome) && turn.stop.is_some() { Outcome::Stopped {} } else { outcome };
        self.cancel_questions();
        self.emit(Event::TurnFinished {
            turn: turn.id,
            outcome: outcome.clone(),
            answer: answer.clone(),
            usage: usage.clone(),
        });

        if turn.waits_after(&outcome) {
            // The turn that goes on from here will not say this again.
            if !answer.trim().is_empty() && !turn.entry.is_monitor() {
                self.tell(&Notice::Unprompted { text: &answer });
            }
            self.wait_after(&turn.entry, &outcome);
        }
        self.close(turn.clone(), Some(Ending { outcome: outcome.clone(), answer, usage }));
        if turn.stop.is_some() {
            self.end_background_work();
        }
        // An agent reads its login when it starts.
        if matches!(outcome, Outcome::LoginNeeded { .. })
            || self.session.agent().is_some_and(|agent| agent.can().one_shot)
        {
            self.dismiss(Dismissal::Replaced);
        }
    }
}
