//! serenity's shard, which speaks the gateway's protocol: it identifies, beats, resumes and reads the events.
//!
//! It gets a thread and a runtime of its own. Dropping that runtime is the one way to stop it, a single thread
//! keeps its events in order, and should it ever spin, it holds up nothing of ours.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serenity::all::{
    Context, Event, GatewayIntents, Http, RawEventHandler, ShardManager, ShardManagerOptions,
};
use tokio::sync::{Mutex, mpsc, oneshot};

const INTENTS: GatewayIntents = GatewayIntents::GUILDS
    .union(GatewayIntents::GUILD_MESSAGES)
    .union(GatewayIntents::DIRECT_MESSAGES)
    .union(GatewayIntents::GUILD_MESSAGE_TYPING)
    .union(GatewayIntents::DIRECT_MESSAGE_TYPING)
    .union(GatewayIntents::MESSAGE_CONTENT);

/// The shard runs until this is dropped.
pub struct Shard {
    _stop: oneshot::Sender<()>,
}

impl Shard {
    pub fn start(
        url: String,
        token: &SecretString,
        events: mpsc::Sender<Box<Event>>,
    ) -> std::io::Result<Self> {
        let options = ShardManagerOptions {
            data: Arc::default(),
            event_handlers: Vec::new(),
            raw_event_handlers: vec![Arc::new(Forward(events))],
            shard_index: 0,
            shard_init: 1,
            shard_total: 1,
            ws_url: Arc::new(Mutex::new(url)),
            // It only holds the token. No request goes through it.
            http: Arc::new(Http::new(token.expose_secret())),
            intents: INTENTS,
            presence: None,
        };
        let (_stop, stopped) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("gateway".into()).spawn(move || {
            runtime.block_on(async {
                let (manager, _fatal_errors) = ShardManager::new(options);
                let _ = manager.initialize();
                let _ = stopped.await;
            })
        })?;
        Ok(Self { _stop })
    }
}

struct Forward(mpsc::Sender<Box<Event>>);

#[async_trait::async_trait]
impl RawEventHandler for Forward {
    /// Each event has a task of its own. They start in order, and the channel serves those who wait in order.
    async fn raw_event(&self, _: Context, event: Event) {
        let _ = self.0.send(Box::new(event)).await;
    }
}
