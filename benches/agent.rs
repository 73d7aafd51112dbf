//! An ACP agent that answers at once, with the times at which it read the prompt and began to answer.

use std::io::Write;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

pub const ARGUMENT: &str = "--as-agent";
/// The prompt that has it first print this much reasoning, as fast as it can.
pub const FLOOD: &str = "flood";
/// The file that it leaves once it has printed all of that.
pub const FLOOD_OVER: &str = "flood-over";
/// A prompt that holds this has it change ten files.
pub const EDIT: &str = "change ten files";
const FLOOD_BYTES: usize = 400 << 20;

/// A clock that every process reads alike.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap()
}

pub fn times_in(answer: &str) -> Option<[Duration; 2]> {
    let mut times =
        answer.strip_prefix("done ")?.split_whitespace().map(|it| it.parse().map(Duration::from_nanos));
    Some([times.next()?.ok()?, times.next()?.ok()?])
}

pub fn run() {
    let mut stdout = std::io::stdout().lock();
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let read = now();
        let request: Value = line.parse().unwrap();
        let respond =
            |result| format!("{}\n", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
        let frames = match request["method"].as_str().unwrap() {
            "initialize" => respond(json!({ "protocolVersion": 1 })),
            "session/new" => respond(json!({ "sessionId": "s" })),
            "session/prompt" => {
                if request["params"]["prompt"][0]["text"] == FLOOD {
                    let burst = chunk("agent_thought_chunk", "and so on ").repeat(500);
                    (0..FLOOD_BYTES / burst.len()).for_each(|_| stdout.write_all(burst.as_bytes()).unwrap());
                    std::fs::write(FLOOD_OVER, "").unwrap();
                }
                if request["params"]["prompt"].to_string().contains(EDIT) {
                    let edit =
                        |n| std::fs::write(format!("{n}/0/{}.txt", n * 1000), format!("{read:?}")).unwrap();
                    (0..10).for_each(edit);
                }
                let answer = format!("done {} {}", read.as_nanos(), now().as_nanos());
                chunk("agent_message_chunk", &answer) + &respond(json!({ "stopReason": "end_turn" }))
            }
            _ => continue,
        };
        stdout.write_all(frames.as_bytes()).unwrap();
    }
}

fn chunk(kind: &str, text: &str) -> String {
    let update = json!({ "sessionUpdate": kind, "content": { "type": "text", "text": text } });
    format!("{}\n", json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } }))
}
