//! The converted config, and the list of what it leaves out.

use toml::{Table, toml};

use super::*;
use crate::operations::mode;

const SAMPLE: &str = include_str!("cc-connect.toml");
const USERS: &str = r#"allow_from = "1100000000000000002, 42""#;

/// The report, and the config that was written.
#[track_caller]
fn convert(source: impl AsRef<[u8]>) -> (String, Table) {
    let rig = rig_with("");
    rig.write(SOURCE, source);
    let report = imported(&rig, &[]).replace(rig.path("").to_str().unwrap(), "");
    assert_eq!(mode(&rig, "config.toml"), 0o600);
    (report, rig.read("config.toml").parse().unwrap())
}

#[test]
fn every_key_is_either_converted_or_listed() {
    let (report, config) = convert(SAMPLE);
    let expected = toml! {
        language = "zh-CN"
        queue = { max_length = 5, busy_behavior = "steer" }
        limits = { silence_timeout = "45m", max_turn_time = "never", messages_per_minute = 20 }
        display = { mode = "compact", thinking_messages = false, tool_messages = false }
        stream_preview = { disabled_agents = ["pi"] }
        speech = { url = "https://api.groq.com/openai/v1", model = "whisper-large-v3-turbo", api_key = "secret-of-groq" }
        projects = [{ name = "shop", work_dir = "/srv/my shop", agent = "claude" }]

        [discord]
        token = "${DISCORD_TOKEN}"
        api_url = "${TEST_DISCORD}"
        ack_style = "reaction"
        allow_users = ["1100000000000000002", "42"]
        admins = ["1100000000000000002"]
        admin_commands = ["diff", "path"]

        [modes]
        build = { instructions = "Préfère ${ to $.", deny_tools = ["WebFetch", "web_search", "Bash(rm:*)"] }
        plan = { deny_tools = ["WebFetch", "web_search", "Bash(rm:*)"] }
        compose = { deny_tools = ["WebFetch", "web_search", "Bash(rm:*)"] }

        [agents]
        pi = { rpc = true, approvals = "all" }
        codex = { env = { CODEX_HOME = "${HOME}/.codex-shop" } }

        [agents.claude]
        reasoning = "high"
        provider = "relay"

        [agents.claude.providers.relay]
        models = ["large"]
        env = { ANTHROPIC_BASE_URL = "https://relay.example", ANTHROPIC_AUTH_TOKEN = "secret-of-the-relay", ANTHROPIC_API_KEY = "" }
    };
    assert_eq!(config, expected);

    let listed: Vec<_> =
        report.lines().filter_map(|line| line.strip_prefix("- ")?.split(':').next()).collect();
    let left_out = [
        "hooks",
        "log",
        "project blog",
        "projects.agent.options.agents.codex.mode",
        "projects.agent.options.allowed_tools",
        "projects.agent.options.mode",
        "projects.disabled_commands",
        "projects.platforms.options.progress_style",
        "projects.platforms.telegram",
        "conversations and jobs",
    ];
    assert_eq!(listed, left_out);
    assert!(!report.contains("secret-of") && !report.contains(TOKEN), "{report}");
}

