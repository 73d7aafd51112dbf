use super::*;

#[test]
fn an_answer_says_what_its_turn_changed_and_names_the_project_and_branch() {
    let rig = repository("");
    let thread = rig.begin("true");
    assert!(rig.replies(thread)[0].components.is_empty());
    let answer = rig.turn(thread, "echo new > kept.txt; seq 2 > added.txt");
    assert!(
        answer.content.contains("Turn 2 changed 2 files, +3 −1") && answer.content.contains("shop (main)"),
        "{answer:?}"
    );
    assert_eq!((rig.replies(thread).len(), answer.edits), (2, 0));
    rig.press(&answer, "Diff", "+new");
    rig.press(&answer, "Undo", "✓");
    rig.reply(thread, "Undid turn 2");
    rig.press(&answer, "Undo", "no such turn");
    assert_eq!(rig.shell("git status --short"), "");
}

#[test]
fn a_second_thread_waits_for_the_checkout_even_across_a_crash() {
    let mut rig = repository("");
    let first = rig.discord.mention(CHANNEL, "@wait ../agent/go\n@sh echo first >> order");
    rig.wait_events(first, "ToolStarted", 1);
    let second = rig.discord.mention(CHANNEL, "@sh echo second >> order");
    let card = rig.reply(second, &format!("Waiting for <#{first}>"));
    assert!(card.button("Use a worktree").is_some() && card.button("Run here now").is_some());
    rig.restart();
    rig.wait_events(first, "TurnResumed", 1);
    rig.ask(second, "/status", "Conversation 1");
    rig.write("agent/go", "");
    rig.reply(second, "Turn 1 changed 1 file, +1 −0");
    assert_eq!(rig.read("work/order"), "first\nsecond\n");
}

#[test]
fn a_thread_that_waits_can_move_run_at_once_or_stop_and_a_read_only_one_does_not_wait() {
    let rig = repository("");
    let first = rig.discord.mention(CHANNEL, "@wait ../agent/go");
    rig.wait_events(first, "ToolStarted", 1);
    let waiting = |name: &str| {
        let thread = rig.discord.mention(CHANNEL, &format!("@sh touch {name}"));
        (thread, rig.reply(thread, "Waiting for"))
    };
    let (moved, card) = waiting("moved");
    rig.click(&card, "Use a worktree");
    rig.reply(moved, "changed 1 file");
    assert!(rig.worktree(moved).join("moved").exists());

    let (stopped, _) = waiting("stopped");
    rig.ask(stopped, "/stop", "Stopped");
    let (here, card) = waiting("here");
    rig.click(&card, "Run here now");
    rig.reply(here, "changed 1 file");
    rig.reply(rig.discord.mention(CHANNEL, "/mode plan\nlook"), "echo: [mode: plan]");
    assert_eq!(rig.shell("git status --short"), "?? here\n");
}

#[test]
fn a_project_can_let_turns_run_together_and_go_without_checkpoints() {
    let rig = repository("projects = [{ concurrent_turns = true, checkpoints = false }]");
    rig.wait_events(rig.discord.mention(CHANNEL, "@wait ../agent/go"), "ToolStarted", 1);
    let thread = rig.begin("touch new");
    rig.ask(thread, "/undo", "Turn 1 has no checkpoint");
    assert!(!rig.path("data/checkpoints").exists());
}

#[test]
fn after_power_loss_the_pause_names_the_files_and_offers_undo() {
    let mut rig = repository("");
    let thread = rig.discord.mention(CHANNEL, "@sh echo half > kept.txt\n@wait never");
    rig.wait_events(thread, "ToolStarted", 2);
    rig.kill_everything();
    rig.start();
    let pause = rig.reply(thread, "Paused");
    assert!(pause.content.contains("1 file, +1 −1: `kept.txt`"), "{pause:?}");
    rig.click(&pause, "Undo");
    rig.reply(thread, "Undid turn 1");
    rig.wait_retired(&pause);
    rig.wait_state(thread, "idle");
    assert_eq!(rig.read("work/kept.txt"), "old\n");
}

#[test]
fn a_turn_without_a_checkpoint_runs_and_says_so() {
    let rig = repository("");
    rig.write("data/checkpoints", "in the way");
    let thread = rig.begin("touch new");
    rig.reply(thread, "This turn cannot be undone");
    rig.ask(thread, "/undo", "Turn 1 has no checkpoint");
}

#[test]
fn checkpoints_leave_the_repository_alone_and_run_nothing_of_its() {
    let rig = repository("sandbox.enabled = false");
    rig.write("work/.gitattributes", "* filter=trap text eol=crlf\n");
    rig.shell(
        "git config filter.trap.clean 'touch ../sprung; cat'; git config core.fsmonitor 'touch ../sprung'",
    );
    let state = || rig.shell("find .git -type f | sort | xargs cksum");
    let before = state();
    let thread = rig.begin("printf 'a\\r\\nb\\n' > mixed");
    rig.turn(thread, "rm mixed");
    rig.ask(thread, "/undo", "Undid");
    assert_eq!(
        (rig.read("work/mixed"), state(), rig.path("sprung").exists()),
        ("a\r\nb\n".into(), before, false)
    );
}

#[test]
fn forgetting_a_thread_takes_its_files_out_of_the_store_and_leaves_the_others() {
    let rig = repository("");
    let (secretive, other) = (rig.begin("echo hunter2 > secret"), rig.thread("hello"));
    rig.run(&["journal", "forget", "--force", &other.to_string()]);
    let stored = || {
        rig.shell(
            "git --git-dir ../data/checkpoints/* cat-file --batch-all-objects --batch | tr -cd '[:print:]'",
        )
    };
    assert!(stored().contains("hunter2"));
    rig.turn(secretive, "rm secret");
    let other = rig.begin("echo new > kept.txt");
    rig.run(&["journal", "forget", "--force", &secretive.to_string()]);
    assert!(!stored().contains("hunter2"));
    rig.ask(other, "/undo", "Restored `kept.txt`");
}
