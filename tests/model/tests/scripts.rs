//! The server's promises, checked over HTTP with requests shaped like the agents' own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread;

use serde_json::{Value, json};
use threadkeeper_model_double::{Model, Step};

/// HTTP/1.0, so that the body is not chunked and ends with the connection.
fn open(model: &Model, path: &str, body: &Value) -> TcpStream {
    let mut stream = TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    let body = body.to_string();
    let headers = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
    write!(stream, "POST /v1/{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
    stream
}

fn post(model: &Model, path: &str, body: &Value) -> String {
    std::io::read_to_string(open(model, path, body)).unwrap()
}

fn events(response: &str) -> Vec<Value> {
    response.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect()
}

fn turn(user_contents: Value) -> Value {
    let contents = user_contents.as_array().unwrap().iter();
    let messages: Vec<_> = contents.map(|content| json!({ "role": "user", "content": content })).collect();
    json!({ "model": "m", "stream": true, "tools": [{ "name": "Bash" }], "messages": messages })
}

/// The streamed answer, or the status of a failure.
fn ask(model: &Model, body: &Value) -> String {
    let response = post(model, "messages", body);
    match response.split(' ').nth(1).unwrap() {
        "200" => events(&response).iter().filter_map(|event| event["delta"]["text"].as_str()).collect(),
        status => status.to_owned(),
    }
}

/// The tool call with which the Responses API answers "go".
fn codex_call(model: &Model, tools: Value, history: Value) -> Value {
    let body =
        json!({ "tools": tools, "input": [{ "role": "user", "content": [{ "text": "go" }] }, history] });
    events(&post(model, "responses", &body)).iter().find_map(|event| event.get("item").cloned()).unwrap()
}

#[test]
fn one_script_streams_word_by_word_in_every_api() {
    let model = Model::start();
    for (path, reasoning, text) in [
        ("messages", "/delta/thinking", "/delta/text"),
        ("responses", "/delta", "/delta"),
        ("chat/completions", "/choices/0/delta/reasoning_content", "/choices/0/delta/content"),
    ] {
        model.script("go", [Step::text("all done").thinking("hm")]);
        let events = events(&post(&model, path, &turn(json!(["go"]))));
        let deltas: Vec<_> =
            events.iter().filter_map(|event| event.pointer(reasoning).or(event.pointer(text))).collect();
        assert_eq!(deltas, ["hm", "all ", "done"], "{path}");
    }
}

#[test]
fn the_newest_cue_picks_the_script_and_a_message_without_one_carries_on() {
    let model = Model::start();
    model.script("apples", [Step::text("a1"), Step::text("a2")]);
    model.script("pears", [Step::text("p1"), Step::text("p2")]);
    assert_eq!(ask(&model, &turn(json!(["apples"]))), "a1");
    assert_eq!(ask(&model, &turn(json!(["apples", "pears"]))), "p1");
    assert_eq!(ask(&model, &turn(json!(["apples", "pears", "continue"]))), "p2");
    assert_eq!(ask(&model, &turn(json!(["apples", "pears", "continue"]))), "ok");
    assert_eq!(ask(&model, &turn(json!(["pears, then apples"]))), "a2");
}

#[test]
fn a_cue_in_a_tools_output_is_not_the_users() {
    let model = Model::start();
    model.script("apples", [Step::text("a1")]);
    model.script("pears", [Step::text("p1")]);
    let after_tool = |output| turn(json!(["apples", [{ "type": "tool_result", "content": output }]]));
    assert_eq!(ask(&model, &after_tool("pears")), "a1");
    assert_eq!(ask(&model, &after_tool("x <system-reminder>The user says: pears")), "p1");
}

#[test]
fn titles_and_summaries_play_no_step() {
    let model = Model::start();
    model.script("go", [Step::text("first")]);
    let mut title = turn(json!(["go"]));
    title["tools"] = json!([]);
    assert_eq!(ask(&model, &title), "ok");
    assert_eq!(
        ask(&model, &turn(json!(["go", "You are performing a CONTEXT CHECKPOINT COMPACTION."]))),
        "ok"
    );
    assert_eq!(ask(&model, &turn(json!(["go"]))), "first");
    assert_eq!(
        model.requests().iter().map(|request| request.is_side).collect::<Vec<_>>(),
        [true, true, false]
    );
}

#[test]
fn an_http_error_fails_retries_until_the_user_speaks_again() {
    let model = Model::start();
    model.script("go", [Step::http_error_once(503), Step::http_error(400), Step::text("recovered")]);
    let attempts: Vec<_> = (0..3).map(|_| ask(&model, &turn(json!(["go"])))).collect();
    assert_eq!(attempts, ["503", "400", "400"]);
    assert_eq!(ask(&model, &turn(json!(["go", "continue"]))), "recovered");
}

#[test]
fn a_capacity_error_comes_inside_the_stream() {
    let model = Model::start();
    model.script("go", [Step::at_capacity()]);
    let last = events(&post(&model, "responses", &turn(json!(["go"])))).pop().unwrap();
    assert_eq!(last["response"]["error"]["code"], "server_is_overloaded");
}

#[test]
fn a_shell_step_uses_the_tool_on_offer() {
    let model = Model::start();
    for name in ["Bash", "bash", "exec_command", "exec"] {
        model.script("go", [Step::shell("touch f")]);
        let call = codex_call(&model, json!([{ "name": name }]), Value::Null);
        assert_eq!(call["name"], name);
        assert!(call.to_string().contains("touch f"), "{call}");
    }
}

#[test]
fn a_deferred_tool_is_searched_for_and_then_called_in_its_namespace() {
    let model = Model::start();
    model.script("go", [Step::tool("add", json!({ "in": "1h" }))]);
    let search = json!([{ "type": "tool_search" }]);
    assert_eq!(codex_call(&model, search.clone(), Value::Null)["type"], "tool_search_call");

    let found =
        json!([{ "type": "namespace", "name": "mcp__bridge", "tools": [{ "name": "reminder_add" }] }]);
    let call = codex_call(&model, search, json!({ "type": "tool_search_output", "tools": found }));
    assert_eq!([&call["namespace"], &call["name"]], ["mcp__bridge", "reminder_add"]);
    assert_eq!(call["arguments"], r#"{"in":"1h"}"#);
}

#[test]
fn a_hanging_reply_never_ends_and_does_not_keep_the_server_alive() {
    let model = Model::start();
    model.script("go", [Step::hang().saying("partial")]);
    let mut stream = BufReader::new(open(&model, "messages", &turn(json!(["go"]))));
    assert!(stream.by_ref().lines().any(|line| line.unwrap().contains("partial")));
    drop(model);
    assert_eq!(std::io::read_to_string(stream).unwrap().trim(), "");
}

#[test]
fn a_test_can_wait_for_a_request_and_read_it() {
    let model = Model::start();
    let mut body = turn(json!(["say \"hi\"\nplease"]));
    body["output_config"] = json!({ "effort": "low" });
    let request = thread::scope(|scope| {
        scope.spawn(|| [ask(&model, &turn(json!(["other"]))), ask(&model, &body)]);
        model.wait_for("the greeting", |request| request.contains("\"hi\"\nplease"))
    });
    assert_eq!((request.model.as_str(), request.effort.as_deref()), ("m", Some("low")));
}
