use super::*;

const WORKTREES: &str = "projects = [{ worktree = true }]";

#[test]
fn a_task_goes_from_mention_to_merged() {
    let rig = repository(WORKTREES);
    let thread = rig.begin("echo one > a");
    rig.ask(thread, "/commit Add a\n\nBecause.", "Add a");
    rig.turn(thread, "echo two > b");
    rig.shell("echo new > kept.txt; git commit -qam meanwhile");
    let card = rig.ask(thread, "/merge", "into `main`?");
    assert!(card.content.contains("2 commits, 2 files, +2 −0: `a`, `b`"), "{card:?}");
    assert_eq!(rig.shell("ls"), "kept.txt\n");
    rig.click(&card, "Merge");
    rig.click(&card, "Merge");
    rig.reply(thread, "Merged");
    assert_eq!(
        rig.shell("git status --short; cat a b kept.txt; git rev-list --count HEAD"),
        "one\ntwo\nnew\n5\n"
    );
    assert_eq!(rig.shell(&format!("git -C {} status --short", rig.worktree(thread).display())), "");
    rig.ask(thread, "/merge", "nothing to merge");
}

#[test]
fn a_conflict_or_a_dirty_target_changes_nothing_and_offers_the_agent() {
    let rig = repository(WORKTREES);
    let thread = rig.begin("echo ours > kept.txt");
    let state = || {
        rig.shell(&format!(
            "git show-ref; git status --short; git -C {} status --short",
            rig.worktree(thread).display()
        ))
    };
    for (meanwhile, problem, prompt) in [
        ("echo theirs > kept.txt", "has uncommitted changes", "must not change it"),
        ("git commit -qam theirs", "conflicts with", "resolve the conflicts"),
    ] {
        rig.shell(meanwhile);
        let before = state();
        let card = rig.ask(thread, "/merge", problem);
        assert_eq!(state(), before);
        rig.click(&card, "Ask the agent");
        rig.reply(thread, prompt);
    }
}

#[test]
fn what_is_merged_is_what_was_shown() {
    let rig = repository(WORKTREES);
    let thread = rig.begin("touch a");
    let card = rig.ask(thread, "/merge", "into `main`?");
    rig.turn(thread, "touch b");
    rig.wait_retired(&card);
    rig.ask(thread, "/merge", "`a`, `b`");
    rig.shell("git commit -q --allow-empty -m meanwhile");
    rig.ask(thread, "/continue", "main has moved");
    assert_eq!(rig.shell("ls"), "kept.txt\n");
}

#[test]
fn a_crash_in_the_middle_never_merges_twice() {
    let mut rig = repository(WORKTREES);
    let thread = rig.begin("touch a");
    rig.shell("git commit -q --allow-empty -m meanwhile");
    rig.trap("git", "--ff-only");
    rig.click(&rig.ask(thread, "/merge", "into `main`?"), "Merge");
    rig.spring();
    rig.reply(thread, "Merged");
    assert_eq!(rig.shell("git rev-list --merges --count HEAD"), "1\n");
}

#[test]
fn in_a_shared_checkout_a_commit_takes_only_the_threads_files() {
    let rig = repository("");
    rig.shell("touch staged; git add staged; echo mine > mine");
    let thread = rig.begin("rm kept.txt; touch '*'");
    rig.ask(thread, "/commit", "Tidy up");
    assert_eq!(rig.shell("git status --short"), "A  staged\n?? mine\n");
    rig.ask(thread, "/merge", "nothing to merge");
    rig.shell("git remote add origin ../nowhere");
    rig.ask(thread, "/pr", "needs a branch of its own");
}

/// Stands in for a code forge's tool, and like the forge would take a second pull request.
const GH: &str = r#"#!/bin/sh
case $2 in
list) if [ -e "$TEST_ROOT/requests" ]; then echo '[{"url":"https://forge.test/acme/shop/pull/1"}]'; else echo '[]'; fi ;;
create) echo "$*" >> "$TEST_ROOT/requests"; echo https://forge.test/acme/shop/pull/1 ;;
esac"#;

