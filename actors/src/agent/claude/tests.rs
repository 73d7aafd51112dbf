use std::collections::BTreeSet;

use threadkeeper_journal::{
    Action, ActionClass, Answer, Approvals, Ask, EntryId, Part, PartOption, TurnId, Usage,
};

use super::*;
use crate::agent::testing::{Wire, absurd_id, assert_starts_a_tool_under_a_cut_id};

fn launch(permissions: Permissions) -> Launch {
    Launch {
        dialect: Dialect::Claude,
        command: vec!["claude".into()],
        unique: "u".into(),
        permissions,
        ..Launch::default()
    }
}

fn rules(rules: &[(&str, bool)]) -> Rules {
    Rules(rules.iter().map(|&(glob, allow)| Rule { glob: glob.into(), allow, built_in: false }).collect())
}

fn success(id: &str, response: Value) -> Value {
    json!({ "type": "control_response", "response": { "subtype": "success", "request_id": id, "response": response } })
}

fn ready(permissions: Permissions) -> Wire {
    let mut wire = Wire::new(launch(permissions));
    wire.sent();
    wire.hear(success(INITIALIZE, json!({})));
    wire.reattach();
    wire
}

/// A turn whose prompt Claude Code has taken up, and that prompt.
fn running(permissions: Permissions) -> (Wire, Value) {
    let mut wire = ready(permissions);
    wire.prompt(1, "hi");
    let prompt = wire.sent().remove(0);
    wire.hear(lifecycle(&prompt, "started"));
    (wire, prompt)
}

fn turn(wire: &mut Wire) -> &mut TurnIntent {
    wire.intent.turn.as_mut().unwrap()
}

fn lifecycle(message: &Value, state: &str) -> Value {
    json!({ "type": "command_lifecycle", "command_uuid": message["uuid"], "state": state })
}

fn says(text: &str) -> Value {
    json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": text }] } })
}

fn result(message: &Value) -> Value {
    json!({ "type": "result", "subtype": "success", "user_message_uuids": [message["uuid"]] })
}

fn with(mut frame: Value, fields: Value) -> Value {
    frame.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    frame
}

fn may_use(tool: &str, input: Value) -> Value {
    control("r", json!({ "subtype": "can_use_tool", "tool_name": tool, "input": input }))
}

fn answer(wire: &mut Wire, answer: Answer) -> Vec<Value> {
    wire.intent.answers = vec![("r".into(), answer)];
    wire.sent()
}

#[track_caller]
fn ending(signals: Vec<Signal>) -> (Outcome, String) {
    match signals.as_slice() {
        [Signal::TurnEnded { outcome, answer, .. }] => (outcome.clone(), answer.clone()),
        other => panic!("expected only the turn's end: {other:?}"),
    }
}

/// The hook's decision on a call, if it makes one.
fn verdict(wire: &mut Wire, tool: &str, input: Value) -> Value {
    let call = json!({ "tool_name": tool, "tool_input": input, "transcript_path": "/c/projects/p/s.jsonl" });
    let id = format!("hook {}", fastrand::u64(..));
    assert_eq!(wire.hear(control(&id, json!({ "subtype": "hook_callback", "input": call }))), []);
    wire.sent()[0]["response"]["response"]["hookSpecificOutput"]["permissionDecision"].clone()
}

#[test]
fn the_handshake_names_the_session_and_lists_the_models() {
    let mut wire = Wire::new(Launch {
        title: " Fix it ".into(),
        system_prompt: "Be brief".into(),
        ..launch(Permissions::default())
    });
    let request = json!({
        "subtype": "initialize", "systemPromptSnapshot": false, "appendSystemPrompt": "Be brief", "title": "Fix it",
    });
    assert_eq!(wire.sent(), [control("initialize", request)]);

    let models = json!([{ "value": "opus", "displayName": "Opus", "supportedEffortLevels": ["max"] }]);
    let signals = wire.hear(success("initialize", json!({ "models": models })));
    let opus = Model { id: "opus".into(), name: "Opus".into(), levels: vec!["max".into()] };
    assert!(matches!(&signals[..], [Signal::Offers { models }, Signal::Ready { .. }] if *models == [opus]));
    wire.reattach();
    assert!(wire.sent().is_empty());
}

