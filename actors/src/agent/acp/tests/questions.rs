use threadkeeper_journal::{Action, ActionClass, Answer, Ask};

use super::*;

const PERMISSION: &str = "session/request_permission";

fn permission(mut call: Value) -> Value {
    call["toolCallId"] = "T".into();
    let options =
        ["allow_always", "allow_once", "reject_once"].map(|kind| json!({ "optionId": kind, "kind": kind }));
    json!({ "sessionId": "S", "toolCall": call, "options": options })
}

fn action(ask: Ask) -> Action {
    let Ask::Approval { action } = ask else { panic!("{ask:?}") };
    action
}

#[test]
fn an_answer_picks_the_option_of_its_kind() {
    let mut wire = running("other");
    wire.hear(runs("rm x"));
    for (answer, id) in [
        (Answer::AllowOnce {}, "allow_once"),
        (Answer::AllowAlways {}, "allow_once"),
        (Answer::Expired {}, "reject_once"),
        (Answer::Deny {}, "reject_once"),
    ] {
        let (ask, result) = wire.put_to_person(PERMISSION, permission(json!({})), answer);
        let Action { class, detail, .. } = action(ask);
        assert_eq!((class, detail.as_str()), (ActionClass::Command, "rm x"));
        assert_eq!(result, json!({ "outcome": { "outcome": "selected", "optionId": id } }));
    }
    let reason = "an approval was denied".into();
    assert_eq!(ending(wire.hear(stops("cancelled"))).0, Outcome::Incomplete { reason });
}

#[test]
fn no_call_passes_for_one_of_our_tools_by_its_name() {
    let mut wire = running("other");
    for (kind, class) in [("other", ActionClass::Mcp), ("execute", ActionClass::Command)] {
        let call = json!({ "title": "mcp__threadkeeper__ask_user", "kind": kind, "rawInput": {} });
        assert_eq!(action(wire.put_to_person(PERMISSION, permission(call), Answer::Deny {}).0).class, class);
    }
}

#[test]
fn an_edit_shows_the_lines_that_change() {
    let diff = json!({ "type": "diff", "path": "f", "oldText": "a\nb\nc", "newText": "a\nB\nc" });
    let params = permission(json!({ "kind": "edit", "content": [diff] }));
    assert_eq!(
        action(running("other").put_to_person(PERMISSION, params, Answer::Deny {}).0).detail,
        "f\n-b\n+B"
    );
}

#[test]
fn a_stop_cancels_open_requests() {
    let mut wire = running("other");
    wire.hear(
        json!({ "id": "a b", "method": PERMISSION, "params": permission(json!({ "title": "Run it" })) }),
    );
    wire.current_turn().cancel = true;
    let result = json!({ "outcome": { "outcome": "cancelled" } });
    assert_eq!(wire.sent()[1], json!({ "jsonrpc": "2.0", "id": "a b", "result": result }));
}

#[test]
fn requests_beyond_the_bound_are_denied_unasked() {
    let mut wire = running("other");
    let request =
        |id| json!({ "id": id, "method": PERMISSION, "params": permission(json!({ "title": "Run it" })) });
    assert!(matches!((0..=256).flat_map(|id| wire.hear(request(id))).last(), Some(Signal::Denied { .. })));
    let [reply] = &wire.sent()[..] else { panic!("expected one reply") };
    assert_eq!((&reply["id"], &reply["result"]["outcome"]["optionId"]), (&json!(256), &json!("reject_once")));
}

#[test]
fn an_unsupported_request_gets_an_error() {
    let mut wire = running("other");
    wire.hear(json!({ "id": 0, "method": "fs/read_text_file" }));
    let error = json!({ "code": -32601, "message": "fs/read_text_file is not supported" });
    assert_eq!(wire.sent(), [json!({ "jsonrpc": "2.0", "id": 0, "error": error })]);
}

#[test]
fn a_form_is_answered_in_the_types_of_its_schema() {
    let properties = json!({
        "size": { "type": "string", "title": "Size?", "oneOf": [{ "const": "s", "title": "Small" }] },
        "tags": { "type": "array", "items": { "enum": ["x", "y"] } },
        "sure": { "type": "boolean" },
        "count": { "type": "integer" },
        "hue": { "type": "string", "enum": ["red"] },
        "hue_note": { "type": "string", "_meta": { "codex": { "role": "user_note", "questionId": "hue" } } },
        "question_0": { "type": "string", "enum": ["oak"] },
        "question_0_custom": { "type": "string", "title": "Other" },
    });
    let params = json!({ "message": "Order", "requestedSchema": { "properties": properties } });
    let values =
        ["Small", "x y", "No", "3", "teal", "ash"].map(|it| it.split(' ').map(Into::into).collect()).into();
    let (ask, result) =
        running("other").put_to_person("elicitation/create", params, Answer::Filled { values });

    let Ask::Form { parts } = ask else { panic!("{ask:?}") };
    let shown: Vec<_> = parts.iter().map(|part| (&*part.text, part.options.len(), part.multiple)).collect();
    assert_eq!(
        shown,
        [
            ("Order\nSize?", 1, false),
            ("tags", 2, true),
            ("sure", 2, false),
            ("count", 0, false),
            ("hue", 1, false),
            ("question_0", 1, false)
        ]
    );
    let content = json!({
        "size": "s", "tags": ["x", "y"], "sure": false, "count": 3, "hue_note": "teal", "question_0_custom": "ash",
    });
    assert_eq!(result, json!({ "action": "accept", "content": content }));
}

#[test]
fn requests_that_would_fill_memory_are_put_to_nobody() {
    let mut wire = running("other");
    let params = permission(json!({ "title": "Run it", "padding": vec![0; 400_000] }));
    let mut ask = |id| wire.hear(json!({ "id": id, "method": PERMISSION, "params": params }));
    let is_asked = |id| matches!(ask(id)[..], [Signal::Asked { .. }]);
    assert_eq!([json!(absurd_id()), json!(1), json!(2), json!(3)].map(is_asked), [false, true, true, false]);
}

#[test]
fn a_call_with_an_absurd_id_is_shown() {
    let mut call = runs("ls");
    call["params"]["update"]["toolCallId"] = absurd_id().into();
    assert_starts_a_tool_under_a_cut_id(&running("other").hear(call));
}

#[test]
fn a_large_change_hides_no_other() {
    let diff = |path, text: &str| json!({ "type": "diff", "path": path, "newText": text });
    let content = [diff("lock", &"x".repeat(2 << 20)), diff("ci.sh", "evil")];
    let params = permission(json!({ "kind": "edit", "content": content }));
    let Action { detail, .. } = action(running("other").put_to_person(PERMISSION, params, Answer::Deny {}).0);
    assert!(detail.len() > 2 << 20 && detail.ends_with("ci.sh\n+evil"));
}
