//! From `initialize` to a thread that is ready for a prompt, one request at a time.

use serde::Deserialize;
use serde_json::{Value, json};
use threadkeeper_journal::{ExitCause, Handshake};

use super::config::thread_params;
use super::opened::{Opened, Settings};
use super::stand_in::StandIn;
use super::thread::Thread;
use super::wire::ListedThread;
use super::wire::{ConfigRead, Login, ModelEntry, Page, SandboxPolicy, SkillsOfDir, ThreadOpened};
use crate::agent::rpc::{self, Handshaker, Response, describe};
use crate::agent::sessions::{MAX_SESSIONS, StoredSession};
use crate::agent::{Launch, Model, Signal, Writes};
use crate::sandbox::Enforcer;
use threadkeeper_journal::Point;

/// The other requests are numbered. This one is not, so that a log written without it reads the same.
const CONFIG_KEY: &str = "open:config";
/// The number of requests after which we stop paging through models.
const MAX_PAGES: usize = 20;

#[derive(Default)]
pub struct Opening {
    step: Step,
    answered: usize,
    opened: Opened,
    hidden_skills: Vec<String>,
    /// For starting or resuming the thread. They build on the user's config, so that is read first.
    params: Option<Value>,
    models: Vec<Model>,
}

#[derive(Default)]
enum Step {
    #[default]
    Initialize,
    Models {
        cursor: Option<String>,
    },
    Sessions,
    /// Without a login, Codex starts as usual and then retries its first turn for a long time.
    Account,
    /// Codex takes the names of the skills to hide, and no globs.
    Skills,
    Resume,
    Fork,
    /// Codex resumes no thread that somebody has archived.
    Unarchive,
    Start,
    /// This also makes Codex store the thread, which until then cannot be resumed.
    Name,
    Ready,
}

impl Handshaker for Opening {
    type Peer = Thread;

    fn due(&self, launch: &Launch, out: &mut Writes<'_>) {
        let (method, params) = match &self.step {
            Step::Initialize => ("initialize", introduction()),
            Step::Models { cursor } => ("model/list", json!({ "cursor": cursor })),
            Step::Sessions => (
                "thread/list",
                json!({ "cwd": launch.dir.to_string_lossy(), "limit": MAX_SESSIONS, "sourceKinds": ["cli", "vscode", "exec"], "sortKey": "updated_at" }),
            ),
            Step::Account => ("account/read", json!({})),
            Step::Skills => ("skills/list", json!({ "cwds": [launch.dir.to_string_lossy()] })),
            Step::Resume | Step::Fork | Step::Start => match self.params.clone() {
                None => {
                    let params =
                        json!({ "cwd": launch.dir.to_string_lossy(), "includeLayers": stands_in(launch) });
                    return rpc::call(out, CONFIG_KEY, "config/read", params);
                }
                Some(params) if matches!(self.step, Step::Start) => ("thread/start", params),
                Some(mut params) => {
                    params["excludeTurns"] = true.into();
                    // The thread may have been stored with another. Only a start makes Codex trust it.
                    params["cwd"] = json!(launch.dir.to_string_lossy());
                    params["threadId"] = json!(launch.session);
                    if let Some(Point { session, marker }) = &launch.branch {
                        (params["threadId"], params["lastTurnId"]) = (json!(session), json!(marker));
                    }
                    (if launch.branch.is_some() { "thread/fork" } else { "thread/resume" }, params)
                }
            },
            Step::Name => {
                ("thread/name/set", json!({ "threadId": self.opened.thread, "name": launch.title.trim() }))
            }
            Step::Unarchive => ("thread/unarchive", json!({ "threadId": launch.session })),
            Step::Ready => return,
        };
        if self.answered == 1 {
            out.frame("initialized", || json!({ "jsonrpc": "2.0", "method": "initialized" }));
        }
        rpc::call(out, &self.key(), method, params);
    }

    fn answered(
        &mut self,
        launch: &Launch,
        key: &str,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Result<Option<Handshake>, ExitCause> {
        if key == CONFIG_KEY {
            self.configure(launch, response)?;
        } else if key == self.key() {
            self.answered += 1;
            self.step = self.advance(launch, response, signals)?;
        }
        Ok(matches!(self.step, Step::Ready).then(|| self.opened.handshake()))
    }
}

impl Opening {
    fn key(&self) -> String {
        format!("open:{}", self.answered)
    }

    fn configure(&mut self, launch: &Launch, response: Response<'_>) -> Result<(), ExitCause> {
        let unenforceable = |restriction| ExitCause::Unenforceable { restriction };
        let read: ConfigRead = read(response.map_err(refused)?)?;
        if stands_in(launch) {
            StandIn::verify(&read, launch).map_err(unenforceable)?;
        }
        self.params = Some(thread_params(launch, &read.config, &self.hidden_skills).map_err(unenforceable)?);
        Ok(())
    }

