use super::*;

#[test]
fn a_reason_denies_and_reaches_the_running_turn_however_it_is_given() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let by_button = |card: &Message| {
        let opener = rig.click(card, "Say why not…");
        opener.wait_ack();
        rig.discord.submit_modal(&opener, &["use make"]);
    };
    let typed = ["No, use make", "no：use make", "/deny use make"].map(|text| {
        let discord = &rig.discord;
        move |_: &Message| _ = discord.say(thread, text)
    });
    for (deny, count) in typed.iter().map(|it| it as &dyn Fn(&Message)).chain([&by_button as _]).zip(1..) {
        let card = rig.ask(thread, &format!("@approve touch ran\n@wait go{count}"), "Allow");
        deny(&card);
        assert!(rig.wait_retired(&card).content.ends_with(&format!("Denied: use make — <@{OWNER}>")));
        wait_until("the reason", || (rig.agent_calls("_session/steering").len() == count).then_some(()));
        rig.write(&format!("work/go{count}"), "");
        assert!(rig.reply_after(thread, card.id, "steered").content.contains("use make"));
    }
    assert!(!rig.path("work/ran").exists());
}

#[test]
fn stop_is_on_the_progress_card_says_who_pressed_it_and_stops_no_later_turn() {
    let rig = Rig::serving(TWO_PEOPLE);
    let thread = rig.discord.mention(CHANNEL, "@wait go");
    let card = rig.discord.wait_reply(thread, "Working");
    rig.discord.acting_as(FRIEND).click(card.id, &card.button("Stop").unwrap().custom_id);
    rig.reply(thread, &format!("— <@{FRIEND}>"));
    rig.discord.say(thread, "@wait go");
    rig.wait_events(thread, "ToolStarted", 2);
    rig.ask(thread, "/stop turn 1", "no longer open");
}

#[test]
fn only_the_answer_to_a_long_turn_pings_and_only_its_asker() {
    let rig = Rig::serving(&format!("{TWO_PEOPLE}display.ping_after = '1h'"));
    let thread = rig.thread("hello");
    assert_eq!(rig.reply(thread, "echo").pinged, []);
    rig.configure(&format!("{TWO_PEOPLE}display.ping_after = '1s'"));
    rig.ask(thread, "/config reload", "was reloaded");
    rig.discord.acting_as(FRIEND).say(thread, "@wait go\n@say finished");
    rig.discord.wait_reply(thread, "Working");
    rig.write("work/go", "");
    assert_eq!(rig.reply(thread, "finished").pinged, [Ping::User(FRIEND)]);
}

#[test]
fn run_is_for_admins_stays_in_the_sandbox_and_is_context_for_the_next_prompt() {
    let rig = Rig::serving(&format!("{TWO_PEOPLE}limits.run_timeout = '3s'"));
    let thread = rig.thread("hello");
    rig.reply_after(thread, rig.discord.acting_as(FRIEND).say(thread, "/run touch ran"), "Only an admin");
    let output = rig
        .ask(thread, "/run `echo “$((6 * 7))” $DISCORD_TOKEN; cat ../config.toml; exit 3`", "Exit status 3")
        .content;
    assert!(output.contains("42\n") && !output.contains("data_dir") && !output.contains(TOKEN), "{output}");
    rig.ask(thread, "why?", "why?");
    assert!(rig.prompts()[1].contains("42\n") && !rig.path("work/ran").exists());
    rig.say_each(thread, &["/run echo printed-$((1 + 1)); sleep 600", "and that?"]);
    rig.reply(thread, "run_timeout");
    rig.reply(thread, "and that?");
    assert!(rig.prompts()[2].contains("printed-2"));
}

#[test]
fn a_crash_ends_a_run_and_never_repeats_it() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.say(thread, "/run echo >> runs; sleep 600");
    rig.wait_file("work/runs");
    rig.restart();
    rig.reply(thread, "was not run again");
    rig.ask(thread, "again", "echo");
    assert_eq!(rig.read("work/runs"), "\n");
    wait_until("the command to end", || {
        rig.processes().iter().all(|it| !it.command.contains("sleep 600")).then_some(())
    });
}

#[test]
fn a_monitor_says_that_it_is_one_and_a_new_conversation_says_what_it_paused() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.ask(thread, "/remind in 1h water the plants", "water");
    assert!(
        rig.ask(thread, "/monitor every 1h watch the deploy", "watch the deploy")
            .content
            .to_lowercase()
            .contains("monitor")
    );
    let asked = rig.discord.say(thread, "/new");
    for prompt in ["water the plants", "watch the deploy"] {
        assert!(rig.reply_after(thread, asked, prompt).content.to_lowercase().contains("paused"));
    }
}
