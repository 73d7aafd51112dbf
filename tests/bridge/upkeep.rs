//! Caring for a journal: none of it may lose what is kept, or let anything run twice.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::*;
use crate::views::on_terminal;

const COUNT: &str = "@sh echo x >> count\n@say counted";

/// The exit code and stderr of a command that fails.
#[track_caller]
fn failure(rig: &Rig, args: &[&str]) -> (i32, String) {
    let output = rig.command(args).output().unwrap();
    assert!(!output.status.success(), "{args:?} succeeded");
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn attach(rig: &Rig, thread: u64, content: &str) {
    let message =
        rig.discord.draft(thread, "see this").attach("notes.bin", None, format!("\0\x01{content}")).send();
    rig.reply_after(thread, message, "echo:");
    rig.wait_state(thread, "idle");
}

/// The files at or below `path` that hold `text`.
fn holding(path: &Path, text: &str) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| holding(&entry.unwrap().path(), text)).collect(),
        Err(_) => {
            let content = fs::read(path).unwrap_or_default();
            Vec::from_iter(String::from_utf8_lossy(&content).contains(text).then(|| path.to_owned()))
        }
    }
}

/// Flips a bit wherever `text` is stored below `dir`.
fn damage(dir: &Path, text: &str) {
    for path in holding(dir, text) {
        let mut bytes = fs::read(&path).unwrap();
        while let Some(at) = bytes.windows(text.len()).position(|window| window == text.as_bytes()) {
            bytes[at] ^= 1;
        }
        fs::write(path, bytes).unwrap();
    }
}

fn stop(rig: &mut Rig) {
    rig.run(&["stop"]);
    rig.reap();
    // Reading repairs and closes the store, which would otherwise take damage for a torn commit.
    rig.run(&["sessions"]);
}

fn threads(rig: &Rig) -> Vec<u64> {
    rig.json(&["sessions"]).iter().map(|row| row["thread"].as_str().unwrap().parse().unwrap()).collect()
}

#[test]
fn verify_names_each_damaged_record_and_file_and_forgetting_is_the_way_out() {
    let mut rig = Rig::serving("");
    let [damaged, healthy] = ["first", "second"].map(|text| rig.thread(text));
    attach(&rig, damaged, "an-attachment");
    rig.ask(damaged, "@say ok\na-particular-prompt", "ok");
    assert!(rig.run(&["journal", "verify"]).starts_with("The journal is sound: 2 threads, "));
    stop(&mut rig);
    let seq = rig.wait_events(damaged, "MessageAdmitted", 3)[2]["seq"].clone();
    ["an-attachment", "a-particular-prompt"].iter().for_each(|text| damage(&rig.path("data"), text));

    let (code, report) = failure(&rig, &["journal", "verify"]);
    assert!(
        code == 4 && report.contains(&format!("record {seq} of thread {damaged} is damaged")),
        "{report}"
    );
    assert!(
        report.contains("attachment \"notes.bin\"") && !report.contains(&healthy.to_string()),
        "{report}"
    );
    assert_eq!(failure(&rig, &["replay", &damaged.to_string()]).0, 4);
    assert_eq!(failure(&rig, &["journal", "export", "saved.jsonl"]).0, 4);
    assert!(rig.read("work/saved.jsonl").contains("RecordLost"));

    rig.start();
    rig.ask(damaged, "hello?", "quarantined");
    rig.run(&["journal", "forget", &damaged.to_string()]);
    rig.reply_after(damaged, rig.discord.mention(damaged, "afresh"), "echo: afresh");
    stop(&mut rig);
    rig.run(&["journal", "compact"]);
    assert!(rig.run(&["journal", "verify"]).contains("2 threads"));
}

