//! Leases. Every time here is the database's, so the hosts' clocks need not agree.

use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::line::{Connection, PATIENCE};
use super::{EDITION, INT, Postgres, head_of, schema, time};
use crate::store::Source;
use crate::{Error, Head, Host, Presence, Profile, Roster, StreamId, Timestamp};

pub(super) const ROSTER: &str = "
    SELECT name, profile,
           extract(epoch FROM clock_timestamp() - held_since)::float8,
           extract(epoch FROM clock_timestamp() - expires)::float8
    FROM hosts ORDER BY joined, name";

/// Another installation gets the name only once its lease has run out. And nobody gets a lease on a
/// journal that has been replaced or migrated since they opened it.
const RENEW: &str = "
    INSERT INTO hosts AS old (name, installation, profile, expires)
    SELECT $1, $2, $3, clock_timestamp() + make_interval(secs => $4)
    FROM journal WHERE edition = $5 AND (SELECT count(*) FROM migrations) = $6
    ON CONFLICT (name) DO UPDATE SET
        (installation, profile, expires) = (excluded.installation, excluded.profile, excluded.expires),
        held_since = CASE WHEN old.expires > clock_timestamp() THEN old.held_since ELSE clock_timestamp() END
    WHERE old.installation = excluded.installation OR old.expires <= clock_timestamp()
    RETURNING name";

pub(super) fn roster(rows: &[Row]) -> Roster {
    let span = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
    let host = |row: &Row| Host {
        name: row.get(0),
        profile: rmp_serde::from_slice(row.get(1)).unwrap_or_default(),
        presence: match row.get(3) {
            lost @ 0.0.. => Presence::Gone(span(lost)),
            _ => Presence::Alive(span(row.get(2))),
        },
    };
    Roster(rows.iter().map(host).collect())
}

/// The caller holds the `data_dir` of the host `own`, so a lease in that name is a leftover.
pub(super) fn require_solitude(db: &Connection, own: &str) -> Result<(), Error> {
    let running =
        roster(&db.query(ROSTER, &[])?).0.into_iter().find(|host| host.is_alive() && host.name != own);
    running.map_or(Ok(()), |host| Err(Error::HostRunning(host.name)))
}

impl Postgres {
    pub fn renew(&self, installation: &str, profile: &Profile) -> Result<Roster, Error> {
        let bytes = rmp_serde::to_vec_named(profile).expect("a profile is plain data");
        // A connection that has gone silent must leave time to try another.
        self.lease.with((profile.lease / 3).max(Duration::from_secs(2)), |db| {
            let params: super::Params<'_> = &[
                (&self.host, Type::TEXT),
                (&installation, Type::TEXT),
                (&bytes, Type::BYTEA),
                (&profile.lease.as_secs_f64(), Type::FLOAT8),
                (&self.edition, Type::TEXT),
                (&(schema::LATEST as i64), INT),
            ];
            if db.query(RENEW, params)?.is_empty() {
                self.require_same_journal(&db.query(EDITION, &[])?[0])?;
                return Err(Error::NameTaken(self.host.clone()));
            }
            Ok(roster(&db.query(ROSTER, &[])?))
        })
    }

    pub fn leave(&self, installation: &str) -> Result<(), Error> {
        let statement = "UPDATE hosts SET expires = least(expires, clock_timestamp())
                         WHERE name = $1 AND installation = $2";
        self.query(statement, &[(&self.host, Type::TEXT), (&installation, Type::TEXT)]).map(drop)
    }

    /// A host that is on no roster counts as long gone, so its agents must have ended.
    pub fn retire(&self, name: &str) -> Result<(), Error> {
        let grace = self.roster()?.get(name).map(|host| host.profile.detach_grace).unwrap_or_default();
        let statement = "DELETE FROM hosts
                         WHERE name = $1 AND expires + make_interval(secs => $2) <= clock_timestamp() RETURNING name";
        let removed = self.writes.with(PATIENCE, |db| {
            db.query(statement, &[(&name, Type::TEXT), (&grace.as_secs_f64(), Type::FLOAT8)])
        })?;
        if removed.is_empty() { Err(Error::NotLongGone(name.to_owned())) } else { Ok(()) }
    }

    pub fn threads_to_tend(&self, now: Timestamp) -> Result<Vec<(StreamId, Head)>, Error> {
        let statement = "SELECT stream, head FROM heads WHERE wake <= $1
             AND (is_moving OR host NOT IN (SELECT name FROM hosts WHERE expires > now()))";
        // A damaged head is for its own host to report.
        Ok(self.query(statement, &[(&time(now), INT)])?.iter().flat_map(head_of).collect())
    }
}
