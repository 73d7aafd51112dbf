//! The one table behind text commands, slash commands, terminal chat and `/help`.

use std::pin::Pin;

use super::{
    Call, Planned, agent, conversations, hosts, landing, model, modes, reminders, review, sandbox, sessions,
    status, turn, why, worktrees,
};

pub struct Spec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub usage: &'static str,
    pub(super) run: for<'a> fn(&'a Call<'a>) -> Pin<Box<dyn Future<Output = Planned> + Send + 'a>>,
}

macro_rules! table {
    ($($name:literal $(| $alias:literal)*, $usage:literal => $run:path;)+) => {
        /// Each is described under `help-<name>` in the catalogue.
        pub const TABLE: &[Spec] = &[$(
            Spec { name: $name, aliases: &[$($alias),*], usage: $usage, run: |call| Box::pin($run(call)) }
        ),+];
    };
}

table! {
    "stop", "" => turn::stop;
    "steer" | "ps" | "btw", "TEXT" => turn::steer;
    "continue", "" => turn::proceed;
    "retry", "" => turn::retry;
    "skip", "" => turn::skip;
    "queue", "[drop N | clear]" => turn::queue;

    "new", "[NAME]" => conversations::new;
    "cancel", "" => conversations::cancel;
    "list" | "sessions", "" => conversations::list;
    "switch" | "session", "N" => conversations::switch;
    "name" | "rename", "NAME" => conversations::name;
    "compact" | "compress", "" => conversations::compact;
    "history", "[N]" => conversations::history;
    "status" | "current", "" => status::status;

    "agent", "NAME|reset [PATH] [MODEL] [REASONING]" => agent::agent;
    "path" | "dir" | "cd" | "chdir" | "workdir", "PATH|reset" => agent::path;
    "model", "[default] MODEL [REASONING]" => model::model;
    "reasoning" | "effort", "LEVEL" => model::reasoning;
    "provider", "NAME|reset" => model::provider;
    "mode", "NAME|next" => modes::mode;
    "approvals", "ask|edits|all" => modes::approvals;
    "sandbox", "[PATH]" => sandbox::sandbox;
    "unlock", "" => modes::unlock;

    "diff", "[PATH | turn [TURN]]" => review::diff;
    "undo", "[N]" => review::undo;
    "redo", "" => review::redo;
    "fork", "[TURN]" => review::fork;
    "worktree", "[BRANCH | list | remove [BRANCH]]" => worktrees::worktree;
    "commit", "[MESSAGE]" => landing::commit;
    "merge", "[BRANCH]" => landing::merge;
    "pr", "[TITLE]" => landing::pull_request;
    "handoff", "" => sessions::handoff;
    "adopt", "[N]" => sessions::adopt;
    "move", "HOST" => hosts::move_to;

    "remind" | "timer" | "at", "in 20m|at 17:30|every 1h|cron \"0 9 * * 1-5\" TEXT" => reminders::remind;
    "monitor" | "heartbeat" | "hb", "every 10m TEXT" => reminders::monitor;
    "reminders" | "cron", "[pause|resume|remove N]" => reminders::reminders;

    "why", "[MESSAGE]" => why::why;
    "leave", "" => status::leave;
    "quiet", "[full|compact|quiet]" => status::quiet;
    "config", "reload" => status::config;
    "help", "" => status::help;
}

/// By its name or an alias, in lower case.
pub fn find(name: &str) -> Option<&'static Spec> {
    TABLE.iter().find(|spec| spec.names().any(|known| known == name))
}

impl Spec {
    /// Whether it matters to it which cards its author has seen.
    pub fn answers_a_card(&self) -> bool {
        matches!(self.name, "continue" | "retry" | "skip")
    }

    /// Its argument is a prompt or a message, of any number of lines. After any other command, further lines are a task.
    pub fn takes_lines(&self) -> bool {
        matches!(self.name, "steer" | "remind" | "monitor" | "reminders" | "commit")
    }

    /// Its arguments are numbers and keywords, which mean the same from any keyboard, and no names or paths.
    pub fn takes_keywords(&self) -> bool {
        !self.takes_lines()
            && !matches!(
                self.name,
                "new"
                    | "name"
                    | "agent"
                    | "path"
                    | "sandbox"
                    | "worktree"
                    | "diff"
                    | "commit"
                    | "merge"
                    | "pr"
            )
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    pub fn synopsis(&self) -> String {
        format!("`{}`", format!("/{} {}", self.name, self.usage).trim_end())
    }
}
