//! Exit codes, for the scripts that must tell one failure from another.

use std::process::ExitCode;

use threadkeeper_journal::Error;

/// What was asked about is not in the journal.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(pub String);

/// A journal or a backup failed its check.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(pub String);

/// 2 is taken: it is clap's code for a wrong command line.
pub fn exit_code(error: &anyhow::Error) -> ExitCode {
    ExitCode::from(match error.downcast_ref::<Error>() {
        _ if error.is::<NotFound>() => 3,
        _ if error.is::<Damaged>() => 4,
        Some(Error::Missing(_)) => 3,
        Some(Error::Unreadable { .. } | Error::Damaged(_)) => 4,
        Some(Error::InUse(_)) => 5,
        _ => 1,
    })
}
