//! What Discord refuses arrives in another form, or somebody is told.

use crate::support::*;

fn filter(word: &str, code: u32) -> Fault {
    Fault::code(400, code).on("POST", "/messages").containing(word)
}

#[test]
fn a_text_that_a_filter_refuses_comes_as_a_file_in_its_place() {
    for code in [200_000, 240_000] {
        let rig = Rig::serving("");
        rig.write("work/long", ["first ".repeat(300), "evil ".repeat(380), "last ".repeat(300)].join("\n\n"));
        rig.discord.inject(filter("evil", code));
        let thread = rig.discord.mention(CHANNEL, "@cat long");
        rig.reply(thread, "last");
        let [_, stand_in, _] = &rig.replies(thread)[..] else { panic!("{:?}", rig.headlines(thread)) };
        assert!(stand_in.files[0].text().starts_with("evil"));
    }
}

#[test]
fn a_text_that_is_refused_in_every_form_is_said_to_be_missing() {
    let rig = Rig::serving("");
    rig.discord.inject(filter("echo", 200_000));
    rig.discord.inject(Fault::status(413).with_files());
    rig.reply(rig.discord.mention(CHANNEL, "hello"), "A message is missing here");
}

#[test]
fn no_turn_waits_on_a_card_that_was_refused() {
    let rig = Rig::serving("");
    rig.discord.inject(filter("evil", 240_000));
    let thread = rig.thread("hello");
    rig.ask(thread, "@approve echo evil", "decision: reject_once");
    rig.ask(thread, r#"@ask {"a":{"type":"string","title":"evil?"}}"#, "answer: ");
    assert_eq!(rig.headlines(thread).iter().filter(|line| line.contains("it was denied")).count(), 2);
}

#[test]
fn where_files_are_refused_the_end_of_a_long_answer_is_still_shown() {
    let rig = Rig::serving("");
    let words: Vec<_> = (0..2500).map(|number| format!("w{number:04}.")).collect();
    rig.write("work/long", words.join(" "));
    rig.discord.inject(Fault::status(413).with_files());
    let thread = rig.discord.mention(CHANNEL, "@cat long");
    rig.reply(thread, "w2499.");
    let shown: Vec<_> = rig.replies(thread).into_iter().map(|reply| reply.content).collect();
    assert!(shown.join(" ").split_whitespace().filter(|word| words.contains(&word.to_string())).eq(&words));
}

#[test]
fn the_author_of_a_locked_thread_is_told_in_private_and_once() {
    let rig = Rig::serving("");
    rig.write("work/long", "word ".repeat(1000));
    let thread = rig.discord.mention(CHANNEL, "@wait go\n@cat long");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.discord.lock(thread);
    rig.write("work/go", "");
    rig.wait_events(thread, "TurnFinished", 1);
    rig.wait_state(thread, "idle");
    let [told] = &rig.replies(rig.discord.dm(OWNER))[..] else { panic!("not once") };
    assert!(told.content.contains("Thread is locked") && told.content.contains(&format!("<#{thread}>")));
    rig.discord.unlock(thread);
    rig.ask(thread, "/history", "word word");
    rig.reply(thread, "something is missing above");
}

#[test]
fn a_passing_error_is_retried_whatever_its_status() {
    let rig = Rig::serving("");
    let fault = rig.discord.inject(Fault::code(403, 40333).on("POST", "/messages").times(1));
    let thread = rig.thread("hello");
    assert_eq!((fault.hits(), rig.headlines(thread)), (1, vec!["echo: hello".into()]));
}

/// Each word is shown once, in a message or in a file, unless the thread or its author hears of a loss.
#[test]
fn under_random_refusals_each_word_is_shown_once_or_its_loss_is_said() {
    let rig = Rig::serving("display.mode = 'quiet'");
    let (thread, direct) = (rig.thread("hello"), rig.discord.dm(OWNER));
    let (mut whole, mut said) = (0, 0);
    for seed in 0..30 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let words: Vec<_> =
            (0..dice.choice([5, 400, 2000, 6000]).unwrap()).map(|it| format!("s{seed}w{it}.")).collect();
        rig.write("work/answer", words.join(" "));
        for _ in 0..dice.usize(..4) {
            let fault = match dice.u8(..6) {
                0 => Fault::status(413).with_files(),
                1 => Fault::code(400, 240_000).containing(dice.choice(&words).unwrap()),
                2 => Fault::code(400, 200_000).skip(dice.usize(..4)).times(dice.usize(1..4)),
                3 => Fault::code(403, 160_005).skip(dice.usize(..4)),
                4 => Fault::code(403, 40333).skip(dice.usize(..4)).times(1),
                _ => Fault::lose_response().skip(dice.usize(..4)).times(1),
            };
            rig.discord.inject(fault.on("POST", &format!("/{thread}/messages")));
        }
        let asked = rig.discord.say(thread, "@cat answer");
        rig.wait_events(thread, "TurnFinished", seed as usize + 2);
        rig.wait_state(thread, "idle");
        rig.discord.clear_faults();

        let posts: Vec<_> =
            [thread, direct].iter().flat_map(|it| rig.replies(*it)).filter(|it| it.id > asked).collect();
        let texts = |post: &Message| {
            post.files.iter().map(File::text).chain([post.content.clone()]).collect::<Vec<_>>()
        };
        let is_attached_whole = posts.iter().any(|post| {
            post.files.iter().any(|file| file.text() == words.join(" ") && file.name == "message.md")
        });
        let all = posts.iter().flat_map(texts).collect::<Vec<_>>().join(" ");
        let shown: Vec<_> =
            all.split_whitespace().filter(|word| word.starts_with(&format!("s{seed}w"))).collect();
        if is_attached_whole || shown == words {
            whole += 1;
        } else {
            assert!(
                shown.iter().collect::<std::collections::BTreeSet<_>>().len() == shown.len(),
                "seed {seed}: doubled"
            );
            let is_said =
                ["is missing here", "is left out here", "I cannot post"].iter().any(|it| all.contains(it));
            assert!(is_said, "seed {seed}: lost without a word");
            said += 1;
        }
    }
    assert!(whole > 5 && said > 3, "{whole} arrived whole, and {said} were said to be lost");
}

#[test]
fn a_refusal_that_meets_a_full_outbox_is_still_answered() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    rig.discord.inject(Fault::hang().on("POST", "/messages").containing("Agent: scripted"));
    (0..200).for_each(|_| _ = rig.discord.say(thread, "/status"));
    rig.ask(thread, "/modle", "Did you mean");
}
