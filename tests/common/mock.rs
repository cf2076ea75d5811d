//! A server or a proxy on loopback that gives the replies that a test chooses.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// The API's answer for a series `x` that is 1 at one o'clock.
pub const SAMPLES: &str =
    r#"{"status":"success","data":{"result":[{"metric":{"__name__":"x"},"values":[[3600,"1"]]}]}}"#;

pub const NO_SERIES: &str = r#"{"status":"success","data":{"result":[]}}"#;

pub struct Mock {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

pub fn reply(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

impl Mock {
    /// It gives these replies in turn to requests for samples, and then repeats the last. It has no settings, no rules
    /// and no remote read, and does not record the questions about them.
    pub fn start(replies: Vec<String>) -> Self {
        Self::with_greeting(replies, |_| String::new())
    }

    /// `greet` has each connection first. What it returns is recorded before the request.
    pub fn with_greeting(replies: Vec<String>, greet: fn(&mut TcpStream) -> String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let seen = mock.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = greet(&mut stream) + &head(&stream);
                let reply = usual_reply(&request).unwrap_or_else(|| {
                    let mut seen = seen.lock().unwrap();
                    seen.push(request);
                    replies[(seen.len() - 1).min(replies.len() - 1)].clone()
                });
                stream.write_all(reply.as_bytes()).ok();
            }
        });
        mock
    }

    /// It records every request, and answers by its path and query, which are decoded.
    pub fn answering(answer: impl Fn(&str) -> String + Send + 'static) -> Self {
        Self::relaying(move |target| answer(&percent_encoding::percent_decode_str(target).decode_utf8_lossy()))
    }

    /// A proxy of the server at `url` that passes on only GET requests, and so offers no remote read.
    pub fn in_front_of(url: &str) -> Self {
        let url = url.to_owned();
        let agent = ureq::Agent::new_with_config(ureq::Agent::config_builder().http_status_as_error(false).build());
        Self::relaying(move |target| {
            let mut response = agent.get(format!("{url}{target}")).call().unwrap();
            let body = response.body_mut().with_config().limit(u64::MAX).read_to_string().unwrap();
            reply(&response.status().to_string(), &body)
        })
    }

    fn relaying(answer: impl Fn(&str) -> String + Send + 'static) -> Self {
        Self::serving(move |head, _| {
            let target = head.strip_prefix("GET ").and_then(|rest| rest.split(' ').next());
            target.map_or_else(|| reply("404 Not Found", ""), &answer)
        })
    }

    /// It records every request, and answers by its head and its body.
    pub fn serving(answer: impl Fn(&str, &[u8]) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let seen = mock.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (head, body) = head_and_body(&stream);
                seen.lock().unwrap().push(head.to_lowercase());
                stream.write_all(answer(&head, &body).as_bytes()).ok();
            }
        });
        mock
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The head of each request so far, in lower case.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// For what a fetch asks besides its samples.
fn usual_reply(request: &str) -> Option<String> {
    let line = request.lines().find(|line| line.contains(" http/1.1")).unwrap_or_default();
    if line.contains("/status/") || line.contains("/v1/rules") {
        return Some(reply("404 Not Found", ""));
    }
    let is_aside =
        ["query=alerts", "query=vector", "unless", "query=sum%28count_over_time"].iter().any(|it| line.contains(it));
    is_aside.then(|| reply("200 OK", NO_SERIES))
}

/// A request's line and headers, in lower case.
fn head(stream: &TcpStream) -> String {
    head_and_body(stream).0.to_lowercase()
}

fn head_and_body(stream: &TcpStream) -> (String, Vec<u8>) {
    let mut reader = BufReader::new(stream);
    let lines: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    // To close a connection with a body unread would reset it.
    let length = lines.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok();
    (lines.join("\n"), body)
}
