//! From `initialize` to a session that is ready for a prompt, one request at a time.

use std::collections::VecDeque;

use serde_json::{Value, json};
use threadkeeper_journal::{Approvals, ExitCause, Handshake};

use super::agent::{Agent, Setting};
use super::kind::Kind;
use super::opencode::{PLUGIN_LOADED, PLUGIN_MISSING};
use super::session::Session;
use super::wire::{
    ConfigOption, Configured, Failure, Initialized, Notification, SessionCapabilities, SessionInfo,
    SessionPage, Update,
};
use crate::agent::rpc::{self, Handshaker, Response, describe};
use crate::agent::sessions::{MAX_SESSIONS, StoredSession};
use crate::agent::{Launch, Model, Signal, Writes, wording};

const VERSION: u64 = 1;
/// The number of requests after which we stop paging through sessions.
const MAX_PAGES: usize = 50;
/// A model's reasoning levels show only once it is selected. A survey tries this many.
const MAX_PROBES: usize = 64;

pub struct Opening {
    agent: Agent,
    offers: SessionCapabilities,
    has_plugin: bool,
    models: Vec<Model>,
    /// The first is the current one.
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
    /// For a survey of them.
    Sessions,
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
        Self {
            agent: Agent::default(),
            offers: SessionCapabilities::default(),
            has_plugin: false,
            models: Vec::new(),
            steps,
            answered: 0,
        }
    }
}

impl Handshaker for Opening {
    type Peer = Session;

