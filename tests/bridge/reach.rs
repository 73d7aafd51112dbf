//! Reaching Discord: through a proxy, within its limits, and where it has gaps or refusals.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::support::*;

/// An HTTP proxy whose only way leads to `discord`. Returns its address, and all that it has been sent.
fn proxy(discord: &Discord) -> (String, Arc<Mutex<String>>) {
    let (listener, target) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), discord.url().replace("http://", ""));
    let (address, sent) = (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(String::new())));
    let record = sent.clone();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten().take(100) {
            let (mut server, record) = (TcpStream::connect(&target).unwrap(), record.clone());
            let (mut answers, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut answers, &mut back));
            std::thread::spawn(move || {
                let mut bytes = [0; 4096];
                while let Ok(count @ 1..) = client.read(&mut bytes) {
                    record.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..count]));
                    let _ = server.write_all(&bytes[..count]);
                }
            });
        }
    });
    (address, sent)
}

#[test]
fn requests_downloads_and_the_gateway_all_go_through_the_proxy() {
    let mut rig = Rig::new("");
    let (address, sent) = proxy(&rig.discord);
    rig.configure(&format!("discord.proxy = '{address}'"));
    rig.start();
    let thread =
        rig.discord.draft(CHANNEL, &format!("<@{BOT}> read")).attach("a.txt", None, "its text").send();
    rig.reply(thread, "its text");
    for path in ["/api/v10/channels", "/attachments/", "/socket"] {
        assert!(sent.lock().unwrap().contains(&format!("{}{path}", rig.discord.url())), "{path}");
    }
}

#[test]
fn the_proxy_of_the_environment_is_used_for_another_machine() {
    let mut rig = Rig::new("");
    let (address, sent) = proxy(&rig.discord);
    // This leads to our own machine without being a loopback address.
    rig.configure(&format!("discord.api_url = '{}'", rig.discord.url().replace("127.0.0.1", "0.0.0.0")));
    rig.env.push(("ALL_PROXY".into(), format!("http://{address}").into()));
    rig.start();
    rig.thread("hello");
    assert!(["/messages", "/socket"].iter().all(|path| sent.lock().unwrap().contains(path)));
}

#[test]
fn a_message_whose_event_never_came_runs_once() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.discord.withhold_events(true);
    rig.discord.say(thread, "missed");
    rig.discord.withhold_events(false);
    rig.ask(thread, "heard", "echo: heard");
    rig.restart();
    rig.reply(thread, "echo: missed");
    rig.restart();
    rig.ask(thread, "last", "echo: last");
    assert_eq!(rig.prompts().len(), 4);
}

#[test]
fn catching_up_asks_for_no_channel_that_is_hidden() {
    const VIEW_CHANNEL: u64 = 1 << 10;
    let mut rig = Rig::serving("");
    rig.thread("hello");
    rig.kill();
    for number in 0..10 {
        let hidden = rig.discord.create_channel(&format!("hidden-{number}"));
        rig.discord.say(hidden, "private");
        rig.discord.deny(hidden, VIEW_CHANNEL);
    }
    let thread = rig.discord.mention(rig.discord.create_channel("open"), "meanwhile");
    rig.start();
    rig.reply(thread, "echo: meanwhile");
    assert_eq!(rig.discord.requests().iter().filter(|it| it.status == Some(403)).count(), 0);
}

#[test]
fn a_listing_that_is_refused_in_passing_is_not_taken_for_empty() {
    let mut rig = Rig::serving("");
    rig.thread("hello");
    rig.kill();
    let thread = rig.discord.mention(CHANNEL, "meanwhile");
    let fault = rig.discord.inject(Fault::code(403, 40333).on("GET", "/guilds").times(2));
    rig.start();
    rig.reply(thread, "echo: meanwhile");
    assert_eq!(fault.hits(), 2);
}

#[test]
fn after_a_global_limit_nothing_leaves_until_it_has_passed() {
    const WAIT: Duration = Duration::from_secs(3);
    let rig = Rig::serving("display.mode = 'quiet'");
    let threads = ["a", "b", "c"].map(|name| rig.thread(name));
    let began = Instant::now();
    let limit = rig.discord.inject(Fault::global_limit(WAIT).times(1));
    rig.discord.say(threads[0], "again");
    limit.wait_hit();
    threads[1..].iter().for_each(|thread| _ = rig.discord.say(*thread, "again"));
    threads.iter().for_each(|thread| drop(rig.reply(*thread, "echo: again")));
    let requests = rig.discord.requests_since(began);
    let of_others = requests.iter().filter(|it| !it.path.contains(&threads[0].to_string()));
    assert!(of_others.map(|it| it.at - requests[0].at).min().unwrap() >= WAIT, "{requests:?}");
}

#[test]
fn a_channel_or_a_server_that_is_gone_ends_the_work_of_its_threads() {
    let leave: fn(&Discord) = |discord| discord.remove_member(BOT);
    for end in [|discord: &Discord| discord.delete_channel(CHANNEL), leave] {
        let rig = Rig::serving("");
        let thread = rig.thread("hello");
        rig.ask(thread, "/remind every 1h look", "look");
        end(&rig.discord);
        rig.wait_state(thread, "deleted");
        rig.wait_no_processes();
    }
}

#[test]
fn a_fatal_close_code_ends_the_service_with_its_cause() {
    for (code, cause) in [(4010, "4010"), (4011, "too many servers"), (4012, "4012"), (4013, "4013")] {
        let mut rig = Rig::serving("");
        rig.thread("hello");
        rig.discord.close_resumes(code);
        rig.discord.cut_gateway();
        assert!(!rig.reap().success() && rig.read("bridge.log").contains(cause));
    }
}

#[test]
fn a_short_turn_makes_no_request_before_its_prompt_and_three_at_most() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    let (began, outage) = (Instant::now(), rig.discord.inject(Fault::hold_response()));
    rig.discord.say(thread, "again");
    wait_until("the prompt", || (rig.prompts().len() == 2).then_some(()));
    outage.clear();
    rig.reply(thread, "echo: again");
    let requests = rig.discord.requests_since(began);
    assert!(requests.iter().filter(|it| it.path.contains(&thread.to_string())).count() <= 3, "{requests:?}");
}
