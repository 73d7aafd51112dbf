//! What the agent writes for a person reaches the thread.

use crate::support::*;

fn with_findings() -> Rig {
    let rig = Rig::serving("");
    rig.write("work/findings", (1..=30).map(|number| format!("- finding {number}\n")).collect::<String>());
    rig
}

fn all_said(rig: &Rig, thread: u64) -> String {
    rig.replies(thread).iter().map(|reply| reply.content.clone() + "\n").collect()
}

#[test]
fn findings_before_a_tool_call_stay_and_an_aside_does_not() {
    let rig = with_findings();
    let thread = rig.discord.mention(CHANNEL, "@say Looking.\n@sh true\n@cat findings\n@sh true\n@say Done.");
    rig.reply(thread, "Done.");
    let said = all_said(&rig, thread);
    assert_eq!((said.matches("finding 30").count(), said.contains("Looking.")), (1, false), "{said}");
}

#[test]
fn what_leads_up_to_a_question_can_be_read_while_it_is_open_and_is_said_once() {
    let mut rig = with_findings();
    let thread = rig.discord.mention(CHANNEL, "@cat findings\n@approve true");
    let card = rig.reply(thread, "Allow this command?");
    assert!(rig.reply(thread, "finding 30").id < card.id);
    rig.restart();
    rig.click(&card, "Allow once");
    rig.reply(thread, "decision: allow_once");
    assert_eq!(all_said(&rig, thread).matches("finding 30").count(), 1);

    let card =
        rig.ask(thread, "@say Two ways.\n@ask {\"a\":{\"type\":\"string\",\"title\":\"Which?\"}}", "Which?");
    assert!(rig.reply(thread, "Two ways.").id < card.id);
}

#[test]
fn what_an_agent_has_written_outlives_it() {
    let rig = with_findings();
    let thread = rig.discord.mention(CHANNEL, "@cat findings\n@sh true\n@exit 3");
    rig.wait_state(thread, "paused");
    rig.reply(thread, "finding 30");
}

#[test]
fn an_answer_that_is_cut_says_so() {
    let rig = Rig::serving("");
    rig.write("work/huge", "word ".repeat(230_000));
    let thread = rig.discord.mention(CHANNEL, "@cat huge");
    assert!(rig.reply(thread, "it was cut").files[0].text().ends_with("cut at 1 MiB]"));
}

#[test]
fn images_links_and_embedded_files_are_attached_or_named() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(
        CHANNEL,
        r#"@block {"type":"image","mimeType":"image/png","data":"cGl4ZWxz"}
@block {"type":"resource","resource":{"uri":"file:///tmp/report.csv","text":"a,b"}}
@block {"type":"resource_link","name":"the docs","uri":"https://example.com/docs"}
@say See [parser.rs](/home/me/shop/parser.rs:12)."#,
    );
    assert!(rig.reply(thread, "See `parser.rs:12`.").content.contains("https://example.com/docs"));
    let files: Vec<_> = rig.replies(thread).into_iter().flat_map(|reply| reply.files).collect();
    let files: Vec<_> = files.iter().map(|file| format!("{}: {}", file.name, file.text())).collect();
    assert_eq!(files, ["image.png: pixels", "report.csv: a,b"]);
}

#[test]
fn a_result_without_its_stop_reason_fails_the_turn() {
    let rig = Rig::serving("");
    rig.reply(rig.discord.mention(CHANNEL, "@result {}"), "cannot be read");
}

#[test]
fn a_full_context_names_the_ways_out() {
    let rig = Rig::serving("");
    let said = rig.reply(rig.discord.mention(CHANNEL, "@fail prompt is too long"), "no longer fits").content;
    assert!(said.contains("/compact") && said.contains("/new"), "{said}");
}
