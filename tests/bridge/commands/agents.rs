//! `/agent` and `/path`.

use super::*;

#[test]
fn each_agent_has_its_own_options_and_none_leaks() {
    let (mut rig, thread) = talking(&format!(
        "projects = [{{ agents.other = {{ reasoning = 'ultra', env = {{ WHERE = 'shop' }} }} }}]\n\
         agents.scripted.env.SECRET = 'scripted'\n\
         {OTHER}model = 'large'\nreasoning = 'high'\nmode = 'plan'\nwork_dir = 'home'"
    ));
    pick(&rig, &rig.ask(thread, "/agent", "`other`, `scripted`"), "other");
    rig.reply(thread, "Conversation 2 is new: other · `large` (ultra) · plan mode");
    rig.restart();
    rig.ask(thread, "@recall\n@model", "recalled: model: large ultra");
    let other = launch(&rig);
    assert_eq!(other["cwd"], real(&rig, "home"));
    assert_eq!(
        ["WHO", "WHERE", "SECRET"].map(|name| other["env"][name].as_str()),
        [Some("other"), Some("shop"), None]
    );

    rig.ask(thread, "/agent reset", "Conversation 3 is new: scripted · build mode");
    rig.ask(thread, "@model", "model: small low");
    let own = launch(&rig);
    assert_eq!(own["cwd"], real(&rig, "work"));
    assert_eq!(
        ["WHO", "WHERE", "SECRET"].map(|name| own["env"][name].as_str()),
        [None, None, Some("scripted")]
    );
}

#[test]
fn the_second_word_is_a_path_or_else_a_model() {
    let (rig, thread) = talking(&format!("projects = [{{ allowed_roots = ['home'] }}]{OTHER}"));
    rig.write("home/lib/file", "");
    rig.ask(thread, "/agent other ~/lib large max", "Conversation 2");
    rig.ask(thread, "@model", "model: large max");
    assert_eq!(launch(&rig)["cwd"], real(&rig, "home/lib"));
    rig.ask(thread, "/agent other large", "Conversation 3");
    rig.ask(thread, "@model", "model: large low");
    assert_eq!(launch(&rig)["cwd"], real(&rig, "work"));
}

#[test]
fn a_command_is_checked_whole_against_the_agent_that_it_targets() {
    let (rig, thread) = talking(&format!(
        "agents.claude.command = ['no-such-claude']\n\
         {OTHER}provider = 'local'\nproviders.local.models = ['tiny']"
    ));
    let work = real(&rig, "work");
    let cases = [
        ("/agent nobody", "no agent `nobody`. Choices: "),
        ("/agent ClaudeCode", "`no-such-claude` was not found"),
        ("/agent other large", "no model `large`. Choices: `tiny`"),
        (&format!("/agent other {work} tiny ultra"), "no reasoning level `ultra`. Choices: `low`, `high`"),
        (&format!("/agent other {work}/nowhere tiny"), "is not a directory"),
        ("/agent other tiny low extra", "Usage: `/agent"),
    ];
    assert_refused(&rig, thread, &cases);
}

#[test]
fn a_path_must_exist_and_lie_under_a_root_once_its_symlinks_are_resolved() {
    let (mut rig, thread) = talking("");
    rig.write("work/sub/file", "");
    rig.write("work-too/file", "");
    std::os::unix::fs::symlink(rig.path("home"), rig.path("work/link")).unwrap();
    let work = real(&rig, "work");
    let cases = [
        ("/path sub", "is not absolute"),
        ("/path ~", "is outside this project"),
        (&format!("/path {work}/link"), "is outside this project"),
        (&format!("/path {work}/../home"), "is outside this project"),
        (&format!("/path {work}-too"), "is outside this project"),
        (&format!("/path {work}/sub/file"), "is not a directory"),
        (&format!("/path {work}/missing"), "is not a directory"),
    ];
    assert_refused(&rig, thread, &cases);

    rig.ask(thread, &format!("/path {work}/sub"), "Conversation 2");
    rig.restart();
    rig.ask(thread, "/new", "Conversation 3");
    rig.ask(thread, "here", "echo: here");
    assert_eq!(launch(&rig)["cwd"], format!("{work}/sub"));
    rig.ask(thread, "/path reset", &format!("`{work}`"));
}

#[test]
fn a_deleted_directory_is_mended_from_the_thread_and_the_message_is_kept() {
    let (rig, thread) = talking("");
    rig.write("work/sub/file", "");
    rig.ask(thread, &format!("/path {}", real(&rig, "work/sub")), "Conversation 2");
    std::fs::remove_dir_all(rig.path("work/sub")).unwrap();
    rig.ask(thread, "kept", "does not exist. Restore it, or choose another with `/path`");
    rig.ask(thread, "/path reset", "Conversation 3");
    rig.ask(thread, "/continue", "echo: kept");
}
