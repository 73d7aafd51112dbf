//! A project: a directory, the channels that lead to it, and how its threads behave.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::agent::Rule;
use threadkeeper_actors::session::{Mode, Modes, Policy};

use super::agents::{Agent, DEMO, PREDEFINED, predefined};
use super::file::{self, AckStyle, BusyBehavior, File};
use super::presentation::Presentation;
use super::sandbox::Sandbox;
use super::text::nearest;
use super::values::{Count, Limit, Span, Text};

pub struct Project {
    pub name: String,
    pub work_dir: PathBuf,
    /// `None` if the config names none, and none is installed.
    pub agent: Option<String>,
    pub agents: BTreeMap<String, Agent>,
    /// No longer on offer, but a conversation that was begun on it goes on.
    pub retired: BTreeMap<String, Agent>,
    /// `None` for any channel.
    pub channels: Option<Vec<u64>>,
    pub allowed_roots: Vec<PathBuf>,
    /// Each new thread gets a git worktree of its own.
    pub worktree: bool,
    pub worktrees: Worktrees,
    pub sandbox: Sandbox,
    /// It has settings of its own for agents or for the sandbox, such as an account.
    pub(super) has_own_grants: bool,
    pub policy: Policy,
    pub presentation: Arc<Presentation>,
}

/// What each new worktree gets.
pub struct Worktrees {
    /// The branch that it starts from, and is merged into.
    pub base: Option<String>,
    /// From the top of the repository.
    pub copy: Vec<PathBuf>,
    pub setup: Option<String>,
}

/// Where relative paths start from.
pub struct Places<'a> {
    pub config_dir: &'a Path,
    pub current_dir: &'a Path,
    pub own_binary: &'a Path,
}

impl Project {
    pub fn resolve(file: &File, project: file::Project, places: &Places<'_>) -> Result<Self, String> {
        let path = |text: &Text| places.config_dir.join(&text.0).components().collect::<PathBuf>();
        let work_dir = project.work_dir.as_ref().map_or_else(|| places.current_dir.to_owned(), path);
        let sandbox = Sandbox::resolve(&file.sandbox, &project.sandbox, path);
        let policy = policy(file, &project, &sandbox);

        let mut definitions = predefined(places.own_binary);
        for (name, over) in file.agents.iter().chain(&project.agents) {
            let name = agent_name(name);
            let under = definitions.remove(&name).unwrap_or_default();
            definitions.insert(name, under.under(over.clone()));
        }
        let resolve = |(name, mut agent): (String, file::Agent)| {
            if let Some(program) =
                agent.command.as_mut().map(|words| &mut words.expanded[0]).filter(|it| it.contains('/'))
            {
                *program = path(&Text(program.clone())).to_string_lossy().into_owned();
            }
            let wanted = agent.mode.as_deref().unwrap_or(Modes::DEFAULT);
            let mode =
                policy.modes.get(wanted).ok_or_else(|| unknown("mode", wanted, &policy.modes.names()))?;
            let approvals = agent.approvals.or(mode.approvals).unwrap_or_default();
            let dir = agent.work_dir.as_ref().map_or_else(|| work_dir.clone(), path);
            Ok((name.clone(), Agent::resolve(&name, agent, dir, mode.name.clone(), approvals)?))
        };
        let mut agents: BTreeMap<_, _> =
            definitions.into_iter().map(resolve).collect::<Result<_, String>>()?;

        let names: Vec<_> = agents.keys().cloned().collect();
        let chosen = project.agent.as_deref().map(agent_name);
        if let Some(name) =
            chosen.iter().chain(&policy.agents_without_preview).find(|name| !names.contains(name))
        {
            return Err(unknown("agent", name, &names));
        }
        // An agent that the config took the trouble to define comes before one that happens to be installed.
        let configured = project.agents.keys().chain(file.agents.keys()).map(|name| agent_name(name));
        let mut candidates = configured.chain(PREDEFINED.map(|(name, ..)| name.to_owned()));
        let agent =
            chosen.or_else(|| candidates.find(|name| name != DEMO && agents[name].program().is_some()));

        // The demo runs whatever it is sent, so beside a real agent it is there only if the config names it.
        let mut tables = project.agents.keys().chain(file.agents.keys());
        let is_needless =
            agent.as_ref().is_some_and(|name| name != DEMO) && !tables.any(|name| agent_name(name) == DEMO);
        let retired = agents.extract_if(.., |name, _| is_needless && name == DEMO).collect();
        let shows = |key: fn(&file::Display) -> Option<bool>| {
            key(&project.display).or(key(&file.display)).unwrap_or(true)
        };
        let name = project.name.filter(|name| !name.trim().is_empty());
        let presentation = Presentation {
            project: name
                .clone()
                .or_else(|| Some(work_dir.file_name()?.display().to_string()))
                .unwrap_or_default(),
            language: file.language,
            modes: policy.modes.clone(),
            verbosity: policy.verbosity,
            thinking: shows(|display| display.thinking_messages),
            tools: shows(|display| display.tool_messages),
            footer: shows(|display| display.reply_footer),
            ping_after: Limit::or(
                project.display.ping_after.or(file.display.ping_after),
                Some(Duration::from_mins(1)),
            ),
        };
        let copy: Vec<_> = project.worktree_copy.iter().map(|file| PathBuf::from(&file.0)).collect();
        if let Some(file) =
            copy.iter().find(|file| file.is_absolute() || file.iter().any(|part| part == ".."))
        {
            return Err(format!(
                "`worktree_copy` names {}\nhelp: give each path from the top of the repository, such as \".env\"",
                file.display()
            ));
        }
        let file::Sandbox { enabled, writable, visible, .. } = &project.sandbox;
        Ok(Self {
            has_own_grants: !project.agents.is_empty()
                || *enabled == Some(false)
                || writable.len() + visible.len() > 0,
            sandbox,
            name: name.unwrap_or_else(|| "default".into()),
            presentation: Arc::new(presentation),
            channels: project.channels.map(|channels| channels.0),
            allowed_roots: project.allowed_roots.iter().map(path).collect(),
            worktree: project.worktree,
            worktrees: Worktrees {
                base: project.worktree_base.map(|base| base.0),
                copy,
                setup: project.worktree_setup,
            },
            work_dir,
            agent,
            agents,
            retired,
            policy,
        })
    }

