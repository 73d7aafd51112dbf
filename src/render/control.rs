//! The ids of buttons and menus. A click is input like any other, so they are parsed strictly.

use std::fmt;

use threadkeeper_journal::{Choice, JobId, QuestionId, ReminderId, TurnId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Pause(TurnId, Choice),
    Held(Choice),
    /// With an option it is a button. Without, it is a menu, or leads to a modal.
    Ask {
        question: QuestionId,
        part: usize,
        option: Option<usize>,
    },
    Reminder(ReminderId, ReminderButton),
    /// A menu whose value is the argument of this command.
    Pick(&'static str),
    /// Runs the turn that waits for that job's working tree.
    Tree(JobId),
    Proposal(JobId, Choice),
    Diff(TurnId),
    Undo(TurnId),
    Worktree,
    Stop(TurnId),
    LiftBudget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReminderButton {
    Pause,
    Resume,
    Remove,
}

const CHOICES: [(Choice, &str); 3] =
    [(Choice::Continue, "continue"), (Choice::Retry, "retry"), (Choice::Skip, "skip")];
const REMINDER_BUTTONS: [(ReminderButton, &str); 3] = [
    (ReminderButton::Pause, "pause"),
    (ReminderButton::Resume, "resume"),
    (ReminderButton::Remove, "remove"),
];
const PICKS: [&str; 8] = ["adopt", "agent", "approvals", "mode", "model", "provider", "reasoning", "switch"];

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn name<T: PartialEq>(table: &[(T, &'static str)], value: &T) -> &'static str {
            table.iter().find(|(candidate, _)| candidate == value).map_or("", |(_, name)| name)
        }
        match self {
            Self::Pause(turn, choice) => write!(f, "tk:pause:{turn}:{}", name(&CHOICES, choice)),
            Self::Held(choice) => write!(f, "tk:held:{}", name(&CHOICES, choice)),
            Self::Ask { question, part, option: None } => write!(f, "tk:ask:{question}:q{part}"),
            Self::Ask { question, part, option: Some(option) } => {
                write!(f, "tk:ask:{question}:q{part}:o{option}")
            }
            Self::Reminder(id, button) => write!(f, "tk:reminder:{id}:{}", name(&REMINDER_BUTTONS, button)),
            Self::Pick(command) => write!(f, "tk:pick:{command}"),
            Self::Tree(job) => write!(f, "tk:tree:{job}"),
            Self::Proposal(job, choice) => write!(f, "tk:proposal:{job}:{}", name(&CHOICES, choice)),
            Self::Diff(turn) => write!(f, "tk:diff:{turn}"),
            Self::Undo(turn) => write!(f, "tk:undo:{turn}"),
            Self::Worktree => write!(f, "tk:worktree"),
            Self::Stop(turn) => write!(f, "tk:stop:{turn}"),
            Self::LiftBudget => write!(f, "tk:budget"),
        }
    }
}

impl Control {
    /// The command that it stands for, if it does, given what was `picked` from it.
    pub fn command(self, picked: &str) -> Option<String> {
        match self {
            Self::Pick(command) => Some(format!("/{command} \"{picked}\"")),
            Self::Diff(turn) => Some(format!("/diff turn {turn}")),
            Self::Undo(turn) => Some(format!("/undo turn {turn}")),
            Self::Worktree => Some("/worktree".into()),
            Self::Stop(turn) => Some(format!("/stop turn {turn}")),
            Self::LiftBudget => Some("/usage allow".into()),
            Self::Pause(..)
            | Self::Held(_)
            | Self::Ask { .. }
            | Self::Reminder(..)
            | Self::Tree(_)
            | Self::Proposal(..) => None,
        }
    }

    pub fn parse(id: &str) -> Option<Self> {
        fn named<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
            table.iter().find(|(_, candidate)| *candidate == name).map(|(value, _)| *value)
        }
        let index = |segment: &str, prefix| segment.strip_prefix(prefix)?.parse().ok();
        let control = match id.split(':').collect::<Vec<_>>()[..] {
            ["tk", "pause", turn, choice] => Self::Pause(turn.parse().ok()?, named(&CHOICES, choice)?),
            ["tk", "held", choice] => Self::Held(named(&CHOICES, choice)?),
            ["tk", "ask", question, part] => {
                Self::Ask { question: question.parse().ok()?, part: index(part, 'q')?, option: None }
            }
            ["tk", "ask", question, part, option] => Self::Ask {
                question: question.parse().ok()?,
                part: index(part, 'q')?,
                option: Some(index(option, 'o')?),
            },
            ["tk", "reminder", id, button] => {
                Self::Reminder(id.parse().ok()?, named(&REMINDER_BUTTONS, button)?)
            }
            ["tk", "pick", command] => Self::Pick(PICKS.into_iter().find(|pick| *pick == command)?),
            ["tk", "tree", job] => Self::Tree(job.parse().ok()?),
            ["tk", "proposal", job, choice] => Self::Proposal(job.parse().ok()?, named(&CHOICES, choice)?),
            ["tk", "diff", turn] => Self::Diff(turn.parse().ok()?),
            ["tk", "undo", turn] => Self::Undo(turn.parse().ok()?),
            ["tk", "worktree"] => Self::Worktree,
            ["tk", "stop", turn] => Self::Stop(turn.parse().ok()?),
            ["tk", "budget"] => Self::LiftBudget,
            _ => return None,
        };
        // This leaves each control one spelling: no `+1`, no `01`.
        (control.to_string() == id).then_some(control)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_we_write_is_read_back() {
        let option = Control::Ask { question: QuestionId(17), part: 1, option: Some(2) };
        assert_eq!(Control::parse("tk:ask:17:q1:o2"), Some(option));
        assert_eq!(Control::parse("tk:pause:3:retry"), Some(Control::Pause(TurnId(3), Choice::Retry)));
        let near_misses = [
            "tk:ask:17",
            "tk:ask:17:q",
            "tk:ask:17:q1:",
            "tk:ask:17:q01",
            "tk:ask:17:q+1",
            "tk:ask:17:o1:q2",
            "tk:ask:17:q1:o2:x",
            "xtk:ask:17:q1",
            "tk:ask::q1",
            "tk:pause:3:",
            "tk:pick:config",
            "",
        ];
        for id in near_misses {
            assert_eq!(Control::parse(id), None, "{id}");
        }
    }
}
