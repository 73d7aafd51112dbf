//! Claude Code, over its stream-json protocol.
//!
//! Claude Code knows messages and results, not our turns. Each message carries a UUID, a result
//! lists the messages that it answers, and a turn lasts until all of its messages are accounted for.

mod action;
mod gate;
mod output;
mod process;
mod requests;
mod settings;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::BTreeMap;
use std::{convert, mem};

use serde::Deserialize;
use serde_json::{Value, json};
use threadkeeper_journal::{Capabilities, ExitCause, Handshake, Outcome, SteerFate};
use uuid::Uuid;

pub(super) use self::process::environment;
use self::requests::Requests;
pub(super) use self::settings::{footprint, repository_settings};
use self::wire::{
    Assistant, Conclusion, ControlResponse, Header, Initialized, Kind, Lifecycle, MessageState, RateLimit,
    RateLimitEvent, StreamEvent, System, User,
};
use super::rpc::{read, unreadable};
use super::tracker::{Next, Sent, TurnTracker};
use super::wording::{GO_ON, MAX_ID, commands, looks_like_a_command};
use super::*;

pub(super) const DRIVER: Driver = Driver {
    protocol: |launch, handshake| Box::new(Claude::new(launch, handshake.is_some())),
    prepare: |launch| Ok(process::prepare(launch)),
    handoff: process::handoff,
    unenforceable: process::unenforceable,
    repository_settings,
    sessions: super::Sessions { list: Some(settings::sessions), ..super::Sessions::SHARED },
};

const INITIALIZE: &str = "initialize";
const RESTRICT: &str = "restrict";
const METER: &str = "meter";
/// Names a run that Claude Code begins by itself, among its background tasks.
const OWN_RUN: &str = "own-run";

struct Claude {
    launch: Launch,
    ready: bool,
    tracker: Option<TurnTracker>,
    /// The turn's messages that have no result yet, by UUID.
    unanswered: BTreeMap<String, Unanswered>,
    requests: Requests,
    /// What it says in a turn of its own, such as when a background task ends.
    unprompted: Transcript,
    in_own_run: bool,
    /// What the turn has heard of the account's usage limit.
    limit: Option<RateLimit>,
}

struct Unanswered {
    message: Sent,
    started: bool,
}

/// What is read back from our own writes.
#[derive(Deserialize)]
struct Written {
    uuid: String,
}

