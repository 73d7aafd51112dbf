use std::collections::BTreeSet;

use threadkeeper_journal::{Action, ActionClass, Answer, Ask, Part, PartOption};

use super::*;

const INPUT: &str = "item/tool/requestUserInput";

#[test]
fn a_patch_is_shown_from_its_item_and_decided_by_the_answer() {
    let mut wire = running();
    let change = json!({ "path": "f", "kind": { "type": "update" }, "diff": "-a\n+b" });
    wire.hear(item("started", json!({ "type": "fileChange", "id": "P", "changes": [change] })));
    let (name, detail) = ("apply_patch".into(), "update f\n-a\n+b".into());
    let ask = Ask::Approval {
        action: Action {
            class: ActionClass::Edit,
            name,
            detail,
            offers_always: true,
            files: vec!["f".into()],
            ..Action::default()
        },
    };
    for (answer, decision) in [
        (Answer::AllowOnce {}, "accept"),
        (Answer::AllowAlways {}, "accept"),
        (Answer::Forbidden { mode: "plan".into() }, "decline"),
    ] {
        let put = wire.put_to_person(
            "item/fileChange/requestApproval",
            json!({ "threadId": "T", "itemId": "P" }),
            answer,
        );
        assert_eq!(put, (ask.clone(), json!({ "decision": decision })));
    }
}

#[test]
fn a_question_gets_its_answer_or_word_that_nobody_gave_one() {
    for (answer, told) in [
        (Answer::Filled { values: vec![vec!["red".into()]] }, "red"),
        (Answer::Expired {}, "Nobody answered."),
    ] {
        let params =
            json!({ "threadId": "T", "questions": [{ "id": "q", "question": "Hue?", "isSecret": false }] });
        let (ask, result) = running().put_to_person(INPUT, params, answer);
        assert_eq!(ask, Ask::Form { parts: vec![Part { text: "Hue?".into(), ..Part::default() }] });
        assert_eq!(result, json!({ "answers": { "q": { "answers": [told] } } }));
    }
}

#[test]
fn a_secret_answer_stays_out_of_the_log() {
    let handshake = crate::agent::codex::opened::Opened::default().handshake();
    let mut codex = (Dialect::Codex.driver().protocol)(&launch(), Some(&handshake));
    let (params, mut signals) = (
        json!({ "threadId": "T", "questions": [{ "id": "q", "question": "Key?", "isSecret": true }] }),
        Vec::new(),
    );
    codex.heard(&json!({ "id": 0, "method": INPUT, "params": params }), &mut signals);
    let [Signal::Asked { request: Some(request), .. }] = &signals[..] else { panic!("{signals:?}") };

    let answers = vec![(request.clone(), Answer::Filled { values: vec![vec!["hunter2".into()]] })];
    let (mut offered, files) = (BTreeSet::new(), ready().files);
    let mut out = Writes::new(&mut offered, &files);
    codex.due(&Intent { answers, ..Intent::default() }, &mut out);
    assert!(
        matches!(&out.finish()[..], [Write { line: Line::Secret(line), .. }] if line.contains("hunter2"))
    );
}

#[test]
fn a_request_that_codex_resolves_itself_is_withdrawn() {
    let mut wire = running();
    let params = json!({ "threadId": "T", "command": "ls", "cwd": "/shop" });
    let asked =
        wire.hear(json!({ "id": 3, "method": "item/commandExecution/requestApproval", "params": params }));
    let [Signal::Asked { request: Some(request), .. }] = &asked[..] else { panic!("{asked:?}") };
    let resolved = json!({ "method": "serverRequest/resolved", "params": { "requestId": 3 } });
    assert_eq!(wire.hear(resolved), [Signal::Withdrawn { request: request.clone() }]);
}

#[test]
fn nothing_waits_for_an_asynchronous_question() {
    let questions = json!([{ "title": "Hue?", "options": ["red"] }]);
    let message = json!({ "type": "agentMessage", "text": "", "delivery": "async", "questions": questions });
    let options = vec![PartOption { label: "red".into(), ..PartOption::default() }];
    let ask = Ask::Form { parts: vec![Part { text: "Hue?".into(), options, ..Part::default() }] };
    assert_eq!(running().hear(item("completed", message)), [Signal::Asked { request: None, ask }]);
}

#[test]
fn a_large_change_hides_no_other() {
    let mut wire = running();
    let changes = [("lock", "x".repeat(2 << 20)), ("ci.sh", "evil".into())]
        .map(|(path, diff)| json!({ "path": path, "kind": { "type": "add" }, "diff": diff }));
    wire.hear(item("started", json!({ "type": "fileChange", "id": "P", "changes": changes })));
    let put = wire.put_to_person(
        "item/fileChange/requestApproval",
        json!({ "threadId": "T", "itemId": "P" }),
        Answer::Deny {},
    );
    assert!(matches!(put.0, Ask::Approval { action } if action.detail.ends_with("ci.sh\n+evil")));
}

#[test]
fn a_request_that_cannot_be_shown_whole_is_declined_and_the_thread_told() {
    for (method, params) in [
        ("item/fileChange/requestApproval", json!({ "threadId": "T", "itemId": "unseen" })),
        ("item/commandExecution/requestApproval", json!({ "threadId": "T", "command": "ls" })),
        ("item/commandExecution/requestApproval", json!({ "threadId": "T", "command": 7, "cwd": "/" })),
    ] {
        let mut wire = running();
        let signals = wire.hear(json!({ "id": 0, "method": method, "params": params }));
        assert!(matches!(signals[..], [Signal::Denied { .. }]), "{params}");
        assert_eq!(wire.sent()[0]["result"]["decision"], "decline");
    }
}
