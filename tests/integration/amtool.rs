//! Which configurations are valid, against amtool and the real Alertmanager.

use crate::common::Sandbox;
use crate::common::corpus::Corpus;
use crate::common::server::Server;
use burnlatch::Alertmanager;
use serde_json::{Value, json};

const EVERY_INTEGRATION: &str = include_str!("../../testdata/every-integration.yml");
const ROUTING: &str = r#"
global: {resolve_timeout: 5m}
route:
  receiver: a
  group_by: [alertname, job]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - {matchers: ['a="b"'], continue: true, receiver: b, mute_time_intervals: [night], routes: [{group_by: ["..."]}]}
    - {match: {a: b}, match_re: {c: "d.*"}, active_time_intervals: [old]}
receivers: [{name: a}, {name: b}]
inhibit_rules:
  - {source_matchers: [a=b], target_match: {a: c}, target_match_re: {d: e}, equal: [job]}
mute_time_intervals: [{name: old, time_intervals: []}]
time_intervals:
  - name: night
    time_intervals:
      - times: [{start_time: "22:00", end_time: "24:00"}]
        weekdays: ["monday:friday"]
        days_of_month: ["1:-1"]
        months: ["january:6"]
        years: ["2020:2030"]
        location: Europe/Berlin
"#;

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

fn other_values() -> Vec<Value> {
    let texts = ["", "word", "https://example.invalid/x", "0s", "90s", "1d", "5", "(", "a b", "true", "{{ .x }}"];
    let others =
        [json!(null), json!(true), json!(7), json!(0), json!([]), json!(["word"]), json!({}), json!({"a": "b"})];
    texts.map(Value::from).into_iter().chain(others).collect()
}

/// `value` with one part of it taken out, misspelt, doubled or replaced.
fn mutants(value: &Value) -> Vec<Value> {
    let mut all = other_values();
    for (key, part) in value.as_object().into_iter().flatten() {
        let mut without = value.clone();
        without.as_object_mut().unwrap().remove(key);
        let with = |key: &str, part: Value| {
            let mut whole = without.clone();
            whole[key] = part;
            whole
        };
        all.extend([without.clone(), with(&format!("{key}x"), part.clone())]);
        all.extend(mutants(part).into_iter().map(|mutant| with(key, mutant)));
    }
    let items = value.as_array().map_or(&[][..], Vec::as_slice);
    for (place, item) in items.iter().enumerate() {
        let with = |middle: &[Value]| Value::from([&items[..place], middle, &items[place + 1..]].concat());
        all.extend([with(&[]), with(&[item.clone(), item.clone()])]);
        all.extend(mutants(item).into_iter().map(|mutant| with(&[mutant])));
    }
    all
}

/// The outermost keys of one of the reference's sections.
fn documented_keys(reference: &str, heading: &str) -> Vec<String> {
    let block = reference.split_once(heading).unwrap_or_else(|| panic!("no {heading}")).1.split("```").nth(1).unwrap();
    let keys = block.lines().filter_map(|line| line.strip_prefix("[ ").unwrap_or(line).split_once(':'));
    keys.map(|(key, _)| key.to_owned()).filter(|key| key.chars().all(|c| c.is_alphanumeric() || c == '_')).collect()
}

fn with_each_value(config: &Value, pointer: &str, keys: &[String]) -> Vec<Value> {
    let mut all = Vec::new();
    for key in keys {
        for value in other_values() {
            let mut changed = config.clone();
            changed.pointer_mut(pointer).unwrap()[key] = value;
            all.push(changed);
        }
    }
    all
}

