//! A journal file whose pages are zeroed, stale or misplaced. No tool panics or hides it, and `repair` is the way back.

use std::collections::BTreeMap;
use std::fs;
use std::process::Output;

use threadkeeper_journal::{Reader, Stored};

use crate::support::*;

const JOURNAL: &str = "data/journal.redb";
const PAGE: usize = 4096;

/// A stopped bridge with several threads, the first of which has records that have been filed and some that have
/// not. Also returns the file as it was a little earlier.
fn used() -> (Rig, Vec<u64>, Vec<u8>) {
    let mut rig = Rig::serving("display.mode = 'quiet'");
    let threads: Vec<_> = (0..6).map(|number| rig.thread(&format!("old words {number}"))).collect();
    rig.ask(threads[1], "@tools 1500\n@say filed", "filed");
    rig.write("work/long", "word ".repeat(30_000));
    rig.ask(threads[2], "@cat long", "is attached");
    rig.wait_state(threads[2], "idle");
    let earlier = fs::read(rig.path(JOURNAL)).unwrap();
    threads.iter().for_each(|thread| _ = rig.ask(*thread, &format!("recent words {thread}"), "echo: recent"));
    rig.end(Signal::INT);
    rig.run(&["journal", "verify"]);
    (rig, threads, earlier)
}

fn places(file: &[u8], bytes: &[u8]) -> Vec<usize> {
    memchr::memmem::find_iter(file, bytes).collect()
}

/// Changes the file at each place that holds `text`.
fn damage(rig: &Rig, text: &str, change: fn(&mut [u8], usize)) {
    let mut file = fs::read(rig.path(JOURNAL)).unwrap();
    let places = places(&file, text.as_bytes());
    assert!(!places.is_empty(), "{text}");
    places.into_iter().for_each(|at| change(&mut file, at));
    rig.write(JOURNAL, file);
}

fn zero_page(file: &mut [u8], at: usize) {
    file[at / PAGE * PAGE..][..PAGE].fill(0);
}

fn flip(file: &mut [u8], at: usize) {
    file[at + 3] ^= 1;
}

/// What a tool printed, if it succeeded. The only other way out is to name the damage and the way back.
#[track_caller]
fn attempt(rig: &Rig, args: &[&str], about: &str) -> Option<String> {
    let Output { status, stdout, stderr } = rig.command(args).output().unwrap();
    let stderr = String::from_utf8_lossy(&stderr);
    let is_explained = status.code() == Some(4) && stderr.contains("journal repair");
    assert!(
        (status.success() || is_explained) && !stderr.contains("panicked"),
        "{about}: {args:?}: {status}: {stderr}"
    );
    status.success().then(|| String::from_utf8(stdout).unwrap())
}

fn records(rig: &Rig, dir: &str) -> BTreeMap<(u64, u64), Vec<u8>> {
    let mut records = BTreeMap::new();
    let dumping = Reader::open(&rig.path(dir)).unwrap().dump(|row| {
        if let Stored::Event { stream, seq, bytes } = row {
            records.insert((stream.0, seq.0), bytes);
        }
        Ok::<_, threadkeeper_journal::Error>(())
    });
    dumping.map(|()| records).unwrap()
}

