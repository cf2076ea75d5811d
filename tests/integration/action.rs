//! The script of `action.yml`, against a mock of GitHub's API on loopback.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::common::mock::{Mock, reply};
use crate::common::{Output, Sandbox, in_repository};

const MARK: &str = "<!-- burnlatch: review -->\n";
/// Whatever ran it as a command would leave the file `ran`.
const SHELL_TEXT: &str = "$(touch ran)`touch ran`";

fn rules(limit: u32) -> String {
    format!("groups: [{{name: g, rules: [{{alert: '{SHELL_TEXT}', expr: x > {limit}}}]}}]")
}

/// GitHub, with one pull request and its comments.
fn github(comments: &Arc<Mutex<Vec<Value>>>) -> Mock {
    let comments = Arc::clone(comments);
    Mock::serving(move |request, body| {
        let mut comments = comments.lock().unwrap();
        let words: Vec<_> = request.split(' ').take(2).collect();
        let body = || serde_json::from_slice::<Value>(body).unwrap()["body"].clone();
        let answer = match (words[0], words[1].strip_prefix("/repos/o/r/issues/")) {
            _ if !request.contains("Bearer may-write") && words[0] != "GET" => return reply("403 Forbidden", "{}"),
            ("GET", Some(path)) => {
                let page: usize = path.strip_prefix("7/comments?per_page=100&page=").unwrap().parse().unwrap();
                json!(comments.chunks(100).nth(page - 1).unwrap_or_default())
            }
            ("POST", Some("7/comments")) => {
                let comment = json!({"id": comments.len(), "user": {"type": "Bot"}, "body": body()});
                comments.push(comment);
                json!({})
            }
            ("PATCH", Some(path)) => {
                comments[path.strip_prefix("comments/").unwrap().parse::<usize>().unwrap()]["body"] = body();
                json!({})
            }
            _ => return reply("403 Forbidden", "{}"),
        };
        reply("200 OK", &answer.to_string())
    })
}

fn pull_request() -> Sandbox {
    let event = json!({"pull_request": {"number": 7, "title": SHELL_TEXT, "head": {"ref": SHELL_TEXT}}});
    Sandbox::new().file("old/r.yaml", rules(1)).file("new/r.yaml", rules(2)).file("event.json", event.to_string())
}

/// `settings` override the usual variables.
fn run(sandbox: &Sandbox, github: &Mock, settings: &[&str]) -> Output {
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_burnlatch")).parent().unwrap().display();
    let own = [format!("PATH={binaries}:/usr/local/bin:/usr/bin:/bin"), format!("GITHUB_API_URL={}", github.url())];
    let usual = "GITHUB_EVENT_PATH=event.json GITHUB_REPOSITORY=o/r GITHUB_STEP_SUMMARY=summary.md \
                 RUNNER_TEMP=temp REVIEW_TOKEN=may-write no_proxy=127.0.0.1";
    let script = in_repository(".github/scripts/review.py");
    let variables = own.iter().map(String::as_str).chain(usual.split(' ')).chain(["REVIEW_ARGUMENTS=new --base 'old'"]);
    sandbox.peer("env", &Vec::from_iter(variables.chain(settings.iter().copied()).chain(["python3", &script])))
}

#[test]
#[ignore = "needs Python"]
fn one_comment_is_kept_up_to_date_and_no_text_of_the_pull_request_is_run() {
    let forged = |id| json!({"id": id, "user": {"type": "User", "login": "other"}, "body": MARK});
    let comments = Arc::new(Mutex::new(Vec::from_iter((0..150).map(forged))));
    let github = github(&comments);
    let own_comment = || {
        let comments = comments.lock().unwrap();
        assert!(comments.len() == 151 && comments[0]["body"] == MARK);
        comments[150]["body"].as_str().unwrap().strip_prefix(MARK).unwrap().to_owned()
    };
    let sandbox = pull_request();
    run(&sandbox, &github, &[]).exits(0);
    assert!(own_comment().contains("threshold 1 → 2") && own_comment() == sandbox.read("summary.md"));

    let sandbox = sandbox.file("new/r.yaml", rules(3));
    run(&sandbox, &github, &["REVIEW_ARGUMENTS=new --base old --fail-on change"]).exits(3);
    assert!(own_comment().contains("threshold 1 → 3"));

    let sandbox = sandbox.file("new/r.yaml", "groups: [{name: g, rules: [{alert: A, expr: \"```\\n::error::x\"}]}]");
    let log = run(&sandbox, &github, &[]).exits(1).stdout;
    assert!(log.starts_with("::stop-commands::"), "{log}");
    let failure = own_comment();
    assert!(failure.starts_with("### The rules could not be reviewed\n\n"), "{failure}");
    assert!(failure.lines().skip(2).all(|line| line.starts_with("    ")), "{failure}");
    assert!(!sandbox.path("ran").exists());
}

#[test]
#[ignore = "needs Python"]
fn a_token_that_cannot_write_leaves_the_review_in_the_summary() {
    let sandbox = pull_request();
    run(&sandbox, &github(&Arc::default()), &["REVIEW_TOKEN=of-a-fork"]).exits(0).says("::warning::");
    assert!(sandbox.read("summary.md").contains("threshold 1 → 2"));
}

#[test]
#[ignore = "needs Python, on Linux"]
fn without_a_binary_the_release_is_fetched_and_its_checksum_compared() {
    let version = env!("CARGO_PKG_VERSION");
    let target = format!("{}-unknown-linux-musl", std::env::consts::ARCH);
    let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_burnlatch"));
    let sandbox = pull_request().file("wheel/data/scripts/burnlatch", script).file("temp/.keep", "");
    let (release, root) = (sandbox.path(&format!("v{version}")).display().to_string(), in_repository(""));
    sandbox
        .shell(&format!(
            "set -e; mkdir '{release}'; (cd wheel; python3 -m zipfile -c '{release}/burnlatch-{version}-any.whl' data)
             (cd '{root}'; python3 .github/scripts/archive.py '{release}'/*.whl {target}); cd '{release}'; sha256sum burnlatch-* > SHA256SUMS"
        ))
        .exits(0);
    let releases = format!("REVIEW_RELEASES=file://{}", sandbox.path("").display());
    let github = github(&Arc::default());
    let settings = ["PATH=/usr/bin:/bin", &releases];
    run(&sandbox, &github, &settings).exits(0).says("threshold 1 → 2");
    let sandbox = sandbox.file(&format!("v{version}/SHA256SUMS"), "");
    run(&sandbox, &github, &settings).exits(1).says("checksum");
    assert!(sandbox.read("summary.md").contains("could not be reviewed"));
}