    fn due(&self, launch: &Launch, out: &mut Writes<'_>) {
        let Some(step) = self.steps.front() else { return };
        let set = |id, value| ("session/set_config_option", self.agent.set_option(id, value));
        let (method, params) = match step {
            Step::Initialize => ("initialize", introduction()),
            Step::Reopen { method } => {
                (*method, self.agent.session_params(launch, launch.session.as_deref()))
            }
            Step::List { cursor: None, .. } => ("session/list", json!({})),
            Step::List { cursor, .. } => ("session/list", json!({ "cursor": cursor })),
            Step::Sessions => ("session/list", json!({ "cwd": launch.dir.to_string_lossy() })),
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

    /// Loading a session also replays its history, which the thread has seen.
    fn notified(&mut self, launch: &Launch, method: &str, params: &Value, signals: &mut Vec<Signal>) {
        self.has_plugin |= method == PLUGIN_LOADED;
        if let Ok(Notification { update: Update::Commands { available_commands }, .. }) = rpc::read(params) {
            signals.push(wording::commands(available_commands, launch));
        }
    }

    fn answered(
        &mut self,
        launch: &Launch,
        key: &str,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Result<Option<Handshake>, ExitCause> {
        let is_awaited = key == self.key();
        let Some(step) = self.steps.pop_front_if(|_| is_awaited) else { return Ok(None) };
        self.answered += 1;
        self.advance(launch, step, response, signals)?;
        if self.steps.is_empty() && launch.survey {
            signals.push(Signal::Offers { models: std::mem::take(&mut self.models) });
        }
        Ok(self.steps.is_empty().then(|| self.agent.handshake()))
    }
}

impl Opening {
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
            (Step::Initialize, Ok(result)) => {
                self.initialized(launch, rpc::read(result).map_err(unreadable)?, signals)?
            }
            (Step::Reopen { .. }, Ok(result)) => {
                self.opened(launch, launch.session.clone().unwrap_or_default(), result, signals)?;
            }
            (Step::Sessions, Ok(page)) => {
                let SessionPage { sessions, .. } = rpc::read(page).map_err(unreadable)?;
                let stored = |it: SessionInfo| StoredSession {
                    id: it.session_id,
                    title: rpc::title(&it.title.unwrap_or_default()),
                };
                signals.push(Signal::Sessions {
                    sessions: sessions.into_iter().map(stored).take(MAX_SESSIONS).collect(),
                });
            }
            (Step::New, Ok(result)) => {
                let SessionInfo { session_id, .. } = rpc::read(result).map_err(unreadable)?;
                if self.offers.title.0 && !launch.title.trim().is_empty() && !launch.survey {
                    self.steps.push_back(Step::Title);
                }
                self.opened(launch, session_id, result, signals)?;
            }
            (Step::Title | Step::Prefer { .. } | Step::Probe { .. }, Err(_)) | (Step::Title, Ok(_)) => {}
            (Step::Mode { .. } | Step::Prefer { .. }, Ok(result)) => {
                self.agent.settings.update(&Configured::read(result).map_err(unreadable)?)
            }
            (Step::Probe { model, .. }, Ok(result)) => {
                self.models[model].levels = levels(&Configured::read(result).map_err(unreadable)?)
            }
            (_, Err(error)) if Failure::is(error, Failure::AUTH_REQUIRED) => {
                return Err(ExitCause::LoginNeeded { error: describe(error) });
            }
            (Step::Reopen { .. }, Err(error)) if says_missing(error) => self.start_afresh(signals),
            (Step::Reopen { .. }, Err(error)) if self.offers.list.0 => {
                self.steps.push_back(Step::List { cursor: None, failure: describe(error) });
            }
            (Step::List { failure, .. }, Ok(page)) if let Some(page) = lacking_session(launch, page) => {
                match page.next_cursor {
                    None => self.start_afresh(signals),
                    Some(_) if self.answered > MAX_PAGES => return Err(cannot_start(failure)),
                    cursor => self.steps.push_back(Step::List { cursor, failure }),
                }
            }
            (Step::List { failure, .. }, _) => return Err(cannot_start(failure)),
            (
                Step::Initialize | Step::Reopen { .. } | Step::Sessions | Step::New | Step::Mode { .. },
                Err(error),
            ) => {
                return Err(cannot_start(describe(error)));
            }
        }
        Ok(())
    }

    fn initialized(
        &mut self,
        launch: &Launch,
        result: Initialized,
        signals: &mut Vec<Signal>,
    ) -> Result<(), ExitCause> {
        let version = result.protocol_version;
        if version != VERSION {
            return Err(cannot_start(format!("the agent speaks ACP version {version}, not {VERSION}")));
        }
        let by_command = Kind::run_by(&launch.command);
        let (kind, obeyed) = result
            .agent_info
            .map_or((by_command, by_command), |info| (Kind::named(&info.name), Kind::obeyed_by(&info.name)));
        if let Some(restriction) =
            obeyed.unenforceable(launch).filter(|_| !is_from_an_earlier_release(launch))
        {
            return Err(ExitCause::Unenforceable { restriction });
        }
        let capabilities = result.agent_capabilities.unwrap_or_default();
        let extensions = [result.extensions, capabilities.extensions].into_iter().flatten();
        self.offers = capabilities.session_capabilities.unwrap_or_default();
        self.agent = Agent {
            kind,
            steers: extensions.filter_map(|it| it.steering).any(|steering| steering.supported.0),
            takes_images: capabilities.prompt_capabilities.is_some_and(|prompts| prompts.image.0),
            reopens: self.offers.close.0 && self.offers.resume.0,
            instructed: kind == Kind::Claude || self.offers.system_prompt.0,
            ..Agent::default()
        };
        if launch.lists_sessions {
            self.steps.extend(self.offers.list.0.then_some(Step::Sessions));
        } else if launch.branch.is_some() {
            self.start_afresh(signals);
        } else if launch.session.is_none() || launch.survey {
            self.steps.push_back(Step::New);
        } else if self.offers.resume.0 {
            self.steps.push_back(Step::Reopen { method: "session/resume" });
        } else if capabilities.load_session.0 {
            self.steps.push_back(Step::Reopen { method: "session/load" });
        } else {
            self.start_afresh(signals);
        }
        Ok(())
    }

    fn opened(
        &mut self,
        launch: &Launch,
        id: String,
        result: &Value,
        signals: &mut Vec<Signal>,
    ) -> Result<(), ExitCause> {
        let configured = Configured::read(result).map_err(unreadable)?;
        if self.agent.kind == Kind::Opencode && !self.has_plugin && !is_from_an_earlier_release(launch) {
            return Err(cannot_start(PLUGIN_MISSING));
        }
        signals.push(Signal::Session { id: id.clone() });
        self.agent.session = id;
        self.agent.settings.update(&configured);
        if launch.survey {
            self.survey(&configured);
            return Ok(());
        }

        if let (Some(value), Some(modes)) = (mode_for(self.agent.kind, launch), configured.option("mode")) {
            self.agent.mode = Some(Setting { id: modes.id.clone(), value: value.into() });
            self.steps.push_back(Step::Mode { id: modes.id.clone(), value });
        }
        for (category, wanted) in [("model", &launch.model), ("thought_level", &launch.reasoning)] {
            if let (Some(option), Some(value)) = (configured.option(category), wanted.clone()) {
                self.steps.push_back(Step::Prefer { id: option.id.clone(), value });
            }
        }
        Ok(())
    }

    fn survey(&mut self, configured: &Configured) {
        let Some(models) = configured.option("model") else { return };
        let levels = levels(configured);
        self.models = models
            .choices()
            .map(|it| Model { id: it.value.clone(), name: it.name.clone(), levels: levels.clone() })
            .collect();
        let probed = 0..self.models.len().min(MAX_PROBES);
        self.steps.extend(probed.map(|model| Step::Probe { id: models.id.clone(), model }));
    }

    fn start_afresh(&mut self, signals: &mut Vec<Signal>) {
        signals.push(Signal::SessionLost);
        self.steps.push_back(Step::New);
    }
}

/// Such a launch has no assets, and was promised less. It finishes as it began.
fn is_from_an_earlier_release(launch: &Launch) -> bool {
    launch.assets_dir.as_os_str().is_empty()
}

/// A page of sessions, if it can be read and the launch's is not on it.
fn lacking_session(launch: &Launch, page: &Value) -> Option<SessionPage> {
    let page: SessionPage = rpc::read(page).ok()?;
    page.sessions.iter().all(|it| Some(&it.session_id) != launch.session.as_ref()).then_some(page)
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

fn levels(configured: &Configured) -> Vec<String> {
    let choices = configured.option("thought_level").into_iter().flat_map(ConfigOption::choices);
    choices.map(|level| level.value.clone()).collect()
}

/// Most agents use one error code for every failure, so the words have to tell.
fn says_missing(error: &Value) -> bool {
    let words = describe(error).to_lowercase();
    let phrases = ["no rollout found", "session not found", "unknown session", "no such session"];
    Failure::is(error, Failure::NOT_FOUND) || phrases.iter().any(|phrase| words.contains(phrase))
}

fn cannot_start(error: impl Into<String>) -> ExitCause {
    ExitCause::CannotStart { error: error.into() }
}

fn unreadable(error: String) -> ExitCause {
    cannot_start(format!("the agent's reply cannot be read: {error}"))
}
