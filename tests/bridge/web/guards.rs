//! Nobody gets in who should not.

use super::*;

#[test]
fn without_a_sign_in_no_route_gives_or_takes_anything() {
    let rig = Rig::serving(&config(""));
    let (thread, owner) = (rig.thread("the-private-words"), rig.owner());
    let (stranger, link) = Visitor::holding(&rig.sign_in_link());
    let cookie = owner.headers.iter().find(|(name, _)| *name == "Cookie").unwrap().1.clone();
    let link_as_cookie = format!("{}={}", cookie.split('=').next().unwrap(), link.split('=').nth(1).unwrap());
    let mut forged = cookie.clone();
    forged.replace_range(150..151, if &cookie[150..151] == "M" { "N" } else { "M" });
    for visitor in [&stranger, &owner.with("Cookie", &link_as_cookie), &owner.with("Cookie", &forged)] {
        let pages =
            ["", "/live?from=0&seen=0", "/review", "/timeline", "/why?message=1", "/file?record=1&index=0"];
        for path in pages
            .map(|page| format!("/threads/{thread}{page}"))
            .iter()
            .chain(&["/", "/live", "/usage", "/search?q=words"].map(String::from))
        {
            let response = visitor.get(path);
            assert!(
                response.status == 401
                    && response.body.contains("threadkeeper web")
                    && !response.body.contains("private-words"),
                "{path}"
            );
        }
        assert_eq!(
            (visitor.say(thread, "do it").status, visitor.post("/threads", &[("text", "do it")]).status),
            (401, 401)
        );
    }
    assert_eq!(owner.get(&format!("/threads/{thread}")).status, 200);
    assert_eq!(rig.prompts(), ["the-private-words"]);
}

#[test]
fn a_link_outlasts_previews_and_works_once_even_across_a_crash() {
    let mut rig = Rig::serving(&config(""));
    let link = link_for(&rig, FRIEND);
    let (stranger, path) = Visitor::holding(&link);
    let preview = stranger.get(&path);
    assert_eq!((preview.status, preview.header("set-cookie")), (200, ""));
    rig.restart();
    rig.thread("hello");
    let uses: Vec<_> = (0..4).map(|_| stranger.begin("POST", &path, &[])).collect();
    let mut uses: Vec<_> = uses.into_iter().map(Response::read).collect();
    uses.sort_by_key(|response| response.status);
    assert_eq!(Vec::from_iter(uses.iter().map(|response| response.status)), [303, 401, 401, 401]);
    let cookie = uses[0].header("set-cookie");
    assert!(cookie.contains("; HttpOnly") && cookie.contains("; SameSite=Lax"), "{cookie}");
    rig.restart();
    stranger.with("Cookie", cookie.split(';').next().unwrap()).wait_page("/", "hello");
    assert_eq!(stranger.post(&path, &[]).status, 401);
    assert!(!rig.read("bridge.log").contains(&path[14..]));
}

#[test]
fn a_link_expires_in_minutes_and_a_sign_in_in_a_month() {
    let mut rig = without_discord("");
    let clock = crate::reminders::clock::Clock::install(&mut rig);
    rig.spawn(rig.command(&["serve"]));
    let (owner, (stranger, link)) = (rig.owner(), Visitor::holding(&rig.sign_in_link()));
    clock.advance(11 * 60);
    assert_eq!((stranger.post(&link, &[]).status, owner.get("/").status), (401, 200));
    clock.advance(30 * 86_400);
    assert_eq!(owner.get("/").status, 401);
}

#[test]
fn a_link_is_never_posted_in_a_thread() {
    let rig = Rig::serving(&config(""));
    let thread = rig.thread("hello");
    let typed = rig.ask(thread, "/web", "never posted");
    rig.owner().say(thread, "/web\nand then a task");
    rig.reply_after(thread, typed.id, "never posted");
    assert!(!rig.discord.transcript().contains("sign-in?"));
}

#[test]
fn a_sign_in_ends_when_it_is_revoked_and_when_access_ends_and_so_does_its_stream() {
    let config = config("");
    let rig = Rig::serving(&config);
    let (thread, owner) = (rig.thread("hello"), rig.owner());
    let is_ended_by = |end: &dyn Fn(&Visitor)| {
        let friend = Visitor::signed_in(&link_for(&rig, FRIEND));
        let mut stream = friend.follow(thread);
        read_until(&mut stream, "echo: hello");
        end(&friend);
        let words = format!("afterwards{}", rig.prompts().len());
        rig.ask(thread, &words, "echo");
        assert!(!read_until(&mut stream, &words).contains(&words));
        friend.get("/").status
    };
    assert_eq!(is_ended_by(&|friend| assert_eq!(friend.post("/sign-out", &[]).status, 204)), 401);
    let revoke = |_: &Visitor| {
        _ = rig
            .discord
            .acting_as(FRIEND)
            .slash(thread, "web", &[("action", "revoke")])
            .wait_reply("are ended (1)")
    };
    assert_eq!((is_ended_by(&revoke), owner.get("/").status), (401, 200));
    assert_eq!((is_ended_by(&|_| _ = rig.run(&["web", "--revoke"])), owner.get("/").status), (401, 401));
    let shut_out = |_: &Visitor| {
        rig.configure(&config.replace(&format!("{FRIEND}, "), ""));
        rig.ask(thread, "/config reload", "was reloaded");
    };
    assert_eq!(is_ended_by(&shut_out), 403);
}

