//! Asking the bridge whose `status --json` is given, as a monitor would.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::wait_until;

pub fn get(status: &Value, path: &str) -> String {
    let mut server = TcpStream::connect(status["monitoring"].as_str().unwrap()).unwrap();
    write!(server, "GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    let mut response = String::new();
    server.read_to_string(&mut response).unwrap();
    response
}

#[track_caller]
pub fn wait_health(status: &Value, expected: &str) -> String {
    wait_until(expected, || Some(get(status, "/healthz")).filter(|response| response.contains(expected)))
}
