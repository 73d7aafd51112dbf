use super::*;

pub fn mode(name: &str) -> Request {
    Request::Change(Change::Mode(name.into()))
}

impl Story {
    #[track_caller]
    fn then_mode(&mut self, name: &str) -> &mut Self {
        assert_eq!(self.session.conversations.current().settings.mode, name);
        self
    }
}

#[test]
fn the_first_message_locks_a_conversation_to_its_group() {
    let locked = Refusal::ModeLocked { group: "build".into(), wanted: "compose".into() };
    given().when(mode("compose")).then_mode("compose");
    given()
        .writes("the task")
        .when(mode("compose"))
        .then_refused(locked)
        .when(mode("Plan"))
        .then_mode("plan");
}

#[test]
fn a_new_conversation_or_an_unlock_frees_the_choice_and_a_switch_brings_the_lock_back() {
    for frees in [new_conversation("one"), Request::Change(Change::Unlock)] {
        given().writes("the task").when(frees).when(mode("compose")).then_mode("compose");
    }
    let mut story = given();
    story.when(mode("compose")).writes("the task").when(new_conversation("one")).then_mode("build");
    story
        .when(Request::Change(Change::Switch(ConversationId(1))))
        .when(mode("build"))
        .then_refused(Refusal::ModeLocked { group: "compose".into(), wanted: "build".into() });
}

#[test]
fn an_approved_plan_leaves_the_read_only_mode_in_the_same_turn() {
    let mut story = given();
    story.when(mode("plan")).writes("the task").agent_starts().then_prompted("[mode: plan]\nthe task");
    story.agent_asks(Ask::Plan { plan: "Do it.".into() }).posts_arrive().writes("yes").then_mode("build");
    story.agent_asks(questions::approval(ActionClass::Edit, "edit")).then_told(&["Question"]);
}
