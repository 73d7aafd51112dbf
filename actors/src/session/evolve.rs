//! The fold: what each event does to a thread's state.

use std::sync::Arc;

use threadkeeper_journal::*;

use super::closing::Ending;
use super::{
    Agent, Audience, Guard, Notice, OpenJob, ReminderStatus, Residence, Scheduled, Session, Standing, Thread,
    Turn,
};

impl Session {
    /// The fold, with no effects.
    pub fn replay<E>(records: impl IntoIterator<Item = Result<Record, E>>) -> Result<Self, E> {
        let mut session = Self::default();
        for record in records {
            let Record { at, event, .. } = record?;
            session.evolve(at, &event);
        }
        Ok(session)
    }

    /// Never refuses, because it also runs on replay.
    pub fn evolve(&mut self, at: Timestamp, event: &Event) {
        (self.position, self.updated) = (self.position.next(), at);
        match event {
            Event::ThreadOpened { place, project, title } => {
                let (project, title) = (project.clone(), title.clone());
                self.thread = Some(Thread { place: *place, project, title, deleted: false });
            }
            Event::ThreadRenamed { title } => {
                self.thread.iter_mut().for_each(|thread| thread.title.clone_from(title))
            }
            Event::Commanded { .. } => {}
            Event::BudgetReached { until } => self.turns.budget = Some((*until, true)),
            Event::ThreadDeleted {} => {
                self.thread.iter_mut().for_each(|thread| thread.deleted = true);
                (self.turns.open, self.turns.prepared, self.turns.closing) = (None, None, None);
                (self.history, self.jobs.proposal) = Default::default();
                self.jobs.open.clear();
                self.queue.entries.clear();
                self.questions.open.clear();
                self.reminders.all.clear();
                self.outbox.clear();
            }
            // It may have been the opening. The project is then found by the directory.
            Event::RecordLost {} => {
                self.thread.get_or_insert(Thread {
                    place: Place::Direct {},
                    project: String::new(),
                    title: String::new(),
                    deleted: false,
                });
                // Or it may have ended any of these.
                (self.turns.prepared, self.turns.closing, self.jobs.proposal) = (None, None, None);
                self.jobs.open.clear();
                self.questions.open.clear();
                self.outbox.clear();
                let steers: Vec<_> = self.queue.with(Standing::Steering).map(|entry| entry.id).collect();
                steers
                    .into_iter()
                    .for_each(|entry| self.queue.set_standing(entry, Standing::Held(Hold::UnknownSteer)));
            }
            Event::Repaired { lost } => {
                self.repaired = Some(*lost);
                // Its end was lost, or else its agent would still be there.
                let agent = self.process.agent.as_ref();
                self.turns.open.take_if(|turn| {
                    turn.is_in_flight() && agent.is_none_or(|agent| agent.keeper != turn.keeper)
                });
            }
            Event::RepairAnnounced {} => self.repaired = None,
            Event::ConversationOpened { conversation, name, settings } => {
                self.conversations.open(*conversation, name.clone(), settings.clone())
            }
            Event::ConversationSwitched { conversation } | Event::AgentSwitched { conversation, .. } => {
                self.conversations.current_id = *conversation
            }
            Event::ConversationNamed { conversation, name } => {
                self.conversations.update(*conversation, |it| it.name = Some(name.clone()))
            }
            Event::SettingsChanged { conversation, settings } => {
                self.conversations.update(*conversation, |it| it.change_settings(settings.clone()));
                // A level of approvals holds at once. One that comes with a mode waits for the next turn.
                self.update_turn(|turn| {
                    if turn.entry.conversation == *conversation && turn.settings.mode == settings.mode {
                        turn.settings.approvals = settings.approvals;
                    }
                });
            }
            Event::DefaultModelChanged { agent, model, reasoning } => {
                self.conversations.defaults.insert(agent.clone(), (model.clone(), reasoning.clone()));
            }
            Event::ModeLocked { conversation, group } => {
                self.conversations.update(*conversation, |it| it.lock = Some(group.clone()))
            }
            Event::ModeUnlocked { conversation } => {
                self.conversations.update(*conversation, |it| it.lock = None)
            }
            Event::PlanApproved { conversation, mode, approvals } => {
                let leave_plan = |settings: &mut Settings| {
                    (settings.mode, settings.approvals) =
                        (mode.clone(), approvals.unwrap_or(settings.approvals));
                };
                self.conversations.update(*conversation, |it| leave_plan(&mut it.settings));
                self.update_turn(|turn| {
                    leave_plan(&mut turn.settings);
                    turn.is_read_only = false;
                });
            }
            Event::VerbosityChanged { verbosity } => self.verbosity = *verbosity,

            Event::HostAssigned { host } => self.residence = Residence::on(host),
            Event::HostMissed {} => self.residence.is_missed = true,
            Event::HostReturned {} => self.residence.is_missed = false,
            Event::HostReleased {} => self.residence = Residence::default(),
            Event::MoveRequested { to } => self.residence.moving_to = Some(to.clone()),
            Event::MoveCancelled {} => self.residence.moving_to = None,
            Event::ThreadMoved { host, dir } => {
                self.residence = Residence::on(host);
                dir.iter().for_each(|dir| self.conversations.restart_in(dir));
            }

            Event::TalkOverheard { talk } => self.overhear(talk.clone()),
            Event::ThreadLeft {} => self.audience.has_left = true,
            Event::MessageAdmitted { entry } => {
                // An entry that goes on with a turn's work is as old as that work.
                let admitted =
                    self.turns.last_admitted.filter(|(origin, _)| entry.urgent && *origin == entry.origin);
                if admitted.is_none()
                    && matches!((entry.origin, &entry.work), (Origin::Message { .. }, Work::Prompt {}))
                {
                    self.audience = Audience::default();
                }
                self.queue.insert(entry.clone(), admitted.map_or(self.position, |(_, position)| position));
            }
            Event::MessageEdited { entry, text } => {
                self.queue.update(*entry, |queued| queued.entry.input.text = text.clone())
            }
            Event::MessageWithdrawn { entry } => drop(self.queue.take(*entry)),
            Event::SteerClosed { turn, entry, fate: SteerFate::Consumed } => {
                self.queue.take(*entry).inspect(|steer| self.history.steer(*turn, &steer.entry.input.text));
            }
            Event::MessageJoined { entry, into } => self.queue.join(*entry, *into),
            Event::MessageHeld { entry, why } => self.queue.set_standing(*entry, Standing::Held(*why)),
            Event::MessageReleased { entry, conversation } => self.queue.update(*entry, |queued| {
                (queued.standing, queued.entry.conversation) = (Standing::Waiting, *conversation);
            }),

            Event::AgentStarted { keeper, conversation, settings, idle_limit, sandbox, early } => {
                // Only after records were lost can its conversation be unknown.
                if self.conversations.all.keys().next_back() < Some(conversation) {
                    self.conversations.open(*conversation, None, settings.clone());
                }
                let agent =
                    Agent { is_early: *early, ..Agent::new(*keeper, *conversation, settings.clone(), at) };
                self.turns.budget.iter_mut().for_each(|(_, is_waiting)| *is_waiting = false);
                let meter =
                    (!self.conversations.get(*conversation).has_history).then_some(super::spending::ZERO);
                self.process.start(Agent {
                    meter,
                    idle_limit: *idle_limit,
                    sandbox: sandbox.clone(),
                    ..agent
                });
                self.conversations.serving = *conversation;
            }
            Event::SessionAssigned { conversation, session } => self
                .conversations
                .update(*conversation, |it| (it.session, it.branch) = (Some(session.clone()), None)),
            Event::SessionLost { conversation } => {
                self.conversations.update(*conversation, |it| it.lose_session())
            }
            Event::AgentReady { handshake } => {
                self.update_agent(|agent| (agent.handshake, agent.last_busy) = (Some(handshake.clone()), at))
            }
            Event::AgentMetered { meter } => self.update_agent(|agent| _ = agent.meter.get_or_insert(*meter)),
            Event::CommandsOffered { agent, names } => {
                drop(self.process.commands.insert(agent.clone(), names.clone()))
            }
            Event::OutputTaken { position, segment } => {
                self.update_agent(|agent| (agent.taken, agent.segment) = (*position, *segment))
            }
            Event::AgentDetached {} => self.update_agent(|agent| agent.attached = false),
            Event::AgentReattached {} => self.update_agent(|agent| agent.attached = true),
            Event::AgentDismissed { why } => {
                self.update_agent(|agent| agent.dismissed = Some(*why));
                self.update_turn(|turn| turn.deadline = None);
            }
            Event::AgentExited { exit } => {
                self.update_turn(|turn| _ = turn.exit.get_or_insert_with(|| exit.clone()));
                self.process.agent = None;
                self.questions.forget_answers();
            }
            Event::StartFailed { retry_at } => self.process.fail_to_start(*retry_at),
            Event::AgentSpoke { .. } => self.update_agent(|agent| agent.last_busy = at),
            Event::BackgroundStarted { task, title } => {
                self.update_agent(|agent| drop(agent.background.insert(task.clone(), title.clone())))
            }
            Event::BackgroundFinished { task } => self.update_agent(|agent| {
                agent.background.remove(task);
                agent.last_busy = at;
            }),

            Event::TurnStarted { turn: id, entry, keeper, deadline, progress_at, read_only } => {
                self.turns.last = *id;
                self.turns.budget.iter_mut().for_each(|(_, is_waiting)| *is_waiting = false);
                let Some(queued) = self.queue.take(*entry) else { return };
                let conversation = self.conversations.get(queued.entry.conversation);
                let turn = Turn::new(*id, queued, conversation, *keeper, at);
                let (prepared, is_read_only) = (self.turns.prepared.take(), *read_only);
                self.begin(Turn {
                    deadline: *deadline,
                    progress_at: *progress_at,
                    prepared,
                    is_read_only,
                    ..turn
                });
            }
            Event::ToolStarted { call, title, .. } => self.update_turn(|turn| turn.start_tool(call, title)),
            Event::ToolFinished { call, ok, .. } => self.update_turn(|turn| turn.finish_tool(call, *ok)),
            Event::SteerSent { entry, .. } => {
                self.queue.update(*entry, |queued| {
                    (queued.standing, queued.was_steer) = (Standing::Steering, true)
                });
                self.update_turn(|turn| turn.steered = true);
            }
            Event::SteerClosed { entry, fate: SteerFate::Rejected, .. } => {
                self.queue.set_standing(*entry, Standing::Waiting)
            }
            Event::SteerClosed { entry, fate: SteerFate::Unknown, .. } => {
                self.queue.set_standing(*entry, Standing::Held(Hold::UnknownSteer))
            }
            Event::StopRequested { why, deadline, by, .. } => self.update_turn(|turn| {
                (turn.stop, turn.stopped_by, turn.deadline) = (Some(*why), *by, Some(*deadline))
            }),
            Event::TurnPaused { .. } => self.update_turn(|turn| turn.guard = Guard::Unconfirmed),
            Event::TurnResumed { .. } => self.update_turn(|turn| turn.guard = Guard::Running),
            Event::TurnInterrupted { .. } => {
                self.update_turn(|turn| {
                    (turn.guard, turn.deadline, turn.progress_at) = (Guard::Interrupted, None, None)
                });
                self.turn().cloned().into_iter().for_each(|turn| self.close_turn(turn, None));
            }
            Event::PauseResolved { .. } => self.turns.open = None,
            Event::TurnMarked { marker, .. } => {
                let Some(conversation) = self.turn().map(|turn| turn.entry.conversation) else { return };
                let point = |session| Point { session, marker: Some(marker.clone()) };
                self.conversations.update(conversation, |it| it.point = it.session.clone().map(point));
            }
            Event::TurnFinished { outcome, answer, usage, .. } => {
                if usage.meter.is_some() || usage.input_tokens.is_some() {
                    self.update_agent(|agent| agent.meter = usage.meter);
                }
                if let Some(turn) = self.turns.open.take() {
                    self.finish(
                        turn,
                        Ending { outcome: outcome.clone(), answer: answer.clone(), usage: usage.clone() },
                    );
                }
                self.update_agent(|agent| agent.last_busy = at);
                self.questions.forget_answers();
            }

            Event::JobStarted { id, site, job } => self.jobs.start(*id, site.clone(), job.clone()),
            Event::JobFinished { id, outcome } => match self.jobs.finish(*id) {
                Some(OpenJob { site, job: Job::Prepare { exclusive, .. }, .. }) => {
                    self.take_preparation(at, site, exclusive, outcome)
                }
                Some(OpenJob { site, job: Job::Review { turn, before }, .. }) => {
                    self.take_review(turn, site, before, outcome)
                }
                Some(_) | None => {}
            },
            Event::TreeAwaited { .. } => {
                self.jobs.open.iter_mut().take(1).for_each(|open| open.is_waiting = true)
            }
            Event::PreparationDropped {} => {
                self.jobs.open.retain(|open| !open.is_preparation());
                self.turns.prepared = None;
            }
            Event::Proposed { id, proposal } => self.jobs.proposal = Some((*id, proposal.clone())),
            Event::ProposalClosed { .. } => self.jobs.proposal = None,
            Event::Rewound { rewind, span } => self.take_rewind(*rewind, span.clone()),
            Event::ConversationInherited { conversation, heritage } => {
                self.conversations.update(*conversation, |it| it.inherit(heritage))
            }

            Event::QuestionAsked { question, asker, ask, expires } => self.questions.add(
                *question,
                self.conversations.serving,
                asker.clone(),
                ask.clone(),
                *expires,
            ),
            Event::PartAnswered { question, part, values } => {
                self.questions.fill(*question, *part, values.clone())
            }
            Event::QuestionSettled { question, answer, .. } => {
                self.questions.settle(*question, answer);
                self.update_agent(|agent| agent.last_busy = at);
            }
            Event::AlwaysAllowed { conversation, rule } => {
                self.conversations.update(*conversation, |it| it.always_allow(rule.clone()))
            }

            Event::ReminderAdded { reminder: id, spec, conversation, due } => {
                let (spec, status) = (spec.clone(), ReminderStatus::Armed);
                self.reminders
                    .all
                    .insert(*id, Scheduled { id: *id, spec, conversation: *conversation, due: *due, status });
                self.reminders.last = *id;
            }
            Event::ReminderFired { reminder } => {
                self.reminders.update(*reminder, |it| it.status = ReminderStatus::Fired)
            }
            Event::ReminderArmed { reminder, conversation, due } => self.reminders.update(*reminder, |it| {
                (it.conversation, it.due, it.status) = (*conversation, *due, ReminderStatus::Armed);
            }),
            Event::ReminderPaused { reminder, why } => {
                self.reminders.update(*reminder, |it| it.status = ReminderStatus::Paused(why.clone()))
            }
            Event::ReminderRemoved { reminder } => drop(self.reminders.all.remove(reminder)),

            Event::ReplyQueued { post, item, fallback, meaning } => {
                if let (Some(Meaning::Answer { .. }), Some(closing)) = (meaning, &mut self.turns.closing) {
                    Arc::make_mut(closing).is_told = true;
                }
                if *meaning == Some(Notice::Overflow.meaning()) {
                    self.outbox.overflow = Some(*post);
                }
                self.outbox.push(*post, at, item.clone(), *fallback, self.position);
                self.questions.note_post(*post, item.topic());
                match item.topic() {
                    Some(Topic::Progress { .. }) => self.update_turn(|turn| turn.progress_at = None),
                    Some(Topic::Held {}) => self.queue.holds_changed = false,
                    Some(
                        Topic::Pause { .. }
                        | Topic::Question { .. }
                        | Topic::Reminder { .. }
                        | Topic::Tree { .. }
                        | Topic::Proposal { .. },
                    )
                    | None => {}
                }
            }
            // Only after a record was lost can these be about any other post.
            Event::ReplyDelivered { post, .. } | Event::ReplyRefused { post, .. }
                if self.outbox.head().is_none_or(|head| head.post != *post) => {}
            Event::ReplyDelivered { post, message } => self.outbox.delivered(*post, *message),
            Event::ReplyRefused { why, .. } => self.outbox.refused(why),
        }
    }

