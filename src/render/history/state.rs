//! A thread's state at one point of its history, and what its actor had to do about it.

use jiff::tz::TimeZone;
use threadkeeper_actors::session::{Effect, Guard, ReminderStatus, Session, Standing, Turn};
use threadkeeper_journal::Outgoing;

use super::narrator::{excerpt, question, setup, words};
use crate::render::plain::{count, fit, local};

/// How many lines each list gets. The page repeats them for every event.
const LISTED: usize = 6;

/// Each heading that has anything under it, with its lines.
pub fn facts(session: &Session, zone: &TimeZone) -> Vec<(&'static str, Vec<String>)> {
    let conversations = &session.conversations;
    let conversation = (!conversations.all.is_empty())
        .then(|| format!("{}: {}", conversations.current_id, setup(&conversations.current().settings)));
    let agent = session.agent().map(|agent| {
        let condition = match (agent.dismissed, &agent.handshake) {
            (Some(why), _) => format!("being ended ({})", words(&why)),
            _ if !agent.attached => "not heard from since the restart".into(),
            (None, None) => "starting".into(),
            (None, Some(_)) => "ready".into(),
        };
        format!("under keeper {}, {condition}", agent.keeper)
    });
    let tools = session.turn().into_iter().flat_map(|turn| &turn.tools).filter(|tool| tool.ok.is_none());
    let queue = session.queue.entries.iter().map(|queued| match queued.standing {
        Standing::Waiting => excerpt(&queued.entry),
        Standing::Steering => format!("{}, offered to the turn", excerpt(&queued.entry)),
        Standing::Held(why) => format!("{}, held ({})", excerpt(&queued.entry), words(&why)),
    });
    let reminders = session.reminders.all.values().map(|reminder| {
        let status = match &reminder.status {
            ReminderStatus::Armed => local(reminder.due, zone, "due %F %T"),
            ReminderStatus::Fired => "running".into(),
            ReminderStatus::Paused(why) => format!("paused ({})", words(why)),
        };
        format!("{}: {}, {status}", reminder.id, fit(&reminder.spec.description, 60))
    });
    let undelivered = Some(session.outbox.undelivered()).filter(|posts| *posts > 0);
    let due = session.due(&[]).into_iter().map(|effect| due(&effect, zone));
    let mut facts = vec![
        ("State", list([words(&session.state())])),
        ("Conversation", list(conversation)),
        ("Agent", list(agent)),
        ("Turn", list(session.turn().map(turn))),
        ("Open tools", list(tools.map(|tool| fit(&tool.title, 80)))),
        ("Questions", list(session.questions.open.iter().map(|open| fit(&question(&open.ask), 80)))),
        ("Queue", list(queue)),
        ("Reminders", list(reminders)),
        ("Undelivered", list(undelivered.map(|posts| count(posts, "post")))),
        ("Due", Some(list(due)).filter(|due| !due.is_empty()).unwrap_or(vec!["nothing".into()])),
    ];
    facts.retain(|(_, lines)| !lines.is_empty());
    facts
}

fn list(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut listed: Vec<_> = lines.by_ref().take(LISTED).collect();
    listed.extend(Some(lines.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    listed
}

fn turn(turn: &Turn) -> String {
    let guard = match turn.guard {
        Guard::Running if turn.stop.is_some() => "stopping",
        Guard::Running => "running",
        Guard::Unconfirmed => "waits for evidence from its keeper",
        Guard::Interrupted => "waits for a person's decision",
    };
    format!("{} {guard}, {} done: {}", turn.id, count(turn.tools_finished, "tool"), excerpt(&turn.entry))
}

fn due(effect: &Effect, zone: &TimeZone) -> String {
    match effect {
        Effect::Drive { keeper, intent, .. } => match &intent.turn {
            Some(turn) if turn.cancel => format!("cancel turn {} through keeper {keeper}", turn.id),
            Some(turn) => format!("run turn {} through keeper {keeper}", turn.id),
            None => format!("have keeper {keeper} attached"),
        },
        Effect::End { keeper } => format!("end keeper {keeper}"),
        Effect::Deliver(delivery) => match &delivery.item {
            Outgoing::Message { body, .. } => {
                format!("deliver post {}: “{}”", delivery.post, fit(&body.text, 60))
            }
            _ => format!("deliver post {}", delivery.post),
        },
        Effect::Work(open) => super::narrator::words(&open.job),
        Effect::Wake { at } => local(*at, zone, "wake at %F %T"),
    }
}

/// What `--json` calls each effect that is due.
pub fn due_names(session: &Session) -> Vec<&'static str> {
    let name = |effect| match effect {
        Effect::Drive { .. } => "drive",
        Effect::End { .. } => "end",
        Effect::Deliver(_) => "deliver",
        Effect::Work(_) => "work",
        Effect::Wake { .. } => "wake",
    };
    session.due(&[]).into_iter().map(name).collect()
}