/// For each, whether it is valid. One that crashes amtool is not.
fn amtool_verdicts(texts: &[String]) -> Vec<bool> {
    let names: Vec<_> = (0..texts.len()).map(|place| format!("{place}.yml")).collect();
    let sandbox = names.iter().zip(texts).fold(Sandbox::new(), |sandbox, (name, text)| sandbox.file(name, text));
    let mut verdicts = Vec::new();
    while verdicts.len() < texts.len() {
        let rest = names[verdicts.len()..].iter().map(String::as_str);
        let output = sandbox.peer("amtool", &["check-config"].into_iter().chain(rest).collect::<Vec<_>>());
        let of_files: Vec<_> = output.stdout.split("Checking '").skip(1).collect();
        assert!(!of_files.is_empty(), "{}", output.stderr);
        verdicts.extend(of_files.iter().map(|it| it.contains("SUCCESS") && !it.contains("FAILED")));
    }
    verdicts
}

#[track_caller]
fn assert_agrees(texts: &[String]) {
    let verdicts = amtool_verdicts(texts);
    let mut differences = Vec::new();
    for (text, is_valid) in texts.iter().zip(&verdicts) {
        match Alertmanager::parse("a.yml", text) {
            Ok(_) if !is_valid => differences.push(format!("accepted: {text}")),
            Err(error) if *is_valid => differences.push(format!("refused: {text} {error}")),
            Ok(_) | Err(_) => {}
        }
    }
    assert!(differences.is_empty(), "{} of {} differ:\n{}", differences.len(), texts.len(), differences.join("\n"));
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
    println!("{} configurations agree", texts.len());
}

fn as_texts(configs: &[Value]) -> Vec<String> {
    configs.iter().map(Value::to_string).collect()
}

#[test]
#[ignore = "needs amtool"]
fn damaged_routes_inhibitions_and_intervals_get_amtools_verdict() {
    assert_agrees(&as_texts(&mutants(&yaml(ROUTING))));
}

#[test]
#[ignore = "needs amtool and the corpus"]
fn every_documented_key_gets_amtools_verdict() {
    let Some(corpus) = Corpus::find() else { return };
    let reference = std::fs::read_to_string(corpus.path("corpus/alertmanager/configuration.md")).unwrap();
    let mut configs = Vec::new();
    for receiver in yaml(EVERY_INTEGRATION)["receivers"].as_array().unwrap() {
        let name = receiver["name"].as_str().unwrap();
        let config = |receiver| json!({"route": {"receiver": name}, "receivers": [receiver]});
        configs.extend(mutants(receiver).into_iter().map(config));
        let keys = documented_keys(&reference, &format!("### `<{name}_config>`"));
        configs.extend(with_each_value(&config(receiver.clone()), &format!("/receivers/0/{name}_configs/0"), &keys));
    }
    let bare = json!({"route": {"receiver": "a"}, "receivers": [{"name": "a"}], "global": {"http_config": {"tls_config": {}}}});
    let globals = reference.split_once("\nglobal:\n").unwrap().1.split("\n# ").next().unwrap().replace("\n  ", "\n");
    configs.extend(with_each_value(&bare, "/global", &documented_keys(&format!("global```{globals}"), "global")));
    for (pointer, heading) in [
        ("/global/http_config", "# `<http_config>`"),
        ("/global/http_config/tls_config", "# `<tls_config>`"),
        ("/route", "# `<route>`"),
    ] {
        let mut keys = documented_keys(&reference, heading);
        // The reference is newer than amtool 0.33.
        keys.retain(|key| key != "labels");
        configs.extend(with_each_value(&bare, pointer, &keys));
    }
    let mut texts = as_texts(&configs);
    for name in ["conf.good", "conf.group-by-all", "conf.routing", "simple"] {
        texts.push(std::fs::read_to_string(corpus.path(&format!("corpus/alertmanager/{name}.yml"))).unwrap());
    }
    assert_agrees(&texts);
}