#[test]
fn a_damaged_head_hides_neither_the_other_threads_nor_its_own_events() {
    let mut rig = Rig::serving("");
    let [damaged, healthy] = ["first", "second"].map(|text| rig.thread(text));
    attach(&rig, damaged, "an-attachment");
    stop(&mut rig);
    let (id, events) = (damaged.to_string(), rig.events(damaged));
    let (file, head) = (rig.path("data/journal.redb"), b"first\xa5state\xa4idle");
    let mut bytes = fs::read(&file).unwrap();
    while let Some(at) = bytes.windows(head.len()).position(|window| window == head) {
        bytes[at + head.len() - 1] ^= 1;
    }
    fs::write(file, bytes).unwrap();

    let listed = rig.command(&["sessions"]).output().unwrap().stdout;
    assert!(String::from_utf8(listed).unwrap().contains(&format!("{healthy}  second")));
    for args in
        [&["sessions"][..], &["journal", "verify"], &["journal", "backup", "b"], &["journal", "compact"]]
    {
        let (code, error) = failure(&rig, args);
        assert!(code == 4 && error.contains(&format!("the head of thread {id} is damaged")), "{error}");
    }
    assert_eq!(rig.events(damaged), events);

    rig.start();
    rig.run(&["status"]);
    rig.ask(healthy, "still here", "echo: still here");
    rig.ask(damaged, "hello?", "quarantined");
    rig.run(&["journal", "forget", &id]);
    assert_eq!((threads(&rig), holding(&rig.path("data/files"), "an-attachment")), (vec![healthy], vec![]));
}

#[test]
fn compacting_removes_the_half_written_journal_of_a_killed_import() {
    let mut rig = Rig::serving("");
    rig.thread("hello");
    stop(&mut rig);
    let entries = || rig.path("data").read_dir().unwrap().count();
    let before = entries();
    let mut import = rig.command(&["journal", "import", "--replace"]).stdin(Stdio::piped()).spawn().unwrap();
    wait_until("the import to begin", || (entries() > before).then_some(()));
    import.kill().unwrap();
    import.wait().unwrap();

    rig.run(&["journal", "compact"]);
    assert_eq!(entries(), before);
}

#[test]
fn after_a_restore_nothing_that_ran_since_the_backup_runs_again_unasked() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    attach(&rig, thread, "an-attachment");
    rig.discord.say(thread, &format!("@wait go\n{COUNT}"));
    rig.discord.say(thread, COUNT);
    rig.wait_events(thread, "MessageAdmitted", 4);
    rig.wait_events(thread, "ToolStarted", 1);
    assert!(rig.run(&["journal", "backup", "../backups/first"]).contains("and 1 attachment to "));

    rig.write("work/go", "");
    let late = rig.discord.mention(CHANNEL, COUNT);
    rig.reply(late, "counted");
    rig.wait_events(thread, "TurnFinished", 4);
    rig.ask(thread, "/retry", "Nothing is paused");
    rig.ask(thread, "/continue", "Nothing is paused");
    let last = rig.ask(thread, COUNT, "counted").id;
    assert_eq!(failure(&rig, &["journal", "restore", "../backups/first", "--replace"]).0, 5);
    rig.kill();
    assert!(failure(&rig, &["journal", "restore", "../backups/first"]).1.contains("`--replace`"));
    assert!(!rig.processes().is_empty());

    fs::remove_dir_all(rig.path("data/files")).unwrap();
    rig.run(&["journal", "restore", "../backups/first", "--replace"]);
    assert!(rig.processes().is_empty());
    assert!(rig.run(&["journal", "verify"]).contains("1 thread, "));
    rig.start();
    rig.reply_after(thread, last, "**Paused");
    rig.reply_after(thread, last, "These 2 messages will not run unless you say so");
    rig.reply_after(thread, last, "`/retry` was posted before the journal was restored");
    rig.reply(late, "it may have run since the backup was taken");
    assert_eq!(rig.read("work/count").lines().count(), 4);

    rig.ask(late, "/continue", "counted");
    rig.ask(thread, "new work", "echo: new work");
    assert_eq!(rig.read("work/count").lines().count(), 5);
}

