//! Attachments on their way between hosts. Each host works from the copies in its own `data_dir`.

use std::io::ErrorKind;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::line::Connection;
use super::{INT, Postgres};
use crate::{Attachment, Error, StreamId};

/// Files travel on a connection of their own, where nothing waits behind them.
const TRANSFER: Duration = Duration::from_mins(2);

impl Postgres {
    pub fn share(&self, stream: StreamId, files: &[Attachment]) -> Result<(), Error> {
        let db = Connection::open(&self.address, TRANSFER)?;
        files.iter().try_for_each(|file| self.upload(&db, stream, file))
    }

    /// Copies here whichever of the stream's files are not here yet.
    pub fn fetch(&self, stream: StreamId) -> Result<(), Error> {
        let mut files = self
            .query("SELECT stream, hash FROM files WHERE stream = $1", &[(&stream.0.cast_signed(), INT)])?;
        files.retain(|file| !self.files.holds(file.get(1)));
        if files.is_empty() {
            return Ok(());
        }
        let db = Connection::open(&self.address, TRANSFER)?;
        files.iter().try_for_each(|file| self.download(&db, file))
    }

    pub(super) fn upload(&self, db: &Connection, stream: StreamId, file: &Attachment) -> Result<(), Error> {
        let content = match self.files.read(file) {
            // Whoever needs the file will say that it is missing.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            content => content?,
        };
        let params: super::Params<'_> =
            &[(&stream.0.cast_signed(), INT), (&file.hash, Type::TEXT), (&content, Type::BYTEA)];
        db.query("INSERT INTO files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", params).map(drop)
    }

    /// `file` is a row of `stream, hash`.
    pub(super) fn download(&self, db: &Connection, file: &Row) -> Result<(), Error> {
        let (stream, hash): (i64, &str) = (file.get(0), file.get(1));
        if !self.files.holds(hash) {
            let statement = "SELECT content FROM files WHERE stream = $1 AND hash = $2";
            for row in db.query(statement, &[(&stream, INT), (&hash, Type::TEXT)])? {
                self.files.keep(row.get(0))?;
            }
        }
        Ok(())
    }
}
