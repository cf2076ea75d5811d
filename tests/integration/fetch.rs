//! `replay --prometheus` and `query --prometheus` against a server of the test's own.

use crate::common::mock::{Mock, NO_SERIES, SAMPLES, reply};
use crate::common::{Output, Sandbox};

/// Runs a command against a server that gives these replies in turn, and then repeats the last. Also returns the
/// requests.
fn run(replies: Vec<String>, arguments: &[&str]) -> (Output, Vec<String>) {
    let server = Mock::start(replies);
    let sandbox = Sandbox::new()
        .file("r.yaml", "groups: [{name: g, rules: [{alert: A, expr: x > 0}]}]")
        .file("absent.yaml", "groups: [{name: g, rules: [{alert: Gone, expr: absent(x), for: 10m}]}]")
        .file("token", "s3cret\n");
    let output = sandbox.run(&[arguments, &["--prometheus", &format!("{}/prefix/", server.url())]].concat());
    (output, server.requests())
}

fn replay(replies: Vec<String>, flags: &[&str]) -> (Output, Vec<String>) {
    run(replies, &[&["replay", "r.yaml", "--from", "1h", "--to", "2h"], flags].concat())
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
    output.exits(0).says("fired at 01:00");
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

#[test]
fn a_refusal_is_judged_before_it_is_redacted_or_cut() {
    let message = format!("{} the query hit the max number of chunks limit", "context: ".repeat(50));
    let replies = vec![reply("500 Oops", &message), reply("200 OK", SAMPLES)];
    let (output, requests) = replay(replies, &["--basic-auth", "me:max"]);
    output.exits(0);
    assert!(requests[1].contains("33m"), "{requests:?}");
}

#[test]
fn an_answer_that_a_limit_cut_short_is_not_used() {
    let partial = reply("200 OK", &NO_SERIES.replacen('{', r#"{"warnings":["limit 5 violated (got 6)"],"#, 1));
    replay(vec![partial.clone(), reply("200 OK", SAMPLES)], &[]).0.exits(0).says("fired at 01:00");
    replay(vec![partial], &[]).0.exits(1).says("limit 5 violated").says("select fewer series");
}

#[test]
fn a_tenant_is_no_secret() {
    let flags = ["--header", "X-Scope-OrgID: team7", "--header", "X-Api-Key: k3y-k3y"];
    let (output, _) = replay(vec![reply("403 No", "k3y-k3y may not read team7")], &flags);
    output.exits(1).says("<redacted> may not read team7");
}

#[test]
fn absent_fires_when_the_server_has_nothing() {
    let absent = |flags: &[&str]| {
        let arguments = [&["replay", "absent.yaml", "--from", "1h", "--to", "2h"], flags].concat();
        let output = run(vec![reply("200 OK", NO_SERIES)], &arguments).0.exits(0);
        assert!(output.stderr.starts_with("warning: ") && output.stderr.contains("has no samples"), "{flags:?}");
        output
    };
    absent(&[]).says("fired at 01:10");
    absent(&["--explain", "90m"]).says("absent(x)");
    assert!(absent(&["--format", "json"]).json()["notes"][0]["message"].as_str().unwrap().contains("has no samples"));
}

#[test]
fn a_replay_that_starts_late_says_so() {
    let (output, _) = run(vec![reply("200 OK", SAMPLES)], &["replay", "absent.yaml", "--from", "30m", "--to", "2h"]);
    assert!(output.exits(0).stderr.contains("no samples for these rules before 1970-01-01T01:00:00Z"));
    assert_eq!(replay(vec![reply("200 OK", SAMPLES)], &[]).0.stderr, "");
}

#[test]
fn query_fetches_what_it_reads() {
    let query = |expr: &str, body: &str| run(vec![reply("200 OK", body)], &["query", expr, "--at", "2h"]);
    let (output, requests) = query("x offset 1h > 5", SAMPLES);
    output.exits(0).says("false");
    assert!(requests.len() == 1 && requests[0].contains("query=x%5b10m%5d&time=3900&"), "{requests:?}");
    query("absent(x)", NO_SERIES).0.exits(0).says("true").says("warning: ");
    assert_eq!(query("1 + 1", NO_SERIES).1.len(), 0);
}

#[test]
fn query_asks_about_now_unless_told_otherwise() {
    let before = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64().floor();
    let (output, _) = run(vec![reply("200 OK", NO_SERIES)], &["query", &format!("time() >= bool {before}")]);
    assert_eq!(output.exits(0).stdout.trim(), "1");
}

#[test]
fn bad_server_flags_are_refused_before_any_request() {
    let certificates = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/self-signed.pem");
    for (arguments, message) in [
        (&["replay", "r.yaml", "--from", "2h", "--to", "1h"][..], "--from must come before"),
        (&["query", "x", "--series", "s.csv"], "cannot be used with"),
        (&["query", "x", "--ca-file", "token"], "token has no PEM certificate"),
        (&["query", "x", "--key-file", "token"], "--cert-file"),
        (
            &["query", "x", "--cert-file", certificates, "--key-file", "token"],
            "token has no unencrypted PEM private key",
        ),
    ] {
        let (output, requests) = run(vec![reply("200 OK", SAMPLES)], arguments);
        output.exits(2).says(message);
        assert!(requests.is_empty());
    }
}

#[test]
fn an_empty_fetch_leaves_an_earlier_save_alone() {
    let folder = Sandbox::new();
    let saved = folder.path("week.om");
    let save = |body: &str| replay(vec![reply("200 OK", body)], &["--save", saved.to_str().unwrap()]).0.exits(0);
    save(SAMPLES);
    save(NO_SERIES).says("is left as it was");
    assert!(folder.read("week.om").contains("x 1 3600"));
}
