//! What became of one message, for `threadkeeper why` and for `/why`.

mod trace;

use anyhow::Context;
use serde_json::json;
use threadkeeper_journal::*;

pub use self::trace::{Step, Wording};
use super::inspect::type_of;
use super::narrator::Narrator;
use super::screen::*;
use super::{NotFound, ids_in};
use crate::config::Config;
use crate::voice::t;

#[derive(clap::Args)]
pub struct Why {
    /// The message's id, or a link to it. A link may also name one of the bot's answers
    #[arg(value_parser = Named::parse)]
    message: Named,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy)]
struct Named {
    message: MessageId,
    channel: Option<StreamId>,
    guild: Option<u64>,
}

impl Named {
    fn parse(name: &str) -> Result<Self, &'static str> {
        let mut ids = ids_in(name).into_iter().rev();
        let message = ids.next().map(MessageId).ok_or("in the message's menu, choose Copy Message Link")?;
        Ok(Self { message, channel: ids.next().map(StreamId), guild: ids.next_back() })
    }
}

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
    Ok(match (reader.receipt(&Cause::message(message))?, channel) {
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

impl Why {
    pub fn show(self, config: &Config, screen: &mut Screen) -> anyhow::Result<()> {
        let Named { message, channel, guild } = self.message;
        let wording = Wording { language: config.voice().language, quote: |text| fit(text, 60) };
        let fate = Some(fate(&super::open(config)?, message, channel, wording)?)
            .filter(|fate| !matches!(fate, Fate::Unknown))
            .with_context(|| NotFound(format!("message {message}: {}", t!(wording, "why-unknown"))))?;
        let thread = if let Fate::Traced { thread, .. } = fate { Some(thread) } else { None };
        if let Some(thread) = thread.filter(|_| !self.json) {
            screen.line([(BOLD, format!("Thread {thread}"))])?;
        }
        for Step { record, text, post } in fate.steps(wording) {
            if self.json {
                let (seq, at, kind) = (
                    record.as_ref().map(|record| record.seq),
                    record.as_ref().map(|record| instant(record.at)),
                    record.as_ref().map(|record| type_of(&record.event)),
                );
                screen.json(&json!({ "thread": thread, "seq": seq, "at": at, "type": kind, "text": text, "message": post }))?;
                continue;
            }
            let place = post.zip(thread).map(|(post, thread)| match guild {
                Some(guild) => format!("https://discord.com/channels/{guild}/{thread}/{post}"),
                None => format!("message {post}"),
            });
            let margin = record.map(|record| (DIM, format!("{:>4}  {}", record.seq, screen.time(record.at))));
            screen.line(margin.into_iter().chain([(PLAIN, text)]).chain(place.map(|place| (DIM, place))))?;
        }
        Ok(())
    }
}
