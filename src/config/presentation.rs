//! How a project's threads look.

use serde::Deserialize;
use threadkeeper_actors::session::Modes;
use threadkeeper_journal::Verbosity;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh-CN", alias = "zh")]
    Chinese,
}

pub struct Presentation {
    /// Its name, or else its directory's.
    pub project: String,
    pub language: Language,
    pub verbosity: Verbosity,
    pub thinking: bool,
    pub tools: bool,
    pub footer: bool,
    /// The answer to a turn that took this long pings whoever asked.
    pub ping_after: Option<std::time::Duration>,
    pub modes: Modes,
}
