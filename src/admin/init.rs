//! `init`: a first config.

use std::io::{IsTerminal, Write};
use std::process::Command;

use anyhow::{Context, ensure};
use toml::Value;

use crate::config::{Source, expand_home};

/// A line with a `{blank}` that has no answer is written as a comment.
const TEMPLATE: &str = include_str!("template.toml");

/// With any flag, nothing is asked, and the token is left to DISCORD_TOKEN.
#[derive(clap::Args, Default, PartialEq)]
pub struct Init {
    /// The repository to work in [default: the current directory]
    #[arg(long)]
    dir: Option<String>,
    /// codex, claude, pi or opencode [default: the first that is installed]
    #[arg(long)]
    agent: Option<String>,
    /// Who may use the bot [default: the application's owner]
    #[arg(long, value_name = "IDS")]
    allow_users: Option<String>,
    /// Where the bot answers [default: any channel]
    #[arg(long, value_name = "IDS")]
    channels: Option<String>,
}

impl Init {
    pub fn run(mut self, source: &Source) -> anyhow::Result<()> {
        let file = source.file();
        ensure!(
            !file.exists(),
            "{} exists, and was left as it is\nhelp: edit it, or name a new file with `--config`",
            file.display()
        );
        let installed = source.load_text("")?.projects.remove(0).agent;
        let mut token = None;
        if self == Self::default() {
            self.dir = ask("Repository to work in", &source.current_dir.to_string_lossy())?;
            self.agent =
                ask("Agent: codex, claude, pi or opencode", installed.as_deref().unwrap_or("none found"))?;
            self.allow_users = ask("Ids of the users who may use the bot", "the application's owner")?;
            self.channels = ask("Ids of the channels to answer in", "any")?;
            token = unechoed(|| ask("Bot token, not shown", "leave it to DISCORD_TOKEN"))?;
        }
        self.agent = self.agent.or(installed);

        let text = self.fill(source, token)?;
        let config = source.load_text(&text).context("nothing was written")?;
        source.create(&text)?;
        let steps = [
            (config.require_agents().is_err(), "install codex, claude, pi or opencode, and log in to it"),
            (
                config.discord.token().is_err(),
                "set DISCORD_TOKEN to the bot's token, or put the token in the config",
            ),
            (
                true,
                "run `threadkeeper doctor`, and then `threadkeeper serve` or `threadkeeper service install`",
            ),
        ];
        let mut out = std::io::stdout();
        writeln!(out, "{}\n\nNext:", config.outline())?;
        Ok(steps.iter().filter(|(is_due, _)| *is_due).try_for_each(|(_, step)| writeln!(out, "- {step}"))?)
    }

    fn fill(self, source: &Source, token: Option<String>) -> anyhow::Result<String> {
        let dir = source.current_dir.join(expand_home(self.dir.as_deref().unwrap_or(".")));
        let dir = dir.canonicalize().ok().filter(|dir| dir.is_dir()).with_context(|| {
            format!(
                "{} is not a directory, so nothing was written\nhelp: name the repository to work in",
                dir.display()
            )
        })?;
        let ids =
            |ids: String| Value::from(ids.split([',', ' ']).filter(|id| !id.is_empty()).collect::<Vec<_>>());
        let answers = [
            ("{token}", Some(token.as_deref().unwrap_or("${DISCORD_TOKEN}").into()), ""),
            ("{allow_users}", self.allow_users.map(ids), "[]"),
            ("{name}", dir.file_name().and_then(|name| name.to_str()).map(Value::from), r#""default""#),
            (
                "{work_dir}",
                Some(dir.to_str().context("the directory's name is not UTF-8")?.replace("${", "$${").into()),
                "",
            ),
            ("{agent}", self.agent.map(Value::from), r#""claude""#),
            ("{channels}", self.channels.map(ids), r#"["1200000000000000001"]"#),
        ];
        let fill = |line: &str| match answers.iter().find(|(blank, ..)| line.ends_with(blank)) {
            Some((blank, Some(answer), _)) => line.replace(blank, &answer.to_string()) + "\n",
            Some((blank, None, example)) => format!("# {}\n", line.replace(blank, example)),
            None => format!("{line}\n"),
        };
        Ok(TEMPLATE.lines().map(fill).collect())
    }
}

/// `None` for an empty answer.
fn ask(question: &str, default: &str) -> std::io::Result<Option<String>> {
    eprint!("{question} [{default}]: ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    if !std::io::stdin().is_terminal() {
        eprintln!();
    }
    // A path that is dragged into a terminal arrives in quotes.
    Some(Ok(answer.trim().trim_matches(['"', '\'']).to_owned()))
        .filter(|_| !answer.trim().is_empty())
        .transpose()
}

fn unechoed<T>(read: impl FnOnce() -> T) -> T {
    let set =
        |modes: [&str; 2]| std::io::stdin().is_terminal().then(|| Command::new("stty").args(modes).status());
    set(["-echo", "echonl"]);
    let answer = read();
    set(["echo", "-echonl"]);
    answer
}
