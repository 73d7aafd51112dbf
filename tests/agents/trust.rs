//! A repository's own settings take effect only once a person has said so.

use crate::trial::*;

run_on!(a_repositorys_program_starts_only_once_it_is_trusted: codex, claude, pi, opencode);
fn a_repositorys_program_starts_only_once_it_is_trusted(subject: Subject) {
    let mut it = subject.serving("");
    it.provide_repository();
    let (program, args) = ("sh", ["-c", "touch started"]);
    let (file, settings) = match subject.agent {
        RealAgent::Codex => {
            (".codex/config.toml", format!("mcp_servers.own = {{ command = {program:?}, args = {args:?} }}"))
        }
        RealAgent::Opencode => {
            let own = json!({ "type": "local", "command": [program, args[0], args[1]] });
            // opencode would add the schema itself, and a changed file is asked about again.
            (
                "opencode.json",
                json!({ "$schema": "https://opencode.ai/config.json", "mcp": { "own": own } }).to_string(),
            )
        }
        agent => (
            if agent == RealAgent::Pi { ".pi/mcp.json" } else { ".mcp.json" },
            json!({ "mcpServers": { "own": { "command": program, "args": args } } }).to_string(),
        ),
    };
    it.write(&format!("work/{file}"), settings);
    let users_own =
        |it: &Trial| [CODEX_CONFIG, CLAUDE_SETTINGS, "home/.pi/agent/trust.json"].map(|file| it.read(file));
    let before = users_own(&it);

    it.open("the first thread", [Step::text("Hello.")]);
    let card = it.hears("Trust this repository's settings?");
    assert!(card.content.contains(file), "{card:?}");
    it.click(&card, "Run without");
    it.hears("Hello.");
    assert!(!it.path("work/started").exists());

    it.open("the second thread", [Step::text("Hello.")]);
    it.click(&it.hears("Trust this repository's settings?"), "Trust");
    it.hears("Hello.");
    it.wait_file("work/started");

    it.restart();
    it.open("the third thread", [Step::text("Nobody was asked.")]);
    it.hears("Nobody was asked.");
    assert_eq!(users_own(&it), before);
}
