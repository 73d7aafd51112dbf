//! An actor with one long job.
//!
//! ractor's mailboxes are unbounded. A backend or a courier only ever needs the latest word from its
//! session, so it takes that from a watch channel, and is an actor for the sake of supervision.

use std::pin::Pin;

use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SpawnErr};

type Job = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Dropping it kills the actor, at whichever await it has reached.
pub(super) struct Child(ActorCell);

impl Child {
    pub async fn spawn(
        parent: ActorCell,
        job: impl Future<Output = ()> + Send + 'static,
    ) -> Result<Self, SpawnErr> {
        let (actor, _) = Actor::spawn_linked(None, Worker, Box::pin(job), parent).await?;
        Ok(Self(actor.get_cell()))
    }

    pub fn id(&self) -> ActorId {
        self.0.get_id()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.0.kill();
    }
}

struct Worker;

impl Actor for Worker {
    type Msg = ();
    type State = Option<Job>;
    type Arguments = Job;

    async fn pre_start(&self, _: ActorRef<()>, job: Job) -> Result<Self::State, ActorProcessingErr> {
        Ok(Some(job))
    }

    async fn post_start(&self, _: ActorRef<()>, job: &mut Self::State) -> Result<(), ActorProcessingErr> {
        if let Some(job) = job.take() {
            job.await;
        }
        Ok(())
    }
}
