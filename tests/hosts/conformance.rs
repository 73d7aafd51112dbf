//! What every store must do. Each case runs against both.

use std::sync::Arc;

use threadkeeper_journal::*;
use tokio::task::JoinSet;

use crate::server::Database;

pub const STREAM: StreamId = StreamId(1 << 60);

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

pub fn say(head: &Head, text: &str) -> Append {
    Append {
        stream: STREAM,
        generation: head.generation,
        after: head.last,
        at: Timestamp(1),
        cause: None,
        events: vec![Event::AgentSpoke { text: text.into() }],
        summary: head.summary.clone(),
    }
}

pub fn said(reader: &Reader) -> Result<Vec<String>, Error> {
    let text = |record: Record| match record.event {
        Event::AgentSpoke { text } => text,
        other => panic!("{other:?} was never appended"),
    };
    reader.records(STREAM, Seq(0)).map(|record| record.map(text)).collect()
}

fn message(id: u64) -> IdempotencyKey {
    IdempotencyKey::message(MessageId(id))
}

fn dump(location: &Location) -> Vec<Stored> {
    let mut rows = Vec::new();
    let dumping = location.reader().unwrap().dump(|row| {
        rows.push(row);
        Ok::<_, Error>(())
    });
    dumping.map(|()| rows).unwrap()
}

/// One row of each kind.
fn sample() -> Vec<Stored> {
    let (stream, seq, generation, at) = (STREAM, Seq(1), Generation(4), Timestamp(1));
    let event = Event::AgentSpoke { text: "a secret".into() };
    let summary = Summary { wake: Some(Timestamp(5)), ..Summary::default() };
    vec![
        Stored::Head { stream, head: Head { generation, last: seq, updated: at, summary } },
        Stored::Event {
            stream,
            seq,
            bytes: Record { stream, seq, generation, at, cause: Some(message(1)), event }.encode(),
        },
        Stored::Receipt { cause: message(1), stream, seq },
        Stored::Note { name: "cursor".into(), value: u64::MAX },
    ]
}

fn load(location: &Location, existing: Existing, rows: Vec<Stored>) -> Result<(), Error> {
    location.load(existing, rows.into_iter().map(Ok))
}

macro_rules! for_both_stores {
    ($(async fn $case:ident($location:ident) $body:block)+) => {
        $(async fn $case($location: Location) $body)+

        mod embedded {
            $(#[test]
            fn $case() {
                let dir = tempfile::tempdir().unwrap();
                super::block_on(super::$case(super::Location::embedded(dir.path())));
            })+
        }

        mod postgres {
            needs_postgres! {$(fn $case() {
                let database = super::Database::create();
                super::block_on(super::$case(database.location("a")));
            })+}
        }
    };
}

