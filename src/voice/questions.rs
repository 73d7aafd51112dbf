//! Questions and approvals as cards, and those cards once they are answered.

use threadkeeper_actors::session::{Question, Session};
use threadkeeper_journal::*;

use super::{Control, EXCERPT, MENU_OPTIONS, ROW, Voice, amended, buttons, menu, t, time};
use crate::markdown::{code_block, inline_code, plain};

/// The options of an approval, by their number in a button's id.
pub const VERDICTS: [Answer; 3] = [Answer::AllowOnce {}, Answer::AllowAlways {}, Answer::Deny {}];

impl Voice {
    pub(super) fn question(&self, question: &Question, session: &Session) -> Vec<Body> {
        let person = session.turn().and_then(|turn| turn.author());
        let verdict = |option, key, tone| {
            (Control::Ask { question: question.id, part: 0, option: Some(option) }, t!(self, key), tone)
        };
        let hint = |key| {
            let expiry =
                question.expires.map(|at| format!(" {}", t!(self, "question-expires", time = time(at, 'R'))));
            format!("-# {}{}", t!(self, key), expiry.unwrap_or_default())
        };
        match &question.ask {
            Ask::Approval { action } => {
                let language = match action.class {
                    ActionClass::Command => "sh",
                    ActionClass::Edit => "diff",
                    _ => "",
                };
                let heading = t!(self, "approval", tool = inline_code(&action.name, EXCERPT));
                let text =
                    format!("{heading}\n{}\n{}", code_block(language, &action.detail), hint("approval-hint"));
                let always = action.offers_always.then(|| verdict(1, "button-always", Tone::Plain));
                let choices = [
                    Some(verdict(0, "button-allow", Tone::Primary)),
                    always,
                    Some(verdict(2, "button-deny", Tone::Danger)),
                ];
                self.card(&text, vec![buttons(choices.into_iter().flatten())], person)
            }
            Ask::Plan { plan } => {
                let choices = buttons([
                    verdict(0, "button-approve", Tone::Primary),
                    verdict(2, "button-reject", Tone::Plain),
                ]);
                let ask = format!("{}\n{}", t!(self, "plan"), hint("approval-hint"));
                [self.remark(plan), self.card(&ask, vec![choices], person)].concat()
            }
            Ask::Form { parts } => {
                let numbered: Vec<_> = parts.iter().enumerate().collect();
                let cards = numbered.chunks(ROW).enumerate().flat_map(|(index, group)| {
                    let texts = group.iter().map(|(number, part)| self.part_text(question, *number, part));
                    let text = texts.chain([hint("question-hint")]).collect::<Vec<_>>().join("\n");
                    let rows = group
                        .iter()
                        .filter_map(|(number, part)| self.part_row(question, *number, part))
                        .collect();
                    // However many cards it takes, it is one buzz.
                    let is_first = index == 0;
                    let bodies = self.card(&text, rows, person.filter(|_| is_first));
                    bodies.into_iter().map(move |body| Body { silent: body.silent || !is_first, ..body })
                });
                cards.collect()
            }
        }
    }

    fn part_text(&self, question: &Question, number: usize, part: &Part) -> String {
        let mut lines = vec![format!("**{}{}**", prefix(question, number), plain(&part.text, 1000))];
        for (option, number) in part.options.iter().zip(1..).take(MENU_OPTIONS) {
            let description = Some(plain(&option.description, 200)).filter(|text| !text.is_empty());
            let description = description.map(|text| format!(" — {text}")).unwrap_or_default();
            lines.push(format!("`{number}` {}{description}", plain(&option.label, 100)));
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
            Some(menu(control(None), &(prefix + &part.text), part.multiple, options))
        }
    }

    pub(super) fn part_answered(&self, card: &Body, question: &Question, part: usize) -> Option<Body> {
        let is_its_row = |row: &Row| part_of(row) == Some(part);
        // A part without options has no row, and its answer goes on whichever card carries its text.
        let is_here =
            card.rows.iter().any(is_its_row) || card.text.contains(&format!("**{}", prefix(question, part)));
        is_here.then(|| amended(card, &self.answer_line(question, part), is_its_row))
    }

    pub(super) fn settled(&self, card: &Body, question: &Question, answer: &Answer) -> String {
        let key = match answer {
            Answer::Filled { .. } => {
                let lines = (0..question.parts().len()).map(|part| self.answer_line(question, part));
                return lines
                    .filter(|line| !card.text.contains(line))
                    .take(ROW)
                    .collect::<Vec<_>>()
                    .join("\n");
            }
            Answer::AllowOnce {} => "settled-allowed",
            Answer::AllowAlways {} => "settled-always",
            Answer::Deny {} | Answer::Forbidden { .. } => "settled-denied",
            Answer::Expired {} => "settled-expired",
            Answer::Replaced {} => "settled-replaced",
            Answer::Cancelled {} | Answer::Unaskable {} => "settled-cancelled",
        };
        t!(self, key)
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

fn part_of(row: &Row) -> Option<usize> {
    let id = match &row.controls {
        Controls::Buttons { buttons } => &buttons.first()?.id,
        Controls::Menu { id, .. } => id,
    };
    if let Control::Ask { part, .. } = Control::parse(id)? { Some(part) } else { None }
}
