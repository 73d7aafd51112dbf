//! Today's build takes over from the first release, in the middle of everything.

use crate::support::*;

#[test]
#[ignore = "needs the first release: run scripts/test-upgrade"]
fn what_the_first_release_began_is_finished() {
    let mut rig = Rig::new("");
    let todays = rig.read("config.toml");
    let mut firsts: toml::Table = todays.parse().unwrap();
    firsts.retain(|table, _| !["sandbox", "limits"].contains(&table));
    rig.write("config.toml", firsts.to_string());
    rig.binary = std::env::var_os("THREADKEEPER_TEST_FIRST_RELEASE").unwrap().into();
    rig.start();
    let running = rig.discord.mention(CHANNEL, "@sh echo x >> runs\n@wait go\n@say survived");
    rig.wait_events(running, "ToolStarted", 2);
    rig.say_each(running, &["second", "third"]);
    rig.wait_events(running, "MessageAdmitted", 3);
    let asking = rig.discord.mention(CHANNEL, "@approve touch allowed");
    let card = rig.discord.wait_for("the card", |_| {
        rig.replies(asking).into_iter().find(|it| it.button("Allow once").is_some())
    });
    let reminded = rig.thread("hello");
    rig.ask(reminded, "/remind in 5s water the plants", "water the plants");
    rig.kill();

    rig.write("config.toml", todays);
    rig.binary = BINARY.into();
    rig.start();
    rig.write("work/go", "");
    rig.click(&card, "Allow once");
    rig.reply(running, "echo: third");
    assert_eq!(rig.headlines(running), ["survived", "echo: second", "echo: third"]);
    rig.reply(asking, "decision: allow_once");
    rig.reply(reminded, "echo: [Scheduled reminder 1");
    assert_eq!((rig.read("work/runs").as_str(), rig.path("work/allowed").exists()), ("x\n", true));
    // The unconfined agent has finished its own turn, and taken no other.
    assert_eq!(rig.wait_events(running, "AgentDismissed", 1)[0]["why"], "replaced");
    rig.run(&["journal", "verify"]);
}
