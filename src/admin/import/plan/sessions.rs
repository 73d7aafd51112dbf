//! cc-connect's sessions, which are our conversations.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use serde_json::Value;
use threadkeeper_journal::sha256;

use super::config::Project;
use super::keys::Notes;
use super::{Files, Place, agents, entries, items, json, place_of, text};

/// Of each conversation. The agent's own transcript has them all.
const MOST_EXCHANGES: usize = 200;
/// Stands for "the agent's latest session", which may be anybody's.
const PLACEHOLDER: &str = "__continue__";

pub struct Conversation {
    pub name: Option<String>,
    pub agent: &'static str,
    /// The agent's own id for it.
    pub session: Option<String>,
    /// Like those below, `None` leaves it to the config.
    pub dir: Option<String>,
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub provider: Option<String>,
    /// Each prompt with its answer.
    pub history: Vec<(String, String)>,
    pub is_current: bool,
}

/// Adds the conversations to `places`, and returns when the latest was last used.
pub fn read(
    files: &Files,
    project: &Project,
    places: &mut BTreeMap<u64, Place>,
    notes: &Notes,
) -> Result<Option<Timestamp>, String> {
    let mut last_activity = None;
    for (name, workspace) in session_files(files, project, notes) {
        let file = json(files, name)?;
        if !file.is_null() && file.get("sessions").is_none() {
            notes.add(format!("{name}: it holds no `sessions`"));
        }
        let reader = Reader { project, workspace, file: &file, notes };
        let mut seen = HashSet::new();
        let listed =
            entries(&file["user_sessions"]).flat_map(|(key, ids)| items(ids).map(move |id| (key, id)));
        for (key, id) in listed.chain(entries(&file["active_session"])) {
            let Some(id) = id.as_str().filter(|id| seen.insert(*id)) else { continue };
            match place_of(key) {
                Some(place) => {
                    let conversations = reader.conversation(key, id).into_iter();
                    conversations.for_each(|conversation| {
                        places.entry(place).or_default().conversations.push(conversation)
                    });
                }
                None => notes
                    .add(format!("{name}: the sessions of {}", key.split(':').next().unwrap_or_default())),
            }
        }
        for (id, session) in entries(&file["sessions"]) {
            last_activity = last_activity.max(text(&session["updated_at"]).and_then(|at| at.parse().ok()));
            if !seen.contains(id.as_str()) {
                notes.add(format!("{name}: the session {id}, which belongs to no thread"));
            }
        }
    }
    Ok(last_activity)
}

/// The project's files, each with the workspace that it is for.
fn session_files<'a>(
    files: &'a Files,
    project: &'a Project,
    notes: &Notes,
) -> Vec<(&'a str, Option<&'a str>)> {
    let hash = |dir: &str| sha256(dir)[..8].to_owned();
    // What follows the project's name, if this is a file of its sessions.
    let suffix = |file: &'a str| {
        let stem = file.trim_start_matches("sessions/").strip_suffix(".json")?.trim_end_matches(".sessions");
        let suffix = stem.strip_prefix(&project.name)?;
        let is_hash = |hash: &str| hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        (suffix.is_empty() || suffix.strip_prefix("_ws_").or(suffix.strip_prefix('_')).is_some_and(is_hash))
            .then_some(suffix)
    };
    let mut ours: Vec<_> = files.keys().filter_map(|file| Some((file.as_str(), suffix(file)?))).collect();
    // An older release's file, directly in the data directory, is the one that cc-connect goes on using.
    ours.sort_by_key(|(file, _)| file.starts_with("sessions/"));
    let find = |wanted: &str| ours.iter().find(|(_, suffix)| *suffix == wanted).map(|(file, _)| *file);

    // A relative `work_dir` was hashed from wherever cc-connect was started, which we cannot know.
    let candidates: Vec<_> = ours.iter().filter(|(_, suffix)| !suffix.starts_with("_ws_")).collect();
    let only = if let [(file, _)] = candidates[..] { Some(*file) } else { None };
    let main = find(&format!("_{}", hash(&project.work_dir))).or(only).or_else(|| find(""));
    let bound = project
        .workspaces
        .keys()
        .filter_map(|dir| Some((find(&format!("_ws_{}", hash(dir)))?, Some(dir.as_str()))));
    let used: Vec<_> = main.map(|file| (file, None)).into_iter().chain(bound).collect();
    for (file, _) in ours.iter().filter(|(file, _)| used.iter().all(|(used, _)| used != file)) {
        notes.add(format!("{file}: it is from an older release or another directory"));
    }
    used
}

