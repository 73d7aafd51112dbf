//! `/sandbox`: what the agent can reach, and which key changes that.

use std::path::Path;

use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::sandbox::{Access, real_path};

use super::{Call, Planned};
use crate::config::expand_home;
use crate::render::markdown::inline_code;
use crate::render::{short_path, t};

pub async fn sandbox(call: &Call<'_>) -> Planned {
    let policy =
        call.launch(call.settings())?.preview_policy().map_err(|cause| call.renderer.cause(&cause))?;
    let Some(policy) = policy else { return call.show(&call.sandbox_in_force()) };
    let (renderer, shown) = (call.renderer, |path: &Path| inline_code(&short_path(path), 200));
    let explanation = match call.whole_argument() {
        "" => {
            let with = |wanted| {
                let rules = policy.rules().filter(|(path, access)| *access == wanted && path.exists());
                let outermost =
                    rules.filter(|(path, _)| path.parent().is_none_or(|it| policy.access(it) != wanted));
                outermost.map(|(path, _)| shown(path)).collect::<Vec<_>>().join(", ")
            };
            t!(renderer, "sandbox-overview", writable = with(Access::Write), hidden = with(Access::Hidden))
        }
        typed => {
            let path = real_path(&call.settings().dir.join(expand_home(typed)));
            let is_ours = [&call.config.data_dir, &call.config.source.file()]
                .iter()
                .any(|ours| path.starts_with(real_path(ours)));
            let is_frozen = call.project.policy.modes.get_or_strict(&call.settings().mode).read_only;
            let key = match policy.access(&path) {
                Access::Write | Access::Read if is_frozen && path.starts_with(&call.settings().dir) => {
                    "sandbox-frozen"
                }
                Access::Write => "sandbox-writable",
                Access::Read => "sandbox-read-only",
                Access::Hidden if is_ours => "sandbox-private",
                Access::Hidden => "sandbox-hidden",
            };
            let list = toml::Value::from(vec![short_path(&path)]).to_string();
            t!(renderer, key, path = shown(&path), list = list.replace('`', "\\u0060"))
        }
    };
    call.show(&format!("{}\n{explanation}", call.sandbox_in_force()))
}

impl Call<'_> {
    /// The line of `/status`. A running agent keeps the sandbox that it started in.
    pub(super) fn sandbox_in_force(&self) -> String {
        let home = ThreadDir::of(&self.config.data_dir, self.stream);
        let running = self.session.agent().and_then(|agent| home.saved_launch(agent.keeper));
        match running.map_or_else(|| self.project.sandbox.enforcer(), |launch| Ok(launch.sandbox)) {
            Ok(Some(enforcer)) => t!(self.renderer, "status-sandbox", enforcer = enforcer.to_string()),
            Ok(None) => t!(self.renderer, "status-sandbox-off"),
            Err(error) => t!(self.renderer, "cause-no-sandbox", error = inline_code(&error, 300)),
        }
    }
}
