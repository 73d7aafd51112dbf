//! What became of one message, for `threadkeeper why` and for `/why`.

use threadkeeper_journal::*;

use super::Narrator;
use super::trace::{self, Step, Wording};
use crate::render::t;

pub enum Fate {
    Unknown,
    /// It was handled, and no thread holds anything of it.
    Dismissed,
    Traced {
        thread: StreamId,
        steps: Vec<Step>,
    },
}

/// With the `channel` that it is in, `message` may also be a post of ours: then the request behind it is traced.
pub fn fate(
    reader: &Reader,
    message: MessageId,
    channel: Option<StreamId>,
    wording: Wording,
) -> Result<Fate, Error> {
    Ok(match (reader.receipt(&IdempotencyKey::message(message))?, channel) {
        (Some((StreamId(0), _)), _) => Fate::Dismissed,
        (Some((thread, _)), _) => {
            Fate::Traced { thread, steps: trace::follow(reader.records(thread, Seq(0)), message, wording)? }
        }
        (None, Some(channel)) => match request_behind(reader, channel, message)? {
            Some(request) => fate(reader, request, None, wording)?,
            None => Fate::Unknown,
        },
        (None, None) => Fate::Unknown,
    })
}

/// The message whose turn `post` is part of.
fn request_behind(reader: &Reader, thread: StreamId, post: MessageId) -> Result<Option<MessageId>, Error> {
    let (mut narrator, mut origins) = (Narrator::default(), std::collections::HashMap::new());
    for record in reader.records(thread, Seq(0)) {
        let moment = narrator.tell(record?);
        match (moment.record.event, narrator.session.turn().map(|turn| turn.entry.origin)) {
            (Event::TurnStarted { turn, .. }, Some(Origin::Message { id })) => drop(origins.insert(turn, id)),
            (Event::ReplyDelivered { message, .. }, _) if message == Some(post) => {
                return Ok(moment.turn.and_then(|turn| origins.remove(&turn)));
            }
            _ => {}
        }
    }
    Ok(None)
}

impl Fate {
    /// What there is to say, whichever the fate.
    pub fn steps(self, wording: Wording) -> Vec<Step> {
        let key = match self {
            Self::Traced { steps, .. } => return steps,
            Self::Unknown => "why-unknown",
            Self::Dismissed => "why-dismissed",
        };
        vec![Step { record: None, text: t!(wording, key), post: None }]
    }
}

/// The ids in a link, a `<#channel>` mention, a `channel-message` pair or a bare id, outermost first.
pub fn ids_in(name: &str) -> Vec<u64> {
    let name = name.trim().trim_start_matches(['<', '#']).trim_end_matches('>');
    let path = match name.split_once("/channels/") {
        Some((_, path)) => path.split(['?', '#']).next().unwrap_or_default(),
        None => name,
    };
    let parts = path.split(['/', '-']).filter(|part| !matches!(*part, "@me" | "threads" | ""));
    parts.map(|part| part.parse().ok()).collect::<Option<_>>().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_discord_copies_is_understood() {
        let forms: [(&str, &[u64]); 10] = [
            (" 12\n", &[12]),
            ("<#12>", &[12]),
            ("12-34", &[12, 34]),
            ("https://discord.com/channels/1/12", &[1, 12]),
            ("<https://canary.discord.com/channels/1/12/34/>", &[1, 12, 34]),
            ("https://discordapp.com/channels/@me/12/34?x=5", &[12, 34]),
            ("discord://-/channels/1/2/threads/12", &[1, 2, 12]),
            ("fix-12", &[]),
            ("99999999999999999999999", &[]),
            ("", &[]),
        ];
        for (name, ids) in forms {
            assert_eq!(ids_in(name), ids, "{name}");
        }
    }
}
