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
    assert_has(&expected.1, &["users     1100000000000000002, 42\n", "/my shop;"]);
    let saved: [Vec<u8>; 7] = [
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
fn a_token_works_however_it_was_pasted() {
    let mut rig = Rig::new("");
    for pasted in [format!(" Bot {TOKEN}\r\n"), format!("\"{TOKEN}\""), format!("\u{a0}{TOKEN}\u{200b}")] {
        set_env(&mut rig, "DISCORD_TOKEN", pasted);
        assert_has(&rig.run(&["doctor"]), &["ok    token"]);
    }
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
