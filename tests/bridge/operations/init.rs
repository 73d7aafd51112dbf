//! From nothing to a config that works.

use super::*;

fn unconfigured() -> Rig {
    let rig = Rig::new("");
    std::fs::remove_file(rig.path("config.toml")).unwrap();
    rig.write("my \"shop\" {agent}/README", "");
    rig
}

#[test]
fn answers_become_a_private_config_that_serves() {
    let mut rig = unconfigured();
    unset_env(&mut rig, "DISCORD_TOKEN");
    rig.write("answers", format!("../my \"shop\" {{agent}}\r\ndemo\n{OWNER}, 42\n\nBot {TOKEN} \n"));
    let (is_done, said) =
        outcome(rig.command(&["init"]).stdin(std::fs::File::open(rig.path("answers")).unwrap()));
    assert!(is_done && !said.contains(TOKEN), "{said}");
    assert_has(&said, &[&format!("users     {OWNER}, 42"), "demo in", "threadkeeper doctor"]);
    assert_eq!(mode(&rig, "config.toml"), 0o600);

    rig.write(
        "config.toml",
        rig.read("config.toml").replace("[discord]", "[discord]\napi_url = '${TEST_DISCORD}'"),
    );
    rig.start();
    let thread = rig.discord.acting_as(42).mention(CHANNEL, "!pwd");
    rig.reply(thread, "/my \"shop\" {agent}\n");
}

#[test]
fn flags_ask_nothing_and_every_commented_example_is_valid() {
    let rig = unconfigured();
    let (_, said) = outcome(&mut rig.command(&["init", "--agent", "claude", "--channels", "7"]));
    assert!(said.starts_with("config ") && !rig.read("config.toml").contains(TOKEN), "{said}");
    assert_has(&said, &["users     the application's owner", "work: claude in", "channels: 7"]);

    let uncomment = |line: &str| {
        let setting = line.strip_prefix("# ").filter(|rest| rest.starts_with('[') || rest.contains(" = "));
        format!("{}\n", setting.unwrap_or(line))
    };
    rig.write("config.toml", rig.read("config.toml").lines().map(uncomment).collect::<String>());
    assert_has(&rig.run(&["serve", "--check"]), &["work: claude in"]);
}

#[test]
fn a_bad_answer_writes_nothing_and_a_config_is_never_replaced() {
    let rig = unconfigured();
    for (flag, value, problem) in [
        ("--agent", "claud", "did you mean `claude`?"),
        ("--allow-users", "*", "Copy ID"),
        ("--dir", "gone", "not a directory"),
    ] {
        assert_has(&rig.run_failing(&["init", flag, value]), &[problem, "nothing was written"]);
        assert!(!rig.path("config.toml").exists());
    }
    rig.write("config.toml", "# mine");
    assert_has(&rig.run_failing(&["init"]), &["was left as it is"]);
    assert_eq!(rig.read("config.toml"), "# mine");
}
