//! A keeper process around the real [`Rules`]. A position is a count of log entries.

use std::collections::VecDeque;
use std::time::Duration;

use threadkeeper_actors::agent::{Launch, Line, Write};
use threadkeeper_actors::keeper::{Contact, Request, Rules, log::Entry};
use threadkeeper_journal::{ExitCause, Generation, KeeperId, Position};

use crate::agent::Agent;
use crate::env::Env;

const DETACH_GRACE: Duration = Duration::from_mins(10);

pub struct Keeper {
    pub id: KeeperId,
    pub launch: Launch,
    /// It outlives a keeper that is killed, until a bridge sweeps it away.
    pub agent: Option<Agent>,
    pub alive: bool,
    log: Vec<Entry>,
    trimmed: Position,
    rules: Rules,
    bridge: Option<Client>,
    callers: Vec<Client>,
    alone_since: Duration,
}

struct Client {
    generation: Generation,
    position: Position,
    /// What is in the socket can still be read after its sender has died.
    requests: VecDeque<Request>,
    hung_up: bool,
}

impl Keeper {
    pub fn spawn(id: KeeperId, launch: Launch, env: &mut Env) -> Self {
        Self {
            id,
            launch,
            agent: Some(Agent::new(env)),
            alive: true,
            log: Vec::new(),
            trimmed: Position(0),
            rules: Rules::default(),
            bridge: None,
            callers: Vec::new(),
            alone_since: env.elapsed,
        }
    }

    pub fn connect(&mut self, generation: Generation, position: Position) {
        self.callers.push(Client { generation, position, requests: VecDeque::new(), hung_up: false });
    }

    pub fn hang_up(&mut self, generation: Generation) {
        self.client(generation).into_iter().for_each(|client| client.hung_up = true);
    }

    pub fn send(&mut self, generation: Generation, request: Request) {
        self.client(generation).into_iter().for_each(|client| client.requests.push_back(request.clone()));
    }

    fn client(&mut self, generation: Generation) -> Option<&mut Client> {
        self.bridge.iter_mut().chain(&mut self.callers).find(|client| client.generation == generation)
    }

    pub fn contact(&self, generation: Generation) -> Contact {
        let is_ours = |client: &Client| self.alive && client.generation == generation;
        if self.bridge.iter().any(is_ours) {
            Contact::Attached
        } else if self.callers.iter().any(is_ours) {
            Contact::Connecting
        } else {
            Contact::Gone
        }
    }

    pub fn read(&self, from: Position, most: usize) -> Vec<(Position, Entry)> {
        let entries = self.log.get(from.0 as usize..).filter(|_| from >= self.trimmed).unwrap_or_default();
        (from.0 + 1..).map(Position).zip(entries.iter().cloned()).take(most).collect()
    }

    fn end(&self) -> Position {
        Position(self.log.len() as u64)
    }

    /// The log is never synced, so any amount of it can go.
    pub fn lose_power(&mut self, env: &mut Env) {
        (self.alive, self.agent) = (false, None);
        self.log.truncate(self.log.len().saturating_sub(env.pick(&[0, 1, 2, 5, usize::MAX])));
        env.audit.log_cut(self.id, self.end());
    }

    /// False if it has nothing to do.
    pub fn step(&mut self, env: &mut Env) -> bool {
        if !self.alive {
            return false;
        }
        if self.bridge.is_none() && env.elapsed >= self.alone_since + DETACH_GRACE {
            env.count("keeper: abandoned");
            self.finish(ExitCause::Abandoned {}, env);
            return true;
        }
        let chores = [Self::hear_agent, Self::serve_bridge, Self::greet_caller];
        chores.iter().cycle().skip(env.pick(&[0, 1, 2])).take(chores.len()).any(|chore| chore(self, env))
    }

    fn hear_agent(&mut self, env: &mut Env) -> bool {
        let agent = self.agent.as_mut().expect("a live keeper has its agent");
        match agent.stdout.pop_front() {
            Some((line, fact)) => {
                env.trace(format_args!("keeper {} < {line}", self.id));
                self.log.push(Entry::Heard(line.into()));
                fact.inspect(|fact| env.audit.logged(self.id, self.end(), *fact));
            }
            None if agent.exited => self.finish(ExitCause::Exited { code: 1 }, env),
            None => return false,
        }
        true
    }

    fn greet_caller(&mut self, env: &mut Env) -> bool {
        if self.callers.is_empty() {
            return false;
        }
        let caller = self.callers.swap_remove(env.rng.u32(..self.callers.len() as u32) as usize);
        if !self.rules.admits(caller.generation) {
            env.count("keeper: older generations refused");
        } else if (self.trimmed..=self.end()).contains(&caller.position) {
            env.trace(format_args!("keeper {} serves generation {}", self.id, caller.generation));
            self.bridge = Some(caller);
        }
        true
    }

    fn serve_bridge(&mut self, env: &mut Env) -> bool {
        let Some(bridge) = &mut self.bridge else { return false };
        match bridge.requests.pop_front() {
            Some(Request::Write { key, line }) => {
                if env.strikes(3, "fault: write offered twice") {
                    bridge.requests.push_front(Request::Write { key: key.clone(), line: line.clone() });
                }
                self.write(Write { key, line }, env);
            }
            Some(Request::Attach { .. }) => unreachable!("connecting stands for it"),
            Some(Request::Trim { position }) => {
                self.rules.trim(position);
                self.trimmed = self.trimmed.max(position);
            }
            Some(Request::End {}) => self.finish(ExitCause::Ended {}, env),
            None if bridge.hung_up => (self.bridge, self.alone_since) = (None, env.elapsed),
            None => return false,
        }
        true
    }

    fn write(&mut self, Write { key, line }: Write, env: &mut Env) {
        if !self.rules.claims(&key, self.end()) {
            return env.count("keeper: repeats stopped by a key");
        }
        env.trace(format_args!("keeper {} > {key} {line:?}", self.id));
        let logged = if let Line::Frame(frame) = &line { frame.clone().into() } else { Vec::new() };
        self.log.push(Entry::Wrote { key, line: logged });
        if let (Line::Frame(frame) | Line::Secret(frame), Some(agent)) = (line, &mut self.agent) {
            agent.stdin.push_back(frame);
        }
    }

    fn finish(&mut self, cause: ExitCause, env: &Env) {
        env.trace(format_args!("keeper {} ends: {cause:?}", self.id));
        (self.alive, self.agent) = (false, None);
        self.log.push(Entry::Exited(cause.into()));
    }
}
