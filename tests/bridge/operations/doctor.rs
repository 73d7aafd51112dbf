//! Each thing that can be wrong is named, with its fix.

use super::*;

/// The report of a doctor who has found something.
#[track_caller]
fn diagnosis(rig: &Rig) -> String {
    let (is_well, report) = outcome(&mut rig.command(&["doctor"]));
    assert!(!is_well && !report.contains(TOKEN), "{report}");
    assert!(report.split("FAIL").skip(1).all(|failure| failure.contains("help:")), "{report}");
    report
}

#[test]
fn a_working_installation_passes_and_is_not_disturbed() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let report = rig.run(&["doctor"]);
    for subject in [
        "config", "project", "disk", "journal", "token", "intents", "channels", "scripted", "bridge",
        "service",
    ] {
        assert_has(&report, &[&format!("ok    {subject} ")]);
    }
    assert_has(&report, &["models offered: 2", &format!("running as process {}", rig.pid())]);
    rig.ask(thread, "again", "echo: again");
    assert_eq!((rig.prompts().len(), rig.discord.identifies()), (2, 1));
    assert!(rig.agent_calls("started").iter().all(|start| !start.to_string().contains(TOKEN)));
}

#[test]
fn what_is_wrong_with_the_token_or_the_network_is_named() {
    let mut rig = Rig::new("");
    let outage = rig.discord.inject(Fault::status(502).times(usize::MAX));
    assert_has(&diagnosis(&rig), &["cannot reach Discord", "HTTP 502", "ok    scripted"]);
    outage.clear();
    let refusal = rig.discord.inject(Fault::status(401));
    assert_has(&diagnosis(&rig), &["FAIL  token", "Reset Token"]);
    refusal.clear();
    unset_env(&mut rig, "DISCORD_TOKEN");
    assert_has(&diagnosis(&rig), &["FAIL  token", "DISCORD_TOKEN is not set"]);
}

#[test]
fn a_missing_intent_and_missing_permissions_are_named() {
    let rig = Rig::new("");
    rig.discord.set_message_content_intent(false);
    let (named, other) = (rig.discord.create_channel("named"), rig.discord.create_channel("other"));
    rig.discord.deny(named, 1 << 35 | 1 << 15);
    rig.discord.deny(other, 1 << 6);
    rig.configure(&format!("projects = [{{}}, {{ agent = 'scripted', channels = [{named}, 404] }}]"));
    assert_has(
        &diagnosis(&rig),
        &[
            "switch on Message Content Intent",
            "FAIL  channels  in #named of Loopback the bot lacks Attach Files, Create Public Threads\n",
            "warn  channels  in #other of Loopback the bot lacks Add Reactions\n",
            "the bot sees no channel 404",
        ],
    );
    rig.discord.set_read_history(false);
    assert_has(&diagnosis(&rig), &["Read Message History", "there is no channel where"]);
    rig.discord.remove_member(BOT);
    assert_has(
        &diagnosis(&rig),
        &["the bot is in no server", &format!("/oauth2/authorize?client_id={BOT}&")],
    );
}

#[test]
fn an_agent_that_is_missing_broken_or_logged_out_is_named() {
    let rig = Rig::new("agents.absent.command = 'no-such-program'\nagents.broken.command = ['./bin/broken']");
    write_script(&rig, "bin/broken", "echo 'needs a newer runtime' >&2; exit 3");
    rig.write("agent/logged-out", "");
    let expected = [
        "`no-such-program` is not a program",
        "exited with code 3",
        "needs a newer runtime",
        "not logged in",
    ];
    assert_has(&diagnosis(&rig), &expected);
    rig.wait_no_processes();
}

#[test]
fn an_agents_version_is_shown() {
    let rig = Rig::new("agents.scripted.command = ['./agent.sh']");
    write_script(
        &rig,
        "agent.sh",
        r#"[ "$1" = --version ] && echo 'scripted 4.2' || exec "$TEST_AGENT" "$TEST_ROOT/agent""#,
    );
    assert_has(&rig.run(&["doctor"]), &["version: scripted 4.2;"]);
}

#[test]
fn what_is_wrong_with_the_config_or_the_disk_is_named() {
    let rig = Rig::new(&format!(
        "data_dir = 'config.toml/data'\ndiscord.token = '{TOKEN}'\nprojects = [{{ work_dir = 'gone' }}]"
    ));
    std::fs::set_permissions(rig.path("config.toml"), PermissionsExt::from_mode(0o644)).unwrap();
    assert_has(
        &diagnosis(&rig),
        &["chmod 600", "FAIL  project   shop has no directory", "FAIL  disk      cannot write in"],
    );
    rig.configure("limits.live_agent = 1");
    assert_has(&diagnosis(&rig), &["FAIL  config", "did you mean `live_agents`?"]);
}