#[test]
fn only_a_missing_transcript_loses_the_session() {
    let failure = |reason| json!({ "type": "result", "startup_failure_reason": reason, "errors": ["no"] });
    let mut wire = Wire::new(launch(Permissions::default()));
    assert_eq!(wire.hear(failure("resume_target_not_found")), [Signal::SessionLost]);
    let cause = ExitCause::CannotStart { error: "no".into() };
    assert_eq!(wire.hear(failure("other")), [Signal::CannotStart { cause }]);
}

#[test]
fn a_turn_answers_without_its_commentary() {
    let (mut wire, prompt) = running(Permissions::default());
    assert_eq!(prompt["message"], json!({ "role": "user", "content": [{ "type": "text", "text": "hi" }] }));
    let init = json!({ "type": "system", "subtype": "init", "session_id": "s" });
    assert_eq!(wire.hear(init), [Signal::Session { id: "s".into() }]);
    let delta =
        json!({ "type": "stream_event", "event": { "delta": { "type": "text_delta", "text": "Let" } } });
    assert_eq!(wire.hear(delta), [Signal::Text { delta: "Let".into() }]);
    wire.hear(says("Let me look"));
    let call = json!({ "type": "tool_use", "id": "c", "name": "Bash", "input": { "command": "ls" } });
    assert_eq!(
        wire.hear(json!({ "type": "assistant", "message": { "content": [call] } })),
        [Signal::ToolStarted { call: "c".into(), title: "Bash ls".into() }]
    );
    let failed = json!({ "type": "tool_result", "tool_use_id": "c", "is_error": true });
    assert_eq!(
        wire.hear(json!({ "type": "user", "message": { "content": [failed] } })),
        [Signal::ToolFinished { call: "c".into(), ok: false }]
    );
    wire.hear(with(says("a subagent's words"), json!({ "parent_tool_use_id": "c" })));
    let mut last = says("Done");
    last["message"]["model"] = "m".into();
    last["message"]["usage"] = json!({ "input_tokens": 1, "cache_read_input_tokens": 2, "output_tokens": 4 });
    wire.hear(last);

    let totals = json!({
        "usage": { "input_tokens": 10, "output_tokens": 5 }, "modelUsage": { "m[1m]": { "contextWindow": 99 } },
    });
    let usage = Usage {
        model: Some("m".into()),
        reasoning: None,
        input_tokens: Some(10),
        output_tokens: Some(5),
        context_used: Some(7),
        context_size: Some(99),
    };
    assert_eq!(
        wire.hear(with(result(&prompt), totals)),
        [Signal::TurnEnded { turn: TurnId(1), outcome: Outcome::Completed {}, answer: "Done".into(), usage }]
    );
}

#[test]
fn requests_that_would_fill_memory_are_put_to_nobody() {
    let (mut wire, _) = running(Permissions::default());
    let input = json!({ "file_path": "big", "content": "", "padding": vec![0; 400_000] });
    let mut ask = |id| {
        wire.hear(control(id, json!({ "subtype": "can_use_tool", "tool_name": "Write", "input": input })))
    };
    assert_eq!(["1", "2", "3"].map(|id| ask(id).len()), [1, 1, 0]);
}

#[test]
fn only_our_own_slash_is_a_command() {
    let mut wire = ready(Permissions::default());
    for text in [" /clear", "\u{feff}/clear"] {
        wire.prompt(1, text);
        assert_eq!(wire.sent()[0]["client_composed"], true, "{text:?}");
        wire.reattach();
    }

    wire.prompt(2, "").task = Task::Compact;
    let compact = wire.sent().remove(0);
    assert_eq!((&compact["message"]["content"], compact.get("client_composed")), (&json!("/compact"), None));
}

