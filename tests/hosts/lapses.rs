//! What was done, or left undone, while a host or the database was away.

use std::time::Duration;

use crate::cluster::Cluster;
use crate::proxy::Wire;
use crate::support::*;

const SHORT_GRACE: &str = "recovery.detach_grace = '5s'";

/// Queues two messages behind a turn, and after `fault` deletes one and changes the other to `edited`.
fn amend_after(cluster: &mut Cluster, thread: u64, fault: impl FnOnce(&mut Cluster)) {
    cluster.begin_turn(thread);
    let [deleted, edited] = ["deleted", "original"].map(|text| cluster.discord.say(thread, text));
    cluster.wait_events(thread, "MessageAdmitted", 4);
    fault(cluster);
    cluster.discord.delete(deleted);
    cluster.discord.edit(edited, "edited");
}

fn wait_lapsed(cluster: &Cluster) {
    let lapsed = "SELECT expires < now() FROM threadkeeper.hosts";
    wait_until("the lease to run out", || (cluster.database.sql(lapsed) == "t").then_some(()));
}

fn assert_only_the_edit_runs(cluster: &Cluster, thread: u64) {
    cluster.reply(thread, "echo: edited");
    assert_eq!(["echo: deleted", "echo: original"].map(|text| cluster.count_replies(thread, text)), [0, 0]);
}

