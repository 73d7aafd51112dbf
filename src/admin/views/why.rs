//! `threadkeeper why`: what became of one message.

use anyhow::Context;
use serde_json::json;
use threadkeeper_journal::*;

use super::NotFound;
use super::screen::*;
use crate::config::Config;
use crate::render::history::{Fate, Step, Wording, fate, ids_in};
use crate::render::plain::{fit, instant};
use crate::render::t;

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

impl Why {
    pub fn show(self, config: &Config, screen: &mut Screen) -> anyhow::Result<()> {
        let Named { message, channel, guild } = self.message;
        let wording = Wording { language: config.renderer().language, quote: |text| fit(text, 60) };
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
                    record.as_ref().map(|record| record.event.name()),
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
