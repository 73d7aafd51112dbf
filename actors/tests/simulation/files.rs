//! A working tree whose files are numbers, the jobs that are done in it, and what is promised of those.

use std::collections::{BTreeMap, BTreeSet};

use threadkeeper_actors::session::{Command, JobNews, OpenJob, Session};
use threadkeeper_journal::*;

use crate::env::Env;
use crate::renderer::named;

type Set = BTreeSet<u64>;

#[derive(Default)]
pub struct Tree {
    pub is_repository: bool,
    /// Another thread is writing there.
    pub is_taken: bool,
    pub files: Set,
    /// The turn that wrote each file. The others are people's.
    authors: BTreeMap<u64, TurnId>,
    /// The messages of each turn, and the turns of each undo that stands.
    messages: BTreeMap<TurnId, Set>,
    undone: Vec<(ConversationId, Vec<TurnId>)>,
    /// The merges that were shown and have yet to be made.
    shown: BTreeSet<String>,
    /// The forks and merges that people have asked for, and have yet to hear of.
    owed: BTreeSet<JobId>,
}

fn checkpoint(files: &Set) -> Checkpoint {
    Checkpoint(files.iter().map(|file| format!("f{file} ")).collect())
}

fn content(checkpoint: &Checkpoint) -> Set {
    named(&checkpoint.0, "f").collect()
}

/// Takes one step of `open`, which may be its last. A crash can follow any, and the job then begins again.
pub fn work(open: &OpenJob, env: &mut Env) -> Option<Command> {
    let fails = env.strikes(4, "fault: git failed");
    let (number, is_edited, is_taken) = (env.number(), env.chance(20), env.tree.is_taken && !env.calm);
    let (files, changes) = (&mut env.tree.files, Changes { files: 1, ..Changes::default() });
    let outcome = match &open.job {
        Job::Prepare { exclusive: true, .. } if is_taken => {
            return (!open.is_waiting)
                .then(|| Command::Job { id: open.id, news: JobNews::Waiting(Holder::default()) });
        }
        Job::Restore { span, .. } => match content(&span.after).symmetric_difference(files).next().copied() {
            Some(file) => return (!files.remove(&file)).then(|| files.insert(file)).and(None),
            None => JobOutcome::Restored { changes, left: Vec::new() },
        },
        _ if fails => JobOutcome::Failed { error: String::new() },
        Job::Prepare { .. } => {
            JobOutcome::Prepared { checkpoint: Some(checkpoint(files)), error: None, setup_error: None }
        }
        Job::Review { before, .. } => {
            let changes = if content(before) == *files { Changes::default() } else { changes };
            JobOutcome::Reviewed { after: checkpoint(files), head: None, changes }
        }
        Job::PlanRestore { agreed, .. } if is_edited && agreed.is_empty() => {
            JobOutcome::EditedSince { files: vec!["edited".into()] }
        }
        Job::PlanRestore { spans, .. } => {
            let back = |files: Set, span: &Span| {
                let (before, after) = (content(&span.before), content(&span.after));
                &(&files - &(&after - &before)) | &(&before - &after)
            };
            let after = checkpoint(&spans.iter().rev().fold(files.clone(), back));
            JobOutcome::RestorePlanned { span: Span::new(checkpoint(files), after) }
        }
        Job::Fork { .. } => JobOutcome::Forked {
            thread: is_edited.then_some(StreamId(number)),
            dir: "fork".into(),
            branch: String::new(),
            left: Vec::new(),
        },
        Job::PlanMerge { .. } => JobOutcome::MergePlanned {
            merge: Box::new(Merge { result: number.to_string(), ..Merge::default() }),
        },
        Job::Merge { .. } => JobOutcome::Merged { into: String::new(), commit: String::new() },
        job => unreachable!("nobody asks for {job:?}"),
    };
    Some(Command::Job { id: open.id, news: JobNews::Finished(outcome) })
}

