//! Room that is set aside, so that a bridge or a tool can still start once the disk is full.

use std::fs;
use std::io::Write;
use std::path::Path;

const BYTES: u64 = 4 << 20;

/// Gives the reserve back if the disk is nearly full, and makes it if there is room to spare.
pub(crate) fn keep_reserve(data_dir: &Path) {
    let (path, Some(free)) = (data_dir.join("reserve"), free_bytes(data_dir)) else { return };
    if free < BYTES {
        let _ = fs::remove_file(path);
    } else if free > 4 * BYTES && !path.exists() {
        let _ = super::private_file(&path).and_then(|mut file| file.write_all(&vec![0xff; BYTES as usize]));
    }
}

/// Fails on a full disk. Commits can go on there for a while, in pages that the journal owns, though no agent's output can be logged.
pub fn check_room(data_dir: &Path) -> Result<(), crate::Error> {
    if free_bytes(data_dir) == Some(0) {
        Err(std::io::Error::from(rustix::io::Errno::NOSPC).into())
    } else {
        Ok(())
    }
}

/// `None` on a file system that does not count.
fn free_bytes(data_dir: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(data_dir).ok().filter(|disk| disk.f_blocks > 0)?;
    let blocks = if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
    Some(blocks.saturating_mul(disk.f_frsize))
}
