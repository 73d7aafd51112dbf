//! The promises, as a visitor has them.

use super::*;

#[test]
fn a_discord_thread_and_its_page_are_one_session_and_each_says_who_did_what() {
    let rig = Rig::serving(&config(""));
    let (thread, friend) = (rig.thread("from Discord"), Visitor::signed_in(&link_for(&rig, FRIEND)));
    let mut page = friend.follow(thread);
    assert!(read_until(&mut page, "echo: from Discord").contains("echo: from Discord"));
    assert_eq!(friend.say(thread, "@approve touch ran").status, 204);
    rig.reply(thread, "from outside Discord");
    let card = rig.reply(thread, "Allow this");
    let allow = [("key", "k"), ("control", &card.button("Allow once").unwrap().custom_id)];
    for _twice in 0..2 {
        assert_eq!(friend.post(&format!("/threads/{thread}/clicks"), &allow).status, 204);
    }
    assert!(rig.wait_retired(&card).content.ends_with(&format!("Allowed. — <@{FRIEND}>")));
    assert!(friend.post(&format!("/threads/{thread}/clicks"), &allow[1..]).body.contains("no longer open"));
    let said = read_until(&mut page, "decision: allow_once");
    assert!(said.contains("Allowed. — <b>@") && !said.contains(&format!("<b>@{FRIEND}<")), "{said}");
}

#[test]
fn the_same_form_runs_once_whatever_happens_in_between_and_other_words_are_another_message() {
    let mut rig = Rig::serving(&config(""));
    let owner = rig.owner();
    let thread = new_thread(&owner, "shop", "first");
    let send = |text| {
        assert_eq!(
            owner.post(&format!("/threads/{thread}/messages"), &[("key", "k"), ("text", text)]).status,
            204
        )
    };
    send("second");
    rig.restart();
    assert_eq!(new_thread(&rig.owner(), "shop", "first"), thread);
    send("second");
    send("third");
    owner.wait_page(&format!("/threads/{thread}"), "echo: third");
    assert_eq!(rig.prompts(), ["first", "second", "third"]);
}

#[test]
fn a_refusal_is_said_and_takes_nothing() {
    let rig = Rig::serving(&config("queue.max_length = 1"));
    let owner = rig.owner();
    let thread = new_thread(&owner, "shop", "@wait go");
    rig.wait_events(thread, "ToolStarted", 1);
    assert_eq!(owner.say(thread, "queued").status, 204);
    let refused = owner.say(thread, "one too many");
    assert!(refused.status == 409 && refused.body.contains("queue is full"), "{refused:?}");
    rig.write("work/go", "");
    rig.wait_events(thread, "TurnFinished", 2);
    assert_eq!(owner.say(thread, "/steer too late").status, 409);
}

#[test]
fn a_long_thread_shows_its_end_with_a_way_back_and_a_page_that_is_ahead_is_loaded_anew() {
    let rig = Rig::serving(&config(""));
    let owner = rig.owner();
    let thread = new_thread(&owner, "shop", "the beginning");
    (0..30).for_each(|turn| _ = owner.say(thread, &format!("turn {turn}")));
    let (mut path, mut pages) = (format!("/threads/{thread}"), 1);
    assert!(!owner.wait_page(&path, "echo: turn 29").contains("echo: the beginning"));
    while let Some((_, rest)) = owner.get(&path).body.split_once("href=\"?until=") {
        (path, pages) = (format!("/threads/{thread}?until={}", rest.split('"').next().unwrap()), pages + 1);
    }
    assert!(pages > 1 && owner.get(&path).body.contains("the beginning</p>"));
    assert_eq!(owner.get(&format!("/threads/{thread}/live?from=0&seen=9999")).status, 410);
}

#[test]
fn with_no_token_the_console_runs_alone_even_with_the_demo_and_in_chinese() {
    let mut rig = without_discord("language = 'zh-CN'\nprojects = [{ agent = 'demo' }]");
    assert!(rig.run(&["serve", "--check"]).contains("alone"));
    rig.spawn(rig.command(&["serve"]));
    let owner = rig.owner();
    let thread = new_thread(&owner, "shop", "!echo $((6 * 7))");
    assert!(owner.wait_page(&format!("/threads/{thread}"), "<span>42").contains("时间线"));
    assert!(owner.get("/usage").body.contains("按项目") && rig.discord.requests().is_empty());
}
