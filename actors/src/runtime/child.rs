//! How a session owns its backend and its courier, and how they reach it.

use std::future::pending;

use async_trait::async_trait;
use ractor::{Actor, ActorCell, ActorId, ActorRef, SpawnErr};
use threadkeeper_journal::Term;

use crate::session::Command;
use crate::task::Task;

/// Whoever started a child, and no later generation of it.
#[async_trait]
pub(super) trait Parent: Send + Sync {
    /// Returns once the command is decided, which keeps a flood in the log and out of our memory. If it never
    /// will be, the child is about to be killed, and this does not return.
    async fn tell(&self, command: Command);
}

/// Dropping it kills the actor, at whichever await it has reached. So does the end of this host's lease.
pub(super) struct Child<M> {
    actor: ActorRef<M>,
    _lease: Task,
}

impl<M: ractor::Message> Child<M> {
    /// The `supervisor` hears of the actor's failure.
    pub async fn spawn<A: Actor<Msg = M>>(
        actor: A,
        arguments: A::Arguments,
        supervisor: Option<ActorCell>,
        term: Term,
    ) -> Result<Self, SpawnErr> {
        let (actor, _) = match supervisor {
            Some(supervisor) => Actor::spawn_linked(None, actor, arguments, supervisor).await?,
            None => Actor::spawn(None, actor, arguments).await?,
        };
        let cell = actor.get_cell();
        let _lease = Task::spawn(async move {
            term.limit(pending::<()>()).await;
            cell.kill();
        });
        Ok(Self { actor, _lease })
    }

    pub fn id(&self) -> ActorId {
        self.actor.get_id()
    }

    pub fn actor(&self) -> ActorRef<M> {
        self.actor.clone()
    }

    /// A child that has failed gets nothing. Its supervisor is about to hear why.
    pub fn send(&self, message: M) {
        let _ = self.actor.cast(message);
    }
}

impl<M> Drop for Child<M> {
    fn drop(&mut self) {
        self.actor.get_cell().kill();
    }
}
