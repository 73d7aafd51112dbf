//! `threadkeeper send`.

use super::*;

#[test]
fn a_key_admits_its_prompt_once_in_each_thread_even_across_a_crash() {
    let mut rig = Rig::serving("");
    let [first, second] = ["one", "two"].map(|text| rig.thread(text));
    let send = |rig: &Rig, thread: &str, text| rig.run(&["send", thread, text, "--key", "build-7"]);
    assert_eq!(send(&rig, &first.to_string(), "the build broke"), format!("Queued in thread {first}.\n"));
    rig.reply(first, "From a script: the build broke");
    rig.restart();

    let link = format!("https://discord.com/channels/{GUILD}/{first}");
    assert!(send(&rig, &link, "it broke, I said").starts_with("Not queued again"));
    send(&rig, &second.to_string(), "so did yours");
    rig.reply(second, "echo: so did yours");
    rig.ask(first, "done?", "echo: done?");
    assert_eq!(rig.prompts().iter().filter(|prompt| prompt.contains("broke")).count(), 1);
}

#[test]
fn without_a_key_each_prompt_queues_and_none_steers_or_is_a_command() {
    let scene = Scene::new("queue.busy_behavior = 'steer'\nqueue.max_length = 2");
    let thread = scene.thread.to_string();
    scene.occupy();
    scene.run(&["send", &thread, "/stop"]);
    scene.run(&["send", &thread, "/stop"]);
    let full = ["send", &thread, "third", "--key", "k"];
    assert!(scene.run_failing(&full).contains("queue"));

    scene.release();
    scene.wait_events(scene.thread, "TurnFinished", 4);
    // A refusal does not use its key up.
    scene.run(&full);
    scene.reply(scene.thread, "echo: third");
    assert_eq!((scene.count("free again"), scene.count("echo: Message: /stop")), (1, 2));
}

#[test]
fn bad_input_or_no_bridge_is_an_error_that_names_the_fix() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello").to_string();
    assert!(rig.run_failing(&["send", "424242", "hi"]).contains("threadkeeper sessions"));
    assert!(rig.run_failing(&["send", &thread, " "]).contains("empty"));
    assert!(rig.run_failing(&["send", &thread, "hi", "--key", ""]).contains("blank"));
    rig.kill();
    assert!(rig.run_failing(&["send", &thread, "hi", "--key", "k"]).contains("again with `--key k`"));
    assert_eq!(rig.prompts(), ["hello"]);
}