#[test]
#[ignore = "needs amtool"]
fn random_matchers_and_ranges_get_amtools_verdict() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut join = |pieces: &str, most: usize| -> String {
        let pieces: Vec<_> = pieces.split('|').collect();
        (0..rng.usize(1..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    };
    let mut configs = Vec::new();
    for _ in 0..1500 {
        let matcher = join(r#"a|a=b|a=|b.c|é|"a b"|"x"|=|!=|=~|!~|,| |{|}|"|\|\n|'|*|1"#, 6);
        configs.push(
            json!({"route": {"receiver": "a", "routes": [{"matchers": [matcher]}]}, "receivers": [{"name": "a"}]}),
        );
    }
    for key in ["weekdays", "days_of_month", "months", "years"].repeat(150) {
        let range = join("1|0|12|31|-1|-3|:|:|:|Monday|sunday|may|2030| ", 3);
        let interval = json!({"name": "i", "time_intervals": [{key: [range]}]});
        configs.push(json!({"route": {"receiver": "a"}, "receivers": [{"name": "a"}], "time_intervals": [interval]}));
    }
    assert_agrees(&as_texts(&configs));
}

#[test]
#[ignore = "needs Alertmanager"]
fn each_integration_sends_resolved_by_default_as_in_alertmanager() {
    // It is given no alert, so it contacts no receiver.
    let sandbox = Sandbox::new().file("alertmanager.yml", EVERY_INTEGRATION);
    let status = Server::alertmanager(&sandbox).wait_for("/api/v2/status", "original");
    let loaded = yaml(yaml(&status)["config"]["original"].as_str().unwrap());
    let receivers = loaded["receivers"].as_array().unwrap();

    let mut config = yaml(EVERY_INTEGRATION);
    config["route"]["routes"] = receivers.iter().map(|it| json!({"receiver": it["name"], "continue": true})).collect();
    let sandbox = sandbox.file("all.yml", config.to_string()).file("s.csv", "minute,x\n0,1\n2,0\n9,0\n");
    let sandbox = sandbox.file("r.yaml", "groups: [{name: g, rules: [{alert: A, expr: x > 0}]}]");
    let report = sandbox.shell("burnlatch replay r.yaml --series s.csv --alertmanager all.yml --format json").json();
    assert_eq!(receivers.len(), 18);
    for (real, ours) in receivers.iter().zip(report["receivers"].as_array().unwrap()) {
        let name = real["name"].as_str().unwrap();
        assert_eq!(real[format!("{name}_configs")][0]["send_resolved"], ours["notifications"] == 2, "{name}");
    }
}

#[test]
#[ignore = "needs amtool"]
fn merge_keys_give_amtools_verdict_and_receiver() {
    let mut rng = fastrand::Rng::with_seed(1);
    let entries =
        ["receiver: b", "receiver: c", "matchers: [x=1]", "matchers: [y=2]", "match: {x: '1'}", "match: {y: '1'}"];
    let merges = ["<<: *one", "<<: *two", "<<: [*one, *two]", "match: {<<: *map, y: '1'}"];
    let mut texts = Vec::new();
    for _ in 0..120 {
        let mut mapping = |more: &[&str]| {
            let mut parts = rng.choose_multiple(entries, 2);
            parts.extend(rng.choice(more));
            rng.shuffle(&mut parts);
            format!("{{{}}}", parts.join(", "))
        };
        let anchors = format!("{{match: &map {{z: '1'}}, routes: [&one {}, &two {}]}}", mapping(&[]), mapping(&[]));
        texts.push(format!(
            "route: {{receiver: a, routes: [{anchors}, {}]}}\nreceivers: [{{name: a}}, {{name: b}}, {{name: c}}]",
            mapping(&merges)
        ));
    }
    assert_agrees(&texts);
    for text in texts.iter().filter(|text| Alertmanager::parse("a.yml", text).is_ok()) {
        let rules = "groups: [{name: g, rules: [{alert: A, expr: 'vector(1)', labels: {x: '1', y: '1'}}]}]";
        let sandbox = Sandbox::new().file("a.yml", text).file("r.yaml", rules);
        let theirs = sandbox.peer("amtool", &["config", "routes", "test", "--config.file=a.yml", "x=1", "y=1"]).stdout;
        let ours = sandbox.shell("burnlatch check r.yaml --alertmanager a.yml --format json").json();
        assert_eq!(ours["routing"][0]["destinations"][0]["receiver"], theirs.trim(), "{text}");
    }
}
