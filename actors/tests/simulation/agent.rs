//! An ACP agent, which deduplicates nothing and reports to the audit all that it takes and does.

use std::collections::VecDeque;

use serde_json::Value;

use crate::audit::Fact;
use crate::env::Env;

pub struct Agent {
    pub stdin: VecDeque<String>,
    pub stdout: VecDeque<(String, Option<Fact>)>,
    pub exited: bool,
    flaw: Option<Flaw>,
    steers: bool,
    switches_model: bool,
    ignores_cancel: bool,
    in_session: bool,
    turn: Option<Turn>,
    /// The question behind each request of ours. A request's id is its place here.
    requests: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    Exits,
    Hangs,
    LoggedOut,
    ForgotSession,
}

struct Turn {
    id: u64,
    doing: Doing,
    steps_left: u32,
    cancelled: bool,
    read_only: bool,
    monitor: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Doing {
    Thinking,
    Tool(u64),
    Asking(usize),
    Stuck,
}

impl Agent {
    pub fn new(env: &mut Env) -> Self {
        let flaws = [Flaw::Exits, Flaw::Exits, Flaw::Hangs, Flaw::LoggedOut, Flaw::ForgotSession];
        Self {
            stdin: VecDeque::new(),
            stdout: VecDeque::new(),
            exited: false,
            flaw: env.strikes(15, "fault: agent flawed from the start").then(|| env.pick(&flaws)),
            steers: env.chance(85),
            switches_model: env.chance(50),
            ignores_cancel: env.chance(25),
            in_session: false,
            turn: None,
            requests: Vec::new(),
        }
    }

    /// False if it has nothing to do.
    pub fn step(&mut self, env: &mut Env) -> bool {
        if self.exited {
            return false;
        }
        if (self.stdin.is_empty() || env.chance(30)) && self.work(env) {
            return true;
        }
        self.stdin.pop_front().map(|line| self.read(&serde_json::from_str(&line).unwrap(), env)).is_some()
    }

    pub fn remark(&mut self, env: &mut Env) {
        if self.in_session && self.turn.is_none() && !self.exited {
            self.say(&format!("u{} ", env.number()));
        }
    }

