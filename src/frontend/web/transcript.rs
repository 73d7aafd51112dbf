//! A stretch of a thread's records as the items of a conversation. Later records change earlier items.

use std::collections::{BTreeMap, HashSet};

use maud::{Markup, html};
use threadkeeper_journal::*;

use super::files;
use super::markdown::{Names, mentioned, time};
use super::post::Post;
use crate::config::text::printable;
use crate::render::{Renderer, t};

/// Once they are sent, so many items are remembered, for the records that may change them.
const KEPT: usize = 300;
const TOOLS_IN_A_ROW: usize = 50;
const LONG_ANSWER: usize = 30;

#[derive(Default)]
pub struct Transcript {
    /// By twice the position of the record that made each. That leaves a place before a commit for its command.
    items: BTreeMap<u64, Item>,
    changed: HashSet<u64>,
    /// Cards from before this stretch, as they read now.
    earlier: BTreeMap<PostId, Body>,
    pub names: Names,
    /// The latest record that was read, and the first of its commit if that had a cause.
    pub position: Seq,
    commit: Seq,
}

enum Item {
    Said {
        entry: Box<Entry>,
        at: Timestamp,
        is_withdrawn: bool,
    },
    /// A command, a typed answer, or talk that was not for the agent.
    Aside {
        author: String,
        text: String,
    },
    Tools(Vec<(String, String, Option<bool>)>),
    Post {
        post: PostId,
        kind: &'static str,
        body: Option<Body>,
    },
    Fork(StreamId),
}

impl Transcript {
    pub fn after(position: Seq) -> Self {
        Self { position, commit: position.next(), ..Self::default() }
    }

    pub fn read(&mut self, Record { seq, at, cause, event, .. }: Record) {
        self.position = seq;
        self.commit = if cause.is_some() { seq } else { self.commit };
        let (mut place, said) = (
            2 * seq.0,
            |wanted| move |item: &Item| matches!(item, Item::Said { entry, .. } if entry.id == wanted),
        );
        let item = match event {
            // The others repeat a prompt, or are a monitor's.
            Event::MessageAdmitted { entry }
                if entry.posted.is_some()
                    && entry.capacity_waits == 0
                    && entry.work != (Work::Compact {}) =>
            {
                self.names.extend(entry.input.author.clone().map(|author| (author.id, author.name)));
                Item::Said { entry: Box::new(entry), at, is_withdrawn: false }
            }
            Event::MessageEdited { entry, text }
                if let Some(Item::Said { entry, .. }) = self.change(said(entry)) =>
            {
                return entry.input.text = text;
            }
            Event::MessageWithdrawn { entry }
                if let Some(Item::Said { is_withdrawn, .. }) = self.change(said(entry)) =>
            {
                return *is_withdrawn = true;
            }
            Event::Commanded { by, command } => {
                place = 2 * self.commit.0 - 1;
                self.names.insert(by.id, by.name.clone());
                Item::Aside { author: by.name, text: command }
            }
            Event::TalkOverheard { talk } if cause.is_some() => {
                Item::Aside { author: talk.author, text: talk.text }
            }
            // Its card has only the beginning.
            Event::PartAnswered { values, .. } if values.concat().len() > LONG_ANSWER => {
                Item::Aside { author: String::new(), text: values.join(", ") }
            }
            Event::QuestionSettled { answer: Answer::DenyBecause { reason }, .. }
                if reason.len() > LONG_ANSWER =>
            {
                Item::Aside { author: String::new(), text: reason }
            }
            Event::ToolStarted { call, title, .. } => match self.items.iter_mut().next_back() {
                Some((place, Item::Tools(tools))) if tools.len() < TOOLS_IN_A_ROW => {
                    self.changed.insert(*place);
                    return tools.push((call, title, None));
                }
                _ => Item::Tools(vec![(call, title, None)]),
            },
            Event::ToolFinished { call, ok, .. } => return self.end_tools(|it| it == call, ok),
            Event::TurnFinished { .. } | Event::TurnInterrupted { .. } => {
                return self.end_tools(|_| true, false);
            }
            Event::JobFinished { outcome: JobOutcome::Forked { thread: Some(thread), .. }, .. }
                if thread.is_local() =>
            {
                Item::Fork(thread)
            }
            // A fallback stands in for a post that the chat service has refused, and this page has shown.
            Event::ReplyQueued { post, item: Outgoing::Message { body, .. }, meaning, fallback: None } => {
                let kind = match meaning {
                    Some(Meaning::Echo {} | Meaning::Card { topic: Topic::Progress { .. } }) => return,
                    Some(Meaning::Answer { .. }) => "answer",
                    Some(Meaning::Card { .. }) => "card",
                    Some(Meaning::Remark { .. }) | None => "remark",
                };
                Item::Post { post, kind, body: Some(body) }
            }
            Event::ReplyQueued { item: Outgoing::Edit { card, body, .. }, .. } => {
                return self.amend(card, Some(body));
            }
            Event::ReplyQueued { item: Outgoing::Remove { card }, .. } => return self.amend(card, None),
            _ => return,
        };
        self.items.insert(place, item);
        self.changed.insert(place);
    }

