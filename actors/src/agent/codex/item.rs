//! The items of a turn: messages and tool calls.

use serde::Deserialize;
use serde_json::Value;

use super::wire::{Call, ItemKind, Tool, WithItem};
use crate::agent::rpc::{self, title};
use crate::agent::wording::short_id;

/// The item in `item/started` or `item/completed`, which is read as far as each use needs.
pub struct Item<'a> {
    pub kind: ItemKind,
    pub is_complete: bool,
    params: &'a Value,
}

impl<'a> Item<'a> {
    /// `None` for any other notification.
    pub fn of(method: &str, params: &'a Value) -> Option<Self> {
        let is_complete = match method {
            "item/started" => false,
            "item/completed" => true,
            _ => return None,
        };
        rpc::read(params).ok().map(|WithItem { item: kind }| Self { kind, is_complete, params })
    }

    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, String> {
        rpc::read(self.params).map(|WithItem { item }| item)
    }

    /// Its id, and whether it has succeeded.
    pub fn call(&self) -> Option<(String, bool)> {
        let Call { id, status } = self.read().ok()?;
        Some((short_id(&id), status.is_none_or(|status| status == "completed")))
    }

    /// `None` for an item that is no tool call.
    pub fn tool_title(&self) -> Option<String> {
        Some(title(&match self.read().ok()? {
            Tool::CommandExecution { command, command_actions } => match &command_actions[..] {
                // The same, without the shell that runs it.
                [action] => action.command.clone(),
                _ => command,
            },
            Tool::FileChange { changes } => {
                let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
                format!("Edit {}", paths.join(", "))
            }
            Tool::McpToolCall { server, tool } => format!("{server}.{tool}"),
            Tool::DynamicToolCall { tool } | Tool::CollabAgentToolCall { tool } => tool,
            Tool::WebSearch { query } => format!("Search the web {}", query.unwrap_or_default()),
            Tool::ImageView { path } => format!("View {path}"),
            Tool::ImageGeneration => "Generate an image".into(),
            Tool::ContextCompaction => "Compact the context".into(),
            Tool::Sleep => "Wait".into(),
        }))
    }
}
