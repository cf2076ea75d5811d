//! A server or a proxy on loopback that gives fixed replies, and passes nothing on.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// The API's answer for a series `x` that is 1 at one o'clock.
pub const SAMPLES: &str =
    r#"{"status":"success","data":{"result":[{"metric":{"__name__":"x"},"values":[[3600,"1"]]}]}}"#;

pub struct Mock {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

pub fn reply(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

impl Mock {
    /// It gives these replies in turn, and then repeats the last.
    pub fn start(replies: Vec<String>) -> Self {
        Self::with_greeting(replies, |_| String::new())
    }

    /// `greet` has each connection first. What it returns is recorded before the request.
    pub fn with_greeting(replies: Vec<String>, greet: fn(&mut TcpStream) -> String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let seen = mock.requests.clone();
        std::thread::spawn(move || {
            for (index, mut stream) in listener.incoming().flatten().enumerate() {
                let greeting = greet(&mut stream);
                seen.lock().unwrap().push(greeting + &head(&stream));
                stream.write_all(replies[index.min(replies.len() - 1)].as_bytes()).ok();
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

/// A request's line and headers, in lower case.
fn head(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n").to_lowercase()
}
