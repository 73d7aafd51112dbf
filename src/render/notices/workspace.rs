//! What turns did to the files, and what became of an undo, a fork or a merge.

use threadkeeper_actors::session::{Review, Step};
use threadkeeper_journal::*;

use super::{Control, EXCERPT, Renderer, buttons, short_path, t, tail_block};
use crate::render::markdown::{inline_code, plain};

const LISTED: usize = 8;

impl Renderer {
    /// A link to it, or what finds it in a terminal.
    pub fn thread(&self, Holder { thread, title }: &Holder) -> String {
        match thread.is_local() {
            true => t!(self, "local-thread", thread = thread.to_string(), title = plain(title, EXCERPT)),
            false => format!("<#{thread}>"),
        }
    }

    /// The same without a title, for people who may not be able to read that thread.
    fn holder(&self, holder: &Holder) -> String {
        if holder.thread.is_local() {
            t!(self, "local-holder", thread = holder.thread.to_string())
        } else {
            self.thread(holder)
        }
    }

    fn files(&self, names: &[String], count: u64) -> String {
        let mut shown: Vec<_> = names.iter().take(LISTED).map(|name| inline_code(name, 120)).collect();
        shown.extend((count.max(names.len() as u64) > shown.len() as u64).then(|| "…".into()));
        shown.join(", ")
    }

    /// A further line about `names`, if there are any.
    fn list(&self, key: &str, names: &[String]) -> String {
        if names.is_empty() {
            String::new()
        } else {
            format!("\n{}", t!(self, key, files = self.files(names, 0)))
        }
    }

    fn counts(&self, Changes { files, added, removed, .. }: &Changes) -> String {
        t!(self, "changes", files = *files, added = *added, removed = *removed)
    }

    pub fn too_large(&self, names: &[String]) -> Option<String> {
        (!names.is_empty()).then(|| t!(self, "too-large", files = self.files(names, 0)))
    }

    /// The lines that follow an answer. With `names` they list the files, for a turn that has no answer to do that.
    pub(super) fn review(&self, turn: TurnId, review: Review<'_>, names: bool) -> Vec<String> {
        match review {
            Review::Absent => Vec::new(),
            Review::Failed(error) => vec![t!(self, "no-checkpoint", error = plain(error, 200))],
            Review::Changed(changes) => {
                let (counts, files) = (self.counts(changes), self.files(&changes.names, changes.files));
                let key = if names { "turn-changed-names" } else { "turn-changed" };
                [t!(self, key, turn = turn.0, changes = counts, files = files)]
                    .into_iter()
                    .chain(self.too_large(&changes.too_large))
                    .collect()
            }
        }
    }

    pub(super) fn review_buttons(&self, turn: TurnId, review: Review<'_>) -> Option<Row> {
        matches!(review, Review::Changed(_)).then(|| {
            buttons([
                (Control::Diff(turn), t!(self, "button-diff"), Tone::Plain),
                (Control::Undo(turn), t!(self, "button-undo"), Tone::Plain),
            ])
        })
    }

    pub(super) fn reviewed(&self, turn: TurnId, review: Review<'_>) -> Vec<Body> {
        let mut bodies = self.remark(&self.review(turn, review, false).join("\n"));
        bodies.last_mut().into_iter().for_each(|last| last.rows.extend(self.review_buttons(turn, review)));
        bodies
    }

    pub(super) fn tree_awaited(&self, job: JobId, holder: &Holder, may_move: bool) -> Vec<Body> {
        let worktree = may_move.then(|| (Control::Worktree, t!(self, "button-worktree"), Tone::Primary));
        let row = buttons(worktree.into_iter().chain([(
            Control::Tree(job),
            t!(self, "button-run-here"),
            Tone::Danger,
        )]));
        self.card(&t!(self, "tree-awaited", holder = self.holder(holder)), vec![row], None)
    }

