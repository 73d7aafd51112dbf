//! A loopback stand-in for Discord: REST under `/api/v10` and a JSON gateway.
//!
//! [`Discord`] is both the server and its remote control. Every method blocks, so callers need no
//! runtime. Controls panic when given an id that does not exist, since that is a bug in the caller.
//!
//! ```
//! use threadkeeper_discord_double::{CHANNEL, Discord};
//!
//! let discord = Discord::start();
//! discord.mention(CHANNEL, "hello");
//! discord.acting_as(42).say(CHANNEL, "hello from someone else");
//! assert_eq!(discord.messages(CHANNEL)[1].author, 42);
//! ```

#![cfg_attr(not(feature = "controls"), allow(dead_code))]

mod callbacks;
mod channel;
#[cfg(feature = "controls")]
mod controls;
mod faults;
mod gateway;
mod http;
mod interactions;
mod limits;
mod mentions;
mod message;
mod nonces;
mod observe;
mod permissions;
mod posting;
mod refusal;
mod rest;
mod sessions;
mod traffic;
mod world;

use std::net::TcpListener;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

pub use channel::{Channel, ChannelKind};
#[cfg(feature = "controls")]
pub use controls::Draft;
pub use faults::{Fault, Injected};
pub use http::Request;
pub use interactions::{Ack, Interaction};
pub use mentions::Ping;
pub use message::{Component, File, Message};
pub use observe::patience;
use world::Shared;

/// The only bot token that is accepted.
pub const TOKEN: &str = "loopback.double.token";
/// The bot's user id, which is also its application id.
pub const BOT: u64 = 1_100_000_000_000_000_001;
/// The application's owner, who acts unless [`Discord::acting_as`] names someone else.
pub const OWNER: u64 = 1_100_000_000_000_000_002;
pub const GUILD: u64 = 1_100_000_000_000_000_003;
/// The text channel that the guild starts with.
pub const CHANNEL: u64 = 1_100_000_000_000_000_004;
/// The forum that the guild starts with.
pub const FORUM: u64 = 1_100_000_000_000_000_005;

/// The role that Discord made for the bot when it was invited.
pub const BOT_ROLE: u64 = 1_100_000_000_000_000_006;
/// A role of people's, named `oncall`.
pub const ROLE: u64 = 1_100_000_000_000_000_007;

/// A running stand-in. It stops when the last handle to it is dropped.
#[derive(Clone)]
pub struct Discord {
    shared: Arc<Shared>,
    user: u64,
    _server: Arc<Server>,
}

impl Discord {
    /// Serves on a free loopback port, from a thread of its own.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("bind a loopback port");
        let shared = Arc::new(Shared::new(listener.local_addr().expect("a bound address")));
        let server = Server::spawn(listener, shared.clone());
        Self { shared, user: OWNER, _server: Arc::new(server) }
    }

    /// The base address, without `/api/v10`.
    pub fn url(&self) -> String {
        format!("http://{}", self.shared.read().address)
    }

    /// The same Discord, with messages, clicks and commands coming from `user`.
    pub fn acting_as(&self, user: u64) -> Self {
        Self { user, ..self.clone() }
    }
}

struct Server(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Server {
    fn spawn(listener: TcpListener, shared: Arc<Shared>) -> Self {
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.expect("start a runtime").block_on(async {
                tokio::select! {
                    result = http::serve(listener, shared) => result.expect("serve on loopback"),
                    _ = stopped => {}
                }
            });
        });
        Self(Some((stop, thread)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            // A panic on that thread has already been printed.
            let _ = thread.join();
        }
    }
}
