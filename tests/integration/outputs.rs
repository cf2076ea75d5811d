//! What happens to output when pipes close, disks fill, and flags name the wrong file.
#![cfg(target_os = "linux")]

use crate::common::Sandbox;
use serde_json::json;

const RULES: &str = "groups: [{name: g, rules: [{alert: A, expr: x > 0}]}]\n";

/// Its report is longer than a pipe holds.
fn flapping() -> Sandbox {
    let rows: String = (0..5000).map(|minute| format!("{minute},{}\n", minute % 2)).collect();
    Sandbox::new().file("r.yaml", RULES).file("s.csv", format!("minute,x\n{rows}"))
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = flapping();
    let output = sandbox.shell("{ burnlatch replay r.yaml --series s.csv --format json; echo $? > code; } | head -c 1");
    assert_eq!([output.stdout, output.stderr, sandbox.read("code")], ["{", "", "0\n"]);
}

#[test]
fn a_full_disk_is_an_error() {
    flapping().shell("burnlatch replay r.yaml --series s.csv > /dev/full").exits(1).says("cannot write the output");
    flapping().shell("burnlatch compile r.yaml -o /dev/full").exits(1).says("cannot write /dev/full");
}

#[test]
fn a_write_that_fails_or_is_killed_halfway_leaves_the_old_file_and_no_draft() {
    let write_past_a_quota =
        "ulimit -c 0; ulimit -f 1; burnlatch replay r.yaml --series s.csv --html page.html --force";
    let sandbox = flapping().file("page.html", "old");
    sandbox.shell(&format!("trap '' XFSZ; {write_past_a_quota}")).exits(1).says("cannot write page.html");
    assert!(sandbox.shell(&format!("{write_past_a_quota}; exit $?")).code > 128);
    assert_eq!(sandbox.shell("ls -A").stdout, "page.html\nr.yaml\ns.csv\n");
    assert_eq!(sandbox.read("page.html"), "old");
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let sandbox = flapping();
    for script in [
        "burnlatch compile - -o r.yaml < r.yaml",
        "ln -s r.yaml link; burnlatch compile r.yaml -o link",
        "burnlatch replay - --series s.csv --html r.yaml < r.yaml",
        "burnlatch replay r.yaml --series - --html s.csv < s.csv",
        "burnlatch replay . --series s.csv --emit-test ./r.yaml",
    ] {
        sandbox.shell(script).exits(2).says("would overwrite the input");
    }
    assert_eq!(sandbox.read("r.yaml"), RULES);
    let twice = "burnlatch replay r.yaml --series s.csv --html out --emit-test ./out";
    sandbox.shell(twice).exits(2).says("--html and --emit-test would both write");
}

#[test]
fn label_values_stay_text_in_markdown_and_in_compiled_promql() {
    let value = r#""} or vector(1) # \ [x](y) <i> `z` @all"#;
    let rule =
        json!({"alert": value, "expr": "x > 0", "labels": {"team": value}, "on_unknown": "hold", "max_hold": "1h"});
    let sandbox = Sandbox::new()
        .file("r.yaml", json!({"groups": [{"name": "g", "rules": [rule]}]}).to_string())
        .file("old.yaml", RULES)
        .file("s.csv", "minute,x\n0,0\n1,1\n2,stale\n3,0\n4,0\n");
    let against = |old: &str, format: &str| {
        sandbox.run(&["replay", "r.yaml", "--series", "s.csv", "--against", old, "--format", format]).exits(0)
    };
    against("old.yaml", "markdown").says("\\[x\\](y) &lt;i&gt; \\`z\\` @\u{200b}all");

    sandbox.run(&["compile", "r.yaml", "-o", "stock.yaml"]).exits(0);
    let query = ["query", "ALERTS", "--at", "2m", "--series", "s.csv", "--rules", "stock.yaml", "--format", "json"];
    let held = sandbox.run(&query).exits(0).json()["result"][0].take();
    assert_eq!([&held["labels"]["alertname"], &held["labels"]["team"], &held["verdict"]], [value, value, "true"]);
}
