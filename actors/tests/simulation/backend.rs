//! The real follower, between the model of a keeper and the session, in steps that end wherever production awaits.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use threadkeeper_actors::agent::{Launch, Signal};
use threadkeeper_actors::driver::{DesiredState, Follower, ProtocolRunner};
use threadkeeper_actors::session::{AgentNews, Policy};
use threadkeeper_journal::{
    Ask, ExitCause, Files, Generation, Handshake, KeeperId, Part, PartOption, Position,
};

use crate::env::Env;
use crate::keeper::Keeper;
use crate::renderer::named;

/// No prompt has an attachment, so nothing is ever read from here.
static FILES: LazyLock<Files> = LazyLock::new(|| Files::new(Path::new("")));

pub struct Backend {
    pub keeper: KeeperId,
    /// It does nothing more until the session has taken this.
    pub news: Option<AgentNews>,
    generation: Generation,
    policy: Policy,
    desired: DesiredState,
    phase: Phase,
}

pub enum Phase {
    Spawn(Box<Launch>),
    Reattach(Option<Handshake>),
    Follow(Box<Attachment>),
    Over,
}

pub struct Attachment {
    follower: Follower,
    position: Position,
    began: Duration,
}

impl Backend {
    pub fn new(keeper: KeeperId, generation: Generation, policy: Policy, phase: Phase) -> Self {
        Self { keeper, news: None, generation, policy, desired: DesiredState::default(), phase }
    }

    pub fn desire(&mut self, desired: DesiredState, env: &Env) {
        if let Phase::Follow(it) = &mut self.phase
            && self.desired != desired
        {
            it.follower.desire(desired.clone(), env.elapsed - it.began);
        }
        self.desired = desired;
    }

    pub fn time_to_alarm(&self, env: &Env) -> Option<Duration> {
        let Phase::Follow(it) = &self.phase else { return None };
        it.follower.next_alarm(env.elapsed - it.began).map(|at| it.began + at - env.elapsed)
    }

    /// A zombie may read, attach and write, but it starts and kills no process.
    pub fn step(&mut self, dir: &mut Option<Keeper>, is_zombie: bool, env: &mut Env) -> bool {
        if self.news.is_some() {
            return false;
        }
        let keeper = dir.as_mut().filter(|keeper| keeper.id == self.keeper);
        let exit = match (&mut self.phase, keeper) {
            (Phase::Over, _) => return false,
            (Phase::Spawn(_), _) if self.desired.end || is_zombie => ExitCause::Ended {}.into(),
            (Phase::Spawn(launch), _) => {
                let launch = *launch.clone();
                assert!(dir.iter().all(|old| old.agent.is_none()), "orphaned: two agents in one thread");
                self.attach(dir.insert(Keeper::spawn(self.keeper, launch, env)), None, env);
                return true;
            }
            (Phase::Reattach(handshake), Some(keeper)) => {
                let handshake = handshake.take();
                self.attach(keeper, handshake, env);
                return true;
            }
            (Phase::Reattach(_) | Phase::Follow(_), None) => ExitCause::KeeperLost {}.into(),
            (Phase::Follow(it), Some(keeper)) if it.follower.is_over() => {
                if !is_zombie && !it.follower.has_last_word() {
                    assert!(!keeper.alive, "cut short: the bridge took a live keeper for dead");
                    keeper.agent = None;
                }
                it.follower.exit()
            }
            (Phase::Follow(it), Some(keeper)) => {
                if it.follower.gives_up(env.elapsed - it.began) && !is_zombie {
                    env.count("keeper: killed for being late to end");
                    (keeper.alive, keeper.agent) = (false, None);
                }
                return it.step(keeper, self.generation, &mut self.news, env);
            }
        };
        (self.phase, self.news) = (Phase::Over, Some(AgentNews::Gone(exit)));
        true
    }

    fn attach(&mut self, keeper: &mut Keeper, handshake: Option<Handshake>, env: &Env) {
        let position = self.desired.segment;
        keeper.connect(self.generation, position);
        let runner = ProtocolRunner::new(self.keeper, keeper.launch.clone(), handshake);
        let follower = Follower::new(runner, self.desired.clone(), &self.policy, false);
        self.phase = Phase::Follow(Box::new(Attachment { follower, position, began: env.elapsed }));
    }
}

impl Attachment {
    /// False if there was nothing to do.
    fn step(
        &mut self,
        keeper: &mut Keeper,
        generation: Generation,
        news: &mut Option<AgentNews>,
        env: &mut Env,
    ) -> bool {
        let (now, contact) = (env.elapsed - self.began, keeper.contact(generation));
        let requests = self.follower.requests(&FILES, now);
        let has_acted = !requests.is_empty();
        requests.into_iter().for_each(|request| keeper.send(generation, request));
        let entries = keeper.read(self.position, env.pick(&[1, 3, 100, 100]));
        let Some((position, _)) = entries.last() else {
            *news = self.follower.reach_end(contact, now);
            return has_acted || news.is_some() || self.follower.is_over();
        };
        self.position = *position;
        *news = self.follower.read(entries, now).map(with_asides);
        true
    }
}

/// ACP has no question that the agent does not wait for, so a tool whose title is a question stands for one.
fn with_asides(mut news: AgentNews) -> AgentNews {
    let AgentNews::Output(report) = &mut news else { return news };
    for (_, signal) in &mut report.signals {
        if let Signal::ToolStarted { title, .. } = signal
            && named(title, "q").next().is_some()
        {
            let options =
                ["x", "y"].map(|label| PartOption { label: label.into(), ..PartOption::default() }).into();
            let parts = vec![Part { text: title.clone(), options, ..Part::default() }];
            *signal = Signal::Asked { request: None, ask: Ask::Form { parts } };
        }
    }
    news
}
