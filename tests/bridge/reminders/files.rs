//! `send_file`.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::mcp::Tools;
use super::*;

#[test]
fn a_file_from_the_working_directory_arrives_as_it_was_at_the_call() {
    let scene = Scene::new("");
    let (mut tools, bytes) = (Tools::of(&scene), [0, 159, 146, 150]);
    scene.write("work/out/chart.png", bytes);
    symlink("out/chart.png", scene.path("work/latest.png")).unwrap();

    let outage = scene.discord.inject(Fault::status(503).on("POST", "/messages"));
    tools.call("send_file", json!({ "path": "latest.png", "caption": "**Sales**, @everyone" }));
    tools.call("send_file", json!({ "path": scene.path("work/out/chart.png") }));
    scene.write("work/out/chart.png", "overwritten");
    outage.clear();

    let first = scene.reply(scene.thread, "📎 `latest.png`\n**Sales**");
    assert!(first.pinged.is_empty());
    for (post, name) in [(first, "latest.png"), (scene.reply(scene.thread, "`chart.png`"), "chart.png")] {
        assert_eq!((post.files[0].name.as_str(), &*post.files[0].bytes), (name, &bytes[..]));
    }
    assert!(!scene.read("agent/frames.jsonl").contains(TOKEN));
}

#[test]
fn nothing_but_a_regular_file_inside_the_working_directory_is_sent() {
    let scene = Scene::new("limits.attachment_mib = 1\nsandbox.hidden = ['work/key']");
    let mut tools = Tools::of(&scene);
    scene.write("work/key", "private");
    scene.write("work-other/private.txt", "private");
    scene.write("work/large.bin", vec![1; (1 << 20) + 1]);
    scene.write("work/.env", format!("DISCORD_TOKEN={TOKEN}"));
    symlink("../work-other/private.txt", scene.path("work/link.txt")).unwrap();
    symlink("../work-other", scene.path("work/linked")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(scene.path("work/pipe")).status().unwrap().success());

    for (path, expected) in [
        ("../work-other/private.txt", "outside the working directory"),
        (scene.path("work-other/private.txt").to_str().unwrap(), "outside the working directory"),
        ("link.txt", "outside the working directory"),
        ("linked/private.txt", "outside the working directory"),
        ("key", "the sandbox hides it"),
        ("missing.txt", "No such file"),
        (".", "not a regular file"),
        ("pipe", "not a regular file"),
        ("large.bin", "larger than 1 MiB"),
        (".env", "the bot's token"),
    ] {
        tools.assert_refused("send_file", json!({ "path": path }), expected);
    }
    scene.say("anything?", "echo: anything?");
    assert!(scene.replies(scene.thread).iter().all(|reply| reply.files.is_empty()));
}

#[test]
fn the_journal_is_not_sent_from_a_working_directory_that_holds_it() {
    let scene = Scene::new("data_dir = 'work/state'");
    Tools::of(&scene).assert_refused("send_file", json!({ "path": "state/bridge.lock" }), "own files");
}

#[test]
fn a_file_that_discord_refuses_leaves_its_text_and_a_note_and_blocks_nothing() {
    let scene = Scene::new("");
    scene.write("work/video.mp4", "large");
    scene.discord.inject(Fault::status(413).on("POST", "/messages").containing("The demo").times(1));
    Tools::of(&scene).call("send_file", json!({ "path": "video.mp4", "caption": "The demo" }));
    scene.reply(scene.thread, "Could not upload video.mp4");
    assert!(scene.reply(scene.thread, "The demo").files.is_empty());
    scene.say("next", "echo: next");
}
