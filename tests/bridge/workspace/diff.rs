use super::*;

#[test]
fn a_diff_has_all_that_the_thread_changed_committed_or_not_and_nothing_of_others() {
    let rig = repository("");
    rig.shell("git config diff.noprefix true; git config --global color.ui always; git config --global diff.external false");
    let thread = rig.begin("echo new > kept.txt; git commit -qam new");
    rig.begin("touch theirs");
    rig.turn(thread, "mkdir src; seq 3 > src/a");
    let reply = rig.ask(thread, "/diff", "2 files changed");
    assert!(
        reply.content.contains("```diff")
            && reply.content.contains("+new")
            && !reply.content.contains("theirs"),
        "{reply:?}"
    );
    rig.write("changes.diff", &reply.files[0].bytes);
    assert_eq!(rig.shell("git apply --reverse ../changes.diff; ls; cat kept.txt"), "kept.txt\ntheirs\nold\n");
}

#[test]
fn a_diff_can_be_of_a_path_or_of_a_turn() {
    let rig = repository("");
    let thread = rig.begin("echo new > kept.txt");
    rig.turn(thread, "mkdir src; seq 3 > src/a");
    for command in ["/diff src", "/diff ./src/", "/diff “src\\a”", "/diff turn", "/diff TURN #２"] {
        assert!(!rig.ask(thread, command, "+1\n+2\n+3").content.contains("kept"), "{command}");
    }
    assert!(!rig.ask(thread, "/diff turn 1", "+new").content.contains("src"));
    for (command, why) in [
        ("/diff docs", "nothing in `docs`"),
        ("/diff ../agent", "not in this"),
        ("/diff turn 9", "no such turn"),
    ] {
        rig.ask(thread, command, why);
    }
}

#[test]
fn a_diff_is_true_beside_a_nested_repository_in_a_sparse_checkout_and_within_a_submodule() {
    for checkpoints in [true, false] {
        let rig = repository(&format!("projects = [{{ checkpoints = {checkpoints} }}]"));
        rig.provide_submodule();
        rig.shell("mkdir in out; touch in/a out/b; git add .; git commit -m more; git sparse-checkout set --skip-checks in lib; git init -q empty");
        let thread = rig.begin("echo new > in/a; mkdir out; echo c > out/c; cd lib; echo changed > lib.txt; git commit -qam changed");
        let patch =
            String::from_utf8(rig.ask(thread, "/diff", "3 files changed").files[0].bytes.to_vec()).unwrap();
        let in_submodule = if checkpoints { "+++ b/lib/lib.txt" } else { "+Subproject commit" };
        assert!(
            ["+++ b/in/a", "+++ b/out/c", in_submodule].iter().all(|part| patch.contains(part)),
            "{patch}"
        );
        if checkpoints {
            rig.ask(thread, "/undo", "Restored 3 files");
            assert_eq!(rig.read("work/lib/lib.txt"), "lib\n");
        }
    }
}
