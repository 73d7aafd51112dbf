//! All that differs between operating systems.
//!
//! Linux can adopt orphans and read every process's environment, so it finds a whole tree. Elsewhere
//! the same questions are put to `ps`, which misses a daemon that has cleared its environment.

use std::path::{Path, PathBuf};

use rustix::process::Pid;

pub use self::os::*;

/// Every live process below `root`.
pub fn descendants(root: Pid) -> Vec<Pid> {
    let family = family();
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(
            family.iter().filter(|(child, of)| *of == parent && *child != parent).map(|(child, _)| *child),
        );
        next += 1;
    }
    found.split_off(1)
}

/// False once it has exited, even if its parent has yet to collect it.
pub fn is_alive(process: Pid) -> bool {
    family().iter().any(|(pid, _)| *pid == process)
}

fn pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

#[cfg(target_os = "linux")]
mod os {
    use std::fs::{self, File};
    use std::io;
    use std::os::fd::AsRawFd;

    use super::*;

    /// The running binary, even after the file on disk was replaced.
    pub fn own_binary() -> io::Result<PathBuf> {
        Ok("/proc/self/exe".into())
    }

    /// Makes this process the parent of every orphan below it, and gives it a name that `ps` can show.
    pub fn become_keeper() -> io::Result<()> {
        rustix::thread::set_name(c"tk-keeper")?;
        Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
    }

    /// A path to `socket` that fits the kernel's 108 bytes however deep it lies, valid while the handle lives.
    pub fn short_path(socket: &Path) -> io::Result<(PathBuf, Option<File>)> {
        let dir = File::open(socket.parent().unwrap_or(socket))?;
        let short = Path::new("/proc/self/fd").join(dir.as_raw_fd().to_string());
        Ok((short.join(socket.file_name().unwrap_or_default()), Some(dir)))
    }

    /// Every live process whose environment has `variable`.
    pub fn marked(variable: &str) -> Vec<Pid> {
        let prefix = format!("{variable}=");
        let has_it =
            |environ: &[u8]| environ.split(|byte| *byte == 0).any(|v| v.starts_with(prefix.as_bytes()));
        each_process("environ").filter(|(_, environ)| has_it(environ)).map(|(pid, _)| pid).collect()
    }

    /// Each live process with its parent.
    pub(super) fn family() -> Vec<(Pid, Pid)> {
        let parent = |stat: &[u8]| {
            // The command's name comes in parentheses, and may itself hold any character.
            let stat = String::from_utf8_lossy(stat);
            let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
            fields.next().filter(|state| *state != "Z")?;
            // A container's first process, and one started into it, has no parent.
            Some(pid(fields.next()?).unwrap_or(Pid::INIT))
        };
        each_process("stat").filter_map(|(pid, stat)| Some((pid, parent(&stat)?))).collect()
    }

    fn each_process(file: &str) -> impl Iterator<Item = (Pid, Vec<u8>)> {
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
            Some((pid(entry.file_name().to_str()?)?, fs::read(entry.path().join(file)).ok()?))
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod os {
    use std::fs::File;
    use std::io;

    use super::*;

    pub fn own_binary() -> io::Result<PathBuf> {
        std::env::current_exe()
    }

    pub fn become_keeper() -> io::Result<()> {
        Ok(())
    }

    pub fn short_path(socket: &Path) -> io::Result<(PathBuf, Option<File>)> {
        Ok((socket.to_owned(), None))
    }

    pub fn marked(variable: &str) -> Vec<Pid> {
        let marker = format!(" {variable}=");
        let listing = ps(&["-axEww", "-o", "pid=,command="]);
        let with_marker = listing.lines().filter(|line| line.contains(&marker));
        with_marker.filter_map(|line| pid(line.split_whitespace().next()?)).collect()
    }

    pub(super) fn family() -> Vec<(Pid, Pid)> {
        let listing = ps(&["-ax", "-o", "pid=,ppid=,stat=,comm="]);
        let pair = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [child, parent, state, name, ..] if !state.starts_with('Z') && name != "ps" => {
                Some((pid(child)?, pid(parent)?))
            }
            _ => None,
        };
        listing.lines().filter_map(pair).collect()
    }

    fn ps(args: &[&str]) -> String {
        let output = std::process::Command::new("ps").args(args).output();
        output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
    }
}
