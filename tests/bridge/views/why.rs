//! What became of one message, asked in the thread and at the command line.

use super::{column, paused};
use crate::support::*;

const MENU: &str = "What became of this?";

fn told(rig: &Rig, message: u64) -> Vec<String> {
    column(&rig.json(&["why", &message.to_string()]), "text")
}

#[test]
fn a_message_is_followed_from_the_queue_to_its_answer_however_it_is_asked_about() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@wait go");
    rig.wait_events(thread, "ToolStarted", 1);
    let [_, message] = ["ahead", "**mine** @everyone"].map(|text| rig.discord.say(thread, text));
    let waiting = rig.ask(thread, "/why", "Now: it is number 2 in the queue.");
    assert!(waiting.content.contains(r"\*\*mine\*\*") && waiting.pinged.is_empty(), "{waiting:?}");
    assert_eq!(told(&rig, thread).pop().unwrap(), "Now: the agent is working on it.");

    rig.write("work/go", "");
    let answer = rig.reply(thread, "echo: **mine").id;
    rig.wait_state(thread, "idle");
    assert_eq!(
        told(&rig, message),
        [
            "Admitted, and safe on disk: “**mine** @everyone”",
            "Queued behind “@wait go” and 1 more.",
            "Sent to scripted as turn 3.",
            "The turn finished.",
            "Answered.",
        ]
    );
    let link = format!("https://discord.com/channels/{GUILD}/{thread}/{answer}");
    let answered = format!("Answered. {link}");
    rig.reply_after(thread, rig.discord.draft(thread, "/why").reply_to(message).send(), &answered);
    for target in [message, answer] {
        assert!(rig.discord.message_command(target, MENU).wait_reply(&answered).ephemeral());
    }
    assert!(rig.run(&["why", &link]).ends_with(&format!("Answered.  {link}\n")));
    rig.discord.message_command(thread, MENU).wait_reply("The turn finished, after 1 tool.");
    assert_eq!(rig.prompts().len(), 3);
}

#[test]
fn a_pause_and_its_decision_are_told() {
    let (rig, thread) = paused();
    let admitted = rig.wait_events(thread, "MessageAdmitted", 3);
    let [cut, queued] =
        [1, 2].map(|index| admitted[index]["entry"]["origin"]["id"].as_str().unwrap().parse().unwrap());
    assert!(told(&rig, cut).pop().unwrap().starts_with("Now: it is paused"));
    assert_eq!(told(&rig, queued).pop().unwrap(), "Now: it is number 1 in the queue, behind a paused turn.");

    rig.write("work/go", "");
    rig.discord.delete(queued);
    let command = rig.discord.say(thread, "/retry");
    rig.reply(thread, "finished\n-#");
    rig.wait_state(thread, "idle");
    assert_eq!(
        told(&rig, cut)[1..],
        [
            "Sent to scripted as turn 2.",
            "The turn was interrupted, with its outcome unknown.",
            "It was decided to run it again.",
            "Sent to scripted as turn 3.",
            "The turn finished, after 2 tools.",
            "Answered.",
        ]
    );
    assert_eq!(told(&rig, queued).pop().unwrap(), "Taken out of the queue.");
    assert_eq!(told(&rig, command), ["Handled by the bridge itself. It never went to an agent."]);
}

#[test]
fn answers_steers_and_strangers_each_have_their_own_story() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@approve true\n@wait go");
    rig.reply(thread, "Allow");
    assert_eq!(told(&rig, thread).pop().unwrap(), "Now: the agent waits for the answer to its question.");
    let stranger = rig.discord.draft(thread, "let me in").author(4242).send();
    let [yes, steer] = ["yes", "/steer faster"].map(|text| rig.discord.say(thread, text));
    wait_until("the steer to arrive", || rig.read("agent/frames.jsonl").contains("faster").then_some(()));
    rig.write("work/go", "");
    rig.wait_state(thread, "idle");

    assert!(told(&rig, stranger)[0].starts_with("It was read, and will not run"));
    assert_eq!(told(&rig, yes), ["Taken as the answer to the agent's question."]);
    assert_eq!(
        told(&rig, steer)[1..],
        [
            "Offered to the running turn 1.",
            "The turn took it in.",
            "The turn finished, after 2 tools.",
            "Answered."
        ]
    );
}

#[test]
fn one_thread_is_told_nothing_of_another() {
    let rig = Rig::serving("");
    let direct = rig.discord.dm(OWNER);
    let private = rig.discord.say(direct, "a private matter");
    let answer = rig.reply(direct, "echo:").id;
    rig.wait_state(direct, "idle");
    rig.ask(direct, "/why", &format!("https://discord.com/channels/@me/{direct}/{answer}"));

    let thread = rig.thread("hello");
    rig.ask(thread, &format!("/why {private}"), "belongs to another thread");
    rig.discord
        .slash(CHANNEL, "why", &[("message", &private.to_string())])
        .wait_reply("belongs to another thread");
    // Nor does a link to the answer, which names its own channel, bring anything across.
    rig.ask(thread, &format!("/why https://discord.com/channels/@me/{direct}/{answer}"), "no record of it");
    assert!(rig.replies(thread).iter().all(|reply| !reply.content.contains("private matter")));
    rig.ask(thread, "/why 7", "no record of it");
    rig.ask(thread, "/why not", "Reply to a message");
}
