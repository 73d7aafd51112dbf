//! `/why`: what became of a message.

use threadkeeper_journal::*;

use super::{Call, Planned};
use crate::bridge::Bridge;
use crate::render::history::{Fate, Step, Wording, fate, ids_in};
use crate::render::markdown::plain;
use crate::render::{Renderer, t, time};

/// About the message that it names or replies to, or else about its author's latest.
pub(super) async fn why(call: &Call<'_>) -> Planned {
    let message = match (call.args, call.reply_to) {
        ("", Some(message)) => message,
        ("", None) => latest_message(call).await.ok_or_else(|| t!(call.renderer, "why-which"))?,
        (name, _) => named(name).ok_or_else(|| t!(call.renderer, "why-which"))?,
    };
    call.show(&explain(call.bridge, call.renderer, call.stream, message).await)
}

pub(super) fn named(name: &str) -> Option<MessageId> {
    ids_in(name).pop().map(MessageId)
}

async fn latest_message(call: &Call<'_>) -> Option<MessageId> {
    let (stream, asker) = (call.stream, call.message.input.author.as_ref().map(|author| author.id));
    let latest = call.bridge.journal.read(move |reader| {
        reader.records(stream, Seq(0)).try_fold(None, |latest, record| match record?.event {
            Event::MessageAdmitted { entry: Entry { origin: Origin::Message { id }, input, .. } }
                if input.author.as_ref().map(|author| author.id) == asker =>
            {
                Ok(Some(id))
            }
            _ => Ok(latest),
        })
    });
    latest.await.ok()?
}

/// For the readers of `channel`, who are told nothing of what was written where they may not see it.
pub async fn explain(bridge: &Bridge, renderer: &Renderer, channel: StreamId, message: MessageId) -> String {
    let wording = Wording { language: renderer.language, quote: |text| plain(text, 80) };
    let found = bridge.journal.read(move |reader| {
        let fate = fate(reader, message, Some(channel), wording)?;
        let Fate::Traced { thread, .. } = fate else { return Ok(Some((channel, fate))) };
        let opening = reader.records(thread, Seq(0)).next().transpose()?.map(|record| record.event);
        let began_here =
            matches!(opening, Some(Event::ThreadOpened { place: Place::Mention { parent }, .. }) if parent == channel);
        Ok((thread == channel || began_here).then_some((thread, fate)))
    });
    let (thread, fate) = match found.await {
        Ok(Some(found)) => found,
        Ok(None) => return t!(renderer, "why-elsewhere"),
        Err(error) => return t!(renderer, "why-unreadable", error = plain(&error.to_string(), 300)),
    };
    let mut lines = Vec::new();
    for Step { record, text, post } in fate.steps(wording) {
        let link = match post {
            Some(post) => bridge.chat.link(thread, post).await,
            None => None,
        };
        let when = record.map(|record| format!("- {}", time(record.at, 'T')));
        lines.push(when.into_iter().chain([text]).chain(link).collect::<Vec<_>>().join(" "));
    }
    lines.join("\n")
}
