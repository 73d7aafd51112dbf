//! The faults that strike between steps. Those that strike within one are with the disk, the agent and Discord.

use std::time::Duration;

use threadkeeper_actors::SendError;
use threadkeeper_actors::session::Command;
use threadkeeper_journal::Dismissal;

use crate::world::World;

pub type Fault = (&'static str, fn(&mut World));

pub const FAULTS: [Fault; 14] = [
    ("fault: bridge killed", World::kill_bridge),
    ("fault: bridge killed", World::kill_bridge),
    ("fault: bridge killed", |world| {
        world.kill_bridge();
        let outage = world.env.pick(&[3, 15, 7 * 60]);
        world.pass(Duration::from_mins(outage));
    }),
    ("fault: keeper killed", |world| world.keeper.iter_mut().for_each(|keeper| keeper.alive = false)),
    ("fault: agent killed", |world| world.agent().into_iter().for_each(|agent| agent.exited = true)),
    ("fault: power lost", |world| {
        world.kill_bridge();
        world.keeper.iter_mut().for_each(|keeper| keeper.lose_power(&mut world.env));
    }),
    ("fault: actor turned zombie", World::usurp),
    ("fault: actor turned zombie", World::usurp),
    ("fault: gateway went silent", |world| world.ingress.connected = false),
    ("fault: clock jumped", |world| world.env.skew += world.env.pick(&[-600, -2, 2, 600]) * 60_000),
    ("fault: disk stayed full", |world| {
        world.disk.full_until = world.env.elapsed + Duration::from_secs(world.env.pick(&[5, 60, 900]))
    }),
    ("fault: everything stalled", |world| {
        let stall = world.env.pick(&[1, 3, 40]);
        world.pass(Duration::from_mins(stall));
    }),
    ("fault: agent dismissed", |world| {
        let why = world.env.pick(&[Dismissal::Evicted, Dismissal::Shutdown]);
        world.tell(Command::Dismiss(why));
    }),
    ("fault: agent spoke unprompted", |world| {
        let agent = world.keeper.as_mut().and_then(|keeper| keeper.agent.as_mut());
        agent.into_iter().for_each(|agent| agent.remark(&mut world.env));
    }),
];

impl World {
    /// Rare, since nothing of interest can follow it.
    pub fn maybe_delete_thread(&mut self) {
        if self.env.strikes(5, "fault: thread deleted") {
            self.discord.deleted = true;
            self.tell(Command::ThreadDeleted);
        }
    }

    fn kill_bridge(&mut self) {
        self.unload();
        self.bury_zombie();
        self.ingress.crash();
        // A new bridge knows only what the index says.
        self.must_reload = false;
    }

    /// A new actor claims the stream, and the old one does not know.
    fn usurp(&mut self) {
        self.bury_zombie();
        self.zombie = self.actor.take();
        let _ = self.load();
        if self.zombie.as_ref().is_some_and(|zombie| zombie.generation == self.disk.head.generation) {
            self.bury_zombie();
        }
    }

    pub fn bury_zombie(&mut self) {
        if let (Some(zombie), Some(keeper)) = (self.zombie.take(), &mut self.keeper) {
            keeper.hang_up(zombie.generation);
        }
    }

    /// It follows its keeper and writes to it, until it tries to append and learns what it is.
    pub fn zombie_stirs(&mut self) -> bool {
        let Some(zombie) = &mut self.zombie else { return false };
        if zombie.backend.as_mut().is_some_and(|backend| backend.step(&mut self.keeper, true, &mut self.env))
        {
            return true;
        }
        let overheard = self.ingress.inbox.front().map(|input| input.request.clone().into());
        let Some(command) = zombie.take_news().or_else(|| zombie.take_sent()).or(overheard) else {
            return false;
        };
        let result = zombie.execute((None, command), (&self.policy, true), &mut self.disk, &mut self.env);
        if let Err(SendError::Journal(_)) = result {
            self.bury_zombie();
        }
        true
    }
}
