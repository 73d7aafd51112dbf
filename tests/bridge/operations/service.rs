//! The systemd unit. A script stands in for `systemctl`, so that no test reaches a real service manager.

use super::*;

const UNIT: &str = "home/.config/systemd/user/threadkeeper.service";
const PRIVATE: &str = "home/.config/threadkeeper/service.env";

/// The agent is found only by a directory of PATH that has a space in it.
fn rig() -> Rig {
    let mut rig = Rig::new(
        "agents.scripted = { command = ['my-agent', '${TEST_AGENT}', '${TEST_ROOT}/agent'], env.KEY = '${MY_KEY}' }",
    );
    write_script(&rig, "my tools/my-agent", r#"exec "$@""#);
    let state = rig.path("systemctl");
    let systemctl = format!(
        "cd '{}'; echo \"$*\" >> calls\ncase $2 in restart) touch active;; disable) rm active;; is-active) test -e active;; esac",
        state.display()
    );
    rig.write("systemctl/calls", "");
    write_script(&rig, "manager/systemctl", &systemctl);
    write_script(&rig, "manager/loginctl", "echo Linger=no");
    let path = format!(
        "{}:{}:relative:/usr/bin:/bin",
        rig.path("manager").display(),
        rig.path("my tools").display()
    );
    set_env(&mut rig, "PATH", path);
    set_env(&mut rig, "MY_KEY", "a \"$ecret\" key");
    set_env(&mut rig, "UNRELATED", "stays behind");
    rig
}

#[test]
fn the_unit_is_valid_and_spells_out_its_environment_without_a_secret() {
    let mut rig = rig();
    rig.binary = rig.path("my tools/100% threadkeeper");
    std::os::unix::fs::symlink(BINARY, &rig.binary).unwrap();
    let said = rig.run(&["service", "install", "--no-start"]);
    let (unit, root) = (rig.read(UNIT), rig.path("").display().to_string());
    assert_has(
        &unit,
        &[
            &format!(
                "ExecStart=\"{root}my tools/100%% threadkeeper\" \"serve\" \"--config\" \"{root}config.toml\"\n"
            ),
            &format!("Environment=\"PATH={root}manager:{root}my tools:/usr/bin:/bin:/usr/local/bin\"\n"),
            &format!("Environment=\"HOME={root}home\"\n"),
            "KillMode=process\n",
            "Type=notify\n",
            "WatchdogSec=",
        ],
    );
    assert!(!(unit + &said).contains(TOKEN) && !rig.read(PRIVATE).contains("UNRELATED"));
    assert_has(&rig.read(PRIVATE), &[&format!("DISCORD_TOKEN=\"{TOKEN}\""), r#"MY_KEY="a \"\$ecret\" key""#]);
    assert_eq!((mode(&rig, PRIVATE), rig.read("systemctl/calls")), (0o600, String::new()));

    if Command::new("systemd-analyze").arg("--version").output().is_err() {
        return eprintln!(
            "systemd-analyze is not installed, so the unit was not verified; .ci/run installs it"
        );
    }
    // It reads the file, and asks no running manager.
    let mut verify = Command::new("systemd-analyze");
    verify.args(["--user", "verify"]).arg(rig.path(UNIT)).env_clear().envs(rig.env.iter().cloned());
    assert_eq!(outcome(verify.env("XDG_RUNTIME_DIR", rig.path("home"))), (true, String::new()));
}

#[test]
fn a_service_is_installed_updated_and_removed() {
    let mut rig = rig();
    assert_has(&rig.run_failing(&["service", "status"]), &["not installed"]);
    assert_has(&rig.run(&["service", "install"]), &["It is running", "loginctl enable-linger"]);
    assert_has(
        &rig.read("systemctl/calls"),
        &["--user daemon-reload\n--user enable threadkeeper.service\n--user restart"],
    );
    assert_has(&rig.run(&["service", "status"]), &["state   running"]);

    rig.write(PRIVATE, rig.read(PRIVATE) + "MINE=added by hand\n");
    unset_env(&mut rig, "DISCORD_TOKEN");
    rig.run(&["service", "install"]);
    assert_has(&rig.read(PRIVATE), &[TOKEN, "MINE=\"added by hand\""]);

    rig.run(&["service", "uninstall"]);
    assert!([UNIT, PRIVATE, "systemctl/active"].iter().all(|file| !rig.path(file).exists()));
    assert_has(&rig.run_failing(&["service", "install"]), &["needs DISCORD_TOKEN"]);
    assert!(!rig.path(UNIT).exists());
}

#[test]
fn installing_again_loses_no_private_variable() {
    let mut rig = rig();
    rig.write(PRIVATE, "A={\"b\": 1}\nC=it's #1\nexport D='e f'\n# G=h\n");
    rig.run(&["service", "install"]);
    let written = rig.read(PRIVATE);
    assert_has(&written, &[r#"A="{\"b\": 1}""#, r#"C="it's #1""#, "\nD=\"e f\"", TOKEN]);

    rig.write(UNIT, "damaged");
    set_env(&mut rig, "DISCORD_TOKEN", "");
    assert_has(&rig.run_failing(&["service", "install"]), &["token is empty"]);
    unset_env(&mut rig, "DISCORD_TOKEN");
    rig.run(&["service", "install"]);
    assert_eq!(rig.read(PRIVATE), written);

    rig.write(PRIVATE, "KEY='two\nlines'\n");
    assert_has(&rig.run_failing(&["service", "install"]), &["service.env", "on one line"]);
    assert_eq!(rig.read(PRIVATE), "KEY='two\nlines'\n");
}

#[test]
fn another_configs_service_is_not_replaced() {
    let rig = rig();
    rig.run(&["service", "install"]);
    rig.write("first.toml", rig.read("config.toml"));
    let unit = rig.read(UNIT).replace("config.toml", "first.toml");
    rig.write(UNIT, &unit);
    assert_has(&rig.run_failing(&["service", "install"]), &["first.toml", "service uninstall"]);
    assert_eq!(rig.read(UNIT), unit);

    std::fs::remove_file(rig.path("first.toml")).unwrap();
    rig.run(&["service", "install"]);
}

#[test]
fn a_closed_pipe_leaves_nothing_half_done() {
    let rig = rig();
    let exist_after = |action| {
        let (_, unread) = std::io::pipe().unwrap();
        assert!(rig.command(&["service", action]).stdout(unread).status().unwrap().success());
        [UNIT, PRIVATE, "systemctl/active"].map(|file| rig.path(file).exists())
    };
    assert_eq!([exist_after("install"), exist_after("uninstall")], [[true; 3], [false; 3]]);
}

#[test]
fn doctor_checks_with_the_services_environment_and_not_the_shells() {
    let mut rig = rig();
    rig.run(&["service", "install"]);
    let shell = rig.env.clone();
    rig.env.retain(|(name, _)| name == "HOME");
    let path = format!("{}:/usr/bin:/bin", rig.path("manager").display());
    set_env(&mut rig, "PATH", path);
    assert_has(&rig.run(&["doctor"]), &["use its environment", "my tools/my-agent", "accepted"]);
    assert_eq!(rig.agent_calls("started")[0]["env"]["KEY"], "a \"$ecret\" key");

    rig.env = shell;
    rig.write(UNIT, rig.read(UNIT).replace("my tools", "old tools"));
    std::fs::remove_file(rig.path("systemctl/active")).unwrap();
    let (is_well, report) = outcome(&mut rig.command(&["doctor"]));
    assert_has(&report, &["FAIL  service   it is not running", "`my-agent` is not a program on PATH"]);
    assert!(!is_well && outcome(&mut rig.command(&["doctor", "--this-shell"])).0);
}
