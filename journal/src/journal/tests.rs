use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::{Event, MessageId, Seq, Summary, Timestamp};

pub(super) const STREAM: StreamId = StreamId(7);

pub(super) fn say(head: &Head, text: &str) -> Append {
    Append {
        stream: STREAM,
        generation: head.generation,
        after: head.last,
        at: Timestamp(1),
        cause: None,
        events: vec![Event::AgentSpoke { text: text.into() }],
        summary: Summary::default(),
    }
}

pub(super) fn said(reader: &Reader) -> Result<Vec<String>, Error> {
    let text = |record: crate::Record| match record.event {
        Event::AgentSpoke { text } => text,
        other => panic!("{other:?} was never appended"),
    };
    reader.records(STREAM, Seq(0)).map(|record| record.map(text)).collect()
}

fn open() -> (tempfile::TempDir, Journal) {
    let dir = tempfile::tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    (dir, journal)
}

#[tokio::test]
async fn a_stale_generation_or_sequence_number_appends_nothing() {
    let (_dir, journal) = open();
    let old = journal.claim(STREAM).await.unwrap();
    let new = journal.claim(STREAM).await.unwrap();

    assert_eq!(journal.append(say(&old, "replaced")).await, Err(Error::Fenced));
    journal.append(say(&new, "first")).await.unwrap();
    assert_eq!(journal.append(say(&new, "behind")).await, Err(Error::Fenced));
    assert_eq!(journal.read(said).await.unwrap(), ["first"]);
}

#[tokio::test]
async fn a_cause_takes_effect_once_even_if_it_was_turned_away() {
    let (_dir, journal) = open();
    let caused = |head: &Head, id| Append { cause: Some(Cause::message(MessageId(id))), ..say(head, "hi") };
    let head = journal.claim(STREAM).await.unwrap();
    let head = journal.append(caused(&head, 1)).await.unwrap();
    journal.turn_away(Cause::message(MessageId(2))).await.unwrap();

    assert_eq!(journal.append(caused(&head, 1)).await, Err(Error::Duplicate));
    assert_eq!(journal.append(caused(&head, 2)).await, Err(Error::Duplicate));
    assert_eq!(journal.append(caused(&head, 3)).await.unwrap().last, Seq(2));
}

#[tokio::test]
async fn the_wake_index_holds_only_a_streams_latest_deadline() {
    let (_dir, journal) = open();
    let mut head = journal.claim(STREAM).await.unwrap();
    let cases =
        [(Some(5), vec![STREAM], None), (Some(20), vec![], Some(Timestamp(20))), (None, vec![], None)];
    for (wake, due, next) in cases {
        let summary = Summary { wake: wake.map(Timestamp), ..Summary::default() };
        head = journal.append(Append { summary, ..say(&head, "") }).await.unwrap();
        assert_eq!(journal.read(|reader| reader.wakes(Timestamp(10))).await.unwrap(), (due, next));
    }
}

#[tokio::test]
async fn another_reader_sees_a_live_journal_across_pages() {
    let (dir, journal) = open();
    let head = journal.claim(STREAM).await.unwrap();
    let texts: Vec<_> = (0..2500).map(|n| n.to_string()).collect();
    let events = texts.iter().cloned().map(|text| Event::AgentSpoke { text }).collect();
    journal.append(Append { events, ..say(&head, "") }).await.unwrap();

    assert_eq!(said(&Reader::open(dir.path()).unwrap()).unwrap(), texts);
}

#[test]
fn a_second_writer_is_refused_and_the_files_are_private() {
    let (dir, _journal) = open();
    assert_eq!(Journal::open(dir.path()).err(), Some(Error::InUse(dir.path().to_owned())));
    for path in [dir.path().to_owned(), embedded::path(dir.path())] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

async fn fill(journal: &Journal) -> Head {
    let head = journal.claim(STREAM).await.unwrap();
    let summary = Summary { wake: Some(Timestamp(5)), ..Summary::default() };
    let cause = Some(Cause::message(MessageId(1)));
    journal.set_note("cursor".into(), u64::MAX).await.unwrap();
    journal.append(Append { cause, summary, ..say(&head, "secret") }).await.unwrap()
}

fn rows(reader: &Reader) -> Result<Vec<crate::Stored>, Error> {
    let mut rows = Vec::new();
    reader.dump(|row| {
        rows.push(row);
        Ok::<_, Error>(())
    })?;
    Ok(rows)
}

#[tokio::test]
async fn forgetting_keeps_the_receipts_and_shuts_out_the_holder() {
    let (_dir, journal) = open();
    let head = fill(&journal).await;
    assert_eq!(journal.forget(STREAM, Some(Seq(9))).await, Err(Error::Fenced));
    journal.forget(STREAM, Some(head.last)).await.unwrap();

    assert_eq!(journal.append(say(&head, "late")).await, Err(Error::Fenced));
    assert_eq!(journal.turn_away(Cause::message(MessageId(1))).await, Err(Error::Duplicate));
    assert_eq!(journal.read(|reader| reader.wakes(Timestamp(9))).await, Ok((vec![], None)));
    assert_eq!(journal.read(Reader::heads).await, Ok(vec![]));
}

#[tokio::test]
async fn a_dump_loads_whole_or_not_at_all() {
    use crate::{Existing, Location};
    let (live, journal) = open();
    fill(&journal).await;
    assert_eq!(Location::embedded(live.path()).check(), Ok(vec![]));
    let dumped = journal.read(rows).await.unwrap();
    let (dir, all) = (tempfile::tempdir().unwrap(), || dumped.iter().cloned().map(Ok::<_, Error>));
    let copy = Location::embedded(dir.path());

    copy.load(Existing::Refuse, all()).unwrap();
    assert_eq!(copy.load(Existing::Refuse, all()), Err(Error::NotEmpty));
    assert_eq!(
        copy.load(Existing::Replace, all().take(1).chain([Err(Error::Duplicate)])),
        Err(Error::Duplicate)
    );
    copy.compact().unwrap();
    assert_eq!(rows(&copy.reader().unwrap()), Ok(dumped));
    assert_eq!(copy.check(), Ok(vec![]));
}
