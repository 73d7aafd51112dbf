//! Modes, their lock, and how much is asked.

use super::*;

const MODES: &str = "
[modes]
audit = { instructions = 'Look for faults.' }
review = { group = 'build', read_only = true }
";

fn uses(tool: &str, input: &str) -> String {
    format!(r#"@permit {{"title":"{tool}","kind":"other","rawInput":{{"name":"{input}"}}}}"#)
}

#[test]
fn the_first_message_locks_the_group_through_a_kill_and_new_frees_it() {
    let mut rig = Rig::serving(MODES);
    let thread = rig.discord.mention(CHANNEL, "/mode audit");
    rig.reply(thread, "now `audit`");
    rig.ask(thread, "/mode PLAN", "now `plan`");
    rig.ask(thread, "look", "echo: [mode: plan]\nlook");
    rig.restart();
    let cases = [
        ("/mode compose", "cannot switch to compose. `/new` starts one that can"),
        ("/mode audit", "Choices: `build`, `plan`, `review`"),
        ("/mode yolo", "no such mode. Choices: `build`, `plan`, `compose`, `audit`, `review`"),
        ("/mode", "Choices: `build`, `plan`, `review`\n-# This conversation is locked"),
    ];
    assert_refused(&rig, thread, &cases);
    for next in ["review", "build", "plan"] {
        rig.ask(thread, "/mode next", &format!("now `{next}`"));
    }
    rig.ask(thread, "@recall", "look |");

    rig.ask(thread, "/new", "build mode");
    pick(&rig, &rig.ask(thread, "/mode", "`compose`"), "audit");
    rig.reply_after(thread, rig.discord.say(thread, "/status"), "Mode: `audit`");
    rig.ask(thread, "again", "[mode: audit]");
    assert!(rig.agent_calls("session/prompt").pop().unwrap().to_string().contains("Look for faults."));
    assert_refused(&rig, thread, &[("/mode next", "no other mode")]);
}

#[test]
fn unlocking_and_approving_everything_are_for_admins() {
    let (mut rig, thread) = talking(TWO_PEOPLE);
    let friend = rig.discord.acting_as(FRIEND);
    for command in ["/unlock", "/approvals all", "/config reload"] {
        rig.reply_after(thread, friend.say(thread, command), "Only an admin");
    }
    friend.slash(thread, "approvals", &[("level", "all")]).wait_reply("Only an admin");
    rig.reply_after(thread, friend.say(thread, "/approvals edits"), "now `edits`");
    rig.ask(thread, "/mode compose", "is locked");

    rig.ask(thread, "/unlock", "Unlocked");
    rig.restart();
    rig.ask(thread, "/mode compose", "now `compose`");
    rig.ask(thread, "locks again", "echo:");
    rig.ask(thread, "/mode build", "locked to the compose modes");
}

#[test]
fn approvals_decide_what_is_asked() {
    let (mut rig, thread) = talking("");
    assert_refused(&rig, thread, &[("/approvals some", "ask|edits|all"), ("/approvals", "Approvals: `ask`")]);
    rig.ask(thread, "@edit a", "Allow");
    rig.ask(thread, "no", "decision: reject_once");

    rig.ask(thread, "/approvals edits", "now `edits`");
    rig.restart();
    rig.ask(thread, "@edit b", "decision: allow_once");
    rig.ask(thread, "@approve touch c", "Allow");
    rig.ask(thread, "no", "decision: reject_once");

    rig.ask(thread, "/approvals all", "now `all`");
    rig.ask(thread, "@approve touch d", "decision: allow_once");
    assert_eq!(
        ["a", "b", "c", "d"].map(|file| rig.path("work").join(file).exists()),
        [false, true, false, true]
    );
}

#[test]
fn a_modes_rules_hold_at_approval_time_whatever_is_approved() {
    let (rig, thread) = talking(&format!("agents.scripted.approvals = 'all'{MODES}"));
    let (skill, plan_tool) = (uses("Skill", "compose:review"), uses("ExitPlanMode", ""));
    for (mode, allowed, denied) in [
        ("build", vec![&*plan_tool], vec![&*skill]),
        ("plan", vec![&plan_tool], vec![&skill, "@edit x", "@approve touch x"]),
        ("compose", vec![&skill], vec![&plan_tool]),
        ("audit", vec![&uses("Skill", "deploy")], vec![&skill, &plan_tool]),
    ] {
        rig.say_each(thread, &["/new", &format!("/mode {mode}")]);
        for step in allowed {
            assert!(rig.ask(thread, step, "decision:").content.contains("allow_once"), "{mode}: {step}");
        }
        for step in denied {
            let asked = rig.discord.say(thread, step);
            assert!(rig.reply_after(thread, asked, "decision:").content.contains("reject"), "{mode}: {step}");
            rig.reply_after(thread, asked, &format!("Denied by the mode {mode}"));
        }
    }
    assert!(!rig.path("work/x").exists());
}

#[test]
fn a_level_applies_at_once_and_lowering_it_stops_an_agent_that_asks_nobody() {
    let (rig, thread) = talking("");
    let card = rig.ask(thread, "@approve touch a\n@approve touch b\n@say both", "touch a");
    rig.ask(thread, "/approvals all", "both");
    assert!(rig.wait_retired(&card).content.contains("Allowed") && rig.path("work/b").exists());

    rig.discord.say(thread, "@wait never");
    rig.wait_events(thread, "ToolStarted", 3);
    rig.ask(thread, "/approvals ask", "started to ask less");
    rig.ask(thread, "@approve touch c", "Allow");
}

#[test]
fn an_approved_plan_leaves_plan_mode_and_a_rejected_one_does_not() {
    let (mut rig, thread) = talking("agents.scripted.approvals = 'edits'");
    let proposal = r#"@permit {"title":"Ready?","kind":"switch_mode","rawInput":{"plan":"1. Write **x**"}}"#;
    rig.ask(thread, "/mode plan", "now `plan`");
    for (button, mode, is_written) in [("Keep planning", "plan", false), ("Approve", "build", true)] {
        let asked = rig.discord.say(thread, &format!("{proposal}\n@edit x"));
        assert!(!rig.reply_after(thread, asked, "1. Write **x**").notified);
        rig.click(&rig.reply_after(thread, asked, "Go ahead with this plan?"), button);
        rig.reply_after(thread, asked, "decision:");
        rig.restart();
        rig.ask(thread, "/status", &format!("Mode: `{mode}`"));
        rig.ask(thread, "@edit x", "decision:");
        assert_eq!(rig.path("work/x").exists(), is_written);
    }
}

#[test]
fn what_a_read_only_mode_grants_does_not_outlast_an_approved_plan() {
    let (mut rig, thread) = talking("modes.plan.approvals = 'all'");
    rig.ask(thread, "/mode plan", "now `plan`");
    let proposal = r#"@permit {"title":"Ready?","kind":"switch_mode","rawInput":{"plan":"Do it"}}"#;
    let plan = rig.ask(thread, &format!("{proposal}\n@approve touch x"), "Go ahead with this plan?");
    rig.click(&plan, "Approve");
    rig.wait_events(thread, "QuestionAsked", 2);
    rig.restart();
    assert!(rig.ask(thread, "/status", "Mode: `build`").content.contains("Approvals: `ask`"));
    rig.click(&rig.reply(thread, "touch x"), "Deny");
    rig.reply(thread, "decision: reject_once");
}