    fn begin(&mut self, turn: Turn) {
        if turn.entry.work != (Work::Compact {}) {
            let mut from = None;
            self.conversations.update(turn.entry.conversation, |it| from = it.point.take());
            self.history.begin(&turn, from);
        }
        self.conversations
            .update(turn.entry.conversation, |it| (it.turns, it.has_history) = (it.turns + 1, true));
        self.process.take_turn(&turn.settings);
        self.queue.last_author = turn.author().or(self.queue.last_author);
        // Whoever writes to a thread that takes no posts is told so again.
        self.outbox.is_reported &= turn.author().is_none();
        self.questions.bring_up_lapsed(&turn.entry);
        self.turns.last_admitted = Some((turn.entry.origin, turn.admitted));
        self.turns.open = Some(turn);
    }

    fn finish(&mut self, turn: Turn, ending: Ending) {
        if ending.outcome == (Outcome::Completed {}) {
            let is_primed = !matches!(turn.entry.work, Work::Compact {} | Work::Command {});
            self.conversations.update(turn.entry.conversation, |it| {
                (it.usage, it.is_primed) = (ending.usage.clone(), is_primed);
                it.needs_recap &= !is_primed;
            });
        }
        self.close_turn(turn, Some(ending));
    }

    fn update_turn(&mut self, change: impl FnOnce(&mut Turn)) {
        self.turns.open.as_mut().map(change);
    }

    fn update_agent(&mut self, change: impl FnOnce(&mut Agent)) {
        self.process.agent.as_mut().map(change);
    }
}
