use super::*;

pub fn approval(class: ActionClass, name: &str) -> Ask {
    Ask::Approval {
        action: Action {
            class,
            name: name.into(),
            detail: String::new(),
            offers_always: false,
            files: vec!["a".into()],
            ..Action::default()
        },
    }
}

fn form(part: Part) -> Ask {
    Ask::Form { parts: vec![part] }
}

fn colours() -> Part {
    let option = |label: &str| PartOption { label: label.into(), ..PartOption::default() };
    Part { options: ["Red", "Dark blue", "1"].map(option).into(), ..Part::default() }
}

fn filled(values: &[&str]) -> Answer {
    Answer::Filled { values: vec![values.iter().map(|value| (*value).into()).collect()] }
}

impl Story {
    pub fn agent_asks(&mut self, ask: Ask) -> &mut Self {
        let request = Some(self.next_id().to_string());
        self.agent_signals(Signal::Asked { request, ask })
    }

    fn responds(&mut self, response: Response) -> &mut Self {
        self.when(Request::Respond { question: QuestionId(START.0), response, by: USER })
    }

    #[track_caller]
    fn then_agent_gets(&mut self, answer: Option<Answer>) -> &mut Self {
        assert_eq!(self.intent().answers.pop().map(|(_, answer)| answer), answer);
        self
    }
}

#[test]
fn approvals_are_granted_refused_or_asked_by_rule() {
    use ActionClass::*;
    let granted = || Some(Answer::AllowOnce {});
    let forbidden = |mode: &str| Some(Answer::Forbidden { mode: mode.into() });
    for (mode, approvals, class, name, answer) in [
        ("build", Approvals::Ask, Ours, "send_file", granted()),
        ("build", Approvals::Ask, Edit, "edit", None),
        ("build", Approvals::Edits, Edit, "edit", granted()),
        ("build", Approvals::Edits, Command, "bash", None),
        ("build", Approvals::All, Command, "bash", granted()),
        ("build", Approvals::All, Skill, "compose:review", forbidden("build")),
        ("plan", Approvals::All, Edit, "edit", forbidden("plan")),
        ("plan", Approvals::All, Command, "bash", forbidden("plan")),
        ("plan", Approvals::All, Other, "ExitPlanMode", granted()),
        ("compose", Approvals::All, Skill, "compose:review", granted()),
        ("compose", Approvals::All, Other, "EnterPlanMode", forbidden("compose")),
    ] {
        let mut story = given();
        story.when(modes::mode(mode)).when(Request::Change(Change::Approvals(approvals)));
        story.writes("the task").agent_starts().agent_asks(approval(class, name)).then_agent_gets(answer);
    }
}

#[test]
fn a_typed_answer_is_a_label_a_number_or_free_text() {
    for (multiple, text, values) in [
        (false, " dark BLUE ", &["Dark blue"][..]),
        (false, "2", &["Dark blue"]),
        (false, "1", &["1"]),
        (false, "4", &["4"]),
        (false, "red, 2", &["red, 2"]),
        (true, "red, dark blue", &["Red", "Dark blue"]),
        (true, "2 3", &["Dark blue", "1"]),
        (true, "red or green", &["red or green"]),
    ] {
        let mut story = given_a_running_turn();
        story.agent_asks(form(Part { multiple, ..colours() })).posts_arrive();
        story.writes(text).then_agent_gets(Some(filled(values))).then_queue(&[]);
    }
}

#[test]
fn only_a_plain_yes_that_follows_its_card_grants_an_approval() {
    let mut story = given_a_running_turn();
    let crossed = story.agent_asks(approval(ActionClass::Command, "bash")).message("yes");
    story.posts_arrive().when(Request::Message(crossed)).writes("yes, but").then_agent_gets(None);
    story.then_queue(&[("yes", Standing::Waiting), ("yes, but", Standing::Waiting)]);
    story.writes("yes").then_agent_gets(Some(Answer::AllowOnce {}));
}

