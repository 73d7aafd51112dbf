//! Reaching the database, and setting it up.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use threadkeeper_journal::{Error, Existing, Journal, Location};

use crate::cluster::Cluster;
use crate::conformance::{STREAM, block_on, said, say};
use crate::fence::join;
use crate::server::{self, Database};
use crate::support::*;

fn open(database: &Database, url: &str) -> Result<Journal, Error> {
    Location::postgres(&tempfile::tempdir().unwrap().path().join(&database.name), url, "a")?.open()
}

#[test]
fn a_host_on_its_own_says_how_to_get_others() {
    let rig = Rig::serving("");
    assert!(rig.run_failing(&["hosts"]).contains("set `journal.url`"));
    let thread = rig.thread("hello");
    rig.ask(thread, "/move b", "only one host");
    assert!(!rig.ask(thread, "/status", "Agent").content.contains("Host"));
}

#[test]
fn a_bad_url_name_or_lease_is_explained_without_the_password() {
    for (config, expected) in [
        ("journal.url = 'postgres://me:open@sesame@localhost/tk'", "write @ as %40"),
        ("journal.url = 'me:sesame@localhost'", "must start with postgres://"),
        ("journal.url = 'postgres://me:sesame@localhost/${NOWHERE}'", "NOWHERE is not set"),
        ("journal.url = 'postgres://me:sesame@localhost'\nhost.name = 'a b'", "set host.name"),
        ("host.lease = '10ms'", "at least"),
    ] {
        let error = Rig::new(config).run_failing(&["serve"]);
        assert!(error.contains(expected) && !error.contains("sesame"), "{error}");
    }
}

needs_postgres! {
    fn tls_checks_the_servers_certificate_and_its_name() {
        let database = Database::create();
        let url = |server, options: &str| format!("{}?sslmode=require{options}", database.url_at(server, server::port()));
        let trusting = format!("&sslrootcert={}", server::file("ca.pem").display());
        for (url, problem) in [(url("localhost", ""), "UnknownIssuer"), (url("127.0.0.1", &trusting), "not valid for name")] {
            let error = open(&database, &url).err().unwrap().to_string();
            assert!(error.contains(problem), "{error}");
        }
        let journal = open(&database, &url("localhost", &trusting)).unwrap();
        block_on(journal.claim(STREAM)).unwrap();
        let ours = "application_name = 'threadkeeper' AND datname = current_database()";
        assert_eq!(database.sql(&format!("SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE {ours}")), "t");
    }

    fn a_unix_socket_works_and_a_killed_connection_is_replaced() {
        let database = Database::create();
        let socket = server::file("").display().to_string().replace('/', "%2F");
        let journal = open(&database, &database.url_at(&socket, server::port())).unwrap();
        let head = block_on(journal.claim(STREAM)).unwrap();
        database.sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database() AND client_port = -1");
        wait_until("a new connection", || block_on(journal.append(say(&head, "again"))).ok());
        assert_eq!(block_on(journal.read(said)).unwrap(), ["again"]);
    }

    fn hosts_that_start_together_migrate_once_and_none_touches_a_newer_schema() {
        let database = Database::create();
        std::thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(|| open(&database, &database.url()).unwrap())));
        });
        assert_eq!(database.sql("SELECT array_agg(version) FROM threadkeeper.migrations"), "{1,2}");
        database.sql("INSERT INTO threadkeeper.migrations VALUES (3)");
        assert_eq!(open(&database, &database.url()).err(), Some(Error::NewerSchema(3)));
        assert_eq!(database.location("a").reader().err(), Some(Error::NewerSchema(3)));
    }

    fn an_older_schema_is_brought_up_to_date_with_its_events_but_not_by_a_guest_under_a_running_host() {
        let database = Database::create();
        let old = block_on(join(&database, "old"));
        block_on(async { old.append(say(&old.claim(STREAM).await?, "from before")).await }).unwrap();
        database.sql("DROP TABLE threadkeeper.journal; DELETE FROM threadkeeper.migrations WHERE version > 1");
        assert_eq!(open(&database, &database.url()).err(), Some(Error::HostRunning("old".into())));
        assert!(matches!(database.location("old").join(), Err(Error::InUse(_))));
        assert_eq!(database.sql("SELECT max(version) FROM threadkeeper.migrations"), "1");

        let new = block_on(join(&database, "new"));
        block_on(new.claim(STREAM)).unwrap();
        assert_eq!(block_on(new.read(said)).unwrap(), ["from before"]);
    }

    fn each_host_has_terminal_threads_of_its_own_and_takes_no_lease_for_them() {
        let cluster = Cluster::new(&["projects = [{ work_dir = '/' }]"; 2]);
        for host in &cluster.hosts {
            host.rig.write("typed", "hello\n");
            let chat = host.rig.command(&["chat"]).stdin(File::open(host.rig.path("typed")).unwrap()).output().unwrap();
            assert!(String::from_utf8_lossy(&chat.stdout).contains("echo: hello"), "{chat:?}");
        }
        assert_eq!((cluster.json(&["sessions"]).len(), cluster.json(&["hosts"]).len()), (2, 0));
    }

    fn a_chat_ends_when_it_finds_the_journal_replaced() {
        let cluster = Cluster::new(&["projects = [{ work_dir = '/' }]"]);
        let mut chat = cluster.command(&["chat"]);
        let mut chat = chat.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut keyboard = chat.stdin.take().unwrap();
        writeln!(keyboard, "hello").unwrap();
        let mut screen = BufReader::new(chat.stdout.take().unwrap()).lines();
        assert!(screen.any(|line| line.unwrap().contains("echo: hello")));

        cluster.database.location("other").load::<Error>(Existing::Replace, []).unwrap();
        // It may have found out already, as it recorded the answer's delivery.
        let _ = writeln!(keyboard, "again");
        assert!(!wait_until("the end of the chat", || chat.try_wait().unwrap()).success());
        assert!(std::io::read_to_string(chat.stderr.take().unwrap()).unwrap().contains("start it again"));
    }

    fn the_password_reaches_no_error_and_no_agent() {
        let (mut cluster, thread) = Cluster::with_thread(&[""]);
        cluster.ask(thread, "@sh env > env\n@say dumped", "dumped");
        let environment = cluster.read("work/env");
        assert!(environment.contains("TEST_ROOT") && !environment.contains(&server::setting("password")));

        let wrong = cluster.database.url().replace("tester:", "tester:sesame");
        cluster.hosts[0].rig.env.push(("TEST_JOURNAL".into(), wrong.into()));
        let error = cluster.run_failing(&["sessions"]);
        assert!(error.contains("password authentication failed") && !error.contains("sesame"), "{error}");
    }
}
