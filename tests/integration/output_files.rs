//! No output flag costs the user a file.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::common::Sandbox;

const RULES: &str = "groups: [{name: g, rules: [{alert: A, expr: x > 0}]}]\n";
const TEST: &str = "rule_files: [r.yaml]\ntests:\n  - promql_expr_test: [{expr: x, exp_samples: []}]\n";

/// A server whose every answer is one series, with a NaN as its second sample.
fn server() -> String {
    let body = r#"{"status":"success","data":{"resultType":"matrix","result":[
        {"metric":{"__name__":"x","a":"1"},"values":[[1767225600.001,"1"],[1767225660.001,"NaN"]]}]}}"#;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut request = BufReader::new(&stream);
            let mut line = String::new();
            while request.read_line(&mut line).is_ok_and(|len| len > 2) {}
            let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}", body.len());
            write!(&stream, "{head}\r\n\r\n{body}").ok();
            std::io::copy(&mut request, &mut std::io::sink()).ok();
        }
    });
    url
}

fn fetch() -> String {
    format!("burnlatch replay r.yaml --prometheus {} --from 2026-01-01T00:00:00Z --to 2026-01-01T00:03:00Z", server())
}

/// Each ends in an output flag that lacks its value.
fn commands() -> [String; 6] {
    [
        "burnlatch compile r.yaml -o".to_owned(),
        "burnlatch replay r.yaml --series s.csv --emit-test".to_owned(),
        "burnlatch replay r.yaml --series s.csv --html".to_owned(),
        "burnlatch test t.yaml --junit".to_owned(),
        "burnlatch calc queue --backlog 100 --arrivals 1 --capacity 2 --emit-series".to_owned(),
        format!("{} --save", fetch()),
    ]
}

fn project() -> Sandbox {
    Sandbox::new().file("r.yaml", RULES).file("s.csv", "minute,x\n0,0\n1,1\n2,0\n").file("t.yaml", TEST)
}

#[test]
fn each_flag_replaces_its_own_output_and_no_other_flags() {
    let (sandbox, commands) = (project(), commands());
    for (writer, command) in commands.iter().enumerate() {
        sandbox.shell(&format!("{command} out{writer}")).exits(0);
        let written = sandbox.read(&format!("out{writer}"));
        for (replacer, command) in commands.iter().enumerate() {
            let output = sandbox.shell(&format!("{command} out{writer}"));
            if replacer == writer {
                output.exits(0);
            } else {
                output.exits(2).says("which is not").says("--force");
            }
        }
        // Only the report of a test holds a time.
        assert_eq!(sandbox.read(&format!("out{writer}")).len(), written.len());
    }
}

#[test]
fn a_file_of_someones_own_takes_force_and_an_empty_one_does_not() {
    let page = "<!doctype html>\n<title>Runbook</title>\n";
    let export = "# TYPE x counter\nx 1 1767225600\n# EOF\n";
    for command in commands() {
        for own in [RULES, TEST, page, export, "seconds,x\n0,1\n", "<?xml version=\"1.0\"?>\n<project/>\n", "\n"] {
            let sandbox = project().file("own", own);
            sandbox.shell(&format!("{command} own")).exits(2).says("would overwrite own");
            assert_eq!(sandbox.read("own"), own);
        }
        let sandbox = project().file("own", RULES).file("empty", "");
        sandbox.shell(&format!("{command} own --force && {command} empty")).exits(0);
        assert_ne!(sandbox.read("own"), RULES);
        assert_eq!(sandbox.read("own").len(), sandbox.read("empty").len());
    }
}

#[test]
fn a_forgotten_value_does_not_take_the_first_file_of_a_glob() {
    let sandbox = project().file("rules/a.yaml", RULES).file("rules/b.yaml", RULES).file("a_t.yaml", TEST);
    sandbox.shell("burnlatch replay --series s.csv --emit-test rules/*.yaml").exits(2).says("rules/a.yaml");
    sandbox.shell("burnlatch replay --series s.csv --html rules/*.yaml").exits(2).says("rules/a.yaml");
    let refused = sandbox.shell("burnlatch test --junit *t.yaml").exits(2).says("a_t.yaml");
    assert_eq!([refused.stdout, sandbox.read("rules/a.yaml"), sandbox.read("a_t.yaml")], ["", RULES, TEST]);
}

#[test]
fn an_emitted_test_that_was_added_to_is_kept() {
    let emit = "burnlatch replay r.yaml --series s.csv --emit-test out";
    for added in ["  - name: mine", "# Why this matters", "    alert_rule_test: []"] {
        project().shell(&format!("{emit} && echo '{added}' >> out && {emit}")).exits(2).says("--force");
    }
}

