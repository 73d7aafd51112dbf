//! A protocol, between an agent that may print anything and a session that may want anything.

use std::path::Path;

use serde_json::Value;
use threadkeeper_journal::{Answer, EntryId, Files, KeeperId, Position, TurnId};

use crate::agent::*;
use crate::driver::ProtocolRunner;
use crate::keeper::{Rules, log::Entry};

/// Plays `script`, and returns how many turns ended.
///
/// A line that starts with `!` changes what the session wants. Any other is printed by the agent, with
/// `$ID` and `$UUID` standing for those of our latest frame that had one.
pub fn protocol(dialect: Dialect, script: &[u8]) -> usize {
    let script = String::from_utf8_lossy(script);
    let launch = Launch {
        dialect,
        command: vec!["agent".into()],
        unique: "unique".into(),
        title: "title".into(),
        session: script.contains("!resumed").then(|| "S".into()),
        survey: script.contains("!survey"),
        ..Launch::default()
    };
    let mut play = Play::new(&launch);
    play.write_what_is_due();
    for line in script.lines() {
        match line.strip_prefix('!') {
            Some(wish) => play.want(wish),
            None => play.log(Entry::Heard(line.replace("$ID", &play.id).replace("$UUID", &play.uuid).into())),
        }
        play.write_what_is_due();
    }

    let mut successor = ProtocolRunner::new(KeeperId(1), launch, None);
    assert_eq!(
        successor.read(play.log, &play.intent).signals,
        play.signals,
        "the log reads otherwise after a crash"
    );
    for Write { key, .. } in successor.due(&play.intent, &play.files) {
        assert!(!play.keeper.claims(&key, Position(0)), "only a new bridge would write {key}");
    }
    play.ended.len()
}

struct Play {
    link: ProtocolRunner,
    keeper: Rules,
    files: Files,
    intent: Intent,
    log: Vec<(Position, Entry)>,
    signals: Vec<(Position, Signal)>,
    ended: Vec<TurnId>,
    open_request: String,
    id: String,
    uuid: String,
}

impl Play {
    fn new(launch: &Launch) -> Self {
        Self {
            link: ProtocolRunner::new(KeeperId(1), launch.clone(), None),
            keeper: Rules::default(),
            files: Files::new(Path::new("/nowhere")),
            intent: Intent::default(),
            log: Vec::new(),
            signals: Vec::new(),
            ended: Vec::new(),
            open_request: String::new(),
            id: String::new(),
            uuid: String::new(),
        }
    }

    fn want(&mut self, wish: &str) {
        let (verb, text) = wish.split_once(' ').unwrap_or((wish, ""));
        let fresh = self.log.len() as u64 + 1;
        let mut answer = |answer| self.intent.answers.push((std::mem::take(&mut self.open_request), answer));
        match verb {
            "allow" => answer(Answer::AllowOnce {}),
            "always" => answer(Answer::AllowAlways {}),
            "deny" => answer(Answer::Deny {}),
            "fill" => {
                answer(Answer::Filled { values: text.split(',').map(|value| vec![value.into()]).collect() })
            }
            "quiet" => self.intent.quiet = true,
            _ => {}
        }
        let task = match (verb, &mut self.intent.turn) {
            ("steer", Some(turn)) => return turn.steers.push((EntryId(fresh), text.into())),
            ("stop", Some(turn)) => return turn.cancel = true,
            ("turn" | "model", None) => Task::Prompt(text.into()),
            ("compact", None) => Task::Compact,
            ("again", None) => Task::Resume,
            _ => return,
        };
        let (id, choice) = (TurnId(self.ended.len() as u64 + 1), (verb == "model").then(|| text.to_owned()));
        let (first, model, reasoning) = (id == TurnId(1), choice.clone(), choice);
        let turn = TurnIntent { id, task, first, model, reasoning, steers: Vec::new(), cancel: false };
        self.intent.turn = self.link.is_ready().then_some(turn);
    }

    fn write_what_is_due(&mut self) {
        for _ in 0..100 {
            let writes = self.link.due(&self.intent, &self.files);
            if writes.is_empty() {
                return;
            }
            writes.into_iter().for_each(|write| self.write(write));
        }
        panic!("the protocol writes without end");
    }

    fn write(&mut self, Write { key, line }: Write) {
        assert!(
            key.len() <= 200 && key.bytes().all(|byte| byte.is_ascii_graphic()),
            "{key:?} would break the log"
        );
        if !self.keeper.claims(&key, Position(0)) {
            return;
        }
        let line = if let Line::Frame(frame) = line { frame } else { String::new() };
        assert!(!line.contains('\n'), "{line:?} would break the log");
        let frame: Value = line.parse().unwrap_or_default();
        let field = |name: &str| frame[name].as_str().map(str::to_owned);
        field("id").or(field("request_id")).into_iter().for_each(|id| self.id = id);
        field("uuid").into_iter().for_each(|uuid| self.uuid = uuid);
        self.log(Entry::Wrote { key, line: line.into() });
    }

    fn log(&mut self, entry: Entry) {
        let entry = (Position(self.log.len() as u64 + 1), entry);
        self.log.push(entry.clone());
        for (at, signal) in self.link.read(vec![entry], &self.intent).signals {
            match &signal {
                Signal::Asked { request: Some(request), .. } => self.open_request.clone_from(request),
                Signal::SteerClosed { entry, .. } => {
                    self.intent.turn.iter_mut().for_each(|turn| turn.steers.retain(|(id, _)| id != entry));
                }
                Signal::TurnEnded { turn, .. } => {
                    assert_eq!(
                        self.intent.turn.take().map(|open| open.id),
                        Some(*turn),
                        "no such turn is open"
                    );
                    self.ended.push(*turn);
                }
                _ => {}
            }
            self.signals.push((at, signal));
        }
    }
}
