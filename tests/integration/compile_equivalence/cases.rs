//! Rules that are easy to translate wrongly, each on series that would show it.

use burnlatch::{CompileOptions, RuleSet, State, compile};

use super::{compare, compare_states, run, timeline};
use crate::common::generate::{Case, Column, STEPS, clock};

/// Each series has a value a minute, and stays at its last. `_` is no sample.
fn case(rules: &str, series: &[(&str, &str)]) -> Case {
    let mut columns = vec![clock()];
    for (name, values) in series {
        let mut cells: Vec<_> = values.split(' ').map(|value| value.replace('_', "")).collect();
        cells.resize(STEPS, cells[cells.len() - 1].clone());
        columns.push(Column { name: (*name).to_owned(), cells });
    }
    Case { rules: format!("groups: [{{name: g, rules: [{rules}]}}]"), series: columns }
}

fn compiled(case: &Case) -> String {
    let source = RuleSet::parse("source.yaml", &case.rules).unwrap();
    compile(&source, &CompileOptions::default()).unwrap_or_else(|error| panic!("{error}")).remove(0).text
}

/// Asserts that the source and its compiled form agree, and that `alert` is alerting in just these minutes.
#[track_caller]
fn assert_alerts(case: &Case, alert: &str, minutes: impl IntoIterator<Item = usize>) {
    let report = run(&RuleSet::parse("stock.yaml", &compiled(case)).unwrap(), case);
    assert_ne!(compare(case).unwrap(), super::Outcome::SourceFails);
    let steps = timeline(&report, State::is_alerting);
    let alerting: Vec<_> =
        (0..STEPS).filter(|minute| steps[2 * minute].iter().any(|(name, _)| name == alert)).collect();
    assert_eq!(alerting, Vec::from_iter(minutes));
}

#[track_caller]
fn assert_refused(case: &Case, reason: &str, advice: &str) {
    let output = crate::common::Sandbox::new().pipe(&*case.rules, &["compile", "-"]);
    output.exits(1).says("cannot compile `A`").says(reason).says(advice);
}

const X_AND_Y: [(&str, &str); 2] = [("x", "0 9 9 0"), ("y", "0 9 9 9 0")];