    fn change(&mut self, is_it: impl Fn(&Item) -> bool) -> Option<&mut Item> {
        let (place, item) = self.items.iter_mut().rfind(|(_, item)| is_it(item))?;
        self.changed.insert(*place);
        Some(item)
    }

    fn end_tools(&mut self, is_it: impl Fn(&str) -> bool, ok: bool) {
        for (place, item) in &mut self.items {
            let Item::Tools(tools) = item else { continue };
            for (.., outcome) in
                tools.iter_mut().filter(|(call, _, outcome)| outcome.is_none() && is_it(call))
            {
                *outcome = Some(ok);
                self.changed.insert(*place);
            }
        }
    }

    fn amend(&mut self, card: PostId, amended: Option<Body>) {
        match self.change(|item| matches!(item, Item::Post { post, .. } if *post == card)) {
            // An edit leaves a card its files.
            Some(Item::Post { body, .. }) => {
                *body = amended.zip(body.take()).map(|(new, old)| Body { files: old.files, ..new })
            }
            _ => self.earlier.extend(amended.map(|body| (card, body))),
        }
    }

    pub fn messages(&self) -> usize {
        self.items.values().filter(|item| !matches!(item, Item::Tools(_))).count()
    }

    /// Those whom the changed items mention, and no record has named.
    pub fn strangers(&self) -> HashSet<UserId> {
        let bodies = self.changed.iter().filter_map(|place| {
            if let Item::Post { body, kind: "card" | "answer", .. } = self.items.get(place)? {
                body.as_ref()
            } else {
                None
            }
        });
        bodies
            .filter_map(|body| mentioned(body.text.lines().next_back()?).last())
            .filter(|person| !self.names.contains_key(person))
            .collect()
    }

    /// The page has all that was read so far.
    pub fn mark_shown(&mut self) {
        (self.changed, self.earlier) = Default::default();
        while self.items.len() > KEPT {
            self.items.pop_first();
        }
    }

    /// The items that have changed since the last call.
    pub fn take_changes(&mut self, renderer: &Renderer, thread: StreamId) -> Markup {
        let post = |queued| Post { renderer, names: &self.names, thread, queued: Some(queued) };
        let changes = html! {
            @for (card, body) in &self.earlier { li.card id={ "p" (card) } { (post((*card, Seq(0))).show(body)) } }
            @for (place, item) in self.items.iter().filter(|(place, _)| self.changed.contains(place)) {
                @let record = Seq(place / 2);
                @match item {
                    Item::Post { post: id, kind, body } => li.(kind) id={ "p" (id) } data-place=(place) hidden[body.is_none()] {
                        @if let Some(body) = body { (post((*id, record)).show(body)) }
                    },
                    Item::Said { entry, at, is_withdrawn } => li.said.withdrawn[*is_withdrawn] id={ "i" (place) } data-place=(place) {
                        (said(renderer, (thread, record), entry, *at, *is_withdrawn))
                    },
                    Item::Aside { author, text } => li.aside id={ "i" (place) } data-place=(place) {
                        b { bdi { (author) } } " " span.verbatim dir="auto" { (text) }
                    },
                    Item::Tools(calls) => li id={ "i" (place) } data-place=(place) { (tools(renderer, calls)) },
                    Item::Fork(fork) => li id={ "i" (place) } data-place=(place) { a.button href={ "/threads/" (fork) } { (t!(renderer, "web-open-fork")) } },
                }
            }
        };
        self.mark_shown();
        changes
    }
}

fn said(
    renderer: &Renderer,
    (thread, record): (StreamId, Seq),
    entry: &Entry,
    at: Timestamp,
    is_withdrawn: bool,
) -> Markup {
    let Input { text, author, quote, attachments, .. } = &entry.input;
    html! {
        p.aside {
            @if let Some(author) = author { b { bdi { (author.name) } } " " }
            (time(at, "t"))
            @if is_withdrawn { " · " (t!(renderer, "web-withdrawn")) }
            @if let Origin::Message { id } = entry.origin { " · " a href={ "/threads/" (thread) "/why?message=" (id) } { (t!(renderer, "web-why")) } }
        }
        @if let Some(quote) = quote { blockquote.verbatim dir="auto" { (quote) } }
        p.verbatim dir="auto" { (text) }
        @for (index, file) in attachments.iter().enumerate() { (files::link(thread, record, index, file)) }
    }
}

fn tools(renderer: &Renderer, calls: &[(String, String, Option<bool>)]) -> Markup {
    let line = |(_, title, outcome): &(String, String, Option<bool>)| {
        let (mark, key) = match outcome {
            None => ("⏳", "web-tool-running"),
            Some(true) => ("✓", "web-tool-done"),
            Some(false) => ("✗", "web-tool-failed"),
        };
        html! { span role="img" aria-label=(t!(renderer, key)) { (mark) } " " code { (printable(title)) } }
    };
    html! {
        details.tools {
            summary { (t!(renderer, "web-tools", count = calls.len())) span { " · " @if let Some(latest) = calls.last() { (line(latest)) } } }
            ul { @for call in calls { li { (line(call)) } } }
        }
    }
}
