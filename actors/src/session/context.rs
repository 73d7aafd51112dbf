//! What the core is told, since it may not look for itself.

use std::path::Path;
use std::time::Duration;

use threadkeeper_journal::{Answer, Body, Timestamp, Verbosity};

use super::WorkingTree;
use super::{Amendment, Modes, Notice, Session};
use crate::agent::{Delay, Signal};

pub struct Context<'a> {
    pub now: Timestamp,
    /// Whatever was posted while we were away has been handled, so new work may start.
    pub caught_up: bool,
    /// When the journal was last restored from a backup.
    pub restored: Option<Timestamp>,
    /// The directory that the agent was started in is gone.
    pub agent_lost_its_dir: bool,
    /// The git working tree that holds a directory.
    pub working_tree: &'a (dyn Fn(&Path) -> Option<WorkingTree> + Sync),
    /// Set if the project has a budget, and no admin has lifted it.
    pub allowance: Option<super::Allowance>,
    pub policy: &'a Policy,
    pub renderer: &'a dyn Renderer,
    /// Set if there are several hosts.
    pub hosting: Option<Hosting<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Hosting<'a> {
    pub here: &'a str,
    /// Where the thread lives, if its own events do not say yet.
    pub home: &'a str,
}

/// The settings that shape decisions. Events record their effect, so replay needs none of them.
#[derive(Clone, Debug)]
pub struct Policy {
    /// A plain message during a turn steers it.
    pub steer_when_busy: bool,
    pub ack_with_reaction: bool,
    pub max_queued: usize,
    /// Queued messages that one person sent within this time of each other go as one prompt.
    pub join_within: Option<Duration>,
    pub max_reminders: usize,
    /// A message older than this runs only if a person confirms it.
    pub ask_after: Duration,
    pub auto_continue: u32,
    pub idle_limit: Duration,
    pub max_turn_time: Option<Duration>,
    pub max_silence: Option<Duration>,
    /// How long an agent may take to obey a stop before it is ended.
    pub stop_grace: Duration,
    pub start_timeout: Duration,
    pub detach_grace: Duration,
    pub question_ttl: Option<Duration>,
    pub approval_ttl: Option<Duration>,
    pub verbosity: Verbosity,
    pub agents_without_preview: Vec<String>,
    pub modes: Modes,
    /// A digest of the sandbox's settings, or empty if it is off. An agent that started under others takes no new turn.
    pub sandbox: String,
    pub checkpoints: bool,
    /// A turn does not wait for others that write in its working tree.
    pub concurrent_turns: bool,
    pub daily_tokens: Option<u64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            steer_when_busy: false,
            ack_with_reaction: true,
            max_queued: 100,
            join_within: Some(Duration::from_secs(2)),
            max_reminders: 50,
            ask_after: Duration::from_hours(6),
            auto_continue: 0,
            idle_limit: Duration::from_mins(30),
            max_turn_time: None,
            max_silence: Some(Duration::from_hours(2)),
            stop_grace: Duration::from_secs(10),
            start_timeout: Duration::from_secs(90),
            detach_grace: Duration::from_mins(10),
            question_ttl: Some(Duration::from_mins(15)),
            approval_ttl: None,
            verbosity: Verbosity::Full,
            agents_without_preview: Vec::new(),
            modes: Modes::default(),
            sandbox: String::new(),
            checkpoints: true,
            concurrent_turns: false,
            daily_tokens: None,
        }
    }
}

/// Puts what the core has to say into words, as messages that fit the chat service. It must be pure.
pub trait Renderer: Send + Sync {
    fn say(&self, notice: &Notice<'_>, session: &Session) -> Vec<Body>;

    /// The card as it should read now, or `None` if the change is not about this card.
    fn amend(&self, card: &Body, change: &Amendment<'_>) -> Option<Body>;

    /// The progress card of the running turn.
    fn progress(&self, preview: &Preview, session: &Session) -> Body;

    /// What typed words mean as the answer to an approval, if anything. A no may be followed by a reason.
    fn verdict(&self, text: &str) -> Option<Answer>;

    /// Whether words that are no verdict may yet be meant as a yes.
    fn may_agree(&self, _text: &str) -> bool {
        false
    }
}

/// The end of what the running turn has streamed. It is shown, and never journaled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preview {
    pub text: String,
    pub thought: String,
    pub delay: Option<Delay>,
}

impl Preview {
    const KEPT_BYTES: usize = 4096;

    pub fn follow(&mut self, signal: &Signal) {
        if matches!(signal, Signal::Text { .. } | Signal::Thought { .. } | Signal::ToolStarted { .. }) {
            self.delay = None;
        }
        let (tail, delta) = match signal {
            Signal::Delayed { by } => return self.delay = Some(by.clone()),
            Signal::Text { delta } => (&mut self.text, delta.as_str()),
            Signal::Thought { delta } => (&mut self.thought, delta.as_str()),
            Signal::ToolStarted { .. } if !self.text.is_empty() && !self.text.ends_with('\n') => {
                (&mut self.text, "\n")
            }
            Signal::TurnEnded { .. } | Signal::Unprompted { .. } => return *self = Self::default(),
            Signal::Session { .. }
            | Signal::SessionLost
            | Signal::Offers { .. }
            | Signal::Sessions { .. }
            | Signal::Metered { .. }
            | Signal::Commands { .. }
            | Signal::File { .. }
            | Signal::Ready { .. }
            | Signal::CannotStart { .. }
            | Signal::ToolStarted { .. }
            | Signal::ToolFinished { .. }
            | Signal::Asked { .. }
            | Signal::Withdrawn { .. }
            | Signal::Denied { .. }
            | Signal::BackgroundStarted { .. }
            | Signal::BackgroundFinished { .. }
            | Signal::SteerClosed { .. } => return,
        };
        tail.push_str(delta);
        tail.drain(..tail.ceil_char_boundary(tail.len().saturating_sub(Self::KEPT_BYTES)));
    }
}
