//! The crash test, as a user runs it.

use crate::support::*;

#[test]
fn random_kills_break_no_promise_and_touch_no_real_data() {
    let mut rig = Rig::new("");
    std::fs::create_dir(rig.path("tmp")).unwrap();
    rig.env.retain(|(name, _)| name != "DISCORD_TOKEN");
    rig.env.push(("TMPDIR".into(), rig.path("tmp").into()));

    let report = rig.run(&["crash-test", "--kills", "25", "--seed", "1"]);
    let counts: Vec<_> = report.lines().skip_while(|line| !line.is_empty()).skip(1).collect();
    let counts: Vec<_> =
        counts.iter().map(|line| line.split_whitespace().take(2).collect::<String>()).collect();
    assert_eq!(counts, ["repeated0", "lost0", "doubled0", "untold0", "orphaned0", "misplaced0"], "{report}");
    assert!(!report.contains("got 0 answers") && !report.contains("\n0 tasks"), "{report}");
    assert!(!rig.path("data").exists() && rig.discord.requests().is_empty());
    assert_eq!(rig.path("tmp").read_dir().unwrap().count(), 0);
}
