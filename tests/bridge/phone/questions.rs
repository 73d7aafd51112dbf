//! Questions in every shape.

use super::*;

fn choice(count: usize) -> Value {
    json!({ "title": "Which?", "enum": Vec::from_iter((1..=count).map(|number| format!("c{number}"))) })
}

#[test]
fn a_few_options_are_buttons_and_the_card_ends_up_showing_the_choice() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, COLOUR);
    assert!(card.content.starts_with("**Which colour?**\n`1` Red\n`2` Dark blue\n`3` Green\n-# Or type"));
    assert!(card.content.contains("Expires <t:"));
    assert_eq!((labels(&card), &card.pinged), (vec!["Red", "Dark blue", "Green"], &vec![Ping::User(OWNER)]));
    assert!(
        card.components[1].custom_id.starts_with("tk:ask:")
            && card.components[1].custom_id.ends_with(":q0:o1")
    );
    assert!(rig.agent_calls("session/prompt")[0].to_string().contains("ask with your question tool"));

    rig.click(&card, "Dark blue");
    assert_eq!(answer(&rig, thread), accepted(json!({ "colour": "Dark blue" })));
    let settled = rig.wait_retired(&card).content;
    assert!(settled.ends_with(&format!("`3` Green\n<@{OWNER}>\n✅ Dark blue — <@{OWNER}>")), "{settled}");
}

#[test]
fn more_than_five_options_or_several_answers_take_a_menu() {
    let rig = Rig::serving("");
    let form =
        json!({ "five": choice(5), "six": choice(6), "many": { "type": "array", "items": choice(3) } });
    let (thread, card) = asked(&rig, &format!("@ask {form}"));
    let rows: Vec<_> = card.components.iter().map(|control| (control.row, control.options.len())).collect();
    assert_eq!(rows, [(0, 0), (0, 0), (0, 0), (0, 0), (0, 0), (1, 6), (2, 3)]);

    let [.., six, many] = &card.components[..] else { unreachable!() };
    rig.discord.select(card.id, &many.custom_id, &["0", "2"]);
    let partly = wait_edit(&rig, &card, "✅ Q3: c1, c3");
    assert_eq!(partly.components.iter().position(|control| control.disabled), Some(6));
    rig.discord.select(card.id, &six.custom_id, &["5"]);
    rig.click(&card, "Q1: c5");
    assert_eq!(answer(&rig, thread), accepted(json!({ "five": "c5", "six": "c6", "many": ["c1", "c3"] })));
    assert_eq!(rig.wait_retired(&card).content.matches('✅').count(), 3);
}

#[test]
fn beyond_twenty_five_options_the_rest_can_be_typed() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, &format!("@ask {}", json!({ "one": choice(30) })));
    assert_eq!(card.menu().unwrap().options.len(), 25);
    assert!(card.content.contains("5 more, which can be typed"));
    rig.discord.say(thread, "C29");
    assert_eq!(answer(&rig, thread), accepted(json!({ "one": "c29" })));
}

#[test]
fn a_question_without_options_is_a_text_prompt_that_keeps_its_lines() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, r#"@ask {"name":{"title":"Name it","description":"Short\nNo spaces"}}"#);
    assert!(card.content.starts_with("**Name it**\nShort\nNo spaces\n-# Type your answer."), "{card:?}");
    assert!(card.components.is_empty());
    rig.ask(thread, "/status", "waiting for an answer");
    rig.discord.say(thread, "tk");
    assert_eq!(answer(&rig, thread), accepted(json!({ "name": "tk" })));
    wait_edit(&rig, &card, "✅ tk");
}

#[test]
fn typing_answers_question_by_question_across_a_kill() {
    let mut rig = Rig::serving("");
    let many = json!({ "type": "array", "items": choice(3) });
    let form = json!({ "a": choice(3), "b": choice(3), "c": choice(3), "d": many });
    let (thread, card) = asked(&rig, &format!("@ask {form}"));
    rig.say_each(thread, &["2", "C3"]);
    wait_edit(&rig, &card, "✅ Q2: c3");
    rig.kill();
    rig.say_each(thread, &["none of these", "1, c3"]);
    rig.start();
    let expected = json!({ "a": "c2", "b": "c3", "c": "none of these", "d": ["c1", "c3"] });
    assert_eq!(answer(&rig, thread), accepted(expected));
    rig.wait_retired(&card);
    assert_eq!(rig.prompts().len(), 1);
}

