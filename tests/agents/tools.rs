//! Each real agent finds our tools and uses them.

use crate::trial::*;

run_on!(uses_every_kind_of_tool: codex, claude, pi, opencode, codex_acp, claude_acp);
/// With approvals left at `ask`, which our own tools never need.
fn uses_every_kind_of_tool(subject: Subject) {
    let (mut rig, model) = serving(subject.agent, "");
    rig.write("work/report.txt", "all good");
    let reminder = json!({ "description": "the deploy", "prompt": "look at the deploy", "delay": "1s" });
    model.script(
        "set things up",
        [
            Step::tool(
                "ask_user",
                json!({ "questions": [{ "question": "Which colour?", "options": ["Red", "Blue"] }] }),
            ),
            Step::tool("send_file", json!({ "path": "report.txt" })),
            Step::tool("reminder_add", reminder),
            Step::text("all set"),
        ],
    );
    model.script("look at the deploy", [Step::text("the deploy is fine")]);

    let thread = rig.discord.mention(CHANNEL, "set things up");
    let question = rig.reply(thread, "Which colour?");
    rig.restart();
    rig.click(&question, "Blue");
    model.wait_for("the answer", |request| {
        request.contains("Which colour?\nBlue") || request.contains(r"Which colour?\nBlue")
    });

    assert_eq!(rig.reply(thread, "📎 `report.txt`").files[0].text(), "all good");
    model.wait_for("the reminder's id", |request| request.contains("Added reminder 1"));
    let done = rig.reply(thread, "all set");
    rig.reply_after(thread, done.id, "the deploy is fine");
    rig.wait_events(thread, "ReminderRemoved", 1);
}
