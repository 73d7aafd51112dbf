//! Where an agent that we do not know keeps its state, as far as its name tells.

use std::path::Path;

use crate::agent::{Footprint, Launch};

/// Programs that run another, and the words with which they are told to.
const LAUNCHERS: &str = "bash bun bunx cargo dash deno dlx docker dotnet env exec go java mise nix node nodejs npm npx \
    pipx pnpm pnpx podman python run sh ssh sudo tool uv uvx x yarn zsh";
/// Names whose directories are shared, hold keys or programs, or belong to an agent that we do know.
const TAKEN: &str = "agents android asdf autostart aws azure bin cache claude codex config containers direnv emacs \
    environment fish gcloud gem gh git gnupg gradle keyrings kube local m2 mozilla nvim nvm opencode password-store \
    pi pip pki pyenv rbenv rustup share state systemd threadkeeper vim volta vscode";
const SUFFIXES: [&str; 4] = ["-acp", "-agent", "-cli", "-code"];

pub fn footprint(launch: &Launch) -> Footprint {
    let Some(name) = name(&launch.command) else { return Footprint::default() };
    let shared = [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
    ]
    .map(|(variable, default)| launch.configured_dir(variable, default).join(&name));
    let dirs = [launch.home().join(format!(".{name}"))].into_iter().chain(shared);
    Footprint { state_dirs: dirs.filter(|dir| dir.is_dir()).collect(), ..Footprint::default() }
}

fn name(command: &[String]) -> Option<String> {
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|word| word == name);
    let words = command.iter().filter(|word| !word.starts_with('-'));
    let programs = words.filter(|word| !word.contains('=') || word.contains("==")).map(|word| program(word));
    let name =
        programs.into_iter().find(|name| !is_in(LAUNCHERS, name.trim_end_matches(char::is_numeric)))?;
    let mut name = name.as_str();
    while let Some(shorter) = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)) {
        name = shorter;
    }
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    (is_plain && !is_in(LAUNCHERS, name) && !is_in(TAKEN, name)).then(|| name.to_owned())
}

/// A path's or a package's last part, without a version or an extension.
fn program(word: &str) -> String {
    let file = Path::new(word).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    file.split(['@', '=', ':', '.']).next().unwrap_or_default().to_owned()
}