#[test]
fn after_any_single_page_fault_no_tool_panics_or_hides_a_loss_and_repair_saves_the_rest() {
    let (rig, threads, earlier) = used();
    let faults = std::env::var("THREADKEEPER_TEST_PAGE_FAULTS").map_or(9, |count| count.parse().unwrap());
    let (sound, all) = (fs::read(rig.path(JOURNAL)).unwrap(), records(&rig, "data"));
    let (thread, backup) = (threads[0].to_string(), rig.path("backup").display().to_string());
    let views: [&[&str]; 3] =
        [&["sessions", "--json"], &["inspect", &thread, "--json"], &["journal", "export"]];
    let expected = views.map(|view| rig.run(view));
    let page = |file: &[u8], number: usize| {
        file.get(number * PAGE..(number + 1) * PAGE).unwrap_or(&[0; PAGE]).to_vec()
    };
    let written: Vec<_> =
        (0..sound.len() / PAGE).filter(|number| page(&sound, *number) != [0; PAGE]).collect();
    // An older header is an older journal, which nothing in the file can tell from the latest.
    let changed: Vec<_> =
        written[1..].iter().filter(|it| page(&sound, **it) != page(&earlier, **it)).collect();
    let (mut noticed, mut lost) = (0, 0);
    for seed in 0..faults {
        let mut dice = fastrand::Rng::with_seed(seed);
        let (number, content) =
            match (seed % 3, *dice.choice(&written).unwrap(), **dice.choice(&changed).unwrap()) {
                (0, any, _) => (any, vec![0; PAGE]),
                (1, any, _) => (any, page(&sound, *dice.choice(&written).unwrap())),
                (_, _, changed) => (changed, page(&earlier, changed)),
            };
        let (mut file, about) = (sound.clone(), format!("seed {seed}, page {number}"));
        file[number * PAGE..][..PAGE].copy_from_slice(&content);
        rig.shell("rm -rf ../backup ../data/journal.*");
        rig.write(JOURNAL, &file);

        for (view, expected) in views.iter().zip(&expected) {
            assert!(attempt(&rig, view, &about).is_none_or(|shown| shown == *expected), "{about}: {view:?}");
        }
        let is_sound = attempt(&rig, &["journal", "verify"], &about).is_some();
        assert_eq!(attempt(&rig, &["journal", "backup", &backup], &about).is_some(), is_sound, "{about}");
        assert_eq!(attempt(&rig, &["journal", "compact"], &about).is_some(), is_sound, "{about}");
        let report = rig.run(&["journal", "repair"]);
        rig.run(&["journal", "verify"]);
        for saved in [records(&rig, "data"), records(&rig, "backup")] {
            for ((thread, seq), bytes) in all.iter().filter(|(key, bytes)| saved.get(key) != Some(bytes)) {
                assert!(
                    places(&file, bytes).is_empty(),
                    "{about}: record {seq} of {thread} was there to be saved"
                );
                assert!(report.contains(&thread.to_string()), "{about}: {report}");
                lost += 1;
            }
        }
        noticed += u64::from(!is_sound);
    }
    println!("{faults} faults, {noticed} in pages that were in use; {} records lost in all", lost / 2);
    assert!(noticed > 0);
}

#[test]
fn a_bridge_that_meets_a_zeroed_page_repairs_it_says_so_and_goes_on() {
    for is_recent in [false, true] {
        let (mut rig, threads, _) = used();
        let (hit, spared) = (threads[0], threads[5]);
        damage(
            &rig,
            &if is_recent { format!("recent words {hit}") } else { "echo: old words 0".into() },
            zero_page,
        );
        rig.start();
        rig.discord.say(hit, "anybody there?");
        rig.reply(hit, "damaged");
        rig.reply(hit, if is_recent { "echo: anybody there?" } else { "cannot go on" });
        rig.ask(spared, "still fine", "echo: still fine");
        rig.run(&["journal", "forget", "--force", &hit.to_string()]);
        assert!(rig.prompts().iter().filter(|prompt| prompt.contains("words")).count() == 12);
    }
}

#[test]
fn after_a_repair_the_affected_thread_asks_before_it_runs_anything() {
    let mut rig = Rig::serving("");
    let [hit, spared] = ["first", "second"].map(|text| rig.thread(text));
    rig.ask(hit, "a-particular-prompt", "echo:");
    rig.say_each(hit, &["@wait go", "queued"]);
    rig.wait_events(hit, "MessageAdmitted", 4);
    rig.end(Signal::TERM);
    damage(&rig, "particular", flip);

    let report = rig.run(&["journal", "repair"]);
    assert!(report.contains(&format!("thread {hit}: ")) && !report.contains(&spared.to_string()), "{report}");
    assert!(fs::exists(report.rsplit(' ').next().unwrap().trim()).unwrap());
    rig.write("work/go", "");
    rig.start();
    rig.reply(hit, "has been repaired");
    rig.ask(spared, "fine", "echo: fine");
    rig.wait_state(hit, "paused");
    assert!(!rig.prompts().contains(&"queued".into()));
}

