//! The backend's loop around the real [`Link`], cut into steps wherever production awaits.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use threadkeeper_actors::Link;
use threadkeeper_actors::agent::{Intent, Launch, Signal};
use threadkeeper_actors::session::AgentNews;
use threadkeeper_journal::{Exit, ExitCause, Files, Generation, Handshake, KeeperId, Position};

use crate::env::Env;
use crate::keeper::{Contact, Keeper, Request};

pub const START_TIMEOUT: Duration = Duration::from_secs(90);
/// No prompt has an attachment, so nothing is ever read from here.
static FILES: LazyLock<Files> = LazyLock::new(|| Files::new(Path::new("")));

#[derive(Default, PartialEq)]
pub struct Want {
    pub intent: Intent,
    pub segment: Position,
    pub end: bool,
}

pub struct Backend {
    pub keeper: KeeperId,
    /// It does nothing more until the session has taken this.
    pub news: Option<AgentNews>,
    generation: Generation,
    want: Want,
    phase: Phase,
}

pub enum Phase {
    Spawn(Box<Launch>),
    Reattach(Option<Handshake>),
    Follow(Box<Run>),
    Over,
}

pub struct Run {
    link: Link,
    position: Position,
    began: Duration,
    caught_up: bool,
    trimmed: Option<Position>,
    ending: bool,
    fault: Option<ExitCause>,
    /// The log or the session has something new, and the lull that follows it has yet to be noticed.
    woken: bool,
    awaits_lull: bool,
}

impl Backend {
    pub fn new(keeper: KeeperId, generation: Generation, phase: Phase) -> Self {
        Self { keeper, news: None, generation, want: Want::default(), phase }
    }

    pub fn want(&mut self, want: Want) {
        if let Phase::Follow(run) = &mut self.phase {
            run.woken |= self.want != want;
        }
        self.want = want;
    }

    pub fn is_starting(&self) -> bool {
        matches!(&self.phase, Phase::Follow(run) if !run.link.is_ready())
    }

    /// A zombie may read, attach and write, but it starts and kills no process.
    pub fn step(&mut self, home: &mut Option<Keeper>, is_zombie: bool, env: &mut Env) -> bool {
        if self.news.is_some() {
            return false;
        }
        let keeper = home.as_mut().filter(|keeper| keeper.id == self.keeper);
        let exit = match (&mut self.phase, keeper) {
            (Phase::Over, _) => return false,
            (Phase::Spawn(_), _) if self.want.end || is_zombie => ExitCause::Ended {}.into(),
            (Phase::Spawn(launch), _) => {
                let launch = *launch.clone();
                assert!(home.iter().all(|old| old.agent.is_none()), "orphaned: two agents in one thread");
                self.follow(home.insert(Keeper::spawn(self.keeper, launch, env)), None, env);
                return true;
            }
            (Phase::Reattach(handshake), Some(keeper)) => {
                let handshake = handshake.take();
                self.follow(keeper, handshake, env);
                return true;
            }
            (Phase::Reattach(_) | Phase::Follow(_), None) => ExitCause::KeeperLost {}.into(),
            (Phase::Follow(run), Some(keeper)) => {
                let acted = run.act(&mut self.want, keeper, self.generation, env);
                let contact = keeper.contact(self.generation);
                if run.link.exit().is_none() && run.read(&self.want.intent, keeper, &mut self.news, env) {
                    return true;
                } else if run.link.exit().is_some() || contact == Contact::Gone {
                    run.exit((!is_zombie).then_some(keeper))
                } else if contact == Contact::Attached && !run.caught_up {
                    (run.caught_up, run.woken, self.news) = (true, true, Some(AgentNews::Attached));
                    return true;
                } else {
                    return acted;
                }
            }
        };
        (self.phase, self.news) = (Phase::Over, Some(AgentNews::Gone(exit)));
        true
    }

    fn follow(&mut self, keeper: &mut Keeper, handshake: Option<Handshake>, env: &Env) {
        keeper.connect(self.generation, self.want.segment);
        self.phase = Phase::Follow(Box::new(Run {
            link: Link::new(self.keeper, keeper.launch.clone(), handshake),
            position: self.want.segment,
            began: env.elapsed,
            caught_up: false,
            trimmed: None,
            ending: false,
            fault: None,
            woken: true,
            awaits_lull: false,
        }));
    }
}

impl Run {
    /// False at the end of the log.
    fn read(
        &mut self,
        intent: &Intent,
        keeper: &Keeper,
        news: &mut Option<AgentNews>,
        env: &mut Env,
    ) -> bool {
        let entries = keeper.read(self.position, env.pick(&[1, 3, 100, 100]));
        let Some((position, _)) = entries.last() else { return false };
        (self.position, self.woken, self.awaits_lull) = (*position, true, true);
        let report = self.link.read(entries, intent);
        for (_, signal) in &report.signals {
            if let Signal::CannotStart { cause } = signal {
                self.fault.get_or_insert(cause.clone());
            }
        }
        // The actor journals nothing for streamed text.
        let is_news = report.signals.iter().any(|(_, signal)| !matches!(signal, Signal::Text { .. }));
        *news = is_news.then_some(AgentNews::Output(report));
        true
    }

    fn act(&mut self, want: &mut Want, keeper: &mut Keeper, generation: Generation, env: &Env) -> bool {
        if !self.link.is_ready() && env.elapsed >= self.began + START_TIMEOUT {
            self.fault.get_or_insert(ExitCause::HandshakeTimedOut {});
        }
        if want.end || self.fault.is_some() {
            let is_first = !std::mem::replace(&mut self.ending, true);
            return is_first.then(|| keeper.send(generation, Request::End)).is_some();
        }
        if !self.caught_up || !(self.woken || self.awaits_lull) {
            return false;
        }
        want.intent.quiet = !std::mem::take(&mut self.woken);
        self.awaits_lull &= !want.intent.quiet;
        if self.trimmed.replace(want.segment) != Some(want.segment) {
            keeper.send(generation, Request::Trim(want.segment));
        }
        for write in self.link.due(&want.intent, &FILES) {
            keeper.send(generation, Request::Write(write));
        }
        want.intent.quiet = false;
        true
    }

    fn exit(&mut self, sweep: Option<&mut Keeper>) -> Exit {
        if let Some(keeper) = sweep.filter(|_| self.link.exit().is_none()) {
            assert!(!keeper.alive, "cut short: the bridge took a live keeper for dead, and killed its agent");
            keeper.agent = None;
        }
        let logged = self.link.exit().map(|exit| exit.cause.clone());
        self.fault.take().or(logged).unwrap_or(ExitCause::KeeperLost {}).into()
    }
}