for_both_stores! {
    async fn a_stale_generation_or_sequence_number_appends_nothing(location) {
        let journal = location.open().unwrap();
        assert_eq!(journal.append(say(&Head::default(), "unclaimed")).await, Err(Error::Fenced));
        let old = journal.claim(STREAM).await.unwrap();
        let new = journal.claim(STREAM).await.unwrap();

        assert_eq!(journal.append(say(&old, "replaced")).await, Err(Error::Fenced));
        journal.append(say(&new, "first")).await.unwrap();
        assert_eq!(journal.append(say(&new, "behind")).await, Err(Error::Fenced));
        assert_eq!(journal.read(said).await.unwrap(), ["first"]);
    }

    async fn a_cause_takes_effect_once_even_if_it_was_turned_away(location) {
        let journal = location.open().unwrap();
        let caused = |head: &Head, id| Append { cause: Some(message(id)), ..say(head, "hi") };
        let head = journal.claim(STREAM).await.unwrap();
        let head = journal.append(caused(&head, 1)).await.unwrap();
        journal.turn_away(message(2)).await.unwrap();

        assert_eq!(journal.append(caused(&head, 1)).await, Err(Error::Duplicate));
        assert_eq!(journal.append(caused(&head, 2)).await, Err(Error::Duplicate));
        assert_eq!(journal.append(caused(&head, 3)).await.unwrap().last, Seq(2));
        let receipts = [2, 3, 4].map(|id| location.reader().unwrap().receipt(&message(id)).unwrap());
        assert_eq!(receipts, [Some((StreamId(0), Seq(0))), Some((STREAM, Seq(2))), None]);
    }

    async fn interleaved_streams_stay_whole_and_in_order_as_the_journal_grows(location) {
        let journal = location.open().unwrap();
        let streams = [StreamId(STREAM.0 + 1), STREAM, StreamId(STREAM.0 - 1)];
        let mut heads = Vec::new();
        for stream in streams {
            heads.push(journal.claim(stream).await.unwrap());
        }
        // Megabytes in all, so that a store which treats its latest records apart has both kinds.
        let texts: Vec<_> = (0..20).map(|number| format!("{number:30000}")).collect();
        for (count, text) in (1..).zip(&texts) {
            for (stream, head) in streams.into_iter().zip(&mut heads) {
                *head = journal.append(Append { stream, ..say(head, text) }).await.unwrap();
            }
            assert!(journal.read(said).await.unwrap() == texts[..count], "after {count}");
        }
        let dumped = || {
            let key = |row| if let Stored::Event { stream, seq, .. } = row { Some((stream, seq.0)) } else { None };
            dump(&location).into_iter().filter_map(key).collect::<Vec<_>>()
        };
        let mut expected: Vec<_> = streams.into_iter().rev().flat_map(|stream| (1..=20).map(move |seq| (stream, seq))).collect();
        assert_eq!(dumped(), expected);

        journal.forget(STREAM, None).await.unwrap();
        expected.retain(|(stream, _)| *stream != STREAM);
        assert_eq!(dumped(), expected);
    }

    async fn a_refusal_leaves_the_rest_of_its_group_alone(location) {
        let (journal, mut writers) = (Arc::new(location.open().unwrap()), JoinSet::new());
        for number in 1..=600 {
            let (journal, stream) = (journal.clone(), StreamId(number));
            writers.spawn(async move {
                let head = journal.claim(stream).await?;
                journal.append(Append { stream, cause: Some(message(number % 300)), ..say(&head, "") }).await
            });
        }
        let refusals: Vec<_> = writers.join_all().await.into_iter().filter_map(Result::err).collect();
        assert_eq!(refusals, vec![Error::Duplicate; 300]);
        assert_eq!(journal.read(Reader::heads).await.unwrap().len(), 300);
    }

    async fn the_wake_index_holds_only_a_streams_latest_deadline(location) {
        let journal = location.open().unwrap();
        let mut head = journal.claim(STREAM).await.unwrap();
        let cases = [(Some(10), vec![STREAM], None), (Some(20), vec![], Some(Timestamp(20))), (None, vec![], None)];
        for (wake, due, next) in cases {
            head.summary.wake = wake.map(Timestamp);
            head = journal.append(say(&head, "")).await.unwrap();
            assert_eq!(journal.read(|reader| reader.wakes(Timestamp(10))).await.unwrap(), (due, next));
        }
        assert_eq!(location.check(), Ok(vec![]));
    }

    async fn names_and_causes_can_be_any_text(location) {
        let journal = location.open().unwrap();
        let odd: String = "a%_'\0é".chars().chain((0..9000).map(|_| fastrand::alphanumeric())).collect();
        for (name, value) in [(odd.as_str(), 1), ("ab", 2), (odd.as_str(), u64::MAX)] {
            journal.set_note(name.into(), value).await.unwrap();
        }
        journal.turn_away(IdempotencyKey::key(STREAM, &odd)).await.unwrap();

        let reader = location.reader().unwrap();
        assert_eq!(reader.notes("a%"), Ok(vec![(odd[2..].to_owned(), u64::MAX)]));
        assert_eq!((reader.note("ab"), reader.note("a")), (Ok(Some(2)), Ok(None)));
        assert_eq!(journal.turn_away(IdempotencyKey::key(STREAM, &odd)).await, Err(Error::Duplicate));
    }

    async fn another_reader_sees_a_live_journal_across_pages(location) {
        assert!(matches!(location.reader(), Err(Error::Missing(_))));
        let journal = location.open().unwrap();
        let head = journal.claim(STREAM).await.unwrap();
        let texts: Vec<_> = (0..2500).map(|n| n.to_string()).collect();
        let events = texts.iter().cloned().map(|text| Event::AgentSpoke { text }).collect();
        journal.append(Append { events, ..say(&head, "") }).await.unwrap();

        assert_eq!(said(&location.reader().unwrap()).unwrap(), texts);
        assert!(matches!(location.open(), Err(Error::InUse(_))));
    }

    async fn a_dump_shows_one_moment(location) {
        load(&location, Existing::Refuse, sample()).unwrap();
        let (journal, mut rows) = (location.open().unwrap(), Vec::new());
        let write = || block_on(async { journal.append(say(&journal.claim(STREAM).await?, "later")).await });
        let dumping = location.reader().unwrap().dump(|row| {
            rows.push(row);
            std::thread::scope(|scope| scope.spawn(write).join().unwrap()).map(drop)
        });
        assert_eq!((dumping, rows), (Ok(()), sample()));
    }

    async fn a_load_is_all_or_nothing(location) {
        load(&location, Existing::Refuse, sample()).unwrap();
        assert_eq!(load(&location, Existing::Refuse, vec![]), Err(Error::NotEmpty));
        for row in sample() {
            assert_eq!(load(&location, Existing::Replace, vec![row; 2]), Err(Error::RepeatedRow));
        }
        let notes = (0..3000).map(|value| Ok(Stored::Note { name: value.to_string(), value }));
        assert_eq!(location.load(Existing::Replace, notes.chain([Err(Error::Duplicate)])), Err(Error::Duplicate));
        assert_eq!(dump(&location), sample());
        assert_eq!(location.reader().unwrap().wakes(Timestamp(5)), Ok((vec![STREAM], None)));

        load(&location, Existing::Replace, sample().split_off(3)).unwrap();
        assert_eq!(dump(&location), sample().split_off(3));
    }

    async fn a_missing_or_damaged_record_ends_the_stream_and_can_be_forgotten(location) {
        let garbled = Stored::Event { stream: STREAM, seq: Seq(1), bytes: b"garbled".into() };
        for (event, damage) in [(None, Damage::Misplaced), (Some(garbled), Damage::Checksum)] {
            let mut rows = sample();
            rows.splice(1..2, event);
            load(&location, Existing::Replace, rows).unwrap();
            assert_eq!(said(&location.reader().unwrap()), Err(Error::Unreadable { stream: STREAM, seq: Seq(1), damage }));
        }
        location.open().unwrap().forget(STREAM, None).await.unwrap();
        assert_eq!(location.reader().unwrap().receipt(&message(1)), Ok(Some((StreamId(0), Seq(0)))));
    }

    async fn forgetting_keeps_the_receipts_and_shuts_out_the_holder(location) {
        load(&location, Existing::Refuse, sample()).unwrap();
        let journal = location.open().unwrap();
        let head = journal.claim(STREAM).await.unwrap();
        assert_eq!(journal.forget(STREAM, Some(Seq(9))).await, Err(Error::Fenced));
        journal.forget(STREAM, Some(head.last)).await.unwrap();

        assert_eq!(journal.append(say(&Head { last: Seq(0), ..head }, "late")).await, Err(Error::Fenced));
        assert_eq!(journal.turn_away(message(1)).await, Err(Error::Duplicate));
        assert_eq!(journal.read(|reader| reader.wakes(Timestamp(9))).await, Ok((vec![], None)));
        assert!(!dump(&location).iter().any(|row| matches!(row, Stored::Event { .. })));

        journal.append(say(&journal.claim(STREAM).await.unwrap(), "anew")).await.unwrap();
        assert_eq!(journal.read(said).await.unwrap(), ["anew"]);
    }

    async fn compacting_changes_no_row(location) {
        load(&location, Existing::Refuse, sample()).unwrap();
        let (before, after) = location.compact().unwrap();
        assert!(before > 0 && after > 0);
        assert_eq!((dump(&location), location.check()), (sample(), Ok(vec![])));
    }
}
