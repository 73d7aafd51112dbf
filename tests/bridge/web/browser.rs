//! The console in real headless Chromium. `scripts/test-browser` runs these.

use super::*;

const BEFORE: &str = "// Prices are in cents.\nexport function total(items) {\n  let sum = 0;\n  for (const item of items) sum += item.price;\n  return sum;\n}\n";
const AFTER: &str = "// Prices are in cents.\nexport function total(items, discount = 0) {\n  let sum = 0;\n  for (const item of items) sum += item.price * item.count;\n  if (discount > 1) throw new RangeError(\"a discount is a share\");\n  return Math.round(sum * (1 - discount));\n}\n";

impl Browser {
    #[track_caller]
    fn wait_sent(&self) {
        wait_until("the draft to go", || {
            (self.eval("document.querySelector('.composer textarea').value") == "").then_some(())
        });
    }

    fn look(&self, name: &str) {
        self.screenshot(&format!("console-{}-{name}", self.eval("innerWidth")));
        self.assert_sound();
        let unnamed = "[...document.querySelectorAll('a, button, input:not([type=hidden]), select, textarea')]
            .filter(it => !(it.textContent.trim() || it.ariaLabel || it.labels?.length || it.querySelector('[alt]'))).map(it => it.outerHTML)";
        assert_eq!(self.eval(unnamed), serde_json::json!([]), "a screen reader has no name for these");
    }
}

fn serve(rig: &mut Rig) {
    rig.spawn(rig.command(&["serve"]));
}

