//! What must reach the thread, in order, and the cards that can still change once they have.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Amendment, Delivery, Draft, Horizon, Notice, Refusal, Ruling};

/// With this much undelivered, no turn starts and nothing optional is added.
const BACKLOG: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outbox {
    pending: VecDeque<Pending>,
    /// Where in `pending` the next stand-in for the latest refused post goes.
    fallback_place: usize,
    /// Somebody has been told elsewhere that the thread takes no posts, and it has taken none since.
    pub(super) is_reported: bool,
    /// The thread was closed to a message, and has taken none since.
    pub(super) has_missed: bool,
    /// The latest notice that the agent's output is being turned away.
    pub(super) overflow: Option<PostId>,
    cards: BTreeMap<PostId, Card>,
    last_post: PostId,
    /// A doubtful send is looked for after this.
    last_delivered: Option<MessageId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pending {
    pub post: PostId,
    queued: Timestamp,
    pub item: Outgoing,
    pub fallback: Option<Fallback>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Card {
    topic: Topic,
    body: Body,
    /// The position at which it was queued.
    queued: Seq,
    message: Option<MessageId>,
    /// Its last change is in the outbox. It is forgotten once that is delivered.
    retired: bool,
}

impl Outbox {
    pub(super) fn push(
        &mut self,
        post: PostId,
        at: Timestamp,
        item: Outgoing,
        fallback: Option<Fallback>,
        position: Seq,
    ) {
        match &item {
            Outgoing::Message { body, topic: Some(topic) } => {
                let body = Body { files: Vec::new(), ..body.clone() };
                self.cards.insert(
                    post,
                    Card { topic: *topic, body, queued: position, message: None, retired: false },
                );
            }
            Outgoing::Edit { card, body, retire } => {
                self.cards
                    .entry(*card)
                    .and_modify(|card| (card.body, card.retired) = (body.clone(), *retire));
            }
            Outgoing::Remove { card } => drop(self.cards.entry(*card).and_modify(|card| card.retired = true)),
            Outgoing::Message { topic: None, .. }
            | Outgoing::CreateThread { .. }
            | Outgoing::React { .. }
            | Outgoing::Rename { .. }
            | Outgoing::Direct { .. } => {}
        }
        self.last_post = post;
        self.is_reported |= fallback == Some(Fallback::Elsewhere);
        let place = if fallback.is_some() { self.fallback_place } else { self.pending.len() };
        self.fallback_place += usize::from(fallback.is_some());
        self.pending.insert(place.min(self.pending.len()), Pending { post, queued: at, item, fallback });
    }

    pub(super) fn delivered(&mut self, post: PostId, message: Option<MessageId>) {
        self.is_reported &= message.is_none();
        self.has_missed &= message.is_none();
        self.last_delivered = message.or(self.last_delivered);
        self.cards.entry(post).and_modify(|card| card.message = message);
        self.pop();
    }

    pub(super) fn refused(&mut self, why: &Undeliverable) {
        self.fallback_place = 0;
        self.has_missed |= matches!(
            (why, self.head()),
            (Undeliverable::Closed { .. }, Some(Pending { item: Outgoing::Message { topic: None, .. }, .. }))
        );
        match self.pending.front_mut() {
            // The rest of the message keeps its place, and so comes before any edit to it.
            Some(Pending { item: Outgoing::Message { body, .. }, fallback: None, .. })
                if matches!(why, Undeliverable::Files { .. })
                    && !body.files.is_empty()
                    && !(body.text.is_empty() && body.rows.is_empty()) =>
            {
                body.files.clear();
                self.fallback_place = 1;
            }
            _ => self.pop(),
        }
    }

    pub(super) fn clear(&mut self) {
        *self = Self { last_post: self.last_post, ..Self::default() };
    }

    fn pop(&mut self) {
        if let Some(Outgoing::Edit { card, retire: true, .. } | Outgoing::Remove { card }) =
            self.pending.pop_front().map(|it| it.item)
        {
            self.cards.remove(&card);
        }
    }

    pub(super) fn next_post(&self) -> PostId {
        self.last_post.next()
    }

    pub fn undelivered(&self) -> usize {
        self.pending.len()
    }

    pub(super) fn is_backed_up(&self) -> bool {
        self.pending.len() >= BACKLOG
    }

    /// Far past the backlog, even an agent's own remarks and questions are turned away.
    pub(super) fn is_flooded(&self) -> bool {
        self.pending.len() >= 5 * BACKLOG
    }

    pub fn awaits_thread(&self) -> bool {
        matches!(self.head(), Some(Pending { item: Outgoing::CreateThread { .. }, .. }))
    }

    /// Whether a person may be looking at a card that we have yet to hear was delivered. What they
    /// write next could be their answer to it, so it is worth a short wait.
    pub fn has_card_in_flight(&self) -> bool {
        self.pending.iter().any(|Pending { item, .. }| {
            matches!(
                item,
                Outgoing::Message {
                    topic: Some(
                        Topic::Pause { .. }
                            | Topic::Held {}
                            | Topic::Question { .. }
                            | Topic::Tree { .. }
                            | Topic::Proposal { .. }
                    ),
                    ..
                }
            )
        })
    }

    pub(super) fn head(&self) -> Option<&Pending> {
        self.pending.front()
    }

    pub(super) fn next(&self) -> Option<Delivery> {
        let Pending { post, queued, item, .. } = self.head()?.clone();
        let card = match &item {
            Outgoing::Edit { card, .. } | Outgoing::Remove { card } => self.cards.get(card),
            Outgoing::Message { .. }
            | Outgoing::CreateThread { .. }
            | Outgoing::React { .. }
            | Outgoing::Rename { .. }
            | Outgoing::Direct { .. } => None,
        };
        Some(Delivery {
            post,
            queued,
            item,
            card: card.and_then(|card| card.message),
            after: self.last_delivered,
        })
    }

    fn live_cards(&self, topic: Topic) -> impl Iterator<Item = (PostId, &Card)> {
        let live = self.cards.iter().filter(move |(_, card)| card.topic == topic && !card.retired);
        live.map(|(post, card)| (*post, card))
    }

    /// The first message that shows `topic`, once it is delivered.
    pub fn shown(&self, topic: Topic) -> Option<MessageId> {
        self.live_cards(topic).find_map(|(_, card)| card.message)
    }

    /// The cards that were posted, or will be. One that the chat service refused is not among them.
    fn posted_cards(&self) -> impl Iterator<Item = &Card> {
        let is_pending = |post: &PostId| self.pending.iter().any(|pending| pending.post == *post);
        let live = self.cards.iter().filter(|(_, card)| !card.retired);
        live.filter(move |(post, card)| card.message.is_some() || is_pending(post)).map(|(_, card)| card)
    }

    /// The position of the first card that has yet to be delivered, or whose message `is_later`.
    pub(super) fn first_unseen(&self, is_later: impl Fn(MessageId) -> bool) -> Option<Seq> {
        self.posted_cards().find(|card| card.message.is_none_or(&is_later)).map(|card| card.queued)
    }

    pub(super) fn was_seen(&self, topic: Topic, horizon: Horizon) -> bool {
        self.posted_cards().any(|card| card.topic == topic && card.queued <= horizon.posts)
    }

    /// False for a card that was refused, which must not leave the thread with no way on.
    pub(super) fn comes_after(&self, topic: Topic, horizon: Horizon) -> bool {
        self.posted_cards().any(|card| card.topic == topic && card.queued > horizon.posts)
    }

    /// What the card that was queued as `post` stands for, while it still does.
    pub fn topic_of_post(&self, post: PostId) -> Option<Topic> {
        self.cards.get(&post).filter(|card| !card.retired).map(|card| card.topic)
    }

    /// What the card that is `message` stands for, while it still does.
    pub fn topic_of(&self, message: MessageId) -> Option<Topic> {
        self.cards.values().find(|card| card.message == Some(message) && !card.retired).map(|card| card.topic)
    }
}

impl Draft<'_> {
    pub(super) fn enqueue(&mut self, item: Outgoing) {
        self.enqueue_meaning(item, None);
    }

    fn enqueue_meaning(&mut self, item: Outgoing, meaning: Option<Meaning>) {
        if self.session.is_open() {
            self.emit(Event::ReplyQueued {
                post: self.session.outbox.next_post(),
                item,
                meaning,
                fallback: None,
            });
        }
    }

    pub(super) fn post(&mut self, body: Body) {
        self.enqueue(Outgoing::Message { body, topic: None });
    }

    pub(super) fn tell(&mut self, notice: &Notice<'_>) {
        for body in self.cx.renderer.say(notice, &self.session) {
            self.enqueue_meaning(Outgoing::Message { body, topic: None }, Some(notice.meaning()));
        }
    }

    /// Tells what the agent has brought about. In a flood, one notice stands for all of that.
    pub(super) fn tell_unless_flooded(&mut self, notice: &Notice<'_>) -> bool {
        let outbox = &self.session.outbox;
        let is_told = outbox.pending.iter().any(|pending| Some(pending.post) == outbox.overflow);
        let has_room = !outbox.is_flooded();
        if has_room {
            self.tell(notice);
        } else if !is_told {
            self.tell(&Notice::Overflow);
        }
        has_room
    }

    /// Tells `notice`, and remembers as cards its last message and any that has controls or notifies.
    pub(super) fn show(&mut self, topic: Topic, notice: &Notice<'_>) {
        let bodies = self.cx.renderer.say(notice, &self.session);
        let count = bodies.len();
        for (index, body) in bodies.into_iter().enumerate() {
            let is_card = index + 1 == count || !body.rows.is_empty() || !body.silent;
            let item = Outgoing::Message { body, topic: is_card.then_some(topic) };
            self.enqueue_meaning(item, Some(Meaning::Card { topic }));
        }
    }

    /// Acknowledges a message: with a reaction if the policy says so, else or failing that in words.
    pub(super) fn acknowledge(&mut self, message: MessageId, emoji: &str, notice: &Notice<'_>) {
        if !self.cx.policy.ack_with_reaction {
            return self.tell(notice);
        }
        let fallback = self.cx.renderer.say(notice, &self.session).pop().unwrap_or_default();
        self.enqueue_meaning(
            Outgoing::React { message, emoji: emoji.into(), fallback },
            Some(notice.meaning()),
        );
    }

    pub(super) fn amend(&mut self, topic: Topic, change: &Amendment<'_>) {
        let retire = !matches!(change, Amendment::PartAnswered { .. });
        let amended = |(post, card): (PostId, &Card)| {
            let body =
                self.cx.renderer.amend(&card.body, change).or_else(|| retire.then(|| card.body.clone()))?;
            Some(Outgoing::Edit { card: post, body, retire })
        };
        let edits: Vec<_> = self.session.outbox.live_cards(topic).filter_map(amended).collect();
        edits.into_iter().for_each(|edit| self.enqueue(edit));
    }

    pub(super) fn remove_card(&mut self, topic: Topic) {
        let cards: Vec<_> = self.session.outbox.live_cards(topic).map(|(post, _)| post).collect();
        cards.into_iter().for_each(|card| self.enqueue(Outgoing::Remove { card }));
    }

    /// A thread that is backed up goes without, since that must not keep anybody from stopping it.
    pub(super) fn echo(&mut self, bodies: Vec<Body>) -> Ruling {
        let has_room = !self.session.outbox.is_backed_up();
        for body in bodies.into_iter().filter(|_| has_room) {
            self.enqueue_meaning(Outgoing::Message { body, topic: None }, Some(Meaning::Echo {}));
        }
        Ok(())
    }

    pub(super) fn say(&mut self, bodies: Vec<Body>) -> Ruling {
        if self.session.outbox.is_backed_up() {
            return Err(Refusal::OutboxFull);
        }
        bodies.into_iter().for_each(|body| self.post(body));
        Ok(())
    }
}