#[test]
fn a_visitor_has_the_threads_the_projects_and_the_rank_that_they_have_in_discord() {
    let mut rig = Rig::new("");
    let closed = rig.discord.create_channel("closed");
    rig.configure(&config(&format!(
        "discord.allow_channels = [{CHANNEL}]
        projects = [{{}}, {{ name = 'vault', work_dir = 'home', agent = 'scripted', channels = [{closed}] }}]"
    )));
    rig.start();
    let (public, private) =
        (rig.thread("in the open"), rig.discord.create_private_thread(CHANNEL, "layoffs"));
    rig.ask(private, &format!("<@{BOT}> layoffs in the spring"), "echo");
    let (owner, friend) = (rig.owner(), Visitor::signed_in(&link_for(&rig, FRIEND)));
    let (owners, friends) =
        (new_thread(&owner, "vault", "layoffs in the autumn"), new_thread(&friend, "shop", "my own"));
    for path in ["/", "/search?q=layoffs", "/usage"] {
        owner.wait_page(path, &format!("/threads/{private}"));
        let page = friend.get(path).body;
        assert!(
            [private, owners].iter().all(|thread| !page.contains(&format!("/threads/{thread}\""))),
            "{page}"
        );
    }
    for thread in [private, owners, 99] {
        assert_eq!(
            (friend.get(&format!("/threads/{thread}")).status, friend.say(thread, "me too").status),
            (404, 404)
        );
    }
    assert!(!friend.get("/").body.contains("vault"));
    assert_eq!(friend.post("/threads", &[("project", "vault"), ("text", "me too")]).status, 403);
    for thread in [public, friends] {
        assert!(friend.say(thread, "/run touch ran").body.contains("Only an admin"));
        assert_eq!(friend.say(thread, "more").status, 204);
    }
    assert!(!friend.get("/usage").body.contains("vault") && owner.get("/usage").body.contains("vault"));

    rig.write(
        "config.toml",
        rig.read("config.toml").replace(&format!("allow_channels = [{CHANNEL}]"), "allow_channels = []"),
    );
    assert_eq!(owner.say(owners, "/config reload").status / 100, 2);
    assert_eq!((friend.say(public, "again").status, friend.say(friends, "again").status), (403, 403));
}

#[test]
fn a_locked_thread_can_only_be_read() {
    let rig = Rig::serving(&config(""));
    let (thread, friend) = (rig.thread("hello"), Visitor::signed_in(&link_for(&rig, FRIEND)));
    rig.discord.lock(thread);
    assert_eq!(
        (friend.get(&format!("/threads/{thread}")).status, friend.say(thread, "more").status),
        (200, 403)
    );
}

#[test]
fn other_hosts_other_origins_and_a_cookie_alone_change_nothing() {
    let rig = Rig::serving(&config(""));
    let (thread, owner) = (rig.thread("hello"), rig.owner());
    let rebound = owner.with("Host", "evil.example").with("Origin", "http://evil.example");
    assert_eq!((rebound.get("/").status, rebound.say(thread, "rebound").status), (421, 421));
    let other_port = format!("http://{}:3000", owner.address.split(':').next().unwrap());
    for origin in ["http://evil.example", "null", "", &other_port] {
        assert_eq!(owner.with("Origin", origin).say(thread, "forged").status, 403, "{origin}");
    }
    assert_eq!(owner.with("X-Write-Key", "").say(thread, "with a cookie from another port").status, 401);
    assert_eq!(
        owner
            .with("Host", "localhost:9")
            .with("Origin", "http://localhost:9")
            .say(thread, "tunnelled")
            .status,
        204
    );
    rig.wait_events(thread, "TurnFinished", 2);
    assert_eq!(rig.prompts(), ["hello", "[From \"owner\"]\ntunnelled"]);
    assert!(
        owner
            .get("/")
            .header("content-security-policy")
            .starts_with("default-src 'none'; script-src 'self';")
    );
}