    fn read(&mut self, frame: &Value, env: &mut Env) {
        let key = frame["id"].as_str().unwrap_or_default();
        let text = || frame["params"]["prompt"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap();
        match (frame["method"].as_str().unwrap_or_default(), self.flaw) {
            ("initialize", Some(Flaw::Exits)) => self.exited = true,
            ("initialize", Some(Flaw::Hangs)) => {}
            ("initialize", _) => {
                let known = r#""protocolVersion":1,"agentInfo":{"name":"codex"},"agentCapabilities":{"loadSession":true}"#;
                self.respond(
                    key,
                    &format!(r#"{known},"_meta":{{"steering":{{"supported":{}}}}}"#, self.steers),
                );
            }
            ("session/new" | "session/load", Some(Flaw::LoggedOut)) => self.fail(key, -32000),
            ("session/load", Some(Flaw::ForgotSession)) => self.fail(key, -32002),
            (method @ ("session/new" | "session/load"), _) => {
                if method == "session/load" {
                    self.say("u0 u0 ");
                }
                let options =
                    r#","configOptions":[{"id":"model","category":"model","currentValue":"small"}]"#;
                self.respond(
                    key,
                    &format!(r#""sessionId":"s"{}"#, if self.switches_model { options } else { "" }),
                );
                self.in_session = true;
            }
            ("session/set_config_option", _) => self.respond(key, ""),
            ("session/prompt", _) => self.begin(key, text(), env),
            ("_session/steering", _) if self.turn.is_some() && env.chance(85) => {
                env.count("agent: steers taken");
                env.audit.took(text());
                self.respond(key, r#""outcome":"injected""#);
            }
            ("_session/steering", _) => self.respond(key, r#""outcome":"promptRequired""#),
            ("session/cancel", _) => {
                self.turn.iter_mut().for_each(|turn| turn.cancelled = !self.ignores_cancel)
            }
            ("", _) => self.take_answer(frame["id"].as_u64().unwrap() as usize, &frame["result"], env),
            (method, _) => panic!("the agent was sent {method}"),
        }
    }

    fn begin(&mut self, key: &str, text: &str, env: &mut Env) {
        assert!(self.turn.is_none(), "repeated or raced: {key} arrived in the middle of a turn");
        let id = key.strip_prefix("prompt:").unwrap().parse().unwrap();
        env.audit.began(id);
        let read_only = text.starts_with("[mode: plan]");
        let (recap, text) = text
            .split_once("\n\n\n")
            .filter(|_| text.contains("[The conversation so far"))
            .unwrap_or(("", text));
        if !recap.is_empty() {
            env.count("agent: recaps taken");
            env.tree.check_recap(recap);
        }
        if text.contains("was interrupted") || text.contains("where you left off") {
            env.count("agent: continuations");
        } else if text.contains("[Answers to your questions]") {
            env.count("agent: late answers taken");
            env.audit.took(text);
        } else {
            env.count("agent: prompts taken");
            env.audit.took(text);
        }
        self.turn = Some(Turn {
            id,
            doing: Doing::Thinking,
            steps_left: env.rng.u32(..if env.calm { 2 } else { 4 }),
            cancelled: false,
            read_only,
            monitor: text.contains("This is a monitor"),
        });
    }

    fn take_answer(&mut self, request: usize, result: &Value, env: &mut Env) {
        let q = self.requests[request];
        env.audit.got_answer(q);
        for value in result["content"].as_object().into_iter().flat_map(|content| content.values()) {
            env.count("agent: forms filled");
            env.audit.was_given(q, value.as_str().unwrap());
        }
        let is_granted = result["outcome"]["optionId"] == "allow";
        if is_granted {
            env.count("agent: approvals granted");
            env.audit.was_granted(q);
        }
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.doing == Doing::Asking(request)) {
            assert!(!(is_granted && turn.read_only), "unasked: q{q} was granted in a read-only mode");
            turn.doing = Doing::Thinking;
        }
    }

    fn work(&mut self, env: &mut Env) -> bool {
        let Some(mut turn) = self.turn.take() else { return false };
        let before = turn.doing;
        turn.doing = match turn.doing {
            _ if turn.cancelled => {
                self.respond(&format!("prompt:{}", turn.id), r#""stopReason":"cancelled""#);
                return true;
            }
            Doing::Thinking if turn.steps_left == 0 => {
                self.finish(&turn, env);
                return true;
            }
            Doing::Thinking => {
                turn.steps_left -= 1;
                self.take_up(turn.id, env)
            }
            Doing::Tool(tool) => {
                self.update(&format!(r#""tool_call_update","toolCallId":"{tool}","status":"completed""#));
                Doing::Thinking
            }
            Doing::Asking(request) if env.strikes(1, "fault: question taken back") => {
                self.print(format!(r#"{{"method":"$/cancel_request","params":{{"requestId":{request}}}}}"#));
                Doing::Thinking
            }
            waiting => waiting,
        };
        self.turn.insert(turn).doing != before || before == Doing::Thinking
    }

    fn take_up(&mut self, turn: u64, env: &mut Env) -> Doing {
        if env.strikes(3, "fault: agent stuck") {
            return Doing::Stuck;
        }
        let number = env.number();
        let (method, params) = match env.rng.u32(..10) {
            0..2 => {
                let call = format!(
                    r#"{{"toolCallId":"q{number}","kind":"execute","rawInput":{{"command":"q{number}"}}}}"#
                );
                let options =
                    r#"[{"kind":"allow_once","optionId":"allow"},{"kind":"reject_once","optionId":"deny"}]"#;
                ("session/request_permission", format!(r#""toolCall":{call},"options":{options}"#))
            }
            2..4 => {
                let second = env.pick(&["", r#","b":{}"#, r#","b":{"format":"password"}"#]);
                let schema = format!(r#"{{"properties":{{"a":{{"enum":["x","y"]}}{second}}}}}"#);
                ("elicitation/create", format!(r#""message":"q{number}","requestedSchema":{schema}"#))
            }
            4 => {
                env.count("agent: questions not waited for");
                self.update(&format!(r#""tool_call","toolCallId":"{number}","title":"q{number}""#));
                return Doing::Thinking;
            }
            _ => {
                env.count("agent: tools run");
                env.tools_run.push(number);
                self.update(&format!(r#""tool_call","toolCallId":"{number}","title":"t{number}""#));
                self.vouch(Fact { turn, letter: "t", number });
                return Doing::Tool(number);
            }
        };
        let id = self.requests.len();
        self.requests.push(number);
        self.print(format!(r#"{{"id":{id},"method":"{method}","params":{{{params}}}}}"#));
        // An agent that runs tools side by side does not wait for one answer before it asks for another.
        if env.chance(20) { Doing::Thinking } else { Doing::Asking(id) }
    }

    fn finish(&mut self, turn: &Turn, env: &mut Env) {
        let (key, done) = (format!("prompt:{}", turn.id), r#""stopReason":"end_turn","usage":null"#);
        if env.strikes(4, "fault: model failed") {
            self.fail(&key, -32603);
        } else if env.strikes(8, "fault: model at capacity") {
            self.update(
                r#""agent_message_chunk","content":{"type":"text","text":"Selected model is at capacity."}"#,
            );
            self.respond(&key, done);
            env.audit.ended_quietly(turn.id);
        } else if turn.monitor && env.chance(50) {
            self.say("NO_CHANGE");
            self.respond(&key, done);
            env.audit.ended_quietly(turn.id);
        } else {
            let number = env.number();
            // The marker counts only at the start of a line, and a remark may have come before it.
            let verdict = if turn.monitor && env.chance(30) { r"\nBLOCKED: " } else { "" };
            self.say(&format!("{verdict}a{number} "));
            self.respond(&key, done);
            self.vouch(Fact { turn: turn.id, letter: "a", number });
        }
    }

    fn say(&mut self, text: &str) {
        self.update(&format!(
            r#""agent_message_chunk","messageId":"1","content":{{"type":"text","text":"{text}"}}"#
        ));
    }

    fn update(&mut self, fields: &str) {
        let params = format!(r#"{{"sessionId":"s","update":{{"sessionUpdate":{fields}}}}}"#);
        self.print(format!(r#"{{"method":"session/update","params":{params}}}"#));
    }

    fn respond(&mut self, key: &str, fields: &str) {
        self.print(format!(r#"{{"id":"{key}","result":{{{fields}}}}}"#));
    }

    fn fail(&mut self, key: &str, code: i32) {
        self.print(format!(r#"{{"id":"{key}","error":{{"code":{code},"message":"no"}}}}"#));
    }

    fn print(&mut self, line: String) {
        self.stdout.push_back((line, None));
    }

    /// Once the last line is in the log, the thread is owed `fact`.
    fn vouch(&mut self, fact: Fact) {
        self.stdout.back_mut().unwrap().1 = Some(fact);
    }
}
