//! This process as one of the hosts.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::term::End;
use super::{Profile, Roster, Term};
use crate::journal::blocking;
use crate::store::postgres::Postgres;
use crate::{Attachment, Error, Head, StreamId, Timestamp};

/// The part of a lease that its holder relies on. The rest allows for clocks that run at different
/// rates, and for a keeper to finish ending its agent.
const TRUSTED: f64 = 0.8;

pub struct Member {
    store: Arc<Postgres>,
    /// Tells a restart of this host from another host that was given the same name.
    installation: String,
    known: Mutex<(Term, Arc<Roster>)>,
}

impl Member {
    pub(crate) fn new(store: Arc<Postgres>, installation: String) -> Self {
        let known = Mutex::new((Term::until(End::after(Duration::ZERO)), Arc::default()));
        Self { store, installation, known }
    }

    pub fn name(&self) -> &str {
        self.store.host()
    }

    pub fn term(&self) -> Term {
        self.known().0.clone()
    }

    /// The hosts as of our latest renewal.
    pub fn roster(&self) -> Arc<Roster> {
        self.known().1.clone()
    }

    fn known(&self) -> MutexGuard<'_, (Term, Arc<Roster>)> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the lease, or extends it.
    pub async fn renew(&self, profile: Profile) -> Result<(), Error> {
        // Counted from before we ask, since the database counts from some time after that.
        let end = End::after(profile.lease.mul_f64(TRUSTED));
        let (store, installation) = (self.store.clone(), self.installation.clone());
        let roster = blocking(move || store.renew(&installation, &profile)).await?;
        let mut known = self.known();
        known.0.renew(end);
        known.1 = Arc::new(roster);
        Ok(())
    }

    /// Gives the lease up, so that the others need not wait for it to run out.
    pub async fn leave(&self) -> Result<(), Error> {
        self.known().0.renew(End::after(Duration::ZERO));
        let (store, installation) = (self.store.clone(), self.installation.clone());
        blocking(move || store.leave(&installation)).await
    }

    /// The threads that need an actor, and whose host is gone or about to change.
    pub async fn threads_to_tend(&self) -> Result<Vec<(StreamId, Head)>, Error> {
        let store = self.store.clone();
        blocking(move || store.threads_to_tend(Timestamp::now())).await
    }

    /// Copies attachments to where whichever host holds `stream` next can get them.
    pub(crate) async fn share(&self, stream: StreamId, files: Vec<Attachment>) -> Result<(), Error> {
        if files.is_empty() {
            return Ok(());
        }
        let store = self.store.clone();
        blocking(move || store.share(stream, &files)).await
    }

    pub(crate) async fn fetch(&self, stream: StreamId) -> Result<(), Error> {
        let store = self.store.clone();
        blocking(move || store.fetch(stream)).await
    }
}
