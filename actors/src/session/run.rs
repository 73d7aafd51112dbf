//! A person's own command line. Unlike any other job it cannot be done twice, so a crash ends it.

use threadkeeper_journal::*;

use super::{Draft, OpenJob, Ruling};

/// Of its output, the end goes to the agent.
const TOLD_BYTES: usize = 1500;

impl Draft<'_> {
    pub(super) fn run(&mut self, job: Job) -> Ruling {
        self.require_rest()?;
        let dir = self.session.conversations.current().settings.dir.clone();
        self.start_job(self.site_of(&dir).unwrap_or(Site { tree: dir.clone(), dir }), job);
        Ok(())
    }

    /// False if none is running.
    pub(super) fn end_run(&mut self, outcome: JobOutcome) -> bool {
        let running = self.session.jobs.current().filter(|open| matches!(open.job, Job::Run { .. })).cloned();
        running.map(|open: OpenJob| self.finish_job(open, outcome)).is_some()
    }

    /// It is context for the next prompt, as talk is.
    pub(super) fn ran(&mut self, command: &str, code: Option<i32>, output: &str) {
        let output = &output[output.ceil_char_boundary(output.len().saturating_sub(TOLD_BYTES))..];
        let ending = code.map_or("was ended".into(), |code| format!("exited with {code}"));
        let command: String = command.chars().take(400).collect();
        let _ = self.overhear(Talk {
            author: super::talk::SHELL.into(),
            text: format!("$ {command}\n{}\n[{ending}]", output.trim_end()),
        });
    }
}
