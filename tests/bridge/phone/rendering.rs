//! Answers as they arrive. The double rejects whatever breaks one of Discord's limits.

use super::*;

/// The messages that an answer of `text` becomes.
fn rendered(rig: &Rig, text: &str) -> Vec<Message> {
    rig.write("work/answer", text);
    let thread = rig.discord.mention(CHANNEL, "@cat answer");
    rig.reply(thread, "-# scripted");
    rig.wait_state(thread, "idle");
    assert_eq!(notifications(rig, thread).len(), 1);
    rig.replies(thread)
}

#[test]
fn long_code_is_split_into_balanced_blocks_and_nothing_is_lost() {
    let rig = Rig::serving("");
    let code: String = (0..250).map(|number| format!("let family_{number} = \"👨‍👩‍👧\";\n")).collect();
    let chunks = rendered(&rig, &format!("```rust\n{code}{}", "x".repeat(3000)));
    let mut joined = String::new();
    for chunk in chunks.iter().filter(|chunk| !chunk.content.starts_with("-# ")) {
        assert!(chunk.content.encode_utf16().count() <= 2000);
        let (block, after) = chunk.content.strip_prefix("```rust\n").unwrap().split_once("\n```").unwrap();
        assert!(after.is_empty() || after.starts_with("\n-# scripted"), "{after}");
        joined += block;
    }
    assert_eq!(joined.replace('\n', ""), code.replace('\n', "") + &"x".repeat(3000));
}

#[test]
fn tables_fit_a_narrow_screen_unless_they_are_in_a_fence() {
    let rig = Rig::serving("");
    let narrow = "| a | b |\n|---|---|\n| 1 | 22 |";
    let wide = format!("| Name | Note |\n|---|---|\n| cache | {} |", "slow ".repeat(12).trim());
    let text = &rendered(&rig, &format!("{narrow}\n\nand\n\n{wide}\n\n```\n{narrow}\n```"))[0].content;
    let (tables, _) = text.split_once(&format!("```\n{narrow}\n```")).expect("the fenced one is untouched");
    assert!(
        tables.contains("1  22") && tables.contains("**Note:** slow slow") && !tables.contains('|'),
        "{tables}"
    );
}

#[test]
fn of_a_very_long_answer_the_beginning_is_posted_and_the_whole_attached() {
    let rig = Rig::serving("");
    let text = "一行字 and more\n".repeat(1300) + "the end";
    let [first, _, last] = &rendered(&rig, &text)[..] else { panic!("not three messages") };
    assert!(text.starts_with(&first.content));
    assert_eq!(last.files[0].text(), text);
}

#[test]
fn a_refused_file_costs_neither_the_text_nor_later_replies() {
    let rig = Rig::serving("");
    rig.discord.inject(Fault::status(413).on("POST", "/messages").containing("is attached").times(1));
    let replies = rendered(&rig, &"word ".repeat(4000));
    let [_, _, text, note, ..] = &replies[..] else { panic!("{replies:?}") };
    assert!(text.content.contains("-# scripted") && text.files.is_empty());
    assert!(note.content.contains("Could not upload message.md"), "{note:?}");
    rig.ask(note.channel, "next", "echo: next");
}

#[test]
fn no_answer_tool_line_name_or_edit_pings_anyone() {
    let rig = Rig::serving("");
    let shout = "@everyone @here <@&500> <@71>";
    // From a script, since a person's mentions reach the agent as names.
    let thread = rig.thread("hello");
    rig.run(&[
        "send",
        &thread.to_string(),
        &format!("@sh : {shout} '`'\n@say {shout}\n@wait go\n@say {shout}"),
    ]);
    let is_streamed = |message: &Message| is_progress(message) && message.content.ends_with(shout);
    let card = rig.discord.wait_for("the preview", |it| it.replies(thread).into_iter().find(is_streamed));
    assert!(card.content.contains(&format!("✓ `` : {shout} '`' ``")), "{card:?}");
    rig.say_each(thread, &[&format!("hi {shout}"), &format!("/name **{shout}"), "/queue"]);
    rig.reply(thread, "1. ");
    rig.write("work/go", "");
    rig.wait_events(thread, "TurnFinished", 3);
    rig.wait_state(thread, "idle");
    for message in [rig.discord.replies(thread), rig.discord.deleted(thread)].concat() {
        assert!(message.pinged.is_empty(), "{message:?}");
    }
}
