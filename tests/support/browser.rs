//! Real headless Chromium.

use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::wait_until;

/// Chromium under ChromeDriver.
pub struct Browser {
    _dir: tempfile::TempDir,
    driver: Child,
    session: String,
}

impl Browser {
    pub fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("driver.log");
        let log = std::fs::File::create(&path).unwrap();
        let driver = Command::new("chromedriver")
            .arg("--port=0")
            .env("TMPDIR", dir.path())
            .stdout(log)
            .stderr(Stdio::null())
            .spawn();
        let mut browser =
            Self { _dir: dir, driver: driver.expect("chromedriver on PATH"), session: String::new() };
        let port: u16 = wait_until("ChromeDriver", || {
            std::fs::read_to_string(&path)
                .ok()?
                .split_once("successfully on port ")?
                .1
                .split_once('.')?
                .0
                .parse()
                .ok()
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
    pub fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    pub fn emulate(&self, scheme: &str, width: u32, height: u32) {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        let screen = json!({ "width": width, "height": height, "deviceScaleFactor": if width < 500 { 2 } else { 1 }, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// Waits for the last element that matches, can be seen and holds `text`, and scrolls to it.
    #[track_caller]
    pub fn wait_for(&self, selector: &str, text: &str) -> String {
        let script = "const it = [...document.querySelectorAll(arguments[0])].findLast(it => it.checkVisibility() && it.innerText.includes(arguments[1]));
        it?.scrollIntoView({ block: 'center' }); return it ?? null";
        wait_until(&format!("{selector} with {text:?}"), || {
            // It fails while the page is being replaced.
            let found = self
                .request(
                    reqwest::Method::POST,
                    "/execute/sync",
                    json!({ "script": script, "args": [selector, text] }),
                )
                .unwrap();
            let (_, element) =
                found["value"].as_object()?.iter().find(|(name, _)| name.starts_with("element"))?;
            Some(format!("/element/{}", element.as_str()?))
        })
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{element}/click"), json!({}));
    }

    /// Tries again if a live update replaces the element first.
    #[track_caller]
    pub fn press(&self, selector: &str, text: &str) {
        wait_until(&format!("{text:?} to take a click"), || {
            let clicked =
                self.request(reqwest::Method::POST, &(self.wait_for(selector, text) + "/click"), json!({}));
            clicked.unwrap()["value"].is_null().then_some(())
        });
    }

    /// For a file field, `text` is the path of a file.
    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        self.post(&(self.wait_for(selector, "") + "/value"), json!({ "text": text }));
    }

    /// What a person can read in the elements that match.
    pub fn visible(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        serde_json::from_value(
            self.eval(&format!("{all}.filter(it => it.checkVisibility()).map(it => it.innerText)")),
        )
        .unwrap()
    }

    /// Kept only if `THREADKEEPER_TEST_SCREENSHOTS` names a directory.
    pub fn screenshot(&self, name: &str) {
        if let Some(dir) = std::env::var_os("THREADKEEPER_TEST_SCREENSHOTS") {
            let png = self.devtools("Page.captureScreenshot", json!({}));
            let png = BASE64_STANDARD.decode(png["data"].as_str().unwrap()).unwrap();
            std::fs::write(std::path::Path::new(&dir).join(format!("{name}.png")), png).unwrap();
        }
    }

    /// Whatever the page's policy blocked would show in the console. Tests have requests fail on purpose.
    pub fn assert_sound(&self) {
        let log = self.post("/se/log", json!({ "type": "browser" }));
        let complaints: Vec<_> =
            log.as_array().unwrap().iter().filter(|line| line["source"] != "network").collect();
        assert!(complaints.is_empty(), "{complaints:?}");
        assert_eq!(self.eval("document.documentElement.scrollWidth - innerWidth"), 0, "it scrolls sideways");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.request(reqwest::Method::DELETE, "", json!({}));
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