needs_postgres! {
    fn retention_spares_the_threads_of_an_absent_host() {
        let hasty = "journal.retention = '2s'\nlimits.idle_timeout = '1s'";
        let (mut cluster, theirs) = Cluster::with_thread(&["", hasty]);
        cluster.hosts[0].end(Signal::INT);
        let own = cluster.thread("younger");
        let is_kept = |thread: u64| {
            cluster.database.sql(&format!("SELECT count(*) > 0 FROM threadkeeper.events WHERE stream = {thread}")) == "t"
        };
        wait_until("its own thread to expire", || (!is_kept(own)).then_some(()));
        assert!(is_kept(theirs));
    }

    fn an_edit_while_the_network_was_down_comes_before_the_next_turn() {
        let (mut cluster, thread) = Cluster::with_thread(&[""]);
        amend_after(&mut cluster, thread, |cluster| {
            cluster.hosts[0].proxy.set(Wire::Cut);
            cluster.discord.go_silent();
        });
        cluster.write("work/go", "");
        wait_lapsed(&cluster);
        cluster.hosts[0].proxy.set(Wire::Whole);
        assert_only_the_edit_runs(&cluster, thread);
    }

    fn a_stop_during_an_outage_holds_back_the_queue() {
        let (cluster, thread) = Cluster::with_thread(&[""]);
        cluster.begin_turn(thread);
        cluster.discord.say(thread, "queued");
        cluster.wait_events(thread, "MessageAdmitted", 3);
        cluster.hosts[0].proxy.set(Wire::Cut);
        cluster.discord.go_silent();
        cluster.discord.say(thread, "/stop");
        cluster.write("work/go", "");
        wait_lapsed(&cluster);
        cluster.hosts[0].proxy.set(Wire::Whole);
        cluster.ask(thread, "afterwards", "echo: afterwards");
        assert_eq!(cluster.prompts(), ["hello", "@wait go\n@say finished", "afterwards"]);
    }

    fn an_heir_learns_of_an_edit_that_was_left_to_the_dead_host() {
        let (mut cluster, thread) = Cluster::with_thread(&[SHORT_GRACE; 2]);
        amend_after(&mut cluster, thread, |cluster| cluster.hosts[0].end(Signal::KILL));
        cluster.ask(thread, "/move b", "now runs on `b`");
        cluster.click(&cluster.reply(thread, "Paused"), "Skip");
        assert_only_the_edit_runs(&cluster, thread);
    }

    fn a_host_that_wakes_ends_the_agent_of_a_thread_that_has_left() {
        let (cluster, thread) = Cluster::with_thread(&[SHORT_GRACE; 2]);
        let old = &cluster.hosts[0];
        cluster.begin_turn(thread);
        // The keeper stays frozen, like one whose clock has stood still.
        signal(old.rig.keeper(), Signal::STOP);
        old.signal(Signal::STOP);
        cluster.ask(thread, "/move b", "now runs on `b`");
        assert!(old.has_agent());
        old.signal(Signal::CONT);
        wait_until("the old agent to end", || (!old.has_agent()).then_some(()));
    }

    fn a_lower_grace_is_announced_only_once_the_older_keepers_are_gone() {
        let (cluster, _) = Cluster::with_thread(&["host.shared_storage = 'old'\nrecovery.detach_grace = '60m'"]);
        let config = cluster.read("config.toml").replace(r#""old""#, r#""new""#).replace(r#""60m""#, r#""5m""#);
        cluster.write("config.toml", config);
        cluster.hosts[0].signal(Signal::HUP);
        let reader = cluster.database.location("a").reader().unwrap();
        let profile = || reader.roster().unwrap().0[0].profile.clone();
        wait_until("the reload", || profile().shared_storage.filter(|name| name == "new"));
        assert_eq!(profile().detach_grace, Duration::from_mins(60));
        signal(cluster.keeper(), Signal::KILL);
        wait_until("the new grace", || (profile().detach_grace == Duration::from_mins(5)).then_some(()));
    }

    fn a_move_to_a_host_that_dies_is_called_off() {
        let (mut cluster, thread) = Cluster::with_thread(&["", "host.lease = '1h'"]);
        cluster.hosts[1].end(Signal::KILL);
        cluster.discord.say(thread, "/move b");
        cluster.wait_events(thread, "MoveRequested", 1);
        cluster.database.sql("UPDATE threadkeeper.hosts SET expires = now() - interval '2h' WHERE name = 'b'");
        cluster.reply(thread, "`b` is gone, so the move is off");
        cluster.ask(thread, "still here", "echo: still here");
    }

    fn a_host_that_slept_through_a_restore_starts_afresh_and_repeats_nothing() {
        let (mut cluster, thread) = Cluster::with_thread(&["", ""]);
        let backup = cluster.path("backup").display().to_string();
        cluster.wait_state(thread, "idle");
        cluster.run(&["journal", "backup", &backup]);
        cluster.ask(thread, "since the backup", "echo");
        cluster.hosts[0].signal(Signal::STOP);
        cluster.hosts[1].end(Signal::INT);
        cluster.wait_presence("a", false);
        cluster.run(&["journal", "restore", "--replace", &backup]);

        cluster.hosts[0].signal(Signal::CONT);
        cluster.hosts[0].wait_failure("restored or imported since");
        cluster.start();
        cluster.wait_state(thread, "paused");
        assert_eq!(cluster.all_prompts().len(), 2);
    }

    fn a_running_host_leaves_a_schema_that_has_moved_on() {
        let (mut cluster, _) = Cluster::with_thread(&[""]);
        cluster.database.sql("INSERT INTO threadkeeper.migrations VALUES (1000)");
        cluster.hosts[0].wait_failure("upgrade this host");
    }

    fn stop_ends_the_agents_without_the_database() {
        let (mut cluster, _) = Cluster::with_thread(&[""]);
        cluster.hosts[0].end(Signal::KILL);
        cluster.hosts[0].proxy.set(Wire::Cut);
        cluster.run(&["stop"]);
        assert!(!cluster.hosts[0].has_agent());
    }

    fn a_restore_ends_the_keepers_of_every_host_once() {
        let (mut cluster, thread) = Cluster::with_thread(&["", ""]);
        let backup = cluster.path("backup").display().to_string();
        cluster.wait_state(thread, "idle");
        cluster.run(&["journal", "backup", &backup]);
        cluster.hosts.iter_mut().for_each(|host| host.end(Signal::KILL));
        cluster.discord.wait_disconnected();
        for name in ["a", "b"] {
            cluster.wait_presence(name, false);
        }
        cluster.run(&["journal", "restore", "--replace", &backup]);
        assert!(cluster.hosts[0].has_agent());
        cluster.start();
        assert!(!cluster.hosts[0].has_agent());

        cluster.ask(thread, "afresh", "echo: afresh");
        cluster.hosts.iter_mut().for_each(|host| host.end(Signal::KILL));
        cluster.discord.wait_disconnected();
        cluster.start();
        assert!(cluster.hosts[0].has_agent());
    }
}
