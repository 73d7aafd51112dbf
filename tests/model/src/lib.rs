//! A scripted model server, for running real coding agents with no network and no account.
//!
//! One script format serves Anthropic Messages, OpenAI Responses and chat completions, so the same test
//! can run against every [`RealAgent`].
//!
//! ```
//! use threadkeeper_model_double::{Model, Step};
//!
//! let model = Model::start();
//! model.script("add a line", [Step::shell("echo x >> f"), Step::text("done")]);
//! // An agent that is now prompted with "please add a line" runs the command and answers "done".
//! ```

mod agents;
mod reply;
mod request;
mod script;
mod server;
mod step;
mod tools;
mod wire;

pub use agents::{Launch, RealAgent};
pub use request::Request;
pub use server::Model;
pub use step::Step;
