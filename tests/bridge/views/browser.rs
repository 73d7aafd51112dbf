//! The replay page in real headless Chromium. `scripts/test-browser` runs these.

use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::HOSTILE;
use crate::support::*;

/// Chromium under ChromeDriver, on a page that `replay --html` wrote.
struct Browser {
    driver: Child,
    session: String,
}

impl Browser {
    fn replaying(rig: &Rig, thread: u64) -> Self {
        rig.run(&["replay", &thread.to_string(), "--html", "page.html"]);
        let log = std::fs::File::create(rig.path("driver.log")).unwrap();
        let driver = Command::new("chromedriver").arg("--port=0").stdout(log).stderr(Stdio::null()).spawn();
        let mut browser = Self { driver: driver.expect("chromedriver on PATH"), session: String::new() };
        let port: u16 = wait_until("ChromeDriver", || {
            rig.read("driver.log").split_once("successfully on port ")?.1.split_once('.')?.0.parse().ok()
        });
        browser.session = format!("http://127.0.0.1:{port}/session");

        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars";
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let args: Vec<_> = flags.split(' ').chain(as_root).collect();
        let options =
            json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": options } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.post("/url", json!({ "url": format!("file://{}", rig.path("work/page.html").display()) }));
        browser
    }

    fn request(&self, method: reqwest::Method, path: &str, body: Value) -> reqwest::Result<Value> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let client = reqwest::Client::builder().no_proxy().build()?;
            client.request(method, format!("{}{path}", self.session)).json(&body).send().await?.json().await
        })
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let value = self.request(reqwest::Method::POST, path, body).unwrap()["value"].take();
        assert!(value.get("error").is_none(), "{path}: {value}");
        value
    }

    #[track_caller]
    fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    fn emulate(&self, scheme: &str, width: u32, height: u32) {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        let screen = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    #[track_caller]
    fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    #[track_caller]
    fn click(&self, selector: &str) {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{element}/click"), json!({}));
    }

    /// What a person can read in the elements that match.
    fn visible(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        serde_json::from_value(
            self.eval(&format!("{all}.filter(it => it.checkVisibility()).map(it => it.innerText)")),
        )
        .unwrap()
    }

    /// Kept only if `THREADKEEPER_TEST_SCREENSHOTS` names a directory.
    fn screenshot(&self, name: &str) {
        if let Some(dir) = std::env::var_os("THREADKEEPER_TEST_SCREENSHOTS") {
            let png = self.devtools("Page.captureScreenshot", json!({}));
            let png = BASE64_STANDARD.decode(png["data"].as_str().unwrap()).unwrap();
            std::fs::write(std::path::Path::new(&dir).join(format!("{name}.png")), png).unwrap();
        }
    }

    /// Whatever the page's policy blocked would show in the console.
    fn assert_sound(&self) {
        assert_eq!(self.post("/se/log", json!({ "type": "browser" })), json!([]));
        assert_eq!(self.eval("document.documentElement.scrollWidth - innerWidth"), 0, "it scrolls sideways");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.request(reqwest::Method::DELETE, "", json!({}));
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}

#[test]
#[ignore = "needs Chromium: run scripts/test-browser"]
fn crashes_and_pauses_stand_out_and_a_click_shows_the_event_and_the_state() {
    let rig = Rig::new("");
    rig.run(&["journal", "import", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/journals/0.1.0.jsonl")]);
    let thread = rig.json(&["sessions"])[0]["thread"].as_str().unwrap().parse().unwrap();
    let browser = Browser::replaying(&rig, thread);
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
    let browser = Browser::replaying(&rig, thread);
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
