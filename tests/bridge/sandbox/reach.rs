//! What is hidden, what is read-only, and the keys that change both.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;
use crate::operations::{assert_has, outcome};

under_both!(secrets_are_hidden_and_only_its_own_places_are_writable);
fn secrets_are_hidden_and_only_its_own_places_are_writable(enforcer: &str) {
    let mut rig = rig(enforcer, "");
    let secrets = ["home/.ssh/id_test", "home/.aws/credentials", "home/.netrc", "home/.codex/auth.json"];
    let ordinary =
        ["home/.ssh/known_hosts", "home/.ssh/id_test.pub", "home/.bashrc", "home/.cargo/bin/cargo"];
    secrets.iter().chain(&ordinary).for_each(|file| rig.write(file, "content"));
    rig.env.push(("AWS_SECRET_ACCESS_KEY".into(), "cloud-secret".into()));
    rig.start();
    let (thread, other) = (rig.thread("hello"), rig.thread("another"));

    let log = format!("data/threads/{other}/keeper/1/launch.json");
    let ours = ["config.toml", "data/journal.redb", "data/control.proof", &log];
    assert!(ours.iter().all(|file| rig.path(file).exists()));
    assert_eq!(where_it_can(&rig, thread, READ, &[&secrets[..], &ours, &ordinary].concat()), ordinary);
    let own = ["work/new", "home/.cache/new", "home/.npm/new", "home/.cargo/registry/new"];
    let others = ["new", "home/new", "home/.bashrc", "home/.cargo/bin/cargo", "home/.ssh/new", "data/new"];
    assert_eq!(where_it_can(&rig, thread, WRITE, &[&others[..], &own].concat()), own);

    let pid = rig.pid();
    let seen = output(&rig, thread, &format!("cat /proc/[0-9]*/environ; kill -0 {pid} && echo signalled"));
    assert!(seen.contains("TEST_ROOT="), "it can read its own processes");
    assert!(![TOKEN, "cloud-secret", "signalled"].iter().any(|secret| seen.contains(secret)));

    // An editor saves by replacing the file, and a login makes one that was not there.
    rig.write("draft", rig.read("config.toml"));
    fs::rename(rig.path("draft"), rig.path("config.toml")).unwrap();
    rig.write("home/.kube/config", "content");
    assert_eq!(where_it_can(&rig, thread, READ, &["config.toml", "home/.kube/config"]), [""; 0]);
}

under_both!(each_thread_has_its_own_temporary_directory_and_attachments);
fn each_thread_has_its_own_temporary_directory_and_attachments(enforcer: &str) {
    let mut rig = rig(enforcer, "");
    rig.start();
    let (thread, other) = (rig.thread("hello"), rig.thread("another"));
    let sent = rig.discord.draft(thread, "see").attach("a.bin", None, b"\0attached").send();
    rig.reply_after(thread, sent, "echo: see");
    let prompt = rig.prompts().pop().unwrap();
    let file = prompt.rsplit_once("saved at ").unwrap().1.trim_end_matches(']');
    let temp = output(&rig, thread, "f=$(mktemp) && echo scratch > $f && printf %s $f");

    let look = format!("cat {file} {temp} 2>/dev/null");
    assert_eq!(output(&rig, thread, &look), "\0attachedscratch\n");
    assert_eq!(output(&rig, other, &look), "");
    rig.run(&["stop"]);
    wait_until("the temporary directory to go", || fs::metadata(&temp).err());
}

under_both!(the_thread_is_told_the_key_for_a_path_and_that_key_works);
fn the_thread_is_told_the_key_for_a_path_and_that_key_works(enforcer: &str) {
    let mut rig = rig(enforcer, "");
    let files = ["home/.config/gh/hosts.yml", "home/datasets/a", "home/secrets/a"];
    files.iter().for_each(|file| rig.write(file, "content"));
    rig.start();
    let thread = rig.thread("hello");
    assert!(rig.agent_calls("session/prompt")[0].to_string().contains("/sandbox PATH"));
    assert!(rig.ask(thread, "/status", "Sandbox: ").content.to_lowercase().contains(enforcer));
    assert!(rig.run(&["serve", "--check"]).to_lowercase().contains(&format!("sandbox: {enforcer}")));
    assert!(outcome(&mut rig.command(&["doctor"])).1.to_lowercase().contains(&format!("shop: {enforcer}")));
    rig.ask(thread, "/sandbox", "`~/.config/gh`");
    rig.ask(
        thread,
        "/sandbox ~/.config/gh",
        r#"is hidden. To change that, put `visible = ["~/.config/gh"]`"#,
    );
    rig.ask(
        thread,
        "/sandbox ~/datasets",
        r#"is read-only. To change that, put `writable = ["~/datasets"]`"#,
    );
    rig.ask(thread, "/sandbox ../config.toml", "stays hidden");
    rig.ask(thread, "/sandbox src", "can be read and written");

    rig.configure(&format!(
        "sandbox = {{ enforcer = '{enforcer}', hidden = ['~/secrets'], visible = ['~/.config/gh', 'config.toml'] }}
         projects = [{{ sandbox.writable = ['~/datasets'] }}]"
    ));
    rig.ask(thread, "/config reload", "reloaded");
    rig.ask(thread, "/new", "is new");
    assert_eq!(where_it_can(&rig, thread, READ, &[&files[..], &["config.toml"]].concat()), files[..2]);
    assert_eq!(where_it_can(&rig, thread, WRITE, &files), files[1..2]);
}