#[test]
fn settings_precede_the_prompt_and_a_refused_one_keeps_it_back() {
    let mut wire = ready(Permissions::default());
    let intent = wire.prompt(1, "hi");
    (intent.model, intent.reasoning) = (Some("opus".into()), Some("max".into()));
    assert_eq!(wire.sent(), [control("turn:1:model", json!({ "subtype": "set_model", "model": "opus" }))]);
    wire.hear(success("turn:1:model", Value::Null));
    let effort = json!({ "subtype": "apply_flag_settings", "settings": { "effortLevel": "max" } });
    assert_eq!(wire.sent(), [control("turn:1:effort", effort)]);

    let refusal = json!({ "subtype": "error", "request_id": "turn:1:effort", "error": "no" });
    let signals = wire.hear(json!({ "type": "control_response", "response": refusal }));
    assert_eq!(ending(signals).0, Outcome::Failed { error: "no".into() });
}

#[test]
fn a_result_for_no_message_of_ours_does_not_end_the_turn() {
    let mut wire = ready(Permissions::default());
    wire.prompt(1, "hi");
    let prompt = wire.sent().remove(0);
    wire.hear(says("The build is done"));
    assert_eq!(
        wire.hear(json!({ "type": "result" })),
        [Signal::Unprompted { text: "The build is done".into() }]
    );
    wire.hear(lifecycle(&prompt, "started"));
    assert_eq!(wire.hear(json!({ "type": "result", "num_turns": 0 })), []);
    wire.hear(says("Hello"));
    assert_eq!(ending(wire.hear(result(&prompt))).1, "Hello");
}

#[test]
fn errors_dressed_as_success_are_errors() {
    for (kind, outcome) in [
        ("server_error", Outcome::Failed { error: "bad".into() }),
        ("authentication_failed", Outcome::LoginNeeded { error: "bad".into() }),
    ] {
        let (mut wire, prompt) = running(Permissions::default());
        wire.hear(with(says("bad"), json!({ "error": kind })));
        let signals = wire.hear(with(result(&prompt), json!({ "is_error": true, "result": "bad" })));
        assert_eq!(ending(signals), (outcome, String::new()));
    }
}

#[test]
fn a_compaction_that_fails_says_so() {
    let (mut wire, compact) = running(Permissions::default());
    let mut notice = with(says("No messages"), json!({ "local_command_outcome": { "kind": "failed" } }));
    notice["message"]["model"] = "<synthetic>".into();
    wire.hear(notice);
    let signals = wire.hear(with(result(&compact), json!({ "local_command": "compact" })));
    assert_eq!(ending(signals).0, Outcome::Failed { error: "No messages".into() });
}

#[test]
fn a_steer_that_runs_after_the_result_is_part_of_the_turn() {
    let (mut wire, prompt) = running(Permissions::default());
    turn(&mut wire).steers = vec![(EntryId(5), "also".into())];
    let steer = wire.sent().remove(0);
    wire.hear(says("One"));
    assert_eq!(wire.hear(result(&prompt)), []);
    assert_eq!(
        wire.hear(lifecycle(&steer, "started")),
        [Signal::SteerClosed { entry: EntryId(5), fate: SteerFate::Consumed }]
    );
    wire.hear(says("Two"));
    assert_eq!(ending(wire.hear(result(&steer))).1, "One\n\nTwo");
}

#[test]
fn a_steer_that_races_the_end_of_the_turn_is_never_sent() {
    let (mut wire, _) = running(Permissions::default());
    turn(&mut wire).steers = vec![(EntryId(5), "also".into())];
    let (mut claude, mut signals) = (Claude::new(&launch(Permissions::default()), true), Vec::new());
    let prompt = json!({ "uuid": "p" });
    claude.wrote("begin:1", &Value::Null, &mut signals);
    claude.wrote("turn:1:task", &prompt, &mut signals);
    claude.heard(&lifecycle(&prompt, "started"), &mut signals);
    let mut offered = BTreeSet::new();
    let mut out = Writes::new(&mut offered, &wire.files);
    claude.due(&wire.intent, &mut out);
    assert_eq!(out.finish(), [Write { key: "turn:1:expect:5".into(), line: Line::Mark }]);

    claude.heard(&result(&prompt), &mut signals);
    claude.wrote("turn:1:expect:5", &Value::Null, &mut signals);
    assert_eq!(ending(signals).0, Outcome::Completed {});
    let mut out = Writes::new(&mut offered, &wire.files);
    claude.due(&wire.intent, &mut out);
    assert!(out.finish().iter().all(|write| write.line == Line::Mark));
}

