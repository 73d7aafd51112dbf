use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use threadkeeper_journal::{
    Action, ActionClass, Answer, Approvals, Ask, EntryId, Part, PartOption, Restriction, TurnId, Usage,
};

use super::*;
use crate::agent::testing::{Wire, absurd_id, assert_starts_a_tool_under_a_cut_id};
use crate::sandbox::Enforcer;

fn launch(permissions: Permissions) -> Launch {
    Launch {
        dialect: Dialect::Claude,
        command: vec!["claude".into()],
        unique: "u".into(),
        dir: "/work".into(),
        trusts_repository: true,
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
    ready_as(launch(permissions))
}

fn ready_as(launch: Launch) -> Wire {
    let mut wire = Wire::new(launch);
    wire.sent();
    wire.hear(success(INITIALIZE, json!({ "models": [] })));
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
    json!({ "type": "result", "subtype": "success", "is_error": false, "user_message_uuids": [message["uuid"]] })
}

fn with(mut frame: Value, fields: Value) -> Value {
    frame.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    frame
}

fn may_use(tool: &str, input: Value) -> Value {
    control("r", json!({ "subtype": "can_use_tool", "tool_name": tool, "tool_use_id": "c", "input": input }))
}

fn may_run() -> Value {
    may_use("Bash", json!({ "command": "make" }))
}

fn hooked(tool: &str, input: Value, cwd: &str) -> Value {
    let call = json!({
        "tool_name": tool, "tool_use_id": "c", "tool_input": input, "cwd": cwd,
        "transcript_path": "/c/projects/p/s.jsonl",
    });
    control(&format!("hook {}", fastrand::u64(..)), json!({ "subtype": "hook_callback", "input": call }))
}

#[track_caller]
fn card(wire: &mut Wire, request: Value) -> Action {
    match wire.hear(request).as_slice() {
        [Signal::Asked { ask: Ask::Approval { action }, .. }] => action.clone(),
        other => panic!("expected only an approval: {other:?}"),
    }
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
    assert_eq!(wire.hear(hooked(tool, input, "/work")), []);
    wire.sent()[0]["response"]["response"]["hookSpecificOutput"]["permissionDecision"].clone()
}

#[test]
fn the_handshake_names_the_session_and_lists_the_models() {
    let mut wire = Wire::new(Launch {
        title: " Fix it ".into(),
        system_prompt: "Be brief".into(),
        ..launch(Permissions { approvals: Approvals::All, ..Permissions::default() })
    });
    let request = json!({
        "subtype": "initialize", "systemPromptSnapshot": false, "appendSystemPrompt": "Be brief", "title": "Fix it",
    });
    let restrict =
        json!({ "subtype": "apply_flag_settings", "settings": { "useAutoModeDuringPlan": false } });
    assert_eq!(wire.sent(), [control("restrict", restrict), control("initialize", request)]);

    let models = json!([{ "value": "opus", "displayName": "Opus", "supportedEffortLevels": ["max"] }]);
    let signals = wire.hear(success("initialize", json!({ "models": models })));
    let opus = Model { id: "opus".into(), name: "Opus".into(), levels: vec!["max".into()] };
    assert!(matches!(&signals[..], [Signal::Offers { models }, Signal::Ready { .. }] if *models == [opus]));
    wire.reattach();
    assert!(wire.sent().is_empty());
}

#[test]
fn only_a_missing_transcript_loses_the_session() {
    let failure = |reason| {
        let fields = json!({ "is_error": true, "startup_failure_reason": reason, "errors": ["no"] });
        with(json!({ "type": "result", "subtype": "error_during_execution" }), fields)
    };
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
        "usage": { "input_tokens": 10, "output_tokens": 5 }, "modelUsage": { "m[1m]": { "contextWindow": 99, "inputTokens": 30, "outputTokens": 8 } },
    });
    let usage = Usage {
        model: Some("m".into()),
        reasoning: None,
        input_tokens: Some(10),
        output_tokens: Some(5),
        context_used: Some(7),
        context_size: Some(99),
        meter: Some(threadkeeper_journal::Meter {
            input_tokens: Some(30),
            output_tokens: Some(8),
            cost: None,
        }),
        ..Usage::default()
    };
    assert_eq!(
        wire.hear(with(result(&prompt), totals)),
        [Signal::TurnEnded {
            turn: TurnId(1),
            outcome: Outcome::Completed {},
            answer: "Done".into(),
            usage,
            marker: None
        }]
    );
}

