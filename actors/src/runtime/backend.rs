//! The backend: runs one keeper's protocol, between the keeper's log and the session.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use threadkeeper_journal::{Answer, Ask, Exit, ExitCause, Files, Generation, Handshake, KeeperId, Position};
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::trust::RepositorySettings;
use super::{World, project_files};
use crate::agent::{Intent, Launch, Signal, Write};
use crate::keeper::{Connection, Home, News, Request, log};
use crate::link::Link;
use crate::session::{AgentNews, Policy};

/// A wait for a seat that is shorter than this is not worth a message.
const SEAT_NOTICE_AFTER: Duration = Duration::from_secs(5);
const QUIET_AFTER: Duration = Duration::from_secs(1);
/// Time enough for a real frame to follow a banner.
const GARBAGE_PATIENCE: Duration = Duration::from_secs(10);
/// How often one of several hosts shows a keeper that it is still there, at the least.
const BEAT: Duration = Duration::from_secs(2);
/// A keeper that has not ended its tree by now is frozen.
const END_PATIENCE: Duration = Duration::from_secs(10);
/// A log that still has more after so many batches is a flood.
const FLOOD: u64 = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Want {
    pub intent: Intent,
    pub segment: Position,
    pub end: bool,
}

pub(super) trait Listener: Send {
    /// Returns once the news is dealt with, which keeps a flood in the log and out of our memory.
    fn hear(&mut self, news: AgentNews) -> impl Future<Output = ()> + Send;
}

pub(super) enum Beginning {
    /// With `trust`, the repository has settings that need a person's word.
    Spawn {
        launch: Result<Box<Launch>, ExitCause>,
        trust: Option<RepositorySettings>,
        seated: Option<oneshot::Receiver<()>>,
    },
    Reattach {
        handshake: Option<Handshake>,
    },
}

pub(super) struct Backend<L> {
    pub world: Arc<World>,
    pub policy: Policy,
    pub home: Home,
    pub keeper: KeeperId,
    pub generation: Generation,
    pub want: watch::Receiver<Want>,
    pub listener: L,
}

impl<L: Listener> Backend<L> {
    /// Its last news is always that the agent is gone, and by then the whole tree is.
    pub async fn run(mut self, beginning: Beginning) {
        let exit = match self.begin(beginning).await {
            Ok(link) => self.follow(link).await,
            Err(cause) => cause.into(),
        };
        self.listener.hear(AgentNews::Gone(exit)).await;
    }

    async fn begin(&mut self, beginning: Beginning) -> Result<Link, ExitCause> {
        match beginning {
            Beginning::Reattach { handshake } => match self.home.saved_launch(self.keeper) {
                Some(launch) => Ok(Link::new(self.keeper, launch, handshake)),
                None => {
                    self.home.sweep().await;
                    Err(ExitCause::KeeperLost {})
                }
            },
            Beginning::Spawn { launch, trust, seated } => {
                let mut launch = launch?;
                launch.trusts_repository = match trust {
                    Some(settings) => self.is_trusted(settings).await?,
                    None => !launch.survey,
                };
                if let Some(seated) = seated {
                    self.wait_for_seat(seated).await?;
                }
                let hidden = self.world.setup().secret_variables();
                self.home.spawn(self.keeper, &mut launch, &hidden, self.policy.detach_grace).await?;
                Ok(Link::new(self.keeper, *launch, None))
            }
        }
    }

    /// Asks the thread, unless that has been decided before.
    async fn is_trusted(&mut self, settings: RepositorySettings) -> Result<bool, ExitCause> {
        if let Some(trusts) = settings.decision(&self.world.journal).await {
            return Ok(trusts);
        }
        let request = format!("trust:{}", self.keeper);
        self.listener
            .hear(AgentNews::NeedsTrust { request: request.clone(), files: settings.files.clone() })
            .await;
        let answer =
            |want: &Want| want.intent.answers.iter().find(|(to, _)| *to == request).map(|(_, it)| it.clone());
        let answered = self.want.wait_for(|want| want.end || answer(want).is_some()).await;
        let trusts = match answered.ok().and_then(|want| answer(&want)).ok_or(ExitCause::Ended {})? {
            Answer::AllowOnce {} => true,
            Answer::Deny {} => false,
            _nobody_decided => return Ok(false),
        };
        // Should this fail, the question is only asked once more.
        let _ = settings.remember(&self.world.journal, trusts).await;
        Ok(trusts)
    }

    async fn wait_for_seat(&mut self, mut seated: oneshot::Receiver<()>) -> Result<(), ExitCause> {
        let mut told = false;
        loop {
            tokio::select! {
                _ = &mut seated => return Ok(()),
                () = async { drop(self.want.wait_for(|want| want.end).await) } => return Err(ExitCause::Ended {}),
                () = sleep(SEAT_NOTICE_AFTER), if !told => told = true,
            }
            self.listener.hear(AgentNews::WaitingForSlot).await;
        }
    }

    async fn follow(&mut self, link: Link) -> Exit {
        let (from, now) = (self.want.borrow().segment, Instant::now());
        let next_beat = self.world.host().map(|_| now);
        let mut run = Run {
            link,
            files: self.world.files.lending_to(self.home.attachments_dir()),
            log: log::Reader::new(&self.home.log_dir(self.keeper), from),
            connection: Connection::open(&self.home, self.keeper, self.generation, from, next_beat.is_some()),
            next_beat,
            caught_up: false,
            trimmed: None,
            began: now,
            last_heard: now,
            last_active: now,
            ending: None,
            fault: None,
        };
        if let Err(error) = self.relay(&mut run).await {
            run.fault.get_or_insert(ExitCause::LogFailed { error: error.to_string() });
        }
        let exit = match run.link.exit() {
            Some(exit) => exit.clone(),
            None => {
                self.home.sweep().await;
                ExitCause::KeeperLost {}.into()
            }
        };
        let garbage = run.link.garbage().map(|line| ExitCause::Garbage { line: line.to_owned() });
        Exit { cause: garbage.or(run.fault).unwrap_or(exit.cause), ..exit }
    }

