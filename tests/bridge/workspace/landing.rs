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
