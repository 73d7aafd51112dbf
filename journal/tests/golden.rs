//! The stored format is for ever. Each line of `golden.txt` is an event as JSON, a tab, and the bytes
//! that a release wrote for it. Lines are added, and never changed.
//!
//! To add one, append a line with the JSON alone and run this test: it prints the whole line.

use serde_json::{Value, json};
use threadkeeper_journal::*;

const GOLDEN: &str = include_str!("golden.txt");

fn lines() -> impl Iterator<Item = (Value, &'static str)> {
    GOLDEN.lines().map(|line| {
        let (event, hex) = line.split_once('\t').unwrap_or((line, ""));
        (event.parse().unwrap(), hex)
    })
}

fn record(event: &Value) -> Record {
    let event = serde_json::from_value(event.clone()).unwrap_or_else(|error| panic!("{event}: {error}"));
    let cause = matches!(event, Event::MessageAdmitted { .. }).then(|| IdempotencyKey::message(MessageId(9)));
    Record {
        stream: StreamId(1 << 60),
        seq: Seq(2),
        generation: Generation(3),
        at: Timestamp(4),
        cause,
        event,
    }
}

/// Whether `now` has all that `then` had. Fields may be added; a renamed one would fall back to its default.
fn keeps(now: &Value, then: &Value) -> bool {
    match then {
        Value::Object(fields) => {
            fields.iter().all(|(name, then)| now.get(name).is_some_and(|now| keeps(now, then)))
        }
        Value::Array(items) => items.iter().enumerate().all(|(index, then)| keeps(&now[index], then)),
        _ => now == then,
    }
}

#[test]
fn every_event_type_has_golden_bytes() {
    assert!(Event::TYPES.contains(&"TurnStarted"));
    let missing: Vec<_> =
        Event::TYPES.iter().filter(|name| lines().all(|(event, _)| event["type"] != **name)).collect();
    assert!(
        missing.is_empty(),
        "append to journal/tests/golden.txt one line of JSON for each of {missing:?}"
    );

    let complete = |(event, _)| {
        let hex: String = record(&event).encode().iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{event}\t{hex}\n")
    };
    let completed: String = lines().filter(|(_, hex)| hex.is_empty()).map(complete).collect();
    assert!(
        completed.is_empty(),
        "in journal/tests/golden.txt, replace the lines without bytes by:\n{completed}"
    );
}

#[test]
fn golden_bytes_still_mean_what_they_meant() {
    for (event, hex) in lines().filter(|(_, hex)| !hex.is_empty()) {
        let bytes: Vec<_> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
        let expected = record(&event);
        assert_eq!(Record::decode(&bytes).as_ref(), Ok(&expected));
        assert!(keeps(&json!(expected.event), &event), "{event} now reads as {:?}", expected.event);
        assert_eq!(Record::decode(&expected.encode()), Ok(expected));
    }
}

/// Both are stored as MessagePack with named fields, so their JSON has the same shape.
#[test]
fn heads_and_the_profiles_of_hosts_keep_their_fields() {
    let placement = json!({ "host": "a", "project": "shop", "moving_to": "b", "has_agent": true });
    let summary = json!({
        "title": "Fix it", "state": "paused", "agent": "pi", "queued": 4, "undelivered": 5, "wake": 6,
        "placement": placement,
    });
    let head = json!({ "generation": 1, "last": 2, "updated": 3, "summary": summary });
    assert!(keeps(&json!(serde_json::from_value::<Head>(head.clone()).unwrap()), &head));

    let profile = json!({
        "lease": { "secs": 15, "nanos": 0 }, "detach_grace": { "secs": 600, "nanos": 0 },
        "shared_storage": "nfs", "projects": [{ "project": "shop", "channels": [7] }], "spare": 8,
    });
    assert!(keeps(&json!(serde_json::from_value::<Profile>(profile.clone()).unwrap()), &profile));
}
