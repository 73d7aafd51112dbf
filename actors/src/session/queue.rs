//! Admission, and the durable queue of what has yet to run.

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Amendment, Draft, Guard, Message, Notice, Refusal, Ruling, Which, talk};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub entries: Vec<Queued>,
    last: EntryId,
    /// The held entries have changed since the thread was last asked about them.
    pub(super) holds_changed: bool,
    /// The first author, until a second one writes.
    sole_author: Option<UserId>,
    pub has_several_authors: bool,
    /// Of the latest turn that had one, or else of the first message.
    pub(super) last_author: Option<UserId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub entry: Entry,
    pub standing: Standing,
    /// It has been offered to a running turn, whatever came of that.
    pub was_steer: bool,
    /// The position at which its work was first admitted.
    pub(super) admitted: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Waiting,
    /// Offered to the running turn. It keeps its place in case it comes back.
    Steering,
    /// It blocks nothing, and runs only on a person's word.
    Held(Hold),
}

impl Queue {
    pub(super) fn insert(&mut self, entry: Entry, admitted: Seq) {
        self.last = entry.id;
        if let Some(author) = &entry.input.author {
            self.last_author.get_or_insert(author.id);
            self.has_several_authors |= *self.sole_author.get_or_insert(author.id) != author.id;
        }
        let place = if entry.urgent { 0 } else { self.entries.len() };
        self.entries.insert(place, Queued { entry, standing: Standing::Waiting, was_steer: false, admitted });
    }

    pub(super) fn take(&mut self, id: EntryId) -> Option<Queued> {
        let queued = self.entries.extract_if(.., |queued| queued.entry.id == id).next()?;
        self.holds_changed |= queued.is_held();
        Some(queued)
    }

    pub(super) fn set_standing(&mut self, id: EntryId, standing: Standing) {
        self.update(id, |queued| queued.standing = standing);
    }

    pub(super) fn update(&mut self, id: EntryId, change: impl FnOnce(&mut Queued)) {
        if let Some(queued) = self.entries.iter_mut().find(|queued| queued.entry.id == id) {
            let was_held = queued.is_held();
            change(queued);
            self.holds_changed |= was_held || queued.is_held();
        }
    }

    pub fn get(&self, id: EntryId) -> Option<&Queued> {
        self.entries.iter().find(|queued| queued.entry.id == id)
    }

    pub fn with(&self, standing: Standing) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |queued| queued.standing == standing).map(|queued| &queued.entry)
    }

    /// The entry whose turn comes next.
    pub fn next(&self) -> Option<&Entry> {
        self.with(Standing::Waiting).next()
    }

    pub fn held(&self) -> impl Iterator<Item = &Queued> {
        self.entries.iter().filter(|queued| queued.is_held())
    }

    pub(super) fn has_unannounced_holds(&self) -> bool {
        self.holds_changed && self.held().next().is_some()
    }
}

impl Queued {
    fn is_held(&self) -> bool {
        matches!(self.standing, Standing::Held(_))
    }
}

