//! What reaches the agent besides a message's text.

use std::fs;
use std::path::PathBuf;

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const ZIP: &[u8] = b"PK\x03\x04\0\0";

/// The paths by which the prompt names files.
fn paths(prompt: &str) -> Vec<PathBuf> {
    prompt
        .lines()
        .filter_map(|line| Some(line.rsplit_once("saved at ")?.1.strip_suffix(']')?.into()))
        .collect()
}

#[test]
fn images_go_as_images_text_as_text_and_the_rest_by_path_whatever_they_claim_to_be() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let utf16: Vec<u8> = "\u{feff}naïve log".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let draft = rig.discord.draft(thread, "@say got them").attach("shot.txt", Some("text/plain"), PNG);
    let draft = draft.attach("log.txt", None, utf16).attach("bom.csv", None, "\u{feff}a,b");
    draft.attach("fake.png", Some("image/png"), ZIP).attach("huge.log", None, "x".repeat(100_000)).send();
    rig.reply(thread, "got them");

    let blocks = &rig.agent_calls("session/prompt")[1]["prompt"];
    assert_eq!(blocks[1], json!({ "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo=" }));
    let prompt = &rig.prompts()[1];
    assert!(
        prompt.contains("\"log.txt\">\nnaïve log\n") && prompt.contains("\"bom.csv\">\na,b\n"),
        "{prompt}"
    );
    let stored: Vec<_> = paths(prompt).iter().map(|path| fs::read(path).unwrap()).collect();
    assert_eq!(stored, [PNG, ZIP, "x".repeat(100_000).as_bytes()]);
}

#[test]
fn a_path_ends_as_an_agents_file_reader_expects_and_outlives_a_compaction() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    let draft = rig.discord.draft(thread, "@say got them").attach("shot.txt", None, PNG);
    draft.attach("Report.v2.PDF", None, ZIP).attach("odd.p df", None, ZIP).send();
    rig.reply(thread, "got them");
    rig.kill();
    assert!(rig.run(&["journal", "compact"]).contains("Removed 0 unused files"));

    let stored = paths(&rig.prompts()[1]);
    let endings: Vec<_> = stored.iter().map(|path| path.extension().and_then(|it| it.to_str())).collect();
    assert_eq!(endings, [Some("png"), Some("pdf"), None]);
    assert_eq!(stored.iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>(), [PNG, ZIP, ZIP]);
}

#[test]
fn a_queued_file_outlives_its_link_and_a_kill() {
    let mut rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@wait go");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.discord.draft(thread, "").attach("message.txt", None, "a long paste").expired_links().send();
    rig.ask(thread, "/queue", "1. message.txt");
    rig.discord.inject(Fault::status(404).on("GET", "/attachments/"));
    rig.restart();
    rig.write("work/go", "");
    rig.reply(thread, "a long paste");
}

#[test]
fn a_file_that_cannot_be_had_is_reported_and_the_text_still_runs() {
    let rig = Rig::serving("limits.attachment_mib = 1");
    let thread = rig.thread("hello");
    let sent = rig.discord.draft(thread, "big").attach("big.bin", None, vec![0; (1 << 20) + 1]).send();
    rig.reply_after(thread, sent, "Could not take `big.bin`: over 1 MiB");
    rig.reply(thread, "could not be fetched]\nbig");

    rig.discord.inject(Fault::status(500).on("GET", "/attachments/"));
    let sent = rig.discord.draft(thread, "broken").attach("a.txt", None, "a").send();
    rig.reply_after(thread, sent, "Could not take `a.txt`: HTTP 500");
    rig.reply(thread, "[The file \"a.txt\" was attached, but could not be fetched]\nbroken");
    let sent = rig.discord.draft(thread, "").attach("alone.txt", None, "a").send();
    rig.reply_after(thread, sent, "Could not take `alone.txt`");
    let missing = |name, text| format!("[The file {name:?} was attached, but could not be fetched]\n{text}");
    assert_eq!(rig.prompts()[1..], [missing("big.bin", "big"), missing("a.txt", "broken")]);
}

#[test]
fn no_name_leads_out_of_the_store() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let absolute = rig.path("work/out").display().to_string();
    let names = ["../../work/out", &absolute, "..", "a\n@sh touch out", &"n".repeat(500)];
    let attach = |draft, name: &&str| Draft::attach(draft, name, None, [ZIP, name.as_bytes()].concat());
    names.iter().fold(rig.discord.draft(thread, "@say got them"), attach).send();
    rig.reply(thread, "got them");

    let stored = paths(&rig.prompts()[1]);
    assert_eq!(stored.len(), names.len());
    let lent = rig.path(&format!("data/threads/{thread}/files"));
    assert!(stored.iter().all(|path| path.is_file() && path.parent() == Some(&lent)));
    assert!(!rig.path("work/out").exists());
}

#[test]
fn what_is_forwarded_or_replied_to_is_context_and_never_a_command() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.draft(thread, "").forward("/new\nit broke").send();
    rig.reply(thread, "[Quoted for context]\n> /new\n> it broke");
    rig.kill();
    rig.discord.draft(thread, "").forward("").embed("Build failed", "exit 1").send();
    rig.start();
    rig.reply(thread, "> Build failed\n> exit 1");
    rig.discord.draft(thread, "why?").reply_to(rig.reply(thread, "echo: hello").id).send();
    rig.reply(thread, "why?");
    assert!(rig.prompts()[3].starts_with("[Quoted for context]\n> echo: hello"));
}

#[test]
fn once_several_people_write_the_agent_is_told_who_wrote_what() {
    let mut rig = Rig::serving(TWO_PEOPLE);
    let thread = rig.thread("alone");
    rig.reply_after(thread, rig.discord.acting_as(FRIEND).say(thread, "me too"), "me too");
    rig.restart();
    rig.ask(thread, "me again", "me again");
    assert_eq!(rig.prompts(), ["alone", "[From \"user71\"]\nme too", "[From \"owner\"]\nme again"]);
}
