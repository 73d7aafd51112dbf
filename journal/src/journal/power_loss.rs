//! The real store on a disk that fails, and that drops or tears whatever was not synced.

use std::io;
use std::ops::Bound;
use std::sync::Mutex;

use redb::{BackendError, StorageBackend};

use super::tests::{STREAM, said, say};
use super::*;

const SECTOR: usize = 512;

#[derive(Clone, Debug, Default)]
struct Disk(Arc<Mutex<Platter>>);

#[derive(Debug, Default)]
struct Platter {
    synced: Vec<u8>,
    cached: Vec<u8>,
    /// Once this runs out, every write and sync fails.
    calls_left: Option<u32>,
}

impl Disk {
    fn formatted() -> Self {
        let disk = Self::default();
        disk.store().unwrap().commit(&mut std::iter::empty()).unwrap();
        disk
    }

    fn store(&self) -> Result<Arc<dyn Store>, Error> {
        Ok(Arc::new(embedded::Embedded::new(embedded::builder().create_with_backend(self.clone())?)))
    }

    fn journal(&self) -> Journal {
        let disk = self.clone();
        Journal::start(None, move |_| disk.store()).unwrap()
    }

    fn fail_after(&self, calls: Option<u32>) {
        self.0.lock().unwrap().calls_left = calls;
    }

    /// What the next boot finds: each unsynced sector, and a change of length, survives by chance.
    fn after_power_loss(&self, rng: &mut fastrand::Rng, survival: f32) -> Self {
        let platter = self.0.lock().unwrap();
        let mut found = platter.synced.clone();
        if rng.f32() < survival {
            found.resize(platter.cached.len(), 0);
        }
        for (old, new) in found.chunks_mut(SECTOR).zip(platter.cached.chunks(SECTOR)) {
            if old != new && old.len() == new.len() && rng.f32() < survival {
                old.copy_from_slice(new);
            }
        }
        Self(Arc::new(Mutex::new(Platter { synced: found.clone(), cached: found, calls_left: None })))
    }

    fn modify(&self, change: impl FnOnce(&mut Platter)) -> Result<(), BackendError> {
        let mut platter = self.0.lock().unwrap();
        if platter.calls_left == Some(0) {
            return Err(BackendError::Io(io::ErrorKind::StorageFull.into()));
        }
        platter.calls_left = platter.calls_left.map(|calls| calls - 1);
        change(&mut platter);
        Ok(())
    }
}

/// Nobody else uses this disk, so every lock is free.
macro_rules! free_locks {
    ($($name:ident -> $kind:ty = $answer:expr;)+) => {$(
        fn $name(&self, _: Bound<u64>, _: Bound<u64>) -> Result<$kind, BackendError> {
            Ok($answer)
        }
    )+};
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().unwrap().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let platter = self.0.lock().unwrap();
        let bytes = platter.cached.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or_else(|| BackendError::Io(io::ErrorKind::UnexpectedEof.into()))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.modify(|platter| platter.cached.resize(len as usize, 0))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.modify(|platter| platter.synced.clone_from(&platter.cached))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.modify(|platter| platter.cached[offset as usize..][..data.len()].copy_from_slice(data))
    }

    free_locks! {
        try_lock_range -> bool = true;
        try_lock_shared_range -> bool = true;
        query_lock_range -> bool = false;
        lock_range -> () = ();
        lock_shared_range -> () = ();
        unlock_range -> () = ();
    }
}

/// Appends until the disk fails, and returns what was acknowledged.
async fn fill(journal: &Journal) -> Vec<String> {
    let mut acknowledged = Vec::new();
    let mut head = journal.claim(STREAM).await;
    while let Ok(current) = head {
        let text = format!("{} ", acknowledged.len()).repeat(300);
        head = journal.append(say(&current, &text)).await;
        acknowledged.extend(head.is_ok().then_some(text));
    }
    acknowledged
}

#[tokio::test]
async fn every_acknowledged_event_survives_power_loss_at_any_write() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut most = 0;
    for calls in 0..200 {
        let disk = Disk::formatted();
        let journal = disk.journal();
        disk.fail_after(Some(calls));
        let acknowledged = fill(&journal).await;
        most = most.max(acknowledged.len());
        for survival in [0.0, 0.5, 1.0] {
            let found = disk.after_power_loss(&mut rng, survival).journal().read(said).await.unwrap();
            assert!(found.starts_with(&acknowledged), "lost events after {calls} calls at {survival}");
            assert!(found.len() <= acknowledged.len() + 1, "only the commit in flight may appear besides");
        }
    }
    assert!(most >= 10, "the power must fail across many commits, not {most}");
}

#[tokio::test]
async fn service_resumes_once_a_full_disk_has_room() {
    let disk = Disk::formatted();
    let journal = disk.journal();
    disk.fail_after(Some(60));
    let acknowledged = fill(&journal).await;
    assert!(matches!(journal.claim(STREAM).await, Err(Error::Storage(_))));

    disk.fail_after(None);
    let head = journal.claim(STREAM).await.unwrap();
    journal.append(say(&head, "room again")).await.unwrap();

    let found = journal.read(said).await.unwrap();
    assert!(found.starts_with(&acknowledged));
    assert_eq!(found.last().unwrap(), "room again");
}
