//! Status, health, metrics, logs, and what the bridge tells systemd.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use super::*;

#[test]
fn status_and_metrics_count_agents_and_backlog() {
    let rig = Rig::serving("monitoring.listen = 0");
    let thread = rig.discord.mention(CHANNEL, "@wait go");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.say_each(thread, &["second", "third"]);

    let status = wait_status(&rig, |status| status["queued"] == 2 && status["undelivered"] == 0);
    assert_eq!((&status["gateway"], &status["pid"]), (&"connected".into(), &rig.pid().into()));
    assert!(status["monitoring"].as_str().unwrap().starts_with("127.0.0.1:"));
    assert_has(&rig.run(&["status"]), &["gateway  connected", "1 live", "1 running", "2 queued"]);
    let lines = ["gateway_connected 1", "live_agents 1", "queued_messages 2", "threads{state=\"running\"} 1"];
    for line in lines {
        assert_has(&get(&status, "/metrics"), &[&format!("\nthreadkeeper_{line}\n"), "# EOF"]);
    }
    assert!(get(&status, "/").starts_with("HTTP/1.1 404"));

    rig.write("work/go", "");
    rig.reply(thread, "echo: third");
    signal(rig.keeper(), Signal::KILL);
    wait_status(&rig, |status| status["live_agents"] == 0 && status["threads"]["idle"] == 1);
}

#[test]
fn a_bridge_that_discord_keeps_waiting_says_so_and_can_be_stopped() {
    let mut rig = Rig::new("monitoring.listen = 0");
    rig.discord.inject(Fault::status(503).times(usize::MAX));
    rig.spawn(rig.command(&["serve"]));
    let status = wait_status(&rig, |status| status["gateway"] == "logging_in");
    assert!(wait_health(&status, "gateway: not connected").starts_with("HTTP/1.1 503"));
    rig.run(&["stop"]);
    assert!(rig.reap().success());
}

#[test]
fn health_follows_the_journal_and_the_gateway() {
    let mut rig = Rig::new("monitoring.listen = '127.0.0.1:0'");
    start_on_small_disk(&mut rig);
    let status = wait_status(&rig, |_| true);
    wait_health(&status, "200 OK");
    fill_disk(&rig, true);
    assert!(wait_health(&status, "journal: cannot commit").starts_with("HTTP/1.1 503"));
    fill_disk(&rig, false);
    wait_health(&status, "200 OK");

    rig.discord.set_identifies_left(0);
    rig.discord.refuse_resumes(true);
    rig.discord.cut_gateway();
    wait_health(&status, "gateway: not connected");
}

fn notify_socket(rig: &mut Rig) -> UnixDatagram {
    let path = rig.path("notify");
    set_env(rig, "NOTIFY_SOCKET", &path);
    let socket = UnixDatagram::bind(path).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    socket
}

fn next_notice(socket: &UnixDatagram) -> Option<String> {
    let mut notice = [0; 100];
    socket.recv(&mut notice).ok().map(|length| String::from_utf8_lossy(&notice[..length]).trim().into())
}

#[test]
fn the_watchdog_is_fed_only_while_commits_succeed() {
    let mut rig = Rig::new("");
    let socket = notify_socket(&mut rig);
    set_env(&mut rig, "WATCHDOG_USEC", "1500000");
    start_on_small_disk(&mut rig);
    while next_notice(&socket).unwrap() != "WATCHDOG=1" {}

    socket.set_nonblocking(true).unwrap();
    fill_disk(&rig, true);
    let fed_until_failure = |count| {
        wait_until("commits to fail", || {
            (rig.read("bridge.log").matches("a commit failed").count() >= count).then_some(())
        });
        std::iter::from_fn(|| next_notice(&socket)).count()
    };
    fed_until_failure(2);
    assert_eq!(fed_until_failure(5), 0);
    fill_disk(&rig, false);
    assert_eq!(wait_until("the watchdog to be fed again", || next_notice(&socket)), "WATCHDOG=1");
}

#[test]
fn without_a_watchdog_only_readiness_is_told_and_no_pulse_is_committed() {
    let mut rig = Rig::new("");
    let socket = notify_socket(&mut rig);
    rig.start();
    rig.thread("hello");
    rig.run(&["restart"]);
    assert_eq!([(); 3].map(|()| next_notice(&socket).unwrap()), ["READY=1", "RELOADING=1", "READY=1"]);

    assert!(rig.agent_calls("started")[0]["env"].get("NOTIFY_SOCKET").is_none());
    assert!(wait_status(&rig, |_| true)["monitoring"].is_null());
    rig.kill();
    let journal = std::fs::read(rig.path("data/journal.redb")).unwrap();
    assert!(!String::from_utf8_lossy(&journal).contains("pulse"));
}

#[test]
fn a_json_log_is_json_to_its_last_line() {
    let mut rig = Rig::new("");
    rig.spawn(rig.command(&["serve", "--log-format", "json"]));
    rig.discord.wait_connected();
    rig.discord.set_message_content_intent(false);
    rig.discord.refuse_resumes(true);
    rig.discord.cut_gateway();
    assert!(!rig.reap().success());
    let lines: Vec<Value> = rig.read("bridge.log").lines().map(|line| line.parse().expect(line)).collect();
    assert!(lines.iter().any(|line| line["project"] == "shop" && line["timestamp"].is_string()));
    assert_has(lines.last().unwrap()["message"].as_str().unwrap(), &["Message Content Intent"]);
}
