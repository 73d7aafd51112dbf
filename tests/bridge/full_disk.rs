//! A data directory on a real file system that is full, or read-only.

use std::process::{Child, Command, Stdio};

use crate::support::*;

/// A rig whose `data` is a small file system, which only the commands that are run `inside` see.
struct Disk {
    rig: Rig,
    /// Holds the mount namespace until its stdin closes.
    holder: Child,
}

impl Disk {
    fn serving() -> Self {
        let rig = Rig::new("display.mode = 'quiet'\nsandbox.enabled = false");
        let script = "mkdir data && mount -t tmpfs -o size=32m,mode=700 none data && : > mounted && exec cat";
        let mut holder = Command::new("unshare");
        holder.args(["--map-root-user", "--mount", "sh", "-c", script]).current_dir(rig.path(""));
        let mut disk = Self { holder: holder.stdin(Stdio::piped()).spawn().unwrap(), rig };
        disk.rig.wait_file("mounted");
        disk.start();
        disk
    }

    fn start(&mut self) {
        self.rig.spawn(self.inside(&format!("exec {BINARY} serve --config config.toml")));
        self.rig.discord.wait_connected();
    }

    fn inside(&self, script: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args([
            "--user",
            "--mount",
            "--preserve-credentials",
            "--target",
            &self.holder.id().to_string(),
        ]);
        command.args(["sh", "-c", &format!("cd {} && {script}", self.rig.path("").display())]);
        command.env_clear().envs(self.rig.env.iter().cloned());
        command
    }

    /// Whether it succeeded, and all that it printed.
    fn run(&self, script: &str) -> (bool, String) {
        let output = self
            .inside(&format!("tk() {{ {BINARY} \"$@\" --config config.toml; }}; exec 2>&1; {script}"))
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    }

    fn fill(&self) {
        assert!(self.run("cat /dev/zero >> data/filler").1.contains("No space left"));
    }

    /// The journal may have room left in pages that it owns, so it takes some messages to use that up.
    fn overflow(&self, thread: u64) -> Vec<String> {
        self.fill();
        let texts: Vec<_> = (0..15).map(|number| format!("m{number} {}", "x".repeat(1500))).collect();
        texts.iter().for_each(|text| _ = self.rig.discord.say(thread, text));
        self.rig.reply(thread, "No space left");
        texts
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        let _ = self.holder.wait();
    }
}

#[test]
#[ignore = "mounts a file system with unshare; scripts/test-limits runs it"]
fn a_full_disk_is_said_and_loses_neither_a_message_nor_an_answer_nor_word_of_a_file() {
    let disk = Disk::serving();
    let rig = &disk.rig;
    rig.write("work/long", "word ".repeat(3000) + "end");
    let thread = rig.discord.mention(CHANNEL, "@sh touch begun\n@wait go\n@cat long\n@sh touch printed");
    rig.wait_file("work/begun");
    let texts = disk.overflow(thread);
    rig.discord.draft(thread, "and a file").attach("a.txt", None, "its text").send();
    rig.write("work/go", "");
    rig.wait_file("work/printed");
    assert!(disk.run("tk status").1.contains("No space left"));

    disk.run("rm data/filler");
    rig.reply(thread, "word end");
    let about_file = rig.reply(thread, "and a file").content;
    assert!(about_file.contains("its text") || about_file.contains("could not be fetched"));
    assert_eq!(rig.prompts()[1..=texts.len()], texts);
}

#[test]
#[ignore = "mounts a file system with unshare; scripts/test-limits runs it"]
fn on_a_disk_that_stays_full_a_stop_stops_and_the_tools_and_the_bridge_can_start() {
    let mut disk = Disk::serving();
    let old = disk.rig.thread("to be forgotten");
    let thread = disk.rig.discord.mention(CHANNEL, "@sh touch begun\n@wait go");
    disk.rig.wait_file("work/begun");
    disk.overflow(thread);
    disk.rig.ask(thread, "/stop", "has been ended");
    assert!(
        !disk.rig.processes().iter().any(|it| it.is_keeper() && it.command.contains(&thread.to_string()))
    );

    disk.rig.kill();
    disk.fill();
    let (has_worked, said) = disk.run(&format!("tk journal forget --force {old} && tk journal compact"));
    assert!(has_worked, "{said}");
    disk.start();
    disk.rig.reply(thread, "Paused");
}

#[test]
#[ignore = "mounts a file system with unshare; scripts/test-limits runs it"]
fn on_a_read_only_disk_serve_names_the_cause_and_reading_and_backup_work() {
    let mut disk = Disk::serving();
    disk.rig.thread("hello");
    disk.rig.kill_everything();
    assert!(disk.run("mount -o remount,ro,bind data").0);
    assert!(matches!(disk.run("tk serve"), (false, said) if said.contains("Read-only file system")));
    let (has_worked, said) = disk.run("tk sessions && tk journal backup backup");
    assert!(has_worked && said.contains("hello"), "{said}");
}