#[test]
fn no_tool_launders_a_flipped_bit_in_a_receipt_a_cursor_or_a_head() {
    let mut rig = Rig::serving("");
    let threads = ["a-title", "another"].map(|text| rig.thread(text));
    rig.end(Signal::INT);
    let sound = fs::read(rig.path(JOURNAL)).unwrap();
    // Only the table of receipts has two causes in a row, and only a head has a title before a state.
    let receipts = format!("message:{}message:", threads[0]);
    for bytes in [receipts.as_bytes(), b"discord:first-start", b"a-title\xa5state"] {
        let place = String::from_utf8_lossy(bytes);
        rig.shell("rm -rf ../backup");
        let mut file = sound.clone();
        places(&sound, bytes).into_iter().for_each(|at| flip(&mut file, at));
        rig.write(JOURNAL, file);
        for tool in [&["compact"][..], &["verify"], &["backup", "../backup"], &["export"]] {
            assert_eq!(attempt(&rig, &[&["journal"], tool].concat(), &place), None, "{place}: {tool:?}");
        }
        assert!(threads.iter().all(|thread| records(&rig, "backup").contains_key(&(*thread, 1))));
    }
}

#[test]
fn a_file_that_is_cut_short_or_has_no_header_is_called_damaged_and_can_be_restored_or_repaired() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.end(Signal::INT);
    rig.run(&["journal", "backup", "../backup"]);
    let sound = fs::read(rig.path(JOURNAL)).unwrap();
    let headless = [&[0; PAGE], &sound[PAGE..]].concat();
    for (file, mend) in [
        (&sound[..PAGE * 2], &["restore", "../backup"][..]),
        (&[], &["restore", "../backup"]),
        (&headless, &["repair"]),
    ] {
        rig.write(JOURNAL, file);
        assert_eq!(attempt(&rig, &["sessions"], "sessions"), None);
        rig.spawn(rig.command(&["serve"]));
        assert_eq!(rig.reap().code(), Some(4));
        assert!(!rig.read("bridge.log").contains("free space"));
        rig.run(&[&["journal"], mend].concat());
        assert!(rig.run(&["replay", &thread.to_string()]).contains("echo: hello"));
    }
}

#[test]
fn a_journal_that_is_deleted_under_the_bridge_loses_nothing_that_is_acknowledged() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("before");
    fs::remove_file(rig.path(JOURNAL)).unwrap();
    rig.ask(thread, "after", "echo: after");
    rig.restart();
    let replay = rig.run(&["replay", &thread.to_string()]);
    assert!(replay.contains("echo: before") && replay.contains("after"), "{replay}");
}

#[test]
fn a_turn_goes_on_though_its_saved_launch_cannot_be_read() {
    let mut rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@wait go\n@say finished");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.kill();
    rig.write(&format!("data/threads/{thread}/keeper/1/launch.json"), "{");
    rig.start();
    rig.write("work/go", "");
    rig.reply(thread, "finished");
    assert_eq!(rig.headlines(thread), ["finished"]);
}

#[test]
fn a_repair_brings_back_nothing_that_was_forgotten() {
    let mut rig = Rig::serving("");
    let [forgotten, kept] = ["a-secret", "kept"].map(|text| rig.thread(text));
    rig.run(&["journal", "forget", "--force", &forgotten.to_string()]);
    rig.kill_everything();
    let file = fs::read(rig.path(JOURNAL)).unwrap();
    assert!(!places(&file, b"a-secret").is_empty(), "there is nothing to bring back, so this shows nothing");
    rig.write(JOURNAL, [&[0; PAGE], &file[PAGE..]].concat());
    rig.run(&["journal", "repair"]);
    assert!(records(&rig, "data").keys().all(|(thread, _)| *thread == kept));
}
