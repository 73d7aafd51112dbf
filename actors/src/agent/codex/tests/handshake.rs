use threadkeeper_journal::{Approvals, ExitCause};

use super::*;

#[test]
fn a_new_thread_is_configured_and_named() {
    let mut wire = logged_in(Launch {
        title: " Fix it ".into(),
        system_prompt: "Be brief.".into(),
        model: Some("a".into()),
        reasoning: Some("low".into()),
        tool_server: vec!["tk".into(), "tools".into()],
        ..launch()
    });
    let (params, signals) = wire.exchange("thread/start", thread());
    let expected = json!({
        "model": "a",
        "developerInstructions": "Rhyme.\n\nBe brief.",
        "approvalPolicy": "untrusted",
        "approvalsReviewer": "user",
        "sandbox": "workspace-write",
        "config": {
            "features.goals": false,
            "features.default_mode_request_user_input": true,
            "features.tool_call_mcp_elicitation": true,
            "features.skill_mcp_dependency_install": false,
            "features.unified_exec_tty": false,
            "suppress_unstable_features_warning": true,
            "model_reasoning_effort": "low",
            "mcp_servers.threadkeeper": {
                "command": "tk",
                "args": ["tools"],
                "default_tools_approval_mode": "approve",
                "tool_timeout_sec": 604_800,
            },
        },
    });
    assert_eq!((params, signals), (expected, vec![Signal::Session { id: "T".into() }]));
    let (params, signals) = wire.exchange("thread/name/set", Ok(json!({})));
    assert_eq!(params, json!({ "threadId": "T", "name": "Fix it" }));
    assert!(matches!(signals[..], [Signal::Ready { .. }]));
}

#[test]
fn a_resume_applies_the_restrictions_again() {
    let deny = |glob: &str| Rules(vec![Rule { glob: glob.into(), allow: false, built_in: false }]);
    let permissions = Permissions {
        approvals: Approvals::All,
        read_only: true,
        tools: deny("view_*"),
        skills: deny("c:*"),
    };
    let mut wire = introduced(Launch { session: Some("T".into()), permissions, ..launch() });
    let skills = [("c:x", true), ("fine", true), ("off", false)]
        .map(|(name, on)| json!({ "name": name, "enabled": on }));
    wire.exchange("skills/list", Ok(json!({ "data": [{ "skills": skills }] })));
    wire.exchange("config/read", Ok(json!({ "config": {} })));
    let (params, _) = wire.exchange("thread/resume", thread());
    assert_eq!(["threadId", "permissions"].map(|name| &params[name]), ["T", "threadkeeper-read-only"]);
    assert_eq!(params["approvalPolicy"]["granular"]["sandbox_approval"], false);
    assert_eq!(params["config"]["features.view_image"], false);
    let hidden = json!([{ "name": "c:x", "enabled": false }, { "name": "off", "enabled": false }]);
    assert_eq!(params["config"]["skills.config"], hidden);
}

#[test]
fn only_a_missing_thread_is_replaced() {
    let busy = "thread T already has an active writer";
    for (message, signal, next) in [
        ("no rollout found for thread id T", Signal::SessionLost, vec![json!("thread/start")]),
        (busy, Signal::CannotStart { cause: ExitCause::CannotStart { error: busy.into() } }, vec![]),
    ] {
        let mut wire = logged_in(Launch { session: Some("T".into()), ..launch() });
        assert_eq!(wire.exchange("thread/resume", Err(json!({ "message": message }))).1, [signal]);
        assert_eq!(wire.sent().iter().map(|frame| frame["method"].clone()).collect::<Vec<_>>(), next);
    }
}

#[test]
fn a_missing_login_is_found_before_any_turn() {
    let mut wire = Wire::new(launch());
    wire.exchange("initialize", Ok(json!({})));
    let (_, signals) =
        wire.exchange("account/read", Ok(json!({ "account": null, "requiresOpenaiAuth": true })));
    assert!(matches!(signals[..], [Signal::CannotStart { cause: ExitCause::LoginNeeded { .. } }]));
}

#[test]
fn a_survey_reads_every_page_and_starts_no_thread() {
    let mut wire = Wire::new(Launch { survey: true, ..launch() });
    wire.exchange("initialize", Ok(json!({})));
    let entry = |id| json!({ "id": id, "supportedReasoningEfforts": [{ "reasoningEffort": "ultra" }] });
    wire.exchange("model/list", Ok(json!({ "data": [entry("a")], "nextCursor": "2" })));
    let (_, signals) = wire.exchange("model/list", Ok(json!({ "data": [entry("b")] })));
    let models = ["a", "b"].map(|id| Model { id: id.into(), name: id.into(), levels: vec!["ultra".into()] });
    assert_eq!(signals[0], Signal::Offers { models: models.into() });
    assert!(wire.sent().is_empty());
}