#[test]
fn the_source_means_the_same_however_it_was_saved() {
    let expected = convert(SAMPLE);
    let saved: [Vec<u8>; 5] = [
        format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")).into(),
        format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        SAMPLE.replace(USERS, "allow_from = [1100000000000000002, '42 ']").into(),
        SAMPLE.replace("= 45", "= '45'").replace("= true", "= 'TRUE'").into(),
        SAMPLE.replace(r#"["WebFetch", "Bash(rm:*)"]"#, "'WebFetch, Bash(rm:*)'").into(),
    ];
    for bytes in saved {
        assert_eq!(convert(bytes), expected);
    }
}

#[test]
fn nobody_gains_access() {
    let who = |source: String| {
        let (report, config) = convert(source);
        let list = |key| {
            config["discord"].get(key).map(|ids| ids.to_string().replace("1100000000000000002", "admin"))
        };
        assert_has(&report, &["_from: "]);
        [list("allow_users"), list("admins")].map(Option::unwrap_or_default)
    };
    let admin = r#"["admin"]"#;
    for open in ["", "allow_from = ''", "allow_from = '*'"] {
        assert_eq!(who(SAMPLE.replace(USERS, open)), ["", admin]);
    }
    assert_eq!(who(SAMPLE.replace(USERS, "allow_from = '42'")), [r#"["42"]"#, ""]);
    assert_eq!(who(SAMPLE.replace(r#"admin_from = "1100000000000000002""#, "admin_from = '*'"))[1], "");
    assert_eq!(who(SAMPLE.replace(r#"["upgrade"]"#, "['mode']")), [admin, admin]);
    let role = "users.roles.guest = { user_ids = ['*'], disabled_commands = ['*'] }";
    assert_eq!(who(SAMPLE.replace(r#"disabled_commands = ["upgrade"]"#, role)), [admin, admin]);

    let confined = SAMPLE.replace("name = \"shop\"", "name = 'shop'\nrun_as_user = 'agents'");
    refused(&rig_with(&confined), &[], &["run_as_user", "as that user"]);
}

#[test]
fn a_key_that_had_no_effect_or_needs_none_changes_nothing() {
    let idle = "base_dir = '/srv'\ndisabled_commands = ['delete', 'usage']";
    assert_eq!(convert(SAMPLE.replace(r#"disabled_commands = ["upgrade"]"#, idle)).1, convert(SAMPLE).1);
}

#[test]
fn a_variable_in_a_prompt_is_listed() {
    let (report, _) = convert(SAMPLE.replace("${ to $", "${TEAM}"));
    assert_has(&report, &["append_system_prompt: variables are not expanded"]);
}

#[test]
fn a_second_bot_gets_a_config_and_a_journal_of_its_own() {
    let rig = rig_with(SAMPLE);
    refused(&rig, &["--project", "blgo"], &["one of shop, blog"]);
    std::fs::rename(rig.path(SOURCE), rig.path("cc.toml")).unwrap();
    assert_has(
        &imported(&rig, &["--project", "blog", "--to", "blog.toml", "--config", "../cc.toml"]),
        &[
            "threadkeeper-blog",
            "blog: codex in",
            "work_dir: it depended on where",
            "Give each command `--config",
        ],
    );
    assert_has(&rig.read("work/blog.toml"), &["secret-of-the-blog"]);
    assert!(!rig.path("config.toml").exists());
}

#[test]
fn what_cannot_be_imported_changes_nothing() {
    let rig = rig_with(&SAMPLE.replace("\"secret-of-groq\"", "secret-of-groq"));
    refused(&rig, &[], &["not TOML at line 29"]);
    refused(&rig, &["--config", "nowhere.toml"], &["there is no file nowhere.toml"]);
    rig.write(SOURCE, SAMPLE);
    refused(&rig, &["--to", rig.path(SOURCE).to_str().unwrap()], &["exists", "--to"]);
    rig.write("home/.cc-connect/crons/jobs.json", "[{\"prompt\": \"secret-of-a-job\"");
    refused(&rig, &[], &["crons/jobs.json is damaged"]);
    rig.write("home/.cc-connect/crons/jobs.json", "null");
    rig.write("config.toml", "# mine");
    refused(&rig, &[], &["has no project `shop`", "--to"]);
    assert_eq!((rig.read(SOURCE), rig.read("config.toml")), (SAMPLE.into(), "# mine".into()));
}

#[test]
fn serve_names_the_command_that_converts_such_a_config() {
    let rig = Rig::new("");
    rig.write("config.toml", SAMPLE);
    let command = format!("threadkeeper import cc-connect --config {}", rig.path("config.toml").display());
    assert_has(&rig.run_failing(&["serve"]), &[&command]);
}

#[test]
fn a_file_without_end_is_refused() {
    let rig = rig_with("");
    std::fs::File::create(rig.path(SOURCE)).unwrap().set_len(1 << 40).unwrap();
    refused(&rig, &[], &["over 512 MiB"]);
}

#[test]
fn an_import_widens_nothing_for_another_agent_or_for_a_person_who_is_no_admin() {
    let mut rig = rig_with(&format!(
        "[[projects]]
         name = 'shop'
         admin_from = '{OWNER}'
         agent = {{ type = 'claudecode', options = {{ work_dir = '~', cmd = 'true', disallowed_tools = ['Bash(rm:*)'] }} }}
         platforms = [{{ type = 'discord', options = {{ token = '${{DISCORD_TOKEN}}', allow_from = '{OWNER},42' }} }}]"
    ));
    imported(&rig, &[]);
    rig.write("config.toml", rig.read("config.toml") + "\n[agents.codex]\ncommand = ['true']\n");
    rig.start();
    let thread = rig.discord.mention(CHANNEL, "/agent codex");
    rig.reply(thread, "Conversation 2");
    rig.ask(thread, "clean up", "cannot be held to the mode's `deny_tools` rule `Bash(rm:*)`");
    for command in ["/diff", "/path ~", "/cd ~", "/agent claude ~"] {
        rig.reply_after(thread, rig.discord.acting_as(42).say(thread, command), "Only an admin");
    }
    rig.ask(thread, "/path ~", "Conversation 3");
}
