//! `/worktree`, `/diff` and `/handoff`, with the real git.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;

#[track_caller]
fn git(dir: &Path, args: &str) -> String {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(dir);
    let output =
        command.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args.split(' ')).output();
    let output = output.unwrap();
    assert!(output.status.success(), "git {args}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// Where the thread's next turn runs.
#[track_caller]
fn workplace(rig: &Rig, thread: u64) -> PathBuf {
    rig.ask(thread, "where", "echo: where");
    launch(rig)["cwd"].as_str().unwrap().into()
}

#[test]
fn a_worktree_is_the_threads_own_and_stays_so() {
    let (mut rig, thread) = talking(OTHER);
    rig.provide_repository();
    rig.ask(thread, "/worktree fix/login", "Conversation 2");
    rig.restart();
    rig.ask(thread, "@sh echo new > kept.txt", "Done");
    let worktree = workplace(&rig, thread);
    assert_eq!(git(&worktree, "status --short --branch"), "## fix/login\n M kept.txt");
    assert_eq!(rig.read("work/kept.txt"), "old\n");

    for command in ["/new", "/agent other", "/worktree fix/login"] {
        rig.ask(thread, command, "is new");
        assert_eq!(workplace(&rig, thread), worktree);
    }
    for (command, branch) in
        [("/worktree", &*format!("threadkeeper/{thread}")), ("/worktree default", "default")]
    {
        rig.ask(thread, command, "is new");
        assert_eq!(git(&workplace(&rig, thread), "branch --show-current"), branch);
    }
}

#[test]
fn a_worktree_that_was_deleted_can_be_made_again() {
    let (rig, thread) = talking("");
    rig.provide_repository();
    rig.ask(thread, "/worktree", "Conversation 2");
    let worktree = workplace(&rig, thread);
    fs::remove_dir_all(&worktree).unwrap();
    rig.ask(thread, "/worktree", "Conversation 3");
    assert!(worktree.join("kept.txt").exists());
}

#[test]
fn what_git_cannot_do_changes_nothing() {
    let (rig, thread) = talking("");
    assert_refused(&rig, thread, &[("/worktree", "not a git repository"), ("/diff", "not a git repository")]);
    rig.provide_repository();
    let cases = [
        ("/worktree --force", "not a valid branch name"),
        ("/worktree ../out", "not a valid branch name"),
        ("/worktree main", "is already"),
        ("/worktree a b", "Usage: `/worktree"),
    ];
    assert_refused(&rig, thread, &cases);
    assert_eq!(git(&rig.path("work"), "worktree list").lines().count(), 1);
}

#[test]
fn a_project_can_give_every_thread_a_worktree_and_never_falls_back_to_the_shared_checkout() {
    let rig = Rig::serving("projects = [{ worktree = true }]");
    let early = rig.discord.mention(CHANNEL, "too early");
    rig.reply(early, "not a git repository");
    rig.reply(early, "will not run unless");
    assert!(rig.agent_calls("started").is_empty());

    rig.provide_repository();
    rig.ask(early, "/worktree", "Conversation 2");
    rig.ask(early, "/continue", "echo: too early");
    let first = workplace(&rig, early);
    let second = workplace(&rig, rig.thread("hello"));
    assert!(first != second && second.starts_with(real(&rig, "data")), "{first:?} {second:?}");
}

#[test]
fn a_diff_is_a_summary_and_a_patch_that_applies() {
    let (rig, thread) = talking("");
    rig.provide_repository();
    rig.ask(thread, "/diff", "has changed nothing");
    rig.write("work/kept.txt", b"caf\xe9\n");
    rig.write("work/新.txt", "added\n");
    let reply = rig.ask(thread, "/diff", "2 files changed");
    assert!(reply.content.contains("新.txt"), "{reply:?}");
    assert_eq!(git(&rig.path("work"), "diff --cached --name-only --ita-visible-in-index"), "");

    rig.write("changes.diff", &reply.files[0].bytes);
    git(&rig.path("work"), "apply --reverse ../changes.diff");
    assert_eq!(git(&rig.path("work"), "status --short"), "");

    rig.write("work/large.txt", "a line of a large file\n".repeat(400_000));
    assert!(rig.ask(thread, "/diff", "too large to attach").content.contains("large.txt"));
}

#[test]
fn handoff_prints_a_command_that_a_shell_reads_as_meant() {
    let (rig, thread) = talking("agents.opencode.command = ['${TEST_ROOT}/opencode', '${TEST_ROOT}/agent']");
    assert_refused(&rig, thread, &[("/handoff", "I do not know how")]);
    let (_, agent) = rig.env.iter().find(|(name, _)| name == "TEST_AGENT").unwrap();
    std::os::unix::fs::symlink(agent, rig.path("opencode")).unwrap();
    rig.write("work/it's $HOME/file", "");
    let dir = real(&rig, "work/it's $HOME");
    rig.ask(thread, &format!("/agent opencode \"{dir}\""), "Conversation 2");
    rig.ask(thread, "/handoff", "has not reached the agent");
    rig.ask(thread, "hello", "echo: hello");

    let reply = rig.ask(thread, "/handoff", "```sh");
    let words = shlex::split(reply.content.lines().nth(2).unwrap()).unwrap();
    let (program, session) = (
        rig.path("opencode"),
        rig.wait_events(thread, "SessionAssigned", 2)[1]["session"].as_str().unwrap().to_owned(),
    );
    assert_eq!(words, ["cd", &dir, "&&", program.to_str().unwrap(), "--session", &session]);
}

#[test]
fn handoff_names_a_variable_and_does_not_print_its_value() {
    let mut rig = Rig::new("");
    rig.env.push(("KEY".into(), "hunter2".into()));
    rig.start();
    let thread = rig.thread("hello");
    rig.configure("agents.scripted = { protocol = 'claude', command = ['claude', '--key=${KEY}', '$x'] }");
    rig.ask(thread, "/config reload", "was reloaded");
    let reply = rig.ask(thread, "/handoff", "```sh").content;
    assert!(reply.contains(r#"&& claude "--key=${KEY}" '$x' --resume "#), "{reply}");
}

#[test]
fn a_patch_that_holds_the_bots_token_is_not_attached() {
    let (rig, thread) = talking("");
    rig.provide_repository();
    rig.write("work/.env", format!("DISCORD_TOKEN={TOKEN}\n"));
    let reply = rig.ask(thread, "/diff", "1 file changed");
    assert!(reply.files.is_empty() && reply.content.contains("holds the bot's token"), "{reply:?}");
}

#[test]
fn a_worktree_of_one_repository_is_not_passed_off_as_anothers() {
    let (rig, thread) = talking("projects = [{ allowed_roots = ['home'] }]");
    rig.provide_repository();
    rig.ask(thread, "/worktree", "Conversation 2");
    git(&rig.path("."), "clone work home/other");
    rig.ask(thread, "/path ~/other", "Conversation 3");
    assert_refused(&rig, thread, &[("/worktree", "of another repository")]);
    rig.ask(thread, "/worktree second", "Conversation 4");
}

#[test]
fn a_branch_that_only_a_remote_has_is_checked_out_and_not_begun_afresh() {
    let (rig, thread) = talking("");
    rig.provide_repository();
    git(&rig.path("."), "clone work theirs");
    for args in ["switch -c fix/login", "commit --allow-empty -m theirs"] {
        git(&rig.path("theirs"), args);
    }
    git(&rig.path("work"), "remote add -f origin ../theirs");
    rig.ask(thread, "/worktree fix/login", "Conversation 2");
    assert_eq!(git(&workplace(&rig, thread), "status --short --branch"), "## fix/login...origin/fix/login");
}
