//! Approvals: exactly what is allowed, by whom, and for how long.

use super::*;

const ONCE_ONLY: &str = r#"@permit {"title":"fetch","kind":"fetch","rawInput":{"url":"a"}}"#;

#[test]
fn it_shows_the_exact_command_pings_whoever_started_the_turn_and_has_no_deadline() {
    let rig = Rig::serving(TWO_PEOPLE);
    let thread = rig.thread("hello");
    let command = "echo '*a*' `date` <@&5> > out";
    let asked = rig.discord.acting_as(FRIEND).say(thread, &format!("@approve {command}"));
    let card = rig.reply_after(thread, asked, "Allow");
    assert!(card.content.contains(&format!("```sh\n{command}\n```")) && card.notified, "{card:?}");
    assert_eq!(card.pinged, [Ping::User(FRIEND)]);
    assert_eq!(labels(&card), ["Allow once", "Always allow", "Deny", "Say why not…"]);
    assert!(rig.wait_events(thread, "QuestionAsked", 1)[0]["expires"].is_null());
}

#[test]
fn an_edit_shows_its_diff_and_keeps_it_once_answered() {
    let rig = Rig::serving("");
    let change = json!({ "type": "diff", "path": "a.sh", "oldText": "# old", "newText": "new \u{202e}" });
    let (_, card) = asked(&rig, &format!("@permit {}", json!({ "kind": "edit", "content": [change] })));
    rig.click(&card, "Deny");
    let expected = format!(
        "🔐 Allow this change?\nFiles: `a.sh`\n```diff\na.sh\n-# old\n+new \u{fffd}\n```\n<@{OWNER}>\n🚫 Denied. — <@{OWNER}>"
    );
    assert_eq!(rig.wait_retired(&card).content, expected);
}

#[test]
fn a_very_long_command_is_attached_whole_above_its_buttons() {
    let rig = Rig::serving("");
    let command = format!("{}; rm last", "true ".repeat(4000));
    let (thread, card) = asked(&rig, &format!("@approve {command}"));
    assert!(card.files[0].text().contains(&command) && card.content.contains("type yes, no"));
    rig.click(&card, "Deny");
    rig.reply(thread, "decision: reject_once");
    assert_eq!(rig.wait_retired(&card).files.len(), 1);
}

#[test]
fn a_button_its_label_its_number_or_a_plain_word_settles_it_and_the_card_tells_the_truth() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let clicked = rig.ask(thread, "@approve : clicked", "Allow");
    rig.click(&clicked, "Always allow");
    rig.reply(thread, "decision: allow_once");
    for (step, typed, decision, outcome) in [
        ("@approve true", "Yes!", "allow_once", "✅ Allowed."),
        ("@approve : typed", "always allow", "allow_once", "✅ Always allowed in this conversation."),
        ("@approve true", "3", "reject_once", "🚫 Denied."),
        (ONCE_ONLY, "2", "reject_once", "🚫 Denied."),
        (ONCE_ONLY, "always", "allow_once", "✅ Allowed."),
    ] {
        let card = rig.ask(thread, step, "Allow");
        rig.ask(thread, typed, &format!("decision: {decision}"));
        assert!(rig.wait_retired(&card).content.ends_with(&format!("{outcome} — <@{OWNER}>")), "{typed}");
    }
}

#[test]
fn other_words_grant_nothing_and_their_author_is_told_that_the_agent_still_waits() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, "@approve touch x");
    rig.ask(thread, "yes, but use y", "not taken as an answer");
    rig.click(&card, "Deny");
    rig.reply(thread, "echo: yes, but use y");
    assert!(!rig.path("work/x").exists());
}

#[test]
fn with_a_limit_an_unanswered_one_is_denied() {
    let rig = Rig::serving("questions.approval_ttl = '1s'");
    let (thread, card) = asked(&rig, "@approve touch x");
    rig.reply(thread, "decision: reject_once");
    assert!(rig.wait_retired(&card).content.contains("Expired") && !rig.path("work/x").exists());
}

#[test]
fn always_lasts_through_a_kill_and_no_longer_than_the_conversation() {
    let mut rig = Rig::serving("");
    let (thread, card) = asked(&rig, "@approve touch x");
    rig.click(&card, "Always allow");
    rig.reply(thread, "decision: allow_once");
    rig.kill_everything();
    rig.start();
    rig.ask(thread, "@approve touch x", "decision: allow_once");
    rig.click(&rig.ask(thread, "@approve touch x y", "Allow"), "Deny");
    rig.ask(thread, "/new", "is new");
    rig.ask(thread, "@approve touch x", "Allow");
}

#[test]
fn what_cannot_be_shown_whole_is_denied_and_the_thread_is_told() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let change = |size| json!({ "type": "diff", "path": "a", "newText": "x\n".repeat(size) });
    let refused_upload = rig.discord.inject(Fault::status(413).with_files());
    for call in [
        json!({ "kind": "edit", "content": [change(1 << 19)] }),
        json!({ "kind": "edit", "content": [change(1 << 14)] }),
        json!({ "kind": "edit", "title": "Edit a", "locations": [{ "path": "a" }] }),
        json!({ "kind": "edit", "content": [{ "type": "diff", "path": 7 }] }),
    ] {
        rig.write("work/call.json", call.to_string());
        let sent = rig.discord.say(thread, "@permit-from call.json");
        rig.reply_after(thread, sent, "could not be read or shown whole");
        rig.reply_after(thread, sent, "decision: reject_once");
    }
    assert_eq!(refused_upload.hits(), 1);
}

#[test]
fn what_discord_showed_as_failed_takes_no_effect() {
    let rig = Rig::serving("");
    let (thread, card) = asked(&rig, "@approve touch x");
    signal(rig.pid(), Signal::STOP);
    let late = [rig.click(&card, "Allow once"), rig.discord.slash(thread, "new", &[])];
    late.iter().for_each(Interaction::expire);
    signal(rig.pid(), Signal::CONT);

    rig.discord.wait_for("both acknowledgements", |discord| {
        (discord.requests().iter().filter(|it| it.path.ends_with("/callback")).count() == 2).then_some(())
    });
    rig.click(&card, "Deny");
    rig.reply(thread, "decision: reject_once");
    rig.ask(thread, "/status", "Conversation 1");
}
