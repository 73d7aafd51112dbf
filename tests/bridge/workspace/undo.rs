use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn undo_and_redo_take_files_and_conversation_together_and_keep_a_persons_edits() {
    let mut rig = repository("");
    let thread = rig.begin("echo one > a");
    rig.turn(thread, "echo two > a; mkdir -p deep/er; echo two > deep/er/b; rm kept.txt; ln -s a link");
    rig.turn(thread, "chmod +x a; echo three > c");
    rig.write("work/mine", "mine");
    rig.restart();
    let undone = rig.ask(thread, "/undo ２", "Undid turns 2 to 3").content;
    assert!(undone.contains("Restored 5 files") && undone.contains("given a recap"), "{undone}");
    assert_eq!(rig.shell("ls -F; cat a"), "a\nkept.txt\nmine\none\n");

    rig.restart();
    rig.ask(thread, "/redo", "Redid turns 2 to 3");
    assert_eq!(rig.shell("ls -F; cat a"), "a*\nc\ndeep/\nlink@\nmine\ntwo\n");
    rig.ask(thread, "@recall", "echo three");
    rig.ask(thread, "/undo 3", "Undid turns 2 to 4");
    rig.ask(thread, "next", "echo: ");
    let prompt = rig.prompts().pop().unwrap();
    assert!(prompt.contains("echo one") && !prompt.contains("two"), "{prompt}");
    rig.ask(thread, "/redo", "nothing to redo");
    rig.ask(thread, "/undo 9", "Only 2 can be undone");
}

#[test]
fn a_file_that_was_edited_since_is_named_and_overwritten_only_when_asked() {
    let rig = repository("");
    let thread = rig.begin("echo agent > kept.txt; touch other");
    rig.write("work/kept.txt", "mine\n");
    let card = rig.ask(thread, "/undo\ntry again", "have been edited since");
    assert!(card.content.contains("`kept.txt`") && !card.content.contains("other"), "{card:?}");
    rig.reply(thread, "to follow an undo that did not happen");
    assert_eq!(rig.shell("cat kept.txt other"), "mine\n");
    rig.click(&card, "Overwrite");
    rig.reply(thread, "Undid turn 1");
    assert_eq!(rig.shell("ls; cat kept.txt"), "kept.txt\nold\n");
    rig.ask(thread, "/redo", "Redid");
    assert_eq!(rig.read("work/kept.txt"), "mine\n");
}

#[test]
fn a_directory_that_took_the_place_of_a_file_is_not_overwritten() {
    let rig = repository("");
    let thread = rig.begin("rm kept.txt");
    rig.write("work/kept.txt/mine", "mine");
    rig.ask(thread, "/undo", "`kept.txt/mine`");
    assert_eq!(rig.read("work/kept.txt/mine"), "mine");
}

#[test]
fn what_a_checkpoint_cannot_hold_is_named_and_never_deleted() {
    let rig = repository("");
    rig.shell("echo .env > .gitignore; echo key > .env; echo a > forced.log; echo '*.log' > .git/info/exclude; git add -f forced.log");
    rig.shell("echo old > private; chmod 600 private");
    let thread = rig.begin(
        "truncate -s 40M large; rm .gitignore; echo b > forced.log; echo new > private; touch build.log",
    );
    rig.reply(thread, "never undone: `large`");
    let undone = rig.ask(thread, "/undo", "Undid").content;
    assert!(undone.contains("just edited: `.env`, `large`"), "{undone}");
    assert_eq!(
        rig.shell("cat .env forced.log private; ls *.log large"),
        "key\na\nold\nbuild.log\nforced.log\nlarge\n"
    );
    assert_eq!(rig.path("work/private").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_turn_that_destroys_the_repository_can_still_be_undone() {
    let rig = repository("sandbox.enabled = false");
    let thread = rig.begin("rm -rf .git kept.txt");
    rig.ask(thread, "/undo", "Restored `kept.txt`");
    assert_eq!(rig.read("work/kept.txt"), "old\n");
}

#[test]
fn a_running_turn_is_not_undone_and_a_button_undoes_no_more_than_its_turn() {
    let rig = repository("");
    let thread = rig.begin("touch a");
    rig.discord.say(thread, "@wait ../agent/go");
    rig.wait_events(thread, "ToolStarted", 2);
    rig.ask(thread, "/undo", "in use just now");
    rig.ask(thread, "/stop", "Stopped");
    rig.press(&rig.reply(thread, "Turn 1 changed"), "Undo", "`/undo 2`");
    assert!(rig.path("work/a").exists());
}

#[test]
fn an_undo_that_a_crash_cut_short_is_finished_and_told_once() {
    let mut rig = repository("sandbox.enabled = false");
    let thread = rig.begin("echo new > kept.txt; touch added");
    rig.trap("git", "checkout-index");
    rig.discord.say(thread, "/undo");
    rig.spring();
    rig.reply(thread, "Undid turn 1");
    rig.wait_state(thread, "idle");
    assert_eq!((rig.shell("git status --short"), rig.replies(thread).len()), (String::new(), 2));
}

#[test]
fn overwriting_covers_only_the_files_that_were_named() {
    let rig = repository("");
    let thread = rig.begin("touch a b");
    rig.write("work/a", "mine");
    let card = rig.ask(thread, "/undo", "edited since");
    rig.write("work/b", "mine");
    rig.click(&card, "Overwrite");
    rig.reply_after(thread, card.id, "overwritten: `a`, `b`");
    assert_eq!(rig.read("work/b"), "mine");
}

#[test]
fn a_turn_that_ended_long_before_the_bridge_came_back_is_undone_only_after_asking() {
    let mut rig = Rig::new("");
    let clock = crate::reminders::clock::Clock::install(&mut rig);
    rig.provide_repository();
    rig.start();
    let thread = rig.discord.mention(CHANNEL, "@wait ../agent/go\n@sh touch a");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.kill();
    rig.write("agent/go", "");
    wait_until("the turn's end", || {
        (!rig.shell("grep -rl end_turn ../data/threads || true").is_empty()).then_some(())
    });
    rig.write("work/notes", "mine");
    clock.advance(120);
    rig.start();
    rig.reply(thread, "changed 2 files");
    rig.ask(thread, "/undo", "overwritten: `a`, `notes`");
    assert_eq!(rig.read("work/notes"), "mine");
}

#[test]
fn however_many_files_are_in_question_each_is_shown_before_it_is_overwritten() {
    let rig = repository("");
    let thread = rig.begin("touch $(seq 100 250)");
    rig.shell("for file in $(seq 100 249); do echo mine > $file; done");
    let card = rig.ask(thread, "/undo", "edited since");
    rig.write("work/250", "mine");
    rig.click(&card, "Overwrite");
    let list = rig.reply_after(thread, card.id, "these 151 files");
    assert!(list.files[0].bytes.ends_with(b"249\n250"));
    assert_eq!(rig.read("work/250"), "mine");
}
