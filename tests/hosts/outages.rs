//! A host or the database goes away, and comes back.

use std::time::Duration;

use crate::cluster::Cluster;
use crate::proxy::Wire;
use crate::support::*;

/// Takes `a` away in mid-turn, and brings it back once `b` has admitted a message for it.
fn outlasts(fault: impl FnOnce(&mut Cluster), cure: impl FnOnce(&mut Cluster)) {
    let (mut cluster, thread) = Cluster::with_thread(&["", ""]);
    cluster.begin_turn(thread);
    fault(&mut cluster);
    cluster.discord.draft(thread, "meanwhile").attach("notes.txt", Some("text/plain"), "the notes").send();
    cluster.reply(thread, "host, `a`, is gone");
    cluster.wait_events(thread, "MessageAdmitted", 3);
    cluster.ask(thread, "/status", "`a` (gone; `b` is answering for it)");
    cluster.ask(thread, "/path /", "needs this thread's host");
    cluster.hosts[0].rig.write("work/go", "");

    cure(&mut cluster);
    cluster.reply(thread, "`a` is back");
    cluster.reply(thread, "echo: meanwhile");
    let prompts = cluster.hosts[0].rig.prompts();
    assert!(prompts.len() == 3 && prompts[2].contains("the notes"), "{prompts:?}");
    assert_eq!(cluster.hosts[1].rig.prompts(), [""; 0]);
    assert_eq!(["finished", "Paused"].map(|text| cluster.count_replies(thread, text)), [1, 0]);
}

needs_postgres! {
    fn another_host_stands_in_for_one_that_was_killed() {
        outlasts(|cluster| cluster.hosts[0].end(Signal::KILL), Cluster::start);
    }

    fn another_host_stands_in_for_one_that_is_frozen() {
        outlasts(|cluster| cluster.hosts[0].signal(Signal::STOP), |cluster| cluster.hosts[0].signal(Signal::CONT));
    }

    fn another_host_stands_in_for_one_whose_connection_hangs() {
        outlasts(|cluster| cluster.hosts[0].proxy.set(Wire::Stalled), |cluster| cluster.hosts[0].proxy.set(Wire::Whole));
    }

    fn a_stand_in_that_was_kept_waiting_does_not_send_what_the_returned_host_has() {
        let (mut cluster, thread) = Cluster::with_thread(&["", ""]);
        let wait = cluster.discord.inject(Fault::rate_limit(Duration::from_secs(8)).containing("is gone").times(1));
        cluster.hosts[0].end(Signal::KILL);
        cluster.discord.say(thread, "meanwhile");
        wait.wait_hit();
        cluster.start();
        cluster.reply(thread, "echo: meanwhile");
        cluster.discord.expire_nonces();
        let has_let_go = || cluster.read("bridge.log").contains("hold on the thread has ended");
        wait_until("the stand-in to let go", || has_let_go().then_some(()));
        assert_eq!(cluster.count_replies(thread, "is gone"), 1);
    }

    fn commits_whose_answers_are_lost_take_effect_once() {
        let (cluster, thread) = Cluster::with_thread(&[""]);
        cluster.wait_state(thread, "idle");
        let host = &cluster.hosts[0];
        let step_in_the_dark = |step: &dyn Fn(), event, count| {
            host.proxy.set(Wire::LosingCommits);
            step();
            cluster.wait_events(thread, event, count);
            host.proxy.set(Wire::Whole);
        };
        step_in_the_dark(&|| _ = cluster.discord.say(thread, "@wait go\n@say finished"), "MessageAdmitted", 2);
        cluster.wait_events(thread, "ToolStarted", 1);
        step_in_the_dark(&|| host.rig.write("work/go", ""), "ToolFinished", 1);
        cluster.ask(thread, "next", "echo: next");
        assert_eq!(cluster.headlines(thread), ["echo: hello", "finished", "echo: next"]);
        assert_eq!(cluster.all_prompts().len(), 3);
        assert!(cluster.read("bridge.log").contains("a commit failed"));
    }

    fn health_needs_the_lease() {
        let (cluster, _) = Cluster::with_thread(&["monitoring.listen = 0"]);
        let status = cluster.json(&["status"]).remove(0);
        wait_health(&status, "200 OK");
        // As if another machine had been given this one's name.
        cluster.database.sql("UPDATE threadkeeper.hosts SET installation = 'other', expires = now() + interval '1h'");
        wait_health(&status, "lease: not held");
    }

    fn a_host_that_cannot_renew_stops_sending_and_lets_its_keepers_go() {
        let (cluster, thread) = Cluster::with_thread(&["recovery.detach_grace = '4s'"]);
        let host = &cluster.hosts[0];
        let outage = cluster.discord.inject(Fault::status(500).containing("echo: unsent").times(usize::MAX));
        cluster.discord.say(thread, "unsent");
        outage.wait_hit();
        host.proxy.set(Wire::Cut);
        wait_until("the keeper to end its agent", || (!host.has_agent()).then_some(()));

        // A courier that still ran would be on its way to another try.
        outage.clear();
        let lapsed = "SELECT expires < now() - interval '5s' FROM threadkeeper.hosts";
        wait_until("the lease to be long over", || (cluster.database.sql(lapsed) == "t").then_some(()));
        assert_eq!(cluster.count_replies(thread, "unsent"), 0);
        host.proxy.set(Wire::Whole);
        cluster.reply(thread, "echo: unsent");
    }

    fn while_the_database_is_down_agents_carry_on_and_nothing_is_acknowledged() {
        let (cluster, thread) = Cluster::with_thread(&["host.lease = '5s'"; 2]);
        cluster.discord.say(thread, "@wait go\n@sh touch carried-on\n@say finished");
        cluster.wait_events(thread, "ToolStarted", 1);
        cluster.hosts.iter().for_each(|host| host.proxy.set(Wire::Cut));
        let (queued, new) = (cluster.discord.say(thread, "queued"), cluster.discord.mention(CHANNEL, "new"));
        let held = "SELECT count(*) FROM threadkeeper.hosts WHERE expires > now()";
        wait_until("the leases to run out", || (cluster.database.sql(held) == "0").then_some(()));
        cluster.hosts[0].rig.write("work/go", "");
        cluster.hosts[0].rig.wait_file("work/carried-on");
        assert!(cluster.discord.message(queued).unwrap().reactions.is_empty() && cluster.discord.channel(new).is_none());

        cluster.hosts[1].proxy.set(Wire::Whole);
        cluster.wait_presence("b", true);
        cluster.hosts[0].proxy.set(Wire::Whole);
        cluster.reply(new, "echo: new");
        cluster.reply(thread, "echo: queued");
        assert_eq!(cluster.headlines(thread), ["echo: hello", "finished", "echo: queued"]);
    }

    fn a_host_that_is_stopped_gives_its_lease_up_and_one_that_restarts_keeps_it() {
        let (mut cluster, thread) = Cluster::with_thread(&["host.lease = '1h'", ""]);
        cluster.hosts[0].end(Signal::TERM);
        cluster.discord.say(thread, "across a restart");
        cluster.start();
        cluster.reply(thread, "echo: across a restart");
        assert_eq!(cluster.count_replies(thread, "is gone"), 0);

        cluster.hosts[0].end(Signal::INT);
        cluster.ask(thread, "anybody?", "is gone");
    }
}