    /// The directories in and below which its threads may work.
    pub fn roots(&self) -> Vec<PathBuf> {
        let agents_own =
            self.agents.values().map(|agent| &agent.defaults.dir).filter(|dir| **dir != self.work_dir);
        [&self.work_dir].into_iter().chain(&self.allowed_roots).chain(agents_own).cloned().collect()
    }
}

/// Names ignore case, and Claude Code goes by two.
pub fn agent_name(name: &str) -> String {
    match name.to_lowercase() {
        name if name == "claudecode" => "claude".into(),
        name => name,
    }
}

fn unknown(kind: &str, name: &str, choices: &[String]) -> String {
    let nearest = nearest(name, choices.iter().map(String::as_str)).unwrap_or_default();
    format!(
        "there is no {kind} `{name}`\nhelp: did you mean `{nearest}`? The {kind}s are {}",
        choices.join(", ")
    )
}

fn policy(file: &File, project: &file::Project, sandbox: &Sandbox) -> Policy {
    let (File { limits, recovery, questions, .. }, default) = (file, Policy::default());
    Policy {
        steer_when_busy: file.queue.busy_behavior == BusyBehavior::Steer,
        ack_with_reaction: file.discord.ack_style == AckStyle::Reaction,
        max_queued: Count::or(file.queue.max_length, default.max_queued),
        max_reminders: Count::or(limits.reminders, default.max_reminders),
        ask_after: Limit::or(recovery.ask_after, Some(default.ask_after)).unwrap_or(Duration::MAX),
        auto_continue: recovery.auto_continue,
        idle_limit: Span::or(limits.idle_timeout, default.idle_limit),
        join_within: Limit::or(limits.join_within, default.join_within),
        max_turn_time: Limit::or(limits.max_turn_time, default.max_turn_time),
        max_silence: Limit::or(limits.silence_timeout, default.max_silence),
        stop_grace: Span::or(limits.stop_grace, default.stop_grace),
        start_timeout: Span::or(limits.start_timeout, default.start_timeout),
        detach_grace: Span::or(recovery.detach_grace, default.detach_grace),
        question_ttl: Limit::or(questions.ttl, default.question_ttl),
        approval_ttl: Limit::or(questions.approval_ttl, default.approval_ttl),
        verbosity: project.display.mode.or(file.display.mode).unwrap_or(default.verbosity),
        agents_without_preview: file
            .stream_preview
            .disabled_agents
            .iter()
            .map(|name| agent_name(name))
            .collect(),
        modes: modes(&file.modes, default.modes),
        sandbox: sandbox.digest(),
        checkpoints: project.checkpoints.unwrap_or(true),
        concurrent_turns: project.concurrent_turns,
        daily_tokens: project.daily_tokens.map(|tokens| Count::or(Some(tokens), 0) as u64),
    }
}

fn modes(defined: &BTreeMap<String, file::Mode>, mut modes: Modes) -> Modes {
    for (name, over) in defined {
        let name = name.to_lowercase();
        let at = modes.0.iter().position(|mode| mode.name == name).unwrap_or_else(|| {
            modes.0.push(Mode::new(&name));
            modes.0.len() - 1
        });
        let mode = &mut modes.0[at];
        mode.group = over.group.as_ref().unwrap_or(&mode.group).to_lowercase();
        mode.read_only = over.read_only.unwrap_or(mode.read_only);
        mode.approvals = over.approvals;
        mode.instructions = over.instructions.as_ref().unwrap_or(&mode.instructions).clone();
        mode.tools.0.extend(rules(&over.deny_tools, &over.allow_tools));
        mode.skills.0.extend(rules(&over.deny_skills, &over.allow_skills));
    }
    modes
}

/// Later rules win, so the more specific come later, and a denial after an equally specific allowance.
fn rules(denied: &[String], allowed: &[String]) -> Vec<Rule> {
    let rules = allowed.iter().map(|glob| (glob, true)).chain(denied.iter().map(|glob| (glob, false)));
    let mut rules: Vec<_> =
        rules.map(|(glob, allow)| Rule { glob: glob.clone(), allow, built_in: false }).collect();
    rules.sort_by_key(|rule| rule.glob.replace(['*', '?'], "").len());
    rules
}
