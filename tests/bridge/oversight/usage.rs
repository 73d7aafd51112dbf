use serde_json::json;

use super::*;

#[test]
fn tokens_add_up_by_any_dimension_and_what_is_unknown_is_not_zero() {
    let mut rig = Rig::serving(TWO_PEOPLE);
    let silent = rig.thread("this turn reports only the size of its context");
    let unknown = &rig.json(&["usage"])[0];
    assert_eq!(
        [&unknown["turns"], &unknown["input_tokens"], &unknown["cost_usd"]],
        [&json!(1), &json!(null), &json!(null)]
    );
    rig.ask(silent, "/usage", "tokens unknown");

    let thread = rig.discord.mention(CHANNEL, &using(100, 10));
    rig.reply(thread, "counted");
    rig.restart();
    rig.reply_after(thread, rig.discord.acting_as(FRIEND).say(thread, &using(20, 2)), "counted");
    let inputs =
        |by| Vec::from_iter(rig.json(&["usage", "--by", by]).iter().map(|row| row["input_tokens"].as_u64()));
    assert_eq!(
        (inputs("day,project,agent"), inputs("Person"), inputs("thread")),
        (vec![Some(120)], vec![Some(100), Some(20)], vec![Some(120), None])
    );
    rig.ask(thread, "/usage today", "3 turns · 120 tokens in, 12 out · unknown for 1 of them");
    assert!(rig.run(&["usage"]).contains("≥ 120") && rig.json(&["usage", "--since", "2999/1/2"]).is_empty());
    assert!(rig.run_failing(&["usage", "--since", "1/2/2027"]).contains("begin with the year"));
}

#[test]
fn past_the_budget_turns_wait_the_thread_is_told_once_and_an_admin_lets_them_go_on() {
    let mut rig = Rig::serving(&format!("{TWO_PEOPLE}projects = [{{ daily_tokens = 100 }}]"));
    let first = rig.discord.mention(CHANNEL, &using(90, 10));
    rig.reply(first, "counted");
    let second = rig.discord.mention(CHANNEL, "one");
    let card = rig.reply(second, "daily_tokens");
    rig.restart();
    rig.discord.say(second, "two");
    rig.reply_after(second, rig.discord.acting_as(FRIEND).say(second, "/usage allow"), "Only an admin");
    assert_eq!(rig.prompts().len(), 1);
    rig.click(&card, "Go on today");
    rig.reply(second, "echo: two");
    assert_eq!(rig.replies(second).iter().filter(|reply| reply.content.contains("daily_tokens")).count(), 1);
    assert_eq!(rig.prompts()[1..], ["one", "two"]);
}
