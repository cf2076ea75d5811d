//! A headless browser, driven with the input that a person would give: Chromium through ChromeDriver, and Firefox
//! through its own Marionette protocol.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::Sandbox;
use super::server::Server;

pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";
pub const RIGHT: &str = "\u{e014}";

#[derive(Clone, Copy, Debug)]
pub enum Engine {
    Chromium,
    Firefox,
}

pub struct Browser {
    session: Session,
    _process: Server,
}

enum Session {
    /// The session's URL.
    WebDriver(String),
    Marionette(RefCell<BufReader<TcpStream>>),
}

#[derive(Clone, Copy)]
enum Command {
    Navigate,
    Back,
    Execute,
    Act,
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

/// Each of Marionette's messages is its length, a colon and JSON.
fn receive(stream: &mut BufReader<TcpStream>) -> Value {
    let mut length = Vec::new();
    stream.read_until(b':', &mut length).unwrap();
    let mut message = vec![0; String::from_utf8_lossy(&length).trim_end_matches(':').parse().unwrap()];
    stream.read_exact(&mut message).unwrap();
    serde_json::from_slice(&message).unwrap()
}

#[track_caller]
fn call(stream: &mut BufReader<TcpStream>, name: &str, parameters: &Value) -> Value {
    let message = json!([0, 1, name, parameters]).to_string();
    stream.get_mut().write_all(format!("{}:{message}", message.len()).as_bytes()).unwrap();
    let mut answer = receive(stream);
    assert!(answer[2].is_null(), "{parameters}: {}", answer[2]["message"]);
    answer[3].take()
}

impl Browser {
    pub fn start(engine: Engine, sandbox: &Sandbox) -> Self {
        match engine {
            Engine::Chromium => Self::chromium(sandbox),
            Engine::Firefox => Self::firefox(sandbox),
        }
    }

    fn chromium(sandbox: &Sandbox) -> Self {
        let driver = Server::chromedriver(sandbox);
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1300,1000";
        let mut flags: Vec<_> = quiet.split_whitespace().collect();
        // Chromium's own sandbox does not start as root.
        if sandbox.peer("id", &["-u"]).stdout.trim() == "0" {
            flags.push("--no-sandbox");
        }
        let wanted = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}});
        let session = post(&format!("{}/session", driver.url), &wanted);
        let url = format!("{}/session/{}", driver.url, session["sessionId"].as_str().unwrap());
        Self { session: Session::WebDriver(url), _process: driver }
    }

    fn firefox(sandbox: &Sandbox) -> Self {
        let (process, stream) = Server::firefox(sandbox);
        let mut stream = BufReader::new(stream);
        receive(&mut stream);
        call(&mut stream, "WebDriver:NewSession", &json!({}));
        call(&mut stream, "WebDriver:SetWindowRect", &json!({"width": 1300, "height": 1000}));
        Self { session: Session::Marionette(RefCell::new(stream)), _process: process }
    }

    #[track_caller]
    fn command(&self, command: Command, body: &Value) -> Value {
        let (path, name) = match command {
            Command::Navigate => ("url", "WebDriver:Navigate"),
            Command::Back => ("back", "WebDriver:Back"),
            Command::Execute => ("execute/sync", "WebDriver:ExecuteScript"),
            Command::Act => ("actions", "WebDriver:PerformActions"),
        };
        match &self.session {
            Session::WebDriver(url) => post(&format!("{url}/{path}"), body),
            Session::Marionette(stream) => call(&mut stream.borrow_mut(), name, body)["value"].take(),
        }
    }

    /// A command of the DevTools protocol, which only Chromium has.
    pub fn devtools(&self, name: &str, parameters: &Value) -> Value {
        let Session::WebDriver(url) = &self.session else { panic!("Firefox has no {name}") };
        post(&format!("{url}/goog/cdp/execute"), &json!({"cmd": name, "params": parameters}))
    }

    /// Loads it afresh.
    pub fn open(&self, url: &str) {
        self.command(Command::Navigate, &json!({"url": "about:blank"}));
        self.paste(url);
        self.evaluate(
            "['error', 'unhandledrejection'].forEach(kind => window.addEventListener(kind, \
             it => document.body.dataset.failure = it.message ?? it.reason))",
        );
    }

    /// Goes to an address, as when it is pasted into the open tab.
    pub fn paste(&self, url: &str) {
        self.command(Command::Navigate, &json!({"url": url}));
        self.settle();
    }

    pub fn back(&self) {
        self.command(Command::Back, &json!({}));
        self.settle();
    }

    /// Waits until the page is drawn, and fails if its script has.
    #[track_caller]
    fn settle(&self) {
        let is_drawn = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(30));
            self.evaluate("document.querySelector('[aria-busy=false], [data-failure]') != null") == true
        });
        assert_eq!(self.evaluate("document.body.dataset.failure"), Value::Null);
        assert!(is_drawn);
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.command(Command::Execute, &json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The left, top, right and bottom of each selected element, in the window.
    pub fn bounds(&self, selector: &str) -> Vec<[f64; 4]> {
        let each = "it => (box => [box.left, box.top, box.right, box.bottom])(it.getBoundingClientRect())";
        let all = format!("[...document.querySelectorAll({})].map({each})", json!(selector));
        serde_json::from_value(self.evaluate(&all)).unwrap()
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
        self.command(Command::Act, &json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}));
        self.settle();
    }

    /// The place in the window that is `share` of the way across an element, once that is in view.
    fn place(&self, selector: &str, share: f64) -> Value {
        let element = format!("document.querySelector({})", json!(selector));
        self.evaluate(&format!("{element}.scrollIntoView({{block: 'center'}})"));
        let [left, top, right, bottom] = self.bounds(selector)[0];
        let (x, y) = (left + share * (right - left), top.midpoint(bottom));
        json!({"type": "pointerMove", "x": x as i64, "y": y as i64, "duration": 50})
    }

    fn point(&self, pointer: Pointer, actions: &[Value]) {
        let kind = match pointer {
            Pointer::Mouse => "mouse",
            Pointer::Finger => "touch",
        };
        let source = json!({"type": "pointer", "id": kind, "parameters": {"pointerType": kind}, "actions": actions});
        self.command(Command::Act, &json!({"actions": [source]}));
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
        if let Session::WebDriver(url) = &self.session {
            ureq::delete(url).call().ok();
        }
    }
}
