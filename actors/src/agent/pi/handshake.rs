//! RPC mode has no handshake of its own: we ask for its state and, in a survey, for its models.

use serde_json::Value;
use threadkeeper_journal::{Capabilities, ExitCause, Handshake};

use super::{command, session, set_model};
use crate::agent::rpc::{list, string, text};
use crate::agent::{Launch, Model, Signal, Writes};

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
        response: &Value,
        signals: &mut Vec<Signal>,
    ) -> Option<Handshake> {
        if response["id"] != self.key() {
            return None;
        }
        let (data, succeeded) = (&response["data"], response["success"] == true);
        self.stage = match self.stage {
            Stage::State | Stage::Models if !succeeded => {
                let error = text(&response["error"]).into();
                signals.push(Signal::CannotStart { cause: ExitCause::CannotStart { error } });
                return None;
            }
            Stage::State if launch.survey => Stage::Models,
            Stage::State => {
                session::opened(launch, text(&data["sessionId"]), signals);
                return Some(handshake(model_id(&data["model"])));
            }
            Stage::Models => {
                let model = |model: &Value| {
                    Some(Model {
                        id: model_id(model)?,
                        name: text(&model["name"]).into(),
                        levels: Vec::new(),
                    })
                };
                self.models = list(&data["models"]).iter().filter_map(model).take(MAX_MODELS).collect();
                Stage::Select(0)
            }
            Stage::Select(index) if succeeded => Stage::Levels(index),
            Stage::Select(index) => Stage::Select(index + 1),
            Stage::Levels(index) => {
                self.models[index].levels = list(&data["levels"]).iter().filter_map(string).collect();
                Stage::Select(index + 1)
            }
        };
        matches!(self.stage, Stage::Select(index) if index == self.models.len()).then(|| {
            signals.push(Signal::Offers { models: self.models.clone() });
            handshake(None)
        })
    }
}

fn handshake(model: Option<String>) -> Handshake {
    let can = Capabilities { steer: true, compact: true, change_model: true, one_shot: false };
    Handshake { can, memo: Value::from(model).to_string() }
}

pub fn model_id(model: &Value) -> Option<String> {
    Some(format!("{}/{}", model["provider"].as_str()?, model["id"].as_str()?))
}
