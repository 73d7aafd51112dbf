//! Commands about the thread as a whole, and about the bridge.

use threadkeeper_actors::session::Change;
use threadkeeper_journal::{State, Verbosity};

use super::{Call, Planned, TABLE, change, is};
use crate::markdown::{code_block, inline_code, plain};
use crate::voice::{Voice, approvals_name, short_path, t};

pub async fn status(call: &Call<'_>) -> Planned {
    let (voice, session, settings) = (call.voice, call.session, call.settings());
    let conversation = session.conversations.current();
    let state = match session.state() {
        State::Idle | State::Deleted => "state-idle",
        State::Starting => "state-starting",
        State::Running => "state-running",
        State::Asking => "state-asking",
        State::Paused => "state-paused",
    };
    let name = conversation.name.as_ref().map(|name| format!(" ({})", plain(name, 100))).unwrap_or_default();
    let context = voice.context_used(&conversation.usage).map(|used| format!(" · {used}"));
    let lines = [
        Some(t!(
            voice,
            "status-conversation",
            number = session.conversations.current_id.0,
            name = name,
            state = t!(voice, state)
        )),
        call.host_status(),
        Some(t!(voice, "status-agent", agent = plain(&settings.agent, 100))),
        Some(t!(voice, "status-path", path = inline_code(&short_path(&settings.dir), 300))),
        settings
            .provider
            .as_ref()
            .map(|name| t!(voice, "status-provider", provider = inline_code(name, 100))),
        Some(call.model_in_force() + &context.unwrap_or_default()),
        Some(t!(voice, "status-mode", mode = voice.mode(settings))),
        Some(t!(voice, "status-approvals", approvals = approvals_name(settings.approvals))),
        Some(call.sandbox_in_force()),
        session.agent().filter(|agent| !agent.background.is_empty()).map(|agent| {
            t!(
                voice,
                "status-background",
                titles = voice.titles(agent.background.values().map(String::as_str))
            )
        }),
        Some(t!(
            voice,
            "status-backlog",
            queued = session.queue.entries.len(),
            undelivered = session.outbox.undelivered()
        )),
    ];
    call.show(&lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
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
        .map_err(|error| t!(call.voice, "reload-failed", error = code_block("", &format!("{error:#}"))))?;
    call.show(&t!(call.bridge.config().voice(), "reloaded"))
}

pub async fn help(call: &Call<'_>) -> Planned {
    call.show(&help_text(call.voice))
}

pub fn help_text(voice: &Voice) -> String {
    let lines =
        TABLE.iter().map(|spec| format!("{} {}", spec.synopsis(), t!(voice, &format!("help-{}", spec.name))));
    lines.collect::<Vec<_>>().join("\n")
}
