//! Reading a journal: while its bridge runs, after it was killed, and whatever text it holds.

mod browser;
mod why;

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::*;

const HOSTILE: &str =
    "\x1b[2J\x1b]0;owned\x07\u{9b}31m\u{202e}</title></style><script>alert(1)</script>'\"><img src=x>";

/// A thread with one finished turn and a second that was cut by a power loss, with a message behind it.
fn paused() -> (Rig, u64) {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.say(thread, "@sh true\n@wait go\n@say finished");
    rig.wait_events(thread, "ToolStarted", 2);
    rig.discord.say(thread, "queued");
    rig.wait_events(thread, "MessageAdmitted", 3);
    rig.kill_everything();
    rig.start();
    rig.wait_state(thread, "paused");
    rig.reply(thread, "Paused");
    (rig, thread)
}

fn column(rows: &[Value], key: &str) -> Vec<String> {
    rows.iter().map(|row| row[key].as_str().map_or_else(|| row[key].to_string(), str::to_owned)).collect()
}

/// What the command prints when its output is a terminal.
pub fn on_terminal(rig: &Rig, env: &str, args: &str) -> String {
    let line = format!("{env} '{BINARY}' {args} --config '{}'", rig.path("config.toml").display());
    let mut script = Command::new("script");
    script.args(["-qec", &line, "/dev/null"]).env_clear().envs(rig.env.iter().cloned()).env("TERM", "xterm");
    String::from_utf8(script.stdin(Stdio::null()).output().unwrap().stdout).unwrap()
}

#[test]
fn sessions_is_an_aligned_table_with_the_latest_first_and_filters_by_state() {
    let (rig, paused) = paused();
    let idle = rig.thread("修复 the build");
    rig.wait_state(idle, "idle");
    let width = idle.to_string().len();
    let table = rig.run(&["sessions"]).replace("1 minute ago", "just now");
    assert_eq!(
        table.lines().collect::<Vec<_>>(),
        [
            format!("{:width$}  TITLE           STATE   AGENT     QUEUE  LAST ACTIVITY", "THREAD"),
            format!("{idle}  修复 the build  idle    scripted  0      just now"),
            format!("{paused}  hello           paused  scripted  1      just now"),
        ]
    );
    assert_eq!(column(&rig.json(&["sessions", "--state", "Paused,asking"]), "thread"), [paused.to_string()]);
    assert_eq!(rig.run(&["sessions", "--state", "running"]), "");
    assert!(rig.run_failing(&["sessions", "--state", "pausd"]).contains("'paused'"));
}

#[test]
fn a_thread_is_named_by_id_prefix_or_link_and_each_failure_has_its_exit_code() {
    let mut rig = Rig::new("");
    let code = |rig: &Rig, args: &[&str]| rig.command(args).output().unwrap().status.code().unwrap();
    assert_eq!(code(&rig, &["sessions"]), 3);
    rig.start();
    let [first, second] = ["first", "second"].map(|text| rig.thread(text));
    let (id, answer) = (second.to_string(), rig.reply(second, "echo").id);
    let link = format!("https://discord.com/channels/{GUILD}");
    let prefix = id[..id.len() - 1].to_owned();
    for name in
        [prefix, format!("{link}/{id}"), format!("{link}/{id}/{answer}"), format!("{link}/{CHANNEL}/{id}")]
    {
        assert_eq!(rig.json(&["inspect", &name])[0]["title"], "second", "{name}");
    }
    let ambiguous = rig.run_failing(&["replay", &id[..3]]);
    assert!(ambiguous.contains(&format!("{first}  first\n  {second}  second")), "{ambiguous}");

    let failures: [(&[&str], _); 8] = [
        (&["inspect", "7"], 3),
        (&["inspect", ""], 3),
        (&["inspect", &id, "--turn", "9"], 3),
        (&["replay", &id, "--until", "999"], 3),
        (&["why", "7"], 3),
        (&["inspect", &id, "--since", "whenever"], 2),
        (&["why", "what"], 2),
        (&["replay", &id, "--html", "no/such/dir/page.html"], 1),
    ];
    for (args, expected) in failures {
        assert_eq!(code(&rig, args), expected, "{args:?}");
    }
}

#[test]
fn inspect_filters_by_type_time_and_turn() {
    let (rig, thread) = paused();
    let id = thread.to_string();
    let inspect = |filter: &[&str]| rig.json(&[&["inspect", &id], filter].concat());
    let types = |filter: &[&str]| column(&inspect(filter), "type");

    assert_eq!(types(&["--type", "turn_finished,TurnInterrupted"]), ["TurnFinished", "TurnInterrupted"]);
    assert!(rig.run_failing(&["inspect", &id, "--type", "TurnStartd"]).contains("did you mean TurnStarted?"));
    // A slow machine adds a progress card before the turn's end.
    let first = types(&["--turn", "1"]).join(" ");
    assert!(
        first.starts_with("MessageAdmitted TurnStarted ") && first.contains("TurnFinished ReplyQueued "),
        "{first}"
    );
    assert!(first.ends_with("ReplyDelivered") && !first.contains("Tool"), "{first}");
    assert_eq!(types(&["--turn", "2", "--type", "MessageAdmitted,ToolStarted"]).len(), 3);

    let interrupted = &inspect(&["--type", "TurnInterrupted"])[0];
    assert_eq!(inspect(&["--since", &interrupted["seq"].to_string()])[0], *interrupted);
    let at: jiff::Timestamp = interrupted["at"].as_str().unwrap().parse().unwrap();
    for since in
        [at.to_string(), jiff::tz::TimeZone::get("Europe/Berlin").unwrap().to_datetime(at).to_string()]
    {
        assert_eq!(types(&["--since", &since, "--type", "TurnStarted,TurnInterrupted"]), ["TurnInterrupted"]);
    }
    assert_eq!(
        (inspect(&["--since", "1h"])[0]["seq"].as_u64(), inspect(&["--since", "2999-01-01"]).len()),
        (Some(1), 0)
    );

    let readable = rig.run(&["inspect", &id, "--type", "AgentExited"]);
    assert!(readable.ends_with("g2   AgentExited           The agent died: keeper lost\n"), "{readable}");
}

