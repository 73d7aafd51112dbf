//! People who come in by the web, and what each of them may do.

use threadkeeper_journal::{Error, StreamId, UserId};
use url::Url;

use super::Inbox;
use crate::bridge::access::{OWNER, Person, Rank};
use crate::bridge::sign_in::{Credentials, Denial, Visitor};
use crate::config::Project;

impl Inbox {
    /// Where sign-in links lead from now on.
    pub fn provide_console(&self, address: Url) {
        let _ = self.bridge.console.set(address);
    }

    /// Uses the link up.
    pub async fn sign_in(&self, link: &str) -> Result<Credentials, Denial> {
        self.bridge.sign_in(link).await
    }

    pub async fn sign_out(&self, visitor: &Visitor) -> Result<(), Error> {
        self.bridge.sign_out(visitor).await
    }

    pub async fn visitor(&self, cookie: &str) -> Result<Visitor, Denial> {
        self.bridge.visitor(cookie).await
    }

    pub async fn may_read(&self, visitor: &Visitor, thread: StreamId) -> bool {
        self.knows(thread).await && self.bridge.may_read(visitor.person().alone(), thread).await
    }

    /// Who they are in a thread that they can read, if they could type there.
    pub async fn writer(&self, visitor: &Visitor, thread: StreamId) -> Option<Person> {
        let person = visitor.person();
        if person.id == OWNER || thread.is_local() {
            return Some(person);
        }
        let directory = self.bridge.directory.get()?;
        let rank = directory.rank(person.id, thread).await;
        (rank != Rank::Stranger && directory.may_write(person.id, thread).await)
            .then_some(Person { is_admin: rank == Rank::Admin, ..person })
    }

    /// Whether they could begin a thread of `project` in the chat service.
    pub async fn may_begin(&self, visitor: &Visitor, project: &Project) -> bool {
        let config = self.config();
        for channel in project.channels.clone().unwrap_or(vec![visitor.via().0]).into_iter().map(StreamId) {
            let leads_there = match self.bridge.directory.get() {
                Some(directory) => {
                    directory.project_in(&config, channel).await.as_ref() == Some(&project.name)
                }
                None => false,
            };
            if leads_there && self.writer(visitor, channel).await.is_some() {
                return true;
            }
        }
        visitor.person().is_admin
    }

    /// The thread that `key` stands for, which is in no chat service and is theirs.
    pub async fn own_thread(&self, visitor: &Visitor, key: &str) -> Result<StreamId, Error> {
        let author = visitor.author().id;
        let thread = self.local_thread(&format!("web:{author}:{key}")).await?;
        self.bridge.set_author(thread, author).await.map(|()| thread)
    }

    /// What the chat service calls `person`, where the visitor would meet them.
    pub async fn name_of(&self, person: UserId, visitor: &Visitor, thread: StreamId) -> Option<String> {
        self.bridge
            .directory
            .get()?
            .name(person, if thread.is_local() { visitor.via() } else { thread })
            .await
    }
}
