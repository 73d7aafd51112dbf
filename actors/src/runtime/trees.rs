//! One writer to a working tree: first come, first served.

use std::path::{Path, PathBuf};

use threadkeeper_journal::{Error, Holder, Reader, StreamId, Timestamp};
use tokio::sync::watch;

/// A thread has at most one claim. It outlasts the thread's actor, as the turn that it stands for does.
#[derive(Default)]
pub(super) struct Trees(watch::Sender<Vec<Claim>>);

#[derive(PartialEq)]
struct Claim {
    by: Holder,
    tree: PathBuf,
    /// Otherwise it waits, behind those that come earlier in the list.
    is_held: bool,
}

impl Trees {
    /// With what the journal shows to be held on `host`, so that no thread takes a tree whose holder has yet to load.
    pub fn recover(reader: &Reader, host: Option<&str>) -> Result<Self, Error> {
        let claim = |thread| {
            let summary = reader.head(thread).ok()??.summary;
            let is_here = summary.placement.zip(host).is_none_or(|(placement, here)| placement.host == here);
            Some(Claim {
                by: Holder { thread, title: summary.title },
                tree: summary.tree.filter(|_| is_here)?,
                is_held: true,
            })
        };
        Ok(Self(watch::Sender::new(reader.wakes(Timestamp(0))?.0.into_iter().filter_map(claim).collect())))
    }

    /// Takes `tree`, whoever else has it.
    pub fn hold(&self, by: &Holder, tree: &Path) {
        let claim = Claim { by: by.clone(), tree: tree.into(), is_held: true };
        if !self.0.borrow().contains(&claim) {
            self.put(claim);
        }
    }

    pub fn release(&self, thread: StreamId) {
        self.0
            .send_if_modified(|claims| claims.extract_if(.., |claim| claim.by.thread == thread).count() > 0);
    }

    /// Goes to the end of the line, even if it had the tree. The error names who is ahead.
    pub fn join_line(&self, by: &Holder, tree: &Path) -> Result<(), Holder> {
        self.put(Claim { by: by.clone(), tree: tree.into(), is_held: false });
        self.take_if_first(by.thread)
    }

    pub async fn wait(&self, thread: StreamId) {
        let mut changes = self.0.subscribe();
        while self.take_if_first(thread).is_err() && changes.changed().await.is_ok() {}
    }

    fn put(&self, claim: Claim) {
        self.0.send_modify(|claims| {
            claims.retain(|other| other.by.thread != claim.by.thread);
            claims.push(claim);
        });
    }

    fn take_if_first(&self, thread: StreamId) -> Result<(), Holder> {
        let mut result = Ok(());
        // Nobody waits for a tree to be taken, so nobody is woken.
        self.0.send_if_modified(|claims| {
            let Some(place) = claims.iter().position(|claim| claim.by.thread == thread) else { return false };
            let rivals =
                || claims.iter().enumerate().filter(|(at, it)| *at != place && it.tree == claims[place].tree);
            match rivals().find(|(_, it)| it.is_held).or_else(|| rivals().find(|(at, _)| *at < place)) {
                Some((_, ahead)) => result = Err(ahead.by.clone()),
                None => claims[place].is_held = true,
            }
            false
        });
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_with_more_to_do_lets_one_that_waits_go_first() {
        let (trees, tree) = (Trees::default(), Path::new("/shop"));
        let [a, b, c] = [1, 2, 3].map(|id| Holder { thread: StreamId(id), title: String::new() });
        assert_eq!(trees.join_line(&a, tree), Ok(()));
        assert_eq!(trees.join_line(&b, tree), Err(a.clone()));
        assert_eq!(trees.join_line(&c, Path::new("/blog")), Ok(()));
        assert_eq!(trees.join_line(&a, tree), Err(b.clone()));
        assert_eq!(trees.take_if_first(b.thread), Ok(()));
        trees.release(b.thread);
        assert_eq!(trees.take_if_first(a.thread), Ok(()));
    }
}
