//! cc-connect's config as ours.

use std::collections::BTreeMap;

use serde_json::Value;
use toml::Table;

use super::keys::{Keys, set};
use super::{Files, Options, access, agents, entries, json, text};

/// What the state files must be read with.
pub struct Project {
    pub name: String,
    pub agent: &'static str,
    /// As configured, and absolute. It names the file of sessions.
    pub work_dir: String,
    /// The channels that are bound to each directory.
    pub workspaces: BTreeMap<String, Vec<String>>,
    /// What `/dir` and `/model` have changed since.
    pub state: Value,
}

pub fn convert(mut top: Keys, files: &Files, options: &Options<'_>) -> Result<(Table, Project), String> {
    let (mut keys, is_first) = choose(&mut top, options.project)?;
    let (name, mut out) = (keys.text("name").unwrap_or_else(|| "default".into()), Table::new());
    top.text("data_dir");
    let own_dir =
        || format!("~/.local/state/threadkeeper-{}", name.replace(|c: char| !c.is_alphanumeric(), "-"));
    set(&mut out, "data_dir", (!is_first).then(own_dir));

    let mut discord = discord_options(&mut keys)?;
    set(&mut out, "discord.token", discord.text("token"));
    set(&mut out, "discord.ack_style", discord.choice("ack_style", &["reaction", "text"]));
    if discord.flag("thread_isolation") != Some(true) {
        discord.note("thread_isolation", "it was off, and here every conversation has a thread");
    }
    access::convert(&mut keys, &mut discord, &mut out)?;
    let (agent, work_dir) = agents::convert(keys.table("agent"), top.tables("providers"), &mut out)?;
    behaviour(&mut top, &mut keys, &mut out);
    display(&mut top, &mut keys, &mut out);
    speech(top.table("speech"), &mut out);

    let has_workspaces = keys.choice("mode", &["multi-workspace"]).is_some();
    let base_dir = has_workspaces.then(|| keys.text("base_dir")).flatten();
    let given = base_dir.or(work_dir).unwrap_or_else(|| ".".into());
    let work_dir = (options.resolve)(&given);
    if !given.starts_with(['/', '~', '$']) {
        let why = format!("it depended on where cc-connect was started; see that {work_dir} is right");
        keys.note("agent.options.work_dir", &why);
    }
    let workspaces = if has_workspaces { bindings(files, &name)? } else { BTreeMap::new() };
    if has_workspaces {
        keys.note(
            "mode",
            "each bound workspace is now a project; for another channel, add a [[projects]] block",
        );
    }
    let state = json(files, &format!("projects/{name}.state.json"))?;
    let project = Project { name, agent, work_dir, workspaces, state };
    set(&mut out, "projects", Some(project.tables(has_workspaces)));
    Ok((out, project))
}

impl Project {
    fn tables(&self, has_workspaces: bool) -> Vec<Table> {
        let table = |name: &str, dir: &str, channels: Option<Vec<String>>| {
            let keys = [("name", name), ("work_dir", &dir.replace("${", "$${")), ("agent", self.agent)];
            let mut table: Table = keys.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
            table.extend(channels.map(|channels| ("channels".into(), channels.into())));
            table
        };
        let dir = text(&self.state["work_dir_override"]).unwrap_or_else(|| self.work_dir.clone());
        let bound = self
            .workspaces
            .iter()
            .map(|(dir, channels)| table(&format!("{}:{dir}", self.name), dir, Some(channels.clone())));
        [table(&self.name, &dir, has_workspaces.then(Vec::new))].into_iter().chain(bound).collect()
    }
}

/// The project to import, and whether it is the first on Discord.
fn choose(top: &mut Keys, wanted: Option<&str>) -> Result<(Keys, bool), String> {
    let (mut chosen, mut on_discord) = (None, Vec::new());
    for project in top.tables("projects") {
        let name = project.peek("name").and_then(toml::Value::as_str).unwrap_or("default").trim().to_owned();
        let mut platforms = project.peek("platforms").and_then(toml::Value::as_array).into_iter().flatten();
        let is_discord = |kind: &str| kind.trim().eq_ignore_ascii_case("discord");
        if platforms
            .any(|platform| platform.get("type").and_then(toml::Value::as_str).is_some_and(is_discord))
        {
            on_discord.push(name.clone());
            if chosen.is_none() && wanted.is_none_or(|wanted| wanted == name) {
                chosen = Some((project, on_discord.len() == 1));
                continue;
            }
            let how =
                format!("a bot needs a config of its own; import it with `--project {name:?} --to FILE`");
            top.note(&format!("project {name}"), &how);
        } else {
            top.note(&format!("project {name}"), "it is not on Discord");
        }
        project.discard();
    }
    chosen.ok_or_else(|| match wanted {
        Some(wanted) if !on_discord.is_empty() => {
            format!(
                "there is no project `{wanted}` on Discord\nhelp: `--project` takes one of {}",
                on_discord.join(", ")
            )
        }
        _ => {
            "no project has a platform of the type `discord`\nhelp: name cc-connect's config with `--config`"
                .into()
        }
    })
}

