//! `journal verify`: the engine's own check, then every row of one moment against the others.

use std::collections::{BTreeMap, HashMap};

use anyhow::ensure;
use threadkeeper_actors::Snapshots;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::session::Session;
use threadkeeper_journal::*;

use crate::admin::views::{self, Damaged};
use crate::bridge::references::References;
use crate::config::Config;
use crate::config::text::printable;
use crate::render::plain::count;

const LISTED: usize = 50;

pub fn audit(config: &Config) -> anyhow::Result<Audit> {
    let mut audit = Audit { problems: config.journal()?.check()?, ..Audit::default() };
    if let Err(error) = views::open(config).and_then(|reader| Ok(audit.read(&reader)?)) {
        audit.problems.push(format!("{error:#}"));
    }
    Ok(audit)
}

pub fn verify(config: &Config) -> anyhow::Result<String> {
    let Audit { threads, references, problems, too_new, .. } = audit(config)?;
    let mut problems: Vec<_> = problems
        .iter()
        .chain(&too_new)
        .filter_map(|problem| problem.lines().next())
        .map(str::to_owned)
        .collect();
    problems.dedup();
    let lost = references.contents(&Files::new(&config.data_dir)).filter_map(Result::err).collect::<Vec<_>>();
    problems.extend(lost.iter().map(|error| format!("{error:#}")));

    let (reader, snapshots) = (views::open(config), Snapshots::new(&config.data_dir));
    for (reader, stream) in
        reader.iter().flat_map(|reader| ThreadDir::all(&config.data_dir).map(move |stream| (reader, stream)))
    {
        let last = threads.get(&stream).map(|thread| thread.read).unwrap_or_default();
        if let Some(resumed) = snapshots.resume(reader, stream, last)
            && Session::replay(reader.records(stream, Seq(0)).take(last.0 as usize))
                .is_ok_and(|folded| folded != resumed)
        {
            problems.push(format!(
                "the snapshot of thread {stream} differs from its events; delete {}",
                snapshots.path(stream).display()
            ));
        }
    }
    let listed: String =
        problems.iter().take(LISTED).map(|problem| format!("\n  {}", printable(problem))).collect();
    ensure!(
        problems.is_empty(),
        Damaged(format!("found {}:{listed}\nhelp: {WAYS_BACK}", count(problems.len(), "problem")))
    );
    Ok(format!(
        "The journal is sound: {}, {}, {}.",
        count(threads.values().filter(|thread| thread.read > Seq(0)).count(), "thread"),
        count(threads.values().map(|thread| thread.read.0).sum::<u64>(), "event"),
        count(references.files.len(), "attachment"),
    ))
}

#[derive(Default)]
pub struct Audit {
    threads: BTreeMap<StreamId, Thread>,
    /// The records that settle an input, until its receipt is seen. Without one, the input would run again.
    unreceipted: HashMap<IdempotencyKey, (StreamId, Seq)>,
    references: References,
    problems: Vec<String>,
    too_new: Vec<String>,
}

#[derive(Default)]
struct Thread {
    head: Head,
    read: Seq,
    generation: Generation,
}

impl Audit {
    /// Something that is damaged, if possible by its thread; attachments apart. What is merely too new for us can be copied as it is.
    pub fn damage(&self) -> Option<&str> {
        self.problems.iter().filter_map(|it| it.lines().next()).min_by_key(|it| !it.contains("thread"))
    }

    fn read(&mut self, reader: &Reader) -> Result<(), Error> {
        let bar = super::bar("Verifying", reader);
        reader.dump(|row| {
            match row {
                Stored::Head { stream, head } => self.threads.entry(stream).or_default().head = head,
                Stored::Event { stream, seq, bytes } => {
                    bar.inc(1);
                    if let Err((seq, damage)) = self.record(stream, seq, &bytes) {
                        let list = if let Damage::Newer(_) = damage {
                            &mut self.too_new
                        } else {
                            &mut self.problems
                        };
                        list.push(Error::Unreadable { stream, seq, damage }.to_string());
                    }
                }
                Stored::Receipt { cause, stream, seq }
                    if self.unreceipted.get(&cause) == Some(&(stream, seq)) =>
                {
                    self.unreceipted.remove(&cause);
                }
                _ => {}
            }
            Ok::<_, Error>(())
        })?;
        for (stream, thread) in self.threads.iter().filter(|(_, thread)| thread.read < thread.head.last) {
            let (seq, damage) = (thread.read.next(), Damage::Misplaced);
            self.problems.push(Error::Unreadable { stream: *stream, seq, damage }.to_string());
        }
        let unreceipted = self.unreceipted.values();
        self.problems.extend(
            unreceipted.map(|(stream, seq)| format!("record {seq} of thread {stream} has no receipt")),
        );
        Ok(())
    }

    fn record(&mut self, stream: StreamId, seq: Seq, bytes: &[u8]) -> Result<(), (Seq, Damage)> {
        let thread = self.threads.entry(stream).or_default();
        let expected = std::mem::replace(&mut thread.read, seq).next();
        let record = Record::decode(bytes).map_err(|damage| (seq, damage))?;
        let generations =
            std::mem::replace(&mut thread.generation, record.generation)..=thread.head.generation;
        self.references.add(&record);
        self.unreceipted.extend(record.cause.map(|cause| (cause, (stream, seq))));
        let is_in_place = (record.stream, record.seq, seq) == (stream, expected, expected)
            && seq <= thread.head.last
            && generations.contains(&record.generation);
        if is_in_place { Ok(()) } else { Err((expected, Damage::Misplaced)) }
    }
}
