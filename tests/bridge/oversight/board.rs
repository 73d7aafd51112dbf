use super::*;

#[test]
fn it_lists_what_needs_a_person_first_and_only_what_the_asker_can_read() {
    let mut rig = Rig::serving(TWO_PEOPLE);
    let idle = rig.thread("hello");
    let [running, failed, asking, paused] = ["@wait go", "@fail broken", "@approve true", "@exit 3"]
        .map(|text| rig.discord.mention(CHANNEL, text));
    let private = private_thread(&rig, "@approve true");
    for (thread, state) in [(running, "running"), (asking, "asking"), (paused, "paused"), (private, "asking")]
    {
        rig.wait_state(thread, state);
    }
    rig.reply(failed, "broken");
    rig.wait_events(running, "ToolStarted", 1);
    rig.restart();
    let threads = |board: Message| -> Vec<u64> {
        board
            .content
            .split("<#")
            .skip(1)
            .map(|rest| rest.split('>').next().unwrap().parse().unwrap())
            .collect()
    };
    let public = [asking, paused, failed, running];
    assert_eq!(
        threads(rig.discord.acting_as(FRIEND).slash(CHANNEL, "status", &[]).wait_reply("Running (1)")),
        public
    );
    assert_eq!(threads(rig.ask(idle, "/board", "Waiting for an answer (1)")), public);
    assert!(
        threads(rig.discord.slash(idle, "board", &[]).wait_reply("Waiting for an answer (2)"))
            .contains(&private)
    );
}

#[test]
fn a_pinned_board_is_one_message_that_keeps_itself_current_across_a_crash() {
    let mut rig = Rig::serving("");
    rig.discord.slash(CHANNEL, "board", &[("action", "pin")]).wait_reply("pin it yourself");
    let board = rig.reply(CHANNEL, "Nothing is running");
    let threads = [0; 3].map(|_| rig.discord.mention(CHANNEL, "@approve true"));
    threads.iter().for_each(|thread| _ = rig.wait_state(*thread, "asking"));
    rig.restart();
    let edited = rig.reply(CHANNEL, "Waiting for an answer (3)");
    assert!(edited.id == board.id && edited.edits <= 3, "{edited:?}");
    rig.discord.slash(CHANNEL, "board", &[("action", "unpin")]).wait_reply("no pinned board");
    assert!(rig.discord.message(board.id).is_none());
}

#[test]
fn the_overview_speaks_chinese() {
    let rig = Rig::serving("language = 'zh-CN'");
    let thread = rig.discord.mention(CHANNEL, &using(1, 2));
    rig.reply(thread, "counted");
    for command in ["/board", "/usage", "/search counted", "/help", "/run true", "/deny", "/web"] {
        let reply = rig.ask(thread, command, "").content;
        assert!(reply.chars().any(|c| ('\u{4e00}'..'\u{a000}').contains(&c)), "{command}: {reply}");
        rig.wait_state(thread, "idle");
    }
}

#[test]
fn a_name_is_the_threads_too() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.say(thread, "/name Fix the cart");
    rig.discord
        .wait_for("the new name", |discord| discord.channel(thread).filter(|it| it.name == "Fix the cart"));
}

#[test]
fn a_script_opens_one_thread_however_often_it_tries() {
    let mut rig = Rig::serving("");
    let send =
        ["send", "--new", &CHANNEL.to_string(), "--key", "run 7", "the build failed"].map(str::to_owned);
    let send = send.each_ref().map(String::as_str);
    let thread: u64 =
        rig.run(&send).trim_start_matches("Queued in thread ").trim_end_matches(['.', '\n']).parse().unwrap();
    rig.reply(thread, "echo: the build failed");
    rig.restart();
    assert!(rig.run(&send).starts_with("Not queued again"));
    assert_eq!((rig.discord.threads(CHANNEL).len(), rig.prompts().len()), (1, 1));
    assert!(rig.run_failing(&["send", "--new", &thread.to_string(), "x"]).contains("no text channel"));
}

#[test]
fn the_unit_can_be_printed_and_nothing_is_installed() {
    let rig = Rig::new("");
    let unit = rig.run(&["service", "install", "--print"]);
    assert!(unit.contains("serve") && !unit.contains(TOKEN) && !rig.path("home/.config").exists(), "{unit}");
}