    fn advance(
        &mut self,
        launch: &Launch,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Result<Step, ExitCause> {
        let open = match (&launch.session, &launch.branch) {
            (_, Some(_)) => Step::Fork,
            (Some(_), None) => Step::Resume,
            (None, None) => Step::Start,
        };
        let skills = &launch.permissions.skills;
        Ok(match (&self.step, response) {
            (Step::Initialize, Ok(_)) if launch.lists_sessions => Step::Sessions,
            (Step::Sessions, Ok(page)) => {
                let stored = |ListedThread { id, preview }| StoredSession { id, title: rpc::title(&preview) };
                signals.push(Signal::Sessions {
                    sessions: read::<Page<_>>(page)?.data.into_iter().map(stored).collect(),
                });
                Step::Ready
            }
            (Step::Initialize, Ok(_)) if launch.survey => Step::Models { cursor: None },
            (Step::Initialize, Ok(_)) => Step::Account,
            (Step::Models { .. }, Ok(page)) => {
                let page: Page<ModelEntry> = read(page)?;
                self.models.extend(page.data.into_iter().map(model));
                match page.next_cursor {
                    cursor @ Some(_) if self.answered < MAX_PAGES => Step::Models { cursor },
                    _ => {
                        signals.push(Signal::Offers { models: std::mem::take(&mut self.models) });
                        Step::Ready
                    }
                }
            }
            (Step::Account, Ok(it))
                if matches!(read(it)?, Login { account: None, requires_openai_auth: true }) =>
            {
                return Err(ExitCause::LoginNeeded {
                    error: "Codex has no account: run `codex login`".into(),
                });
            }
            (Step::Account, _) if skills.0.iter().all(|rule| rule.allow) => open,
            (Step::Account, _) => Step::Skills,
            (Step::Skills, Ok(result)) => {
                // Our list takes the place of the user's own, so it repeats what they switched off.
                let dirs = read::<Page<SkillsOfDir>>(result)?.data.into_iter();
                let hidden =
                    dirs.flat_map(|dir| dir.skills).filter(|it| !it.enabled || !skills.allows(&it.name));
                self.hidden_skills = hidden.map(|skill| skill.name).collect();
                open
            }
            (Step::Resume | Step::Fork | Step::Start, Ok(result)) => {
                let ThreadOpened { thread, model, reasoning_effort, sandbox } = read(result)?;
                signals.push(Signal::Session { id: thread.id.clone() });
                self.opened = Opened {
                    thread: thread.id,
                    settings: Settings { model: Some(model), effort: reasoning_effort },
                    is_sandboxed: sandbox != SandboxPolicy::DangerFullAccess,
                };
                let needs_name = matches!(self.step, Step::Start) && !launch.title.trim().is_empty();
                if needs_name { Step::Name } else { Step::Ready }
            }
            (Step::Resume | Step::Fork, Err(error)) if says_missing(error) || launch.branch.is_some() => {
                signals.push(Signal::SessionLost);
                Step::Start
            }
            (Step::Resume, Err(error))
                if describe(error).contains("archived") && self.answered < MAX_PAGES =>
            {
                Step::Unarchive
            }
            (Step::Unarchive, Ok(_)) => Step::Resume,
            (Step::Name | Step::Ready, _) => Step::Ready,
            (_, Err(error)) => return Err(refused(error)),
        })
    }
}

fn introduction() -> Value {
    json!({
        "clientInfo": { "name": "threadkeeper", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": { "experimentalApi": true },
    })
}

fn stands_in(launch: &Launch) -> bool {
    launch.sandbox == Some(Enforcer::Landlock)
}

fn read<'a, T: Deserialize<'a>>(result: &'a Value) -> Result<T, ExitCause> {
    rpc::read(result)
        .map_err(|error| ExitCause::CannotStart { error: format!("Codex's reply cannot be read: {error}") })
}

fn refused(error: &Value) -> ExitCause {
    ExitCause::CannotStart { error: describe(error) }
}

fn model(ModelEntry { id, display_name, supported_reasoning_efforts }: ModelEntry) -> Model {
    let levels = supported_reasoning_efforts.into_iter().map(|level| level.reasoning_effort).collect();
    Model { name: display_name.unwrap_or_else(|| id.clone()), id, levels }
}

/// A kill early in the first turn can leave the thread's file empty.
fn says_missing(error: &Value) -> bool {
    let message = describe(error);
    message.contains("no rollout found") || message.contains("rollout") && message.contains("is empty")
}