#[test]
fn more_than_five_questions_go_on_in_a_silent_message_and_each_shows_its_own_answers() {
    let rig = Rig::serving("");
    for part in [choice(2), json!({})] {
        let form = Value::from_iter((1..=7).map(|number| (format!("q{number}"), part.clone())));
        let (thread, first) = asked(&rig, &format!("@ask {form}"));
        let second = rig.reply(thread, "**Q6: ");
        assert_eq!((notifications(&rig, thread).len(), second.pinged.len()), (1, 0));
        rig.say_each(thread, &["c2"; 7]);
        assert_eq!(answer(&rig, thread)["content"].as_object().unwrap().len(), 7);

        for (card, own) in [(first, 1..=5), (second, 6..=7)] {
            let text = rig.wait_retired(&card).content;
            let answers: Vec<_> = text
                .lines()
                .filter(|line| line.starts_with('✅'))
                .map(|line| line.trim_end_matches(&format!(" — <@{OWNER}>")))
                .collect();
            assert_eq!(answers, Vec::from_iter(own.map(|number| format!("✅ Q{number}: c2"))));
        }
    }
}

#[test]
fn unruly_questions_stay_within_discords_limits_and_lose_no_word() {
    let rig = Rig::serving("");
    let long = |start: &str| format!("{start} {} END", "😀word ".repeat(400));
    let options = |count| {
        let option = |number| json!({ "const": number, "title": long("same"), "description": long("@here") });
        Vec::from_iter((0..count).map(option))
    };
    let form = json!({
        "buttons": { "title": long("**@everyone"), "oneOf": options(2) },
        "menu": { "title": long("```"), "oneOf": options(6) },
        "blank": { "title": " ", "enum": ["", " "] },
    });
    let (thread, _) = asked(&rig, &format!("@ask {form}"));
    rig.reply(thread, "Q3: ");
    let cards = rig.replies(thread);
    assert_eq!(cards.iter().map(|card| card.content.matches("END").count()).sum::<usize>(), 2);
    assert_eq!(cards.iter().flat_map(|card| card.pinged.clone()).collect::<Vec<_>>(), [Ping::User(OWNER)]);
    rig.say_each(thread, &["1", "1", "2"]);
    assert_eq!(answer(&rig, thread), accepted(json!({ "buttons": 0, "menu": 0, "blank": " " })));
    for card in cards.iter().filter(|card| !card.components.is_empty()) {
        assert!(rig.wait_retired(card).content.contains('✅'));
    }
}

#[test]
fn a_form_that_cannot_be_put_to_anyone_is_rejected_at_once() {
    let rig = Rig::serving("");
    let form = Value::from_iter((0..26).map(|number| (format!("q{number}"), json!({}))));
    let (thread, _) = asked(&rig, &format!("@ask {form}"));
    assert_eq!(answer(&rig, thread), json!({ "action": "cancel" }));
    assert!(rig.headlines(thread)[0].contains("could not be read or shown whole"));
}

const SECRET: &str = r#"@ask-secretly {"key":{"title":"API key","format":"password"},"user":{}}"#;

#[test]
fn a_secret_is_taken_in_a_modal_and_reaches_only_the_agent() {
    let mut rig = Rig::new("");
    rig.env.push(("THREADKEEPER_LOG".into(), "trace".into()));
    rig.start();
    let (thread, card) = asked(&rig, &format!("{SECRET}\n@wait go"));
    assert!(card.content.contains("Give a secret through its button"));
    rig.restart();
    rig.discord.submit_modal(&rig.click(&card, "Q1: Answer privately"), &["hunter2"]);
    wait_edit(&rig, &card, "✅ Q1: answered privately");
    rig.discord.say(thread, "ada");
    // While the turn runs, its keeper's log is still there to be searched.
    rig.wait_events(thread, "ToolStarted", 1);

    assert!(rig.read("agent/frames.jsonl").contains(r#"{"key":"hunter2","user":"ada"}"#));
    let mut search = std::process::Command::new("grep");
    let found = search.args(["-rlF", "hunter2"]).args(["data", "bridge.log"].map(|it| rig.path(it))).output();
    assert_eq!(found.unwrap().status.code(), Some(1));
    assert!(!rig.discord.transcript().contains("hunter2"));
}

#[test]
fn a_form_whose_secret_went_with_a_crash_is_closed_and_not_left_to_be_finished_in_vain() {
    let mut rig = Rig::serving("");
    let (thread, card) = asked(&rig, SECRET);
    rig.discord.submit_modal(&rig.click(&card, "Q1: Answer privately"), &["hunter2"]);
    wait_edit(&rig, &card, "answered privately");
    rig.restart();
    wait_edit(&rig, &card, "No longer open");
    rig.reply(thread, "action: \"cancel\"");
}

#[test]
fn a_click_is_not_overtaken_by_what_is_typed_after_it() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, &format!("@ask {}", json!({ "one": choice(2), "two": choice(2) })));
    let slow = rig.discord.inject(Fault::hold_response().on("POST", "/callback"));
    rig.click(&card, "Q1: c1");
    slow.wait_hit();
    rig.discord.say(thread, "c2");
    rig.thread("another thread is served meanwhile");
    slow.clear();
    assert_eq!(answer(&rig, thread), accepted(json!({ "one": "c1", "two": "c2" })));
}