#[test]
fn another_address_needs_a_public_url_and_that_gets_a_secure_cookie() {
    assert!(
        Rig::new("web.listen = '0.0.0.0:8765'")
            .run_failing(&["serve", "--check"])
            .contains("set `web.public_url`")
    );
    assert!(Rig::new("web.listen = 8765").run(&["serve", "--check"]).contains("console   127.0.0.1:8765"));
    assert!(Rig::serving("").run_failing(&["web"]).contains("listen = 8765"));
    let config = config("web.public_url = 'https://box.example/'");
    let rig = Rig::serving(&config);
    let (visitor, path) = Visitor::holding(
        &rig.sign_in_link().replace("https://box.example", config.split('\'').nth(1).unwrap()),
    );
    let visitor = visitor.with("Host", "box.example");
    assert_eq!(visitor.with("Origin", "http://box.example").post(&path, &[]).status, 403);
    let response = visitor.with("Origin", "https://box.example").post(&path, &[]);
    assert!(
        response.header("set-cookie").starts_with("__Host-")
            && response.header("set-cookie").ends_with("; Secure"),
        "{response:?}"
    );
}

#[test]
fn bodies_attempts_and_open_pages_are_bounded() {
    let rig = Rig::serving(&config("limits.attachment_mib = 1"));
    let (thread, owner) = (rig.thread("hello"), rig.owner());
    let (path, large) = (format!("/threads/{thread}/messages"), "x".repeat((1 << 20) + 1));
    for (fields, cause) in [
        (vec![("text", &large[..(128 << 10) + 1])], "more than 128 KiB"),
        (vec![("a.txt", &large[..])], "more than 1 MiB"),
        (vec![("a.txt", "a"); 11], "10 files at most"),
        (vec![("text", " ")], "Type something"),
    ] {
        assert!(owner.post(&path, &fields).body.contains(cause), "{cause}");
    }
    assert_eq!(rig.prompts(), ["hello"]);

    let mut pages: Vec<_> = (0..300).map(|_| owner.follow(thread)).collect();
    pages.iter_mut().for_each(|page| assert!(read_until(page, "data-seen").starts_with("HTTP/1.1 200")));
    assert!(owner.get("/live").body.contains("Too many pages"));
    rig.ask(thread, "beside pages that read nothing", "echo");

    let attempts: Vec<_> = (0..31).map(|_| owner.post("/sign-in?link=guess", &[]).status).collect();
    assert_eq!((attempts[29], attempts[30], owner.get("/").status), (401, 429, 200));
}

#[test]
fn text_stays_text_and_no_file_is_a_page() {
    let rig = Rig::serving(&config(""));
    rig.provide_repository();
    let owner = rig.owner();
    let text = format!("{HOSTILE}\n@sh echo '{HOSTILE}' > '<img src=y>.js'\n@say {HOSTILE}");
    let thread = new_thread(&owner, "shop", &text);
    owner.wait_page(&format!("/threads/{thread}"), "changed 1 file");
    let files = [("text", "see"), ("<img>.html", HOSTILE), ("a.svg", "<svg/>"), ("a.html", "GIF89a<script>")];
    assert_eq!(owner.post(&format!("/threads/{thread}/messages"), &files).status, 204);
    let pages = ["", "/review", "/timeline"].map(|page| format!("/threads/{thread}{page}"));
    for path in pages.iter().map(String::as_str).chain(["/", "/usage", "/search?q=script"]) {
        let page = owner.wait_page(path, "&lt;");
        assert!(
            !page.contains("<script>")
                && !page.contains("<img src=x")
                && !page.contains("<img src=y")
                && !page.contains("<img>"),
            "{page}"
        );
    }
    let record = &rig.wait_events(thread, "MessageAdmitted", 2)[1]["seq"];
    for (index, kind) in
        ["application/octet-stream", "application/octet-stream", "image/gif"].into_iter().enumerate()
    {
        let file = owner.get(&format!("/threads/{thread}/file?record={record}&index={index}"));
        assert_eq!((file.header("content-type"), file.header("x-content-type-options")), (kind, "nosniff"));
        assert!(
            file.header("content-security-policy").ends_with("sandbox")
                && file.body.contains(files[index + 1].1)
        );
    }
}

#[test]
fn a_sandboxed_agent_gets_no_link() {
    let rig = Rig::serving(&config(""));
    rig.write("work/config.toml", format!("data_dir = {:?}", rig.path("data")));
    rig.reply(
        rig.discord.mention(CHANNEL, &format!("@sh {BINARY} web --config config.toml > link 2> error")),
        "Done",
    );
    assert!(
        rig.read("work/link").is_empty() && rig.read("work/error").contains("bridge"),
        "{}",
        rig.read("work/error")
    );
}
