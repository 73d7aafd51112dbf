//! Changing what has yet to run.

use super::*;

#[test]
fn entries_are_listed_and_dropped_for_good() {
    let (mut rig, thread) = busy("");
    rig.ask(thread, "/queue", "The queue is empty");
    rig.say_each(thread, &["one", "two", "three"]);
    rig.ask(thread, "/queue", "1. one\n2. two\n3. three");
    let cases = [
        ("/queue drop 4", "The queue holds 3"),
        ("/queue drop 0", "The queue holds 3"),
        ("/queue drop two", "Usage: `/queue"),
    ];
    assert_refused(&rig, thread, &cases);
    rig.ask(thread, "/queue drop 2", "Took 1 message out");
    rig.restart();
    rig.ask(thread, "/queue", "1. one\n2. three");
    rig.ask(thread, "/queue clear", "Took 2 messages out");
    rig.write("work/go", "");
    rig.ask(thread, "four", "echo: four");
    assert_eq!(rig.prompts()[1..], ["four"]);
}

#[test]
fn editing_or_deleting_a_message_counts_only_while_it_is_queued() {
    let (mut rig, thread) = busy("");
    let [edited, deleted] = ["frist", "never mind"].map(|text| rig.discord.say(thread, text));
    rig.discord.edit(edited, "first");
    rig.discord.delete(deleted);
    rig.reply(thread, "Took 1 message out");
    rig.restart();
    rig.write("work/go", "");
    rig.reply(thread, "echo: first");

    rig.discord.edit(edited, "too late");
    rig.discord.delete(edited);
    rig.ask(thread, "last", "echo: last");
    assert_eq!(rig.prompts()[1..], ["first", "last"]);
    assert_eq!(rig.replies(thread).iter().filter(|reply| reply.content.contains("Took")).count(), 1);
}

#[test]
fn an_edit_or_a_deletion_while_the_bridge_is_down_counts_too() {
    let (mut rig, thread) = busy("");
    let [edited, deleted, _] = ["frist", "never mind", "second"].map(|text| rig.discord.say(thread, text));
    rig.ask(thread, "/queue", "3. second");
    rig.kill();
    rig.discord.edit(edited, "first");
    rig.discord.delete(deleted);
    rig.write("work/go", "");
    rig.start();
    rig.reply(thread, "echo: second");
    assert_eq!(rig.prompts()[1..], ["first", "second"]);
}

#[test]
fn a_steer_that_came_back_can_be_edited_and_is_not_taken_for_deleted() {
    let (mut rig, thread) = busy("");
    rig.write("agent/reject-steers", "");
    rig.discord.slash(thread, "steer", &[("text", "left")]);
    let typed = rig.discord.say(thread, "/steer rihgt");
    rig.reply(thread, "so it is queued: rihgt");
    rig.discord.edit(typed, "/steer right");
    rig.ask(thread, "/queue", "1. left\n2. right");
    rig.restart();
    rig.write("work/go", "");
    rig.reply(thread, "echo: right");
    assert_eq!(rig.prompts()[1..], ["left", "right"]);
}