impl Protocol for Claude {
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let Ok(header) = read::<Header>(frame) else { return };
        let is_main = header.parent_tool_use_id.is_none();
        let is_our_run = self.tracker.as_ref().is_some_and(|tracker| tracker.begun);
        if let (Kind::Assistant | Kind::User, true, Some(tracker)) =
            (&header.kind, is_main && is_our_run, &mut self.tracker)
        {
            tracker.marker = header.uuid.filter(|uuid| uuid.len() <= MAX_ID);
        }
        let request_id = header.request_id.filter(|id| id.len() <= MAX_ID);
        match header.kind {
            Kind::ControlRequest if let Some(id) = request_id => {
                let said = self.tracker.as_ref().map_or(&self.unprompted, |tracker| &tracker.transcript);
                signals.extend(self.requests.open(id, frame, said.remark()));
            }
            Kind::ControlCancelRequest if let Some(id) = request_id => {
                signals.extend(self.requests.withdraw(&id));
            }
            Kind::ControlResponse => self.response(read(frame), signals),
            Kind::CommandLifecycle if let Ok(lifecycle) = read(frame) => self.lifecycle(&lifecycle, signals),
            Kind::System if let Ok(notice) = read(frame) => self.system(notice, signals),
            Kind::Result => self.result(read(frame), signals),
            Kind::Assistant => self.assistant(read(frame), is_main, signals),
            Kind::RateLimitEvent if let Ok(RateLimitEvent { rate_limit_info }) = read(frame) => {
                self.limit = Some(rate_limit_info)
            }
            // A hook's feedback comes in the same way, and follows a whole answer.
            Kind::User
                if header.is_synthetic && is_main && !frame["message"].to_string().contains("hook") =>
            {
                self.transcript().map(Transcript::was_cut_off);
            }
            Kind::User if is_our_run && let Ok(User { message }) = read(frame) => {
                signals.extend(output::tool_calls(&message));
            }
            Kind::StreamEvent
                if is_our_run
                    && is_main
                    && let Ok(StreamEvent { event }) = read(frame) =>
            {
                signals.extend(output::streamed(event.delta));
            }
            _ => {}
        }
        self.end_turn(signals);
    }

    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        self.requests.wrote(key, frame);
        if let Some(message) = TurnTracker::wrote(&mut self.tracker, key, signals)
            && let Ok(Written { uuid }) = read(frame)
        {
            self.unanswered.insert(uuid, Unanswered { message, started: false });
        } else if let Some(tracker) = &mut self.tracker
            && tracker.step(key) == Some("effort")
        {
            let level = frame.pointer("/request/settings/effortLevel");
            tracker.usage.reasoning = level.and_then(|level| read(level).ok());
        }
        self.end_turn(signals);
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        let mut stopping = false;
        if !self.ready {
            // Nothing waits for this, and an older Claude Code refuses it.
            if self.launch.session.is_some() || self.launch.branch.is_some() {
                out.frame(METER, || {
                    control(METER, json!({ "subtype": "get_usage", "skip_behaviors": true }))
                });
            }
            out.frame(RESTRICT, || control(RESTRICT, process::restrictions(&self.launch)));
            out.frame(INITIALIZE, || control(INITIALIZE, process::initialize(&self.launch)));
        } else if let Some(turn) = &intent.turn {
            // A refusal that overtook the interrupt would let the model go on.
            let Some((tracker, next)) = TurnTracker::due(self.tracker.as_ref(), turn, out) else { return };
            match next {
                Next::Task => drop(self.send_task(tracker, turn, out)),
                Next::Steers(steers) => {
                    for (key, Prompt { text, typed, .. }) in steers {
                        out.frame(&key, || self.literal(&tracker.key(&key), text, typed, Vec::new()));
                    }
                }
                Next::Interrupt => {
                    stopping = true;
                    let key = tracker.key("interrupt");
                    out.frame(&key, || {
                        control(&key, json!({ "subtype": "interrupt", "cancel_queued": true }))
                    });
                }
            }
        }
        self.requests.due(&intent.answers, stopping, out);
    }

    fn transcript(&mut self) -> Option<&mut Transcript> {
        Some(
            self.tracker.as_mut().filter(|it| it.begun).map_or(&mut self.unprompted, |it| &mut it.transcript),
        )
    }
}

impl Claude {
    fn new(launch: &Launch, ready: bool) -> Self {
        Self {
            launch: launch.clone(),
            ready,
            tracker: None,
            unanswered: BTreeMap::new(),
            requests: Requests::new(launch),
            unprompted: Transcript::default(),
            in_own_run: false,
            limit: None,
        }
    }

    /// Returns `None` while a setting is still to be confirmed.
    fn send_task(&self, tracker: &TurnTracker, turn: &TurnIntent, out: &mut Writes<'_>) -> Option<()> {
        if let Some(model) = &turn.model {
            tracker
                .call("model", out, |id| control(id, json!({ "subtype": "set_model", "model": model })))?;
        }
        if let Some(level) = &turn.reasoning {
            let request = json!({ "subtype": "apply_flag_settings", "settings": { "effortLevel": level } });
            tracker.call("effort", out, |id| control(id, request))?;
        }
        let key = tracker.task_key();
        match &turn.task {
            Task::Prompt(prompt) => out.prompt(&key, prompt, |text, images| {
                Line::Frame(self.literal(&key, &text, &prompt.typed, images).to_string())
            }),
            Task::Command(text) => out.frame(&key, || self.message(&key, text.as_str().into())),
            Task::Resume => out.frame(&key, || self.message(&key, GO_ON.into())),
            Task::Compact => out.frame(&key, || self.message(&key, "/compact".into())),
        }
        Some(())
    }