#[test]
fn a_filtered_record_that_is_read_through_a_name_pattern_releases_the_latch() {
    let reading = |selector: &str| {
        let alert = format!("{{alert: A, expr: '{selector} > 0 and y > 5', latch: true}}");
        case(&format!("{{record: hot, expr: x > 5}}, {alert}"), &X_AND_Y)
    };
    assert_refused(&reading(r#"{__name__=~"hot|warm"}"#), "may read several metrics", "`max without () (...)`");
    assert_alerts(&reading(r#"max without () ({__name__=~"hot|warm"})"#), "A", 1..4);
}

#[test]
fn the_state_of_another_alert_is_false_once_it_is_gone() {
    for state in [r#"ALERTS_FOR_STATE{alertname="B"}"#, r#"ALERTS{alertname=~"B|C"}"#] {
        let rules = format!("{{alert: B, expr: x > 5}}, {{alert: A, expr: 'y > 5 and on () {state}', latch: true}}");
        assert_alerts(&case(&rules, &X_AND_Y), "A", 1..4);
    }
}

#[test]
fn a_selector_without_a_metric_name_does_not_see_the_helpers() {
    let rules = r#"{alert: A, expr: x > 5 and y > 5, latch: true, max_hold: 1h},
                   {alert: Series, expr: 'count({__name__=~"[a-z].*"}) == 3'}"#;
    assert_alerts(&case(rules, &X_AND_Y), "Series", 0..STEPS);
}

const A_AND_B: [(&str, &str); 4] = [
    (r#"a{i="0"}"#, "9 9 9 4 4 1"),
    (r#"b{i="0"}"#, "9 9 9 4 4 4 1"),
    (r#"b{i="1"}"#, "4"),
    (r#"info{i="0",team="x"}"#, "1"),
];

#[test]
fn clear_releases_an_alert_that_has_more_labels_than_it() {
    for expr in [
        "a * on (i) group_left (team) info > 5",
        r#"label_replace(a, "zone", "z$1", "i", "(.*)") > 5"#,
        r#"label_join(a > 5, "pair", "-", "i", "i")"#,
    ] {
        let rules = format!("{{alert: A, expr: '{expr}', latch: {{clear: a < 2}}}}");
        assert_alerts(&case(&rules, &A_AND_B), "A", 0..5);
    }
}

#[test]
fn all_clear_follows_an_element_through_a_label_function() {
    for expr in [
        r#"label_replace(a > 5, "zone", "z$1", "i", "(.*)") and on (i) b > 2"#,
        r#"label_join(a > 5, "i", "", "i", "j") and b > 2"#,
    ] {
        assert_alerts(&case(&format!("{{alert: A, expr: '{expr}', latch: true}}"), &A_AND_B), "A", 0..6);
    }
}

#[test]
fn an_arm_that_compares_with_an_average_must_match_it_to_every_series() {
    let comparing = |limit| case(&format!("{{alert: A, expr: a > 5 or a > {limit}, latch: true}}"), &A_AND_B);
    assert_refused(&comparing("avg(a)"), "the arms of its `or`", "an alert for each arm");
    assert_alerts(&comparing("scalar(avg(a))"), "A", 0..3);
    assert_alerts(&comparing("on () group_left () avg(a)"), "A", 0..3);
}

#[test]
fn arms_over_different_metrics_latch_with_a_clear_that_reads_them_all() {
    assert_alerts(&case("{alert: A, expr: a > 5 or b > 5, latch: {clear: a < 2 and b < 2}}", &A_AND_B), "A", 0..6);
}

#[test]
fn a_guard_must_not_match_on_a_label_that_an_outer_clause_dropped() {
    let series = [(r#"a{i="0",j="x"}"#, "9 9 9 4"), (r#"b{i="0",j="x"}"#, "9 9 9 9 9 1"), (r#"c{i="1",j="y"}"#, "1")];
    let latching = |expr| case(&format!("{{alert: A, expr: {expr}, latch: true}}"), &series);
    let nested = latching("a > 5 and ignoring (j) (b > 2 unless on (j) c < 3)");
    assert_refused(&nested, "`c < 3` is matched on labels", "take it out of the parentheses");
    assert_alerts(&latching("a > 5 and ignoring (j) b > 2 unless on (j) c < 3"), "A", 0..5);
}

#[test]
fn absent_always_has_telemetry() {
    let series = [("x", "9 9 9 9 9 9 stale _"), ("m", "1 1 stale _ 1")];
    let watching = |expr| case(&format!("{{alert: A, expr: '{expr}', missing_telemetry: {{for: 0s}}}}"), &series);
    assert_alerts(&watching("absent(m)"), "A", 2..4);
    assert_alerts(&watching("absent(m)"), "AMissingTelemetry", []);
    assert_alerts(&watching("absent_over_time(x[2m])"), "AMissingTelemetry", []);
    assert_alerts(&watching("x > 5 and on () absent(m)"), "AMissingTelemetry", 6..STEPS);
}

#[test]
fn errors_that_have_not_yet_appeared_are_not_missing_telemetry_until_the_total_goes_too() {
    let ratio = |window| format!(r#"sum(rate(orders{{ok="no"}}[{window}])) / sum(rate(orders[{window}])) > 0.14"#);
    let rules = format!("{{alert: A, expr: '{} and {}', missing_telemetry: {{for: 2m}}}}", ratio("3m"), ratio("1h"));
    let orders = [(r#"orders{ok="yes"}"#, "0 50 100 150 200 250 300 350 400 450 _")];
    assert_alerts(&case(&rules, &orders), "AMissingTelemetry", 13..STEPS);
}

#[test]
fn the_value_in_a_label_is_refused_where_two_metrics_share_an_instance() {
    let rules = "{alert: A, expr: x > 5 or y > 5, latch: {clear: max(ack) == 1}, labels: {size: '{{ $value }}'}}";
    assert_refused(&case(rules, &[]), "the label `size`", "make it an annotation");
}

/// On vmalert, a rule reads what its helpers recorded at the evaluation before.
#[test]
fn a_hold_is_the_same_when_its_helpers_are_stored_late() {
    // True once, which is too short; then for long enough, held, released, and half true again at once.
    let series = [("x", "9 9 0 9 9 9 0 9"), ("y", "9 0 0 9 9 0 0 0")];
    let case = case("{alert: A, expr: x > 5 and y > 5, latch: true, for: 1m, max_hold: 1h}", &series);
    assert_alerts(&case, "A", 4..6);

    let mut stock: serde_json::Value = serde_yaml::from_str(&compiled(&case)).unwrap();
    // In reverse order, no rule sees what an earlier one has just written.
    stock["groups"][0]["rules"].as_array_mut().unwrap().reverse();
    let [source, stock] = [case.rules.clone(), stock.to_string()].map(|text| RuleSet::parse("a.yaml", &text).unwrap());
    compare_states(&run(&source, &case), &run(&stock, &case)).unwrap();
}
