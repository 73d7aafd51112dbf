//! The whole thread at a glance: a lane for each kind of thing, and a mark that links to each event.
//!
//! The axis counts events and not seconds, or one quiet night would squeeze every turn into a sliver.

use std::collections::HashMap;

use maud::{Markup, Render, html};
use threadkeeper_journal::*;

use crate::render::history::{Kind, Moment, words};
use crate::render::plain::{count, fit};

const LANES: [&str; 7] = ["Messages", "Turns", "Tools", "Steers", "Questions", "Deliveries", "Generations"];
const LANE_HEIGHT: usize = 24;
/// In percent of the axis, as is the next.
const NARROWEST: f64 = 0.5;
const NARROWEST_LABELLED: f64 = 4.0;

#[derive(Default)]
pub struct Overview {
    marks: Vec<Mark>,
    /// The marks that are still growing, by their place in `marks`.
    open: HashMap<Subject, usize>,
    generation: Generation,
    last: Seq,
}

struct Mark {
    /// Without one, it is a line across them all.
    lane: Option<&'static str>,
    kind: Kind,
    from: Seq,
    to: Seq,
    label: String,
    title: String,
}

/// Something that lasts from one event to another.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Turn,
    Tool(String),
    Steer(EntryId),
    Question(QuestionId),
    Generation,
}

impl Overview {
    pub fn add(&mut self, Moment { record, kind, text, .. }: &Moment) {
        self.last = record.seq;
        if record.generation != self.generation {
            self.generation = record.generation;
            let title = format!("Generation {}", record.generation);
            self.mark(Some("Generations"), Kind::Note, &title, Some(Subject::Generation)).label =
                record.generation.to_string();
        }
        self.open.values().for_each(|index| self.marks[*index].to = record.seq);

        let (lane, subject) = match &record.event {
            Event::TurnStarted { .. } | Event::TurnInterrupted { .. } => ("Turns", Some(Subject::Turn)),
            Event::ToolStarted { call, .. } => ("Tools", Some(Subject::Tool(call.clone()))),
            Event::SteerSent { entry, .. } => ("Steers", Some(Subject::Steer(*entry))),
            Event::QuestionAsked { question, .. } => ("Questions", Some(Subject::Question(*question))),
            Event::MessageHeld { .. } => ("Messages", None),
            _ if *kind == Kind::Person => ("Messages", None),
            _ if *kind == Kind::Delivery => ("Deliveries", None),
            event => {
                if *kind == Kind::Fault {
                    self.mark(None, *kind, text, None);
                }
                return self.close(event);
            }
        };
        self.mark(Some(lane), *kind, text, subject).label = match record.event {
            Event::TurnStarted { turn, .. } => turn.to_string(),
            Event::TurnInterrupted { .. } => "paused".into(),
            _ => String::new(),
        };
    }

    fn mark(
        &mut self,
        lane: Option<&'static str>,
        kind: Kind,
        text: &str,
        subject: Option<Subject>,
    ) -> &mut Mark {
        self.open.extend(subject.map(|subject| (subject, self.marks.len())));
        let (from, to, title) = (self.last, self.last, fit(text, 100));
        self.marks.push_mut(Mark { lane, kind, from, to, label: String::new(), title })
    }

    fn close(&mut self, event: &Event) {
        self.open.retain(|subject, _| match (event, subject) {
            (_, Subject::Generation) => true,
            (Event::ThreadDeleted {}, _)
            | (Event::TurnFinished { .. } | Event::PauseResolved { .. }, Subject::Turn)
            | (Event::TurnFinished { .. } | Event::AgentExited { .. }, Subject::Tool(_)) => false,
            (Event::ToolFinished { call, .. }, Subject::Tool(open)) => call != open,
            (Event::SteerClosed { entry, .. }, Subject::Steer(open)) => entry != open,
            (Event::QuestionSettled { question, .. }, Subject::Question(open)) => question != open,
            _ => true,
        });
    }

    fn totals(&self) -> Markup {
        let totals = [
            (Kind::Turn, "turn"),
            (Kind::Tool, "tool"),
            (Kind::Question, "question"),
            (Kind::Note, "generation"),
            (Kind::Fault, "fault"),
            (Kind::Pause, "pause"),
        ];
        html! {
            ul.totals { @for (kind, noun) in totals {
                @let marks = || self.marks.iter().filter(|mark| mark.kind == kind);
                @if let Some(first) = marks().next() {
                    li.(words(&kind)) { a href={ "#e" (first.from) } { (count(marks().count(), noun)) } }
                }
            } }
        }
    }

    fn draw(&self, Mark { lane, kind, from, to, label, title }: &Mark, lanes: &[&str]) -> Markup {
        let percent = |events: u64| events as f64 * 100.0 / self.last.0 as f64;
        let (x, width) = (format!("{:.3}%", percent(from.0 - 1)), percent(to.0 + 1 - from.0));
        html! {
            a.(words(kind)) href={ "#e" (from) } tabindex="-1" {
                title { (title) }
                @if let Some(lane) = lanes.iter().position(|used| Some(*used) == *lane) {
                    // An inner `svg` clips the label to its bar.
                    svg x=(x) y=(lane * LANE_HEIGHT + 4) width=(format!("{:.3}%", width.max(NARROWEST))) height="16" {
                        rect width="100%" height="16" rx="4" {}
                        text x="6" y="12" { @if width >= NARROWEST_LABELLED { (label) } }
                    }
                } @else {
                    rect x=(x) width="3" height=(lanes.len() * LANE_HEIGHT) {}
                    circle cx=(x) r="5" {}
                }
            }
        }
    }
}

impl Render for Overview {
    fn render(&self) -> Markup {
        let is_used = |lane: &&str| self.marks.iter().any(|mark| mark.lane == Some(*lane));
        let lanes: Vec<_> = LANES.into_iter().filter(is_used).collect();
        let height = lanes.len() * LANE_HEIGHT;
        // The lines come last, to lie on top.
        let (bars, lines): (Vec<_>, Vec<_>) = self.marks.iter().partition(|mark| mark.lane.is_some());
        html! {
            nav aria-label="Overview" {
                (self.totals())
                div.lanes {
                    ul { @for lane in &lanes { li { (lane) } } }
                    svg width="100%" height=(height) {
                        @for y in (LANE_HEIGHT / 2..height).step_by(LANE_HEIGHT) { line x2="100%" y1=(y) y2=(y) {} }
                        @for mark in bars.into_iter().chain(lines) { (self.draw(mark, &lanes)) }
                    }
                }
            }
        }
    }
}
