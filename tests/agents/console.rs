//! The web console on a real agent. The README's picture is made of these screenshots.

use crate::trial::*;

run_on!(a_task_is_allowed_and_reviewed_in_a_browser: claude);

fn a_task_is_allowed_and_reviewed_in_a_browser(subject: Subject) {
    let mut it = subject.serving(&format!("{}agents.real.approvals = 'edits'", console_config()));
    let before = "// Prices are in cents.\nfunction total(items) {\n  let sum = 0;\n  for (const it of items)\n    sum += it.price;\n  return sum;\n}\n";
    let after = "function total(items, off = 0) {\n  if (off > 1) throw \"too much\";\n  let sum = 0;\n  for (const it of items)\n    sum += it.price * it.count;\n  return sum * (1 - off);";
    it.write("work/cart.js", before);
    it.write("work/Makefile", "test:\n\t@echo ok\n");
    it.provide_repository();
    it.shell("cp -R . ../home/shop");
    it.write(
        "config.toml",
        it.read("config.toml")
            .replace("agents.real", "agents.claude")
            .replace("\"real\"", "\"claude\"")
            .replace("\"work\"", "\"home/shop\""),
    );
    it.restart();
    let file = it.path("home/shop/cart.js");
    let edit = json!({ "file_path": file, "old_string": &before[24..before.len() - 3], "new_string": after });
    let steps = [
        Step::tool("Read", json!({ "file_path": file })),
        Step::tool("Edit", edit),
        Step::shell("make test"),
        Step::text(
            "`total` now takes a discount. I also fixed a bug: it **ignored quantities**.\n\n- `off` is a share, from 0 to 1\n- more than 1 is refused",
        ),
    ];
    it.model.script("Add discounts to the cart", steps);
    let browser = Browser::signed_in(&it, "light", 390);
    browser.send("Add discounts to the cart");
    browser.wait_for("#state", "waiting for an answer");
    browser.screenshot("console-real-approval");
    browser.press(".card button", "Allow once");
    browser.wait_for(".answer", "changed 1 file");
    browser.screenshot("console-real-answer");
    browser.press(".answer a", "Diff");
    browser.press(".line.added", "too much");
    browser.type_into("dialog textarea", "Throw a RangeError.");
    browser.press("dialog button", "Add");
    browser.screenshot("console-real-review");
    browser.press(".composer button", "Send to the agent");
    it.model.wait_for("the comment", |request| {
        request.contains("cart.js:3\n> if (off > 1) throw \"too much\";\nThrow a RangeError.")
    });
    browser.assert_sound();
}