impl Draft<'_> {
    /// A message is an answer, a decision about a pause, a steer or a new entry, in that order.
    pub(super) fn receive(&mut self, message: Message) -> Ruling {
        let doubt = self.doubt_about(&message);
        // An answer can start a turn, and one from before a restore may have done so already.
        let command = self
            .session
            .agent_command(&message.input.text)
            .filter(|_| message.plain && message.input.quote.is_none());
        if command.is_none() && doubt != Some(Hold::Restored) && self.answers_question(&message) {
            return Ok(());
        }
        match command {
            Some(text) => {
                self.take_up(Message { input: Input { text, ..message.input }, ..message }, Work::Command {})
            }
            None => self.take_up(message, Work::Prompt {}),
        }
    }

    /// What followed a command is meant as a task, and is no answer.
    pub(super) fn queue_task(&mut self, message: Message) -> Ruling {
        self.take_up(Message { plain: false, ..message }, Work::Prompt {})
    }

    fn take_up(&mut self, message: Message, work: Work) -> Ruling {
        if let Some(why) = self.doubt_about(&message) {
            let entry = self.admit_message(message, work, false)?;
            self.emit(Event::MessageHeld { entry, why });
            return Ok(());
        }
        if self.follows_pause_notice(message.horizon) {
            self.resolve_pause(Choice::Replace, false);
            return self.admit_message(message, work, true).map(drop);
        }
        if self.cx.policy.steer_when_busy
            && message.plain
            && work == (Work::Prompt {})
            && self.steerable().is_ok()
        {
            return self.steer_or_refuse(message);
        }
        self.queue_up(message, work)
    }

    pub(super) fn compact(&mut self, message: Message) -> Ruling {
        let current = self.session.conversations.current_id;
        let agent = self.session.agent().filter(|agent| agent.conversation == current);
        if agent.and_then(|agent| agent.handshake.as_ref()).is_some_and(|handshake| !handshake.can.compact) {
            return Err(Refusal::CannotCompact);
        }
        self.queue_up(message, Work::Compact {})
    }

    pub(super) fn admit_script(&mut self, text: String) -> Ruling {
        self.check_room()?;
        self.tell(&Notice::FromScript { text: &text });
        let entry = self.entry(Origin::Script {}, Input { text, ..Input::default() });
        self.admit(entry);
        Ok(())
    }

    fn doubt_about(&self, message: &Message) -> Option<Hold> {
        if self.cx.restored.is_some_and(|restored| message.posted < restored) {
            return Some(Hold::Restored);
        }
        (self.cx.now.since(message.posted) > self.cx.policy.ask_after).then_some(Hold::Old)
    }

    fn queue_up(&mut self, message: Message, work: Work) -> Ruling {
        let id = message.id;
        let guard = self.session.turn().map(|turn| turn.guard);
        let ahead = self.session.queue.with(Standing::Waiting).count() + usize::from(guard.is_some());
        let last = self.session.queue.entries.last().map(|queued| queued.entry.id);
        self.admit_message(message, work, false)?;
        match guard {
            _ if last.and_then(|last| self.fragment_after(last)).is_some() => {}
            Some(Guard::Interrupted) => self.tell(&Notice::QueuedBehindPause),
            // Its author may well believe that it was the answer.
            _ if self.session.questions.blocks_agent() => self.tell(&Notice::QueuedBehindQuestion),
            _ if ahead > 0 || self.is_away() => self.acknowledge(id, "⏳", &Notice::Queued { ahead }),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn admit_message(
        &mut self,
        message: Message,
        work: Work,
        urgent: bool,
    ) -> Result<EntryId, Refusal> {
        // The message that ends a pause must get in, however many wait behind that pause.
        if !urgent {
            self.check_room()?;
        }
        let overheard = self.session.audience.talk.iter().filter(|_| work == Work::Prompt {}).cloned();
        let input =
            Input { talk: talk::bounded(overheard.chain(message.input.talk).collect()), ..message.input };
        let entry = Entry {
            work,
            urgent,
            posted: Some(message.posted),
            ..self.entry(Origin::Message { id: message.id }, input)
        };
        let id = self.admit(entry);
        message.remarks.into_iter().for_each(|body| self.post(body));
        Ok(id)
    }

    fn check_room(&self) -> Ruling {
        let limit = self.cx.policy.max_queued;
        if self.session.queue.entries.len() < limit { Ok(()) } else { Err(Refusal::QueueFull { limit }) }
    }

    /// An ordinary entry for the current conversation.
    pub(super) fn entry(&self, origin: Origin, input: Input) -> Entry {
        Entry {
            id: self.session.queue.last.next(),
            conversation: self.session.conversations.current_id,
            origin,
            work: Work::Prompt {},
            input,
            urgent: false,
            not_before: None,
            capacity_waits: 0,
            auto_continues: 0,
            posted: None,
        }
    }

    /// Admits `entry` under the next free id.
    pub(super) fn admit(&mut self, entry: Entry) -> EntryId {
        let (id, conversation) = (self.session.queue.last.next(), entry.conversation);
        self.emit(Event::MessageAdmitted { entry: Entry { id, ..entry } });
        self.lock_mode(conversation);
        id
    }

    /// The entries that a person can still change: a steer is already with the agent.
    fn changeable(&self, which: Which) -> Vec<EntryId> {
        let entries = self.session.queue.entries.iter().zip(1..);
        let named = entries.filter(|(queued, place)| match which {
            Which::Message(id) => {
                queued.entry.origin == Origin::Message { id } && queued.entry.work == Work::Prompt {}
            }
            Which::Place(wanted) => *place == wanted,
            Which::All => true,
        });
        named
            .filter(|(queued, _)| queued.standing != Standing::Steering)
            .map(|(queued, _)| queued.entry.id)
            .collect()
    }

    pub(super) fn edit(&mut self, message: MessageId, text: String) -> Ruling {
        let entry = self.changeable(Which::Message(message)).pop().ok_or(Refusal::Stale)?;
        if self.session.queue.get(entry).is_some_and(|queued| queued.entry.input.text != text) {
            self.emit(Event::MessageEdited { entry, text });
        }
        Ok(())
    }

    pub(super) fn withdraw(&mut self, which: Which) -> Ruling {
        let entries = self.changeable(which);
        if entries.is_empty() {
            return Err(Refusal::NotQueued { queued: self.session.queue.entries.len() });
        }
        let count = entries.len();
        entries.into_iter().for_each(|entry| self.emit(Event::MessageWithdrawn { entry }));
        self.tell(&Notice::Withdrawn { count });
        Ok(())
    }

    /// Holds the waiting entries that `affected` picks. A reminder's firing is withdrawn instead,
    /// which pauses the reminder.
    pub(super) fn hold_waiting(&mut self, why: Hold, affected: impl Fn(&Entry) -> bool) {
        let hold = |entry: &Entry| match entry.origin {
            Origin::Reminder { .. } => Event::MessageWithdrawn { entry: entry.id },
            Origin::Message { .. } | Origin::Script {} | Origin::Answer {} => {
                Event::MessageHeld { entry: entry.id, why }
            }
        };
        let events: Vec<_> =
            self.session.queue.with(Standing::Waiting).filter(|e| affected(e)).map(hold).collect();
        events.into_iter().for_each(|event| self.emit(event));
    }

    /// Keeps one card in the thread that lists exactly what is held.
    pub(super) fn announce_holds(&mut self) {
        if self.session.queue.has_unannounced_holds() {
            let held: Vec<_> = self.session.queue.held().cloned().collect();
            self.amend(Topic::Held {}, &Amendment::Outdated);
            self.show(Topic::Held {}, &Notice::Held { entries: &held.iter().collect::<Vec<_>>() });
        }
    }

    /// This cannot wait for the thread to catch up: with nothing held, nothing would wake it again.
    pub(super) fn retire_holds_card(&mut self) {
        if self.session.queue.held().next().is_none() {
            self.amend(Topic::Held {}, &Amendment::Outdated);
        }
    }

    pub(super) fn resolve_holds(&mut self, choice: Choice) {
        // Whatever kept them from running may have been put right in a new conversation. But only a
        // prompt can move there: other work means nothing outside its own.
        let conversation = self.session.conversations.current_id;
        let decide = |queued: &Queued| match (choice, queued.entry.id) {
            (Choice::Skip, entry) => Event::MessageWithdrawn { entry },
            (_, entry) if queued.entry.work == (Work::Prompt {}) => {
                Event::MessageReleased { entry, conversation }
            }
            (_, entry) => Event::MessageReleased { entry, conversation: queued.entry.conversation },
        };
        let events: Vec<_> = self.session.queue.held().map(decide).collect();
        events.into_iter().for_each(|event| self.emit(event));
        self.amend(
            Topic::Held {},
            &Amendment::Resolved(if choice == Choice::Skip { choice } else { Choice::Continue }, self.by),
        );
        if choice != Choice::Skip {
            self.lock_mode(conversation);
        }
    }
}
