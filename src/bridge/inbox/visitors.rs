//! People who come in by the web, and what each of them may do.

use threadkeeper_journal::{Error, StreamId, UserId};
use url::Url;

use super::Inbox;
use crate::bridge::access::{OWNER, Person, Rank};
use crate::bridge::sign_in::{Credentials, Denial, Visitor};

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

    /// Who they are in a thread that they can read, if they could type there or, if it is in no chat service, in its project.
    pub async fn writer(&self, visitor: &Visitor, thread: StreamId) -> Option<Person> {
        if visitor.person().id == OWNER {
            return Some(visitor.person());
        } else if !thread.is_local() {
            return self.writer_in(visitor, thread).await;
        }
        let session = self.view(thread).await.ok()?;
        self.projects_of(visitor).await.iter().any(|name| name == session.project()).then(|| visitor.person())
    }

    async fn writer_in(&self, visitor: &Visitor, channel: StreamId) -> Option<Person> {
        let (id, directory) = (visitor.person().id, self.bridge.directory.get()?);
        let rank = directory.rank(id, channel).await;
        (rank != Rank::Stranger && directory.may_write(id, channel).await)
            .then_some(Person { id, is_admin: rank == Rank::Admin })
    }

    /// Those in which they could begin a thread in the chat service. An admin has all.
    pub async fn projects_of(&self, visitor: &Visitor) -> Vec<String> {
        let (config, mut names) = (self.config(), Vec::new());
        for project in &config.projects {
            let mut is_theirs = visitor.person().is_admin;
            for channel in project.channels.clone().unwrap_or(vec![visitor.via().0]).into_iter().map(StreamId)
            {
                if !is_theirs && let Some(directory) = self.bridge.directory.get() {
                    is_theirs = directory.project_in(&config, channel).await.as_ref() == Some(&project.name)
                        && self.writer_in(visitor, channel).await.is_some();
                }
            }
            names.extend(is_theirs.then(|| project.name.clone()));
        }
        names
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
