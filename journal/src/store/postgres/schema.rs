//! The tables, and the steps by which an older database gets them.

use tokio_postgres::types::Type;

use super::line::Connection;
use crate::Error;

/// Only ever append to this. A database's version is the number of steps that it has had.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
pub(super) const LATEST: usize = MIGRATIONS.len();

/// Zero if there is no journal in the database.
pub(super) fn version(db: &Connection) -> Result<usize, Error> {
    let tables = "SELECT FROM pg_tables WHERE schemaname = 'threadkeeper' AND tablename = 'migrations'";
    if db.query(tables, &[])?.is_empty() {
        return Ok(0);
    }
    match db.query("SELECT FROM migrations", &[])?.len() {
        newer if newer > LATEST => Err(Error::NewerSchema(newer)),
        version => Ok(version),
    }
}

/// All steps or none. Of several hosts that start together, one takes them while the others wait.
pub(super) fn migrate(db: &Connection) -> Result<(), Error> {
    db.run("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(0, 0)")?;
    let version = version(db)?;
    if version == 0 {
        // IF NOT EXISTS would ask for the right to create one even where an administrator already has.
        if db.query("SELECT FROM pg_namespace WHERE nspname = 'threadkeeper'", &[])?.is_empty() {
            db.run("CREATE SCHEMA threadkeeper")?;
        }
        db.run("CREATE TABLE migrations (version int PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())")?;
    }
    if version < LATEST {
        // Commits under way finish first, and later ones find that the schema has moved on.
        db.run("LOCK migrations IN EXCLUSIVE MODE")?;
    }
    for (step, number) in MIGRATIONS.iter().zip(1..).skip(version) {
        db.run(step)?;
        db.query("INSERT INTO migrations VALUES ($1)", &[(&number as &i32, Type::INT4)])?;
    }
    db.run("COMMIT")
}
