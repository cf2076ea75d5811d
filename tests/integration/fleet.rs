//! The text report of many instances, `--match` and `--timezone`.

use crate::common::{Output, Sandbox, in_repository};
use serde_json::{Value, json};

const MINUTES: usize = 600;
const RULES: &str = "groups: [{name: g, rules: [
    {alert: Errors, expr: errors > 5, labels: {severity: page, team: shop}},
    {alert: Errors, expr: errors > 1, labels: {severity: ticket, team: shop}}]}]";

/// Of twenty services in two regions, three fail together in one, one fails alone later, and one never stops flapping.
fn fleet() -> Sandbox {
    let mut series = String::from("minute,region,service,errors\n");
    for region in ["eu", "us"] {
        for service in 0..20 {
            for minute in (0..MINUTES).filter(|minute| region == "eu" || !(400..430).contains(minute)) {
                let is_failing = match (region, service) {
                    ("us", 1..=3) => (100 + service..130).contains(&minute),
                    ("eu", 7) => (300..320).contains(&minute),
                    ("eu", 9) => minute % 40 < 3,
                    _ => false,
                };
                series += &format!("{minute},{region},s{service},{}\n", if is_failing { 9 } else { 0 });
            }
        }
    }
    Sandbox::new().file("r.yaml", RULES).file("s.csv", series)
}

fn replay(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.run(&[&["replay", "r.yaml", "--series", "s.csv"], flags].concat())
}

#[track_caller]
fn assert_fits(text: &str) {
    assert!(text.lines().count() <= 100, "{text}");
    assert!(text.lines().all(|line| unicode_width::UnicodeWidthStr::width(line) <= 120), "{text}");
}

#[test]
fn a_large_replay_is_summed_up() {
    insta::assert_snapshot!(replay(&fleet(), &[]).exits(0).stdout);
}

#[test]
fn details_has_every_instance_and_every_firing() {
    let sandbox = fleet();
    let text = replay(&sandbox, &["--details"]).exits(0).stdout;
    assert_eq!(text.lines().filter(|line| line.starts_with("Errors {")).count(), 80);
    assert_eq!(text.matches("fired: ").count(), 38);
}

#[test]
fn the_summary_fits_whatever_the_input() {
    let mut random = fastrand::Rng::with_seed(1);
    let long = |text: &str| text.repeat(30);
    let rules: Vec<_> = (0..40)
        .map(|place| {
            let expr = if place % 3 == 0 { format!("{}{place} > 0", long("gone_")) } else { format!("x == {place}") };
            let labels = json!({"severity": format!("{}{}", long("重"), place % 9)});
            json!({"alert": format!("{}{place}", long("Name")), "expr": expr, "labels": labels})
        })
        .collect();
    let mut series = String::from("minute,service,x\n");
    for service in 0..12 {
        for minute in (0..3000).step_by(2).filter(|minute| (minute + 37 * service) % 700 > 20) {
            let value = if random.usize(..if service < 2 { 2 } else { 150 }) == 0 { random.i32(0..40) } else { -1 };
            series += &format!("{minute},{} {service},{value}\n", long("服务"));
        }
    }
    let sandbox = Sandbox::new().file("r.yaml", json!({"groups": [{"name": "g", "rules": rules}]}).to_string());
    let name = |place: usize| format!("{}{place}", long("队"));
    let receivers: Vec<_> =
        (0..40).map(|it| json!({"name": name(it), "webhook_configs": [{"url_file": "f"}]})).collect();
    let route = |it| json!({"receiver": name(it), "match_re": {"alertname": format!(".*e{it}")}, "group_wait": format!("{}m", it % 4)});
    let config = json!({"route": {"receiver": name(0), "routes": Vec::from_iter((0..40).map(route))}, "receivers": receivers,
        "inhibit_rules": [{"source_match_re": {"alertname": ".*1"}, "target_match_re": {"alertname": ".*[25]"}}]});
    let sandbox = sandbox.file("s.csv", series).file("am.yml", config.to_string());
    let zone = ["--timezone", "America/Argentina/ComodRivadavia"];
    assert_fits(&replay(&sandbox, &[&zone[..], &["--alertmanager", "am.yml"]].concat()).says("inhibited").stdout);
    let output = replay(&sandbox, &zone).exits(0);
    assert_fits(&output.says("more chronic").says("lone firings").says("more gaps").says("more notes").stdout);
}

