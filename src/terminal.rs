//! The terminal as a front end: the same actors and journal, with stdin and stdout for a thread.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::tz::TimeZone;
use threadkeeper_actors::session::{Message, Session};
use threadkeeper_actors::{Call, Chat, Failure};
use threadkeeper_journal::*;
use tokio::sync::{Notify, mpsc};

use crate::bridge::{Bridge, Incoming};
use crate::config::{Config, Project};
use crate::text::printable;

const MAX_LINE: u64 = 1 << 20;
const THREADS: &str = "terminal:";

/// Terminal threads count from 1. Discord's ids passed 2^32 in its first second.
pub fn is_terminal_thread(stream: StreamId) -> bool {
    stream.0 < 1 << 32
}

pub struct Terminal {
    stream: StreamId,
    zone: TimeZone,
    files: Files,
    last_id: AtomicU64,
    /// The lines printed for each message that can still be edited. An edit prints only what is new.
    printed: Mutex<HashMap<MessageId, HashSet<String>>>,
    hung_up: Notify,
}

impl Terminal {
    /// Each directory has one thread, so `chat` picks up where it left off.
    pub async fn open(journal: &Journal, config: &Config, project: &Project) -> Result<Arc<Self>, Error> {
        let dir = config.host.note(&project.work_dir.display().to_string());
        let threads = journal.read(|reader| reader.notes(THREADS)).await?;
        let id =
            threads.iter().find(|(known, _)| *known == dir).map_or(threads.len() as u64 + 1, |(_, id)| *id);
        journal.set_note(format!("{THREADS}{dir}"), id).await?;
        let (zone, files) = (config.time_zone.clone(), Files::new(&config.data_dir));
        Ok(Arc::new(Self {
            stream: StreamId(id),
            zone,
            files,
            last_id: AtomicU64::new(0),
            printed: Mutex::default(),
            hung_up: Notify::new(),
        }))
    }

    pub fn stream(&self) -> StreamId {
        self.stream
    }

    /// Ids rise with the clock, so that they keep rising across restarts.
    fn next_id(&self) -> MessageId {
        self.last_id.fetch_max(Timestamp::now().0 << 10, Ordering::Relaxed);
        MessageId(self.last_id.fetch_add(1, Ordering::Relaxed))
    }

    /// Fails once nobody reads what we print. The rest stays in the outbox, for the next `chat`.
    pub async fn converse(&self, bridge: &Bridge, project: &str) -> std::io::Result<()> {
        tokio::select! {
            () = self.listen(bridge, project) => Ok(()),
            () = self.hung_up.notified() => Err(std::io::ErrorKind::BrokenPipe.into()),
        }
    }

    /// Reads lines until stdin ends, and then waits for whatever can finish without a person.
    async fn listen(&self, bridge: &Bridge, project: &str) {
        let mut lines = lines();
        while let Some(text) = lines.recv().await {
            let (config, mut opening, mut remarks) = (bridge.config(), None, Vec::new());
            if !bridge.knows(self.stream).await {
                let begun =
                    bridge.opening(self.stream, Place::Terminal {}, config.project(project), &text).await;
                (opening, remarks) = (Some(begun.0), begun.1);
            } else if !std::io::stdin().is_terminal() {
                // A script cannot watch the screen, so each of its lines waits until the thread is ready for it.
                let _ = bridge.hub.view_when(self.stream, Duration::from_hours(24), needs_a_person).await;
            }
            let _ = bridge.settled(self.stream).await;
            let input = Input {
                text,
                author: Some(Author { id: UserId(1), name: "terminal".into() }),
                ..Input::default()
            };
            let message =
                Message { id: self.next_id(), posted: Timestamp::now(), input, plain: true, remarks };
            // The terminal's threads live on no host, and so are never another's.
            let _ = bridge
                .receive(Incoming { stream: self.stream, opening, message, reply_to: None, is_admin: true })
                .await;
        }
        let _ = bridge.hub.view_when(self.stream, Duration::from_hours(24), needs_a_person).await;
    }