under_both!(a_visible_file_in_tmp_can_be_read_and_its_neighbour_cannot);
fn a_visible_file_in_tmp_can_be_read_and_its_neighbour_cannot(enforcer: &str) {
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    ["named", "neighbour"].iter().for_each(|name| fs::write(shared.path().join(name), name).unwrap());
    let dir = shared.path().display();
    let mut rig = rig(enforcer, &format!("sandbox.visible = ['{dir}/named']"));
    rig.start();
    let reading = format!("cat {dir}/named {dir}/neighbour 2>/dev/null");
    assert_eq!(output(&rig, rig.thread("hello"), &reading), "named");
}

under_both!(a_project_that_holds_secrets_does_not_open_them);
fn a_project_that_holds_secrets_does_not_open_them(enforcer: &str) {
    let mut rig = rig(enforcer, "projects = [{ work_dir = 'home' }]");
    ["home/.ssh/id_test", "home/notes/a", "home/moved/a"].iter().for_each(|file| rig.write(file, "content"));
    symlink(rig.path("home/.ssh"), rig.path("home/.npm")).unwrap();
    rig.start();
    let thread = rig.thread("hello");
    let files = ["home/.ssh/id_test", "home/.npm/id_test", "home/notes/a"];
    assert_eq!(where_it_can(&rig, thread, READ, &files), ["home/notes/a"]);
    assert_eq!(where_it_can(&rig, thread, WRITE, &files), ["home/notes/a"]);

    rig.ask(thread, "/path ~/.ssh", "is new");
    rig.ask(thread, "look", "The sandbox does not open");
    rig.ask(thread, "/path ~/moved", "is new");
    fs::remove_dir_all(rig.path("home/moved")).unwrap();
    symlink(rig.path("work"), rig.path("home/moved")).unwrap();
    rig.ask(thread, "look", "The sandbox does not open");
}

#[test]
fn with_no_enforcer_only_the_demo_starts_and_the_error_names_the_fix() {
    let mut rig = rig("bubblewrap", "agents.demo = {}");
    rig.env.retain(|(name, _)| name != "PATH");
    let fix = ["bubblewrap", "enabled = false"];
    assert_has(&rig.run_failing(&["serve", "--check"]), &fix);
    assert_has(&outcome(&mut rig.command(&["doctor"])).1, &["FAIL  sandbox", fix[1]]);
    rig.start();
    let thread = rig.discord.mention(CHANNEL, "hello");
    assert_has(&rig.reply(thread, "could not start").content, &fix);
    assert_eq!(rig.agent_calls("started").len(), 0);
    rig.ask(thread, "/agent demo", "is new");
    rig.ask(thread, "hello", "I am the demo agent");

    rig.configure("sandbox.enabled = false");
    rig.ask(thread, "/config reload", "reloaded");
    rig.ask(rig.thread("unconfined"), "/status", "Sandbox: off");
}

#[test]
fn a_thread_whose_project_was_renamed_never_gets_anothers_account() {
    let projects = |name: &str, own: &str| {
        format!(
            "[[projects]]
             name = 'client'
             work_dir = 'home'
             channels = []
             agents.scripted.env.ACCOUNT = '${{CLIENT_KEY}}'
             [[projects]]
             name = '{name}'
             work_dir = 'work'
             agent = 'scripted'
             {own}"
        )
    };
    let mut rig = Rig::new(&projects("shop", ""));
    rig.env.push(("CLIENT_KEY".into(), "the-clients".into()));
    rig.start();
    let thread = rig.thread("hello");
    rig.configure(&projects("store", ""));
    rig.ask(thread, "/config reload", "reloaded");
    rig.ask(thread, "/new", "is new");
    rig.ask(thread, "renamed", "echo: renamed");

    // Now it cannot be told from another project in the same directory.
    rig.configure(&projects("store", "agents.scripted.env.ACCOUNT = 'the-stores'"));
    rig.run(&["stop"]);
    rig.reap();
    rig.start();
    rig.ask(thread, "again", "`shop`, is no longer in the config");
    rig.ask(thread, "/path reset", "`shop`, is no longer in the config");
    let launches = rig.agent_calls("started");
    assert!(launches.len() == 2 && !format!("{launches:?}").contains("the-clients"), "{launches:?}");
}