#[test]
fn a_follower_sees_each_event_once_across_a_crash_and_holds_nothing_up() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("before");
    let output = std::fs::File::create(rig.path("followed")).unwrap();
    let mut follower = rig
        .command(&["inspect", &thread.to_string(), "--follow", "--json"])
        .stdout(output)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let wait_followed = |rig: &Rig, text: &str| {
        wait_until(text, || {
            rig.read("followed").contains(&format!(r#""answer":"echo: {text}""#)).then_some(())
        });
    };
    wait_followed(&rig, "before");

    signal(follower.id(), Signal::STOP);
    rig.ask(thread, "meanwhile", "echo: meanwhile");
    signal(follower.id(), Signal::CONT);
    rig.restart();
    rig.discord.say(thread, "restarted");
    wait_followed(&rig, "restarted");

    rig.kill();
    rig.run(&["journal", "compact"]);
    rig.start();
    rig.discord.say(thread, "compacted");
    wait_followed(&rig, "compacted");

    rig.run(&["journal", "forget", &thread.to_string(), "--force"]);
    assert_eq!(wait_until("the follower to end", || follower.try_wait().unwrap()).code(), Some(3));
    for (line, seq) in rig.read("followed").lines().zip(1..) {
        assert_eq!(line.parse::<Value>().unwrap()["seq"], seq);
    }
}

#[test]
fn replay_tells_the_conversation_and_the_state_at_any_point_and_calls_nobody() {
    let (mut rig, thread) = paused();
    rig.kill_everything();
    let (id, frames, events) = (thread.to_string(), rig.read("agent/frames.jsonl"), rig.events(thread));

    let told: Vec<_> = rig.json(&["replay", &id]).into_iter().skip(2).collect();
    let told: Vec<_> = column(&told, "role")
        .into_iter()
        .zip(column(&told, "text"))
        .map(|(role, text)| role + ": " + &text)
        .collect();
    assert_eq!(
        told,
        [
            "person: hello",
            "agent: echo: hello",
            "person: @sh true\n@wait go\n@say finished",
            "tool: true",
            "tool: wait go",
            "person: queued",
            "note: The bridge crashed or was restarted during the turn",
            "note: The agent died: keeper lost",
            "note: Turn 2 is paused: its outcome is unknown",
        ]
    );

    let seq = events.iter().rfind(|event| event["type"] == "MessageAdmitted").unwrap()["seq"].to_string();
    let then = rig.run(&["replay", &id, "--until", &seq]);
    for fact in [
        "State         running",
        "Open tools    wait go",
        "Queue         “queued”",
        "Due           run turn 2 through keeper 1",
    ] {
        assert!(then.contains(fact) && !then.contains("lost"), "{fact}: {then}");
    }
    let state = rig.json(&["replay", &id, "--until", &seq]).pop().unwrap();
    assert_eq!((&state["state"], &state["due"][0]), (&"running".into(), &"drive".into()));
    assert_eq!((rig.read("agent/frames.jsonl"), rig.events(thread)), (frames, events));
}

#[test]
fn journal_text_cannot_steer_a_terminal_and_colour_is_only_for_one() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, HOSTILE);
    rig.wait_events(thread, "TurnFinished", 1);
    let id = thread.to_string();
    for view in
        ["sessions".into(), format!("inspect {id}"), format!("replay {id} --until 5"), format!("why {id}")]
    {
        for view in [view.clone(), format!("{view} --json")] {
            let output = rig.run(&view.split(' ').collect::<Vec<_>>());
            assert!(
                output.contains("[2J") && !output.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
                "{output:?}"
            );
        }
        assert!(on_terminal(&rig, "", &view).contains("\x1b[2m"), "{view}");
        let plain = on_terminal(&rig, "NO_COLOR=1", &view);
        assert!(plain.contains("[2J") && !plain.contains('\x1b'), "{plain:?}");

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = rig.command(&view.split(' ').collect::<Vec<_>>()).stdout(writer).output().unwrap();
        assert_eq!((closed.status.code(), closed.stderr), (Some(0), Vec::new()), "{view}");
    }
    assert_eq!(rig.wait_events(thread, "MessageAdmitted", 1)[0]["entry"]["input"]["text"], HOSTILE);

    rig.run(&["replay", &id, "--html", "page.html"]);
    let page = rig.read("work/page.html");
    assert!(page.contains("alert(1)") && !page.contains("<script") && !page.contains("<img"));
}
