//! Questions and approvals as cards, and those cards once they are answered.

use threadkeeper_actors::session::{Question, Session};
use threadkeeper_journal::*;

use super::approvals::always_hint;
use super::{CARD, Control, MENU_OPTIONS, ROW, Renderer, addressed, amended, buttons, menu, t, time};
use crate::render::markdown::plain;

/// The options of an approval, by their number in a button's id.
pub const VERDICTS: [Answer; 3] = [Answer::AllowOnce {}, Answer::AllowAlways {}, Answer::Deny {}];
/// Begins the line that says how to answer, which goes once there is nothing left to answer.
const HINT: &str = "\n-# ";

impl Renderer {
    pub(super) fn question(&self, question: &Question, session: &Session) -> Vec<Body> {
        let person = session.turn().and_then(|turn| turn.author());
        let verdicts = |labels: [(&str, Tone); 3]| {
            let offered = (0..VERDICTS.len()).filter(|at| question.verdicts().contains(&VERDICTS[*at]));
            let control = |option| Control::Ask { question: question.id, part: 0, option: Some(option) };
            let reason = (
                Control::Ask { question: question.id, part: 0, option: None },
                t!(self, "button-reason"),
                Tone::Plain,
            );
            let reason = Some(reason).filter(|_| !matches!(question.ask, Ask::Trust { .. }));
            vec![buttons(offered.map(|at| (control(at), t!(self, labels[at].0), labels[at].1)).chain(reason))]
        };
        let always = ("button-always", Tone::Plain);
        match &question.ask {
            Ask::Approval { action } => {
                let rows = verdicts([("button-allow", Tone::Primary), always, ("button-deny", Tone::Danger)]);
                let hints: Vec<_> = always_hint(action).into_iter().chain(["approval-hint"]).collect();
                addressed(self.hinted(question, &self.action(action, session), &hints), rows, person)
            }
            Ask::Trust { files } => {
                let rows =
                    verdicts([("button-trust", Tone::Primary), always, ("button-distrust", Tone::Plain)]);
                let person = session.queue.next().and_then(|entry| Some(entry.input.author.as_ref()?.id));
                addressed(self.hinted(question, &self.trust(files), &["approval-hint"]), rows, person)
            }
            Ask::Plan { plan } => {
                let rows =
                    verdicts([("button-approve", Tone::Primary), always, ("button-reject", Tone::Plain)]);
                let card = self.hinted(question, &t!(self, "plan"), &["approval-hint"]);
                [self.remark(plan), addressed(card, rows, person)].concat()
            }
            Ask::Form { .. } => self.form(question, person),
        }
    }

    /// As many parts to a card as fit, so that each one's controls are under its text.
    fn form(&self, question: &Question, person: Option<UserId>) -> Vec<Body> {
        let mut cards = Vec::<(Vec<usize>, String)>::new();
        for (number, part) in question.parts().iter().enumerate() {
            let more = self.part_text(question, number, part);
            match cards.last_mut() {
                Some((numbers, text))
                    if numbers.len() < ROW && format!("{text}\n\n{more}").encode_utf16().count() <= CARD =>
                {
                    numbers.push(number);
                    *text += &format!("\n\n{more}");
                }
                _ => cards.push((vec![number], more)),
            }
        }
        let mut bodies = Vec::new();
        for (numbers, text) in cards {
            let parts = || numbers.iter().map(|number| (*number, &question.parts()[*number]));
            let how = match parts().map(|(_, part)| (part.secret, !part.options.is_empty())).max() {
                Some((true, _)) => "question-hint-secret",
                Some((_, true)) => "question-hint",
                _ => "question-hint-text",
            };
            let hints = if question.parts().len() > 1 { &[how, "question-hint-order"][..] } else { &[how] };
            let rows = parts().filter_map(|(number, part)| self.part_row(question, number, part)).collect();
            // However many cards it takes, it is one buzz.
            let is_first = bodies.is_empty();
            let card = addressed(self.hinted(question, &text, hints), rows, person.filter(|_| is_first));
            bodies.extend(card.into_iter().map(|body| Body { silent: body.silent || !is_first, ..body }));
        }
        bodies
    }

    fn hinted(&self, question: &Question, text: &str, hints: &[&str]) -> Vec<Body> {
        let expiry = question.expires.map(|at| t!(self, "question-expires", time = time(at, 'R')));
        let hint = hints.iter().map(|key| t!(self, key)).chain(expiry).collect::<Vec<_>>().join(" ");
        let mut bodies = self.bodies(text, CARD);
        if let Some(last) = bodies.last_mut() {
            last.text += &format!("{HINT}{hint}");
        }
        bodies
    }

