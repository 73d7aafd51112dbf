//! The web console over plain HTTP, with every header in a test's own hands.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU32, Ordering};

use super::{Browser, Rig, patience, wait_until};

/// A line of config. Each call has a loopback address of its own, which nobody can take during a restart.
pub fn console_config() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let [_, high, middle, low] = std::process::id().to_be_bytes();
    format!(
        "web.listen = '127.{}.{middle}.{low}:{}'\n",
        high + 1,
        20_000 + COUNT.fetch_add(1, Ordering::Relaxed)
    )
}

#[derive(Clone)]
pub struct Visitor {
    pub address: String,
    pub headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Rig {
    /// Waits for a console to listen.
    pub fn sign_in_link(&self) -> String {
        let link = || self.command(&["web"]).output().ok().filter(|output| output.status.success());
        String::from_utf8(wait_until("the console", link).stdout).unwrap().trim().to_owned()
    }

    pub fn owner(&self) -> Visitor {
        Visitor::signed_in(&self.sign_in_link())
    }
}

impl Visitor {
    /// Somebody who has done nothing with `link` yet, and the link's path.
    pub fn holding(link: &str) -> (Self, String) {
        let (address, path) = link.trim_start_matches("http://").split_once('/').unwrap();
        let headers = vec![("Host", address.to_owned()), ("Origin", format!("http://{address}"))];
        (Self { address: address.into(), headers }, format!("/{path}"))
    }

    #[track_caller]
    pub fn signed_in(link: &str) -> Self {
        let (visitor, path) = Self::holding(link);
        let response = visitor.post(&path, &[]);
        assert_eq!(response.status, 303, "{response:?}");
        let (cookie, key) =
            (response.header("set-cookie").split(';').next().unwrap(), response.header("location"));
        visitor.with("Cookie", cookie).with("X-Write-Key", key.trim_start_matches("/#key="))
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let others = self.headers.iter().filter(|(other, _)| *other != name).cloned();
        Self { address: self.address.clone(), headers: others.chain([(name, value.into())]).collect() }
    }

    /// Sends a request, and reads nothing.
    pub fn begin(&self, method: &str, path: &str, body: &[u8]) -> TcpStream {
        let mut stream = self.announce(method, path, body.len());
        // A refusal can come before all is sent.
        let _ = stream.write_all(body);
        stream
    }

    /// Sends only its head.
    pub fn announce(&self, method: &str, path: &str, length: usize) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(patience())).unwrap();
        stream.set_nodelay(true).unwrap();
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "{method} {path} HTTP/1.1\r\n{headers}Content-Type: multipart/form-data; boundary=PART\r\nContent-Length: {length}\r\n\r\n",
        );
        let _ = stream.write_all(head.as_bytes());
        stream
    }

    pub fn get(&self, path: &str) -> Response {
        Response::read(self.begin("GET", path, &[]))
    }

    /// A field whose name has a dot is a file of that name.
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let part = |(name, value): &(&str, &str)| {
            let name =
                if name.contains('.') { format!("file\"; filename=\"{name}") } else { (*name).to_owned() };
            format!("--PART\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        let body: String =
            fields.iter().map(part).chain((!fields.is_empty()).then(|| "--PART--\r\n".into())).collect();
        Response::read(self.begin("POST", path, body.as_bytes()))
    }

    /// With a key of its own.
    pub fn say(&self, thread: u64, text: &str) -> Response {
        let key = fastrand::u64(..).to_string();
        self.post(&format!("/threads/{thread}/messages"), &[("key", &key), ("text", text)])
    }

    /// Opens a thread's stream, as a page that shows nothing yet.
    pub fn follow(&self, thread: u64) -> TcpStream {
        self.begin("GET", &format!("/threads/{thread}/live?from=0&seen=0"), &[])
    }

    #[track_caller]
    pub fn wait_page(&self, path: &str, expected: &str) -> String {
        wait_until(&format!("{expected:?} on {path}"), || {
            Some(self.get(path).body).filter(|page| page.contains(expected))
        })
    }
}

impl Response {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").expect("a response");
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }
}

/// What a stream has said once that holds `expected`, or once it has ended.
#[track_caller]
pub fn read_until(stream: &mut TcpStream, expected: &str) -> String {
    let (mut said, mut buffer) = (String::new(), [0; 4096]);
    while !said.contains(expected) {
        match stream.read(&mut buffer).unwrap_or_else(|_| panic!("no {expected:?} in {said}")) {
            0 => break,
            count => said += &String::from_utf8_lossy(&buffer[..count]),
        }
    }
    said
}

impl Browser {
    pub fn signed_in(rig: &Rig, scheme: &str, width: u32) -> Self {
        let browser = Self::start();
        browser.emulate(scheme, width, 800);
        browser.open(&rig.sign_in_link());
        browser.press("button", "Sign in");
        browser.wait_for("h1", "Board");
        browser
    }

    #[track_caller]
    pub fn send(&self, text: &str) {
        self.type_into(".composer textarea", text);
        self.press(".composer .primary", "");
    }
}
