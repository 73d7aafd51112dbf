//! Commands about the thread as a whole, and about the bridge.

use threadkeeper_actors::session::{Change, Request};
use threadkeeper_journal::{State, Verbosity};

use super::{Call, Plan, Planned, change, is};
use crate::render::markdown::{code_block, inline_code, plain};
use crate::render::{approvals_name, short_path, t};

pub async fn status(call: &Call<'_>) -> Planned {
    let (renderer, session, settings) = (call.renderer, call.session, call.settings());
    let conversation = session.conversations.current();
    let state = match session.state() {
        State::Idle | State::Deleted => "state-idle",
        State::Starting => "state-starting",
        State::Running => "state-running",
        State::Asking => "state-asking",
        State::Paused => "state-paused",
    };
    let name = conversation.name.as_ref().map(|name| format!(" ({})", plain(name, 100))).unwrap_or_default();
    let context = renderer.context_used(&conversation.usage).map(|used| format!(" · {used}"));
    let lines = [
        Some(t!(
            renderer,
            "status-conversation",
            number = session.conversations.current_id.0,
            name = name,
            state = t!(renderer, state)
        )),
        call.host_status(),
        Some(t!(renderer, "status-agent", agent = plain(&settings.agent, 100))),
        Some(t!(renderer, "status-path", path = inline_code(&short_path(&settings.dir), 300))),
        settings
            .provider
            .as_ref()
            .map(|name| t!(renderer, "status-provider", provider = inline_code(name, 100))),
        Some(call.model_in_force() + &context.unwrap_or_default()),
        Some(t!(renderer, "status-mode", mode = renderer.mode(settings))),
        Some(t!(renderer, "status-approvals", approvals = approvals_name(settings.approvals))),
        Some(call.sandbox_in_force()),
        session.agent().filter(|agent| !agent.background.is_empty()).map(|agent| {
            t!(
                renderer,
                "status-background",
                titles = renderer.titles(agent.background.values().map(String::as_str))
            )
        }),
        Some(t!(
            renderer,
            "status-backlog",
            queued = session.queue.entries.len(),
            undelivered = session.outbox.undelivered()
        )),
    ];
    call.show(&lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

pub async fn leave(call: &Call<'_>) -> Planned {
    call.require_no_arguments()?;
    Ok(Plan::Ask(Request::Leave))
}

pub async fn quiet(call: &Call<'_>) -> Planned {
    let configured = call.project.policy.verbosity;
    let louder = if configured == Verbosity::Quiet { Verbosity::Full } else { configured };
    let verbosity = match call.whole_argument().to_lowercase().as_str() {
        "" if call.session.verbosity.unwrap_or(configured) == Verbosity::Quiet => louder,
        "" | "quiet" | "on" => Verbosity::Quiet,
        "off" => louder,
        "compact" => Verbosity::Compact,
        "full" => Verbosity::Full,
        _ => return Err(call.usage()),
    };
    change(Change::Verbosity(Some(verbosity)))
}

pub async fn config(call: &Call<'_>) -> Planned {
    if !is(call.whole_argument(), "reload") {
        return Err(call.usage());
    }
    call.require_admin()?;
    call.bridge
        .reload()
        .map_err(|error| t!(call.renderer, "reload-failed", error = code_block("", &format!("{error:#}"))))?;
    call.show(&t!(call.bridge.config().renderer(), "reloaded"))
}
