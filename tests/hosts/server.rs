//! The server that `scripts/test-postgres` has started, and a database of one's own on it.

use std::path::PathBuf;
use std::process::{Child, Command};

use tempfile::TempDir;
use threadkeeper_journal::Location;

pub fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("THREADKEEPER_TEST_POSTGRES").expect("run scripts/test-postgres"))
        .join(name)
}

pub fn setting(name: &str) -> String {
    std::fs::read_to_string(file(name)).unwrap().trim().to_owned()
}

pub fn port() -> u16 {
    setting("port").parse().unwrap()
}

/// Kills the server, which then recovers from its log.
pub fn crash_and_restart() -> Child {
    Command::new(file("pg_ctl")).args(["restart", "-m", "immediate"]).spawn().unwrap()
}

pub struct Database {
    pub name: String,
    data_dirs: TempDir,
}

impl Database {
    pub fn create() -> Self {
        let name = format!("test_{:x}", fastrand::u64(..));
        psql("postgres", &format!("CREATE DATABASE {name}"));
        Self { name, data_dirs: tempfile::tempdir().unwrap() }
    }

    pub fn url_at(&self, server: &str, port: u16) -> String {
        url(&self.name, server, port)
    }

    pub fn url(&self) -> String {
        self.url_at("127.0.0.1", port())
    }

    pub fn data_dir(&self, host: &str) -> PathBuf {
        self.data_dirs.path().join(host)
    }

    pub fn location(&self, host: &str) -> Location {
        Location::postgres(&self.data_dir(host), &self.url(), host).unwrap()
    }

    pub fn sql(&self, statement: &str) -> String {
        psql(&self.name, statement)
    }
}

/// Recovering from a crash syncs every file of every database.
impl Drop for Database {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            psql("postgres", &format!("DROP DATABASE {} WITH (FORCE)", self.name));
        }
    }
}

fn url(database: &str, server: &str, port: u16) -> String {
    format!("postgres://tester:{}@{server}:{port}/{database}", setting("password"))
}

fn psql(database: &str, statement: &str) -> String {
    let url = url(database, "127.0.0.1", port());
    let output = Command::new(file("psql")).args(["-XAtc", statement, &url]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
