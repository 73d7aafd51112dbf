//! Checkpoints, undo, forks, worktrees and landing, with the real git.

mod diff;
mod fork;
mod landing;
mod turns;
mod undo;
mod worktrees;

use std::path::PathBuf;

use crate::support::*;

/// A bridge whose project is a repository with `kept.txt`.
fn repository(config: &str) -> Rig {
    let rig = Rig::serving(config);
    rig.provide_repository();
    rig
}

impl Rig {
    /// Opens a thread whose first turn runs `script`, and waits for the answer.
    #[track_caller]
    fn begin(&self, script: &str) -> u64 {
        let thread = self.discord.mention(CHANNEL, &format!("Tidy up\n@sh {script}"));
        self.reply(thread, "Done");
        thread
    }

    #[track_caller]
    fn turn(&self, thread: u64, script: &str) -> Message {
        self.ask(thread, &format!("@sh {script}"), "Done")
    }

    fn provide_submodule(&self) {
        self.shell("git init -q ../lib; cd ../lib; echo lib > lib.txt; git add .; git commit -m lib");
        self.shell("git -c protocol.file.allow=always submodule add ../lib lib; git commit -m submodule");
    }

    fn worktree(&self, thread: u64) -> PathBuf {
        self.path(&format!("data/worktrees/{thread}/default"))
    }

    /// Presses a button that stands for a command, and waits for the private answer.
    #[track_caller]
    fn press(&self, message: &Message, label: &str, expected: &str) {
        self.click(message, label).wait_reply(expected);
    }
}

/// A crash at an exact step.
impl Rig {
    /// Restarts the bridge so that the first `program` whose arguments hold `word` does its work, and then hangs.
    fn trap(&mut self, program: &str, word: &str) {
        let script = format!(
            "#!/bin/sh\nPATH=${{PATH#*:}}\ncase \"$*\" in *'{word}'*) [ -e {sprung} ] || {{ {program} \"$@\"; TEST_ROOT={root} exec sh -c 'touch {sprung}; sleep 600'; }};; esac\n\
             exec {program} \"$@\"",
            sprung = self.path("agent/sprung").display(),
            root = self.env.iter().find(|(name, _)| name == "TEST_ROOT").unwrap().1.display(),
        );
        self.provide_program("traps", program, &script);
    }

    /// Restarts the bridge with `dir` at the head of its `PATH`.
    fn provide_program(&mut self, dir: &str, name: &str, script: &str) {
        self.write(&format!("{dir}/{name}"), script);
        self.shell(&format!("chmod +x ../{dir}/{name}"));
        self.env[0].1 = format!("{}:{}", self.path(dir).display(), self.env[0].1.display()).into();
        self.restart();
    }

    /// Cuts the power once the trap has sprung, and starts the bridge again.
    fn spring(&mut self) {
        self.wait_file("agent/sprung");
        self.kill_everything();
        self.start();
    }
}