    /// Claude Code skips a UUID that it has seen, so `name` must be new in this launch.
    fn message(&self, name: &str, content: Value) -> Value {
        let uuid = Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{}/{name}", self.launch.unique).as_bytes());
        json!({
            "type": "user",
            "uuid": uuid.to_string(),
            "parent_tool_use_id": null,
            "message": { "role": "user", "content": content },
        })
    }

    /// A message that is not taken for a slash command, and in which only what was `typed` can name a file.
    fn literal(&self, name: &str, text: &str, typed: &str, images: Vec<Image>) -> Value {
        // A mention hands its file to the model past the hook.
        let may_read = self.launch.permissions.tools.allows("Read");
        let data = text.strip_suffix(typed).filter(|_| may_read).unwrap_or(text);
        let images = images.into_iter().map(|Image { mime, base64 }| {
            json!({ "type": "image", "source": { "type": "base64", "media_type": mime, "data": base64 } })
        });
        let mut message =
            self.message(name, images.chain([json!({ "type": "text", "text": text })]).collect());
        // The flag also withholds context such as the list of skills, so other messages go without it.
        if looks_like_a_command(text) || has_trigger(data) {
            message["client_composed"] = true.into();
        }
        message
    }

    fn response(&mut self, frame: Result<ControlResponse, String>, signals: &mut Vec<Signal>) {
        let cannot_start = |error: String| Signal::CannotStart { cause: ExitCause::CannotStart { error } };
        let response = match (frame, &mut self.tracker) {
            (Ok(ControlResponse { response }), _) => response,
            (Err(error), _) if !self.ready => return signals.push(cannot_start(error)),
            (Err(error), Some(tracker)) if !tracker.is_sent() => {
                return tracker.outcome = Some(unreadable(&error));
            }
            (Err(_), _) => return,
        };
        match (response.request_id.as_str(), response.reply(), &mut self.tracker) {
            (METER, Ok(reply), _) if let Ok(wire::UsageReport { session }) = read(reply) => {
                signals.push(Signal::Metered {
                    meter: output::meter(&session.model_usage, Some(session.total_cost_usd)),
                })
            }
            (INITIALIZE | RESTRICT, Err(error), _) => signals.push(cannot_start(error.into())),
            (INITIALIZE, Ok(reply), _) => match read(reply) {
                Ok(Initialized { models, commands: offered }) => {
                    self.ready = true;
                    let can = Capabilities {
                        steer: true,
                        compact: true,
                        change_model: true,
                        one_shot: false,
                        deny_with_reason: true,
                    };
                    signals.push(Signal::Offers { models: output::models(models) });
                    signals.extend(offered.map(|offered| commands(offered, &self.launch)));
                    signals.push(Signal::Ready { handshake: Handshake { can, memo: String::new() } });
                }
                Err(error) => signals.push(cannot_start(error)),
            },
            (id, reply, Some(tracker)) => tracker.replied(id, reply),
            (_, _, None) => {}
        }
    }

    fn system(&mut self, notice: System, signals: &mut Vec<Signal>) {
        signals.extend(output::background(&notice).or_else(|| output::delay(&notice)));
        match notice {
            // Opens every run. Only now is there a session that can be resumed, so its id is not reported sooner.
            System::Init { session_id, model, skills } => {
                if self.launch.session.as_ref() != Some(&session_id) {
                    signals.push(Signal::Session { id: session_id });
                }
                self.requests.gate.learn_skills(skills);
                if let Some(tracker) = &mut self.tracker {
                    tracker.usage.model = model;
                }
                if self.unanswered.is_empty() {
                    self.in_own_run = true;
                    let title = "Following up on a background task".into();
                    signals.push(Signal::BackgroundStarted { task: OWN_RUN.into(), title });
                }
            }
            System::CompactBoundary { compact_metadata } => {
                if let Some(tracker) = self.tracker.as_mut().filter(|tracker| tracker.begun) {
                    tracker.usage.context_used = compact_metadata.post_tokens;
                }
            }
            System::Informational { content, prevent_continuation: true }
                if let Some(tracker) = self.tracker.as_mut().filter(|it| it.is_sent()) =>
            {
                tracker.outcome = Some(Outcome::Incomplete { reason: content });
            }
            System::ModelRefusalFallback { retracted_message_uuids }
                if let Some(transcript) = self.transcript() =>
            {
                transcript.retract(&retracted_message_uuids)
            }
            _ => {}
        }
    }

