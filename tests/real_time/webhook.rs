//! A receiver on loopback, which notes what comes and when.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// Alertmanager's words for why it notifies, and ours.
pub const REASONS: [(&str, &str); 5] = [
    ("first notification", "first"),
    ("new alerts added", "new_alerts"),
    ("some alerts resolved", "new_resolved"),
    ("all alerts resolved", "all_resolved"),
    ("repeat interval elapsed", "repeat"),
];

pub struct Received {
    /// In milliseconds since 1970.
    pub time: i64,
    pub body: Value,
}

impl Received {
    /// The notification as a replay's JSON has it, without its time.
    pub fn as_reported(&self) -> Value {
        let body = &self.body;
        let with_status = |status: &str| -> Value {
            let alerts = body["alerts"].as_array().unwrap().iter();
            alerts.filter(|alert| alert["status"] == status).map(|alert| alert["labels"].clone()).collect()
        };
        let reason = REASONS.iter().find(|(theirs, _)| body["notification_reason"] == *theirs).map(|(_, ours)| ours);
        json!({
            "receiver": body["receiver"], "group_labels": body["groupLabels"], "reason": reason,
            "firing": with_status("firing"), "resolved": with_status("resolved"),
        })
    }
}

/// A notification's receiver and contents, as text.
pub fn key(notification: &Value) -> String {
    let sorted = |key: &str| {
        let mut all: Vec<_> = notification[key].as_array().unwrap().iter().map(Value::to_string).collect();
        all.sort();
        all.join(" ")
    };
    let [receiver, group, reason] = ["receiver", "group_labels", "reason"].map(|key| &notification[key]);
    format!("{receiver} {group} {reason} firing: {} resolved: {}", sorted("firing"), sorted("resolved"))
}

pub struct Webhook {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

impl Webhook {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let webhook = Self { url: format!("http://{}/", listener.local_addr().unwrap()), received: Arc::default() };
        let received = webhook.received.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let received = received.clone();
                std::thread::spawn(move || serve(stream, &received));
            }
        });
        webhook
    }

    pub fn take(&self) -> Vec<Received> {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

fn serve(stream: TcpStream, received: &Mutex<Vec<Received>>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "))?;
        let mut body = vec![0; length.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        let time = now();
        reader.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").ok()?;
        received.lock().unwrap().push(Received { time, body: serde_json::from_slice(&body).unwrap() });
    }
}
