//! Which journal is meant, and the upkeep that works on it as a whole. Every call blocks.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use crate::error::carrying;
use crate::journal::lock;
use crate::store::embedded;
use crate::store::postgres::{Address, Postgres, Role};
use crate::{Error, Journal, Member, Reader, Salvage, Stored};

#[derive(Clone)]
pub struct Location {
    data_dir: PathBuf,
    server: Option<Server>,
}

#[derive(Clone)]
struct Server {
    address: Arc<Address>,
    /// The name that we go by there.
    host: String,
}

/// What [`Location::load`] does about a journal that is not empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    /// Even one that is too damaged to open.
    Replace,
}

impl Location {
    /// The journal file in `data_dir`.
    pub fn embedded(data_dir: &Path) -> Self {
        Self { data_dir: data_dir.to_owned(), server: None }
    }

    /// The journal in the database at `url`, as used by the host whose own files are in `data_dir`.
    pub fn postgres(data_dir: &Path, url: &str, host: &str) -> Result<Self, Error> {
        let server = Server { address: Arc::new(Address::parse(url)?), host: host.to_owned() };
        Ok(Self { data_dir: data_dir.to_owned(), server: Some(server) })
    }

    /// The database's password, as the server gets it.
    pub fn password(&self) -> Option<String> {
        self.server.as_ref()?.address.password()
    }

    /// Opens or creates the journal, as the only writer that uses this `data_dir`. It takes no lease,
    /// and so cannot claim a thread that lives on a host.
    pub fn open(&self) -> Result<Journal, Error> {
        self.open_as(Role::Guest)
    }

    /// The same, as one of the hosts if the journal is shared. It then takes no change until its
    /// [`Member`] has a lease.
    pub fn join(&self) -> Result<Journal, Error> {
        self.open_as(Role::Member)
    }

    fn open_as(&self, role: Role) -> Result<Journal, Error> {
        let Some(server) = &self.server else { return Journal::open(&self.data_dir) };
        // Taken first, since connecting may migrate.
        let lock = lock(&self.data_dir)?;
        let store = Arc::new(Postgres::open(&server.address, &server.host, &self.data_dir, role)?);
        let member = match role {
            Role::Member => Some(Member::new(store.clone(), self.installation()?)),
            _ => None,
        };
        Journal::start(member, move |_| {
            let _held = &lock;
            Ok(store.clone())
        })
    }

    /// Keeps any bridge from starting on this `data_dir` until it is dropped. It needs no database.
    pub fn lock(&self) -> Result<fs::File, Error> {
        lock(&self.data_dir)
    }

    /// Works beside a running bridge.
    pub fn reader(&self) -> Result<Reader, Error> {
        self.connect(Role::Reader)?
            .map_or_else(|| Reader::open(&self.data_dir), |db| Ok(Reader(Arc::new(db))))
    }

    /// The same, once every page of a journal file has been checked. A stale page passes any other check.
    pub fn checked_reader(&self) -> Result<Reader, Error> {
        if self.server.is_some() {
            return self.reader();
        }
        Ok(Reader(Arc::new(embedded::open_to_read(
            &self.data_dir,
            embedded::builder().set_check_integrity_on_open(true),
        )?)))
    }

    /// What the engine finds wrong with its own pages and indexes. Works beside a running bridge.
    /// The records' checksums are left to whoever reads a [dump](Reader::dump).
    pub fn check(&self) -> Result<Vec<String>, Error> {
        self.connect(Role::Reader)?.map_or_else(|| embedded::check(&self.data_dir), |db| db.check())
    }

    /// Makes `rows`, in any order, the whole journal. After any error, from `rows` too, it is as it was.
    /// No bridge may be running. A journal with neither events nor receipts counts as empty.
    pub fn load<E: From<Error>>(
        &self,
        existing: Existing,
        rows: impl IntoIterator<Item = Result<Stored, E>>,
    ) -> Result<(), E> {
        let _lock = lock(&self.data_dir)?;
        carrying(|carry| {
            let rows = &mut rows.into_iter().map(|row| row.map_err(&mut *carry));
            match self.connect(Role::Guest)? {
                Some(db) => db.load(existing, rows),
                None => embedded::load(&self.data_dir, existing, rows),
            }
        })
    }

    /// Rewrites the journal, which leaves no trace in it of what was forgotten, and returns its size in
    /// bytes before and after. No bridge may be running.
    pub fn compact(&self) -> Result<(u64, u64), Error> {
        let _lock = lock(&self.data_dir)?;
        self.connect(Role::Reader)?.map_or_else(|| embedded::compact(&self.data_dir), |db| db.compact())
    }

    /// Replaces a journal file by a new one with all that can be read in it, and says where the old one is kept.
    /// No bridge may be running. `None` for a database, which has tools of its own.
    pub fn repair(&self) -> Result<Option<(Salvage, PathBuf)>, Error> {
        let _lock = lock(&self.data_dir)?;
        self.server.is_none().then(|| embedded::repair(&self.data_dir)).transpose()
    }

    /// The same into the directory `to`, and beside a running bridge. The journal stays as it is.
    pub fn salvage_into(&self, to: &Path) -> Result<Option<Salvage>, Error> {
        self.server.is_none().then(|| embedded::salvage(&self.data_dir, to)).transpose()
    }

    /// Takes a host off the roster, once it has been gone for so long that its agents have ended.
    pub fn retire(&self, host: &str) -> Result<(), Error> {
        self.connect(Role::Reader)?.map_or(Ok(()), |db| db.retire(host))
    }

    fn connect(&self, role: Role) -> Result<Option<Postgres>, Error> {
        let open = |server: &Server| Postgres::open(&server.address, &server.host, &self.data_dir, role);
        self.server.as_ref().map(open).transpose()
    }

    /// A random name for this `data_dir`, given at its first use.
    fn installation(&self) -> Result<String, Error> {
        let path = self.data_dir.join("installation");
        if !fs::metadata(&path).is_ok_and(|file| file.len() > 0) {
            fs::write(&path, format!("{:016x}", RandomState::new().hash_one(&path)))?;
        }
        Ok(fs::read_to_string(path)?)
    }
}

/// Never shows a password.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.server {
            Some(server) => server.address.fmt(f),
            None => embedded::path(&self.data_dir).display().fmt(f),
        }
    }
}
