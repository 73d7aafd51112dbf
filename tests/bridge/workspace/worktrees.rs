use super::*;

#[test]
fn worktrees_have_plain_paths_and_are_listed_and_removed_with_their_work_kept() {
    let rig = repository("");
    let thread = rig.thread("hello");
    rig.ask(thread, "/worktree list", "has no worktree");
    rig.ask(thread, "/worktree remove", "has no worktree");
    rig.ask(thread, "/worktree fix/readme", "Conversation 2");
    rig.turn(thread, "pwd > where");
    assert!(!rig.ask(thread, "/worktree List", "`fix/readme`").content.contains('%'));
    let removed = rig.ask(thread, "/worktree remove", "on the branch `fix/readme`");
    rig.reply_after(thread, removed.id, "Conversation 3");
    assert!(rig.shell("git show fix/readme:where").contains("branch-fix-readme"));
    assert_eq!(
        rig.shell("git branch --format='%(refname:short)'; git worktree list | wc -l"),
        "fix/readme\nmain\n1\n"
    );
}

#[test]
fn a_worktree_has_its_base_its_submodules_its_copies_and_its_set_up() {
    let setup = "cat .env lib/lib.txt >> installed; touch $HOME/escaped; echo $DISCORD_TOKEN >> installed";
    let rig = repository(&format!(
        "projects = [{{ worktree = true, worktree_base = 'develop', worktree_copy = ['.env', 'absent'], worktree_setup = '{setup}' }}]"
    ));
    rig.provide_submodule();
    rig.shell("echo .env > .gitignore; echo key > .env; git add .; git commit -m ignore; git branch develop; git rm kept.txt; git commit -m later");
    let thread = rig.begin("cat installed kept.txt > seen");
    rig.turn(thread, "true");
    assert_eq!(std::fs::read_to_string(rig.worktree(thread).join("seen")).unwrap(), "key\nlib\n\nold\n");
    assert!(!rig.path("home/escaped").exists());
    rig.reply(thread, "changed 1 file");
    rig.ask(thread, "/merge", "into `develop`?");
    rig.ask(thread, "/continue", "Merged");
    assert_eq!(rig.shell("git show develop:installed"), "key\nlib\n\n");

    rig.turn(thread, "cd lib; git commit -q --allow-empty -m mine");
    rig.ask(thread, "/worktree remove", "work that exists nowhere else");
}

#[test]
fn a_set_up_that_fails_is_told_and_one_that_hangs_can_be_stopped() {
    let rig = repository(
        "projects = [{ worktree = true, worktree_setup = 'test -e ../../../../agent/fail || sleep 600; echo no lockfile; exit 1' }]",
    );
    let thread = rig.discord.mention(CHANNEL, "hello");
    wait_until("the set-up", || rig.processes().into_iter().find(|it| it.command.starts_with("sleep")));
    rig.ask(thread, "/stop", "Stopped");
    wait_until("its end", || rig.processes().iter().all(|it| !it.command.starts_with("sleep")).then_some(()));
    rig.write("agent/fail", "");
    rig.ask(thread, "again", "no lockfile");
    rig.reply(thread, "echo: again");
}

#[test]
fn the_worktree_of_a_deleted_thread_goes_with_the_retention_period_and_its_work_stays() {
    let rig = repository("projects = [{ worktree = true }]\njournal.retention = '1s'");
    let thread = rig.begin("echo only > copy");
    rig.discord.delete_channel(thread);
    wait_until("the space", || (!rig.path(&format!("data/worktrees/{thread}")).exists()).then_some(()));
    assert_eq!(
        rig.shell(&format!("git show threadkeeper/{thread}:copy; git worktree list | wc -l")),
        "only\n1\n"
    );
}

#[test]
fn a_repository_in_an_ignored_directory_keeps_its_worktree_and_models_can_be_listed_there() {
    let rig = repository("projects = [{ worktree = true }]");
    let thread = rig.begin(
        "echo out > .gitignore; git init -q out/deep; git -C out/deep commit -q --allow-empty -m only",
    );
    rig.ask(thread, "/model", "`large`");
    rig.ask(thread, "/worktree remove", "out/deep/ has work that exists nowhere else");
}