#[test]
fn a_backup_that_is_served_where_it_lies_is_a_restore_too_but_only_once() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    rig.run(&["journal", "backup", "../copy"]);
    rig.ask(thread, COUNT, "counted");
    stop(&mut rig);

    rig.configure("data_dir = 'copy'");
    rig.start();
    rig.reply(thread, "since the backup was taken");
    rig.kill();
    rig.discord.say(thread, "while it was down");
    rig.start();
    rig.reply(thread, "echo: while it was down");
    assert_eq!(rig.read("work/count"), "x\n");
}

#[test]
fn a_backup_overwrites_nothing_and_a_bad_one_is_never_restored() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("a-particular-prompt");
    stop(&mut rig);
    rig.write("work/full/keep", "mine");
    for command in ["backup", "export"] {
        assert!(failure(&rig, &["journal", command, "full"]).1.contains("exists already"));
        assert!(failure(&rig, &["journal", command, "full/keep"]).1.contains("exists already"));
    }
    assert_eq!(rig.read("work/full/keep"), "mine");

    fs::create_dir(rig.path("work/empty")).unwrap();
    rig.run(&["journal", "backup", "empty"]);
    damage(&rig.path("work/empty"), "a-particular-prompt");
    let events = rig.events(thread);
    for (from, code, hint) in
        [("empty", 4, "is damaged"), ("full", 3, "no backup"), ("full/keep", 1, "journal import")]
    {
        let failed = failure(&rig, &["journal", "restore", from, "--replace"]);
        assert!(failed.0 == code && failed.1.contains(hint), "{failed:?}");
    }
    assert_eq!(rig.events(thread), events);
}

#[test]
fn a_journal_that_is_beyond_opening_fails_its_check_and_can_be_restored_over() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("a-particular-prompt");
    stop(&mut rig);
    rig.run(&["journal", "backup", "backup"]);
    let (events, file) = (rig.events(thread), holding(&rig.path("data"), "a-particular-prompt").remove(0));
    let whole = fs::read(&file).unwrap();
    for wreck in [&whole[..whole.len() / 2], &whole[1..], &[]] {
        fs::write(&file, wreck).unwrap();
        assert_eq!(failure(&rig, &["journal", "verify"]).0, 4);
        rig.run(&["journal", "restore", "backup", "--replace"]);
        assert_eq!(rig.events(thread), events);
    }
}

#[test]
fn an_export_round_trips_exactly_and_a_moved_bridge_carries_on_only_if_told_to() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("naïve \u{202e} 🦀");
    attach(&rig, thread, "an-attachment");
    rig.discord.say(thread, "@wait go\n@say finished");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.kill();
    rig.run(&["journal", "export", "export.jsonl"]);
    let export = rig.read("work/export.jsonl");

    rig.configure("data_dir = 'elsewhere'");
    rig.write("work/saved.jsonl", format!("\u{feff}{}\r\n", export.replace('\n', "\r\n")));
    let from_stdin = rig
        .command(&["journal", "import"])
        .stdin(fs::File::open(rig.path("work/saved.jsonl")).unwrap())
        .output();
    assert!(String::from_utf8(from_stdin.unwrap().stdout).unwrap().contains("will pause unfinished work"));
    assert_eq!(rig.run(&["journal", "export"]), export);
    assert!(rig.run(&["journal", "verify"]).ends_with("1 attachment.\n"));

    rig.configure("");
    rig.run(&["journal", "import", "export.jsonl", "--replace", "--resume"]);
    rig.start();
    rig.write("work/go", "");
    rig.reply(thread, "finished");
    rig.kill();

    rig.run(&["journal", "import", "export.jsonl", "--replace"]);
    rig.start();
    rig.reply(thread, "**Paused");
    rig.wait_no_processes();
    assert_eq!(rig.prompts().len(), 3);
}