fn a_task_goes_from_a_new_thread_to_a_merge(scheme: &str, width: u32) {
    let mut rig = without_discord("projects = [{ worktree = true }]");
    rig.write("work/cart.js", BEFORE);
    rig.write("agent/cart.js", AFTER);
    rig.provide_repository();
    serve(&mut rig);
    let browser = Browser::signed_in(&rig, scheme, width);
    browser.look("empty");

    let usage = r#"{"stopReason":"end_turn","usage":{"inputTokens":41200,"outputTokens":9100}}"#;
    browser.send(&format!("Add discounts to the cart\n@approve cp ../../../../agent/cart.js .\n@say . **Discounts** work, and `total` counts quantities.\n@result {usage}"));
    browser.wait_for("#state", "waiting for an answer");
    browser.look("approval");
    browser.press("nav a", "Board");
    browser.wait_for("h2", "Waiting for an answer");
    browser.look("board");
    browser.press("#board a", "Add discounts");
    browser.type_into("h1 ~ footer:has(#seen) textarea", "a draft");

    rig.kill();
    browser.wait_for("#connection", "connection is lost");
    browser.press("button", "Allow once");
    browser.wait_for("#private", "Not confirmed yet");
    browser.look("offline");
    serve(&mut rig);
    browser.wait_for(".answer", "changed 1 file");
    assert_eq!(
        (browser.visible("#connection"), browser.visible("#private")),
        (vec![String::new()], vec![String::new()])
    );
    browser.press(".tools summary", "1 tool call");
    browser.wait_for(".tools li", "cp ../");
    browser.look("answer");

    browser.press(".answer a", "Diff");
    browser.press(".line.added", "RangeError");
    browser.type_into("dialog textarea", "Refuse a negative one too\n@sh echo '// later' >> cart.js");
    browser.look("comment");
    browser.press("dialog button", "Add");
    browser.eval("location.reload()");
    browser.wait_for(".noted", "RangeError");
    browser.look("review");
    browser.press(".composer button", "Send to the agent");
    browser.wait_for(".answer", "Turn 2 changed");
    assert!(rig.prompts()[1].contains(
        "cart.js:5\n> if (discount > 1) throw new RangeError(\"a discount is a share\");\nRefuse a negative"
    ));
    assert_eq!(browser.eval("document.querySelector('textarea').value"), "a draft");
    browser.eval("document.querySelector('textarea').value = ''");

    browser.press(".answer button", "Undo");
    browser.wait_for("#items li", "Undid turn 2");
    browser.send("/merge");
    browser.press(".card button", "Merge");
    browser.wait_for("#items li", "Merged");
    browser.look("merged");
    assert_eq!((rig.read("work/cart.js"), rig.prompts().len()), (AFTER.into(), 2));

    browser.send("/model");
    browser.wait_for("#private label", "large");
    browser.look("private");
    browser.press(".said a", "trace");
    browser.wait_for("h1", "What became");
    browser.look("why");
    browser.press("nav a", "Timeline");
    browser.wait_for(".timeline", "Turn 1 started");
    browser.look("timeline");
    browser.press("nav a", "Board");
    browser.press("nav a", "Usage");
    browser.wait_for(".total", "41.2k");
    browser.look("usage");
    browser.press("nav a", "Board");
    browser.type_into("[type=search]", "discounts\n");
    browser.wait_for("mark", "");
    browser.look("search");
    browser.press("button", "Sign out");
    browser.wait_for("#reply", "not signed in");
    browser.look("signed-out");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-browser"]
fn on_a_phone() {
    a_task_goes_from_a_new_thread_to_a_merge("light", 390);
}

#[test]
#[ignore = "needs Chromium: run scripts/test-browser"]
fn on_a_desktop() {
    a_task_goes_from_a_new_thread_to_a_merge("dark", 1200);
}

#[test]
#[ignore = "needs Chromium: run scripts/test-browser"]
fn an_open_page_takes_files_steers_stops_and_answers_and_misses_nothing_of_a_crash() {
    let mut rig = Rig::serving(&config(""));
    let (thread, browser) = (rig.thread("hello"), Browser::signed_in(&rig, "dark", 390));
    rig.thread("another");
    browser.wait_for("#board a", "another");
    browser.press("#board a", "hello");
    browser.type_into(
        "footer:has(#seen) [type=file]",
        concat!(env!("CARGO_MANIFEST_DIR"), "/docs/images/replay.png"),
    );
    browser.type_into("textarea", "@say So far, so good.\n@wait go");
    browser.eval("[1, 2].forEach(() => document.querySelector('.composer .primary').click())");
    browser.wait_sent();
    browser.wait_for("#preview", "So far");
    wait_until("the picture", || {
        browser.eval("document.querySelector('.said img').naturalWidth").as_u64().filter(|width| *width > 0)
    });
    browser.look("running");
    browser.type_into("textarea", "to the left");
    browser.press("#steer", "");
    assert_eq!(
        wait_until("the steer", || rig.agent_calls("_session/steering").pop())["prompt"][0]["text"],
        "[From \"owner\"]\nto the left"
    );
    browser.press("#stop button", "Stop");
    browser.wait_for(".answer", "Stopped");
    browser.press(".card button", "Skip");
    rig.wait_state(thread, "idle");

    browser.type_into("footer:has(#seen) [type=file]", &rig.path("config.toml").display().to_string());
    browser.type_into("textarea", "see the file");
    browser.open(&format!("{}#key=forged", browser.eval("location.href").as_str().unwrap()));
    browser.eval("location.reload()");
    browser.wait_for("#private", "Attach these again: config.toml");

    rig.kill();
    rig.discord
        .say(thread, r#"@ask {"colour": {"type": "string", "title": "Which?", "enum": ["Red", "Blue"]}}"#);
    rig.start();
    browser.press(".card button", "Blue");
    rig.reply(thread, "\"Blue\"");
    rig.discord.say(thread, "@approve touch ran\n@wait steered");
    browser.press(".card summary", "Say why not");
    browser.type_into(".field input[type=text]", "use make\n");
    browser.wait_for(".card", "Denied: use make");
    wait_until("the reason", || rig.agent_calls("_session/steering").get(1).cloned());
    rig.write("work/steered", "");
    browser.wait_for(".answer", "use make");
    let live = browser.visible("#items > li");
    browser.open(browser.eval("location.href").as_str().unwrap());
    assert_eq!(browser.visible("#items > li"), live);
    assert_eq!(rig.prompts().iter().filter(|prompt| prompt.contains("So far")).count(), 1);
}
