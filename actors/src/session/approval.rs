//! Which requests need no person: what a mode forbids, what a level or a rule allows, and what cannot be shown.

use threadkeeper_journal::*;

use super::report::MAX_TITLE_CHARS;
use super::{Draft, Notice};

const MAX_PARTS: usize = 25;
/// Of a form, a plan or what is to be approved.
const MAX_BYTES: usize = 1 << 20;

impl Draft<'_> {
    /// The answer to `action`, unless it takes a person.
    pub(super) fn verdict_on(&self, action: &Action) -> Option<Answer> {
        let agent = self.session.agent()?;
        let settings = self.session.turn().map_or(&agent.settings, |turn| &turn.settings);
        let granted_from = match action.class {
            ActionClass::Ours => Approvals::Ask,
            ActionClass::Edit | ActionClass::Read if !action.files.is_empty() && !action.sensitive => {
                Approvals::Edits
            }
            ActionClass::Edit
            | ActionClass::Read
            | ActionClass::Command
            | ActionClass::Skill
            | ActionClass::Mcp
            | ActionClass::Other => Approvals::All,
        };
        let allowed = &self.session.conversations.get(agent.conversation).allowed;
        if self.cx.policy.modes.get_or_strict(&settings.mode).forbids(action) {
            Some(Answer::Forbidden { mode: settings.mode.clone() })
        } else {
            let is_granted = settings.approvals >= granted_from
                || (action.offers_always && allowed.contains(&action.rule()));
            is_granted.then_some(Answer::AllowOnce {})
        }
    }

    /// The rule stays with us, and the agent is told yes each time. Its own idea of "always" may be far wider.
    pub(super) fn always_allow(&mut self, conversation: ConversationId, action: &Action) {
        self.emit(Event::AlwaysAllowed { conversation, rule: action.rule() });
        self.allow_what_is_now_granted();
    }

    /// Brings the current conversation's new level of approvals into force.
    pub(super) fn apply_approvals(&mut self) {
        let conversations = &self.session.conversations;
        let level = conversations.current().settings.approvals;
        let agent = self.session.agent().filter(|agent| agent.conversation == conversations.current_id);
        if let Some(agent) = agent.filter(|agent| level < agent.settings.approvals) {
            // Such an agent decides by itself, so that it can go on while the bridge is down.
            let asks_nobody = agent.settings.approvals == Approvals::All || agent.can().one_shot;
            match self.session.turn() {
                None => self.dismiss(Dismissal::Replaced),
                Some(_) if asks_nobody => self.request_stop(StopReason::Approvals),
                Some(_) => {}
            }
        }
        self.allow_what_is_now_granted();
    }

    fn allow_what_is_now_granted(&mut self) {
        let is_granted = |ask: &Ask| matches!(ask, Ask::Approval { action } if self.verdict_on(action) == Some(Answer::AllowOnce {}));
        let open = self.session.questions.open.iter();
        let granted: Vec<_> =
            open.filter(|question| is_granted(&question.ask)).map(|question| question.id).collect();
        granted.into_iter().for_each(|id| self.settle(id, Answer::AllowOnce {}, None));
    }

    /// The chat service has refused `post`, or its files. If that was part of a question, nobody may answer the rest.
    pub(super) fn deny_if_shown_by(&mut self, post: PostId) -> bool {
        let Some(question) = self.session.questions.open.iter().find(|it| it.posts.contains(&post)) else {
            return false;
        };
        let (id, what) = (question.id, subject(&question.ask).to_owned());
        self.settle(id, Answer::Unaskable {}, None);
        self.tell_unshown(&what);
        true
    }

    pub(super) fn tell_unshown(&mut self, what: &str) {
        self.tell_unless_flooded(&Notice::Unshown { what });
    }
}

/// The tool that `ask` is about, if it is about one.
pub(super) fn subject(ask: &Ask) -> &str {
    match ask {
        Ask::Approval { action } => &action.name,
        Ask::Plan { .. } | Ask::Form { .. } | Ask::Trust { .. } => "",
    }
}

/// Drops the body of an ask that is too large to keep, and says whether it did.
pub(super) fn hollow_if_huge(ask: &mut Ask) -> bool {
    let option_size = |it: &PartOption| size_of::<PartOption>() + it.label.len() + it.description.len();
    let size = |part: &Part| part.text.len() + part.options.iter().map(option_size).sum::<usize>();
    let action_size = |action: &Action| {
        let paths = action.files.iter().chain(&action.dir).map(|path| path.as_os_str().len());
        action.name.len() + action.detail.len() + action.options.len() + paths.sum::<usize>()
    };
    match ask {
        Ask::Approval { action } if action_size(action) > MAX_BYTES => {
            let name = action.name.chars().take(MAX_TITLE_CHARS).collect();
            *action = Action { class: action.class, name, ..Action::default() };
        }
        Ask::Plan { plan } if plan.len() > MAX_BYTES => *plan = String::new(),
        Ask::Form { parts }
            if parts.len() > MAX_PARTS || parts.iter().map(size).sum::<usize>() > MAX_BYTES =>
        {
            *parts = Vec::new();
        }
        Ask::Approval { .. } | Ask::Plan { .. } | Ask::Form { .. } | Ask::Trust { .. } => return false,
    }
    true
}
