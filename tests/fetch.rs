//! `replay --prometheus` against a server of the test's own.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use common::{Output, Sandbox};

const SAMPLES: &str = r#"{"status":"success","data":{"result":[{"metric":{"__name__":"x"},"values":[[3600,"1"]]}]}}"#;

fn reply(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

/// Replays against a server that gives these replies in turn, and then repeats the last. Also returns the requests.
fn replay(replies: Vec<String>, flags: &[&str]) -> (Output, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/prefix/", listener.local_addr().unwrap());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    std::thread::spawn(move || {
        for (index, mut stream) in listener.incoming().flatten().enumerate() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            seen.lock().unwrap().push(head.join("\n").to_lowercase());
            stream.write_all(replies[index.min(replies.len() - 1)].as_bytes()).ok();
        }
    });
    let sandbox = Sandbox::new()
        .file("r.yaml", "groups: [{name: g, rules: [{alert: A, expr: x > 0}]}]")
        .file("token", "s3cret\n");
    let output =
        sandbox.run(&[&["replay", "r.yaml", "--prometheus", &url, "--from", "1h", "--to", "2h"], flags].concat());
    (output, requests.lock().unwrap().clone())
}

#[test]
fn passing_faults_are_retried() {
    let cut = reply("200 OK", SAMPLES)[..90].to_owned();
    let replies = vec![
        reply("429 Too Many Requests\r\nRetry-After: 0", ""),
        reply("503 Unavailable", ""),
        cut,
        reply("200 OK", SAMPLES),
    ];
    let (output, requests) = replay(replies, &[]);
    output.exits(0).says("paged at 01:00");
    assert_eq!(requests.len(), 4);
}

#[test]
fn retries_are_bounded_in_number_and_in_wait() {
    let (output, requests) = replay(vec![reply("500 Oops\r\nRetry-After: 0", "")], &[]);
    assert_eq!((output.exits(1).says("after 5 attempts").stdout.len(), requests.len()), (0, 5));
    replay(vec![reply("429 Slow\r\nRetry-After: 3600", "")], &[]).0.exits(1).says("wait of 3600s");
}

#[test]
fn a_slice_that_is_too_large_is_halved() {
    let refusal = reply(
        "422 Unprocessable",
        r#"{"status":"error","error":"query processing would load too many samples into memory"}"#,
    );
    let (output, requests) = replay(vec![refusal, reply("200 OK", SAMPLES)], &[]);
    output.exits(0);
    assert!(requests[0].contains("1h6m") && requests[1].contains("33m") && requests.len() == 3, "{requests:?}");
}

#[test]
fn an_html_page_an_empty_result_and_a_warning_are_each_reported() {
    replay(vec![reply("200 OK", "<html>Sign in</html>")], &[]).0.exits(1).says("HTML page");
    replay(vec![reply("200 OK", r#"{"status":"success","data":{"result":[]}}"#)], &[])
        .0
        .exits(0)
        .says("has no samples");
    replay(vec![reply("200 OK", &SAMPLES.replacen('{', r#"{"warnings":["a store is down"],"#, 1))], &[])
        .0
        .exits(0)
        .says("may be incomplete: a store is down");
}

#[test]
fn credentials_are_sent_and_never_shown() {
    let (output, requests) = replay(
        vec![reply("401 No", "bad token s3cret")],
        &["--bearer-token-file", "token", "--header", "X-Scope-OrgID: team7"],
    );
    assert!(!output.exits(1).says("401").stderr.contains("s3cret"));
    assert!(
        ["get /prefix/api/v1/query?", "authorization: bearer s3cret", "x-scope-orgid: team7"]
            .iter()
            .all(|part| requests[0].contains(part))
    );
    assert!(
        replay(vec![reply("200 OK", SAMPLES)], &["--basic-auth", "a:b"]).1[0].contains("authorization: basic ytpi")
    );
}
