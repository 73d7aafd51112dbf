//! A [`Rig`] whose project runs a real agent against the scripted model.

// Each module uses its own part of this.
#![allow(dead_code, unused_imports)]

pub use threadkeeper_model_double::{Model, RealAgent, Request, Step};

pub use crate::support::*;

/// For a test that is not about approvals.
pub const UNASKED: &str = "agents.real.approvals = 'all'";

/// A connected bridge, and the model that its agent calls. The agent is `agents.real`, and its home is the
/// rig's `home`. `config` may add to it with dotted keys, and must leave `projects` alone.
pub fn serving(agent: RealAgent, config: &str) -> (Rig, Model) {
    let (mut rig, model) = (Rig::with_agent("/bin/false".as_ref(), ""), Model::start());
    let launch = agent.configure(&rig.path("home"), &model).unwrap();
    let protocol = match agent {
        RealAgent::Codex => "codex",
        RealAgent::Claude => "claude",
        RealAgent::Pi => "pi",
        RealAgent::Opencode | RealAgent::CodexAcp | RealAgent::ClaudeAcp => "acp",
    };
    let (command, env) = (toml::Value::from(launch.command), toml::Value::from(launch.env));
    rig.configure(&format!(
        "projects = [{{ agent = 'real' }}]
         agents.real.protocol = '{protocol}'
         agents.real.command = {command}
         agents.real.env = {env}
         {config}"
    ));
    rig.start();
    (rig, model)
}
