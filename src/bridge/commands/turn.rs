//! Commands about the running turn and the queue behind it.

use threadkeeper_actors::session::{Request, Which};
use threadkeeper_journal::Choice;

use super::{Call, Plan, Planned, is};
use crate::render::t;

pub async fn stop(call: &Call<'_>) -> Planned {
    // From the button on a progress card, which must not stop a later turn.
    if let ["turn", turn] = call.arguments()[..]
        && call.session.turn().is_none_or(|running| running.id.to_string() != turn)
    {
        return Err(call.renderer.refusal(&threadkeeper_actors::session::Refusal::Stale));
    }
    Ok(Plan::Ask(Request::Stop { before: call.message.horizon }))
}

pub async fn steer(call: &Call<'_>) -> Planned {
    if call.args.is_empty() {
        return Err(call.usage());
    }
    let mut message = call.message.clone();
    message.input.text = call.args.to_owned();
    Ok(Plan::Ask(Request::Steer(message)))
}

pub async fn proceed(call: &Call<'_>) -> Planned {
    decide(call, Choice::Continue).await
}

pub async fn retry(call: &Call<'_>) -> Planned {
    decide(call, Choice::Retry).await
}

pub async fn skip(call: &Call<'_>) -> Planned {
    decide(call, Choice::Skip).await
}

async fn decide(call: &Call<'_>, choice: Choice) -> Planned {
    call.require_no_arguments()?;
    Ok(Plan::Ask(Request::Decide { choice, horizon: call.message.horizon }))
}

pub async fn queue(call: &Call<'_>) -> Planned {
    let entries = &call.session.queue.entries;
    match call.arguments()[..] {
        [] if entries.is_empty() => call.show(&t!(call.renderer, "queue-empty")),
        [] => {
            let lines = entries
                .iter()
                .zip(1..)
                .map(|(queued, place)| format!("{place}. {}", call.renderer.queued(queued)));
            call.show(&lines.chain([t!(call.renderer, "queue-hint")]).collect::<Vec<_>>().join("\n"))
        }
        [word] if is(word, "clear") => Ok(Plan::Ask(Request::Withdraw(Which::All))),
        [word, place]
            if is(word, "drop")
                && let Ok(place) = place.parse() =>
        {
            Ok(Plan::Ask(Request::Withdraw(Which::Place(place))))
        }
        _ => Err(call.usage()),
    }
}

pub async fn deny(call: &Call<'_>) -> Planned {
    let by = call.message.input.author.as_ref().map(|author| author.id).unwrap_or_default();
    Ok(Plan::Ask(Request::Deny { reason: call.args.into(), horizon: call.message.horizon, by }))
}

pub async fn run(call: &Call<'_>) -> Planned {
    call.require_admin()?;
    // People put a command in backticks, and phones curl its quotes.
    let fenced = call.args.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let fenced = fenced.map(|code| {
        code.split_once('\n')
            .filter(|(language, _)| ["", "sh", "bash", "shell"].contains(language))
            .map_or(code, |(_, code)| code)
    });
    let inline = || call.args.strip_prefix('`')?.strip_suffix('`').filter(|code| !code.contains('`'));
    let command =
        fenced.or_else(inline).unwrap_or(call.args).trim().replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    if command.is_empty() {
        return Err(call.usage());
    }
    Ok(Plan::Ask(Request::Job(threadkeeper_journal::Job::Run { command, limit: call.config.run_timeout })))
}
