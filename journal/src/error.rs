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
    #[error("record {seq} of thread {stream} {damage}")]
    Unreadable { stream: StreamId, seq: Seq, damage: Damage },
    /// Nothing was acknowledged, but a failed commit may be on disk all the same: reload to find out.
    #[error("the journal's storage failed: {0}\nhelp: check the free space and permissions of `data_dir`")]
    Storage(String),
}

macro_rules! storage_errors {
    ($($source:ty),+) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::Storage(error.to_string())
            }
        }
    )+};
}

storage_errors!(
    std::io::Error,
    redb::CommitError,
    redb::DatabaseError,
    redb::StorageError,
    redb::TableError,
    redb::TransactionError
);
