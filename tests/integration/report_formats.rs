//! What the public schemas of SARIF and JUnit ask of the files that we write.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::Sandbox;
use regex::Regex;
use serde_json::Value;

/// Asserts that an object has the `required` keys, and none beyond those and the `optional` ones.
#[track_caller]
fn assert_keys(object: &Value, required: &[&str], optional: &[&str]) {
    let keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    assert!(required.iter().all(|key| keys.contains(key)), "{object}");
    assert!(keys.iter().all(|key| required.contains(key) || optional.contains(key)), "{object}");
}

fn assert_level(level: &Value) {
    assert!(matches!(level.as_str(), Some("note" | "warning" | "error")), "{level}");
}

/// Returns the rules' ids.
fn assert_sarif_rules(driver: &Value) -> BTreeSet<&str> {
    assert_keys(driver, &["name"], &["version", "rules"]);
    let mut ids = BTreeSet::new();
    for rule in driver["rules"].as_array().unwrap() {
        assert_keys(rule, &["id", "shortDescription"], &["fullDescription", "help", "defaultConfiguration"]);
        for message in ["shortDescription", "fullDescription", "help"].iter().filter_map(|key| rule.get(key)) {
            assert_keys(message, &["text"], &["markdown"]);
        }
        if let Some(configuration) = rule.get("defaultConfiguration") {
            assert_level(&configuration["level"]);
        }
        assert!(ids.insert(rule["id"].as_str().unwrap()));
    }
    ids
}

#[test]
fn sarif_fits_its_schema() {
    let sandbox = Sandbox::new()
        .file("a: b#é.yaml", "groups: [{name: g, rules: [{alert: A, expr: 'rate(sum(x)[5m:]) > 0'}]}]")
        .file("cut.yaml", "groups: [")
        .file("key.yaml", "'{0} [a](b)': 1\ngroups: []");
    let log = sandbox.run(&["check", "--format", "sarif", "a: b#é.yaml", "cut.yaml", "key.yaml", "gone.yaml"]).json();
    assert_keys(&log, &["version", "runs"], &["$schema"]);
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    assert_keys(run, &["tool", "results"], &["columnKind"]);
    let ids = assert_sarif_rules(&run["tool"]["driver"]);

    let mut messages = BTreeMap::new();
    for result in run["results"].as_array().unwrap() {
        assert_keys(result, &["message", "ruleId"], &["level", "locations"]);
        assert_level(&result["level"]);
        assert!(ids.contains(result["ruleId"].as_str().unwrap()));
        let place = &result["locations"][0]["physicalLocation"];
        assert_keys(place, &["artifactLocation"], &["region"]);
        if let Some(region) = place.get("region") {
            assert_keys(region, &["startLine"], &["startColumn", "endLine", "endColumn"]);
            assert!(region.as_object().unwrap().values().all(|count| count.as_u64() >= Some(1)), "{region}");
        }
        messages
            .insert(place["artifactLocation"]["uri"].as_str().unwrap(), result["message"]["text"].as_str().unwrap());
    }
    assert!(messages.keys().eq(&["a%3A%20b%23%C3%A9.yaml", "cut.yaml", "gone.yaml", "key.yaml"]), "{messages:?}");
    assert!(messages["key.yaml"].contains(r"{{0}} [a\](b)"), "{messages:?}");
}

/// The schemas are Ant's `JUnit.xsd` and Jenkins's `junit-10.xsd`. This is the part that both accept.
fn junit_grammar() -> Regex {
    let character = r#"(?:[^<&"\x00-\x09\x0b-\x1f\u{fffe}\u{ffff}]|&(?:amp|lt|gt|quot);)"#;
    let text = format!("{character}*");
    let time = r#"time="\d+\.\d{1,3}""#;
    let problem = |tag: &str| format!(r#"<{tag} message="{text}" type="\w+">{text}</{tag}>"#);
    let problems = format!("{}|{}", problem("failure"), problem("error"));
    let case = format!(r#"\s*<testcase classname="{text}" name="{text}" {time}>(?:{problems})?</testcase>"#);
    let identity = format!(r#"name="{character}+" package="\w+" id="\d+""#);
    let counts = r#"tests="\d+" failures="\d+" errors="\d+""#;
    let run = format!(r#"{time} timestamp="\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d" hostname="\w+""#);
    let body = format!(r"\s*<properties/>(?:{case})*\s*<system-out/>\s*<system-err/>");
    let suite = format!(r"\s*<testsuite {identity} {counts} {run}>{body}\s*</testsuite>");
    Regex::new(&format!(r"^<\?xml [^>]*\?>\s*<testsuites>(?:{suite})*\s*</testsuites>\s*$")).unwrap()
}

#[test]
fn junit_fits_both_schemas() {
    let check =
        |value: u8| format!("[{{expr: '1', eval_time: 0m, exp_samples: [{{labels: '{{}}', value: {value}}}]}}]");
    let tests = format!(
        r#"tests: [{{name: "<a> & \"b\" \e \uffff", promql_expr_test: {}}}, {{promql_expr_test: {}}}]"#,
        check(2),
        check(1)
    );
    let sandbox = Sandbox::new().file("a&b.yaml", tests).file("cut.yaml", "tests: [").file("none.yaml", "tests: []");
    sandbox.run(&["test", "a&b.yaml", "cut.yaml", "none.yaml", "gone.yaml", "--junit", "out.xml"]).exits(1);
    let xml = sandbox.read("out.xml");
    assert!(junit_grammar().is_match(&xml), "{xml}");
    for suite in [
        r#"id="0" tests="2" failures="1" errors="0""#,
        r#"id="1" tests="1" failures="0" errors="1""#,
        r#"id="2" tests="0" failures="0" errors="0""#,
        r#"id="3" tests="1" failures="0" errors="1""#,
    ] {
        assert!(xml.contains(suite), "no {suite} in {xml}");
    }
}