    /// A subagent's tool calls are shown, and its words are not.
    fn assistant(&mut self, said: Result<Assistant, String>, is_main: bool, signals: &mut Vec<Signal>) {
        match (said, self.tracker.as_mut().filter(|tracker| tracker.begun)) {
            (Ok(said), Some(tracker)) => {
                signals.extend(output::tool_calls(&said.message));
                if is_main {
                    output::follow(&said, tracker);
                }
            }
            (Ok(said), None) if is_main => output::transcribe(&said, &mut self.unprompted),
            (Err(error), Some(tracker)) if is_main => tracker.unread = Some(error),
            _ => {}
        }
    }

    fn lifecycle(&mut self, Lifecycle { command_uuid, state }: &Lifecycle, signals: &mut Vec<Signal>) {
        let (Some(tracker), Some(open)) = (&mut self.tracker, self.unanswered.get_mut(command_uuid)) else {
            return;
        };
        match state {
            MessageState::Started => {
                open.started = true;
                tracker.taken(open.message, signals);
                self.flush_unprompted(signals);
            }
            MessageState::Completed => {
                tracker.taken(open.message, signals);
                tracker.outcome.get_or_insert(Outcome::Completed {});
                self.unanswered.remove(command_uuid);
            }
            MessageState::Cancelled => {
                tracker.dropped(open.message, SteerFate::Rejected, signals);
                self.unanswered.remove(command_uuid);
            }
            MessageState::Other => {}
        }
    }

    fn result(&mut self, result: Result<Conclusion, String>, signals: &mut Vec<Signal>) {
        if !self.ready && self.launch.branch.is_some() {
            return signals.push(Signal::SessionLost);
        } else if let Some(failure) = result.as_ref().ok().and_then(output::failure_to_start) {
            return signals.push(failure);
        }
        // One that cannot be read is taken to answer all that has been started.
        let is_answered = |uuid: &String, open: &mut Unanswered| {
            result.as_ref().map_or(open.started, |result| result.user_message_uuids.contains(uuid))
        };
        let answered: Vec<_> = self.unanswered.extract_if(.., is_answered).collect();
        self.flush_unprompted(signals);
        self.end_own_run(signals);
        if let Some(tracker) = self.tracker.as_mut().filter(|_| !answered.is_empty()) {
            for (_, open) in answered {
                tracker.taken(open.message, signals);
            }
            match result {
                Ok(result) => output::conclude(&result, self.limit.as_ref(), tracker),
                Err(error) => tracker.outcome = Some(unreadable(&error)),
            }
        }
    }

    fn end_own_run(&mut self, signals: &mut Vec<Signal>) {
        if mem::take(&mut self.in_own_run) {
            signals.push(Signal::BackgroundFinished { task: OWN_RUN.into() });
        }
    }

    fn flush_unprompted(&mut self, signals: &mut Vec<Signal>) {
        let text = mem::take(&mut self.unprompted).into_answer();
        if !text.is_empty() {
            signals.push(Signal::Unprompted { text });
        }
    }

    /// A background agent's request can outlast the result. It holds the turn open, or it would be forgotten.
    fn end_turn(&mut self, signals: &mut Vec<Signal>) {
        if self.unanswered.is_empty()
            && self.requests.is_empty()
            && let Some(ended) = TurnTracker::end(&mut self.tracker, convert::identity)
        {
            self.requests = Requests::new(&self.launch);
            self.end_own_run(signals);
            self.flush_unprompted(signals);
            signals.push(ended);
        }
    }
}

/// `@` names a file, an agent or an MCP resource, and keywords such as `ultracode` change how a turn is run.
fn has_trigger(text: &str) -> bool {
    text.contains('@') || text.to_ascii_lowercase().contains("ultra")
}

fn control(id: &str, request: Value) -> Value {
    json!({ "type": "control_request", "request_id": id, "request": request })
}
