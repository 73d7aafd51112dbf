//! The backend actor: starts or finds one keeper, and runs its agent's protocol between the log and the session.
//!
//! Its session supervises it. After a failure the session loads itself again, and a new backend attaches to the
//! same keeper. Its last news is always that the agent is gone, and by then the agent's whole tree is.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use threadkeeper_journal::{
    Answer, Ask, Exit, ExitCause, Files, Generation, Handshake, KeeperId, Media, StreamId, Term,
};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::child::Parent;
use super::trust::RepositorySettings;
use super::{RuntimeContext, project_files};
use crate::agent::{Content, Launch, Signal};
use crate::driver::{DesiredState, Follower, ProtocolRunner};
use crate::keeper::{Connection, ThreadDir, log};
use crate::sandbox;
use crate::session::{AgentNews, Command, Policy};
use crate::task::Task;

/// A wait for a slot that is shorter than this is not worth a message.
const SLOT_NOTICE_AFTER: Duration = Duration::from_secs(5);
/// A log that still has more after so many batches is a flood.
const FLOOD: u64 = 16;
/// Between two batches of a flood, while any thread has work of its own.
const FLOOD_PAUSE: Duration = Duration::from_millis(1);

/// The mailbox is bounded by its senders: the session sends one message for a commit, and each other has one on its way.
pub(super) enum Message {
    Desire(Box<DesiredState>),
    /// The limit on live agents now has room for this one.
    SlotGranted,
    /// The log has grown, or the keeper has come or gone. The sender waits for the reply.
    KeeperChanged(oneshot::Sender<()>),
    Alarm,
    /// To itself, behind whatever the session has sent meanwhile.
    Continue,
}

pub(super) struct BackendActor {
    pub runtime: Arc<RuntimeContext>,
    pub parent: Arc<dyn Parent>,
    pub stream: StreamId,
    pub project: String,
    pub policy: Policy,
    pub dir: ThreadDir,
    pub keeper: KeeperId,
    pub generation: Generation,
    pub term: Term,
}

pub(super) enum Start {
    Spawn(Result<Box<Launch>, ExitCause>),
    /// With the launch as it would be now, in case the one that was saved cannot be read.
    Reattach(Option<Handshake>, Option<Box<Launch>>),
}

pub(super) struct State {
    phase: Phase,
    desired: DesiredState,
    has_slot: bool,
    /// A [`Message::Continue`] is on its way, and will see to whatever else comes first.
    is_continuing: bool,
    alarm: Option<Task>,
}

enum Phase {
    Starting(Start),
    /// A person has been asked about the repository's settings.
    AwaitingTrust(Box<Launch>, RepositorySettings),
    /// The thread is told of the wait at this time.
    AwaitingSlot(Box<Launch>, Option<Instant>),
    Following(Box<Attachment>),
    Gone,
}

struct Attachment {
    follower: Follower,
    began: Instant,
    log: log::Reader,
    connection: Connection,
    files: Files,
    batches_in_a_row: u64,
    _watcher: Task,
}

/// What a step comes to.
enum Next {
    Continue(Phase),
    /// For a message, or at most until then.
    Wait(Phase, Option<Instant>),
    End(Exit),
}

impl Actor for BackendActor {
    type Msg = Message;
    type State = State;
    type Arguments = (Start, DesiredState);

    async fn pre_start(
        &self,
        me: ActorRef<Message>,
        (start, desired): Self::Arguments,
    ) -> Result<State, ActorProcessingErr> {
        me.cast(Message::Continue)?;
        Ok(State {
            phase: Phase::Starting(start),
            desired,
            has_slot: false,
            is_continuing: true,
            alarm: None,
        })
    }

    async fn handle(
        &self,
        me: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Desire(desired) => {
                if let Phase::Following(it) = &mut state.phase {
                    it.follower.desire(*desired.clone(), it.began.elapsed());
                }
                state.desired = *desired;
            }
            Message::SlotGranted => state.has_slot = true,
            Message::KeeperChanged(heard) => drop(heard.send(())),
            Message::Alarm => {}
            Message::Continue => state.is_continuing = false,
        }
        if !state.is_continuing {
            self.term.clone().limit(self.advance(me, state)).await;
        }
        Ok(())
    }
}

