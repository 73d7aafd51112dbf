//! A thread changes hosts.

use crate::cluster::Cluster;
use crate::support::*;

const SHORT_GRACE: &str = "recovery.detach_grace = '5s'\n";

/// Has each host's agents keep their files, transcripts included, in `dir`.
fn on_shared_storage(dir: &std::path::Path) -> String {
    format!(
        "{SHORT_GRACE}host.shared_storage = 'nfs'\nprojects = [{{ work_dir = {dir:?} }}]\n\
         agents.scripted.command = ['${{TEST_AGENT}}', {dir:?}]"
    )
}

/// By the database's clock, which is this machine's too.
fn assert_moved_after_the_grace(cluster: &Cluster, thread: u64) {
    let moved = &cluster.wait_events(thread, "ThreadMoved", 1)[0]["at"];
    let query = format!(
        "SELECT expires + interval '5s' <= '{}' FROM threadkeeper.hosts WHERE name = 'a'",
        moved.as_str().unwrap()
    );
    assert_eq!(cluster.database.sql(&query), "t");
}

needs_postgres! {
    fn a_move_between_running_hosts_pauses_the_turn_and_takes_the_queue_along() {
        let (cluster, thread) = Cluster::with_thread(&["", ""]);
        cluster.ask(thread, "/move", "`b`");
        cluster.ask(thread, "/move nowhere", "not a running host");
        cluster.ask(thread, "/move a", "on that host already");
        cluster.begin_turn(thread);
        cluster.discord.say(thread, "@recall");

        let moved = cluster.ask(thread, "/move B", "now runs on `b`");
        assert!(moved.content.contains("memory of the conversation did not"), "{moved:?}");
        assert!(moved.content.contains(cluster.path("work").to_str().unwrap()), "{moved:?}");
        assert!(!cluster.hosts[0].has_agent());
        cluster.click(&cluster.reply(thread, "Paused"), "Skip");
        assert!(!cluster.reply(thread, "recalled").content.contains("hello"));
        assert_eq!((cluster.prompts(), cluster.owner(thread)), (vec!["@recall".to_owned()], "b".to_owned()));
    }

    fn a_move_from_a_frozen_host_waits_until_its_agent_has_ended() {
        let (cluster, thread) = Cluster::with_thread(&[SHORT_GRACE; 2]);
        let old = &cluster.hosts[0];
        cluster.begin_turn(thread);
        old.signal(Signal::STOP);
        cluster.discord.say(thread, "queued");
        cluster.ask(thread, "/move b", "now runs on `b`");
        assert_moved_after_the_grace(&cluster, thread);
        assert!(!old.has_agent());

        cluster.reply(thread, "Paused");
        old.signal(Signal::CONT);
        cluster.wait_presence("a", true);
        cluster.ask(thread, "/skip", "echo: queued");
        assert_eq!((old.rig.prompts().len(), cluster.prompts()), (2, vec!["queued".to_owned()]));
    }

    fn a_host_on_the_same_storage_takes_over_by_itself_with_the_conversation() {
        let storage = tempfile::tempdir().unwrap();
        let (mut cluster, thread) = Cluster::with_thread(&[on_shared_storage(storage.path()).as_str(); 2]);
        cluster.begin_turn(thread);
        cluster.hosts[0].end(Signal::KILL);
        cluster.reply(thread, "`b`, which shares its storage with `a`");
        assert_moved_after_the_grace(&cluster, thread);
        cluster.reply(thread, "Paused");
        cluster.ask(thread, "@recall", "recalled: hello");

        assert!(cluster.run(&["hosts", "--retire", "a"]).contains("Retired a"));
        assert_eq!(cluster.json(&["hosts"]).len(), 1);
    }
}
