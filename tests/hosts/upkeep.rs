//! The journal commands, on PostgreSQL.

use crate::cluster::Cluster;
use crate::support::*;

fn attach(rig: &Rig, thread: u64) {
    rig.discord.draft(thread, "@say got it").attach("notes.txt", Some("text/plain"), "the notes").send();
    rig.reply(thread, "got it");
    rig.wait_state(thread, "idle");
}

fn stop(cluster: &mut Cluster) {
    cluster.hosts.iter_mut().for_each(|host| host.end(Signal::INT));
    cluster.discord.wait_disconnected();
}

needs_postgres! {
    fn export_and_import_take_an_installation_to_postgres_and_back() {
        let mut cluster = Cluster::new(&["", ""]);
        let a = &mut cluster.hosts[0].rig;
        let shared = a.read("config.toml");
        a.configure("");
        a.start();
        let thread = a.thread("hello");
        attach(a, thread);
        a.end(Signal::INT);
        let (file, exported) = (a.path("export.jsonl").display().to_string(), a.run(&["journal", "export"]));
        a.write("export.jsonl", &exported);
        a.write("config.toml", shared);
        a.run(&["journal", "import", "--resume", &file]);
        let but_heads = |export: &str| export.lines().filter(|it| !it.contains(r#""row":"head""#)).collect::<String>();
        assert_eq!(but_heads(&cluster.run(&["journal", "export"])), but_heads(&exported), "files included");

        cluster.discord.say(thread, "@recall");
        cluster.hosts[1].revive();
        cluster.reply(thread, "host, `a`, is gone");
        cluster.start();
        cluster.reply(thread, "recalled: hello");
        assert_eq!(cluster.all_prompts().len(), 3);
        stop(&mut cluster);

        let a = &mut cluster.hosts[0].rig;
        let exported = a.run(&["journal", "export"]);
        a.write("export.jsonl", &exported);
        a.configure("");
        a.run(&["journal", "import", "--resume", "--replace", &file]);
        assert_eq!(a.run(&["journal", "export"]), exported);
        a.start();
        a.ask(thread, "alone again", "echo: alone again");
        assert_eq!(a.prompts().len(), 4);
    }

    fn imported_threads_stay_with_their_importer_until_they_are_moved() {
        let (mut cluster, _) = Cluster::with_thread(&["", ""]);
        stop(&mut cluster);
        let alone = Rig::serving("");
        let thread = alone.thread("from a host on its own");
        cluster.write("export.jsonl", alone.run(&["journal", "export"]));
        cluster.run(&["journal", "import", "--replace", cluster.path("export.jsonl").to_str().unwrap()]);
        assert_eq!(cluster.owner(thread), "b");

        let backup = cluster.path("backup").display().to_string();
        cluster.run(&["journal", "backup", &backup]);
        cluster.hosts[0].rig.run(&["journal", "restore", "--replace", &backup]);
        cluster.database.sql("UPDATE threadkeeper.hosts SET expires = now() - interval '1 day'");
        cluster.run(&["hosts", "--retire", "b"]);
        assert_eq!(cluster.owner(thread), "b");
    }

    fn any_host_can_read_verify_back_up_and_restore() {
        let (mut cluster, thread) = Cluster::with_thread(&["host.lease = '1m'"; 2]);
        attach(&cluster, thread);
        let backup = cluster.path("backup").display().to_string();
        assert!(cluster.run(&["replay", &thread.to_string()]).contains("got it"));
        cluster.run(&["journal", "verify"]);
        assert!(cluster.run(&["journal", "backup", &backup]).contains("1 attachment"));
        cluster.ask(thread, "after the backup", "echo");

        cluster.hosts[1].end(Signal::INT);
        assert!(cluster.run_failing(&["journal", "restore", "--replace", &backup]).contains("host `a` is running"));
        stop(&mut cluster);
        cluster.run(&["journal", "restore", "--replace", &backup]);
        cluster.start();
        cluster.wait_state(thread, "paused");
        assert_eq!((cluster.all_prompts().len(), cluster.owner(thread)), (3, "a".to_owned()));

        stop(&mut cluster);
        let events = cluster.events(thread);
        cluster.database.sql("UPDATE threadkeeper.heads SET head = 'garbled'");
        assert_eq!(cluster.events(thread), events);
        cluster.run(&["journal", "restore", "--replace", &backup]);
        cluster.database.sql("UPDATE threadkeeper.events SET record = 'garbled' WHERE seq = 2");
        assert!(!cluster.command(&["journal", "verify"]).output().unwrap().status.success());
    }

    fn a_thread_is_forgotten_on_its_own_host_and_never_runs_again() {
        let (mut cluster, thread) = Cluster::with_thread(&["host.lease = '1m'"; 2]);
        attach(&cluster, thread);
        let forget = ["journal", "forget", &thread.to_string()];
        assert!(cluster.run_failing(&forget).contains("lives on host `a`"));
        cluster.hosts[0].rig.run(&forget);
        assert_eq!(cluster.database.sql("SELECT count(*) FROM (SELECT seq FROM threadkeeper.events UNION SELECT 0 FROM threadkeeper.files) kept"), "0");

        stop(&mut cluster);
        assert!(cluster.run(&["journal", "compact"]).contains("The journal went from"));
        cluster.database.sql("DELETE FROM threadkeeper.notes WHERE name LIKE '%cursor%'");
        cluster.start();
        cluster.thread("new");
        assert_eq!(cluster.all_prompts().len(), 3);
    }
}
