//! How Pi is started.

use std::{fs, io};

use serde_json::json;

use super::dialogs::APPROVAL_TITLE;
use super::{session, settings};
use crate::agent::{Launch, Process, TOOL_SERVER};

const EXTENSION: &str = include_str!("extension.mjs");

pub fn prepare(launch: &Launch, mode: &str) -> io::Result<Process> {
    let mut command = launch.command.clone();
    let process = |command| {
        Ok(Process {
            command,
            env: launch.env.clone(),
            footprint: settings::footprint(launch),
            ..Process::default()
        })
    };
    if !launch.trusts_repository {
        command.push("--no-approve".into());
    } else if !settings::repository_settings(launch).is_empty() {
        command.push("--approve".into());
    }
    let mut flag = |name: &str, value: &str| command.extend([name.to_owned(), value.to_owned()]);
    flag("--mode", mode);
    if launch.survey {
        command.push("--no-session".into());
        return process(command);
    }

    let extension = launch.assets_dir.join("threadkeeper.mjs");
    let settings = json!({
        "permissions": launch.permissions,
        "system_prompt": launch.system_prompt,
        "tool_server": { "name": TOOL_SERVER, "command": launch.tool_server },
        "approval_title": APPROVAL_TITLE,
    });
    fs::write(&extension, EXTENSION)?;
    fs::write(launch.assets_dir.join("launch.json"), settings.to_string())?;
    flag("--extension", &extension.to_string_lossy());
    flag("--session", &session::provide(launch)?.to_string_lossy());

    let title = Some(launch.title.trim())
        .filter(|title| !title.is_empty() && launch.session.is_none() && launch.branch.is_none());
    for (name, value) in
        [("--name", title), ("--model", launch.model.as_deref()), ("--thinking", launch.reasoning.as_deref())]
    {
        if let Some(value) = value {
            flag(name, value);
        }
    }
    process(command)
}

pub fn handoff(launch: &Launch) -> Option<Vec<String>> {
    let file = launch.session.as_ref().map(|_| session::file(launch))?;
    Some([launch.command.clone(), vec!["--session".into(), file.to_string_lossy().into()]].concat())
}
