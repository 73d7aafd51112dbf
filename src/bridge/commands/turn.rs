//! Commands about the running turn and the queue behind it.

use threadkeeper_actors::session::{Request, Which};
use threadkeeper_journal::Choice;

use super::{Call, Plan, Planned, is};
use crate::render::t;

pub async fn stop(call: &Call<'_>) -> Planned {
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
