//! Ordinary work, with no setting, and what the bridge itself runs in a directory that an agent wrote.

use super::*;

fn with_a_repository(enforcer: &str) -> (Rig, u64) {
    let mut rig = rig(enforcer, "");
    rig.provide_repository();
    rig.start();
    let thread = rig.thread("hello");
    (rig, thread)
}

under_both!(it_commits_in_a_checkout_and_in_a_worktree);
fn it_commits_in_a_checkout_and_in_a_worktree(enforcer: &str) {
    let (rig, thread) = with_a_repository(enforcer);
    let commit =
        "echo x >> new && git add . && git commit -qm work && git log --format=%s && git status --short";
    assert_eq!(output(&rig, thread, commit), "work\nfirst\n");
    let guarded = ["work/.git/config", "work/.git/hooks/pre-commit"];
    if enforcer == "bubblewrap" {
        assert_eq!(where_it_can(&rig, thread, WRITE, &guarded), [""; 0]);
        assert_eq!(where_it_can(&rig, thread, "mv $f $f.old", &["work/.git", "work/.git/hooks"]), [""; 0]);
    }

    rig.ask(thread, "/worktree", "is new");
    assert!(output(&rig, thread, commit).ends_with("work\nwork\nfirst\n"));
    assert_eq!(where_it_can(&rig, thread, WRITE, &[&guarded[..], &["work/new"]].concat()), [""; 0]);
}

under_both!(a_directory_cannot_claim_another_repository);
fn a_directory_cannot_claim_another_repository(enforcer: &str) {
    let mut rig = rig(enforcer, "projects = [{ work_dir = 'plain' }]");
    rig.provide_repository();
    rig.write("plain/.git", format!("gitdir: {}", rig.path("work/.git").display()));
    rig.start();
    assert_eq!(where_it_can(&rig, rig.thread("hello"), WRITE, &["work/.git/HEAD", "plain/a"]), ["plain/a"]);
}

under_both!(no_program_of_the_repositorys_runs_and_no_secret_shows_in_a_diff);
fn no_program_of_the_repositorys_runs_and_no_secret_shows_in_a_diff(enforcer: &str) {
    let (rig, thread) = with_a_repository(enforcer);
    assert_runs_nothing_planted(&rig, thread);

    rig.write("home/.ssh/id_test", "the-private-key");
    rig.write("home/visible", "plain to see");
    rig.shell("git config core.worktree $HOME");
    let sent = rig.discord.say(thread, "/diff");
    let reply = rig.reply_after(thread, sent, "");
    assert!(reply.files.iter().all(|file| !file.text().contains("the-private-key")), "{reply:?}");
}

#[test]
fn no_program_of_the_repositorys_runs_with_the_sandbox_off_either() {
    let mut rig = Rig::new("sandbox.enabled = false");
    rig.provide_repository();
    rig.start();
    assert_runs_nothing_planted(&rig, rig.thread("hello"));
}

fn assert_runs_nothing_planted(rig: &Rig, thread: u64) {
    let planted =
        format!("touch {} {}; cat", rig.path("agent/planted").display(), rig.path("home/planted").display());
    rig.shell(&format!(
        "echo '* filter=own diff=own' > .gitattributes && git add . && git commit -qm attributes
         for key in filter.own.clean filter.own.smudge diff.own.textconv diff.external core.fsmonitor; do
             git config $key '{planted}'
         done"
    ));
    rig.ask(thread, "@sh echo new > kept.txt", "1 file");
    assert!(rig.ask(thread, "/diff", "kept.txt").files[0].text().contains("+new"));
    assert!(!rig.path("agent/planted").exists());
    rig.ask(
        thread,
        "/worktree",
        if rig.read("config.toml").contains("enabled = false") { "only in the sandbox" } else { "is new" },
    );
    assert!(!rig.path("home/planted").exists());
}

under_both!(an_agent_that_cannot_hold_itself_to_a_read_only_mode_is_held_to_it);
fn an_agent_that_cannot_hold_itself_to_a_read_only_mode_is_held_to_it(enforcer: &str) {
    let (rig, thread) = with_a_repository(enforcer);
    rig.ask(thread, "/mode plan", "now `plan` (read-only)");
    let files = ["work/kept.txt", "work/.git/HEAD"];
    assert_eq!(where_it_can(&rig, thread, READ, &files), files);
    assert_eq!(where_it_can(&rig, thread, WRITE, &[&files[..], &["work/new"]].concat()), [""; 0]);
    rig.ask(thread, "/sandbox kept.txt", "read-only in this mode");
    rig.ask(thread, "/mode build", "now `build`");
    assert_eq!(where_it_can(&rig, thread, WRITE, &["work/new"]), ["work/new"]);
}

#[test]
fn a_mode_that_nothing_can_enforce_is_refused() {
    let rig =
        Rig::serving("sandbox.enabled = false\nmodes.strict = { group = 'build', deny_tools = ['bash'] }");
    let thread = rig.thread("hello");
    rig.ask(thread, "/mode plan", "Nothing can keep this agent from writing");
    rig.ask(thread, "/mode strict", "cannot be held to the mode's `deny_tools` rule `bash`");
    rig.ask(thread, "/status", "Mode: `build`");
    rig.ask(thread, "/mode next", "no other mode");
    // Whichever way a conversation comes by such a mode, its agent does not start.
    rig.configure("sandbox.enabled = false\nagents.scripted.mode = 'plan'");
    rig.ask(thread, "/config reload", "eloaded");
    rig.ask(thread, "/new", "is new");
    rig.ask(thread, "look", "could not start. Nothing can keep this agent from writing");
    assert_eq!(rig.agent_calls("started").len(), 1);
}

