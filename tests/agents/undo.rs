//! Undo, redo, fork and adopt take an agent's own memory along.

use crate::trial::*;

run_on!(undo_redo_and_fork_take_files_and_conversation_together: codex, claude, pi, pi_one_shot, opencode);
run_on!(a_session_from_elsewhere_is_adopted: codex, claude, pi, opencode);
run_on!(an_agent_that_has_lost_the_place_gets_a_recap: codex, claude, pi);

fn two_turns(subject: Subject) -> Trial {
    let mut trial = subject.serving(UNASKED);
    trial.provide_repository();
    trial.open("First errand", [Step::shell("echo one > a"), Step::text("Wrote one.")]);
    trial.hears("Wrote one.");
    trial.send("Second errand", [Step::shell("echo two > a; touch b"), Step::text("Wrote two.")]);
    trial.hears("Turn 2 changed 2 files");
    trial
}

/// Which of the two turns the model is sent along with `prompt`.
fn remembered(trial: &Trial, prompt: &str) -> [bool; 2] {
    let request = json!(trial.follow_up(prompt).items()).to_string();
    [("First errand", "Wrote one."), ("Second errand", "Wrote two.")].map(|(asked, answered)| {
        assert_eq!(request.contains(asked), request.contains(answered), "{request}");
        request.contains(asked)
    })
}

fn undo_redo_and_fork_take_files_and_conversation_together(subject: Subject) {
    let mut trial = two_turns(subject);
    let (thread, is_native) = (trial.thread, !matches!(subject.agent, RealAgent::Opencode));
    // opencode keeps an id of its own in there.
    let repository = |trial: &Trial| trial.shell("find .git -type f ! -name opencode | sort | xargs cksum");
    let before = repository(&trial);
    trial.restart();
    trial.ask(thread, "/undo", if is_native { "memory is back" } else { "given a recap" });
    assert_eq!(trial.shell("cat a; ls"), "one\na\nkept.txt\n");
    trial.restart();
    trial.ask(thread, "/redo", "Redid turn 2");
    assert_eq!(
        (trial.shell("cat a b"), remembered(&trial, "After the redo")),
        ("two\n".into(), [true, true])
    );
    trial.ask(thread, "/undo 2", "Undid turns 2 to 3");
    assert_eq!(remembered(&trial, "After the undo"), [true, false]);
    assert_eq!(repository(&trial), before);

    trial.send("Second errand", [Step::shell("echo two > a"), Step::text("Wrote two.")]);
    trial.hears("Turn 5 changed");
    trial.thread = trial
        .ask(thread, "/fork 1", "Forked into")
        .content
        .split(['#', '>'])
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    trial.hears("from turn 1");
    trial.restart();
    assert_eq!(remembered(&trial, "In the fork"), [true, false]);
    trial.send("Look", [Step::shell("cat a > seen"), Step::text("Looked.")]);
    trial.hears("Looked.");
    assert_eq!(trial.read(&format!("data/worktrees/{}/default/seen", trial.thread)), "one\n");
    let recaps = trial
        .model
        .requests()
        .iter()
        .filter(|request| times_said(request, "The conversation so far") > 0)
        .count();
    assert_eq!(recaps == 0, is_native);
}

fn a_session_from_elsewhere_is_adopted(subject: Subject) {
    let mut trial = subject.serving(UNASKED);
    trial.provide_repository();
    trial.model.script("First errand", [Step::text("Wrote one.")]);
    trial.run_in_terminal(subject.agent, "First errand");
    trial.open("Hello", [Step::text("Hello there.")]);
    trial.hears("Hello there.");
    let list = trial.ask(trial.thread, "/adopt", "latest sessions").content;
    // The thread's own is the latest, where the agent lists that.
    trial.ask(trial.thread, &format!("/adopt {}", list.lines().count() - 1), "Conversation 2 goes on");
    assert_eq!(remembered(&trial, "Go on"), [true, false]);
}

fn an_agent_that_has_lost_the_place_gets_a_recap(subject: Subject) {
    let trial = two_turns(subject);
    trial.ask(trial.thread, "/undo", "memory is back");
    trial.shell("find ../home ../data/threads -name '*.jsonl' -delete; rm -f ../home/.codex/*.sqlite*");
    assert_eq!(remembered(&trial, "After the undo"), [true, false]);
    trial.hears("given a recap");
}