    /// Returns when the log has ended, or the keeper is past asking.
    async fn relay(&mut self, run: &mut Run) -> io::Result<()> {
        let mut batches_in_a_row = 0_u64;
        loop {
            // Sampled first: the log's end means something only if it was read after this.
            let news = *run.connection.news.borrow_and_update();
            let at_end = !self.read_batch(run).await?;
            let is_frozen = run.ending.is_some_and(|since| since.elapsed() >= END_PATIENCE);
            if run.link.exit().is_some() || (at_end && news == News::Gone) || is_frozen {
                return Ok(());
            }
            if at_end && news == News::Attached && !run.caught_up {
                run.caught_up = true;
                self.listener.hear(AgentNews::Attached).await;
            }
            if self.want.has_changed().unwrap_or(false) {
                run.last_active = Instant::now();
            }
            self.watch_clock(run).await;
            self.act(run);
            batches_in_a_row = if at_end { 0 } else { batches_in_a_row + 1 };
            if !at_end {
                let _turn =
                    if batches_in_a_row > FLOOD { Some(self.world.floods.lock().await) } else { None };
                tokio::task::yield_now().await;
                continue;
            }
            let alarm = self.alarms(run).into_iter().flatten().filter(|at| *at > Instant::now()).min();
            tokio::select! {
                _ = run.connection.news.changed() => {}
                Ok(()) = self.want.changed() => run.last_active = Instant::now(),
                () = sleep_until(alarm.unwrap_or(run.began)), if alarm.is_some() => {}
            }
        }
    }

    /// False at the end of the log.
    async fn read_batch(&mut self, run: &mut Run) -> io::Result<bool> {
        let Some(entries) = run.log.read()? else { return Ok(false) };
        if entries.iter().any(|(_, entry)| matches!(entry, log::Entry::Heard(_))) {
            (run.last_heard, run.last_active) = (Instant::now(), Instant::now());
        }
        let mut report = run.link.read(entries, &self.want.borrow().intent);
        for (_, signal) in &mut report.signals {
            if let Signal::CannotStart { cause } = signal {
                run.fault.get_or_insert(cause.clone());
            } else if let Signal::Asked { ask: Ask::Approval { action }, .. } = signal {
                project_files::locate(action, &run.link.launch().dir);
            }
        }
        if !report.signals.is_empty() {
            self.listener.hear(AgentNews::Output(report)).await;
        }
        Ok(true)
    }

    /// The times at which the handshake, a silence, a lull, an ending and a pause between beats have lasted too long.
    fn alarms(&self, run: &Run) -> [Option<Instant>; 5] {
        let timeout = self.policy.start_timeout;
        let patience = if run.link.garbage().is_some() { timeout.min(GARBAGE_PATIENCE) } else { timeout };
        let silence = self.policy.max_silence.filter(|_| self.want.borrow().intent.turn.is_some());
        [
            run.began.checked_add(patience).filter(|_| !run.link.is_ready()),
            silence.and_then(|limit| run.last_active.checked_add(limit)),
            Some(run.last_heard + QUIET_AFTER),
            run.ending.map(|since| since + END_PATIENCE),
            run.next_beat,
        ]
    }

    async fn watch_clock(&mut self, run: &mut Run) {
        let [handshake, silence, ..] =
            self.alarms(run).map(|alarm| alarm.is_some_and(|at| at <= Instant::now()));
        if handshake {
            run.fault.get_or_insert(ExitCause::HandshakeTimedOut {});
        }
        if silence {
            run.last_active = Instant::now();
            self.listener.hear(AgentNews::Silent).await;
        }
    }

    fn act(&mut self, run: &mut Run) {
        let mut want = self.want.borrow_and_update().clone();
        if let Some(beat) = run.next_beat.as_mut().filter(|beat| **beat <= Instant::now()) {
            *beat = Instant::now() + BEAT.min(self.policy.detach_grace / 4);
            run.connection.send(Request::Trim { position: run.trimmed.unwrap_or_default() });
        }
        if want.end || run.fault.is_some() {
            run.ending.get_or_insert_with(|| {
                run.connection.send(Request::End {});
                Instant::now()
            });
        } else if run.caught_up {
            want.intent.quiet = run.last_heard.elapsed() >= QUIET_AFTER;
            if run.trimmed.replace(want.segment) != Some(want.segment) {
                run.connection.send(Request::Trim { position: want.segment });
            }
            for Write { key, line } in run.link.due(&want.intent, &run.files) {
                run.connection.send(Request::Write { key, line });
            }
        }
    }
}

/// One attachment to one keeper.
struct Run {
    link: Link,
    files: Files,
    log: log::Reader,
    connection: Connection,
    /// Until the log has been read to its end, we do not know what was written already.
    caught_up: bool,
    trimmed: Option<Position>,
    next_beat: Option<Instant>,
    began: Instant,
    last_heard: Instant,
    /// The last time that the agent spoke or was given something new to do.
    last_active: Instant,
    ending: Option<Instant>,
    /// Why we ended it, which says more than how it then exited.
    fault: Option<ExitCause>,
}
