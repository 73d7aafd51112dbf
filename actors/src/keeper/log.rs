//! The keeper's log: one line for each line of either direction, and a last one for the exit.
//!
//! ```text
//! > turn:7 {"method":"session/prompt",…}
//! < {"method":"session/update",…}
//! x {"cause":{"kind":"exited","code":0},"stderr":""}
//! ```
//!
//! It is stored in files named `log.<position of the first byte>`. It is never synced: it is
//! evidence while the machine stays up, and a log that power loss cut short proves nothing.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use threadkeeper_journal::{Exit, Position};

use super::lines::{self, Lines};

/// The longest line that an agent may print.
pub(super) const MAX_OUTPUT_LINE: usize = 32 << 20;
/// The longest that we may write: a prompt with all its images.
pub(super) const MAX_INPUT_LINE: usize = 64 << 20;
/// The most that one turn may log.
const MAX_UNTRIMMED: u64 = 512 << 20;
/// A shorter segment goes on past a trim. Making and removing a file costs more than the rest of a short turn.
const MIN_SEGMENT: u64 = 32 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Heard(Vec<u8>),
    /// The line is empty for a mark or a secret.
    Wrote {
        key: String,
        line: Vec<u8>,
    },
    Exited(Exit),
}

impl Entry {
    fn decode(line: &[u8]) -> Option<Self> {
        match line {
            [b'<', b' ', rest @ ..] => Some(Self::Heard(rest.to_vec())),
            [b'>', b' ', rest @ ..] => {
                let (key, line) = rest.split_at(rest.iter().position(|byte| *byte == b' ')?);
                Some(Self::Wrote { key: String::from_utf8_lossy(key).into_owned(), line: line[1..].to_vec() })
            }
            [b'x', b' ', rest @ ..] => serde_json::from_slice(rest).ok().map(Self::Exited),
            _ => None,
        }
    }
}

fn segment_path(dir: &Path, start: Position) -> PathBuf {
    dir.join(format!("log.{start}"))
}

pub(super) struct Writer {
    dir: PathBuf,
    file: File,
    /// Where each segment on disk begins, oldest first. Never empty.
    segments: Vec<Position>,
    /// What lies before this may still be on disk, but its keys are forgotten.
    trimmed: Position,
    end: Position,
    /// What the disk has had no room for so far.
    unwritten: Vec<u8>,
}

impl Writer {
    pub fn create(dir: &Path) -> io::Result<Self> {
        let start = Position(0);
        Ok(Self {
            dir: dir.to_owned(),
            file: Self::segment(dir, start)?,
            segments: vec![start],
            trimmed: start,
            end: start,
            unwritten: Vec::new(),
        })
    }

    fn segment(dir: &Path, start: Position) -> io::Result<File> {
        File::options().append(true).create_new(true).mode(0o600).open(segment_path(dir, start))
    }

    pub fn end(&self) -> Position {
        self.end
    }

    /// The bytes logged since the last turn.
    pub fn untrimmed(&self) -> u64 {
        self.end.0 - self.trimmed.0
    }

    pub fn holds(&self, position: Position) -> bool {
        (self.trimmed..=self.end).contains(&position)
    }

    /// Logs whole lines of the agent's.
    pub fn heard(&mut self, whole: &[u8]) -> io::Result<()> {
        if self.untrimmed() > MAX_UNTRIMMED {
            return Err(io::Error::other(format!("it printed over {} MiB in one turn", MAX_UNTRIMMED >> 20)));
        }
        let tagged: Vec<&[u8]> =
            lines::each(whole).flat_map(|line| [b"< ".as_slice(), line, b"\n"]).collect();
        self.append(&tagged.concat())
    }

    pub fn wrote(&mut self, key: &str, line: &str) -> io::Result<()> {
        self.append(format!("> {key} {line}\n").as_bytes())
    }

    pub fn exited(&mut self, exit: &Exit) -> io::Result<()> {
        // The leading line feed closes a line that a failed write left torn.
        self.append(format!("\nx {}\n", serde_json::to_string(exit)?).as_bytes())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.unwritten.extend(bytes);
        self.end.0 += bytes.len() as u64;
        self.flush()
    }

    /// Writes as much as there is room for.
    pub fn flush(&mut self) -> io::Result<()> {
        while self.is_behind() {
            match self.file.write(&self.unwritten) {
                Ok(count) => drop(self.unwritten.drain(..count)),
                Err(error) => return unless_full(error),
            }
        }
        self.unwritten = Vec::new();
        Ok(())
    }

    /// Until it has caught up, the agent must be neither read nor written to.
    pub fn is_behind(&self) -> bool {
        !self.unwritten.is_empty()
    }

