//! Pi, as a lasting process in RPC mode or as one process a turn in JSON mode.

mod dialogs;
mod events;
mod handshake;
mod one_shot;
mod process;
mod rpc_mode;
mod session;
mod settings;
#[cfg(test)]
mod tests;
mod wire;

use serde_json::{Value, json};

pub use self::session::adopt as adopt_pi_session;
use self::{one_shot::OneShot, rpc_mode::RpcMode};
use super::Driver;
use super::wording::looks_like_a_command;

pub(super) const RPC: Driver = Driver {
    protocol: |launch, handshake| Box::new(RpcMode::new(launch, handshake)),
    prepare: |launch| process::prepare(launch, "rpc"),
    handoff: process::handoff,
    unenforceable: |_| None,
    repository_settings: settings::repository_settings,
    sessions: super::Sessions {
        list: Some(|launch| super::sessions::in_files(&settings::sessions_dir(launch))),
        lend: session::lend,
        can_branch: true,
    },
};

/// JSON mode cannot list models, so a survey uses RPC mode here too.
pub(super) const ONE_SHOT: Driver = Driver {
    protocol: |launch, handshake| {
        if launch.survey {
            (RPC.protocol)(launch, handshake)
        } else {
            Box::new(OneShot::new(launch, handshake.is_some()))
        }
    },
    prepare: |launch| process::prepare(launch, if launch.survey { "rpc" } else { "json" }),
    ..RPC
};

/// Text that Pi does not take for a command, skill or template. It trims ordinary spaces in JSON mode.
fn literal(text: String) -> String {
    if looks_like_a_command(&text) { format!("\u{200b}{text}") } else { text }
}

/// A command without arguments.
fn command(id: &str, kind: &str) -> Value {
    json!({ "id": id, "type": kind })
}

/// `model` is `provider/id`, and only the id may hold further slashes.
fn set_model(id: &str, model: &str) -> Value {
    let (provider, model) = model.split_once('/').unwrap_or(("", model));
    json!({ "id": id, "type": "set_model", "provider": provider, "modelId": model })
}
