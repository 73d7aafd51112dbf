//! How the items of a turn are shown.

use serde_json::Value;

use crate::agent::rpc::{list, text, title};

/// `None` for an item that is no tool call.
pub fn tool_title(item: &Value) -> Option<String> {
    let field = |name| text(&item[name]);
    Some(title(&match field("type") {
        "commandExecution" => match list(&item["commandActions"]) {
            // The same, without the shell that runs it.
            [action] => text(&action["command"]).into(),
            _ => field("command").into(),
        },
        "fileChange" => {
            let paths: Vec<_> = list(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
            format!("Edit {}", paths.join(", "))
        }
        "mcpToolCall" => format!("{}.{}", field("server"), field("tool")),
        "dynamicToolCall" | "collabAgentToolCall" => field("tool").into(),
        "webSearch" => format!("Search the web {}", field("query")),
        "imageView" => format!("View {}", field("path")),
        "imageGeneration" => "Generate an image".into(),
        "contextCompaction" => "Compact the context".into(),
        "sleep" => "Wait".into(),
        _ => return None,
    }))
}

pub fn succeeded(item: &Value) -> bool {
    item["status"].as_str().is_none_or(|status| status == "completed")
}

/// The changes of a `fileChange` item, uncut: a person may be asked to allow them.
pub fn patch(item: &Value) -> String {
    let change = |change: &Value| {
        let kind = &change["kind"];
        let moved = kind["move_path"].as_str().map(|to| format!(" -> {to}")).unwrap_or_default();
        let (verb, path, diff) = (text(&kind["type"]), text(&change["path"]), text(&change["diff"]));
        format!("{verb} {path}{moved}\n{diff}")
    };
    list(&item["changes"]).iter().map(change).collect::<Vec<_>>().join("\n\n")
}
