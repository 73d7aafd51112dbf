//! Room that is set aside, so that a bridge or a tool can still start once the disk is full.

use std::fs;
use std::io::Write;
use std::path::Path;

const BYTES: u64 = 4 << 20;

/// Gives the reserve back if the disk is nearly full, and makes it if there is room to spare.
pub(crate) fn keep_reserve(data_dir: &Path) {
    let (path, Ok(disk)) = (data_dir.join("reserve"), rustix::fs::statvfs(data_dir)) else { return };
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    if free < BYTES {
        let _ = fs::remove_file(path);
    } else if free > 4 * BYTES && !path.exists() {
        let _ = super::private_file(&path).and_then(|mut file| file.write_all(&vec![0xff; BYTES as usize]));
    }
}