#[test]
fn requests_that_would_fill_memory_are_put_to_nobody() {
    let (mut wire, _) = running(Permissions::default());
    let input = json!({ "file_path": "big", "content": "", "padding": vec![0; 400_000] });
    let signals = ["1", "2", "3"]
        .map(|id| wire.hear(with(may_use("Write", input.clone()), json!({ "request_id": id }))));
    assert!(matches!(
        signals.concat()[..],
        [Signal::Asked { .. }, Signal::Asked { .. }, Signal::Denied { .. }]
    ));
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
    let own_result = json!({ "type": "result", "subtype": "success", "is_error": false });
    wire.hear(says("The build is done"));
    assert_eq!(wire.hear(own_result.clone()), [Signal::Unprompted { text: "The build is done".into() }]);
    wire.hear(lifecycle(&prompt, "started"));
    assert_eq!(wire.hear(with(own_result, json!({ "num_turns": 0 }))), []);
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
    wire.hear(may_run());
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
fn always_allow_gives_claude_code_no_rule() {
    let (mut wire, _) = running(Permissions::default());
    let mut request = may_run();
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
    assert_eq!(answer(&mut wire, Answer::AllowAlways {}), [success("r", json!({ "behavior": "allow" }))]);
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
    wire.hear(may_run());
    assert_eq!(wire.hear(result(&prompt)), []);
    let signals = wire.hear(json!({ "type": "control_cancel_request", "request_id": "r" }));
    assert!(matches!(signals[..], [Signal::Withdrawn { .. }, Signal::TurnEnded { .. }]));
}

#[test]
fn an_unknown_request_gets_an_error() {
    let mut wire = ready(Permissions::default());
    wire.hear(control("é é", json!({ "subtype": "oauth_token_refresh" })));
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
        approvals: Approvals::All,
        ..Permissions::default()
    };
    assert_eq!(gate::hook(&permissions).unwrap()["matcher"], "^([wW][eE][bB].*|Skill)$");
    let (mut wire, _) = running(permissions);
    wire.hear(json!({ "type": "system", "subtype": "init", "session_id": "s", "skills": ["compose:draft", "review"] }));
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
    assert_eq!(wire.hear(with(may_run(), json!({ "request_id": absurd_id() }))).len(), 0);
}

#[test]
fn a_card_holds_all_of_a_call() {
    let (mut wire, _) = running(Permissions::default());
    let input = json!({ "command": "make", "description": "Builds", "dangerouslyDisableSandbox": true });
    wire.hear(hooked("Bash", input.clone(), "/work/docs"));
    let action = card(&mut wire, may_use("Bash", input));
    assert_eq!((&*action.detail, &*action.options), ("make", "dangerouslyDisableSandbox: true"));
    assert_eq!(action.dir.as_deref(), Some(Path::new("/work/docs")));

    let mut write = may_use("Write", json!({ "file_path": "/work/f", "content": "x" }));
    let action = card(&mut wire, write.clone());
    assert_eq!(action.detail, "/work/f (replaces the whole file, if there is one)\n+x");
    assert_eq!((action.files, action.sensitive), (vec!["/work/f".into()], false));
    write["request"]["decision_reason_type"] = "rule".into();
    assert!(card(&mut wire, write).sensitive);

    assert_eq!(card(&mut wire, may_use("mcp__db__drop", json!({}))).class, ActionClass::Mcp);
}

#[test]
fn a_request_that_cannot_be_read_is_denied() {
    let no_content = may_use("Write", json!({ "file_path": "f" }));
    let no_call = control("r", json!({ "subtype": "hook_callback" }));
    for request in [no_content, no_call, control("r", "unreadable".into())] {
        let (mut wire, _) = running(Permissions::default());
        assert!(matches!(wire.hear(request)[..], [Signal::Denied { .. }]));
        let reply = &wire.sent()[0]["response"];
        assert!(reply["subtype"] == "error" || reply["response"]["behavior"] == "deny", "{reply}");
    }
}

#[test]
fn a_result_or_an_answer_that_cannot_be_read_fails_the_turn() {
    let (mut wire, prompt) = running(Permissions::default());
    let signals = wire.hear(with(result(&prompt), json!({ "user_message_uuids": "unreadable" })));
    assert!(matches!(ending(signals).0, Outcome::Failed { .. }));

    let (mut wire, prompt) = running(Permissions::default());
    wire.hear(json!({ "type": "assistant", "message": "unreadable" }));
    assert!(matches!(ending(wire.hear(result(&prompt))).0, Outcome::Failed { .. }));
}

#[test]
fn only_typed_text_can_name_a_file() {
    let is_literal = |text: &str, typed: &str, tools| {
        let (mut wire, _) = running(Permissions { tools, ..Permissions::default() });
        let steer = Prompt { text: text.into(), typed: typed.into(), attachments: Vec::new() };
        turn(&mut wire).steers = vec![(EntryId(5), steer)];
        wire.sent()[0]["client_composed"] == true
    };
    assert!(!is_literal("> quoted\n\nsee @a", "see @a", rules(&[])));
    assert!(is_literal("> @b\n\nsee @a", "see @a", rules(&[])));
    assert!(is_literal("> Ultracode\n\nsee", "see", rules(&[])));
    assert!(is_literal("These tools finished: Bash cat @b", "see @a", rules(&[])));
    assert!(is_literal("see @a", "see @a", rules(&[("Read", false)])));
}

#[test]
fn a_denial_covers_a_tool_under_its_other_name() {
    let tools = rules(&[("bash", false), ("Task", false)]);
    let permissions = Permissions { tools, approvals: Approvals::All, ..Permissions::default() };
    assert!(gate::hook(&permissions).unwrap()["matcher"].as_str().unwrap().ends_with("|Agent|Monitor)$"));
    let (mut wire, _) = running(permissions);
    assert_eq!(["Monitor", "Agent"].map(|tool| verdict(&mut wire, tool, json!({}))), ["deny"; 2]);
}

