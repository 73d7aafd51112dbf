//! A panic stays in its own thread, and that thread is rebuilt from its journal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::session::{Command, Opening, Policy, Renderer, Request};
use threadkeeper_actors::*;
use threadkeeper_journal::*;
use tokio::sync::mpsc;

#[allow(dead_code)]
#[path = "simulation/renderer.rs"]
mod renderer;

const FRAIL: StreamId = StreamId(1);
const STURDY: StreamId = StreamId(2);

/// The world outside the actors. It can make the frail thread's session, or its courier, panic.
struct Outside {
    policy: Policy,
    breaks_sessions: AtomicBool,
    breaks_a_courier: AtomicBool,
    posts: mpsc::UnboundedSender<String>,
}

impl Setup for Outside {
    fn policy(&self, project: &str) -> &Policy {
        assert!(
            project != FRAIL.to_string() || !self.breaks_sessions.load(Ordering::SeqCst),
            "a planted bug"
        );
        &self.policy
    }

    fn renderer(&self, _: &str) -> Box<dyn Renderer> {
        Box::new(renderer::Terse)
    }

    fn launch(&self, _: StreamId, _: &str, _: &Settings) -> Result<Launch, ExitCause> {
        Err(ExitCause::CannotStart { error: "no agent is needed".into() })
    }

    fn secret_variables(&self) -> Vec<String> {
        Vec::new()
    }

    fn live_agents(&self) -> usize {
        1
    }
}

#[async_trait::async_trait]
impl Chat for Outside {
    fn serves(&self, _: StreamId) -> bool {
        true
    }

    async fn call(&self, _: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure> {
        assert!(!self.breaks_a_courier.swap(false, Ordering::SeqCst), "a planted bug");
        let Call::Send { body, .. } = call else { return Ok(None) };
        self.posts.send(body.text.clone()).unwrap();
        Ok(Some(MessageId(1)))
    }

    async fn find(&self, _: StreamId, _: Option<MessageId>, _: &Body) -> Result<Option<MessageId>, Failure> {
        Ok(None)
    }
}

async fn say(router: &SessionRouter, stream: StreamId, text: &str) -> Result<(), SendError> {
    let (project, settings) = (stream.to_string(), Settings::default());
    let opening = Opening { place: Place::Direct {}, project, title: String::new(), settings };
    let then = Box::new(Request::Say(vec![Body { text: text.into(), ..Body::default() }]).into());
    router.send(stream, None, Command::Open { opening, then }).await.map(drop)
}

#[tokio::test]
async fn a_panic_touches_no_other_thread_and_loses_nothing() {
    let (dir, (posts, mut posted)) = (tempfile::tempdir().unwrap(), mpsc::unbounded_channel());
    let (breaks_sessions, breaks_a_courier) = (AtomicBool::new(false), AtomicBool::new(true));
    let outside = Arc::new(Outside { policy: Policy::default(), breaks_sessions, breaks_a_courier, posts });
    let journal = Journal::open(dir.path()).unwrap();
    let (data_dir, chat, setup) = (dir.path().into(), outside.clone(), outside.clone());
    let router = SessionRouter::start(Options {
        worker: Arc::new(NoJobs),
        data_dir,
        journal: journal.clone(),
        chat,
        setup,
        tools: mpsc::channel(1).0,
        restored: None,
    })
    .await
    .unwrap();
    let patience = std::time::Duration::from_mins(1);
    let mut next_post = async || tokio::time::timeout(patience, posted.recv()).await.unwrap().unwrap();

    say(&router, FRAIL, "despite the courier").await.unwrap();
    assert_eq!(next_post().await, "despite the courier");
    router.view_when(FRAIL, patience, |session| session.outbox.undelivered() == 0).await.unwrap();
    say(&router, STURDY, "before").await.unwrap();
    assert_eq!(next_post().await, "before");

    outside.breaks_sessions.store(true, Ordering::SeqCst);
    assert_eq!(say(&router, FRAIL, "never accepted").await, Err(SendError::Crashed));
    say(&router, STURDY, "meanwhile").await.unwrap();
    assert_eq!(next_post().await, "meanwhile");

    outside.breaks_sessions.store(false, Ordering::SeqCst);
    say(&router, FRAIL, "rebuilt").await.unwrap();
    assert_eq!(next_post().await, "rebuilt");
    let head = journal.read(|reader| reader.head(STURDY)).await.unwrap().unwrap();
    assert_eq!(head.generation, Generation(1), "the other thread never had to be loaded again");
}

struct NoJobs;

#[async_trait::async_trait]
impl threadkeeper_actors::Worker for NoJobs {
    async fn perform(&self, _: &threadkeeper_actors::Assignment) -> threadkeeper_journal::JobOutcome {
        unreachable!("no thread here is in a repository")
    }
}
