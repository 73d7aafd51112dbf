//! The verdict: the agents' own record of their prompts, against what arrived in the chat.

use std::collections::{HashMap, HashSet};
use std::fmt;

use fastrand::Rng;
use threadkeeper_journal::TurnId;

use crate::admin::demo::INTRODUCTION;

/// How a pause notice ends once it is decided.
const RUN_AGAIN: &str = "Run again.";
const CONTINUED: &str = "Continued.";
/// Enough lines to fill three messages.
const LONG_ANSWER: usize = 400;

/// A message for the demo agent. Its first line names it, and its answer is numbered lines.
pub struct Job {
    pub thread: u64,
    pub prompt: String,
    number: usize,
    lines: usize,
}

/// What an agent says that it was sent.
#[derive(Clone)]
pub struct Prompt {
    pub text: String,
    /// Neither that agent nor its keeper was ever killed, so the turn had no excuse not to finish.
    pub was_spared: bool,
}

/// A message of the bot's.
#[derive(Clone, Default)]
pub struct Post {
    pub thread: u64,
    pub text: String,
    /// The turn whose pause it announces.
    pub pauses: Option<TurnId>,
    /// It has buttons that still work.
    pub is_open: bool,
    pub was_retried: bool,
}

impl Job {
    pub fn random(number: usize, rng: &mut Rng) -> Self {
        let lines = if rng.u8(..8) == 0 { LONG_ANSWER } else { 1 };
        let work = match rng.u8(..40) {
            0 => "sleep 3".to_owned(),
            // A daemon, which only the end of the agent's whole tree will end.
            1..4 => "(sleep 600 >/dev/null 2>&1 &)".to_owned(),
            4..24 => format!("sleep 0.{:02}", rng.u8(..40)),
            _ => "true".to_owned(),
        };
        let prompt = format!("{}\n!{work}; seq -f 'out {number} %g' {lines}", Self::name(number));
        Self { thread: 0, prompt, number, lines }
    }

    fn name(number: usize) -> String {
        format!("Job {number} begins")
    }

    /// The numbers of its answer's lines, as they appear.
    fn answer(&self, thread: &[Post]) -> Vec<usize> {
        let prefix = format!("out {} ", self.number);
        let lines = thread.iter().filter(|post| !post.is_progress()).flat_map(|post| post.text.lines());
        lines.filter_map(|line| line.strip_prefix(&prefix)?.parse().ok()).collect()
    }

    fn answer_begins(&self, thread: &[Post]) -> Option<usize> {
        thread.chunks(1).position(|post| !self.answer(post).is_empty())
    }

    fn pauses<'a>(&self, thread: &'a [Post]) -> Vec<&'a Post> {
        let name = Self::name(self.number);
        thread.iter().filter(|post| post.pauses.is_some() && post.text.contains(&name)).collect()
    }

    pub fn is_settled(&self, thread: &[Post]) -> bool {
        self.answer(thread).len() >= self.lines || self.pauses(thread).iter().any(|pause| !pause.is_open)
    }
}

impl Post {
    fn is_progress(&self) -> bool {
        self.text.starts_with("-# Working")
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    pub messages: usize,
    pub answers: usize,
    pub pauses: usize,
    pub repeated: usize,
    pub lost: usize,
    pub doubled: usize,
    pub untold: usize,
    pub orphaned: usize,
    pub misplaced: usize,
}

impl Tally {
    pub fn of(jobs: &[Job], prompts: &[Prompt], chat: &[Post], orphaned: usize) -> Self {
        let mut tally = Self { messages: jobs.len(), orphaned, ..Self::default() };
        // A continuation quotes the request, so only the prompt itself has the name as a line.
        let mut sendings = HashMap::<&str, Vec<usize>>::new();
        for (place, prompt) in prompts.iter().enumerate() {
            prompt.text.lines().for_each(|line| sendings.entry(line).or_default().push(place));
        }
        for thread in jobs.iter().map(|job| job.thread).collect::<HashSet<_>>() {
            let posts: Vec<_> = chat.iter().filter(|post| post.thread == thread).cloned().collect();
            let (mut answered, mut continued) = (Vec::new(), 0_usize);
            for job in jobs.iter().filter(|job| job.thread == thread) {
                let sent = sendings.remove(Job::name(job.number).as_str()).unwrap_or_default();
                let (answer, pauses) = (job.answer(&posts), job.pauses(&posts));
                let is_answered = (1..=job.lines).all(|line| answer.contains(&line));
                let was_told_to = |outcome| pauses.last().is_some_and(|pause| pause.text.contains(outcome));
                let retries = pauses.iter().filter(|pause| pause.was_retried).count();
                let must_finish =
                    was_told_to(RUN_AGAIN) || sent.iter().any(|place| prompts[*place].was_spared);

                tally.answers += usize::from(is_answered);
                tally.pauses += pauses.len();
                tally.repeated += sent.len().saturating_sub(1 + retries);
                tally.lost +=
                    usize::from((sent.is_empty() && pauses.is_empty()) || (must_finish && !is_answered));
                tally.doubled += usize::from(!answer.is_sorted_by(|a, b| a < b));
                let is_cut_short = !is_answered && !answer.is_empty();
                tally.untold +=
                    usize::from(is_cut_short || sent.len() > pauses.len() + usize::from(is_answered));
                continued += usize::from(was_told_to(CONTINUED));
                answered.extend(job.answer_begins(&posts).zip(sent.last().copied()));
            }
            // The demo agent answers a continuation as it does any prompt without a command.
            tally.lost += continued
                .saturating_sub(posts.iter().filter(|post| post.text.starts_with(INTRODUCTION)).count());
            answered.sort_unstable();
            tally.doubled += usize::from(!answered.is_sorted_by_key(|(_, sent)| sent));
        }

        let mut announced = HashSet::new();
        tally.doubled += chat
            .iter()
            .filter(|post| post.pauses.is_some_and(|turn| !announced.insert((post.thread, turn))))
            .count();
        tally.untold += chat.iter().filter(|post| post.is_progress()).count();
        tally
    }

