use super::*;

/// The thread that the latest fork of `thread` has opened.
fn forked(rig: &Rig, thread: u64) -> u64 {
    let told = rig.reply(thread, "Forked into <#").content;
    told.split(['#', '>']).nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_fork_has_that_turns_files_and_conversation_and_the_original_is_untouched() {
    let rig = repository("");
    let thread = rig.begin("echo one > a");
    rig.turn(thread, "echo two > a; git add .; git commit -qm two");
    rig.discord.say(thread, "/fork 1");
    let fork = forked(&rig, thread);
    rig.reply(fork, &format!("from turn 1 of <#{thread}>"));
    assert_eq!(rig.discord.channel(fork).unwrap().name, "Tidy up (fork 1)");
    rig.ask(fork, "go on\n@sh cat a > b; git log --format=%s >> b", "Done");
    let prompt = rig.prompts().pop().unwrap();
    assert!(prompt.contains("echo one") && !prompt.contains("two"), "{prompt}");
    assert_eq!(std::fs::read_to_string(rig.worktree(fork).join("b")).unwrap(), "one\nfirst\n");
    assert_eq!(rig.shell("git status --short; cat a"), "two\n");
    rig.ask(thread, "@recall", "echo two");
}

#[test]
fn a_crash_in_the_middle_of_a_fork_leaves_one_thread_and_one_worktree() {
    let mut rig = repository("sandbox.enabled = false");
    let thread = rig.begin("echo one > a");
    rig.trap("git", "worktree add");
    rig.discord.say(thread, "/fork");
    rig.wait_file("agent/sprung");
    rig.discord.expire_nonces();
    rig.spring();
    let fork = forked(&rig, thread);
    rig.reply(fork, "from turn 1");
    assert_eq!((rig.replies(CHANNEL).len(), rig.shell("git worktree list").lines().count()), (1, 2));
    assert!(rig.worktree(fork).join("a").exists());
}

#[test]
fn a_thread_in_a_worktree_of_its_own_can_be_forked() {
    let rig = repository("projects = [{ worktree = true }]");
    let thread = rig.begin("echo one > a; truncate -s 40M large");
    rig.ask(thread, "/fork", "not copied: `large`");
    assert!(rig.worktree(forked(&rig, thread)).join("a").exists());
}
