//! What a prompt can make the scripted agent do. Each line that starts with `@` is a step. A prompt
//! without any is answered with `echo: ` and itself, and each steer with `steered: ` and itself.
//!
//! | Step | Effect |
//! |---|---|
//! | `@say TEXT`, `@think TEXT` | Streams text, or reasoning |
//! | `@block JSON` | Streams any content block |
//! | `@offer NAME` | Offers a command of its own |
//! | `@result JSON` | Answers the prompt with this result |
//! | `@cat FILE` | Streams a file of the working directory |
//! | `@sh COMMAND` | Runs a tool |
//! | `@wait FILE` | Runs a tool that lasts until the file exists, or the turn is cancelled |
//! | `@tools N` | Runs that many instant tools |
//! | `@approve COMMAND` | Asks permission, runs it if allowed, and says `decision: ` and which |
//! | `@edit FILE` | The same for an edit, which creates the file |
//! | `@ask SCHEMA` | Asks with a form of these JSON properties, and says `answer: ` and the result |
//! | `@ask-secretly SCHEMA` | The same, but says only `action: ` and whether the form was accepted |
//! | `@ask-aside SCHEMA` | Asks, and goes on without waiting for the answer |
//! | `@permit CALL` | Asks permission, for one time only, for this JSON tool call, and says `decision: ` and which |
//! | `@permit-from FILE` | The same for the call in a file |
//! | `@recall` | Says `recalled: ` and this session's earlier prompts |
//! | `@model` | Says `model: ` and the model and level in force |
//! | `@later TEXT` | Says it after the turn's end |
//! | `@raw LINE` | Prints the line as it is |
//! | `@fail TEXT`, `@exit CODE` | Fails the prompt; exits |
//! | `@hang` | Never ends, even if cancelled |

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Agent, respond};

pub fn play(agent: &Agent, id: &Value, prompt: &str) {
    let earlier = agent.history();
    agent.remember(&format!("{prompt}\n"));
    let steps: Vec<_> = prompt
        .lines()
        .filter_map(|line| line.strip_prefix('@'))
        .map(|step| step.split_once(' ').unwrap_or((step, "")))
        .collect();
    if steps.is_empty() {
        agent.say(&format!("echo: {prompt}"));
    }
    let is_cancelled = || agent.is_cancelled.load(Ordering::SeqCst);
    for &(step, argument) in steps.iter().take_while(|_| !is_cancelled()) {
        match step {
            "say" => agent.say(argument),
            "think" => agent.update(json!({ "sessionUpdate": "agent_thought_chunk", "content": { "type": "text", "text": argument } })),
            "block" => agent.update(json!({ "sessionUpdate": "agent_message_chunk", "content": argument.parse::<Value>().unwrap() })),
            "offer" => agent.update(json!({ "sessionUpdate": "available_commands_update", "availableCommands": [{ "name": argument }] })),
            "result" => return respond(id, Ok(argument.parse().unwrap())),
            "cat" => agent.say(&std::fs::read_to_string(argument).unwrap()),
            "sh" => tool(agent, argument, || shell(argument)),
            "wait" => tool(agent, &format!("wait {argument}"), || {
                while !Path::new(argument).exists() && !is_cancelled() {
                    std::thread::sleep(Duration::from_millis(5));
                }
            }),
            "tools" => (0..argument.parse().unwrap()).for_each(|number: u32| tool(agent, &format!("tool {number}"), || ())),
            "approve" => guarded(agent, "execute", argument, argument),
            "edit" => guarded(agent, "edit", argument, &format!("touch {argument}")),
            "ask" => agent.say(&format!("answer: {}", ask(agent, argument).recv().unwrap())),
            "ask-secretly" => agent.say(&format!("action: {}", ask(agent, argument).recv().unwrap()["action"])),
            "ask-aside" => drop(ask(agent, argument)),
            "permit" | "permit-from" => {
                let call = if step == "permit" { argument.into() } else { std::fs::read_to_string(argument).unwrap() };
                let decision = permission(agent, call.parse().unwrap(), &["allow_once", "reject_once"]);
                agent.say(&format!("decision: {decision}"));
            }
            "recall" => agent.say(&format!("recalled: {}", earlier.replace('\n', " | "))),
            "model" => agent.say(&format!("model: {} {}", agent.option("model"), agent.option("effort"))),
            "later" => {}
            "raw" => println!("{argument}"),
            "fail" => {
                agent.is_busy.store(false, Ordering::SeqCst);
                return respond(id, Err((-32603, argument)));
            }
            "exit" => {
                eprintln!("giving up");
                std::process::exit(argument.parse().unwrap());
            }
            "hang" => return,
            _ => panic!("no such step: {step}"),
        }
    }
    agent.is_busy.store(false, Ordering::SeqCst);
    agent
        .steers
        .lock()
        .unwrap()
        .drain(..)
        .filter(|_| !is_cancelled())
        .for_each(|steer| agent.say(&format!("\nsteered: {steer}")));
    agent.update(json!({ "sessionUpdate": "usage_update", "used": 250, "size": 1000 }));
    respond(id, Ok(json!({ "stopReason": if is_cancelled() { "cancelled" } else { "end_turn" } })));
    steps.iter().filter(|(step, _)| *step == "later").for_each(|(_, text)| agent.say(text));
}

fn tool(agent: &Agent, title: &str, work: impl FnOnce()) {
    let call = format!("call{}", agent.counter.fetch_add(1, Ordering::SeqCst));
    agent.update(json!({ "sessionUpdate": "tool_call", "toolCallId": call, "title": title, "kind": "execute", "status": "in_progress" }));
    work();
    agent.update(json!({ "sessionUpdate": "tool_call_update", "toolCallId": call, "status": "completed" }));
}

fn shell(command: &str) {
    Command::new("sh").args(["-c", command]).stdin(Stdio::null()).stdout(Stdio::null()).status().unwrap();
}

fn ask(agent: &Agent, properties: &str) -> Receiver<Value> {
    let schema = json!({ "type": "object", "properties": properties.parse::<Value>().unwrap() });
    agent.request("elicitation/create", json!({ "mode": "form", "message": "", "requestedSchema": schema }))
}

fn permission(agent: &Agent, mut call: Value, kinds: &[&str]) -> String {
    let options: Vec<_> =
        kinds.iter().map(|kind| json!({ "optionId": kind, "kind": kind, "name": kind })).collect();
    call["toolCallId"] = "guarded".into();
    let outcome =
        agent.request("session/request_permission", json!({ "toolCall": call, "options": options }));
    outcome.recv().unwrap()["outcome"]["optionId"].as_str().unwrap_or("cancelled").to_owned()
}

fn guarded(agent: &Agent, kind: &str, title: &str, command: &str) {
    let mut call = json!({ "title": title, "kind": kind, "rawInput": { "command": command } });
    if kind == "edit" {
        call["content"] = json!([{ "type": "diff", "path": title, "newText": "" }]);
    }
    let decision = permission(agent, call, &["allow_once", "allow_always", "reject_once"]);
    if decision.starts_with("allow") {
        tool(agent, title, || shell(command));
    }
    agent.say(&format!("decision: {decision}"));
}
