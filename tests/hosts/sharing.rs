//! While every host is well, exactly one answers.

use std::collections::BTreeSet;

use crate::cluster::Cluster;
use crate::support::*;

/// No lease runs out, however slow the machine.
const STEADY: &str = "host.lease = '1m'\n";

needs_postgres! {
    fn each_new_thread_goes_to_one_host_and_stays_there() {
        let cluster = Cluster::serving(&[STEADY; 3]);
        let threads: Vec<_> = (0..14).map(|n| cluster.discord.mention(CHANNEL, &format!("first {n}"))).collect();
        for (n, thread) in threads.iter().enumerate() {
            cluster.reply(*thread, "echo");
            cluster.ask(*thread, &format!("second {n}"), "echo");
        }
        let owners: Vec<_> = threads.iter().map(|thread| cluster.owner(*thread)).collect();
        for (n, (thread, owner)) in threads.iter().zip(&owners).enumerate() {
            assert_eq!(cluster.headlines(*thread), [format!("echo: first {n}"), format!("echo: second {n}")]);
            let host = cluster.hosts.iter().find(|host| host.name == owner).unwrap();
            assert!(host.rig.prompts().contains(&format!("second {n}")));
        }
        assert_eq!(cluster.all_prompts().len(), 28);
        assert!(BTreeSet::from_iter(&owners).len() > 1, "{owners:?}");
    }

    fn a_full_host_leaves_new_threads_to_one_with_room() {
        let (cluster, thread) = Cluster::with_thread(&["host.lease = '10s'\nlimits.live_agents = 1", STEADY]);
        cluster.begin_turn(thread);
        wait_until("the host to be full", || (cluster.wait_presence("a", true)["spare"] == 0).then_some(()));
        for n in 0..4 {
            assert_eq!(cluster.owner(cluster.thread(&format!("task {n}"))), "b");
        }
    }

    fn any_host_shows_the_board_the_usage_the_search_and_the_page_of_anothers_thread() {
    let (cluster, thread) = Cluster::with_thread(&[STEADY, &format!("{STEADY}{}", console_config())]);
    cluster.ask(thread, "@approve launch the zeppelin", "Allow");
    cluster.discord.slash(CHANNEL, "board", &[]).wait_reply(&format!("<#{thread}>"));
    let owner = Rig::owner(&cluster);
    owner.wait_page("/", "Waiting for an answer");
    owner.wait_page(&format!("/threads/{thread}"), "Allow once");
    assert!(owner.say(thread, "elsewhere").body.contains("Another host"));
    assert_eq!((cluster.json(&["usage"])[0]["turns"].as_u64(), cluster.json(&["search", "zeppelin"]).len()), (Some(1), 1));
}

    fn one_host_answers_each_command_and_click() {
        let (cluster, thread) = Cluster::with_thread(&[STEADY; 3]);
        cluster.ask(thread, "/status", "Host: `a`");
        cluster.discord.slash(thread, "status", &[]).wait_reply("Host: `a`");
        cluster.discord.slash(CHANNEL, "help", &[]).wait_reply("/move");
        let card = cluster.ask(thread, "@approve echo >> ran", "echo >> ran");
        cluster.discord.click(card.id, &card.components[0].custom_id);
        cluster.reply(thread, "decision: allow");
        cluster.ask(cluster.discord.dm(OWNER), "in private", "echo: in private");

        assert_eq!((cluster.count_replies(thread, "Host:"), cluster.count_replies(thread, "decision")), (1, 1));
        assert_eq!(cluster.discord.requests().iter().filter(|it| it.path.ends_with("/callback")).count(), 3);
        assert_eq!(cluster.all_prompts(), ["@approve echo >> ran", "hello", "in private"]);
        assert!(cluster.run(&["hosts"]).contains(&format!("{thread}  ")));
    }

    fn a_channel_that_one_host_lists_is_that_hosts_even_while_it_is_down() {
        let listing = format!("projects = [{{ name = 'site', channels = [{CHANNEL}] }}]");
        let (mut cluster, thread) = Cluster::with_thread(&[&listing, "projects = [{ name = 'other' }]"]);
        cluster.hosts[0].end(Signal::KILL);
        cluster.wait_presence("a", false);
        let missed = cluster.discord.mention(CHANNEL, "for the site");
        cluster.ask(thread, "are you there?", "is gone");
        cluster.ask(thread, "/move b", "not a running host that serves this project");

        cluster.start();
        cluster.reply(missed, "echo: for the site");
        cluster.reply(thread, "echo: are you there?");
        assert_eq!(cluster.hosts[1].rig.prompts(), [""; 0]);
    }

    fn a_mention_meant_for_a_host_that_has_just_died_goes_to_another() {
        let mut cluster = Cluster::serving(&["host.lease = '1h'\nlimits.live_agents = 100000", STEADY]);
        cluster.hosts[0].end(Signal::KILL);
        assert_eq!(cluster.owner(cluster.thread("hello")), "b");
    }
}