impl Tree {
    /// The agent has run the tool `file`, which writes unless its mode forbids that.
    pub fn agent_writes(&mut self, file: u64, session: &Session) {
        let Some(turn) = session.turn().filter(|turn| self.is_repository && turn.settings.mode != "plan")
        else {
            return;
        };
        assert!(turn.prepared.is_some(), "unasked: turn {} wrote before it had the working tree", turn.id);
        self.files.insert(file);
        self.authors.insert(file, turn.id);
    }

    pub fn person_writes(&mut self, file: u64, session: &Session) {
        if session.turn().is_none() && session.jobs.current().is_none() && session.turns.prepared.is_none() {
            self.files.insert(file);
        }
    }

    /// The agent is told of earlier turns.
    pub fn check_recap(&self, recap: &str) {
        let undone = self.undone.iter().flat_map(|(_, turns)| turns).flat_map(|turn| &self.messages[turn]);
        let undone: Set = undone.copied().collect();
        assert!(
            named(recap, "m").all(|message| !undone.contains(&message)),
            "an undone turn is in the recap {recap:?}"
        );
    }

    pub fn journaled(&mut self, event: &Event, before: &Session) {
        match event {
            Event::TurnStarted { turn, entry, .. } => {
                assert!(before.jobs.current().is_none(), "turn {turn} began in the middle of a job");
                let entry = &before.queue.get(*entry).expect("only what is queued runs").entry;
                // A fork of the conversation keeps its turns.
                let has_forks = before.conversations.all.values().any(|it| it.settings.dir.ends_with("fork"));
                self.messages.insert(*turn, named(&entry.input.text, "m").filter(|_| !has_forks).collect());
            }
            Event::JobStarted { id, job: Job::Fork { .. }, .. } => {
                self.messages.values_mut().for_each(Set::clear);
                self.owed.insert(*id);
            }
            Event::Proposed { proposal: Proposal::Job { job: Job::Merge { merge }, .. }, .. } => {
                _ = self.shown.insert(merge.result.clone())
            }
            Event::JobStarted { id, job: Job::Merge { merge }, .. } => {
                assert!(self.shown.remove(&merge.result), "repeated or unasked: merge {}", merge.result);
                self.owed.insert(*id);
            }
            Event::JobFinished {
                id, outcome: JobOutcome::Forked { .. } | JobOutcome::Merged { .. }, ..
            } => {
                assert!(self.owed.remove(id), "doubled: job {id} finished twice")
            }
            Event::JobFinished { id, .. } => _ = self.owed.remove(id),
            Event::ThreadDeleted {} => self.owed.clear(),
            Event::Rewound { rewind, span } => self.rewound(*rewind, span.as_ref(), before),
            _ => {}
        }
    }

    fn rewound(&mut self, rewind: Rewind, span: Option<&Span>, before: &Session) {
        let (turns, is_undo) = match rewind {
            Rewind::Undo { conversation, from } => {
                let steps = before.history.steps_of(conversation).filter(|step| step.last >= from);
                let turns: Vec<_> = steps.flat_map(|step| [step.first, step.last]).collect();
                self.undone.push((conversation, turns.clone()));
                (turns, true)
            }
            Rewind::Redo { conversation } => (
                self.undone
                    .remove(self.undone.iter().rposition(|(of, _)| *of == conversation).expect("an undo"))
                    .1,
                false,
            ),
        };
        for (file, turn) in self.authors.iter().filter(|(_, turn)| turns.contains(turn)) {
            assert!(
                self.files.contains(file) != is_undo,
                "after {rewind:?}, file {file} of turn {turn} is not as it should be"
            );
        }
        let earlier = span.map(|span| content(&span.before)).unwrap_or_default();
        assert!(
            (&earlier - &self.files).iter().all(|file| self.authors.contains_key(file)),
            "lost: {rewind:?} took a person's file"
        );
    }

    pub fn check_ending(&self) {
        assert!(self.owed.is_empty(), "lost: the jobs {:?} never finished", self.owed);
    }
}