    fn part_text(&self, question: &Question, number: usize, part: &Part) -> String {
        let mut text = part.text.lines().map(|line| plain(line, usize::MAX)).filter(|line| !line.is_empty());
        let heading = text.next().unwrap_or_else(|| "…".into());
        let mut lines = vec![format!("**{}{heading}**", prefix(question, number))];
        lines.extend(text);
        for (option, number) in part.options.iter().zip(1..).take(MENU_OPTIONS) {
            let description = Some(plain(&option.description, 300)).filter(|text| !text.is_empty());
            let description = description.map(|text| format!(" — {text}")).unwrap_or_default();
            lines.push(format!("`{number}` {}{description}", plain(&option.label, 300)));
        }
        let unlisted = part.options.len().saturating_sub(MENU_OPTIONS);
        lines.extend((unlisted > 0).then(|| t!(self, "question-more-options", count = unlisted)));
        lines.join("\n")
    }

    fn part_row(&self, question: &Question, number: usize, part: &Part) -> Option<Row> {
        let control = |option| Control::Ask { question: question.id, part: number, option };
        let (prefix, options) = (prefix(question, number), part.options.iter().enumerate());
        if part.secret {
            Some(buttons([(control(None), prefix + &t!(self, "button-secret"), Tone::Primary)]))
        } else if part.options.is_empty() {
            None
        } else if part.options.len() <= ROW && !part.multiple {
            Some(buttons(options.map(|(index, option)| {
                (control(Some(index)), format!("{prefix}{}", option.label), Tone::Plain)
            })))
        } else {
            let options = options
                .map(|(index, option)| [index.to_string(), option.label.clone(), option.description.clone()]);
            menu(control(None), &(prefix + &part.text), part.multiple, options)
        }
    }

    pub(super) fn part_answered(&self, card: &Body, question: &Question, part: usize) -> Option<Body> {
        shows(card, question, part)
            .then(|| amended(card, &self.answer_line(question, part), |row| part_of(row) == Some(part)))
    }

    pub(super) fn settled(
        &self,
        card: &Body,
        question: &Question,
        answer: &Answer,
        by: Option<UserId>,
    ) -> Body {
        let own: Vec<_> = (0..question.parts().len()).filter(|part| shows(card, question, *part)).collect();
        let is_trust = matches!(question.ask, Ask::Trust { .. });
        let outcome = match answer {
            Answer::Filled { .. } if own.is_empty() => t!(self, "settled-answered"),
            Answer::Filled { .. } => {
                let lines = own.iter().map(|part| self.answer_line(question, *part));
                lines
                    .filter(|line| !card.text.lines().any(|shown| shown == line))
                    .collect::<Vec<_>>()
                    .join("\n")
            }
            Answer::AllowOnce {} if is_trust => t!(self, "settled-trusted"),
            Answer::Deny {} if is_trust => t!(self, "settled-distrusted"),
            Answer::AllowOnce {} => t!(self, "settled-allowed"),
            Answer::AllowAlways {} => t!(self, "settled-always"),
            Answer::Deny {} | Answer::Forbidden { .. } => t!(self, "settled-denied"),
            Answer::DenyBecause { reason } => t!(self, "settled-denied-because", reason = plain(reason, 300)),
            Answer::Expired {} if question.asker == (Asker::Nobody {}) => t!(self, "settled-lapsed"),
            Answer::Expired {} => t!(self, "settled-expired"),
            Answer::Replaced {} => t!(self, "settled-replaced"),
            Answer::Cancelled {} | Answer::Unaskable {} => t!(self, "settled-cancelled"),
        };
        let mut card = card.clone();
        if let Some(start) = card.text.rfind(HINT) {
            let end = card.text[start + 1..].find('\n').map_or(card.text.len(), |length| start + 1 + length);
            card.text.replace_range(start..end, "");
        }
        amended(&card, self.signed(outcome, by).trim_start(), |_| true)
    }

    fn answer_line(&self, question: &Question, part: usize) -> String {
        let values = question.values[part].as_deref().unwrap_or_default().join(", ");
        let shown =
            if question.parts()[part].secret { t!(self, "settled-secret") } else { plain(&values, 60) };
        format!("✅ {}{shown}", prefix(question, part))
    }
}

/// Tells the parts of a form apart, where there are several.
fn prefix(question: &Question, part: usize) -> String {
    if question.parts().len() > 1 { format!("Q{}: ", part + 1) } else { String::new() }
}

/// Whether `card` has the row of `part` or, for a part without one, its heading.
fn shows(card: &Body, question: &Question, part: usize) -> bool {
    let heading = format!("**{}", prefix(question, part));
    card.rows.iter().any(|row| part_of(row) == Some(part))
        || card.text.lines().any(|line| line.starts_with(&heading))
}

fn part_of(row: &Row) -> Option<usize> {
    let id = match &row.controls {
        Controls::Buttons { buttons } => &buttons.first()?.id,
        Controls::Menu { id, .. } => id,
    };
    if let Control::Ask { part, .. } = Control::parse(id)? { Some(part) } else { None }
}
