//! A wall clock that jumps while the monotonic one does not, as after a laptop's sleep.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::Rig;

/// Built here and not by Cargo, since the workspace forbids the `unsafe` that it needs.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (building, library) = (tempfile::tempdir_in(dir).unwrap(), dir.join("libclock.so"));
    let status = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"))
        .args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "--out-dir"])
        .arg(building.path())
        .arg(Path::new(file!()).with_file_name("preload.rs"))
        .status();
    assert!(status.unwrap().success());
    fs::rename(building.path().join("libpreload.so"), &library).unwrap();
    library
});

pub struct Clock {
    file: PathBuf,
    seconds_ahead: Cell<i64>,
}

impl Clock {
    /// For every process that the rig starts from now on.
    pub fn install(rig: &mut Rig) -> Self {
        let file = rig.path("clock");
        rig.env.extend([("LD_PRELOAD".into(), (&*LIBRARY).into()), ("TEST_CLOCK".into(), (&file).into())]);
        Self { file, seconds_ahead: Cell::new(0) }
    }

    pub fn advance(&self, seconds: i64) {
        self.seconds_ahead.update(|ahead| ahead + seconds);
        let draft = self.file.with_extension("new");
        fs::write(&draft, self.seconds_ahead.get().to_string()).unwrap();
        fs::rename(draft, &self.file).unwrap();
    }

    /// How far it is to this second since the epoch.
    pub fn until(&self, second: i64) -> i64 {
        second - jiff::Timestamp::now().as_second() - self.seconds_ahead.get()
    }
}
