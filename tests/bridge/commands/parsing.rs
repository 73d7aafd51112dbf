//! Which messages are commands, and how their arguments are read.

use super::*;

#[test]
fn a_typo_gets_the_nearest_command_and_a_path_is_a_prompt() {
    let (rig, thread) = talking("");
    assert_refused(&rig, thread, &[("/modle large", "Did you mean `/model`?"), ("/stpo", "`/stop`")]);
    for prompt in ["/etc/hosts is wrong", "/tmp is full", "/app is down"] {
        rig.ask(thread, prompt, &format!("echo: Message: {prompt}"));
    }
}

#[test]
fn names_ignore_case_and_arguments_take_any_whitespace_and_quotes() {
    let (rig, thread) = talking("");
    rig.ask(thread, "/MODEL\u{3000}“Large”\u{a0}\t'MAX'", "now `large` (max)");
    rig.write("work/two words/file", "");
    let dir = real(&rig, "work/two words");
    rig.ask(thread, &format!("/Agent SCRIPTED \"{dir}\" small"), &format!("`small` · build mode · `{dir}`"));
    rig.ask(thread, &format!("/dir {dir}"), "Conversation 3");
}

#[test]
fn words_that_would_be_lost_are_refused_but_never_hold_up_a_stop() {
    let (rig, thread) = busy("");
    let commands =
        ["/cancel and do this", "/compact the tests", "/continue carefully", "/unlock plan", "/steer"];
    assert_refused(&rig, thread, &commands.map(|command| (command, "Usage: `/")));
    let with_file = rig.discord.draft(thread, "/new").attach("notes.txt", None, "notes").send();
    rig.reply_after(thread, with_file, "cannot keep files");
    rig.ask(thread, "/stop please", "Stopped");
}

#[test]
fn with_nothing_to_act_on_a_command_says_so() {
    let (rig, thread) = talking("");
    let cases = [
        ("/stop", "Nothing is running"),
        ("/steer left", "No turn is running"),
        ("/continue", "Nothing is paused"),
        ("/retry", "Nothing is paused"),
        ("/skip", "Nothing is paused"),
    ];
    assert_refused(&rig, thread, &cases);
}

#[test]
fn help_the_slash_commands_and_the_manual_list_the_same_commands() {
    let (rig, thread) = talking("");
    let help = rig.ask(thread, "/help", "`/help`").content;
    assert!(help.len() < 1000 && help.lines().count() < 10, "it fits no phone's screen: {help}");
    let listed: Vec<_> = help
        .lines()
        .filter(|line| line.starts_with("**"))
        .flat_map(|line| line.split("`/").skip(1))
        .map(|name| name.trim_end_matches([' ', '`']))
        .collect();
    rig.ask(thread, "/help Changes", "`/undo [N]` ");

    let registered =
        rig.discord.wait_for("the commands", |it| Some(it.commands()).filter(|all| !all.is_empty()));
    let slash = registered.iter().filter(|command| command["type"] == 1);
    let mut names: Vec<_> = slash.map(|command| command["name"].as_str().unwrap()).collect();
    names.retain(|name| !["current", "dir", "session"].contains(name));
    assert_eq!(listed, names);
    for name in listed {
        assert!(include_str!("../../../docs/commands.md").contains(&format!("| `/{name}")), "{name}");
    }
}
