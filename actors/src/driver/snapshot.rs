//! A session as bytes, from which a load can go on without folding all that came before.
//!
//! It is a cache and no stored format: only the build that wrote one reads it, and any doubt means a full fold.

use threadkeeper_journal::{Event, Record, Seq, sha256};

use crate::session::Session;

/// `None` if a path in it is no text.
pub fn encode(build: &str, session: &Session) -> Option<String> {
    let state = serde_json::to_string(session).ok()?;
    Some(format!("{}\n{state}", checksum(build, &state)))
}

/// The fold of the whole stream, if the snapshot is sound and of that very stream. `records` reads after a position.
pub fn resume<E, R: Iterator<Item = Result<Record, E>>>(
    build: &str,
    snapshot: &str,
    records: impl FnOnce(Seq) -> R,
) -> Option<Session> {
    let (_, state) = snapshot.split_once('\n').filter(|(sum, state)| *sum == checksum(build, state))?;
    let mut session: Session = serde_json::from_str(state).ok()?;
    let mut records = records(Seq(session.position.0.checked_sub(1)?));
    // A journal that was restored has another record there, or none.
    records
        .next()?
        .ok()
        .filter(|record| record.at == session.updated && record.event != Event::RecordLost {})?;
    for record in records {
        // A repair may have changed what came before.
        let Record { at, event, .. } =
            record.ok().filter(|record| !matches!(record.event, Event::Repaired { .. }))?;
        session.evolve(at, &event);
    }
    Some(session)
}

fn checksum(build: &str, state: &str) -> String {
    sha256([build, state].join("\n"))
}