    pub(super) fn rewound(
        &self,
        rewind: Rewind,
        steps: &[Step],
        changes: &Changes,
        left: &[String],
        by_recap: bool,
    ) -> String {
        let (first, last) =
            (steps.first().map_or(0, |step| step.last.0), steps.last().map_or(0, |step| step.last.0));
        let prompt = plain(steps.first().map_or("", |step| &step.prompt), EXCERPT);
        let (heading, hint) = match rewind {
            Rewind::Undo { .. } => ("undone", "undone-hint"),
            Rewind::Redo { .. } => ("redone", "redone-hint"),
        };
        let restored: Vec<_> = changes.names.iter().filter(|name| !left.contains(name)).cloned().collect();
        let count = changes.files.saturating_sub(left.len() as u64);
        let lines = [
            Some(t!(self, heading, count = steps.len(), first = first, last = last, prompt = prompt)),
            Some(t!(self, "restored", count = count, files = self.files(&restored, count))),
            (!left.is_empty()).then(|| t!(self, "restored-left", files = self.files(left, 0))),
            Some(t!(self, if by_recap { "memory-recap" } else { "memory-rewound" })),
            Some(t!(self, hint)),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    pub(super) fn job_finished(&self, id: JobId, job: &Job, outcome: &JobOutcome) -> Vec<Body> {
        let code = |text: &str| inline_code(text, 200);
        let offer = |text: String, label, tone| {
            let yes = (Control::Proposal(id, Choice::Continue), t!(self, label), tone);
            let no = (Control::Proposal(id, Choice::Skip), t!(self, "button-cancel"), Tone::Plain);
            self.card(
                &format!("{text}\n{}", t!(self, "proposal-hint", label = t!(self, label))),
                vec![buttons([yes, no])],
                None,
            )
        };
        // A yes covers every one of `files`, so every one can be read.
        let offer_about = |key, files: &[String], label, tone| {
            let mut card = offer(t!(self, key, files = self.files(files, 0)), label, tone);
            if files.len() > LISTED {
                let list = Upload::Text { name: "files.txt".into(), text: files.join("\n") };
                let text = t!(self, "files-attached", count = files.len());
                card.insert(0, Body { text, files: vec![list], silent: true, ..Body::default() });
            }
            card
        };
        self.announce(&match outcome {
            JobOutcome::EditedSince { files } => {
                return offer_about("edited-since", files, "button-overwrite", Tone::Danger);
            }
            JobOutcome::MergePlanned { merge } => {
                return offer(self.merge_planned(merge), "button-merge", Tone::Primary);
            }
            JobOutcome::MergeBlocked { into, obstacle, files } => {
                let (into, files) = (code(into), self.files(files, 0));
                let text = match obstacle {
                    Obstacle::Conflict {} => t!(self, "merge-conflict", into = into, files = files),
                    Obstacle::Dirty { dir } => {
                        t!(self, "merge-dirty", into = into, files = files, dir = code(&short_path(dir)))
                    }
                };
                return offer(text, "button-resolve", Tone::Primary);
            }
            JobOutcome::NotOurs { branch: Some(branch), .. } => {
                return offer(t!(self, "push-shared", branch = code(branch)), "button-push", Tone::Danger);
            }
            JobOutcome::NotOurs { files, .. } => {
                return offer_about("commit-others", files, "button-commit", Tone::Primary);
            }
            JobOutcome::Forked { thread, branch, left, .. } => {
                let forked = match *thread {
                    Some(thread) => t!(
                        self,
                        "forked",
                        thread = self.thread(&Holder { thread, title: branch.clone() }),
                        branch = code(branch)
                    ),
                    None => t!(self, "forked-here", branch = code(branch)),
                };
                forked + &self.list("fork-left", left)
            }
            JobOutcome::Committed { commit, subject, left } => {
                t!(self, "committed", commit = code(commit), subject = plain(subject, 200))
                    + &self.list("commit-left", left)
                    + "\n"
                    + &t!(self, "no-hooks")
            }
            JobOutcome::Merged { into, commit } => {
                t!(
                    self,
                    if matches!(job, Job::Merge { .. }) { "merged" } else { "merged-before" },
                    into = code(into),
                    commit = code(commit)
                )
            }
            JobOutcome::Published { branch, url, is_open, error } => {
                let key = if *is_open {
                    "pr-open"
                } else if url.is_some() {
                    "pr-link"
                } else {
                    "pr-pushed"
                };
                let url =
                    url.as_deref().and_then(|url| url::Url::parse(url).ok()).map(|url| format!("<{url}>"));
                let pushed = t!(self, key, branch = code(branch), url = url.unwrap_or_default());
                [pushed]
                    .into_iter()
                    .chain(error.as_deref().map(tail_block))
                    .chain([t!(self, "no-hooks")])
                    .collect::<Vec<_>>()
                    .join("\n")
            }
            JobOutcome::Ran { code: status, output } => {
                let command = if let Job::Run { command, .. } = job { command } else { "" };
                let ending = status
                    .map_or_else(|| t!(self, "ran-ended"), |status| t!(self, "ran-exited", code = status));
                let shown = crate::config::text::printable(format!("$ {command}\n{output}").trim_end());
                format!("{}\n-# {ending}", crate::render::markdown::code_block("", &shown))
            }
            JobOutcome::Unknown {} => t!(self, "ran-unknown"),
            JobOutcome::TreeBusy { holder } => t!(self, "tree-busy", holder = self.holder(holder)),
            JobOutcome::Failed { error } => format!("{}\n{}", t!(self, failure_key(job)), tail_block(error)),
            // The core tells of these in other ways.
            JobOutcome::Prepared { .. }
            | JobOutcome::Reviewed { .. }
            | JobOutcome::RestorePlanned { .. }
            | JobOutcome::Restored { .. } => return Vec::new(),
        })
    }

    fn merge_planned(&self, Merge { branch, into, head, tip, commits, changes, .. }: &Merge) -> String {
        let (branch, into, files) =
            (inline_code(branch, 200), inline_code(into, 200), self.files(&changes.names, changes.files));
        let plan = t!(
            self,
            "merge-planned",
            branch = branch,
            into = into,
            commits = *commits,
            changes = self.counts(changes),
            files = files
        );
        [plan]
            .into_iter()
            .chain((head != tip).then(|| t!(self, "merge-commits-first")))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn failure_key(job: &Job) -> &'static str {
    match job {
        Job::Prepare { .. } | Job::Review { .. } | Job::PlanRestore { .. } => "restore-failed",
        Job::Restore { .. } => "restore-broke-off",
        Job::Fork { .. } => "fork-failed",
        Job::Commit { .. } => "commit-failed",
        Job::PlanMerge { .. } | Job::Merge { .. } => "merge-failed",
        Job::Publish { .. } => "pr-failed",
        Job::Run { .. } => "run-failed",
    }
}