impl BackendActor {
    async fn advance(&self, me: ActorRef<Message>, state: &mut State) {
        let next = match std::mem::replace(&mut state.phase, Phase::Gone) {
            Phase::Starting(Start::Reattach(handshake, like)) => {
                self.reattach(&me, handshake, like, &state.desired).await
            }
            Phase::Starting(Start::Spawn(Err(cause))) => Next::End(cause.into()),
            Phase::Starting(_) | Phase::AwaitingTrust(..) | Phase::AwaitingSlot(..) if state.desired.end => {
                Next::End(ExitCause::Ended {}.into())
            }
            Phase::Starting(Start::Spawn(Ok(launch))) => {
                Next::Continue(Phase::AwaitingSlot(launch, Some(Instant::now() + SLOT_NOTICE_AFTER)))
            }
            Phase::AwaitingSlot(launch, _) if state.has_slot => {
                self.check_trust(&me, launch, &state.desired).await
            }
            Phase::AwaitingSlot(launch, Some(at)) if at <= Instant::now() => {
                self.tell(AgentNews::WaitingForSlot).await;
                Next::Continue(Phase::AwaitingSlot(launch, None))
            }
            Phase::AwaitingSlot(launch, notice_at) => {
                Next::Wait(Phase::AwaitingSlot(launch, notice_at), notice_at)
            }
            Phase::AwaitingTrust(launch, settings)
                if self.answer_about(&settings, &state.desired).is_none() =>
            {
                Next::Wait(Phase::AwaitingTrust(launch, settings), None)
            }
            Phase::AwaitingTrust(launch, _) => self.check_trust(&me, launch, &state.desired).await,
            Phase::Following(attachment) => self.follow(attachment, &state.desired).await,
            Phase::Gone => return,
        };
        match next {
            Next::Continue(phase) => {
                (state.phase, state.is_continuing) = (phase, true);
                let _ = me.cast(Message::Continue);
            }
            Next::Wait(phase, until) => {
                let alarm =
                    |at: Instant| Task::after(at - Instant::now(), move || drop(me.cast(Message::Alarm)));
                (state.phase, state.alarm) = (phase, until.map(alarm));
            }
            Next::End(exit) => self.tell(AgentNews::Gone(exit)).await,
        }
    }

    async fn tell(&self, news: AgentNews) {
        self.parent.tell(Command::Agent { keeper: self.keeper, news }).await;
    }

    async fn reattach(
        &self,
        me: &ActorRef<Message>,
        handshake: Option<Handshake>,
        like: Option<Box<Launch>>,
        desired: &DesiredState,
    ) -> Next {
        match self.dir.saved_launch(self.keeper).or(like.filter(|_| handshake.is_some()).map(|like| *like)) {
            Some(launch) => self.attach(me, ProtocolRunner::new(self.keeper, launch, handshake), desired),
            None => {
                self.dir.sweep().await;
                Next::End(ExitCause::KeeperLost {}.into())
            }
        }
    }

    /// Looks at the repository's settings right before the start, since they may have changed during any wait.
    async fn check_trust(
        &self,
        me: &ActorRef<Message>,
        mut launch: Box<Launch>,
        desired: &DesiredState,
    ) -> Next {
        launch.trusts_repository =
            match RepositorySettings::of(&launch, &self.project, self.stream, self.keeper) {
                _ if launch.survey => false,
                None => true,
                Some(settings) => {
                    let Some(trusts) = self.decision_about(&settings, desired).await else {
                        let (request, files) = (settings.request(), settings.files.clone());
                        self.tell(AgentNews::NeedsTrust { request, files }).await;
                        return Next::Continue(Phase::AwaitingTrust(launch, settings));
                    };
                    trusts
                }
            };
        let hidden = self.runtime.setup().secret_variables();
        match self.dir.spawn(self.keeper, &mut launch, &hidden, self.policy.detach_grace).await {
            Ok(()) => self.attach(me, ProtocolRunner::new(self.keeper, *launch, None), desired),
            Err(cause) => Next::End(cause.into()),
        }
    }

    /// Whether the settings are trusted, by an earlier decision or a new answer. `None` if a person must be asked.
    async fn decision_about(&self, settings: &RepositorySettings, desired: &DesiredState) -> Option<bool> {
        let journal = &self.runtime.journal;
        if let Some(trusts) = settings.decision(journal).await {
            return Some(trusts);
        }
        let answer = self.answer_about(settings, desired)?;
        let trusts = answer == Answer::AllowOnce {};
        if trusts || answer == (Answer::Deny {}) {
            // Should this fail, the question is only asked once more.
            let _ = settings.remember(journal, trusts).await;
        }
        Some(trusts)
    }