#[test]
fn of_too_many_episodes_the_largest_are_listed() {
    let mut series = String::from("minute,service,errors\n");
    for service in 0..80 {
        for minute in 0..=15 + service / 2 {
            series += &format!("{},s{service},9\n", service * 100 + minute);
        }
    }
    let output =
        replay(&fleet().file("s.csv", series), &[]).says("service=s78").says("and 37 smaller episodes, none over 38m");
    assert_fits(&output.stdout);
}

#[test]
fn match_narrows_every_format() {
    let sandbox = fleet();
    let matchers = ["--match", r#"{service=~"s[23]"}"#, "--match", r#"region="us", severity!="ticket""#];
    let run = |flags: &[&str]| replay(&sandbox, &[&matchers, flags].concat()).exits(0);
    let report = run(&["--format", "json", "--html", "page.html"]).json();
    let services = |list: &Value| -> Vec<_> {
        list.as_array().unwrap().iter().map(|it| it["labels"]["service"].clone()).collect()
    };
    assert_eq!(report["alerts"].as_array().unwrap().len(), 1);
    assert_eq!(report["alerts"][0]["pages"], 2);
    assert_eq!(services(&report["alerts"][0]["instances"]), ["s2", "s3"]);
    assert_eq!(services(&report["gaps"]), ["s2", "s3"]);
    assert!(services(&report["transitions"]).iter().all(|service| service == "s2" || service == "s3"));
    std::fs::write(
        sandbox.path("slower.yaml"),
        sandbox.read("r.yaml").replace("expr: errors > 5,", "expr: errors > 5, for: 2m,"),
    )
    .unwrap();
    let compared = run(&["--against", "slower.yaml"]).stdout;
    for text in [run(&[]).stdout, run(&["--explain", "110m"]).stdout, compared, sandbox.read_page("page.html")] {
        assert!(text.contains("s2") && !text.contains("\"s1\"") && !text.contains("s1|"), "{text}");
    }
}

#[test]
fn matchers_that_select_nothing_are_refused() {
    let sandbox = fleet();
    replay(&sandbox, &["--match", r#"region="ue""#]).exits(1).says(r#"no alert instance has region="ue""#);
    replay(&sandbox, &["--match", r#"sevice="s1""#]).exits(1).says("The nearest label is service");
    replay(&sandbox, &["--match", "service=s1"]).exits(2).says("is not a list of matchers");
}

#[test]
fn rules_that_differ_in_no_label_are_told_apart_by_their_place() {
    let rules = "groups:\n- name: g\n  rules:\n  - {alert: A, expr: 'x > 5'}\n  - {alert: A, expr: 'x < 0'}\n";
    let sandbox = Sandbox::new().file("r.yaml", rules).file("s.csv", "minute,x\n0,9\n1,1\n");
    replay(&sandbox, &[]).says("A (r.yaml:4:13)  fired at").says("A (r.yaml:5:13)  did not fire");
}

#[test]
fn times_are_shown_in_the_zone_and_told_apart_where_the_clocks_go_back() {
    let rules = "groups: [{name: g, rules: [{alert: A, expr: 'x > 5'}, {alert: B, expr: 'rate(y[5m]) > 5'}]}]";
    let series = "time,x,y\n2026-10-25T00:30:00Z,9,\n2026-10-25T01:00:00Z,0,\n2026-10-25T01:30:00Z,9,7\n";
    let sandbox = Sandbox::new().file("r.yaml", rules).file("s.csv", series);
    let run = |flags: &[&str]| replay(&sandbox, &[&["--timezone", "Europe/Berlin"], flags].concat());
    let text =
        run(&[]).says("02:30 CEST to 02:30 CET (Europe/Berlin)").says("first appears at 2026-10-25T02:30:00+01:00");
    assert!(!text.stdout.contains("UTC") && !text.stdout.contains(":00Z"), "{}", text.stdout);
    run(&["--explain", "2026-10-25T01:30:00Z"]).says("At 2026-10-25 02:30 CET (Europe/Berlin)");
    run(&["--against", "r.yaml"]).says("02:30 CEST to 02:30 CET");
    assert_eq!(run(&["--format", "json"]).json()["from"], "2026-10-25T00:30:00Z");
}

#[test]
fn rounding_never_makes_a_comparison_read_as_false() {
    let rules = "slos: [{name: s, objective: 99.9%, eligible: all, bad: bad}]
groups: [{name: g, rules: [{alert: A, expr: 'x > 14.4'}, {alert: B, expr: 'sum(x > 14.4)'}]}]";
    let series = "minute,x,all,bad\n0,14.400001,0,0\n1,14.399999,100000000,100001\n";
    replay(&Sandbox::new().file("r.yaml", rules).file("s.csv", series), &[])
        .says("x is 14.400001 > 14.4")
        .says("x is 14.399999 <= 14.4")
        .says("sum(x > 14.4) (value 14.400001)")
        .says("(99.899999% good); 99.9% allows 100,000, so 1.00001 budgets spent");
}

#[test]
#[ignore = "needs Python"]
fn the_fleet_fits_names_each_incident_and_has_one_gap() {
    for seed in ["1", "2", "3"] {
        let sandbox = Sandbox::new();
        sandbox.peer(&in_repository("tools/workloads"), &["fleet", ".", "--seed", seed]).exits(0);
        let replay = ["replay", "rules.yaml", "--series", "series.om"];
        assert_fits(&sandbox.run(&replay).exits(0).stdout);
        let text = sandbox.run(&[&replay[..], &["--alertmanager", "alertmanager.yml"]].concat()).exits(0).stdout;
        assert_fits(&text);
        let episodes = text.split("\n\n").find(|section| section.starts_with("Episodes")).unwrap();
        let listed = episodes.split("\n  and ").next().unwrap();
        let incidents: Vec<serde_yaml::Value> = serde_yaml::from_str(&sandbox.read("incidents.yaml")).unwrap();
        for service in incidents.iter().filter_map(|incident| incident["labels"]["service"].as_str()) {
            assert!(listed.contains(service), "{service} is not in {listed}");
        }

        let report = sandbox.run(&[&replay[..], &["--format", "json"]].concat()).json();
        let gaps = report["gaps"].as_array().unwrap();
        let place = |gap: &Value| json!([gap["from"], gap["to"], gap["labels"]["region"]]);
        assert!(gaps.len() == 24 && gaps.iter().all(|gap| place(gap) == place(&gaps[0])), "{gaps:?}");
        assert!(text.contains("gap of 45m"));
    }
}

#[test]
fn a_firing_that_has_nothing_in_common_with_an_episode_joins_it_only_at_once() {
    let mut series = String::from("minute,region,service,errors\n");
    for service in 0..30 {
        let (region, failing) = match service {
            0 => ("us", 100..200),
            1 => ("us", 140..200),
            2 => ("eu", 180..182),
            _ => ("eu", 0..0),
        };
        for minute in 0..300 {
            let is_failing = failing.contains(&minute) || (service > 20 && minute == 250);
            series += &format!("{minute},{region},s{service},{}\n", if is_failing { 9 } else { 0 });
        }
    }
    replay(&fleet().file("s.csv", series), &[])
        .says("region=us team=shop service=s0|s1\n")
        .says("region=eu service=s2 ");
}

#[test]
fn alerts_of_one_name_are_not_told_apart_by_templates_and_telemetry_by_its_own_labels() {
    let rules = "groups: [{name: g, rules: [
        {alert: A, expr: x > 5, labels: {severity: page, tier: '1', t: '{{ $labels.a }}'}, missing_telemetry: {labels: {severity: low}}},
        {alert: A, expr: x > 1, labels: {severity: ticket, tier: '2'}, missing_telemetry: {labels: {severity: low}}}]}]";
    let sandbox = Sandbox::new().file("r.yaml", rules).file("s.csv", "minute,x\n0,9\n1,1\n");
    replay(&sandbox, &[]).says(r#"A{severity="page", tier="1"}  "#).says(r#"Telemetry{tier="1"}  "#);
}
