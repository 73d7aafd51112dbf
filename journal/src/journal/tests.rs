use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::{Event, Seq, Summary, Timestamp};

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

#[test]
fn a_second_writer_is_refused_and_the_files_are_private() {
    let dir = tempfile::tempdir().unwrap();
    let _journal = Journal::open(dir.path()).unwrap();
    assert_eq!(Journal::open(dir.path()).err(), Some(Error::InUse(dir.path().to_owned())));
    for path in [dir.path().to_owned(), embedded::path(dir.path())] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test]
async fn changes_beyond_the_writers_queue_wait_and_all_land() {
    let dir = tempfile::tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    let append = |stream| {
        let journal = journal.clone();
        async move {
            let head = journal.claim(stream).await.unwrap();
            journal.append(Append { stream, ..say(&head, "hello") }).await.unwrap()
        }
    };
    (1..=2000).map(StreamId).map(append).collect::<tokio::task::JoinSet<_>>().join_all().await;
    assert_eq!(journal.read(|reader| reader.heads()).await.unwrap().len(), 2000);
}