fn discord_options(project: &mut Keys) -> Result<Keys, String> {
    let mut options = None;
    for mut platform in project.tables("platforms") {
        let kind = platform.text("type").unwrap_or_default();
        if kind.eq_ignore_ascii_case("discord") && options.is_none() {
            options = Some(platform.table("options"));
        } else {
            platform.note(&kind, "a bridge serves one Discord bot");
            platform.discard();
        }
    }
    options.ok_or_else(|| "the project's `platforms` are not a list of tables".into())
}

fn behaviour(top: &mut Keys, project: &mut Keys, out: &mut Table) {
    let language = top.choice("language", &["en", "zh", "zh-CN"]);
    set(out, "language", language.map(|language| if language == "en" { "en" } else { "zh-CN" }));
    let minutes = |count: u32| if count == 0 { "never".into() } else { format!("{count}m") };
    let positive = |number: Option<u32>| number.filter(|number| *number > 0);
    set(out, "limits.silence_timeout", top.number("idle_timeout_mins").map(minutes));
    set(out, "limits.max_turn_time", top.number("max_turn_time_mins").map(minutes));
    set(out, "limits.idle_timeout", positive(project.number("agent_session_idle_timeout_mins")).map(minutes));
    set(out, "limits.attachment_mib", positive(top.number("max_attachment_size_mb")));

    let mut rate = top.table("rate_limit");
    let window = positive(rate.number("window_secs")).unwrap_or(60);
    set(
        out,
        "limits.messages_per_minute",
        positive(rate.number("max_messages")).map(|most| (most * 60 / window).max(1)),
    );
    let mut queue = top.table("queue");
    set(out, "queue.max_length", positive(queue.number("max_depth")));
    set(out, "queue.busy_behavior", queue.choice("busy_behavior", &["queue", "steer"]));
    set(out, "discord.ack_style", queue.choice("ack_style", &["reaction", "text"]));
}

fn display(top: &mut Keys, project: &mut Keys, out: &mut Table) {
    for keys in [&mut *top, project] {
        set(out, "display.mode", keys.flag("quiet").map(|is_quiet| if is_quiet { "quiet" } else { "full" }));
        set(out, "display.reply_footer", keys.flag("reply_footer"));
        let mut display = keys.table("display");
        set(out, "display.mode", display.choice("mode", &["full", "compact", "quiet"]));
        for key in ["thinking_messages", "tool_messages", "reply_footer"] {
            set(out, &format!("display.{key}"), display.flag(key));
        }
    }
    let mut preview = top.table("stream_preview");
    let mut without = preview.list("disabled_agents");
    if preview.flag("enabled") == Some(false) {
        without = ["claude", "codex", "pi", "opencode", "acp"].map(String::from).into();
    }
    let has_acp = out.get("agents").is_some_and(|agents| agents.get("acp").is_some());
    let known =
        without.iter().filter_map(|kind| agents::name_of(kind)).filter(|name| *name != "acp" || has_acp);
    set(out, "stream_preview.disabled_agents", Some(known.collect::<Vec<_>>()));
}

fn speech(mut speech: Keys, out: &mut Table) {
    let (provider, url, model) = match speech.text("provider").as_deref() {
        _ if speech.flag("enabled") != Some(true) => return,
        None | Some("openai") => ("openai", "https://api.openai.com/v1", "whisper-1"),
        Some("groq") => ("groq", "https://api.groq.com/openai/v1", "whisper-large-v3-turbo"),
        Some(_) => return speech.note("provider", "only an OpenAI-compatible endpoint can transcribe here"),
    };
    let mut endpoint = speech.table(provider);
    set(out, "speech.url", endpoint.text("base_url").or(Some(url.into())));
    set(out, "speech.model", endpoint.text("model").or(Some(model.into())));
    set(out, "speech.api_key", endpoint.text("api_key"));
}

/// A project's own binding of a channel comes before a shared one.
fn bindings(files: &Files, project: &str) -> Result<BTreeMap<String, Vec<String>>, String> {
    let all = json(files, "workspace_bindings.json")?;
    let by_channel: BTreeMap<u64, String> = entries(&all["shared"])
        .chain(entries(&all[format!("project:{project}")]))
        .filter_map(|(key, binding)| {
            key.trim_start_matches("discord:").parse().ok().zip(text(&binding["workspace"]))
        })
        .collect();
    let mut workspaces = BTreeMap::<_, Vec<_>>::new();
    by_channel
        .into_iter()
        .for_each(|(channel, dir)| workspaces.entry(dir).or_default().push(channel.to_string()));
    Ok(workspaces)
}
