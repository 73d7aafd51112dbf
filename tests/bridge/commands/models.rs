//! `/model`, `/reasoning` and `/provider`.

use super::*;

const PROVIDERS: &str = "
[agents.scripted.providers]
local = { env = { BASE_URL = 'local' }, models = ['large'] }
proxy = { env = { PROXY = 'on' } }
";

#[test]
fn a_stop_and_a_change_of_model_keep_the_conversation_and_a_resume_keeps_the_change() {
    let (mut rig, thread) = busy("");
    rig.ask(thread, "/stop", "Stopped");
    rig.ask(thread, "/model switch large", "The conversation is kept");
    rig.ask(thread, "/reasoning ultra", "now `large` (ultra)");
    let answer = rig.ask(thread, "@recall\n@model", "recalled: @wait go | @model | model: large ultra");
    assert!(answer.content.contains("\n-# scripted · large · ultra · "), "{answer:?}");
    assert!(rig.agent_calls("session/resume").is_empty());

    rig.wait_state(thread, "idle");
    rig.kill_everything();
    rig.start();
    assert!(rig.ask(thread, "@recall\n@model", "model: large ultra").content.contains("@wait go"));
    assert_eq!(rig.agent_calls("session/resume").len(), 1);

    // A level that the new model lacks does not follow it.
    rig.ask(thread, "/model session small", "now `small`.");
}

#[test]
fn a_change_during_a_turn_waits_for_its_end() {
    let (mut rig, thread) = busy("");
    rig.ask(thread, "/model large max", "applies from the next one");
    rig.restart();
    rig.write("work/go", "");
    assert!(rig.reply(thread, "model: small low").content.contains("scripted · small · low"));
    rig.ask(thread, "@model", "model: large max");
}

#[test]
fn a_default_is_for_new_conversations_on_that_agent_only() {
    let (mut rig, thread) = talking(OTHER);
    rig.ask(thread, "/model default large max", "will start with `large` (max)");
    rig.ask(thread, "@model", "model: small low");
    rig.restart();
    rig.ask(thread, "/agent other", "Conversation 2");
    rig.ask(thread, "@model", "model: small low");
    rig.ask(thread, "/agent scripted", "`large` (max)");
    rig.ask(thread, "/model small", "now `small`");
    rig.ask(thread, "/new", "`large` (max)");
    rig.ask(thread, "@model", "model: large max");
}

#[test]
fn the_menus_hold_what_the_agent_offers_and_outlive_a_kill() {
    let (mut rig, thread) = talking("");
    rig.ask(thread, "/reasoning", "Model: `small` (low)\nChoices: `low`, `high`");
    let models = rig.ask(thread, "/model", "Model: `small` (low)\nChoices: `small`, `large`");
    rig.restart();
    pick(&rig, &models, "large");
    rig.reply(thread, "now `large`");
    pick(&rig, &rig.ask(thread, "/reasoning", "`low`, `high`, `max`, `ultra`"), "ultra");
    rig.reply(thread, "now `large` (ultra)");
    rig.ask(thread, "@model", "model: large ultra");
}

#[test]
fn bad_input_changes_nothing_and_lists_the_choices() {
    let (rig, thread) = talking(PROVIDERS);
    let cases = [
        ("/model huge", "no model `huge`. Choices: `small`, `large`"),
        ("/model large extreme", "Choices: `low`, `high`, `max`, `ultra`"),
        ("/model default small max", "no reasoning level `max`"),
        ("/model session", "Usage: `/model"),
        ("/reasoning max", "no reasoning level `max`. Choices: `low`, `high`"),
        ("/reasoning low high", "Usage: `/reasoning"),
        ("/provider cloud", "no provider `cloud`. Choices: `local`, `proxy`"),
    ];
    assert_refused(&rig, thread, &cases);
}

#[test]
fn an_agent_that_cannot_list_its_models_says_why() {
    let (rig, thread) = talking("");
    rig.write("agent/logged-out", "");
    assert_refused(&rig, thread, &[("/model large", "not logged in")]);
}

#[test]
fn a_provider_brings_its_environment_and_models_and_keeps_the_conversation() {
    let (mut rig, thread) = talking(PROVIDERS);
    let variables = |rig: &Rig| ["BASE_URL", "PROXY"].map(|name| launch(rig)["env"][name].is_string());
    pick(&rig, &rig.ask(thread, "/provider", "Choices: `local`, `proxy`"), "local");
    rig.reply(thread, "now `local`, with the model `large`");
    rig.restart();
    rig.ask(thread, "@recall\n@model", "recalled: hello | model: large");
    assert_eq!(variables(&rig), [true, false]);
    rig.ask(thread, "/model small", "no model `small`. Choices: `large`");

    rig.ask(thread, "/provider PROXY", "now `proxy`");
    rig.ask(thread, "/status", "Provider: `proxy`\nModel: the agent's default");
    rig.ask(thread, "@model", "model: small");
    assert_eq!(variables(&rig), [false, true]);
    rig.ask(thread, "/provider reset", "The provider is now");
    rig.ask(thread, "@recall", "recalled: hello");
    assert_eq!(variables(&rig), [false, false]);
}

#[test]
fn a_default_applies_under_every_provider_that_has_the_model() {
    let (rig, thread) = talking(PROVIDERS);
    rig.say_each(thread, &["/provider proxy", "/model default small high"]);
    rig.ask(thread, "/new", "Conversation 2 is new: scripted · `small` (high)");
    rig.discord.say(thread, "/provider local");
    rig.ask(thread, "/new", "Conversation 3 is new: scripted · `large` ·");
}
