use threadkeeper_journal::{Approvals, ExitCause};

use super::*;

fn titled(title: &str, session: Option<&str>) -> Launch {
    let session = session.map(Into::into);
    Launch { title: title.into(), system_prompt: "Be brief.".into(), session, ..launch() }
}

fn created() -> Result<Value, Value> {
    Ok(json!({ "sessionId": "S" }))
}

fn failure(message: &str) -> Result<Value, Value> {
    Err(json!({ "code": -32603, "message": "Internal error", "data": { "details": message } }))
}

#[test]
fn codex_gets_the_title_in_meta_on_creation_only() {
    let mut wire = introduced(titled(" Fix it ", Some("old")), "codex-acp", json!({ "loadSession": true }));
    let (load, signals) = wire.exchange("session/load", failure("no rollout found"));
    assert_eq!(load, json!({ "sessionId": "old", "cwd": "/shop", "mcpServers": [] }));
    assert_eq!(signals, [Signal::SessionLost]);
    let (new, _) = wire.exchange("session/new", created());
    assert_eq!(new, json!({ "cwd": "/shop", "mcpServers": [], "_meta": { "sessionTitle": "Fix it" } }));

    let (blank, _) = introduced(titled(" ", None), "codex-acp", json!({})).exchange("session/new", created());
    assert_eq!(blank, json!({ "cwd": "/shop", "mcpServers": [] }));
}

#[test]
fn claude_gets_the_system_prompt_in_meta_on_new_and_load() {
    let command = vec!["claude-agent-acp".into()];
    let launch = Launch { command, trusts_repository: true, ..titled("Fix it", Some("old")) };
    let mut wire = introduced(launch, "claude-agent-acp", json!({ "loadSession": true }));
    let prompt = json!({ "append": "Be brief." });
    assert_eq!(
        wire.exchange("session/load", failure("Session not found")).0["_meta"]["systemPrompt"],
        prompt
    );
    assert_eq!(wire.exchange("session/new", created()).0["_meta"]["systemPrompt"], prompt);
    wire.prompt(1, "hi");
    assert_eq!(wire.sent()[0]["params"]["prompt"], json!([{ "type": "text", "text": "hi" }]));
}

#[test]
fn other_agents_get_no_meta_and_the_system_prompt_with_the_first_turn() {
    let launch = Launch { tool_server: vec!["tk".into(), "tools".into()], ..titled("Fix it", None) };
    let mut wire = introduced(launch, "other", json!({}));
    let server = json!({ "name": "threadkeeper", "command": "tk", "args": ["tools"], "env": [] });
    assert_eq!(wire.exchange("session/new", created()).0, json!({ "cwd": "/shop", "mcpServers": [server] }));
    let hi = json!({ "type": "text", "text": "hi" });
    let instructions = json!({ "type": "text", "text": "<instructions>\nBe brief.\n</instructions>\n\n" });
    for (turn, blocks) in [(1, json!([instructions, hi])), (2, json!([hi]))] {
        wire.prompt(turn, "hi");
        assert_eq!(wire.exchange("session/prompt", Ok(json!({}))).0["prompt"], blocks);
    }
}

#[test]
fn an_agent_that_offers_titles_and_system_prompts_gets_them_that_way() {
    let offers = json!({ "sessionCapabilities": { "title": {}, "systemPrompt": {} } });
    let mut wire = introduced(titled(" Fix it ", None), "codex-acp", offers);
    let (new, signals) = wire.exchange("session/new", created());
    let content = json!([{ "type": "text", "text": "Be brief." }]);
    assert_eq!(new["systemPrompt"], json!({ "mode": "append", "content": content }));
    assert_eq!(signals, [Signal::Session { id: "S".into() }]);
    let (title, signals) = wire.exchange("session/set_title", failure("no"));
    assert_eq!(title, json!({ "sessionId": "S", "title": "Fix it" }));
    assert!(matches!(signals[..], [Signal::Ready { .. }]));
}

#[test]
fn replayed_history_is_not_shown() {
    let mut wire = introduced(titled("", Some("S")), "other", json!({ "loadSession": true }));
    assert_eq!(wire.hear(says(None, "old answer")), []);
    wire.exchange("session/load", Ok(Value::Null));
    wire.intent.quiet = true;
    assert_eq!((wire.sent(), wire.signals()), (vec![], vec![]));
}