#[test]
fn a_stop_interrupts_before_it_refuses_and_takes_back_waiting_steers() {
    let (mut wire, prompt) = running(Permissions::default());
    turn(&mut wire).steers = vec![(EntryId(5), "also".into())];
    let steer = wire.sent().remove(0);
    wire.hear(may_use("Bash", json!({})));
    turn(&mut wire).cancel = true;
    assert_eq!(
        answer(&mut wire, Answer::Cancelled {}),
        [
            control("turn:1:interrupt", json!({ "subtype": "interrupt", "cancel_queued": true })),
            success("r", json!({ "behavior": "deny", "message": "Nobody answered." })),
        ]
    );
    assert_eq!(
        wire.hear(lifecycle(&steer, "cancelled")),
        [Signal::SteerClosed { entry: EntryId(5), fate: SteerFate::Rejected }]
    );
    let aborted = json!({ "is_error": true, "terminal_reason": "aborted_tools" });
    assert_eq!(ending(wire.hear(with(result(&prompt), aborted))).0, Outcome::Stopped {});
}

#[test]
fn a_stop_ends_a_turn_that_never_ran() {
    let mut wire = ready(Permissions::default());
    wire.prompt(1, "unsent").cancel = true;
    assert!(wire.sent().is_empty());
    assert_eq!(ending(wire.signals()).0, Outcome::Stopped {});

    wire.prompt(2, "only queued");
    let prompt = wire.sent().remove(0);
    turn(&mut wire).cancel = true;
    wire.sent();
    assert_eq!(ending(wire.hear(lifecycle(&prompt, "cancelled"))).0, Outcome::Stopped {});
}

#[test]
fn always_allow_is_remembered_for_the_session_alone() {
    let (mut wire, _) = running(Permissions::default());
    let mut request = may_use("Bash", json!({ "command": "make" }));
    request["request"]["permission_suggestions"] =
        json!([{ "type": "addRules", "destination": "localSettings" }, { "type": "setMode" }]);
    let action = Action {
        class: ActionClass::Command,
        name: "Bash".into(),
        detail: "make".into(),
        offers_always: true,
        ..Action::default()
    };
    assert_eq!(
        wire.hear(request),
        [Signal::Asked { request: Some("r".into()), ask: Ask::Approval { action } }]
    );
    assert!(wire.sent().is_empty());
    let updates = json!([{ "type": "addRules", "destination": "session" }]);
    assert_eq!(
        answer(&mut wire, Answer::AllowAlways {}),
        [success("r", json!({ "behavior": "allow", "updatedPermissions": updates }))]
    );
}

#[test]
fn a_question_is_a_form() {
    let (mut wire, _) = running(Permissions::default());
    let questions = json!([{ "question": "Which?", "multiSelect": true, "options": [{ "label": "A", "description": "a" }] }]);
    let options = vec![PartOption { label: "A".into(), description: "a".into() }];
    let parts = vec![Part { text: "Which?".into(), options, multiple: true, secret: false }];
    assert_eq!(
        wire.hear(may_use("AskUserQuestion", json!({ "questions": questions }))),
        [Signal::Asked { request: Some("r".into()), ask: Ask::Form { parts } }]
    );
    let input = json!({ "questions": questions, "answers": { "Which?": "A, B" } });
    assert_eq!(
        answer(&mut wire, Answer::Filled { values: vec![vec!["A".into(), "B".into()]] }),
        [success("r", json!({ "behavior": "allow", "updatedInput": input }))]
    );
}

#[test]
fn an_open_request_holds_the_turn_until_it_is_closed() {
    let (mut wire, prompt) = running(Permissions::default());
    wire.hear(may_use("Bash", json!({})));
    assert_eq!(wire.hear(result(&prompt)), []);
    let signals = wire.hear(json!({ "type": "control_cancel_request", "request_id": "r" }));
    assert!(matches!(signals[..], [Signal::Withdrawn { .. }, Signal::TurnEnded { .. }]));
}

