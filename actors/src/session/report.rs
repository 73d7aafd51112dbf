//! News from the agent, taken into the journal together with the log position that it came from.

use threadkeeper_journal::*;

use super::{Agent, AgentNews, Draft, Guard, Notice, Report};
use crate::agent::{Content, Signal};

pub(super) const MAX_TITLE_CHARS: usize = 300;
const MAX_BACKGROUND_TASKS: usize = 256;

impl Draft<'_> {
    pub(super) fn hear(&mut self, news: AgentNews) {
        let Some(agent) = self.session.agent().cloned() else { return };
        match news {
            // Nobody has asked for anything yet, so nobody is told or asked anything.
            AgentNews::WaitingForSlot | AgentNews::NeedsTrust { .. }
                if agent.is_early && self.session.queue.next().is_none() =>
            {
                self.dismiss(Dismissal::Idle)
            }
            AgentNews::WaitingForSlot => self.tell(&Notice::WaitingForSlot),
            AgentNews::NeedsTrust { request, files } => {
                self.ask(Asker::Agent { request }, Ask::Trust { files })
            }
            AgentNews::Output(report) => self.take_output(&agent, report),
            AgentNews::Attached => self.reattached(&agent),
            // An agent that waits for a person has every reason to be silent.
            AgentNews::Silent if self.session.questions.blocks_agent() || self.session.awaits_tree() => {}
            AgentNews::Silent => self.request_stop(StopReason::Silence),
            AgentNews::Gone(Exit { cause: ExitCause::Ended {}, stderr })
                if agent.dismissed == Some(Dismissal::Moved) =>
            {
                self.agent_gone(&agent, &Exit { cause: ExitCause::Moved {}, stderr })
            }
            AgentNews::Gone(exit) => self.agent_gone(&agent, &exit),
        }
    }

    fn reattached(&mut self, agent: &Agent) {
        if !agent.attached {
            self.emit(Event::AgentReattached {});
        }
        if let Some(turn) = self.session.turn().filter(|turn| turn.guard == Guard::Unconfirmed) {
            self.emit(Event::TurnResumed { turn: turn.id });
        }
    }

    fn take_output(&mut self, agent: &Agent, Report { signals, offered_steers, .. }: Report) {
        let (mut position, mut segment) = (agent.taken, agent.segment);
        // After a restart the segment is read again from its start, and the journal has most of it.
        for (at, signal) in
            signals.into_iter().filter(|(at, signal)| *at > agent.taken && signal.is_journaled())
        {
            position = at;
            if matches!(signal, Signal::Ready { .. } | Signal::TurnEnded { .. }) {
                segment = at;
            }
            self.take_signal(agent, signal, &offered_steers);
        }
        if position > agent.taken {
            self.emit(Event::OutputTaken { position, segment });
        }
    }

    fn take_signal(&mut self, agent: &Agent, signal: Signal, offered_steers: &[EntryId]) {
        if matches!(signal, Signal::Unprompted { .. } | Signal::File { .. } | Signal::Asked { .. }) {
            self.tell_answer_now();
        }
        let conversation = agent.conversation;
        let running = self.session.turn().filter(|turn| turn.keeper == agent.keeper).map(|turn| turn.id);
        let background = self.session.agent().map(|agent| &agent.background);
        let has_room = background.is_some_and(|tasks| tasks.len() < MAX_BACKGROUND_TASKS);
        let is_running = |task: &str| background.is_some_and(|tasks| tasks.contains_key(task));
        match (signal, running) {
            (Signal::Session { id }, _)
                if self.session.conversations.get(conversation).session.as_ref() != Some(&id) =>
            {
                self.emit(Event::SessionAssigned { conversation, session: id });
            }
            (Signal::SessionLost, _) => {
                if self.session.conversations.get(conversation).branch.is_some() {
                    self.tell(&Notice::BranchLost);
                } else if self.session.conversations.get(conversation).has_history {
                    self.tell(&Notice::FreshSession);
                }
                self.emit(Event::SessionLost { conversation });
            }
            (Signal::Metered { meter }, _) => self.emit(Event::AgentMetered { meter }),
            (Signal::Ready { handshake }, _) => self.emit(Event::AgentReady { handshake }),
            (Signal::Commands { names }, _)
                if self
                    .session
                    .process
                    .commands
                    .get(&agent.settings.agent)
                    .map_or(&[][..], Vec::as_slice)
                    != names =>
            {
                self.emit(Event::CommandsOffered { agent: agent.settings.agent.clone(), names });
            }
            (Signal::File { name, content }, _) => {
                self.tell_unless_flooded(&match &content {
                    Content::Stored(file) => Notice::File { file },
                    Content::Lost { error } => Notice::FilesRefused { names: vec![&name], error },
                    Content::Bytes(_) => Notice::FilesRefused { names: vec![&name], error: "not stored" },
                });
            }
            (Signal::ToolStarted { call, title }, Some(turn)) => {
                self.emit(Event::ToolStarted {
                    turn,
                    call,
                    title: title.chars().take(MAX_TITLE_CHARS).collect(),
                });
            }
            (Signal::ToolFinished { call, ok }, Some(turn)) => {
                self.emit(Event::ToolFinished { turn, call, ok })
            }
            (Signal::Asked { request, ask }, _) => {
                self.ask(request.map_or(Asker::Nobody {}, |request| Asker::Agent { request }), ask);
            }
            (Signal::Withdrawn { request }, _) => self.withdraw_question(&Asker::Agent { request }),
            (Signal::Denied { what }, _) => self.tell_unshown(&what),
            (Signal::BackgroundStarted { task, title }, _) if has_room && !is_running(&task) => {
                self.emit(Event::BackgroundStarted {
                    task,
                    title: title.chars().take(MAX_TITLE_CHARS).collect(),
                })
            }
            (Signal::BackgroundFinished { task }, _) if is_running(&task) => {
                self.emit(Event::BackgroundFinished { task })
            }
            (Signal::SteerClosed { entry, fate }, _) => self.close_steer(entry, fate),
            (Signal::TurnEnded { turn, outcome, answer, usage, marker }, Some(running))
                if turn == running =>
            {
                // An earlier bridge may have offered a steer that lies further on in the log.
                self.close_steers(|entry| !agent.attached || offered_steers.contains(&entry));
                marker.into_iter().for_each(|marker| self.emit(Event::TurnMarked { turn, marker }));
                self.finish_turn(outcome, answer, usage);
            }
            (Signal::Unprompted { text }, _) if !text.trim().is_empty() => {
                if self.tell_unless_flooded(&Notice::Unprompted { text: &text }) {
                    self.emit(Event::AgentSpoke { text });
                }
            }
            // Stale, repeated, or never journaled.
            (
                Signal::Session { .. }
                | Signal::Offers { .. }
                | Signal::Sessions { .. }
                | Signal::Commands { .. }
                | Signal::Delayed { .. }
                | Signal::CannotStart { .. }
                | Signal::Text { .. }
                | Signal::Thought { .. }
                | Signal::ToolStarted { .. }
                | Signal::ToolFinished { .. }
                | Signal::BackgroundStarted { .. }
                | Signal::BackgroundFinished { .. }
                | Signal::TurnEnded { .. }
                | Signal::Unprompted { .. },
                _,
            ) => {}
        }
    }
}

impl Signal {
    pub(crate) fn is_journaled(&self) -> bool {
        !matches!(
            self,
            Self::Text { .. }
                | Self::Thought { .. }
                | Self::Delayed { .. }
                | Self::Offers { .. }
                | Self::Sessions { .. }
                | Self::CannotStart { .. }
        )
    }
}
