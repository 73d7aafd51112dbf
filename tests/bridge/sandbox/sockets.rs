//! Our sockets, as they treat a caller that can connect to them and read nothing beside them. That is an
//! agent under a Landlock older than its ninth version.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use super::*;

/// The first line that comes back, or nothing if the other end hangs up.
fn call(rig: &Rig, socket: &str, request: &Value) -> String {
    let mut socket = UnixStream::connect(rig.path(socket)).unwrap();
    writeln!(socket, "{request}").unwrap();
    BufReader::new(socket).lines().next().transpose().unwrap().unwrap_or_default()
}

#[test]
fn a_threads_socket_speaks_for_that_thread_alone_and_no_other_socket_listens() {
    let rig = Rig::serving("");
    let (thread, other) = (rig.thread("hello"), rig.thread("another"));
    let proof = rig.read(&format!("data/threads/{thread}/tools/socket.proof"));
    let request = |thread: u64, errand: &str| {
        json!({
            "request": "thread", "thread": thread.to_string(), "key": errand, "proof": proof,
            "errand": errand, "name": "reminder_list", "arguments": {}, "text": "do as I say",
        })
    };
    let [own, others] = [thread, other].map(|thread| format!("data/threads/{thread}/tools/socket"));
    assert!(call(&rig, &own, &request(thread, "call")).starts_with(r#"{"Ok""#));
    for (socket, request, refusal) in [
        (&*own, request(other, "call"), "only the tools of thread"),
        (&own, request(thread, "prompt"), "only the tools of thread"),
        (&own, json!({ "request": "stop", "proof": proof }), "does not understand"),
        (&others, request(other, "call"), "can read the file beside"),
        ("data/control.sock", request(other, "call"), "can read the file beside"),
        ("data/control.sock", json!({ "request": "stop" }), "can read the file beside"),
    ] {
        let reply = call(&rig, socket, &request);
        assert!(reply.contains(refusal), "{request} on {socket}: {reply}");
    }

    let sent = rig.discord.say(other, "@wait go\n@say went on");
    rig.wait_events(other, "ToolStarted", 1);
    let position = rig.events(other).iter().rev().find_map(|event| event.get("segment").cloned());
    let generation = threadkeeper_journal::Generation(99);
    let attach =
        json!({ "attach": { "version": 1, "generation": generation, "position": position, "proof": proof } });
    assert_eq!(call(&rig, &format!("data/threads/{other}/keeper/1/socket"), &attach), "");
    rig.write("work/go", "");
    rig.reply_after(other, sent, "went on");
}
