//! The traffic: people who hand out jobs in several threads, and decide about whatever is paused.

use std::collections::BTreeSet;

use fastrand::Rng;
use threadkeeper_discord_double::{CHANNEL, Discord, Message};
use threadkeeper_journal::Choice;

use super::audit::{Job, Post};
use super::reviewer::Reviewer;
use crate::render::Control;

/// How many threads are in use at once.
pub const THREADS: usize = 6;
/// After this many jobs a thread is left, and a mention opens a new one.
const JOBS_PER_THREAD: usize = 20;
/// How many jobs may be unsettled in a thread before people stop adding to it.
const UNSETTLED: usize = 4;

pub struct People {
    discord: Discord,
    rng: Rng,
    pub reviewer: Option<Reviewer>,
    jobs: Vec<Job>,
    /// The threads with work in them, each with its jobs by number.
    busy: Vec<(u64, Vec<usize>)>,
    /// The cards on which somebody has pressed Run again. A click is lost while the bridge is down,
    /// so it may be made many times, but it can count only once.
    retried: BTreeSet<u64>,
}

impl People {
    pub fn new(discord: Discord, rng: Rng, reviewer: Option<Reviewer>) -> Self {
        Self { discord, rng, reviewer, jobs: Vec::new(), busy: Vec::new(), retried: BTreeSet::new() }
    }

    pub fn review(&mut self, begins_rounds: bool) {
        self.reviewer.iter_mut().for_each(|reviewer| reviewer.act(begins_rounds));
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// All that the bot has said, thread by thread.
    pub fn chat(&self) -> Vec<Post> {
        let threads: BTreeSet<_> = self.jobs.iter().map(|job| job.thread).collect();
        threads.into_iter().flat_map(|thread| self.posts(thread)).collect()
    }

    fn posts(&self, thread: u64) -> Vec<Post> {
        let post = |message: Message| {
            let control = message.components.first().and_then(|button| Control::parse(&button.custom_id));
            Post {
                thread,
                pauses: if let Some(Control::Pause(turn, _)) = control { Some(turn) } else { None },
                is_open: message.components.iter().any(|button| !button.disabled),
                was_retried: self.retried.contains(&message.id),
                text: message.content,
            }
        };
        self.discord.replies(thread).into_iter().map(post).collect()
    }

    /// Perhaps hands out another job.
    pub fn write(&mut self) {
        let (place, number) = (self.rng.usize(..2 * THREADS), self.jobs.len());
        let mut job = Job::random(number, &mut self.rng);
        if let Some((thread, numbers)) = self.busy.get(place) {
            let posts = self.posts(*thread);
            let unsettled = numbers.iter().filter(|number| !self.jobs[**number].is_settled(&posts)).count();
            if numbers.len() == JOBS_PER_THREAD && unsettled == 0 && !posts.iter().any(|post| post.is_open) {
                self.busy.remove(place);
                return;
            }
            if numbers.len() == JOBS_PER_THREAD
                || unsettled >= UNSETTLED
                || self.discord.channel(*thread).is_none()
            {
                return;
            }
            job.thread = *thread;
            self.discord.say(job.thread, &job.prompt);
            self.busy[place].1.push(number);
        } else if place < THREADS {
            job.thread = self.discord.mention(CHANNEL, &job.prompt);
            self.busy.push((job.thread, vec![number]));
        } else {
            return;
        }
        self.jobs.push(job);
    }

    /// Perhaps presses a button. True if any card awaits a decision.
    pub fn decide(&mut self) -> bool {
        let cards = self.busy.iter().flat_map(|(thread, _)| self.discord.replies(*thread));
        let cards: Vec<_> = cards
            .filter(|card| {
                card.components.iter().any(|button| !button.disabled)
                    && !card.content.starts_with("-# Working")
            })
            .collect();
        let Some(card) = self.rng.choice(&cards) else { return false };
        // Held messages are always run, and no turn is stopped: either would look like a loss.
        let is_wanted = |id: &str| Control::parse(id) != Some(Control::Held(Choice::Skip));
        let buttons: Vec<_> =
            card.components.iter().map(|it| &it.custom_id).filter(|id| is_wanted(id)).collect();
        if let Some(button) = self.rng.choice(buttons).filter(|_| self.rng.u8(..4) == 0) {
            if let Some(Control::Pause(_, Choice::Retry)) = Control::parse(button) {
                self.retried.insert(card.id);
            }
            self.discord.click(card.id, button);
        }
        true
    }
}
