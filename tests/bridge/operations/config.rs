//! The config as people save it, and the keys that decide who may act.

use super::*;

fn clean(users: &str, token: &str) -> String {
    format!(
        "# Für den Laden\n[discord]\napi_url = \"${{TEST_DISCORD}}\"\ntoken = \"{token}\"\nallow_users = {users}\n\n\
         [[projects]]\nname = \"shop\"\nwork_dir = \"my shop\"\nagent = \"demo\"\n"
    )
}

fn outline(rig: &Rig, config: impl AsRef<[u8]>) -> (bool, String) {
    rig.write("config.toml", config);
    outcome(&mut rig.command(&["serve", "--check"]))
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let (rig, text) = (Rig::new(""), clean(r#"["1100000000000000002", "42"]"#, TOKEN));
    let expected = outline(&rig, &text);
    assert_has(
        &expected.1,
        &["users     1100000000000000002, 42\n", "/my shop;", "owner, if those lists let them in"],
    );
    let saved: [Vec<u8>; 8] = [
        format!("limits.live_agents = \"16\"\n{text}").into(),
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        text.trim_end().into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean("[1100000000000000002, 42]", TOKEN).into(),
        clean(r#""1100000000000000002, 42""#, TOKEN).into(),
        clean(r#"["<@1100000000000000002>", " 42 "]"#, TOKEN).into(),
    ];
    for bytes in saved {
        assert_eq!(outline(&rig, &bytes), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_slip_of_pasting_or_saving_is_named_and_no_secret_is_shown() {
    let (rig, token) = (Rig::new(""), "MTIzNDU2Nzg5MDEyMzQ1Njc4.abcdef.0123456789abcdefghijklmnopq");
    let text = clean("[42]", token);
    for (saved, causes) in [
        (text.replace('\n', "\r"), ["line 1", "LF or CRLF"]),
        (format!("```toml\n{text}```\n"), ["line 1", "Markdown fence"]),
        (text.replace("token =", "token\u{a0}="), ["line 4", "not a plain one"]),
        (text.replace(&format!("\"{token}\""), &format!("“{token}”")), ["line 4", "curly quotes"]),
        (text.replace("my shop", r"C:\my shop"), ["line 9", "single quotes"]),
        (text.replace(token, &format!("${{{token}}}")), ["no bot token", "name of an environment variable"]),
        (text.replace("demo", token), ["there is no agent", "did you mean"]),
        (format!("agents.pi.env = 'PASS=abcdef'\n{text}"), ["line 1", "expected a map, and not a string"]),
        (format!("limits.live_agents = 0\n{text}"), ["line 1", "from 1 up"]),
    ] {
        let (is_valid, said) = outline(&rig, saved);
        assert_has(&said, &causes);
        assert!(!is_valid && !said.contains("abcdef"), "{said}");
    }
}

#[test]
fn a_token_works_however_it_was_pasted() {
    let mut rig = Rig::new("");
    for pasted in [format!(" Bot {TOKEN}\r\n"), format!("\"{TOKEN}\""), format!("\u{a0}{TOKEN}\u{200b}")] {
        set_env(&mut rig, "DISCORD_TOKEN", pasted);
        assert_has(&rig.run(&["doctor"]), &["ok    token"]);
    }
}

#[test]
fn a_programs_path_needs_no_quotes_around_its_spaces() {
    let rig = Rig::new("agents.scripted.command = '${TEST_ROOT}/my tools/agent'");
    write_script(&rig, "my tools/agent", r#"exec "$TEST_AGENT" "$TEST_ROOT/agent""#);
    assert_has(&rig.run(&["doctor"]), &["my tools/agent; version"]);
}

#[test]
fn a_providers_model_may_be_a_variable() {
    let mut rig = Rig::new("agents.scripted = { provider = 'relay', providers.relay.models = ['${MODEL}'] }");
    set_env(&mut rig, "MODEL", "large");
    rig.start();
    let thread = rig.discord.mention(CHANNEL, "hello");
    assert_eq!(rig.wait_events(thread, "ConversationOpened", 1)[0]["settings"]["model"], "large");
}

#[test]
fn a_misspelt_access_key_is_an_error_with_a_hint() {
    let rig = Rig::new("");
    for key in ["allow_users", "allow_roles", "allow_channels", "admins"] {
        rig.configure(&format!("discord.{} = [1]", key.trim_end_matches('s')));
        assert_has(&rig.run_failing(&["serve"]), &["unknown key", &format!("did you mean `{key}`?")]);
    }
}

#[test]
fn empty_lists_let_in_the_owner_alone() {
    let rig = Rig::serving("discord = { allow_users = '', allow_roles = [], admins = [] }");
    let ignored = rig.discord.acting_as(42).mention(CHANNEL, "let me in");
    rig.thread("hello");
    assert!(rig.discord.channel(ignored).is_none());
    assert_eq!(rig.prompts(), ["hello"]);
}