#[test]
fn a_bad_export_is_refused_by_line_and_changes_nothing() {
    let mut rig = Rig::serving("");
    attach(&rig, rig.thread("hello"), "an-attachment");
    stop(&mut rig);
    let export = rig.run(&["journal", "export"]);
    let lines: Vec<_> = export.lines().collect();
    let bad = [
        (String::new(), "line 1: this is not what"),
        (export.replace(r#""version":1"#, r#""version":2"#), "needs a newer version"),
        (lines[..lines.len() - 1].join("\n"), "cut short"),
        (export[..export.len() / 2].to_owned(), "the journal was not changed"),
        (export.replace(&format!("{}\n", lines[3]), ""), "lines before this one"),
        (export.replace(lines[3], lines[2]), "same key"),
        (export.repeat(2), "follows the end"),
        (export.replace("ThreadOpened", "Teleported"), "line 3: unknown variant `Teleported`"),
        (export.replace(r#""urgent":"#, r#""colour":1,"urgent":"#), "`colour` means nothing"),
        (export.replace(r#""content":"A"#, r#""content":"B"#), "does not match its hash"),
    ];
    for (text, hint) in bad {
        rig.write("work/bad.jsonl", text);
        let (_, error) = failure(&rig, &["journal", "import", "bad.jsonl", "--replace"]);
        assert!(error.contains(hint), "{hint}: {error}");
    }
    assert_eq!(rig.run(&["journal", "export"]), export);

    // An edit that keeps the export's form gets in, and it takes `verify` to find.
    let receipt = lines.iter().find(|line| line.contains(r#""row":"receipt""#)).unwrap();
    let note = |name| format!(r#"{{"row":"note","name":"{name}","value":"1"}}"#);
    rig.write("work/edited.jsonl", export.replace(lines[4], &note("a")).replace(receipt, &note("b")));
    rig.run(&["journal", "import", "edited.jsonl", "--replace"]);
    let (_, report) = failure(&rig, &["journal", "verify"]);
    assert!(
        report.contains("record 3 of") && report.contains("is missing") && report.contains("has no receipt"),
        "{report}"
    );
}

#[test]
fn a_forgotten_thread_leaves_no_trace_and_none_of_it_runs_again() {
    for while_serving in [true, false] {
        let mut rig = Rig::serving("");
        let [kept, thread] = ["kept", "a-secret-prompt"].map(|text| rig.thread(text));
        let files = [
            (kept, "theirs first"),
            (thread, "theirs first"),
            (thread, "a-secret-file"),
            (thread, "ours first"),
            (kept, "ours first"),
        ];
        for (thread, content) in files {
            attach(&rig, thread, content);
        }
        rig.discord.mention(thread, "@wait go\n@sh touch ran");
        rig.wait_events(thread, "ToolStarted", 1);
        let id = thread.to_string();
        assert!(failure(&rig, &["journal", "forget", &id]).1.contains("`--force`"));
        if !while_serving {
            rig.kill();
        }
        rig.run(&["journal", "forget", &id, "--force"]);
        wait_until("its keeper to end", || {
            (rig.processes().iter().filter(|it| it.is_keeper()).count() == 1).then_some(())
        });
        assert_eq!((threads(&rig), holding(&rig.path("data/files"), "a-secret")), (vec![kept], vec![]));
        assert!(!rig.path(&format!("data/threads/{thread}")).exists());
        assert!(rig.run(&["why", &id]).contains("forgotten"));

        rig.write("work/go", "");
        if while_serving {
            assert_eq!(failure(&rig, &["journal", "compact"]).0, 5);
            rig.reply_after(thread, rig.discord.mention(thread, "afresh"), "echo: afresh");
            rig.run(&["journal", "forget", &id, "--force"]);
            rig.kill();
        }
        rig.write("data/files/0123abcd", "a-secret-that-was-never-admitted");
        assert!(rig.run(&["journal", "compact"]).contains("Removed 1 unused file."));
        assert_eq!(holding(&rig.path("data"), "a-secret"), Vec::<PathBuf>::new());
        assert!(rig.run(&["journal", "verify"]).ends_with("2 attachments.\n"));

        let prompts = rig.prompts().len();
        let message = rig.discord.mention(thread, "@recall");
        rig.start();
        assert!(!rig.reply_after(thread, message, "recalled:").content.contains("secret"));
        assert_eq!((rig.prompts().len(), rig.path("work/ran").exists()), (prompts + 1, false));
    }
}

#[test]
fn on_a_terminal_long_work_shows_progress_and_forgetting_asks_first() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    assert!(on_terminal(&rig, "", "journal verify").contains("Verifying"));
    assert_eq!(rig.command(&["journal", "verify"]).output().unwrap().stderr, b"");

    let unanswered = on_terminal(&rig, "", &format!("journal forget {thread}"));
    assert!(
        unanswered.contains("(hello) for good? [y/N]") && unanswered.contains("nothing was changed"),
        "{unanswered}"
    );
    assert_eq!(threads(&rig), [thread]);
}

#[test]
fn retention_forgets_only_the_threads_that_have_nothing_left_to_do() {
    let mut rig = Rig::serving("");
    let paused = rig.discord.mention(CHANNEL, "@exit 1");
    rig.wait_state(paused, "paused");
    let quiet = rig.thread("quiet");
    attach(&rig, quiet, "an-attachment");
    stop(&mut rig);

    rig.configure("journal.retention = '6m'");
    assert!(failure(&rig, &["sessions"]).1.contains(r#"write "6months""#));
    rig.configure("journal.retention = '6months'");
    rig.start();
    let busy = rig.discord.mention(CHANNEL, "@wait go");
    rig.wait_events(busy, "ToolStarted", 1);
    assert_eq!(threads(&rig).len(), 3);

    rig.configure("journal.retention = '1s'");
    rig.restart();
    wait_until("the file to go", || {
        holding(&rig.path("data/files"), "an-attachment").is_empty().then_some(())
    });
    assert_eq!(threads(&rig), [busy, paused]);
}

/// To add a release: put a `data_dir` of its as `live`, and a `backup` of that, in
/// `tests/journals/VERSION.tar.gz`, and the backup's export in `VERSION.jsonl`. Neither is ever changed.
#[test]
fn the_journals_of_earlier_releases_still_open() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/journals");
    let exports = holding(&fixtures, r#"{"row":"journal""#);
    assert!(!exports.is_empty());
    for export in exports {
        let rig = Rig::new("");
        let mut tar = Command::new("tar");
        assert!(
            tar.arg("-xzf")
                .arg(export.with_extension("tar.gz"))
                .current_dir(rig.path(""))
                .status()
                .unwrap()
                .success()
        );
        let lines = fs::read_to_string(&export).unwrap();
        let lines = lines.lines().map(|line| line.parse::<Value>().unwrap());
        let expected: Vec<_> =
            lines.filter(|line| line["row"] == "event").map(|line| line["event"]["type"].clone()).collect();

        let mut read = Vec::new();
        for data_dir in ["live", "backup", "restored", "imported"] {
            rig.configure(&format!("data_dir = '{data_dir}'"));
            match data_dir {
                "restored" => drop(rig.run(&["journal", "restore", "../backup"])),
                "imported" => drop(rig.run(&["journal", "import", export.to_str().unwrap()])),
                _ => {}
            }
            rig.run(&["journal", "verify"]);
            let thread = threads(&rig)[0];
            let events = rig.events(thread);
            assert_eq!(events.iter().map(|event| event["type"].clone()).collect::<Vec<_>>(), expected);
            let end = rig
                .json(&["replay", &thread.to_string(), "--until", &events.len().to_string()])
                .pop()
                .unwrap();
            assert_eq!(end["state"], rig.json(&["sessions"])[0]["state"]);
            read.push(events);
        }
        assert!(read.iter().all(|events| *events == read[0]));
    }
}
