//! However a question is settled, it is settled once, and its card says how.

use super::*;

/// The responses to its own requests that the agent got.
fn responses(rig: &Rig) -> usize {
    rig.read("agent/frames.jsonl").lines().filter(|frame| frame.contains("\"result\"")).count()
}

#[track_caller]
fn assert_stale(rig: &Rig, thread: u64, card: &Message) {
    assert!(rig.click(card, "Green").wait_reply("no longer open").ephemeral());
    rig.wait_state(thread, "idle");
    assert_eq!(rig.prompts().len(), 1);
}

#[test]
fn an_open_question_and_its_buttons_survive_a_kill_and_a_settled_one_stays_settled() {
    let mut rig = Rig::serving("");
    let (thread, card) = asked(&rig, COLOUR);
    rig.restart();
    rig.click(&card, "Red");
    assert_eq!(answer(&rig, thread), accepted(json!({ "colour": "Red" })));
    rig.restart();
    assert_stale(&rig, thread, &card);
    assert_eq!((responses(&rig), notifications(&rig, thread).len()), (1, 2));
}

#[test]
fn of_clicks_that_race_one_counts_and_the_others_are_told() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, COLOUR);
    let clicks = ["Red", "Red", "Green"].map(|label| rig.click(&card, label));
    let colour = answer(&rig, thread)["content"]["colour"].as_str().unwrap().to_owned();
    let told = || clicks.iter().flat_map(Interaction::messages).filter(Message::ephemeral).count();
    rig.discord.wait_for("two explanations", |_| (told() == 2).then_some(()));
    assert!(rig.wait_retired(&card).content.ends_with(&format!("✅ {colour} — <@{OWNER}>")));
    assert_eq!(responses(&rig), 1);
}

#[test]
fn a_click_that_races_a_typed_answer_delivers_one_answer() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, COLOUR);
    let click = rig.click(&card, "Red");
    rig.discord.say(thread, "green");
    // The loser is never dropped in silence.
    match answer(&rig, thread)["content"]["colour"].as_str().unwrap() {
        "Red" => rig.reply(thread, "echo: green"),
        _ => click.wait_reply("no longer open"),
    };
    assert_eq!(responses(&rig), 1);
}

#[test]
fn the_card_is_edited_through_the_click_or_else_as_a_message() {
    let rig = Rig::serving("display.mode = 'quiet'");
    let edits =
        || rig.discord.requests().into_iter().filter(|it| it.method == "PATCH" && it.status == Some(200));
    for route in ["/webhooks/", "/channels/"] {
        let (_, card) = asked(&rig, COLOUR);
        rig.click(&card, "Red");
        rig.wait_retired(&card);
        rig.discord.wait_for(route, |_| edits().next_back().filter(|edit| edit.path.starts_with(route)));
        rig.discord.inject(Fault::status(401).on("PATCH", "/webhooks/"));
    }
    assert_eq!(edits().count(), 2);
}

#[test]
fn an_edit_that_a_kill_cut_off_is_made_after_it() {
    let mut rig = Rig::serving("display.mode = 'quiet'");
    let (thread, card) = asked(&rig, COLOUR);
    let stuck = rig.discord.inject(Fault::hang().on("PATCH", "/"));
    rig.click(&card, "Red");
    stuck.wait_hit();
    rig.kill();
    stuck.clear();
    rig.start();
    assert!(rig.wait_retired(&card).content.ends_with(&format!("✅ Red — <@{OWNER}>")));
    assert_eq!((answer(&rig, thread), responses(&rig)), (accepted(json!({ "colour": "Red" })), 1));
}

#[test]
fn on_expiry_the_agent_is_told_that_nobody_answered() {
    let rig = Rig::serving("questions.ttl = '1s'");
    let (thread, card) = asked(&rig, COLOUR);
    assert_eq!(answer(&rig, thread), json!({ "action": "cancel" }));
    let expired = rig.wait_retired(&card).content;
    assert!(expired.contains("⌛ Expired") && !expired.contains("Or type"), "{expired}");
    assert_stale(&rig, thread, &card);
}

#[test]
fn a_question_can_wait_without_limit() {
    let rig = Rig::serving("questions.ttl = 'never'");
    let (thread, card) = asked(&rig, COLOUR);
    assert!(!card.content.contains("Expires"));
    assert!(rig.wait_events(thread, "QuestionAsked", 1)[0]["expires"].is_null());
}

#[test]
fn a_stop_closes_the_question() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, COLOUR);
    rig.ask(thread, "/stop", "Stopped");
    assert!(rig.wait_retired(&card).content.ends_with("No longer open."));
    assert_stale(&rig, thread, &card);
}

#[test]
fn the_loss_of_the_agent_closes_the_question() {
    let mut rig = Rig::serving("");
    let (thread, card) = asked(&rig, COLOUR);
    rig.kill_everything();
    rig.start();
    assert!(rig.wait_retired(&card).content.ends_with("No longer open."));
    rig.click(&card, "Red").wait_reply("no longer open");
    rig.wait_state(thread, "paused");
}

#[test]
fn a_newer_question_replaces_it_and_takes_no_click_meant_for_it() {
    let rig = Rig::serving("");
    let (thread, old) = asked(&rig, &format!("{}\n{COLOUR}", COLOUR.replace("@ask", "@ask-aside")));
    assert!(rig.wait_retired(&old).content.ends_with("Replaced by a newer question."));
    let new = rig.reply_after(thread, old.id, "Which colour?");
    rig.click(&old, "Red").wait_reply("no longer open");
    rig.click(&new, "Green");
    assert_eq!(answer(&rig, thread), accepted(json!({ "colour": "Green" })));
}

#[test]
fn ids_and_values_that_were_never_offered_answer_nothing() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, COLOUR);
    let part = card.components[0].custom_id.strip_suffix(":o0").unwrap();
    for id in [
        format!("{part}:o3"),
        format!("{part}:o01"),
        format!("{part}:o0:x"),
        format!("{part}1:o0"),
        "x".into(),
    ] {
        assert!(rig.discord.click(card.id, &id).wait_reply("That is no").ephemeral(), "{id}");
    }
    for values in [&["0", "1"][..], &["Red"], &[]] {
        assert!(rig.discord.select(card.id, part, values).wait_reply("That is no").ephemeral(), "{values:?}");
    }
    assert_eq!(responses(&rig), 0);
    rig.click(&card, "Green");
    assert_eq!(answer(&rig, thread), accepted(json!({ "colour": "Green" })));
}

#[test]
fn a_message_from_before_the_question_is_no_answer() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, &format!("@wait go\n{COLOUR}"));
    rig.wait_events(thread, "ToolStarted", 1);
    rig.discord.say(thread, "red");
    rig.write("work/go", "");
    rig.reply(thread, "Which colour?");
    rig.discord.say(thread, "green");
    assert_eq!(answer(&rig, thread), accepted(json!({ "colour": "Green" })));
    rig.reply(thread, "echo: red");
}
