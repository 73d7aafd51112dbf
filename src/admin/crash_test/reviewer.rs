//! One more person, who takes task after task through an undo, a fork and a merge, and checks the files each time.

use std::path::{Path, PathBuf};
use std::process::Command;

use threadkeeper_discord_double::{CHANNEL, Discord};

/// What is typed, and what the reply to it says.
const STEPS: [(&str, &str); 8] = [
    ("/path REPOSITORY", "is new"),
    ("/worktree", "is new"),
    ("!touch keptROUND", "$ touch kept"),
    ("!touch undone", "$ touch undone"),
    ("/undo", "Undid"),
    ("/fork", "Forked"),
    ("/merge", "into `main`?"),
    ("/continue", "Merged"),
];

pub struct Reviewer {
    discord: Discord,
    home: PathBuf,
    round: usize,
    thread: u64,
    /// Which was typed last. Replies up to the message `seen` have been read.
    step: Option<usize>,
    seen: u64,
    pub landed: usize,
    /// Rounds that ended with a notice of failure: a git that is killed can leave the repository locked.
    pub abandoned: usize,
    wrong: usize,
}

impl Reviewer {
    /// `None` if there is no git.
    pub fn new(discord: Discord, home: &Path) -> Option<Self> {
        let reviewer = Self {
            discord,
            home: home.into(),
            round: 0,
            thread: 0,
            step: None,
            seen: 0,
            landed: 0,
            abandoned: 0,
            wrong: 0,
        };
        std::fs::create_dir(home.join("repository")).ok()?;
        reviewer.shell("git init -b main; git config user.name test; git config user.email test; git commit --allow-empty -m first")?;
        Some(reviewer)
    }

    fn shell(&self, script: &str) -> Option<String> {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let output =
            shell.current_dir(self.home.join("repository")).output().ok().filter(|it| it.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Reads what has come, and takes the next step. Without `begins_rounds`, it only finishes the one that it is in.
    pub fn act(&mut self, begins_rounds: bool) {
        let Some(step) = self.step else {
            return if begins_rounds {
                self.begin()
            };
        };
        let is_news = |reply: &threadkeeper_discord_double::Message| {
            reply.id > self.seen && !reply.content.starts_with("-# Working")
        };
        let Some(reply) = self.discord.replies(self.thread).into_iter().find(is_news) else { return };
        self.seen = reply.id;
        let has = |words| reply.content.contains(words);
        if has("**Paused.**") {
            self.discord.say(self.thread, "/retry");
        } else if has("will not run unless") || has("edited since") {
            self.discord.say(self.thread, "/continue");
        } else if has(STEPS[step].1) {
            self.wrong += usize::from(!self.is_as_told(STEPS[step].0, &reply.content));
            self.step = Some(step + 1).filter(|next| *next < STEPS.len());
            self.landed += usize::from(self.step.is_none());
            self.step.inspect(|next| _ = self.discord.say(self.thread, &self.text(*next)));
        } else if has("Could not") || has("has uncommitted changes") {
            self.shell("find .git -name '*.lock' -delete; git reset --hard; git clean --force");
            (self.step, self.abandoned) = (None, self.abandoned + 1);
        }
    }

    fn begin(&mut self) {
        self.round += 1;
        (self.thread, self.step) = (self.discord.mention(CHANNEL, &self.text(0)), Some(0));
    }

    fn text(&self, step: usize) -> String {
        let repository = self.home.join("repository");
        STEPS[step]
            .0
            .replace("ROUND", &self.round.to_string())
            .replace("REPOSITORY", &repository.to_string_lossy())
    }

    fn is_as_told(&self, command: &str, reply: &str) -> bool {
        let kept = format!("kept{}", self.round);
        let has_first_turn_only = |dir: PathBuf| dir.join(&kept).exists() && !dir.join("undone").exists();
        let worktree = |thread: &str| self.home.join("data/worktrees").join(thread).join("default");
        let starters = || {
            self.discord
                .replies(CHANNEL)
                .iter()
                .filter(|it| it.content.contains(&format!("<#{}>", self.thread)))
                .count()
        };
        match command {
            "/undo" => has_first_turn_only(worktree(&self.thread.to_string())),
            "/fork" => {
                has_first_turn_only(worktree(reply.split(['#', '>']).nth(1).unwrap_or_default()))
                    && starters() == 1
            }
            "/continue" => {
                let commits = self.shell(&format!("git rev-list --count --full-history main -- {kept}"));
                has_first_turn_only(self.home.join("repository")) && commits.as_deref() == Some("1")
            }
            _ => true,
        }
    }

    /// With a round that has yet to end.
    pub fn faults(&self) -> usize {
        self.wrong + usize::from(self.step.is_some())
    }
}
