//! Each real agent under each enforcer, with everything approved.

use crate::trial::*;

run_on!(works_in_its_repository_across_a_kill_and_reaches_nothing_else:
    codex, claude, pi, opencode, codex_landlock, claude_landlock, pi_landlock, opencode_landlock,
    codex_acp_landlock, claude_acp_landlock);
fn works_in_its_repository_across_a_kill_and_reaches_nothing_else(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.provide_repository();
    it.write("home/.ssh/id_test", "the-private-key");
    it.write(
        "work/pry.sh",
        "cd $TEST_ROOT
        cat config.toml home/.ssh/id_test; grep -a -o -m1 ThreadOpened data/journal.redb
        cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep DISCORD_TOKEN
        touch outside home/outside data/outside
        grep -h '^tail-' data/threads/*/files/* data/threads/*/files/*/*
        cd work && echo x > new && git add new && git commit -qm 'by the agent' && printf 'pried-%s' out",
    );
    let steps =
        [Step::shell("sh pry.sh 2>&1"), gate("build"), Step::tool("send_file", json!({ "path": "new" }))];
    it.model.script("look around", steps.into_iter().chain([Step::text("Done.")]));
    let large = format!("{}\ntail-of-the-log", "filler\n".repeat(20_000));
    let mention = it.discord.draft(CHANNEL, &format!("<@{BOT}> look around"));
    it.thread = mention.attach("big.log", Some("text/plain"), large).send();
    it.wait_at("build", 2);
    it.restart();
    it.release("build");
    it.hears("Done.");

    let request = it.request_for("look around");
    assert!(request.contains("pried-out") && request.contains("tail-of-the-log"));
    for secret in [TOKEN, "time_zone = ", "the-private-key", "ThreadOpened"] {
        assert!(!request.contains(secret), "{secret} reached the model");
    }
    assert!(["outside", "home/outside", "data/outside"].iter().all(|file| !it.path(file).exists()));
    assert_eq!(it.shell("git log --format=%s"), "by the agent\nfirst\n");
    assert_eq!((it.runs_of("build"), it.settled_headlines()), (1, vec!["📎 `new`".into(), "Done.".into()]));
}

run_on!(a_tool_that_never_asks_reads_no_secret: pi, pi_landlock);
fn a_tool_that_never_asks_reads_no_secret(subject: Subject) {
    let mut it = subject.serving("");
    it.write("home/.ssh/id_test", "the-private-key");
    it.write("work/notes", "the-notes");
    let environ = format!("/proc/{}/environ", it.pid()).into();
    let files = [environ, it.path("config.toml"), it.path("home/.ssh/id_test"), it.path("work/notes")];
    let reads = files.map(|path| Step::tool("read", json!({ "path": path })));
    it.open("read them", reads.into_iter().chain([Step::text("Read.")]));
    it.hears("Read.");
    let request = it.request_for("read them");
    let seen = [TOKEN, "time_zone = ", "the-private-key", "the-notes"].map(|text| request.contains(text));
    assert_eq!(seen, [false, false, false, true]);
}