struct Reader<'a> {
    project: &'a Project,
    workspace: Option<&'a str>,
    file: &'a Value,
    notes: &'a Notes,
}

impl Reader<'_> {
    /// `None` if there is nothing to it, or it cannot go on here.
    fn conversation(&self, key: &str, id: &str) -> Option<Conversation> {
        let session = self.file["sessions"].get(id)?;
        let (field, note) = (
            |name: &str| text(&session[name]),
            |what: &str| self.notes.add(format!("{key}, session {id}: {what}")),
        );
        let named = field("agent_override").or(field("agent_type"));
        let Some(agent) = named.as_deref().map_or(Some(self.project.agent), agents::name_of) else {
            note("its agent cannot run here");
            return None;
        };
        // After a switch of agents, the id is still the earlier agent's until the first turn.
        let is_this_agents = field("agent_type").is_none_or(|kind| agents::name_of(&kind) == Some(agent));
        let agents_id = field("agent_session_id").filter(|id| id != PLACEHOLDER && is_this_agents);
        let (mut history, is_current) =
            (exchanges(&session["history"]), self.file["active_session"][key] == id);
        if agents_id.is_none() && history.is_empty() && !is_current {
            return None;
        }

        if agents_id.is_none() && !history.is_empty() {
            note("it names no session of its agent's, which will start without its context");
        }
        if history.len() > MOST_EXCHANGES {
            note(&format!("the history before its last {MOST_EXCHANGES} prompts; the agent still has it"));
            history.drain(..history.len() - MOST_EXCHANGES);
        }
        if items(&session["past_agent_session_ids"]).next().is_some() {
            self.notes.add(
                "past_agent_session_ids: only the latest agent session of each conversation goes on".into(),
            );
        }
        let of_workspace = |map: &str| {
            let (map, workspace) = (&self.project.state[map], self.workspace?);
            text(&map[format!("{workspace}:{key}")]).or(text(&map[workspace]))
        };
        let given_name = agents_id.as_ref().and_then(|id| text(&self.file["session_names"][id]));
        Some(Conversation {
            name: given_name
                .or(field("name"))
                .filter(|name| name != "default")
                .map(|name| name.replace(char::is_control, " ").trim().to_owned()),
            agent,
            session: agents_id,
            dir: field("work_dir_override")
                .or(of_workspace("workspace_dir_overrides"))
                .or(self.workspace.map(str::to_owned)),
            model: field("model_override").or(of_workspace("workspace_model_overrides")),
            reasoning: field("reasoning_override"),
            provider: field("active_provider"),
            history,
            is_current,
        })
    }
}

fn exchanges(history: &Value) -> Vec<(String, String)> {
    let mut exchanges = Vec::<(String, String)>::new();
    for (role, content) in
        items(history).filter_map(|entry| Some((text(&entry["role"])?, text(&entry["content"])?)))
    {
        match exchanges.last_mut() {
            _ if role == "user" => exchanges.push((content, String::new())),
            Some((_, answer)) if answer.is_empty() => *answer = content,
            Some((_, answer)) => answer.extend(["\n\n", &content]),
            None => exchanges.push((String::new(), content)),
        }
    }
    exchanges
}
