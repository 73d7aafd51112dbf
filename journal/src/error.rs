use std::io;
use std::path::PathBuf;

use crate::{Damage, Seq, StreamId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "{0} is in use by another running bridge, so nothing was changed\n\
         help: end that bridge with `threadkeeper stop`, or give this one its own `data_dir`"
    )]
    InUse(PathBuf),
    #[error(
        "there is no journal in {0}\n\
         help: one appears when `threadkeeper serve` or `chat` first runs; if it has, pass the same `--config`"
    )]
    Missing(PathBuf),
    #[error("the stream has moved on since this writer read it")]
    Fenced,
    #[error("that input was already handled")]
    Duplicate,
    #[error("{} of thread {stream} {damage}{}", part(.seq, .damage), help(.damage))]
    Unreadable { stream: StreamId, seq: Seq, damage: Damage },
    /// The file itself, and no one thread, is at fault.
    #[error("the journal is damaged: {0}\nhelp: {WAYS_BACK}")]
    Damaged(String),
    #[error("the journal is not empty, so nothing was changed")]
    NotEmpty,
    #[error("two rows have the same key, so nothing was changed")]
    RepeatedRow,
    #[error(
        "`journal.url` cannot be used: {0}\nhelp: it looks like postgres://USER:PASSWORD@SERVER/DATABASE"
    )]
    BadUrl(String),
    #[error(
        "the database has had {0} migrations, more than this version of Threadkeeper knows\n\
         help: upgrade this host to the version that the others run"
    )]
    NewerSchema(usize),
    #[error(
        "the journal was restored or imported since this process opened it\n\
         help: start it again, which ends its agents and takes up the journal as it is now"
    )]
    Replaced,
    #[error(
        "another running host is named `{0}`\n\
         help: give this one its own `host.name`; if it replaces that one, wait for the old lease to run out"
    )]
    NameTaken(String),
    #[error("the thread lives on host `{0}`, so nothing was changed\nhelp: do this on that host")]
    Elsewhere(String),
    #[error(
        "host `{0}` is running, so nothing was changed\nhelp: run `threadkeeper stop` on every host first"
    )]
    HostRunning(String),
    #[error(
        "host `{0}` or its agents may still be running, so nothing was changed\n\
         help: stop it, and try again once its `recovery.detach_grace` has passed"
    )]
    NotLongGone(String),
    /// Nothing was acknowledged, but a failed commit may be on disk all the same: reload to find out.
    #[error("the journal's storage failed: {0}")]
    Storage(String),
}

pub const WAYS_BACK: &str =
    "`threadkeeper journal repair` saves all that can be read, and `journal restore` goes back to a backup";

fn help(damage: &Damage) -> String {
    if let Damage::Newer(_) = damage { String::new() } else { format!("\nhelp: {WAYS_BACK}") }
}

fn part(seq: &Seq, damage: &Damage) -> String {
    if *damage == Damage::Head { "the head".into() } else { format!("record {seq}") }
}

/// Takes a caller's own error through `work`, which knows only ours, by standing one in for it.
pub(crate) fn carrying<T, E: From<Error>>(
    work: impl FnOnce(&mut dyn FnMut(E) -> Error) -> Result<T, Error>,
) -> Result<T, E> {
    let mut carried = None;
    let result = work(&mut |error| {
        carried = Some(error);
        Error::Fenced
    });
    result.map_err(|error| carried.unwrap_or_else(|| error.into()))
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let help = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some space on the disk that holds `data_dir`"
            }
            io::ErrorKind::ReadOnlyFilesystem => "mount the disk that holds `data_dir` for writing",
            _ => "check the free space and permissions of `data_dir`",
        };
        Self::Storage(format!("{error}\nhelp: {help}"))
    }
}

impl From<redb::Error> for Error {
    fn from(error: redb::Error) -> Self {
        use redb::Error::*;
        match error {
            Io(error)
                if !matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
                    && error.raw_os_error() != Some(rustix::io::Errno::IO.raw_os_error()) =>
            {
                error.into()
            }
            // We create every table with the file, and never change its types.
            Io(_)
            | Corrupted(_)
            | UpgradeRequired(_)
            | TableDoesNotExist(_)
            | TableTypeMismatch { .. }
            | TableIsMultimap(_)
            | TypeDefinitionChanged { .. } => Self::Damaged(error.to_string()),
            error => io::Error::other(error).into(),
        }
    }
}

macro_rules! redb_errors {
    ($($source:ident),+) => {$(
        impl From<redb::$source> for Error {
            fn from(error: redb::$source) -> Self {
                redb::Error::from(error).into()
            }
        }
    )+};
}

redb_errors!(CommitError, CompactionError, DatabaseError, StorageError, TableError, TransactionError);