#[test]
fn the_first_valid_click_is_the_answer() {
    let click = |chosen: &[usize]| Response::Options { part: 0, chosen: chosen.into() };
    let mut story = given_a_running_turn();
    story.agent_asks(form(colours()));
    for wrong in [click(&[]), click(&[3]), click(&[0, 1]), Response::Verdict(Answer::AllowOnce {})] {
        story.responds(wrong).then_refused(Refusal::NoSuchOption);
    }
    story.responds(click(&[0])).responds(click(&[1])).then_refused(Refusal::Stale);
    story.then_agent_gets(Some(filled(&["Red"])));
}

#[test]
fn a_secret_reaches_the_agent_and_is_in_no_event() {
    let mut story = given_a_running_turn();
    story.agent_asks(form(Part { secret: true, ..Part::default() }));
    story
        .responds(Response::Text { part: 0, text: "hunter2".into() })
        .then_agent_gets(Some(filled(&["hunter2"])));
    assert!(!format!("{:?}", (story.events(), &story.session, &story.secrets)).contains("hunter2"));

    story.secrets.clear();
    story.then_agent_gets(Some(Answer::Cancelled {}));
}

#[test]
fn a_question_expires_after_fifteen_minutes_and_an_approval_never() {
    let mut story = given_a_running_turn();
    story
        .agent_asks(form(colours()))
        .after(899)
        .then_nothing()
        .after(1)
        .then_agent_gets(Some(Answer::Expired {}));
    story.agent_asks(approval(ActionClass::Command, "bash")).after(1_000_000).then_nothing();
    story.hears(AgentNews::Silent).then_nothing();
}

#[test]
fn a_question_is_settled_by_a_newer_one_by_a_stop_or_for_being_empty() {
    let mut story = given_a_running_turn();
    story.agent_asks(form(colours())).agent_asks(form(colours())).then_agent_gets(Some(Answer::Replaced {}));
    story
        .agent_asks(Ask::Form { parts: Vec::new() })
        .then_told(&["Unshown"])
        .then_agent_gets(Some(Answer::Unaskable {}));
    story.stops().then_agent_gets(Some(Answer::Cancelled {}));
}

#[test]
fn what_is_too_large_to_show_whole_is_put_to_nobody_and_not_kept() {
    let mut story = given_a_running_turn();
    let command = |class| {
        let detail = " ".repeat(1 << 20) + "; rm -r ~";
        Ask::Approval {
            action: Action { class, name: "bash".into(), detail, offers_always: false, ..Action::default() },
        }
    };
    for ask in [
        Ask::Form { parts: vec![colours(); 26] },
        form(Part { options: vec![PartOption::default(); 100_000], ..colours() }),
        Ask::Plan { plan: "x".repeat(2 << 20) },
        command(ActionClass::Command),
    ] {
        story.agent_asks(ask).then_told(&["Unshown"]).then_agent_gets(Some(Answer::Unaskable {}));
    }
    story.agent_asks(command(ActionClass::Ours)).then_agent_gets(Some(Answer::AllowOnce {}));
    assert!(format!("{:?}", story.session).len() < 1 << 16);
}

/// A turn that has asked a question, and goes on without its answer.
fn given_an_aside() -> Story {
    let mut story = given_a_running_turn();
    let ask = form(Part { text: "Which colour?".into(), ..colours() });
    story.agent_signals(Signal::Asked { request: None, ask }).posts_arrive();
    story
}

#[test]
fn an_aside_ends_with_a_stop() {
    let mut story = given_an_aside();
    story.stops().turn_ends(Outcome::Stopped {}, "").writes("do this").then_prompted("do this");
}

#[test]
fn an_aside_is_answered_only_in_the_conversation_that_asked_it() {
    let mut story = given_an_aside();
    story.when(new_conversation("two")).writes("do this");
    story.responds(Response::Options { part: 0, chosen: vec![0] });
    let answer = "[Answers to your questions]\n> Which colour?\nRed";
    story.then_queue(&[("do this", Standing::Waiting), (answer, Standing::Waiting)]);
    assert_eq!(story.session.queue.entries[1].entry.conversation, ConversationId(1));
}

#[test]
fn that_an_aside_expired_is_told_once_with_the_next_prompt() {
    let mut story = given_an_aside();
    story.turn_completes().after(900).then_queue(&[]).writes("go on");
    story.then_prompted("[Nobody answered in time]\n> Which colour?\n\ngo on");
    story.turn_completes().writes("more").then_prompted("more");
}