#[test]
fn git_cannot_be_pointed_at_other_hooks() {
    let (rig, thread) = with_a_repository("bubblewrap");
    rig.shell("git clone -q . ../library && git -c protocol.file.allow=always submodule add -q ../library && git worktree add -q ../other");
    rig.ask(thread, "/new", "is new");
    let guarded = ["work/.git/modules/library/config", "work/.git/worktrees/other/commondir"];
    assert_eq!(where_it_can(&rig, thread, READ, &guarded), guarded);
    assert_eq!(where_it_can(&rig, thread, WRITE, &guarded), [""; 0]);
    assert_eq!(output(&rig, thread, "echo ../mine > .git/commondir && cat .git/commondir"), "../mine\n");
    assert!(!rig.path("work/.git/commondir").exists());
}

under_both!(what_is_no_secret_stays_usable_beside_what_is);
fn what_is_no_secret_stays_usable_beside_what_is(enforcer: &str) {
    let mut rig = rig(enforcer, "");
    rig.write("home/dotfiles/ssh", "Host forge\n");
    rig.write("home/.ssh/id_test", "the-private-key");
    rig.write("home/.npmrc", "registry=https://mirror.example\n//mirror.example/:_authToken=secret\n");
    rig.shell("ln -s ../dotfiles/ssh ~/.ssh/config && ln -s id_test ~/.ssh/known_hosts");
    rig.start();
    let read = output(
        &rig,
        rig.thread("hello"),
        "cat ~/.ssh/config ~/.ssh/known_hosts ~/.npmrc $NPM_CONFIG_USERCONFIG 2>/dev/null",
    );
    assert_eq!(read, "Host forge\nregistry=https://mirror.example");
}

under_both!(it_builds_and_tests_in_three_languages);
fn it_builds_and_tests_in_three_languages(enforcer: &str) {
    let mut rig = rig(enforcer, "");
    let rustup =
        std::env::var_os("RUSTUP_HOME").unwrap_or(std::env::home_dir().unwrap().join(".rustup").into());
    rig.env.extend([("PATH".into(), std::env::var_os("PATH").unwrap()), ("RUSTUP_HOME".into(), rustup)]);
    rig.write(
        "work/package.json",
        r#"{ "name": "shop", "version": "1.0.0", "scripts": { "test": "node -e 0" } }"#,
    );
    rig.write(
        "work/test_shop.py",
        "import unittest\nclass Shop(unittest.TestCase):\n def test_it(self): pass",
    );
    rig.start();
    let script = "(set -e; cargo new -q --lib --vcs none shop; cd shop; cargo test -q --offline --lib; cd ..
        npm pack --offline; npm cache add --offline shop-1.0.0.tgz; npm test; python3 -m unittest) && echo all-passed";
    let printed = output(&rig, rig.thread("hello"), script);
    assert!(printed.ends_with("all-passed\n") && rig.path("home/.npm/_cacache").exists(), "{printed}");
}

#[test]
fn an_agent_takes_no_new_turn_in_a_sandbox_that_has_been_tightened() {
    let rig = Rig::serving("");
    rig.write("work/.env", "secret");
    let thread = rig.thread("hello");
    rig.configure("sandbox.hidden = ['work/.env']");
    rig.ask(thread, "/config reload", "eloaded");
    assert_eq!(where_it_can(&rig, thread, READ, &["work/.env"]), [""; 0]);
}

under_both!(it_reaches_the_ssh_agent_and_not_its_key);
fn it_reaches_the_ssh_agent_and_not_its_key(enforcer: &str) {
    // Among the keys; where ssh-agent puts it; and behind the link that people keep for tmux.
    for (named, real) in [("keys", "keys"), ("tmp", "tmp"), ("keys", "tmp")] {
        let (mut rig, tmp) = (rig(enforcer, ""), tempfile::tempdir_in("/tmp").unwrap());
        let place = |it| if it == "keys" { rig.path("home/.ssh/agent") } else { tmp.path().join("agent") };
        let [named, real] = [named, real].map(|it| place(it).display().to_string());
        rig.env.push(("SSH_AUTH_SOCK".into(), named.clone().into()));
        rig.shell(&format!(
            "mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id; ssh-agent -a {real} >/dev/null
             [ -e {named} ] || ln -s {real} {named}; ssh-add -q ~/.ssh/id"
        ));
        rig.start();
        let signing = "ssh-add -T ~/.ssh/id.pub && echo signed; cat ~/.ssh/id 2>/dev/null";
        assert_eq!(output(&rig, rig.thread("hello"), signing), "signed\n");
    }
}

#[test]
fn worktrees_too_many_to_guard_one_by_one_are_all_read_only() {
    let (rig, thread) = with_a_repository("bubblewrap");
    rig.shell("git worktree add -q ../other; for n in $(seq 300); do cp -r .git/worktrees/other .git/worktrees/$n; done");
    rig.ask(thread, "/worktree", "is new");
    let writable = format!(
        "for f in {}/[0-9]*/commondir; do [ -w $f ] && echo $f; done; touch new; git add new; git commit -qm work; git log -1 --format=%s",
        rig.path("work/.git/worktrees").display()
    );
    assert_eq!(output(&rig, thread, &writable), "work\n");
    rig.click(&rig.ask(thread, "/merge", "Merge"), "Merge");
    rig.wait_file("work/new");
}
