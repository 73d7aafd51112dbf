//! Whole lines out of a stream of bytes.

use std::io::{self, Read};

#[derive(Debug)]
pub(super) struct Lines {
    buffer: Vec<u8>,
    /// The buffer holds no line feed before this, so a long line is scanned only once.
    scanned: usize,
    limit: usize,
}

impl Lines {
    /// Small, since each keeper keeps a stack of this size, and the bridge does nothing else while it takes a batch in.
    const READ: usize = 16 << 10;

    pub fn new(limit: usize) -> Self {
        Self { buffer: Vec::new(), scanned: 0, limit }
    }

    /// Reads once. Zero means the end of `source`, for now or for good.
    pub fn fill(&mut self, source: &mut impl Read) -> io::Result<usize> {
        let mut chunk = [0; Self::READ];
        let count = source.read(&mut chunk)?;
        self.buffer.extend_from_slice(&chunk[..count]);
        Ok(count)
    }

    /// Takes out the lines that are complete, each with its line feed. Fails past the limit.
    pub fn take(&mut self) -> io::Result<Vec<u8>> {
        let last = self.buffer[self.scanned..].iter().rposition(|byte| *byte == b'\n');
        let whole = last.map(|at| {
            let rest = self.buffer.split_off(self.scanned + at + 1);
            std::mem::replace(&mut self.buffer, rest)
        });
        self.scanned = self.buffer.len();
        if self.scanned > self.limit {
            return Err(io::Error::other(format!("a line is longer than {} MiB", self.limit >> 20)));
        }
        Ok(whole.unwrap_or_default())
    }
}

/// Splits what [`Lines::take`] returned, dropping the line feeds.
pub(super) fn each(whole: &[u8]) -> impl Iterator<Item = &[u8]> {
    whole.split_inclusive(|byte| *byte == b'\n').map(|line| &line[..line.len() - 1])
}