    fn faults(&self) -> [(&'static str, usize, &'static str); 6] {
        [
            ("repeated", self.repeated, "prompts that an agent got again, unasked"),
            ("lost", self.lost, "messages that never ran, or did not finish though their agent was spared"),
            ("doubled", self.doubled, "replies that appeared twice, or out of order"),
            ("untold", self.untold, "turns with no whole answer and no notice, or a stale progress card"),
            ("orphaned", self.orphaned, "processes that outlived their keeper, or the service"),
            (
                "misplaced",
                self.misplaced,
                "undos, forks and merges that did not end, or not as the thread was told",
            ),
        ]
    }

    pub fn is_clean(&self) -> bool {
        self.faults().iter().all(|(_, count, _)| *count == 0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} messages got {} answers and {} pause notices.",
            self.messages, self.answers, self.pauses
        )?;
        self.faults()
            .iter()
            .try_for_each(|(name, count, meaning)| write!(f, "\n{name:<9}{count:>5}   {meaning}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The faults found with one job of two lines, sent this often.
    fn faults(sent: usize, chat: &[Post]) -> Vec<&'static str> {
        faults_after(&vec![Prompt { text: Job::name(7), was_spared: false }; sent], chat)
    }

    fn faults_after(prompts: &[Prompt], chat: &[Post]) -> Vec<&'static str> {
        let job = Job { thread: 0, prompt: Job::name(7), number: 7, lines: 2 };
        let tally = Tally::of(&[job], prompts, chat, 0);
        tally.faults().into_iter().filter(|(_, count, _)| *count > 0).map(|(name, ..)| name).collect()
    }

    fn says(text: &str) -> Post {
        Post { text: text.into(), ..Post::default() }
    }

    fn pause(was_retried: bool) -> Post {
        Post { pauses: Some(TurnId(1)), was_retried, ..says("Paused. > Job 7 begins") }
    }

    #[test]
    fn an_answer_a_pause_and_a_run_that_was_asked_for_are_no_faults() {
        assert_eq!(faults(1, &[says("out 7 1"), says("out 7 2")]), [""; 0]);
        assert_eq!(faults(0, &[pause(false)]), [""; 0]);
        assert_eq!(faults(2, &[pause(true), says("out 7 1\nout 7 2")]), [""; 0]);
    }

    #[test]
    fn each_broken_promise_is_counted_under_its_name() {
        let answer = || says("out 7 1\nout 7 2");
        assert_eq!(faults(2, &[pause(false), answer()]), ["repeated"]);
        assert_eq!(faults(0, &[]), ["lost"]);
        assert_eq!(
            faults_after(&[Prompt { text: Job::name(7), was_spared: true }], &[pause(false)]),
            ["lost"]
        );
        for outcome in [RUN_AGAIN, CONTINUED] {
            assert_eq!(faults(1, &[Post { text: pause(true).text + outcome, ..pause(true) }]), ["lost"]);
        }
        assert_eq!(faults(1, &[answer(), says("out 7 2")]), ["doubled"]);
        assert_eq!(faults(1, &[says("out 7 2"), says("out 7 1")]), ["doubled"]);
        assert_eq!(faults(1, &[pause(false), pause(false)]), ["doubled"]);
        assert_eq!(faults(1, &[]), ["untold"]);
        assert_eq!(faults(1, &[says("out 7 1")]), ["untold"]);
        assert_eq!(faults(1, &[says("-# Working…"), answer()]), ["untold"]);
    }
}
