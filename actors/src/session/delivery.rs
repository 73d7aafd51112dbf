//! What follows from a post's delivery, or from its refusal: the next [`Fallback`] is tried.

use threadkeeper_journal::*;

use super::outbox::Pending;
use super::{Draft, Notice, Refusal, Ruling};

impl Draft<'_> {
    pub(super) fn sent(&mut self, post: PostId, result: Result<Option<MessageId>, Undeliverable>) -> Ruling {
        let head = self.session.outbox.head().filter(|head| head.post == post).ok_or(Refusal::Stale)?;
        let Pending { item, fallback, .. } = head.clone();
        let why = match result {
            Ok(message) => {
                let has_reopened = self.session.outbox.has_missed && message.is_some();
                self.emit(Event::ReplyDelivered { post, message });
                if has_reopened {
                    self.tell(&Notice::Missed);
                }
                return Ok(());
            }
            Err(why) => why,
        };
        self.emit(Event::ReplyRefused { post, why: why.clone() });
        match (item, &why) {
            (Outgoing::Direct { .. }, _) => {}
            (Outgoing::CreateThread { .. }, _) | (_, Undeliverable::ThreadGone {}) => self.delete_thread(),
            (Outgoing::Rename { .. }, _) => self.tell(&Notice::NotRenamed { error: why.error() }),
            (Outgoing::React { fallback, .. }, _) => self.post(fallback),
            (Outgoing::Message { topic: Some(Topic::Progress { .. }), .. }, _) => {}
            (Outgoing::Edit { .. } | Outgoing::Remove { .. }, _) => {}
            (Outgoing::Message { .. }, _) if self.deny_if_shown_by(post) => {}
            (Outgoing::Message { body, .. }, _) => self.fall_back(&body, fallback, &why),
        }
        Ok(())
    }

    /// `refused` was itself the fallback `tried`, if any.
    fn fall_back(&mut self, refused: &Body, tried: Option<Fallback>, why: &Undeliverable) {
        let error = why.error();
        match (tried, why) {
            (Some(Fallback::Notice | Fallback::Elsewhere), _) | (_, Undeliverable::Closed { .. }) => {
                self.try_instead(Fallback::Elsewhere, &Notice::Unreachable { error });
            }
            (Some(Fallback::AsFile | Fallback::AsText), _) => {
                self.try_instead(Fallback::Notice, &Notice::Unposted { error });
            }
            (None, Undeliverable::Files { .. }) if !refused.files.is_empty() => {
                let names = refused.files.iter().map(Upload::name).collect();
                self.try_instead(Fallback::Notice, &Notice::FilesRefused { names, error });
                for upload in &refused.files {
                    if let Upload::Text { name, text } = upload {
                        self.try_instead(Fallback::AsText, &Notice::AsText { name, text });
                    }
                }
            }
            (None, _) => self.try_instead(Fallback::AsFile, &Notice::AsFile { refused, error }),
        }
    }

    fn try_instead(&mut self, fallback: Fallback, notice: &Notice<'_>) {
        for body in self.cx.renderer.say(notice, &self.session) {
            let item = match self.session.queue.last_author {
                _ if fallback != Fallback::Elsewhere => Outgoing::Message { body, topic: None },
                Some(to) if !self.session.outbox.is_reported => Outgoing::Direct { to, body },
                Some(_) | None => return,
            };
            let (post, meaning) = (self.session.outbox.next_post(), Some(notice.meaning()));
            self.emit(Event::ReplyQueued { post, item, meaning, fallback: Some(fallback) });
        }
    }
}
