//! The one table behind text commands, slash commands, the terminal, the console and `/help`.

use std::pin::Pin;

use self::Kind::{Choice, Labelled, Number, Text, Word};
use super::{
    Call, Planned, agent, conversations, help, hosts, landing, model, modes, overview, reminders, review,
    sandbox, sessions, status, turn, why, worktrees,
};

pub struct Spec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub group: &'static str,
    pub usage: &'static str,
    /// Its arguments by name, in their order, for a front end that has a field for each.
    pub options: &'static [(&'static str, Kind)],
    pub(super) run: for<'a> fn(&'a Call<'a>) -> Pin<Box<dyn Future<Output = Planned> + Send + 'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One argument, which is quoted if it has a space.
    Word,
    /// Any number of words.
    Text,
    Number,
    /// A number that follows the option's name.
    Labelled,
    Choice(&'static [&'static str]),
}

macro_rules! table {
    ($($group:ident { $($name:literal $(| $alias:literal)*, $usage:literal, [$($option:ident: $kind:expr),*] => $run:path;)+ })+) => {
        /// Each is described under `help-<name>` in the catalogue, and each option under `option-<name>`.
        pub const TABLE: &[Spec] = &[$($(
            Spec {
                name: $name,
                aliases: &[$($alias),*],
                group: stringify!($group),
                usage: $usage,
                options: &[$((stringify!($option), $kind)),*],
                run: |call| Box::pin($run(call)),
            }
        ),+),+];
    };
}

table! {
    turns {
        "stop", "", [] => turn::stop;
        "steer" | "ps" | "btw", "TEXT", [text: Text] => turn::steer;
        "deny", "[REASON]", [reason: Text] => turn::deny;
        "continue", "", [] => turn::proceed;
        "retry", "", [] => turn::retry;
        "skip", "", [] => turn::skip;
        "queue", "[drop N | clear]", [action: Choice(&["drop", "clear"]), number: Number] => turn::queue;
    }
    changes {
        "diff", "[PATH | turn [TURN]]", [path: Word, turn: Labelled] => review::diff;
        "undo", "[N]", [count: Number] => review::undo;
        "redo", "", [] => review::redo;
        "fork", "[TURN]", [turn: Number] => review::fork;
        "commit", "[MESSAGE]", [message: Text] => landing::commit;
        "merge", "[BRANCH]", [branch: Word] => landing::merge;
        "pr", "[TITLE]", [title: Text] => landing::pull_request;
        "worktree", "[BRANCH | list | remove [BRANCH]]", [action: Choice(&["list", "remove"]), branch: Word] => worktrees::worktree;
        "run", "COMMAND", [command: Text] => turn::run;
    }
    conversations {
        "new", "[NAME]", [name: Text] => conversations::new;
        "cancel", "", [] => conversations::cancel;
        "list" | "sessions", "", [] => conversations::list;
        "switch" | "session", "N", [conversation: Word] => conversations::switch;
        "name" | "rename", "NAME", [name: Text] => conversations::name;
        "compact" | "compress", "", [] => conversations::compact;
        "history", "[N]", [count: Number] => conversations::history;
        "handoff", "", [] => sessions::handoff;
        "adopt", "[N]", [number: Number] => sessions::adopt;
    }
    settings {
        "agent", "NAME|reset [PATH] [MODEL] [REASONING]", [agent: Word, path: Word, model: Word, reasoning: Word] => agent::agent;
        "path" | "dir" | "cd" | "chdir" | "workdir", "PATH|reset", [path: Word] => agent::path;
        "model", "[default] MODEL [REASONING]", [scope: Choice(&["session", "default"]), model: Word, reasoning: Word] => model::model;
        "reasoning" | "effort", "LEVEL", [reasoning: Word] => model::reasoning;
        "provider", "NAME|reset", [provider: Word] => model::provider;
        "mode", "NAME|next", [mode: Word] => modes::mode;
        "approvals", "ask|edits|all", [level: Choice(&["ask", "edits", "all"])] => modes::approvals;
        "sandbox", "[PATH]", [path: Word] => sandbox::sandbox;
        "unlock", "", [] => modes::unlock;
        "quiet", "[full|compact|quiet]", [level: Choice(&["full", "compact", "quiet"])] => status::quiet;
    }
    later {
        "remind" | "timer" | "at", "in 20m|at 17:30|every 1h|cron \"0 9 * * 1-5\" TEXT", [when: Text, text: Text] => reminders::remind;
        "monitor" | "heartbeat" | "hb", "every 10m TEXT", [when: Text, text: Text] => reminders::monitor;
        "reminders" | "cron", "[pause|resume|remove N]", [action: Choice(&["pause", "resume", "remove"]), reminder: Word] => reminders::reminders;
    }
    overview {
        "status" | "current", "", [] => status::status;
        "board", "[pin|unpin]", [action: Choice(&["pin", "unpin"])] => overview::run;
        "usage", "[today|month|allow]", [period: Choice(&["today", "month", "allow"])] => overview::run;
        "search", "WORDS", [words: Text] => overview::run;
        "web", "[revoke]", [action: Choice(&["revoke"])] => overview::run;
        "why", "[MESSAGE]", [message: Word] => why::why;
    }
    other {
        "leave", "", [] => status::leave;
        "move", "HOST", [host: Word] => hosts::move_to;
        "config", "reload", [action: Choice(&["reload"])] => status::config;
        "help", "[GROUP|COMMAND]", [topic: Word] => help::help;
    }
}

/// By its name or an alias, in lower case.
pub fn find(name: &str) -> Option<&'static Spec> {
    TABLE.iter().find(|spec| spec.names().any(|known| known == name))
}

impl Spec {
    /// Whether it matters to it which cards its author has seen.
    pub fn answers_a_card(&self) -> bool {
        matches!(self.name, "continue" | "retry" | "skip" | "deny")
    }

    /// Its argument is a text of any number of lines. After any other command, further lines are a task.
    pub fn takes_lines(&self) -> bool {
        matches!(self.name, "steer" | "deny" | "remind" | "monitor" | "reminders" | "commit" | "run")
    }

    /// Its arguments are numbers and keywords, which mean the same from any keyboard, and no names or paths.
    pub fn takes_keywords(&self) -> bool {
        !self.takes_lines()
            && !matches!(
                self.name,
                "new" | "name" | "agent" | "path" | "sandbox" | "worktree" | "diff" | "merge" | "pr"
            )
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    pub fn synopsis(&self) -> String {
        format!("`{}`", format!("/{} {}", self.name, self.usage).trim_end())
    }

    /// The arguments as they would have been typed, from the values of some options.
    pub fn arguments(&self, mut values: Vec<(&str, String)>) -> String {
        let option = |name: &str| {
            self.options
                .iter()
                .zip(0..)
                .find(|((known, _), _)| *known == name)
                .map(|((_, kind), place)| (place, *kind))
        };
        values.sort_by_key(|(name, _)| option(name).map(|(place, _): (usize, _)| place));
        let typed = |(name, value): (&str, String)| match option(name) {
            Some((_, Word)) if value.trim().contains(char::is_whitespace) => format!("\"{value}\""),
            Some((_, Labelled)) => format!("{name} {value}"),
            _ => value,
        };
        values.into_iter().map(typed).collect::<Vec<_>>().join(" ")
    }
}
