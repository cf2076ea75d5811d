//! Headless Chromium, driven through ChromeDriver with the input that a person would give.

use serde_json::{Value, json};

use super::Sandbox;
use super::server::Server;

pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";
pub const RIGHT: &str = "\u{e014}";

pub struct Browser {
    /// The URL of its session.
    session: String,
    _driver: Server,
}

#[derive(Clone, Copy)]
pub enum Pointer {
    Mouse,
    Finger,
}

#[track_caller]
fn post(url: &str, body: &Value) -> Value {
    let request = ureq::post(url).config().http_status_as_error(false).build();
    let mut response = request.send(body.to_string()).unwrap();
    let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
    assert!(response.status().is_success(), "{body}: {}", answer["value"]["message"]);
    answer["value"].take()
}

impl Browser {
    pub fn start(sandbox: &Sandbox) -> Self {
        let driver = Server::chromedriver(sandbox);
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1300,1000";
        let mut flags: Vec<_> = quiet.split_whitespace().collect();
        // Chromium's own sandbox does not start as root.
        if sandbox.peer("id", &["-u"]).stdout.trim() == "0" {
            flags.push("--no-sandbox");
        }
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let session = post(&format!("{}/session", driver.url), &json!({"capabilities": {"alwaysMatch": wanted}}));
        Self { session: format!("{}/session/{}", driver.url, session["sessionId"].as_str().unwrap()), _driver: driver }
    }

    #[track_caller]
    fn command(&self, path: &str, body: &Value) -> Value {
        post(&format!("{}/{path}", self.session), body)
    }

    /// A command of the DevTools protocol.
    pub fn devtools(&self, name: &str, parameters: &Value) -> Value {
        self.command("goog/cdp/execute", &json!({"cmd": name, "params": parameters}))
    }

    /// Loads it afresh.
    pub fn open(&self, url: &str) {
        self.command("url", &json!({"url": "about:blank"}));
        self.command("url", &json!({"url": url}));
        self.settle();
    }

    pub fn back(&self) {
        self.command("back", &json!({}));
        self.settle();
    }

    /// Waits until the page is drawn, and fails if its script has.
    #[track_caller]
    fn settle(&self) {
        let is_drawn = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(30));
            self.evaluate("document.querySelector('[aria-busy=false]') != null") == true
        });
        assert_eq!(self.command("se/log", &json!({"type": "browser"})), json!([]));
        assert!(is_drawn);
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", &json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text that each selected element shows.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})].map(it => it.innerText ?? '')", json!(selector));
        serde_json::from_value(self.evaluate(&all)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        self.texts(selector).swap_remove(0)
    }

    /// To whatever has the focus.
    pub fn press(&self, keys: &str) {
        let stroke = |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let actions: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.command("actions", &json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}));
        self.settle();
    }

    /// The place in the window that is `share` of the way across an element, once that is in view.
    fn place(&self, selector: &str, share: f64) -> Value {
        let element = format!("document.querySelector({})", json!(selector));
        self.evaluate(&format!("{element}.scrollIntoView({{block: 'center'}})"));
        let bounds = self.evaluate(&format!("{element}.getBoundingClientRect()"));
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|field| bounds[field].as_f64().unwrap());
        json!({"type": "pointerMove", "x": (x + share * width) as i64, "y": (y + height / 2.0) as i64, "duration": 50})
    }

    fn point(&self, pointer: Pointer, actions: &[Value]) {
        let kind = match pointer {
            Pointer::Mouse => "mouse",
            Pointer::Finger => "touch",
        };
        let source = json!({"type": "pointer", "id": kind, "parameters": {"pointerType": kind}, "actions": actions});
        self.command("actions", &json!({"actions": [source]}));
        self.settle();
    }

    pub fn hover(&self, selector: &str, share: f64) {
        self.point(Pointer::Mouse, &[self.place(selector, share)]);
    }

    pub fn tap(&self, pointer: Pointer, selector: &str, share: f64) {
        self.drag(pointer, selector, [share, share]);
    }

    pub fn drag(&self, pointer: Pointer, selector: &str, shares: [f64; 2]) {
        let [from, to] = shares.map(|share| self.place(selector, share));
        let [down, up] = ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        self.point(pointer, &[from, down, to, up]);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        ureq::delete(&self.session).call().ok();
    }
}
