//! From `initialize` to a session that is ready for a prompt, one request at a time.

use std::collections::VecDeque;

use serde_json::{Value, json};
use threadkeeper_journal::{Approvals, ExitCause};

use super::agent::{Agent, Kind, Setting, choices, option};
use super::turn::AUTH_REQUIRED;
use crate::agent::rpc::{self, Response, describe, list, string, text};
use crate::agent::{Launch, Model, Signal, Writes};

const VERSION: u64 = 1;
const RESOURCE_NOT_FOUND: i64 = -32002;
/// The number of requests after which we stop paging through sessions.
const MAX_PAGES: usize = 50;
/// A model's reasoning levels show only once it is selected. A survey tries this many.
const MAX_PROBES: usize = 64;

pub struct Opening {
    agent: Agent,
    /// The agent's `agentCapabilities`.
    offers: Value,
    models: Vec<Model>,
    /// The first is the current one. None is left once the handshake has failed.
    steps: VecDeque<Step>,
    answered: usize,
}

enum Step {
    Initialize,
    Reopen {
        method: &'static str,
    },
    /// Asks whether a session that could not be reopened still exists.
    List {
        cursor: Option<String>,
        failure: String,
    },
    New,
    Title,
    Mode {
        id: String,
        value: &'static str,
    },
    /// May fail: a turn sets it again, and reports what is wrong with it.
    Prefer {
        id: String,
        value: String,
    },
    Probe {
        id: String,
        model: usize,
    },
}

impl Default for Opening {
    fn default() -> Self {
        let steps = [Step::Initialize].into();
        Self { agent: Agent::default(), offers: Value::Null, models: Vec::new(), steps, answered: 0 }
    }
}

impl Opening {
    pub fn due(&self, launch: &Launch, out: &mut Writes<'_>) {
        let Some(step) = self.steps.front() else { return };
        let set = |id, value| ("session/set_config_option", self.agent.set_option(id, value));
        let (method, params) = match step {
            Step::Initialize => ("initialize", introduction()),
            Step::Reopen { method } => {
                (*method, self.agent.session_params(launch, launch.session.as_deref()))
            }
            Step::List { cursor: None, .. } => ("session/list", json!({})),
            Step::List { cursor, .. } => ("session/list", json!({ "cursor": cursor })),
            Step::New => ("session/new", self.agent.session_params(launch, None)),
            Step::Title => (
                "session/set_title",
                json!({ "sessionId": self.agent.session, "title": launch.title.trim() }),
            ),
            Step::Mode { id, value } => set(id, value),
            Step::Prefer { id, value } => set(id, value),
            Step::Probe { id, model } => set(id, &self.models[*model].id),
        };
        rpc::call(out, &self.key(), method, params);
    }

