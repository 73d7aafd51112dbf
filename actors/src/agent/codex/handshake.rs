//! From `initialize` to a thread that is ready for a prompt, one request at a time.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use threadkeeper_journal::{Capabilities, ExitCause, Handshake};

use super::config::thread_params;
use crate::agent::rpc::{self, Response, describe, list, string, text};
use crate::agent::{Launch, Model, Signal, Writes};

/// The number of requests after which we stop paging through models.
const MAX_PAGES: usize = 20;

/// Stored as the handshake's memo.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Opened {
    pub thread: String,
    pub settings: Settings,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Opened {
    pub fn handshake(&self) -> Handshake {
        let can = Capabilities { steer: true, compact: true, change_model: true, one_shot: false };
        Handshake { can, memo: json!(self).to_string() }
    }
}

#[derive(Default)]
pub struct Opening {
    step: Step,
    answered: usize,
    opened: Opened,
    hidden_skills: Vec<String>,
    models: Vec<Model>,
}

#[derive(Default)]
enum Step {
    #[default]
    Initialize,
    Models {
        cursor: Option<String>,
    },
    /// Without a login, Codex starts as usual and then retries its first turn for a long time.
    Account,
    /// Codex takes the names of the skills to hide, and no globs.
    Skills,
    Resume,
    Start,
    /// This also makes Codex store the thread, which until then cannot be resumed.
    Name,
    Ready,
    Failed,
}

impl Opening {
    pub fn due(&self, launch: &Launch, out: &mut Writes<'_>) {
        let (method, params) = match &self.step {
            Step::Initialize => ("initialize", introduction()),
            Step::Models { cursor } => ("model/list", json!({ "cursor": cursor })),
            Step::Account => ("account/read", json!({})),
            Step::Skills => ("skills/list", json!({ "cwds": [launch.dir.to_string_lossy()] })),
            Step::Resume => {
                let mut params = thread_params(launch, &self.hidden_skills);
                params["threadId"] = json!(launch.session);
                params["excludeTurns"] = true.into();
                ("thread/resume", params)
            }
            Step::Start => ("thread/start", thread_params(launch, &self.hidden_skills)),
            Step::Name => {
                ("thread/name/set", json!({ "threadId": self.opened.thread, "name": launch.title.trim() }))
            }
            Step::Ready | Step::Failed => return,
        };
        if self.answered == 1 {
            out.frame("initialized", || json!({ "jsonrpc": "2.0", "method": "initialized" }));
        }
        rpc::call(out, &self.key(), method, params);
    }

    /// Returns the thread once it is ready.
    pub fn answered(
        &mut self,
        launch: &Launch,
        key: &str,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Option<Opened> {
        if key != self.key() {
            return None;
        }
        self.answered += 1;
        self.step = self.advance(launch, response, signals).unwrap_or_else(|cause| {
            signals.push(Signal::CannotStart { cause });
            Step::Failed
        });
        matches!(self.step, Step::Ready).then(|| self.opened.clone())
    }

    fn key(&self) -> String {
        format!("open:{}", self.answered)
    }

    fn advance(
        &mut self,
        launch: &Launch,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Result<Step, ExitCause> {
        let open = if launch.session.is_some() { Step::Resume } else { Step::Start };
        let skills = &launch.permissions.skills;
        Ok(match (&self.step, response) {
            (Step::Initialize, Ok(_)) if launch.survey => Step::Models { cursor: None },
            (Step::Initialize, Ok(_)) => Step::Account,
            (Step::Models { .. }, Ok(page)) => {
                self.models.extend(list(&page["data"]).iter().filter_map(model));
                match string(&page["nextCursor"]) {
                    cursor @ Some(_) if self.answered < MAX_PAGES => Step::Models { cursor },
                    _ => {
                        signals.push(Signal::Offers { models: std::mem::take(&mut self.models) });
                        Step::Ready
                    }
                }
            }
            (Step::Account, Ok(it)) if it["requiresOpenaiAuth"] == true && it["account"].is_null() => {
                return Err(ExitCause::LoginNeeded {
                    error: "Codex has no account: run `codex login`".into(),
                });
            }
            (Step::Account, _) if skills.0.iter().all(|rule| rule.allow) => open,
            (Step::Account, _) => Step::Skills,
            (Step::Skills, Ok(result)) => {
                // Our list takes the place of the user's own, so it repeats what they switched off.
                self.hidden_skills = list(&result["data"])
                    .iter()
                    .flat_map(|dir| list(&dir["skills"]))
                    .filter(|skill| skill["enabled"] == false || !skills.allows(text(&skill["name"])))
                    .filter_map(|skill| string(&skill["name"]))
                    .collect();
                open
            }
            (Step::Resume | Step::Start, Ok(result)) => {
                let thread = string(&result["thread"]["id"])
                    .ok_or_else(|| ExitCause::CannotStart { error: "the thread has no id".into() })?;
                signals.push(Signal::Session { id: thread.clone() });
                let settings =
                    Settings { model: string(&result["model"]), effort: string(&result["reasoningEffort"]) };
                self.opened = Opened { thread, settings };
                let needs_name = matches!(self.step, Step::Start) && !launch.title.trim().is_empty();
                if needs_name { Step::Name } else { Step::Ready }
            }
            (Step::Resume, Err(error)) if says_missing(error) => {
                signals.push(Signal::SessionLost);
                Step::Start
            }
            (Step::Name, _) => Step::Ready,
            (Step::Ready | Step::Failed, _) => Step::Failed,
            (_, Err(error)) => return Err(ExitCause::CannotStart { error: describe(error) }),
        })
    }
}

fn introduction() -> Value {
    json!({
        "clientInfo": { "name": "threadkeeper", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": { "experimentalApi": true },
    })
}

fn model(entry: &Value) -> Option<Model> {
    let id = string(&entry["id"])?;
    let levels = list(&entry["supportedReasoningEfforts"]).iter();
    let levels = levels.filter_map(|level| string(&level["reasoningEffort"])).collect();
    Some(Model { name: string(&entry["displayName"]).unwrap_or_else(|| id.clone()), id, levels })
}

/// A kill early in the first turn can leave the thread's file empty.
fn says_missing(error: &Value) -> bool {
    let message = text(&error["message"]);
    message.contains("no rollout found") || message.contains("rollout") && message.contains("is empty")
}
