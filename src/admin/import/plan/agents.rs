//! A project's agent, its providers, and the further agents that the fork can switch to.

use threadkeeper_actors::session::Modes;
use toml::{Table, Value};

use super::keys::{Keys, set};

/// Our name for a type of agent, if we speak its protocol.
pub fn name_of(kind: &str) -> Option<&'static str> {
    let kind = kind.trim().to_lowercase().replace("claudecode", "claude");
    ["claude", "codex", "pi", "opencode", "acp"].into_iter().find(|name| *name == kind)
}

/// Returns the name of the project's agent, and its directory as the config has it.
pub fn convert(
    mut agent: Keys,
    shared_providers: Vec<Keys>,
    out: &mut Table,
) -> Result<(&'static str, Option<String>), String> {
    let name = agent.text("type").as_deref().and_then(name_of).ok_or(
        "the project's agent is none of claudecode, codex, pi, opencode and acp\n\
         help: if it speaks ACP, import a copy of the config with `type = \"acp\"` and its `command`",
    )?;
    let (mut options, mut others) = (agent.table("options"), Vec::new());
    let is_planning = options.is("mode", "plan");
    let mut denied = options.list("disallowed_tools");
    for (kind, mut own) in options.named_tables("agents") {
        denied.extend(own.list("disallowed_tools"));
        match name_of(&kind) {
            Some(other) if other == name => options.overlay(own),
            Some(other) if other != "acp" => others.push((other, own)),
            _ => {
                options.note(&format!("agents.{kind}"), "define it under [agents] if it speaks ACP");
                own.discard();
            }
        }
    }
    for (other, mut own) in others {
        let mut table = settings(other, &mut own)?;
        set(&mut table, "work_dir", own.text("work_dir"));
        set(&mut table, "mode", is_planning.then_some("plan"));
        set(out, &format!("agents.{other}"), Some(table));
    }

    let (mut table, wanted, mut providers) =
        (settings(name, &mut options)?, agent.list("provider_refs"), Table::new());
    let (referred, unused): (Vec<_>, Vec<_>) = shared_providers
        .into_iter()
        .partition(|provider| wanted.iter().any(|name| provider.is("name", name)));
    for mut keys in unused {
        let name = keys.text("name").unwrap_or_default();
        keys.note(&name, "this project does not use it");
        keys.discard();
    }
    providers.extend(
        referred.into_iter().chain(agent.tables("providers")).filter_map(|keys| provider(name, keys)),
    );
    match options.text("provider") {
        Some(active) if providers.contains_key(&active) => set(&mut table, "provider", Some(active)),
        Some(_) => options.note("provider", "it names no provider"),
        None => {}
    }
    set(&mut table, "providers", Some(providers));
    set(out, &format!("agents.{name}"), Some(table));

    for mode in Modes::default().names() {
        set(out, &format!("modes.{mode}.deny_tools"), Some(for_every_agent(&denied)));
    }
    set(out, "modes.build.instructions", instructions(&mut options));
    Ok((name, options.text("work_dir")))
}

/// Claude Code's names for tools, and those of the other agents' tools that do the same.
fn for_every_agent(tools: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for tool in tools {
        let twins: &[&str] = match tool.to_lowercase().as_str() {
            "bash" => &["exec_command", "powershell"],
            "edit" | "multiedit" | "write" => &["Edit", "Write", "apply_patch"],
            "read" => &["view_image"],
            "glob" => &["find", "ls"],
            "webfetch" | "websearch" => &["web_search"],
            "agent" | "task" => &["Agent", "Task", "spawn_agent"],
            _ => &[],
        };
        // The name of an MCP server stands for all its tools.
        let all_its_tools =
            tool.strip_prefix("mcp__").filter(|rest| !rest.contains("__")).map(|_| format!("{tool}__*"));
        for name in [all_its_tools.as_deref().unwrap_or(tool)].iter().chain(twins) {
            if !names.iter().any(|known: &String| known.eq_ignore_ascii_case(name)) {
                names.push((*name).to_owned());
            }
        }
    }
    names
}

