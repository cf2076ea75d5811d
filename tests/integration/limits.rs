//! Past a limit the refusal names it, and comes within a small address space.
#![cfg(target_os = "linux")]

use std::io::Write;

use crate::common::{Output, Sandbox};
use serde_json::{Value, json};

const SERIES: &str = "minute,x\n0,1\n1,2\n2,0\n";

fn confined(sandbox: &Sandbox, arguments: &str) -> Output {
    sandbox.shell(&format!("ulimit -v 600000; export RAYON_NUM_THREADS=2; burnlatch {arguments}"))
}

fn with_rule(rule: Value) -> Sandbox {
    let rules = json!({"groups": [{"name": "g", "rules": [rule]}]});
    Sandbox::new().file("r.yaml", rules.to_string()).file("s.csv", SERIES)
}

fn with_expr(expr: &str) -> Sandbox {
    with_rule(json!({"alert": "A", "expr": expr}))
}

fn replay(sandbox: &Sandbox) -> Output {
    confined(sandbox, "replay r.yaml --series s.csv")
}

#[test]
fn expressions() {
    let nested = |open: &str, close: &str| format!("{}x{}", open.repeat(100_000), close.repeat(100_000));
    for expr in [nested("(", ")"), nested("-", ""), nested("abs(", ")"), nested("x + ", ""), nested("x ^ ", "")] {
        replay(&with_expr(&expr)).exits(1).says("limit of 4096 levels");
    }
    replay(&with_expr(r#"x{a=~"(\\pL{1000}){1}(\\pL{1000}){1}"}"#)).exits(1).says("limit of 16 MiB");
    replay(&with_expr("max_over_time(x[100y:1ms])")).exits(1).says("limit of 50000000 steps");
}

#[test]
fn two_thousand_or_terms_are_legal() {
    let expr = (1..=2000).map(|n| format!("x == {n}")).collect::<Vec<_>>().join(" or ");
    let sandbox = with_rule(json!({"alert": "A", "expr": expr, "on_unknown": "hold", "max_hold": "1h"}));
    replay(&sandbox).exits(0).says("fired at");
    confined(&sandbox, "replay r.yaml --series s.csv --explain 1m --html page.html").exits(0).says("\n└─ x == 2000\n");
    confined(&sandbox, "check --describe r.yaml").exits(0);
    confined(&with_expr(&expr), "compile r.yaml").exits(0).says("x == 2000");
}

#[test]
fn yaml() {
    let levels: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for (text, limit) in
        [(format!("a0: &a0 x\n{levels}"), "limit of 50 MB"), ("[".repeat(1 << 20), "limit of 100 deep")]
    {
        confined(&Sandbox::new().file("r.yaml", text), "check r.yaml").exits(1).says(limit);
    }
}

#[test]
fn templates() {
    let doubling = r#"{{ $s := "x" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}"#;
    for (template, limit) in [
        (r#"{{ define "t" }}{{ template "t" }}{{ end }}{{ template "t" }}"#, "limit of 100 levels"),
        ("{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}", "limit of 1000000 operations"),
        (doubling, "limit of 1 MiB"),
        (&"{{ if 1 }}".repeat(100_000), "limit of 100"),
    ] {
        replay(&with_rule(json!({"alert": "A", "expr": "x > 1", "labels": {"l": template}}))).says(limit);
    }
}

#[test]
fn steps_and_input_series() {
    let test = |interval: &str, evaluation_interval: &str| {
        let input = json!([{"series": "x", "values": "0+1x100000000000"}]);
        let case = json!([{"eval_time": "10y", "alertname": "A"}]);
        let tests = json!([{"interval": interval, "input_series": input, "alert_rule_test": case}]);
        let file = json!({"rule_files": ["r.yaml"], "evaluation_interval": evaluation_interval, "tests": tests});
        confined(&with_expr("x < 0").file("t.yaml", file.to_string()), "test t.yaml").exits(1)
    };
    test("1d", "1s").says("limit of 50000000 evaluations");
    test("1s", "1d").says("limit of 100000000 samples");
    let centuries_apart = "time,x\n1970-01-02 00:00,1\n2200-01-01 00:00,1\n";
    replay(&with_expr("x").file("s.csv", centuries_apart)).exits(1).says("limit of 50000000 times");
}

#[test]
fn series_files() {
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    member.write_all(&[b'\n'; 1 << 20]).unwrap();
    replay(&with_expr("x").file("s.csv", member.finish().unwrap().repeat(500))).exits(1).says("limit of 128 MiB");
    let long_line = format!("x 1 0\nx{{a=\"{}\"}} 1 0\n", "a".repeat(1 << 20));
    replay(&with_expr("x").file("s.csv", long_line)).exits(1).says("limit of 256 KiB");
}

#[test]
fn a_rule_that_outgrows_memory_is_named_with_its_size() {
    let mut lines = String::new();
    for index in 0..3000 {
        lines += &format!("pod{{p=\"{index}\"}} 9 0\nversion{{v=\"{index}\"}} 1 0\n");
    }
    for minute in 0..2000 {
        lines += &format!("flag {} {}\n", minute % 2, minute * 60);
    }
    for (expr, size) in [
        ("pod * on () group_left (v) version", "a join makes at least 9000000 label sets"),
        (r#"count_values by (p) ("t", pod @ 0 * time())"#, "count_values makes at least"),
        ("pod @ 0 and on () flag == 1", "the alert makes at least"),
    ] {
        let sandbox = with_rule(json!({"alert": "Wide", "expr": expr})).file("s.om", format!("{lines}# EOF\n"));
        confined(&sandbox, "replay r.yaml --series s.om").exits(1).says("Wide").says(size).says("cannot have");
    }
}

#[test]
fn running_out_of_memory_names_the_work_and_is_no_abort() {
    // Each of many sparse series is a whole month of a subquery's steps.
    let mut lines: String = (0..3000).map(|pod| format!("x{{p=\"{pod}\"}} 1 0\n")).collect();
    lines += "y 1 2592000\n# EOF\n";
    let rule = json!({"alert": "Wide", "expr": "max_over_time(last_over_time(x[30d])[30d:10s]) > 1"});
    let output = confined(&with_rule(rule).file("s.om", lines), "replay r.yaml --series s.om");
    output.exits(1).says("out of memory while evaluating Wide (r.yaml:1:");
}

#[test]
fn an_alert_that_fails_is_not_reported_as_quiet() {
    let series = "minute,i,x\n0,a,1\n0,b,1\n1,a,1\n1,b,1\n";
    let output = replay(&with_expr("x * on () x > 5").file("s.csv", series)).exits(1).says("could not be evaluated");
    assert!(!output.stdout.contains("did not fire"));
}