    /// Begins a new segment if that is due, and removes those that lie wholly before `position`.
    pub fn trim(&mut self, position: Position) -> io::Result<()> {
        self.trimmed = self.trimmed.max(position.min(self.end));
        if self.segments.last().is_some_and(|start| self.end.0 - start.0 >= MIN_SEGMENT) && !self.is_behind()
        {
            match Self::segment(&self.dir, self.end) {
                Ok(file) => {
                    self.file = file;
                    self.segments.push(self.end);
                }
                Err(error) => unless_full(error)?,
            }
        }
        while self.segments.get(1).is_some_and(|next| *next <= position) {
            fs::remove_file(segment_path(&self.dir, self.segments.remove(0)))?;
        }
        Ok(())
    }
}

fn unless_full(error: io::Error) -> io::Result<()> {
    if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
        Ok(())
    } else {
        Err(error)
    }
}

pub(crate) struct Reader {
    dir: PathBuf,
    /// The open segment and where it begins.
    segment: Option<(Position, File)>,
    lines: Lines,
    position: Position,
}

impl Reader {
    pub fn new(dir: &Path, from: Position) -> Self {
        Self { dir: dir.to_owned(), segment: None, lines: Lines::new(MAX_INPUT_LINE * 2), position: from }
    }

    /// A bounded batch of entries, each with the position that follows it. `None` at the log's end.
    pub fn read(&mut self) -> io::Result<Option<Vec<(Position, Entry)>>> {
        while self.fill()? == 0 {
            if !self.next_segment()? {
                return Ok(None);
            }
        }
        let whole = self.lines.take()?;
        let entries = lines::each(&whole).filter_map(|line| {
            self.position.0 += line.len() as u64 + 1;
            Some((self.position, Entry::decode(line)?))
        });
        Ok(Some(entries.collect()))
    }

    fn fill(&mut self) -> io::Result<usize> {
        self.segment.as_mut().map_or(Ok(0), |(_, file)| self.lines.fill(file))
    }

    fn next_segment(&mut self) -> io::Result<bool> {
        let start = match &self.segment {
            Some((start, _)) if *start == self.position => return Ok(false),
            Some(_) => self.position,
            None => self.segment_holding_position().unwrap_or(self.position),
        };
        let mut file = match File::open(segment_path(&self.dir, start)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            opened => opened?,
        };
        file.seek(SeekFrom::Start(self.position.0 - start.0))?;
        self.segment = Some((start, file));
        Ok(true)
    }

    fn segment_holding_position(&self) -> Option<Position> {
        let start = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("log.")?.parse().ok();
        fs::read_dir(&self.dir)
            .ok()?
            .flatten()
            .filter_map(start)
            .filter(|start| *start <= self.position)
            .max()
    }
}

#[cfg(test)]
mod tests {
    use threadkeeper_journal::ExitCause;

    use super::*;

    fn rest(reader: &mut Reader) -> Vec<Entry> {
        std::iter::from_fn(|| reader.read().unwrap()).flatten().map(|(_, entry)| entry).collect()
    }

    #[test]
    fn readers_follow_the_log_across_trims() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = Writer::create(dir.path()).unwrap();
        let mut live = Reader::new(dir.path(), Position(0));
        let long = "x".repeat(MIN_SEGMENT as usize);
        log.heard(format!("{long}\n").as_bytes()).unwrap();
        assert_eq!(rest(&mut live), [Entry::Heard(long.into())]);

        let boundary = log.end();
        log.wrote("k", "two").unwrap();
        log.trim(boundary).unwrap();
        log.heard(b"three\n").unwrap();
        let later = [Entry::Wrote { key: "k".into(), line: "two".into() }, Entry::Heard("three".into())];
        assert_eq!(rest(&mut live), later);
        assert_eq!(rest(&mut Reader::new(dir.path(), boundary)), later);

        log.trim(log.end()).unwrap();
        assert!(!log.holds(boundary));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn what_was_trimmed_is_out_of_reach_though_a_short_segment_stays() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = Writer::create(dir.path()).unwrap();
        log.wrote("k", "one").unwrap();
        let boundary = log.end();
        log.trim(boundary).unwrap();
        log.heard(b"two\n").unwrap();
        assert!(segment_path(dir.path(), Position(0)).exists());
        assert_eq!([Position(0), boundary].map(|position| log.holds(position)), [false, true]);
        assert_eq!(rest(&mut Reader::new(dir.path(), boundary)), [Entry::Heard("two".into())]);
    }

    #[test]
    fn a_torn_line_is_withheld_and_does_not_hide_the_exit() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = Writer::create(dir.path()).unwrap();
        let mut reader = Reader::new(dir.path(), Position(0));
        log.append(b"< {\"half").unwrap();
        assert_eq!(rest(&mut reader), []);

        let exit = Exit::from(ExitCause::Ended {});
        log.exited(&exit).unwrap();
        assert_eq!(rest(&mut reader).last(), Some(&Entry::Exited(exit)));
    }
}