fn instructions(options: &mut Keys) -> Option<String> {
    let replacement = options.text("system_prompt");
    if replacement.is_some() {
        options.note(
            "system_prompt",
            "it is now added to the agent's own prompt, as `modes.build.instructions`",
        );
    }
    let parts: Vec<_> = replacement.into_iter().chain(options.text("append_system_prompt")).collect();
    let text = parts.join("\n\n");
    // Instructions are taken as they are written, so they need no escape, and get no variable's value.
    if text.replace("$${", "").contains("${") {
        options.note("append_system_prompt", "variables are not expanded in `modes.build.instructions`");
    }
    Some(text.replace("$${", "${")).filter(|text| !text.is_empty())
}

fn settings(name: &str, options: &mut Keys) -> Result<Table, String> {
    let mut table = Table::new();
    set(&mut table, "command", Some(command(name, options)?));
    set(&mut table, "model", options.text("model"));
    set(&mut table, "reasoning", options.text("reasoning_effort").or_else(|| options.text("thinking")));
    set(&mut table, "env", Some(options.variables("env")));
    match name {
        "codex" => set(&mut table, "env.CODEX_HOME", options.text("codex_home").map(|dir| from_home(&dir))),
        "pi" => set(&mut table, "rpc", options.flag("rpc")),
        _ => {}
    }
    // The modes between differ from ours in what they cover, so they become the one that asks.
    match options.text("mode").map(|mode| mode.to_lowercase().replace(['-', '_'], "")).as_deref() {
        None | Some("default" | "suggest") => {}
        Some("plan") => set(&mut table, "mode", Some("plan")),
        Some("yolo" | "bypasspermissions") => set(&mut table, "approvals", Some("all")),
        Some(_) => options.note(
            "mode",
            &format!(
                "{name} will ask first, and what comes nearest is `agents.{name}.approvals = \"edits\"`"
            ),
        ),
    }
    Ok(table)
}

/// Empty where the predefined one will do.
fn command(name: &str, options: &mut Keys) -> Result<Vec<String>, String> {
    let given = ["cmd", "cli_path", "command"].map(|key| options.words(key));
    let mut program = given.into_iter().find(|words| !words.is_empty()).unwrap_or_default();
    let mut arguments = options.words("args");
    match name {
        "acp" if program.is_empty() => return Err("the ACP agent has no `command`".into()),
        "opencode" if !program.is_empty() || !arguments.is_empty() => arguments.push("acp".into()),
        "claude" => {
            arguments.extend(
                options.list("plugin_dir").iter().map(|dir| format!("--plugin-dir={}", from_home(dir))),
            );
        }
        _ => {}
    }
    if program.is_empty() && !arguments.is_empty() {
        program.push(name.into());
    }
    Ok([program, arguments].concat())
}

/// Nothing expands a `~` in a variable or in the middle of an argument.
fn from_home(path: &str) -> String {
    path.strip_prefix("~/").map_or_else(|| path.to_owned(), |rest| format!("${{HOME}}/{rest}"))
}

fn provider(agent: &str, mut keys: Keys) -> Option<(String, Value)> {
    let (name, mut table) = (keys.text("name")?, Table::new());
    let kind = agent.replace("claude", "claudecode");
    let mut of_agent = |key| keys.variables(key).get(&kind).and_then(Value::as_str).map(str::to_owned);
    let (url, model) = (of_agent("endpoints"), of_agent("agent_models"));
    let mut env = Table::new();
    if matches!(agent, "claude" | "codex") {
        let (key, url) = (keys.text("api_key"), url.or(keys.text("base_url")));
        let variables = match (agent, key, url) {
            ("codex", key, url) => {
                url.iter()
                    .for_each(|_| keys.note("base_url", "Codex may need this in its own config.toml too"));
                vec![("OPENAI_API_KEY", key), ("OPENAI_BASE_URL", url)]
            }
            (_, key, None) => vec![("ANTHROPIC_API_KEY", key)],
            // Another host takes the key as a bearer token, and must not be sent one that is meant for Anthropic.
            (_, key, url) => {
                vec![
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_AUTH_TOKEN", key),
                    ("ANTHROPIC_API_KEY", Some(String::new())),
                ]
            }
        };
        variables.into_iter().for_each(|(name, value)| set(&mut env, name, value));
    }
    env.extend(keys.variables("env"));
    set(&mut table, "env", Some(env));

    let mut models: Vec<_> = model.or(keys.text("model")).into_iter().collect();
    for mut listed in keys.tables("models") {
        models.extend(listed.text("model").filter(|model| !models.contains(model)));
    }
    set(&mut table, "models", Some(models));
    Some((name, table.into()))
}