#[test]
fn an_approved_plan_brings_the_rules_of_the_next_mode() {
    let after_plan = Some(Permissions { tools: rules(&[("Bash", false)]), ..Permissions::default() });
    let mut wire =
        ready_as(Launch { after_plan, ..launch(Permissions { read_only: true, ..Permissions::default() }) });
    wire.hear(may_use("ExitPlanMode", json!({})));
    answer(&mut wire, Answer::AllowOnce {});
    assert_eq!(
        ["Bash", "Write"].map(|tool| verdict(&mut wire, tool, json!({}))),
        ["deny".into(), Value::Null]
    );
}

#[test]
fn background_work_lasts_until_it_has_been_followed_up() {
    let mut wire = ready(Permissions::default());
    let system =
        |subtype, fields| with(json!({ "type": "system", "subtype": subtype, "task_id": "t" }), fields);
    let mut tasks = |frame| {
        let task = |signal| match signal {
            Signal::BackgroundStarted { task, .. } => Some(format!("+{task}")),
            Signal::BackgroundFinished { task } => Some(format!("-{task}")),
            _ => None,
        };
        wire.hear(frame).into_iter().filter_map(task).collect::<String>()
    };
    assert_eq!(tasks(system("task_started", json!({ "description": "d", "is_backgrounded": false }))), "");
    assert_eq!(tasks(system("task_started", json!({ "description": "d", "ambient": true }))), "");
    assert_eq!(tasks(system("task_updated", json!({ "patch": { "is_backgrounded": true } }))), "+t");
    assert_eq!(tasks(system("task_notification", json!({}))), "-t");
    assert_eq!(tasks(system("init", json!({ "session_id": "s" }))), "+own-run");
    assert_eq!(tasks(json!({ "type": "result", "subtype": "success", "is_error": false })), "-own-run");
}

/// A launch in `home/repository/part`.
fn at_home(home: &Path) -> Launch {
    for dir in [".claude", "repository/.git", "repository/.claude", "repository/part"] {
        fs::create_dir_all(home.join(dir)).unwrap();
    }
    let env = [("HOME".into(), home.display().to_string()), ("CLAUDE_CONFIG_DIR".into(), String::new())];
    Launch { dir: home.join("repository/part"), env: env.into(), ..launch(Permissions::default()) }
}

#[test]
fn the_settings_of_a_repository_count_unless_the_user_trusts_it() {
    let home = tempfile::tempdir().unwrap();
    let (launch, root) = (at_home(home.path()), home.path().join("repository"));
    let files = [".claude/settings.local.json", ".mcp.json"].map(|name| root.join(name));
    for file in files.iter().chain([&home.path().join(".claude/settings.json")]) {
        fs::write(file, "{}").unwrap();
    }
    assert_eq!(repository_settings(&launch), files);

    let trust = json!({ "projects": { root.to_str().unwrap(): { "hasTrustDialogAccepted": true } } });
    fs::write(home.path().join(".claude.json"), trust.to_string()).unwrap();
    assert!(repository_settings(&launch).is_empty());
}

#[test]
fn what_nothing_would_enforce_is_named() {
    let home = tempfile::tempdir().unwrap();
    let mut launch = at_home(home.path());
    launch.permissions.read_only = true;
    fs::write(home.path().join(".claude/settings.json"), r#"{"sandbox":{"enabled":true}}"#).unwrap();
    assert_eq!(process::unenforceable(&launch), None);
    launch.command.push("--bare".into());
    assert_eq!(process::unenforceable(&launch), Some(Restriction::ReadOnly {}));
    launch.sandbox = Some(Enforcer::Landlock);
    assert!(matches!(process::unenforceable(&launch), Some(Restriction::OwnSandbox { .. })));
}

#[test]
fn a_steer_that_succeeds_does_not_hide_that_the_prompt_failed() {
    let (mut wire, prompt) = running(Permissions::default());
    turn(&mut wire).steers = vec![(EntryId(5), "also".into())];
    let steer = wire.sent().remove(0);
    wire.hear(with(result(&prompt), json!({ "is_error": true, "result": "API Error: 500" })));
    wire.hear(lifecycle(&steer, "started"));
    wire.hear(says("Two"));
    assert_eq!(
        ending(wire.hear(result(&steer))),
        (Outcome::Failed { error: "API Error: 500".into() }, "Two".into())
    );
}

#[test]
fn what_is_superseded_is_not_said_and_a_hooks_feedback_is_no_cut() {
    let (mut wire, prompt) = running(Permissions::default());
    wire.hear(with(says("Withdrawn."), json!({ "uuid": "a" })));
    wire.hear(with(says("One."), json!({ "supersedes": ["a"] })));
    wire.hear(json!({ "type": "user", "isSynthetic": true, "message": { "content": "Stop hook feedback: test it" } }));
    wire.hear(says("Two."));
    assert_eq!(ending(wire.hear(result(&prompt))).1, "One.\n\nTwo.");
}
