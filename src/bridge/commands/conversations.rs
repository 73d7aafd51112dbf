//! Commands about a thread's conversations.

use std::collections::VecDeque;

use threadkeeper_actors::session::{Change, Request, Session};
use threadkeeper_journal::{ConversationId, Error, Event, Reader, Seq, Settings, StreamId};

use super::{Call, Plan, Planned, change, model};
use crate::render::markdown::{plain, shorten};
use crate::render::t;

const LONGEST_NAME: usize = 100;
const MOST_HISTORY: usize = 30;

pub async fn new(call: &Call<'_>) -> Planned {
    let name = Some(shorten(call.whole_argument(), LONGEST_NAME)).filter(|name| !name.is_empty());
    change(Change::NewConversation { name, settings: call.afresh_here()?, stop_before: None })
}

pub async fn cancel(call: &Call<'_>) -> Planned {
    call.require_no_arguments()?;
    change(Change::NewConversation {
        name: None,
        settings: call.afresh_here()?,
        stop_before: Some(call.message.horizon),
    })
}

impl Call<'_> {
    /// What a new conversation on `agent` starts with: the config, and this thread's default model.
    pub(super) fn afresh(&self, agent: &str) -> Result<Settings, String> {
        self.with_default_model(self.agent(agent)?.defaults.clone())
    }

    /// The same on the current agent and provider, in the current directory.
    pub(super) fn afresh_here(&self) -> Result<Settings, String> {
        let (now, fresh) = (self.settings().clone(), self.agent(&self.settings().agent)?.defaults.clone());
        self.with_default_model(if now.provider == fresh.provider {
            Settings { dir: now.dir, ..fresh }
        } else {
            // The config's model is its provider's, and may mean nothing to this one.
            Settings { mode: fresh.mode, approvals: fresh.approvals, ..now }
        })
    }

    fn with_default_model(&self, mut settings: Settings) -> Result<Settings, String> {
        let listed = model::listed(self.agent(&settings.agent)?, settings.provider.as_deref());
        if let Some((model, reasoning)) = self.session.conversations.defaults.get(&settings.agent)
            && (listed.is_empty() || listed.contains(model))
        {
            (settings.model, settings.reasoning) = (Some(model.clone()), reasoning.clone());
        }
        Ok(settings)
    }
}

pub async fn list(call: &Call<'_>) -> Planned {
    let conversations = &call.session.conversations;
    let lines = conversations.all.iter().map(|(id, conversation)| {
        let name = conversation.name.as_ref().map(|name| format!("**{}** · ", plain(name, LONGEST_NAME)));
        let mark = if *id == conversations.current_id { " ◀" } else { "" };
        let turns = t!(call.renderer, "turn-count", count = conversation.turns);
        format!(
            "{id}. {}{} · {turns}{mark}",
            name.unwrap_or_default(),
            call.renderer.settings(&conversation.settings)
        )
    });
    let others = conversations.all.iter().rev().filter(|(id, _)| **id != conversations.current_id);
    let choices = others.map(|(id, it)| {
        [id.to_string(), id.to_string(), it.name.as_ref().unwrap_or(&it.settings.agent).clone()]
    });
    call.show_menu(&lines.collect::<Vec<_>>().join("\n"), "switch", choices)
}

pub async fn switch(call: &Call<'_>) -> Planned {
    let (wanted, all) = (call.whole_argument(), &call.session.conversations.all);
    let by_name = || {
        all.iter().rfind(|(_, it)| {
            it.name.as_ref().is_some_and(|name| name.to_lowercase() == wanted.to_lowercase())
        })
    };
    match wanted.parse().ok().and_then(|number| all.get_key_value(&number)).or_else(by_name) {
        Some((id, _)) => change(Change::Switch(*id)),
        None if wanted.is_empty() => list(call).await,
        None => Err(call.no_such("unknown-conversation", wanted, all.keys().map(ToString::to_string))),
    }
}

pub async fn name(call: &Call<'_>) -> Planned {
    match call.whole_argument() {
        "" => Err(call.usage()),
        name => change(Change::Name(shorten(name, LONGEST_NAME))),
    }
}

pub async fn compact(call: &Call<'_>) -> Planned {
    call.require_no_arguments()?;
    Ok(Plan::Ask(Request::Compact(call.message.clone())))
}

pub async fn history(call: &Call<'_>) -> Planned {
    let count = match call.whole_argument() {
        "" => 5,
        count => count
            .parse::<usize>()
            .ok()
            .filter(|count| *count > 0)
            .ok_or_else(|| call.usage())?
            .min(MOST_HISTORY),
    };
    let (stream, conversation) = (call.stream, call.session.conversations.current_id);
    let turns =
        call.bridge.journal.read(move |reader| latest_turns(reader, stream, conversation, count)).await;
    let turns = turns.map_err(|error| plain(&error.to_string(), 300))?;
    if turns.is_empty() {
        return call.show(&t!(call.renderer, "history-empty"));
    }
    let exchange = |(prompt, answer): (String, String)| format!("> {prompt}\n{answer}");
    call.show(&turns.into_iter().map(exchange).collect::<Vec<_>>().join("\n\n"))
}

/// The beginnings of each prompt and its answer. The session keeps none, so they come from the journal.
fn latest_turns(
    reader: &Reader,
    stream: StreamId,
    conversation: ConversationId,
    count: usize,
) -> Result<VecDeque<(String, String)>, Error> {
    let (mut session, mut turns) = (Session::default(), VecDeque::new());
    for record in reader.records(stream, Seq(0)) {
        let record = record?;
        if let (Event::TurnFinished { answer, .. }, Some(turn)) = (&record.event, session.turn())
            && turn.entry.conversation == conversation
        {
            turns.push_back((plain(&turn.entry.input.text, 150), plain(answer, 300)));
            turns.drain(..turns.len().saturating_sub(count));
        }
        session.evolve(record.at, &record.event);
    }
    Ok(turns)
}