    fn answer_about(&self, settings: &RepositorySettings, desired: &DesiredState) -> Option<Answer> {
        let mut answers = desired.intent.answers.iter();
        answers.find(|(request, _)| *request == settings.request()).map(|(_, answer)| answer.clone())
    }

    fn attach(&self, me: &ActorRef<Message>, runner: ProtocolRunner, desired: &DesiredState) -> Next {
        let (from, beats) = (desired.segment, self.runtime.host().is_some());
        let connection = Connection::open(&self.dir, self.keeper, self.generation, from, beats);
        let (me, mut contact) = (me.clone(), connection.contact.clone());
        let _watcher = Task::spawn(async move {
            while contact.changed().await.is_ok() {
                let (heard, reply) = oneshot::channel();
                let _ = me.cast(Message::KeeperChanged(heard));
                let _ = reply.await;
            }
        });
        Next::Continue(Phase::Following(Box::new(Attachment {
            follower: Follower::new(runner, desired.clone(), &self.policy, beats),
            began: Instant::now(),
            log: log::Reader::new(&self.dir.log_dir(self.keeper), from),
            files: self.runtime.files.lending_to(self.dir.attachments_dir()),
            batches_in_a_row: 0,
            connection,
            _watcher,
        })))
    }

    /// Passes one batch of the log on to the session, and asks the keeper for whatever is due.
    async fn follow(&self, mut it: Box<Attachment>, desired: &DesiredState) -> Next {
        let (now, contact) = (it.began.elapsed(), *it.connection.contact.borrow());
        if it.follower.gives_up(now) {
            self.dir.sweep().await;
        }
        let news = match it.log.read() {
            Ok(Some(entries)) => {
                it.batches_in_a_row += 1;
                it.follower.read(entries, now)
            }
            Ok(None) => {
                it.batches_in_a_row = 0;
                it.follower.reach_end(contact, now)
            }
            Err(error) => {
                it.follower.fail(ExitCause::LogFailed { error: error.to_string() });
                return self.finish(it.follower).await;
            }
        };
        // Only after reading: an agent whose output waits in the log is neither quiet nor late.
        it.follower.requests(&it.files, now).into_iter().for_each(|request| it.connection.send(request));
        let has_more = it.batches_in_a_row > 0 || news.is_some();
        if let Some(news) = news {
            self.tell(inspected(news, it.follower.launch(), &it.files)).await;
        }
        if it.follower.is_over() {
            return self.finish(it.follower).await;
        } else if !has_more {
            let alarm = it.follower.next_alarm(now).and_then(|at| it.began.checked_add(at));
            return Next::Wait(Phase::Following(it), alarm);
        } else if it.batches_in_a_row > FLOOD {
            let _turn = self.runtime.floods.lock().await;
            // The end of a turn that is being stopped lies behind its flood, and is awaited for only so long.
            let is_stopping = desired.end || desired.intent.turn.as_ref().is_some_and(|turn| turn.cancel);
            match self.runtime.feeds.commits.is_recent() && !is_stopping {
                true => tokio::time::sleep(FLOOD_PAUSE).await,
                false => tokio::task::yield_now().await,
            }
        }
        Next::Continue(Phase::Following(it))
    }

    async fn finish(&self, follower: Follower) -> Next {
        if !follower.has_last_word() {
            self.dir.sweep().await;
        }
        tidy_repository(follower.launch());
        Next::End(follower.exit())
    }
}

/// Adds what takes a look at the disk, which the protocols and the core cannot have.
fn inspected(mut news: AgentNews, launch: &Launch, files: &Files) -> AgentNews {
    let AgentNews::Output(report) = &mut news else { return news };
    for (_, signal) in &mut report.signals {
        if let Signal::Asked { ask: Ask::Approval { action }, .. } = signal {
            project_files::locate(action, &launch.dir);
        } else if let Signal::File { name, content } = signal
            && let Content::Bytes(bytes) = content
        {
            let stored = files.put(name, Media::Other {}, bytes);
            *content =
                stored.map_or_else(|error| Content::Lost { error: error.to_string() }, Content::Stored);
        } else if let Signal::ToolFinished { .. } | Signal::TurnEnded { .. } = signal {
            tidy_repository(launch);
        }
    }
    news
}

fn tidy_repository(launch: &Launch) {
    if launch.sandbox.is_some() && sandbox::remove_redirection(&launch.dir) {
        tracing::warn!(dir = %launch.dir.display(), "removed a .git/commondir, which would have given git other hooks");
    }
}
