//! What every part of the simulation shares: chance, time, and the record of what happened.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use threadkeeper_journal::{StreamId, Timestamp};

use crate::audit::Audit;

pub const STREAM: StreamId = StreamId(1);
const START: Timestamp = Timestamp(1_800_000_000_000);

pub struct Env {
    pub rng: Rng,
    /// True time since the start, which is what Discord and timeouts go by.
    pub elapsed: Duration,
    /// How far the bridge's wall clock is off, in milliseconds.
    pub skew: i64,
    /// The faults have stopped.
    pub calm: bool,
    pub is_over_budget: bool,
    /// The commands of `/run` that have been started.
    pub ran: std::collections::BTreeSet<threadkeeper_journal::JobId>,
    pub audit: Audit,
    pub tree: crate::files::Tree,
    /// The tools that the agent has run since the world last looked.
    pub tools_run: Vec<u64>,
    pub totals: Totals,
    last_number: u64,
    tracing: bool,
}

impl Env {
    pub fn new(seed: u64, tracing: bool) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            elapsed: Duration::ZERO,
            skew: 0,
            calm: false,
            is_over_budget: false,
            ran: Default::default(),
            audit: Audit::default(),
            tree: Default::default(),
            tools_run: Vec::new(),
            totals: Totals::default(),
            last_number: 0,
            tracing,
        }
    }

    pub fn true_time(&self) -> Timestamp {
        START + self.elapsed
    }

    pub fn now(&self) -> Timestamp {
        Timestamp(self.true_time().0.saturating_add_signed(self.skew))
    }

    /// Greater than every earlier one. It names messages, tools and questions alike.
    pub fn number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.u32(..choices.len() as u32) as usize].clone()
    }

    /// Whether the fault `what` strikes now.
    pub fn strikes(&mut self, percent: u32, what: &'static str) -> bool {
        let strikes = !self.calm && self.chance(percent);
        if strikes {
            self.count(what);
        }
        strikes
    }

    pub fn count(&mut self, what: &'static str) {
        *self.totals.0.entry(what).or_default() += 1;
        self.trace(format_args!("({what})"));
    }

    pub fn trace(&self, line: fmt::Arguments<'_>) {
        if self.tracing {
            println!("{:>10.3} {line}", self.elapsed.as_secs_f64());
        }
    }
}

#[derive(Default)]
pub struct Totals(BTreeMap<&'static str, u64>);

impl Totals {
    pub fn add(&mut self, more: Self) {
        more.0.into_iter().for_each(|(what, count)| *self.0.entry(what).or_default() += count);
    }

    pub fn has(&self, what: &str) -> bool {
        self.0.contains_key(what)
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(what, count)| writeln!(f, "{count:>12}  {what}"))
    }
}