#[test]
fn an_input_is_kept_however_the_run_reaches_it() {
    let test = "rule_files: [rules, 'glob/*.yaml']\ntests:\n  - series_files: [data]\n";
    let sandbox = project().file("rules/deep/a.yaml", RULES).file("glob/a.yaml", "").file("data/s.csv", "t,x\n0,1\n");
    let sandbox = sandbox.file("dirs_test.yaml", test).file("empty", "");
    let (fetch, replay) = (fetch(), "burnlatch replay r.yaml --series s.csv");
    for script in [
        "burnlatch test dirs_test.yaml --junit rules/deep/a.yaml".to_owned(),
        "burnlatch test dirs_test.yaml --junit glob/a.yaml".to_owned(),
        "burnlatch test dirs_test.yaml --junit data/s.csv".to_owned(),
        "burnlatch test . --junit t.yaml".to_owned(),
        "burnlatch replay r.yaml --series data --html data/s.csv".to_owned(),
        "burnlatch compile r.yaml -o stock.yaml; ln stock.yaml hard; burnlatch compile stock.yaml -o hard".to_owned(),
        "burnlatch compile r.yaml -o /dev/stdout >> r.yaml".to_owned(),
        format!("{replay} --against rules --html rules/deep/a.yaml"),
        format!("{replay} --resets empty --html empty"),
        format!("{fetch} --bearer-token-file empty --save empty"),
        format!("{fetch} --cert-file t.yaml --key-file empty --save empty"),
    ] {
        sandbox.shell(&script).exits(2).says("would overwrite the input");
    }
    sandbox.shell("burnlatch compile r.yaml -o r.yaml --force").exits(0);
    assert!(sandbox.read("r.yaml").starts_with("# Written by"));
}

#[test]
fn a_bad_output_is_refused_before_the_series_are_read() {
    let replay = "burnlatch replay r.yaml --series missing.csv";
    project().shell(&format!("{replay} --html t.yaml")).exits(2).says("would overwrite t.yaml");
    project().shell(&format!("{replay} --html no/page.html")).exits(1).says("cannot write no/page.html");
    project().shell(&format!("{replay} --html new/")).exits(1).says("cannot write new/");
    project().shell(&format!("{replay} --html . --force")).exits(1).says("is a directory");
    project().shell(&format!("{replay} --html a --emit-test a --force")).exits(2).says("would both write");
}

#[test]
fn streams_are_written_to_and_not_replaced() {
    let sandbox = project();
    let compiled = sandbox.run(&["compile", "r.yaml"]).stdout;
    let compile = "burnlatch compile r.yaml -o";
    for script in [
        format!("{compile} -"),
        format!("{compile} /dev/stdout | cat"),
        format!("{compile} /dev/stderr 2>&1"),
        format!("mkfifo pipe; {compile} pipe & cat pipe; wait"),
    ] {
        assert_eq!(sandbox.shell(&script).exits(0).stdout, compiled, "{script}");
    }
    sandbox.shell(&format!("{{ echo before; {compile} /dev/stdout; echo after; }} > log")).exits(0);
    sandbox.shell(&format!("{compile} /dev/fd/3 3>> log")).exits(0);
    assert_eq!(sandbox.read("log"), format!("before\n{compiled}after\n{compiled}"));
    sandbox.shell("burnlatch replay r.yaml --series s.csv --html /dev/null --emit-test /dev/null").exits(0);
}

#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
    let compile = "burnlatch compile r.yaml -o link";
    let script = format!("ln -s real link; {compile}; chmod 640 real; {compile}; stat -c '%a %F' link real");
    assert_eq!(project().shell(&script).exits(0).stdout, "777 symbolic link\n640 regular file\n");
}

#[test]
fn a_saved_file_means_what_was_fetched() {
    let saved = |flags: &str, expr: &str| {
        let query = format!("burnlatch query '{expr}' --series saved.om --at 1767225700");
        project().shell(&format!("{} {flags} --save saved.om > /dev/null && {query}", fetch())).exits(0)
    };
    assert_eq!(saved("", "x").says(" NaN\n").stderr, "");
    saved("--nan stale", "absent(x)").says(" 1\n");
}

/// A flag that opened a file by itself would get round all of the above.
#[test]
fn only_the_output_module_writes_files() {
    let mut writers = Vec::new();
    for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") || path.ends_with("tests.rs") {
            continue;
        }
        let code = std::fs::read_to_string(&path).unwrap();
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let ways = ["File::create", "File::options", "OpenOptions", "fs::write", "fs::copy", "fs::rename", "WriteFile"];
        if ways.iter().any(|way| code.contains(way)) {
            writers.push(path);
        }
    }
    assert!(matches!(&writers[..], [only] if only.ends_with("cli/output/target.rs")), "{writers:?}");
}
