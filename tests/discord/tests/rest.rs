//! The REST side, as a client on a plain socket sees it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use threadkeeper_discord_double::{BOT, CHANNEL, Discord, Fault, OWNER, Ping, TOKEN};

/// The status and the body, or `None` if the connection was dropped.
fn exchange(discord: &Discord, line: &str, content_type: &str, body: &str) -> Option<(u16, String)> {
    let mut socket = TcpStream::connect(discord.url().trim_start_matches("http://")).unwrap();
    let request = format!(
        "{line} HTTP/1.1\r\nHost: loopback\r\nAuthorization: Bot {TOKEN}\r\nConnection: close\r\n\
         Content-Type: {content_type}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    socket.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}

fn call(discord: &Discord, method: &str, path: &str, body: Value) -> Option<Value> {
    let (_, body) =
        exchange(discord, &format!("{method} /api/v10{path}"), "application/json", &body.to_string())?;
    Some(serde_json::from_str(&body).unwrap_or_default())
}

fn get(discord: &Discord, path: &str) -> Value {
    call(discord, "GET", path, Value::Null).unwrap()
}

fn post(discord: &Discord, channel: u64, body: Value) -> Option<Value> {
    call(discord, "POST", &format!("/channels/{channel}/messages"), body)
}

fn id(json: &Value) -> u64 {
    json["id"].as_str().unwrap().parse().unwrap()
}

fn ids(json: &Value) -> Vec<u64> {
    json.as_array().unwrap().iter().map(id).collect()
}

#[test]
fn a_message_over_a_limit_is_refused_and_listed() {
    let discord = Discord::start();
    let button = json!({ "type": 2, "style": 1, "label": "Go", "custom_id": "go" });
    let cases = [
        (json!({ "content": "é".repeat(2001) }), 50035),
        (json!({ "content": " \n" }), 50006),
        (json!({ "content": "x", "nonce": "n".repeat(26) }), 50035),
        (json!({ "components": [{ "type": 1, "components": [button, button] }] }), 50035),
    ];
    for (body, code) in cases {
        assert_eq!(post(&discord, CHANNEL, body).unwrap()["code"], code);
    }
    post(&discord, CHANNEL, json!({ "content": "é".repeat(2000) }));
    assert_eq!((discord.violations().len(), discord.replies(CHANNEL).len()), (4, 1));
}

#[test]
fn a_nonce_covers_a_lost_response_until_it_expires() {
    let discord = Discord::start();
    let send = || post(&discord, CHANNEL, json!({ "content": "once", "nonce": "n", "enforce_nonce": true }));
    discord.inject(Fault::lose_response().on("POST", "/messages").times(1));
    assert_eq!(send(), None);
    let first = discord.wait_reply(CHANNEL, "once").id;
    assert_eq!(id(&send().unwrap()), first);
    discord.delete(first);
    assert_eq!(send().unwrap()["code"], 10008);
    discord.expire_nonces();
    assert!(id(&send().unwrap()) > first);
}

#[test]
fn a_held_request_is_performed_before_it_is_answered() {
    let discord = Discord::start();
    let hold = discord.inject(Fault::hold_response().on("POST", "/messages").skip(1));
    post(&discord, CHANNEL, json!({ "content": "passes" }));
    std::thread::scope(|scope| {
        let client = scope.spawn(|| post(&discord, CHANNEL, json!({ "content": "held" })));
        hold.wait_hit();
        let seen = (discord.replies(CHANNEL).len(), client.is_finished());
        hold.clear();
        assert_eq!(seen, (2, false));
        assert_eq!(client.join().unwrap().unwrap()["content"], "held");
    });
}

#[test]
fn history_pages_from_the_cursor_newest_first() {
    let discord = Discord::start();
    let said: Vec<_> = (0..6).map(|_| discord.say(CHANNEL, "hi")).collect();
    let old = discord.draft(CHANNEL, "old").backdated(Duration::from_secs(3600)).send();
    let page = |query: String| ids(&get(&discord, &format!("/channels/{CHANNEL}/messages?limit=2{query}")));
    assert_eq!(page(String::new()), [said[5], said[4]]);
    assert_eq!(page(format!("&after={}", said[0])), [said[2], said[1]]);
    assert_eq!(page(format!("&before={}", said[1])), [said[0], old]);
    discord.set_read_history(false);
    assert!(page(String::new()).is_empty());
}

#[test]
fn archived_threads_are_paged_and_reopen_unless_locked() {
    let discord = Discord::start();
    let [a, b, c] = ["a", "b", "c"].map(|name| discord.create_thread(CHANNEL, name));
    discord.archive(c);
    discord.archive(a);
    discord.lock(b);
    let path = format!("/channels/{CHANNEL}/threads/archived/public?limit=2");
    let first = get(&discord, &path);
    assert_eq!((ids(&first["threads"]), &first["has_more"]), (vec![b, a], &json!(true)));
    let cursor = first["threads"][1]["thread_metadata"]["archive_timestamp"].as_str().unwrap();
    assert_eq!(ids(&get(&discord, &format!("{path}&before={cursor}"))["threads"]), [c]);

    post(&discord, a, json!({ "content": "back" }));
    assert!(!discord.channel(a).unwrap().archived);
    assert_eq!(post(&discord, b, json!({ "content": "back" })).unwrap()["code"], 160005);
}

#[test]
fn an_edit_without_allowed_mentions_pings_afresh() {
    let discord = Discord::start();
    let content = format!("<@{OWNER}> <@&7> @here");
    let body = json!({ "content": content, "allowed_mentions": { "roles": ["7"] }, "flags": 4096 });
    let message = id(&post(&discord, CHANNEL, body).unwrap());
    let posted = discord.message(message).unwrap();
    assert_eq!((posted.pinged, posted.notified), (vec![Ping::Role(7)], false));
    call(
        &discord,
        "PATCH",
        &format!("/channels/{CHANNEL}/messages/{message}"),
        json!({ "content": content }),
    );
    assert_eq!(discord.message(message).unwrap().pinged, [Ping::User(OWNER), Ping::Role(7), Ping::Everyone]);
}

#[test]
fn an_upload_is_bounded_and_its_link_expires() {
    let discord = Discord::start();
    let upload = |text: &str| {
        let part = r#"Content-Disposition: form-data; name="files[0]"; filename="a.txt""#;
        let line = format!("POST /api/v10/channels/{CHANNEL}/messages");
        let form = format!("--b\r\n{part}\r\n\r\n{text}\r\n--b--\r\n");
        exchange(&discord, &line, "multipart/form-data; boundary=b", &form).unwrap().0
    };
    assert_eq!((upload("notes"), upload(&"x".repeat((10 << 20) + 1))), (200, 413));
    let link = || get(&discord, &format!("/channels/{CHANNEL}/messages"))[0]["attachments"][0]["url"].clone();
    let download = |link: Value| {
        let line = format!("GET {}", link.as_str().unwrap().trim_start_matches(&discord.url()));
        exchange(&discord, &line, "text/plain", "").unwrap()
    };
    let stale = link();
    discord.expire_links();
    assert_eq!(download(stale).0, 404);
    assert_eq!(download(link()), (200, "notes".to_owned()));
}

#[test]
fn a_deferred_private_response_stays_out_of_the_channel() {
    let discord = Discord::start();
    let commands = json!([{ "name": "status", "description": "Show the status" }]);
    call(&discord, "PUT", &format!("/applications/{BOT}/commands"), commands);
    let interaction = discord.slash(CHANNEL, "status", &[]);
    let token = format!("interaction-{}", interaction.id);
    let callback = format!("/interactions/{}/{token}/callback", interaction.id);
    let defer = || call(&discord, "POST", &callback, json!({ "type": 5, "data": { "flags": 64 } })).unwrap();
    assert_eq!((defer(), &defer()["code"]), (Value::Null, &json!(40060)));
    call(
        &discord,
        "PATCH",
        &format!("/webhooks/{BOT}/{token}/messages/@original"),
        json!({ "content": "idle" }),
    );
    assert!(interaction.wait_reply("idle").ephemeral());
    assert!(discord.messages(CHANNEL).is_empty());
}