#[test]
fn a_session_is_lost_only_if_no_page_of_the_list_has_it() {
    let kept = Signal::CannotStart { cause: ExitCause::CannotStart { error: "Internal error: busy".into() } };
    for (last_page, expected) in [
        (Ok(json!({ "sessions": [{ "sessionId": "old" }] })), kept.clone()),
        (failure("also busy"), kept),
        (Ok(json!({ "sessions": [] })), Signal::SessionLost),
    ] {
        let offers = json!({ "sessionCapabilities": { "resume": {}, "list": {} } });
        let mut wire = introduced(titled("", Some("old")), "other", offers);
        wire.exchange("session/resume", failure("busy"));
        wire.exchange("session/list", Ok(json!({ "sessions": [{ "sessionId": "x" }], "nextCursor": "2" })));
        assert_eq!(wire.exchange("session/list", last_page), (json!({ "cursor": "2" }), vec![expected]));
    }
}

#[test]
fn a_missing_login_is_named() {
    let error = json!({ "code": -32000, "message": "Log in" });
    let (_, signals) = introduced(launch(), "other", json!({})).exchange("session/new", Err(error));
    assert_eq!(signals, [Signal::CannotStart { cause: ExitCause::LoginNeeded { error: "Log in".into() } }]);
}

#[test]
fn codex_has_full_access_only_when_nothing_is_restricted() {
    for (approvals, read_only, mode) in [
        (Approvals::Edits, false, "read-only"),
        (Approvals::All, true, "read-only"),
        (Approvals::All, false, "agent-full-access"),
    ] {
        let permissions = Permissions { approvals, read_only, ..Permissions::default() };
        let mut wire = introduced(Launch { permissions, ..launch() }, "codex-acp", json!({}));
        wire.exchange("session/new", Ok(json!({ "sessionId": "S", "configOptions": options("a", "low") })));
        let (params, signals) = wire.exchange("session/set_config_option", failure("no"));
        assert_eq!(params, json!({ "sessionId": "S", "configId": "mode", "value": mode }));
        assert!(matches!(signals[..], [Signal::CannotStart { .. }]));
    }
}

#[test]
fn a_survey_finds_the_levels_of_each_model() {
    let mut wire = introduced(Launch { survey: true, ..launch() }, "other", json!({}));
    wire.exchange("session/new", Ok(json!({ "sessionId": "S", "configOptions": options("a", "low") })));
    wire.exchange("session/set_config_option", Ok(json!({ "configOptions": options("a", "low") })));
    let (_, signals) =
        wire.exchange("session/set_config_option", Ok(json!({ "configOptions": options("b", "max") })));
    let model =
        |id: &str, level: &str| Model { id: id.into(), name: id.to_uppercase(), levels: vec![level.into()] };
    assert_eq!(signals[0], Signal::Offers { models: vec![model("a", "low"), model("b", "max")] });
}

#[test]
fn opencode_is_locked_and_our_config_adds_to_the_users() {
    let assets = tempfile::tempdir().unwrap();
    let mut launch = Launch { assets_dir: assets.path().into(), ..launch() };
    launch.env.insert("OPENCODE_CONFIG_CONTENT".into(), r#"{"plugin":["mine"],"model":"m"}"#.into());
    let env = |launch: &Launch| (Dialect::Acp.driver().prepare)(launch).unwrap().env;
    let [first, second] = [env(&launch), env(&launch)];
    assert_ne!(first["OPENCODE_SERVER_PASSWORD"], second["OPENCODE_SERVER_PASSWORD"]);
    let config: Value = first["OPENCODE_CONFIG_CONTENT"].parse().unwrap();
    assert_eq!([&config["model"], &config["plugin"][0]], ["m", "mine"]);
    assert_eq!(config["plugin"][1][1]["permissions"], json!(launch.permissions));
    launch.env.insert("OPENCODE_SERVER_PASSWORD".into(), "mine".into());
    assert_eq!(env(&launch)["OPENCODE_SERVER_PASSWORD"], "mine");
}

#[test]
fn opencode_does_not_start_without_our_plugin() {
    let mut wire = introduced(Launch { assets_dir: "/assets".into(), ..launch() }, "opencode", json!({}));
    assert!(matches!(wire.exchange("session/new", created()).1[..], [Signal::CannotStart { .. }]));
}

#[test]
fn a_model_option_needs_no_category() {
    let mut wire = introduced(launch(), "other", json!({}));
    let options = json!([{ "id": "model", "currentValue": "a", "options": [{ "value": "a" }] }]);
    let (_, signals) =
        wire.exchange("session/new", Ok(json!({ "sessionId": "S", "configOptions": options })));
    assert!(matches!(signals.last(), Some(Signal::Ready { handshake }) if handshake.can.change_model));
}
