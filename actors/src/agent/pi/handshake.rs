//! RPC mode has no handshake of its own: we ask for its state and, in a survey, for its models.

use serde_json::Value;
use threadkeeper_journal::{Capabilities, ExitCause, Handshake};

use super::wire::{self, Commands, Levels, Models, Response, State};
use super::{command, session, set_model};
use crate::agent::{Launch, Model, Signal, Writes, wording};

const COMMANDS: &str = "commands";
const MAX_MODELS: usize = 4096;

#[derive(Default)]
pub struct Greeting {
    stage: Stage,
    models: Vec<Model>,
}

/// Pi tells the reasoning levels of its current model only, so a survey selects each in turn.
#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    State,
    Models,
    Select(usize),
    Levels(usize),
}

impl Greeting {
    fn key(&self) -> String {
        match self.stage {
            Stage::State => "state".into(),
            Stage::Models => "models".into(),
            Stage::Select(index) => format!("select:{index}"),
            Stage::Levels(index) => format!("levels:{index}"),
        }
    }

    pub fn due(&self, out: &mut Writes<'_>) {
        // Pi answers in order, so nothing has to wait for this.
        out.frame(COMMANDS, || command(COMMANDS, "get_commands"));
        let key = self.key();
        out.frame(&key, || match self.stage {
            Stage::State => command(&key, "get_state"),
            Stage::Models => command(&key, "get_available_models"),
            Stage::Select(index) => set_model(&key, &self.models[index].id),
            Stage::Levels(_) => command(&key, "get_available_thinking_levels"),
        });
    }

    /// Returns the handshake once it is complete. Its memo is the model that Pi started with.
    pub fn response(
        &mut self,
        launch: &Launch,
        id: &str,
        response: Result<Response, String>,
        signals: &mut Vec<Signal>,
    ) -> Option<Handshake> {
        if id == COMMANDS
            && let Ok(Commands { commands }) =
                response.as_ref().map_err(String::clone).and_then(Response::data)
        {
            signals.push(wording::commands(commands, launch));
        }
        if id != self.key() {
            return None;
        }
        response.and_then(|response| self.advance(launch, &response, signals)).unwrap_or_else(|error| {
            signals.push(Signal::CannotStart { cause: ExitCause::CannotStart { error } });
            None
        })
    }

    fn advance(
        &mut self,
        launch: &Launch,
        response: &Response,
        signals: &mut Vec<Signal>,
    ) -> Result<Option<Handshake>, String> {
        self.stage = match self.stage {
            Stage::State => {
                let state: State = response.data()?;
                if !launch.survey {
                    session::opened(launch, &state.session_id, signals);
                    return Ok(Some(handshake(state.model_id())));
                }
                Stage::Models
            }
            Stage::Models => {
                let Models { models } = response.data()?;
                let model =
                    |model: wire::Model| Model { id: model.id(), name: model.name, levels: Vec::new() };
                self.models = models.into_iter().map(model).take(MAX_MODELS).collect();
                Stage::Select(0)
            }
            Stage::Select(index) if response.reply().is_ok() => Stage::Levels(index),
            Stage::Select(index) => Stage::Select(index + 1),
            Stage::Levels(index) => {
                if let Ok(Levels { levels }) = response.data() {
                    self.models[index].levels = levels;
                }
                Stage::Select(index + 1)
            }
        };
        Ok(matches!(self.stage, Stage::Select(index) if index == self.models.len()).then(|| {
            signals.push(Signal::Offers { models: self.models.clone() });
            handshake(None)
        }))
    }
}

fn handshake(model: Option<String>) -> Handshake {
    let can = Capabilities {
        steer: true,
        compact: true,
        change_model: true,
        one_shot: false,
        deny_with_reason: true,
    };
    Handshake { can, memo: Value::from(model).to_string() }
}
