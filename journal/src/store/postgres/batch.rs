//! Rows that are written by one statement, each column as an array.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::time;
use crate::store::encode_head;
use crate::{Head, Stored};

#[derive(Default)]
pub(super) struct Batch {
    heads: (Vec<i64>, Vec<Vec<u8>>),
    index: (Vec<Option<i64>>, Vec<Option<String>>, Vec<bool>),
    events: (Vec<i64>, Vec<i64>, Vec<Vec<u8>>),
    receipts: (Vec<Vec<u8>>, Vec<i64>, Vec<i64>),
    notes: (Vec<Vec<u8>>, Vec<i64>),
}

/// What a head's row repeats of it: `wake, host, is_moving`.
pub(super) fn index_of(head: &Head) -> (Option<i64>, Option<String>, bool) {
    let placement = head.summary.placement.as_ref();
    let is_moving = placement.is_some_and(|placement| placement.moving_to.is_some());
    (head.summary.wake.map(time), placement.map(|placement| placement.host.clone()), is_moving)
}

impl Batch {
    pub fn push(&mut self, row: Stored) {
        match row {
            Stored::Head { stream, head } => {
                self.heads.extend([(stream.0.cast_signed(), encode_head(stream, &head))]);
                self.index.extend([index_of(&head)]);
            }
            Stored::Event { stream, seq, bytes } => {
                self.events.extend([(stream.0.cast_signed(), seq.0.cast_signed(), bytes)]);
            }
            Stored::Receipt { cause, stream, seq } => {
                self.receipts.extend([(cause.0.into_bytes(), stream.0.cast_signed(), seq.0.cast_signed())]);
            }
            Stored::Note { name, value } => self.notes.extend([(name.into_bytes(), value.cast_signed())]),
        }
    }

    /// Heads and notes take the place of older ones only if it may `overwrite`. Nothing else ever does.
    pub async fn write(&self, client: &Client, overwrite: bool) -> Result<(), tokio_postgres::Error> {
        let [over_head, over_note] = [
            "ON CONFLICT (stream) DO UPDATE SET (head, wake, host, is_moving)
                 = (excluded.head, excluded.wake, excluded.host, excluded.is_moving)",
            "ON CONFLICT (digest) DO UPDATE SET value = excluded.value",
        ]
        .map(|clause| if overwrite { clause } else { "" });
        let statement = format!(
            "WITH h AS (INSERT INTO heads SELECT * FROM unnest($1, $2, $3, $4, $5) {over_head}),
                  e AS (INSERT INTO events SELECT * FROM unnest($6, $7, $8)),
                  r AS (INSERT INTO receipts (cause, stream, seq) SELECT * FROM unnest($9, $10, $11))
             INSERT INTO notes (name, value) SELECT * FROM unnest($12, $13) {over_note}"
        );
        let Self { heads, index, events, receipts, notes } = self;
        let params: super::Params<'_> = &[
            (&heads.0, Type::INT8_ARRAY),
            (&heads.1, Type::BYTEA_ARRAY),
            (&index.0, Type::INT8_ARRAY),
            (&index.1, Type::TEXT_ARRAY),
            (&index.2, Type::BOOL_ARRAY),
            (&events.0, Type::INT8_ARRAY),
            (&events.1, Type::INT8_ARRAY),
            (&events.2, Type::BYTEA_ARRAY),
            (&receipts.0, Type::BYTEA_ARRAY),
            (&receipts.1, Type::INT8_ARRAY),
            (&receipts.2, Type::INT8_ARRAY),
            (&notes.0, Type::BYTEA_ARRAY),
            (&notes.1, Type::INT8_ARRAY),
        ];
        client.query_typed(&statement, params).await.map(drop)
    }
}
