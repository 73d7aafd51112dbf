//! The replay page in real headless Chromium. `scripts/test-browser` runs these.

use super::HOSTILE;
use crate::support::*;

fn replaying(rig: &Rig, thread: u64) -> Browser {
    rig.run(&["replay", &thread.to_string(), "--html", "page.html"]);
    let browser = Browser::start();
    browser.open(&format!("file://{}", rig.path("work/page.html").display()));
    browser
}

#[test]
#[ignore = "needs Chromium: run scripts/test-browser"]
fn crashes_and_pauses_stand_out_and_a_click_shows_the_event_and_the_state() {
    let rig = Rig::new("");
    rig.run(&["journal", "import", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/journals/0.1.0.jsonl")]);
    let thread = rig.json(&["sessions"])[0]["thread"].as_str().unwrap().parse().unwrap();
    let browser = replaying(&rig, thread);
    let background = |selector: &str| {
        browser.eval(&format!("getComputedStyle(document.querySelector({selector:?})).backgroundColor"))
    };
    let mut backgrounds = std::collections::HashSet::new();
    for (name, scheme, width) in [("phone", "light", 360), ("dark", "dark", 960), ("light", "light", 960)] {
        browser.emulate(scheme, width, 1320);
        browser.screenshot(name);
        browser.assert_sound();
        backgrounds.extend(["body", ".person .what", ".fault .what", ".pause .what"].map(background));
    }
    assert_eq!(backgrounds.len(), 2 * 4, "each has its own colour, in the light and in the dark");

    assert_eq!((browser.visible(".more"), browser.visible("li.detail")), (vec![], vec![]));
    browser.click("ol .tool summary");
    let opened = browser.visible(".more").concat();
    assert!(opened.contains(r#""type": "ToolStarted""#) && opened.contains("State\nrunning"), "{opened}");

    browser.click("svg a.pause rect");
    let target = wait_until("the pause to open", || browser.visible(":target").pop());
    assert!(target.contains("TurnInterrupted") && target.contains("State\npaused"), "{target}");
    browser.screenshot("opened");

    browser.click("#all");
    assert_eq!(browser.visible("summary").len(), rig.events(thread).len());
    browser.emulate("dark", 360, 1200);
    browser.screenshot("phone-opened");
    browser.assert_sound();
}

#[test]
#[ignore = "needs Chromium: run scripts/test-browser"]
fn journal_text_stays_text() {
    let rig = Rig::serving("");
    let thread = rig
        .discord
        .mention(CHANNEL, &format!("{HOSTILE}{}\n@sh : '{HOSTILE}'\n@fail {HOSTILE}", "w".repeat(500)));
    rig.wait_events(thread, "TurnFinished", 1);
    let browser = replaying(&rig, thread);
    browser.emulate("light", 360, 800);
    browser.assert_sound();
    assert_eq!(browser.eval("document.querySelectorAll('script, img').length"), 0);
    for selector in ["h1", ".person .what", ".tool .what", ".fault .what"] {
        assert!(
            browser.visible(selector)[0].contains("</title></style><script>alert(1)</script>"),
            "{selector}"
        );
    }
}