#[test]
fn an_unknown_request_gets_an_error() {
    let mut wire = ready(Permissions::default());
    wire.hear(control("é é", json!({ "subtype": "elicitation" })));
    let error = "Threadkeeper does not support this request.";
    assert_eq!(
        wire.sent()[0]["response"],
        json!({ "subtype": "error", "request_id": "é é", "error": error })
    );
}

#[test]
fn the_hook_applies_tool_and_skill_rules() {
    let permissions = Permissions {
        tools: rules(&[("web*", false), ("WebSearch", true)]),
        skills: rules(&[("compose:*", false)]),
        ..Permissions::default()
    };
    assert_eq!(gate::hook(&permissions).unwrap()["matcher"], "^([wW][eE][bB].*|Skill)$");
    let (mut wire, _) = running(permissions);
    wire.hear(json!({ "type": "system", "subtype": "init", "skills": ["compose:draft", "review"] }));
    assert_eq!(verdict(&mut wire, "WebFetch", json!({})), "deny");
    assert_eq!(verdict(&mut wire, "WebSearch", json!({})), Value::Null);
    for name in ["compose:draft", "/compose:draft", "draft"] {
        assert_eq!(verdict(&mut wire, "Skill", json!({ "skill": name })), "deny", "{name}");
    }
    assert_eq!(verdict(&mut wire, "Skill", json!({ "skill": "review" })), Value::Null);
}

#[test]
fn read_only_lasts_until_a_plan_is_approved() {
    let (mut wire, _) = running(Permissions { read_only: true, ..Permissions::default() });
    let write = |wire: &mut Wire, path: &str| verdict(wire, "Write", json!({ "file_path": path }));
    assert_eq!(write(&mut wire, "/src/a.md"), "deny");
    assert_eq!(write(&mut wire, "/c/plans/../CLAUDE.md"), "deny");
    assert_eq!(write(&mut wire, "/c/plans/a.md"), Value::Null);
    assert_eq!(verdict(&mut wire, "Bash", json!({})), "deny");
    assert_eq!(verdict(&mut wire, "mcp__other__drop", json!({})), "deny");
    assert_eq!(verdict(&mut wire, "mcp__threadkeeper__ask_user", json!({})), Value::Null);

    assert_eq!(
        wire.hear(may_use("ExitPlanMode", json!({ "plan": "Do it" }))),
        [Signal::Asked { request: Some("r".into()), ask: Ask::Plan { plan: "Do it".into() } }]
    );
    let reply = answer(&mut wire, Answer::AllowOnce {}).remove(0);
    assert_eq!(reply["response"]["response"]["updatedPermissions"][0]["mode"], "default");
    assert_eq!(write(&mut wire, "/src/a.md"), Value::Null);
}

#[test]
fn commands_are_allowed_up_front_only_when_nothing_is_asked() {
    let flags = |approvals, read_only| {
        let permissions = Permissions { approvals, read_only, ..Permissions::default() };
        process::prepare(&Launch { session: Some("s".into()), ..launch(permissions) }).command[7..].join(" ")
    };
    assert_eq!(flags(Approvals::Edits, false), "--resume=s --permission-mode=manual");
    assert_eq!(flags(Approvals::All, true), "--resume=s --permission-mode=plan --allowedTools=Glob,Grep");
    assert!(flags(Approvals::All, false).contains("--allowedTools=Bash,"));
}

#[test]
fn an_absurd_id_is_cut_in_a_call_and_skipped_in_a_request() {
    let (mut wire, _) = running(Permissions::default());
    let mut call = says("");
    call["message"]["content"] = json!([{ "type": "tool_use", "id": absurd_id(), "name": "Bash" }]);
    assert_starts_a_tool_under_a_cut_id(&wire.hear(call));
    assert_eq!(wire.hear(with(may_use("Bash", json!({})), json!({ "request_id": absurd_id() }))).len(), 0);
}
