//! One request that was typed as several messages goes to the agent as one prompt.

use threadkeeper_journal::{Entry, EntryId, Event, Origin, Work};

use super::{Draft, Queue, Queued, Standing};

impl Queue {
    pub(super) fn join(&mut self, fragment: EntryId, into: EntryId) {
        let Some(Queued { entry: Entry { input, posted, .. }, .. }) = self.take(fragment) else { return };
        self.update(into, |Queued { entry, .. }| {
            entry.posted = posted;
            entry.input.text = format!("{}\n{}", entry.input.text, input.text).trim().to_owned();
            entry.input.attachments.extend(input.attachments);
            entry.input.missing.extend(input.missing);
            entry.input.talk.extend(input.talk);
        });
    }
}

impl Draft<'_> {
    /// Joins to the entry `first` those that go on from it.
    pub(super) fn join_fragments(&mut self, first: EntryId) {
        while let Some(fragment) = self.fragment_after(first) {
            self.emit(Event::MessageJoined { entry: fragment, into: first });
        }
    }

    /// The entry behind `id`, if the same person typed it right afterwards.
    pub(super) fn fragment_after(&self, id: EntryId) -> Option<EntryId> {
        let entries = &self.session.queue.entries;
        let [first, second] = entries.array_windows().find(|[first, _]| first.entry.id == id)?;
        let posted = |Queued { entry, standing, was_steer, .. }: &Queued| {
            let is_message = matches!((entry.origin, &entry.work), (Origin::Message { .. }, Work::Prompt {}));
            entry.posted.filter(|_| is_message && *standing == Standing::Waiting && !was_steer)
        };
        let is_soon = posted(second)?.since(posted(first)?) <= self.cx.policy.join_within?;
        let (first, second) = (&first.entry, &second.entry);
        let is_alike = first.input.author == second.input.author && first.conversation == second.conversation;
        (is_soon && is_alike && second.input.quote.is_none()).then_some(second.id)
    }
}
