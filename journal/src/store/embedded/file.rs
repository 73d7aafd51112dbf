//! The writer's hold on the journal's file, through damage and deletion.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use redb::Database;

use super::{Embedded, builder, check, create, heads_in, open_to_read, path, repair, retrying};
use crate::Error;

pub(crate) struct JournalFile {
    data_dir: PathBuf,
    /// The file that was last opened. While this lasts, so do its bytes, whatever becomes of its name.
    held: Mutex<File>,
}

impl JournalFile {
    pub fn new(data_dir: &Path) -> Result<Self, Error> {
        if !path(data_dir).exists() {
            create(data_dir, |_| Ok(()))?;
        }
        Ok(Self { data_dir: data_dir.to_owned(), held: Mutex::new(File::open(path(data_dir))?) })
    }

    /// Also says whether a repair has just lost receipts.
    ///
    /// A damaged page can be one that every commit needs, and nobody may be there to repair it. But a start on a file
    /// whose threads cannot even be listed is left to a person, since a backup may hold far more.
    pub fn open(&self, is_suspect: bool) -> Result<(Embedded<Database>, bool), Error> {
        let (data_dir, mut has_lost_receipts) = (&self.data_dir, false);
        if !is_suspect {
            match self.open_as_it_is() {
                Err(Error::Damaged(_))
                    if open_to_read(data_dir, &builder()).and_then(|db| db.read(heads_in)).is_ok() => {}
                opened => return Ok((opened?, false)),
            }
        }
        if path(data_dir).exists() && !check(data_dir)?.is_empty() {
            let (salvage, kept) = repair(data_dir)?;
            let threads: Vec<_> = salvage.losses.iter().map(|loss| loss.stream.0).collect();
            tracing::error!(?threads, kept = %kept.display(), "the journal was damaged, and has been repaired");
            has_lost_receipts = salvage.lost_receipts;
        }
        Ok((self.open_as_it_is()?, has_lost_receipts))
    }

    fn open_as_it_is(&self) -> Result<Embedded<Database>, Error> {
        let (path, mut held) =
            (path(&self.data_dir), self.held.lock().unwrap_or_else(PoisonError::into_inner));
        if !path.exists() {
            let mut copy = tempfile::NamedTempFile::new_in(&self.data_dir)?;
            held.rewind().and_then(|()| std::io::copy(&mut *held, &mut copy))?;
            copy.as_file().sync_all()?;
            copy.persist(&path).map_err(|error| error.error)?;
            File::open(&self.data_dir)?.sync_all()?;
        }
        *held = File::open(&path)?;
        let home = Some((self.data_dir.clone(), held.metadata()?.ino()));
        Ok(Embedded { db: Some(retrying(|| builder().open(&path))?), home })
    }
}