#[test]
fn a_pull_request_is_opened_once_and_without_the_tool_there_is_a_link() {
    let mut rig = repository(WORKTREES);
    rig.shell("git init -q --bare ../forge; git remote add origin git@forge.test:acme/shop.git; git remote set-url --push origin $TEST_ROOT/forge");
    let thread = rig.begin("touch a");
    rig.provide_program("bin", "gh", "#!/bin/sh\necho 'not logged in' >&2; exit 1");
    let link =
        rig.ask(thread, "/pr", &format!("https://forge.test/acme/shop/compare/main...threadkeeper/{thread}"));
    assert!(link.content.contains("not logged in"), "{link:?}");
    assert_eq!(
        rig.shell(&format!("git -C ../forge ls-tree --name-only threadkeeper/{thread}")),
        "a\nkept.txt\n"
    );

    rig.write("bin/gh", GH);
    rig.trap("gh", "create");
    rig.discord.say(thread, "/pr Add a");
    rig.spring();
    rig.reply(thread, "shop/pull/1");
    let request = format!(
        "pr create --head=threadkeeper/{thread} --base=main --title=Add a --body=Add a --repo=https://forge.test/acme/shop\n"
    );
    assert_eq!(rig.read("requests"), request);
}

#[test]
fn files_that_may_be_a_persons_are_asked_about_and_so_is_a_branch_that_others_have() {
    let rig = repository("");
    rig.shell("touch notes; git init -q --bare ../forge; git remote add origin ../forge; git switch -qc develop; git push -q origin develop");
    let thread = rig.discord.mention(CHANNEL, "/commit");
    assert!(rig.reply(thread, "Nothing was committed").content.contains("`notes`"));
    rig.turn(thread, "touch a");
    let card = rig.ask(thread, "/pr", "Nothing was pushed");
    assert_eq!(rig.shell("git rev-list --count HEAD"), "1\n");
    rig.click(&card, "Push");
    rig.reply(thread, "hooks were not run");
    assert_eq!(rig.shell("git -C ../forge ls-tree --name-only develop"), "a\nkept.txt\n");
    rig.ask(thread, "/commit", "changed them: `notes`");

    let fork = rig.ask(thread, "/fork", "Forked").content.split(['#', '>']).nth(1).unwrap().parse().unwrap();
    rig.reply(fork, "from turn 1");
    rig.click(&rig.ask(fork, "/commit", "`notes`"), "Commit");
    rig.reply(fork, "is committed");
}

#[test]
fn a_file_that_a_turn_has_untracked_stays_out_of_the_commit() {
    let rig = repository("");
    let thread = rig.begin("git rm -q --cached kept.txt; echo kept.txt > .gitignore; echo secret > kept.txt");
    rig.ask(thread, "/commit", "is committed");
    assert_eq!(rig.shell("git ls-tree --name-only HEAD; git status --short"), ".gitignore\n");
}

#[test]
fn a_repositorys_own_filter_is_applied_once_each_way() {
    let rig = repository(WORKTREES);
    rig.shell("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done; echo 'vault filter=rot' > .gitattributes");
    rig.shell("echo secret > vault; git add .; git commit -qm vault");
    let thread = rig.begin("echo more >> vault");
    rig.click(&rig.ask(thread, "/merge", "into `main`?"), "Merge");
    rig.reply(thread, "Merged");
    assert_eq!(rig.shell("cat vault; git show main:vault"), "secret\nmore\nfrperg\nzber\n");
}

#[test]
fn nothing_is_merged_over_an_untracked_file_under_a_rebase_or_without_a_submodules_work() {
    let rig = repository(WORKTREES);
    rig.provide_submodule();
    let thread = rig.begin("touch a");
    rig.shell("touch a");
    rig.ask(thread, "/merge", "has uncommitted changes");
    rig.shell("rm a; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD");
    rig.click(&rig.ask(thread, "/merge", "into `main`?"), "Merge");
    rig.reply(thread, "Could not merge");
    rig.shell("git rebase --abort");
    rig.turn(thread, "cd lib; git commit -q --allow-empty -m mine; git tag v2");
    for command in ["/merge", "/commit", "/worktree remove"] {
        rig.ask(thread, command, "work that exists nowhere else");
    }
}
