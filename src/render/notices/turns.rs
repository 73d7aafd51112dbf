//! A turn's progress card, and its answer.

use threadkeeper_actors::agent::Delay;
use threadkeeper_actors::session::{Preview, Review, Session, Tool, Turn};
use threadkeeper_journal::*;

use super::{CARD, EXCERPT, Renderer, fits, t, tail_block, time};
use crate::render::markdown::{self, inline_code, plain};

const TOOLS_SHOWN: usize = 5;

impl Renderer {
    pub(super) fn progress_card(&self, preview: &Preview, session: &Session) -> Body {
        let mut lines = Vec::new();
        let is_full = session.verbosity.unwrap_or(self.display.verbosity) == Verbosity::Full;
        let mut status = vec![t!(self, "working")];
        if let Some(turn) = session.turn() {
            status.push(t!(self, "working-since", time = time(turn.started, 'R')));
            status.extend(
                (turn.tools_finished > 0).then(|| t!(self, "working-tools", count = turn.tools_finished)),
            );
            let shown = if is_full { TOOLS_SHOWN } else { 1 } * usize::from(self.display.tools);
            lines.extend(turn.tools[turn.tools.len().saturating_sub(shown)..].iter().map(tool_line));
        }
        lines.extend(preview.delay.as_ref().map(|delay| self.delay(delay)));
        if is_full && self.display.thinking && preview.text.is_empty() {
            let thought = preview.thought.lines().rfind(|line| !line.trim().is_empty());
            lines.extend(thought.map(|thought| format!("💭 {}", plain(thought, 3 * EXCERPT))));
        }
        if is_full {
            lines.extend(markdown::split(&preview.text, CARD / 2).pop());
        }
        lines.insert(0, format!("-# {}", status.join(" · ")));
        let text = markdown::split(&lines.join("\n"), super::MESSAGE).swap_remove(0);
        let stop = session.turn().map(|turn| {
            super::buttons([(super::Control::Stop(turn.id), t!(self, "button-stop"), Tone::Danger)])
        });
        Body { text, rows: Vec::from_iter(stop), silent: true, ..Body::default() }
    }

    pub fn delay(&self, delay: &Delay) -> String {
        match delay {
            Delay::Retry { error } => t!(self, "working-retry", error = plain(error, 2 * EXCERPT)),
            Delay::Compaction => t!(self, "working-compaction"),
        }
    }

    pub fn shows_thinking(&self) -> bool {
        self.display.thinking
    }

    pub(super) fn turn_ended(
        &self,
        turn: &Turn,
        outcome: &Outcome,
        answer: &str,
        (usage, branch): (&Usage, Option<&str>),
        review: Review<'_>,
    ) -> Vec<Body> {
        let agent = || plain(&turn.settings.agent, EXCERPT);
        let has_answer = !answer.trim().is_empty();
        let verdict = match (outcome, turn.stop) {
            (Outcome::Completed {}, _) if turn.entry.work == (Work::Compact {}) => {
                Some(t!(self, "compacted"))
            }
            (Outcome::Completed {}, _) if has_answer => None,
            (Outcome::Failed { error } | Outcome::UsageLimit { error, .. }, None) => {
                Some(t!(self, "turn-failed", agent = agent(), error = tail_block(error)))
            }
            (Outcome::LoginNeeded { error }, _) => {
                Some(t!(self, "turn-login", agent = agent(), error = tail_block(error)))
            }
            (Outcome::ContextFull { error }, None) => {
                Some(t!(self, "turn-context-full", error = tail_block(error)))
            }
            (Outcome::Unsupported {}, _) => Some(t!(self, "cannot-compact")),
            (_, Some(StopReason::TimeLimit)) => Some(t!(self, "stopped-time-limit")),
            (_, Some(StopReason::Approvals)) => Some(t!(self, "stopped-approvals")),
            (_, Some(StopReason::Silence)) => Some(t!(self, "stopped-silence")),
            (Outcome::Incomplete { reason }, None) => {
                Some(t!(self, "turn-incomplete", reason = plain(reason, 600)))
            }
            (Outcome::Completed {}, None) => Some(t!(self, "no-answer")),
            _ => Some(self.signed(t!(self, "stopped"), turn.stopped_by)),
        };
        let mut bodies = self.remark(&markdown::name_local_links(answer));
        // Whatever follows is split apart from the answer, so that no fence left open there swallows it.
        let ending = verdict
            .into_iter()
            .chain(self.review(turn.id, review, false))
            .chain(self.footer(turn, usage, branch))
            .collect::<Vec<_>>()
            .join("\n");
        for body in self.remark(&ending) {
            match bodies.last_mut().map(|last| (format!("{}\n{}", last.text, body.text), last)) {
                Some((joined, last)) if fits(&joined) => last.text = joined,
                _ => bodies.push(body),
            }
        }
        bodies.last_mut().into_iter().for_each(|last| last.rows.extend(self.review_buttons(turn.id, review)));
        bodies.iter_mut().take(1).for_each(|first| first.silent = turn.stop == Some(StopReason::Person));
        bodies
    }

    pub(super) fn usage_limit(&self, error: &str, resets: Option<Timestamp>) -> String {
        let plan = match resets {
            Some(at) => t!(self, "usage-limit-until", time = time(at, 'f'), relative = time(at, 'R')),
            None => t!(self, "usage-limit"),
        };
        format!("{plan}\n{}", tail_block(error))
    }

    fn footer(&self, turn: &Turn, usage: &Usage, branch: Option<&str>) -> Option<String> {
        let settings = &turn.settings;
        let (model, reasoning) = (
            usage.model.as_ref().or(settings.model.as_ref()),
            usage.reasoning.as_ref().or(settings.reasoning.as_ref()),
        );
        let project = &self.display.project;
        let place = branch.map_or(project.clone(), |branch| format!("{project} ({branch})"));
        let names = [Some(&settings.agent), model, reasoning, Some(&place)]
            .map(|name| name.map(|name| plain(name, EXCERPT)));
        let facts =
            names.into_iter().chain([self.context_used(usage)]).flatten().filter(|_| self.display.footer);
        let is_late = matches!(turn.entry.origin, Origin::Reminder { monitor: true, late: true, .. });
        let monitor = if let Origin::Reminder { id, monitor: true, .. } = turn.entry.origin {
            Some(t!(self, "from-monitor", id = id.0))
        } else {
            None
        };
        let facts: Vec<_> =
            monitor.into_iter().chain(facts).chain(is_late.then(|| t!(self, "late"))).collect();
        (!facts.is_empty()).then(|| format!("-# {}", facts.join(" · ")))
    }

    pub fn context_used(&self, usage: &Usage) -> Option<String> {
        let used = usage.context_used?;
        Some(match usage.context_size.and_then(|size| used.saturating_mul(100).checked_div(size)) {
            Some(percent) => t!(self, "context-percent", percent = percent),
            None => t!(self, "context-tokens", tokens = used),
        })
    }

    /// A few words by which to recognise an entry.
    pub fn excerpt(&self, entry: &Entry) -> String {
        let names = entry.input.attachments.iter().map(|file| file.name.as_str());
        let words = [entry.input.text.as_str()].into_iter().chain(names).chain(entry.input.quote.as_deref());
        plain(&words.collect::<Vec<_>>().join(" "), EXCERPT)
    }
}

pub(super) fn tool_line(tool: &Tool) -> String {
    let mark = match tool.ok {
        None => '⏳',
        Some(true) => '✓',
        Some(false) => '✗',
    };
    format!("{mark} {}", inline_code(&tool.title, 120))
}
