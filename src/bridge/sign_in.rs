//! Signing in to the web console. A link is traded once for a session.
//!
//! Each token says whose it is. The journal keeps only its digest, with the time at which it expires.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;
use url::Url;
use uuid::Uuid;

use super::Bridge;
use super::access::{OWNER, Person, Rank};

pub const LINK_LIFE: Duration = Duration::from_mins(10);
pub const SESSION_LIFE: Duration = Duration::from_hours(30 * 24);
const NOTES: &str = "web:";

#[derive(Clone, Serialize, Deserialize)]
struct Token {
    author: Author,
    /// Where they asked for the link. Their rank there is their rank in the console.
    via: StreamId,
    issued: Timestamp,
    secret: String,
    /// The digest of a session's write key. A link has none.
    write_key: Option<String>,
}

/// A browser sends a cookie to every port of a host, an agent's own server included. So the cookie only reads, and a
/// change also takes the write key, which the page keeps where only our own origin finds it.
pub struct Credentials {
    pub cookie: String,
    pub write_key: String,
}

/// Somebody who is signed in, and may still use the bridge.
#[derive(Clone)]
pub struct Visitor {
    token: Token,
    is_admin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denial {
    /// It never was valid, or it is used up, expired or revoked.
    Invalid,
    NotAllowed,
    /// The journal or the chat service cannot be asked right now.
    Undecided,
}

impl Token {
    fn encode(&self) -> String {
        BASE64.encode(serde_json::to_vec(self).expect("a token is plain data"))
    }

    fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64.decode(text).ok()?).ok()
    }

    fn note(&self) -> String {
        format!("{NOTES}{}:{}", self.author.id, sha256(self.encode()))
    }
}

fn secret() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

impl Visitor {
    pub fn author(&self) -> &Author {
        &self.token.author
    }

    pub fn person(&self) -> Person {
        Person { id: self.token.author.id, is_admin: self.is_admin }
    }

    pub(super) fn via(&self) -> StreamId {
        self.token.via
    }

    pub fn has_write_key(&self, key: &str) -> bool {
        self.token.write_key == Some(sha256(key))
    }
}

impl Bridge {
    /// `None` if the console is off.
    pub async fn sign_in_link(&self, author: Author, via: StreamId) -> Result<Option<Url>, Error> {
        let Some(mut link) = self.console.get().cloned() else { return Ok(None) };
        let token = Token { author, via, issued: Timestamp::now(), secret: secret(), write_key: None };
        self.journal.set_note(token.note(), (token.issued + LINK_LIFE).0).await?;
        link.set_path("sign-in");
        link.set_query(Some(&format!("link={}", token.encode())));
        Ok(Some(link))
    }

    /// Ends the links and sessions of `person`, or everybody's. Returns how many there were.
    pub async fn revoke_sign_ins(&self, person: Option<UserId>) -> Result<usize, Error> {
        let prefix = person.map_or(NOTES.into(), |person| format!("{NOTES}{person}:"));
        let wanted = prefix.clone();
        let mut notes = self.journal.read(move |reader| reader.notes(&wanted)).await?;
        notes.retain(|(_, expires)| *expires != 0);
        for (name, _) in &notes {
            self.journal.set_note(format!("{prefix}{name}"), 0).await?;
        }
        Ok(notes.iter().filter(|(_, expires)| *expires > Timestamp::now().0).count())
    }

    pub(super) async fn sign_in(&self, link: &str) -> Result<Credentials, Denial> {
        let link = Token::decode(link).filter(|token| token.write_key.is_none()).ok_or(Denial::Invalid)?;
        let link = self.admit(link).await?.token;
        // Of two that race, the journal takes one.
        let used = self.journal.turn_away(IdempotencyKey::key(StreamId(0), &link.note())).await;
        used.map_err(|error| if error == Error::Duplicate { Denial::Invalid } else { Denial::Undecided })?;
        self.journal.set_note(link.note(), 0).await.map_err(|_| Denial::Undecided)?;
        let (write_key, issued) = (secret(), Timestamp::now());
        let session = Token { issued, secret: secret(), write_key: Some(sha256(&write_key)), ..link };
        self.journal
            .set_note(session.note(), (issued + SESSION_LIFE).0)
            .await
            .map_err(|_| Denial::Undecided)?;
        Ok(Credentials { cookie: session.encode(), write_key })
    }

    pub(super) async fn sign_out(&self, visitor: &Visitor) -> Result<(), Error> {
        self.journal.set_note(visitor.token.note(), 0).await
    }

    pub(super) async fn visitor(&self, cookie: &str) -> Result<Visitor, Denial> {
        self.admit(Token::decode(cookie).filter(|token| token.write_key.is_some()).ok_or(Denial::Invalid)?)
            .await
    }

    async fn admit(&self, token: Token) -> Result<Visitor, Denial> {
        let note = token.note();
        let expires =
            self.journal.read(move |reader| reader.note(&note)).await.map_err(|_| Denial::Undecided)?;
        // A backup knows nothing of what was revoked after it.
        if expires <= Some(Timestamp::now().0)
            || Some(token.issued) < self.restored.max(self.journal.restored())
        {
            return Err(Denial::Invalid);
        }
        let rank = match token.author.id {
            OWNER => Rank::Admin,
            person => self.directory.get().ok_or(Denial::Undecided)?.rank(person, token.via).await,
        };
        (rank != Rank::Stranger)
            .then_some(Visitor { token, is_admin: rank == Rank::Admin })
            .ok_or(Denial::NotAllowed)
    }
}