    /// Returns the agent once it is ready.
    pub fn answered(
        &mut self,
        launch: &Launch,
        key: &str,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Option<Agent> {
        if key != self.key() {
            return None;
        }
        let step = self.steps.pop_front()?;
        self.answered += 1;
        if let Err(cause) = self.advance(launch, step, response, signals) {
            self.steps.clear();
            signals.push(Signal::CannotStart { cause });
            return None;
        }
        if !self.steps.is_empty() {
            return None;
        }
        if launch.survey {
            signals.push(Signal::Offers { models: std::mem::take(&mut self.models) });
        }
        Some(self.agent.clone())
    }

    fn key(&self) -> String {
        format!("open:{}", self.answered)
    }

    fn advance(
        &mut self,
        launch: &Launch,
        step: Step,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Result<(), ExitCause> {
        match (step, response) {
            (Step::Initialize, Ok(result)) => self.initialized(launch, result, signals)?,
            (Step::Reopen { .. }, Ok(result)) => {
                self.opened(launch, launch.session.clone().unwrap_or_default(), result, signals);
            }
            (Step::New, Ok(result)) => {
                let id = string(&result["sessionId"]).ok_or(cannot_start("the new session has no id"))?;
                if self.supports("title") && !launch.title.trim().is_empty() && !launch.survey {
                    self.steps.push_back(Step::Title);
                }
                self.opened(launch, id, result, signals);
            }
            (Step::Title | Step::Prefer { .. } | Step::Probe { .. }, Err(_)) | (Step::Title, Ok(_)) => {}
            (Step::Mode { .. } | Step::Prefer { .. }, Ok(result)) => self.agent.settings.update(result),
            (Step::Probe { model, .. }, Ok(result)) => self.models[model].levels = levels(result),
            (_, Err(error)) if error["code"] == AUTH_REQUIRED => {
                return Err(ExitCause::LoginNeeded { error: describe(error) });
            }
            (Step::Reopen { .. }, Err(error)) if says_missing(error) => self.start_afresh(signals),
            (Step::Reopen { .. }, Err(error)) if self.supports("list") => {
                self.steps.push_back(Step::List { cursor: None, failure: describe(error) });
            }
            (Step::List { failure, .. }, Ok(page)) if self.lacks_session(launch, page) => {
                match string(&page["nextCursor"]) {
                    None => self.start_afresh(signals),
                    Some(_) if self.answered > MAX_PAGES => return Err(cannot_start(failure)),
                    cursor => self.steps.push_back(Step::List { cursor, failure }),
                }
            }
            (Step::List { failure, .. }, _) => return Err(cannot_start(failure)),
            (Step::Initialize | Step::Reopen { .. } | Step::New | Step::Mode { .. }, Err(error)) => {
                return Err(cannot_start(describe(error)));
            }
        }
        Ok(())
    }

    fn initialized(
        &mut self,
        launch: &Launch,
        result: &Value,
        signals: &mut Vec<Signal>,
    ) -> Result<(), ExitCause> {
        let version = &result["protocolVersion"];
        if *version != VERSION {
            return Err(cannot_start(format!("the agent speaks ACP version {version}, not {VERSION}")));
        }
        self.offers = result["agentCapabilities"].clone();
        let name = result["agentInfo"]["name"].as_str();
        let kind = name.map_or_else(|| Kind::run_by(&launch.command), Kind::named);
        self.agent = Agent {
            kind,
            steers: [result, &self.offers].iter().any(|at| at["_meta"]["steering"]["supported"] == true),
            takes_images: self.offers["promptCapabilities"]["image"] == true,
            reopens: self.supports("close") && self.supports("resume"),
            instructed: kind == Kind::Claude || self.supports("systemPrompt"),
            ..Agent::default()
        };
        if launch.session.is_none() || launch.survey {
            self.steps.push_back(Step::New);
        } else if self.supports("resume") {
            self.steps.push_back(Step::Reopen { method: "session/resume" });
        } else if self.offers["loadSession"] == true {
            self.steps.push_back(Step::Reopen { method: "session/load" });
        } else {
            self.start_afresh(signals);
        }
        Ok(())
    }

    fn opened(&mut self, launch: &Launch, id: String, result: &Value, signals: &mut Vec<Signal>) {
        signals.push(Signal::Session { id: id.clone() });
        self.agent.session = id;
        self.agent.settings.update(result);

        let models = option(result, "model");
        if launch.survey {
            let levels = levels(result);
            self.models = choices(models)
                .map(|(id, name)| Model { id: id.into(), name: name.into(), levels: levels.clone() })
                .collect();
            let probed = 0..self.models.len().min(MAX_PROBES);
            self.steps.extend(probed.map(|model| Step::Probe { id: text(&models["id"]).into(), model }));
            return;
        }

        let modes = option(result, "mode");
        if let Some(value) = mode_for(self.agent.kind, launch)
            && choices(modes).any(|(offered, _)| offered == value)
        {
            let id = text(&modes["id"]).to_owned();
            self.agent.mode = Some(Setting { id: id.clone(), value: value.into() });
            self.steps.push_back(Step::Mode { id, value });
        }
        for (category, wanted) in [("model", &launch.model), ("thought_level", &launch.reasoning)] {
            if let (Some(id), Some(value)) = (string(&option(result, category)["id"]), wanted.clone()) {
                self.steps.push_back(Step::Prefer { id, value });
            }
        }
    }

    fn start_afresh(&mut self, signals: &mut Vec<Signal>) {
        signals.push(Signal::SessionLost);
        self.steps.push_back(Step::New);
    }

    fn lacks_session(&self, launch: &Launch, page: &Value) -> bool {
        let is_ours = |session: &Value| session["sessionId"].as_str() == launch.session.as_deref();
        page["sessions"].is_array() && !list(&page["sessions"]).iter().any(is_ours)
    }

    fn supports(&self, capability: &str) -> bool {
        !matches!(self.offers["sessionCapabilities"][capability], Value::Null | Value::Bool(false))
    }
}

fn introduction() -> Value {
    json!({
        "protocolVersion": VERSION,
        "clientInfo": { "name": "threadkeeper", "version": env!("CARGO_PKG_VERSION") },
        "clientCapabilities": { "elicitation": { "form": {} } },
    })
}

/// The agent's own mode in which it asks as much as the launch needs it to.
fn mode_for(kind: Kind, launch: &Launch) -> Option<&'static str> {
    let unrestricted = launch.permissions.approvals == Approvals::All && !launch.permissions.read_only;
    match kind {
        Kind::Codex if unrestricted => Some("agent-full-access"),
        // In each of its other modes, a command may write without asking.
        Kind::Codex => Some("read-only"),
        Kind::Claude => Some("default"),
        Kind::Opencode | Kind::Other => None,
    }
}

fn levels(result: &Value) -> Vec<String> {
    choices(option(result, "thought_level")).map(|(level, _)| level.to_owned()).collect()
}

/// Most agents use one error code for every failure, so the words have to tell.
fn says_missing(error: &Value) -> bool {
    let words = describe(error).to_lowercase();
    let phrases = ["no rollout found", "session not found", "unknown session", "no such session"];
    error["code"] == RESOURCE_NOT_FOUND || phrases.iter().any(|phrase| words.contains(phrase))
}

fn cannot_start(error: impl Into<String>) -> ExitCause {
    ExitCause::CannotStart { error: error.into() }
}