    fn print<'a>(&self, lines: impl Iterator<Item = &'a str>) -> std::io::Result<()> {
        let mut out = std::io::stdout().lock();
        let dims = out.is_terminal() && std::env::var_os("NO_COLOR").is_none();
        for line in lines.filter(|line| !(line.starts_with("<@") && line.ends_with('>'))) {
            let line = self.with_local_times(&printable(line));
            match line.strip_prefix("-# ") {
                Some(aside) if dims => writeln!(out, "\x1b[2m{aside}\x1b[0m")?,
                aside => writeln!(out, "{}", aside.unwrap_or(&line))?,
            }
        }
        out.flush()
    }

    fn with_local_times(&self, line: &str) -> String {
        let local = |after: &str| {
            let (stamp, rest) = after.split_once('>')?;
            let (seconds, style) = stamp.split_once(':')?;
            let time = jiff::Timestamp::from_second(seconds.parse().ok()?)
                .ok()?
                .to_zoned_datetime(self.zone.clone());
            Some(format!("{}{rest}", time.strftime(if style == "R" { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" })))
        };
        let mut pieces = line.split("<t:");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |line, piece| line + &local(piece).unwrap_or_else(|| format!("<t:{piece}")))
    }
}

fn needs_a_person(session: &Session) -> bool {
    let is_unconfirmed = session.agent().is_some_and(|agent| !agent.attached);
    !matches!(session.state(), State::Starting | State::Running)
        && !is_unconfirmed
        && session.outbox.undelivered() == 0
}

/// The lines of stdin that are not blank, from a thread that may be left blocked when we exit.
fn lines() -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        let (mut stdin, mut line) = (std::io::stdin().lock(), Vec::new());
        while (&mut stdin).take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            let is_cut = line.len() as u64 == MAX_LINE && !line.ends_with(b"\n");
            let text = String::from_utf8_lossy(&std::mem::take(&mut line)).trim().to_owned();
            if is_cut {
                eprintln!(
                    "error: that line is over 1 MiB, and was not sent\nhelp: put it in a file, and name the file"
                );
                let _ = stdin.skip_until(b'\n');
            } else if !text.is_empty() && sender.blocking_send(text).is_err() {
                return;
            }
        }
    });
    receiver
}

#[async_trait::async_trait]
impl Chat for Terminal {
    fn serves(&self, stream: StreamId) -> bool {
        stream == self.stream
    }

    async fn call(&self, _: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure> {
        const REMEMBERED: usize = 64;
        let failed = |error: std::io::Error| {
            self.hung_up.notify_one();
            Failure::Doubtful(error.to_string())
        };
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
        match call {
            Call::Send { body, .. } => {
                let files = body.files.iter().map(|upload| match upload {
                    Upload::Text { text, .. } => text.clone(),
                    Upload::Stored { file } => format!("{}: {}", file.name, self.files.path(file).display()),
                });
                let text = [body.text.clone()].into_iter().chain(files).collect::<Vec<_>>().join("\n");
                self.print(text.lines()).map_err(failed)?;
                let id = self.next_id();
                printed.insert(id, body.text.lines().map(str::to_owned).collect());
                let oldest = printed.keys().min().copied().filter(|_| printed.len() > REMEMBERED);
                oldest.map(|oldest| printed.remove(&oldest));
                return Ok(Some(id));
            }
            // Of a progress card only the tools are worth a line: its text is about to be the answer.
            Call::Edit { message, body } => {
                let seen = printed.entry(message).or_default();
                let is_news =
                    |line: &&str| line.starts_with(['⏳', '✓', '✗', '✅']) && seen.insert((*line).to_owned());
                self.print(body.text.lines().filter(is_news)).map_err(failed)?;
            }
            Call::React { .. } => {
                return Err(Failure::Refused(Undeliverable::Other { error: "no reactions here".into() }));
            }
            Call::CreateThread { .. } | Call::Remove { .. } | Call::Typing => {}
        }
        Ok(None)
    }

    /// A terminal cannot be read back, so a reply in doubt is printed again rather than lost.
    async fn find(&self, _: StreamId, _: Option<MessageId>, _: &Body) -> Result<Option<MessageId>, Failure> {
        Ok(None)
    }
}
