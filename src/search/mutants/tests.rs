use super::{Mutant, Pace, mutants};
use crate::base::time::Duration;
use crate::model::analysis::{Analysis, Deployment};
use crate::model::rules::RuleSet;

const MINUTE: Duration = Duration::minutes(1);

/// Those of the last of `rules`.
fn mutants_at(step: Duration, rules: &str) -> Vec<Mutant> {
    let rules = RuleSet::parse("rules.yaml", &format!("groups:\n- name: g\n  rules:\n{rules}")).unwrap();
    let analysis = Analysis::new(rules.groups(), Deployment::OneServer);
    mutants(&analysis.facts(analysis.ids().last().unwrap()), Pace { evaluations: step, samples: step })
}

/// The other expressions that are made of this one, but for those with a negated matcher.
fn expressions(expr: &str) -> Vec<String> {
    let all = mutants_at(MINUTE, &format!("  - alert: A\n    expr: |-\n      {}\n", expr.replace('\n', "\n      ")));
    let all = all.iter().filter(|mutant| !mutant.change.ends_with("negated"));
    all.map(|mutant| mutant.rule.expr().to_owned()).filter(|other| other != expr).collect()
}

#[test]
fn a_threshold_moves_by_no_less_than_its_last_digit() {
    assert_eq!(expressions("x > 80"), ["x > 88", "x > 72", "x >= 80", "x < 80"]);
    assert_eq!(expressions("x <= 5")[..3], ["x <= 6", "x <= 4", "x < 5"]);
    assert_eq!(expressions("x > 0.05")[..2], ["x > 0.06", "x > 0.04"]);
    assert_eq!(expressions("x < 0.999")[..2], ["x < 1", "x < 0.998"]);
    assert_eq!(expressions("x > 14.4 * 0.001")[..2], ["x > 15.8 * 0.001", "x > 13 * 0.001"]);
    assert_eq!(expressions("x > -1")[..2], ["x > 0", "x > -2"]);
}

#[test]
fn a_comparison_that_lets_the_same_values_through_is_no_mutant() {
    assert_eq!(expressions("count(x) > 0"), ["count(x) > 1", "count(x) < 0"]);
    assert_eq!(expressions("count(x) > 2.5"), ["count(x) < 2.5"]);
    assert_eq!(expressions("0 < count(x)"), ["1 < count(x)", "0 > count(x)"]);
    assert!(!expressions("x > 14 * (1 - 0.99)").iter().any(|expr| expr.contains(">=")));
    assert_eq!(expressions("up == 0"), ["up == 1", "up != 0"]);
}

#[test]
fn a_guard_that_nan_makes_needless_is_not_loosened() {
    let all = expressions(r#"sum(rate(x{code="500"}[5m])) / sum(rate(x[5m])) > 0.1 and sum(rate(x[5m])) > 0"#);
    assert!(all.iter().any(|expr| expr.ends_with("> 1")));
    assert!(!all.iter().any(|expr| expr.ends_with(">= 0") || expr.ends_with("> 0.1")), "{all:#?}");
    assert!(expressions("a / b > 0.1 and b > 0").contains(&"a / b > 0.1".to_owned()));
}

#[test]
fn a_matcher_goes_from_every_selector_unless_it_is_implied() {
    assert_eq!(expressions(r#"a{job="x,}", env=~".*"} / b{job="x,}"}"#), [r#"a{env=~".*"} / b"#]);
    assert_eq!(expressions(r#"a{job="x", job!="y"}"#), [r#"a{job!="y"}"#]);
    assert!(expressions(r#"{job="x"}"#).is_empty());
    let rules = "  - {record: r, expr: x, labels: {team: a}}\n  - {alert: A, expr: 'r{team=\"a\"}'}\n";
    assert_eq!(mutants_at(MINUTE, rules).len(), 2);
}

#[test]
fn a_grouping_label_goes_where_it_can_matter() {
    assert_eq!(expressions("sum(x) by (a, # (first)\n b)"), ["sum(x) by (b)", "sum(x) by (a)"]);
    assert_eq!(expressions("max by (a) (max by (a, b) (x))"), ["max by () (max by (b) (x))"]);
    assert!(expressions("sum by (a) (max by (a, b) (x))").contains(&"sum by (a) (max by (a) (x))".to_owned()));
}

#[test]
fn each_condition_is_removed_and_each_connective_exchanged() {
    let mut all = expressions("a and b unless c");
    all.sort();
    assert_eq!(all, ["a and b", "a or b unless c", "a unless c", "b unless c"]);
    assert_eq!(expressions("(sum(x) or vector(0)) > 5").len(), 5);
    assert!(expressions("(sum(x) or vector(0)) < 5").contains(&"(sum(x)) < 5".to_owned()));
}

#[test]
fn a_function_is_exchanged_only_where_that_can_matter() {
    let has = |expr: &str, word: &str| expressions(expr).iter().any(|other| other.contains(word));
    assert!(has("max(x) > 1", "min") && has("sum(x) > 1", "avg") && has("rate(x[5m]) > 1", "irate"));
    for (expr, word) in [
        ("max(x > 1)", "min"),
        ("y > 1 and max(x)", "min"),
        ("max by (a) (sum by (a) (x)) > 1", "min"),
        ("y * max(absent(x)) > 1", "min"),
        ("sum(x) > 0", "avg"),
        ("histogram_quantile(0.9, sum by (le) (x)) > 1", "avg"),
        ("count(rate(x[5m])) > 1", "irate"),
        ("rate(x[5m]) < 0", "[10m]"),
    ] {
        assert!(!has(expr, word), "{expr}");
    }
    assert_eq!(expressions("x OFFSET 1h @ 5"), ["x offset 2h @ 5", "x @ 5"]);
}

#[test]
fn times_change_by_whole_steps() {
    let changes = |step, rule| mutants_at(step, rule).into_iter().map(|mutant| mutant.change).collect::<Vec<_>>();
    let rule = "  - {alert: A, expr: 'rate(a[5m]) / rate(b[5m])', for: 90s}\n";
    let windows = ["window longer, from 5m to 10m", "window shorter, from 5m to 2m"];
    assert_eq!(
        changes(MINUTE, rule),
        [&windows[..], &["`for` longer, from 1m30s to 3m", "`for` shorter, from 1m30s to 1m"]].concat()
    );
    let coarse =
        ["window longer, from 5m to 15m", "`for` longer, from 1m30s to 20m", "`for` shorter, from 1m30s to 0s"];
    assert_eq!(changes(MINUTE.times(10), rule), coarse);
}

#[test]
fn a_mutant_is_shown_at_its_own_line() {
    let rule = "  - alert: A\n    expr: |\n      a\n      and\n      b{x=\"1\", y=\"2\"}\n    latch:\n      owner: sre\n    labels: {}\n";
    let all = mutants_at(MINUTE, rule);
    let shown =
        |change: &str| all.iter().find(|it| it.change.starts_with(change)).map(|it| (it.line(), it.diff().join("|")));
    assert_eq!(shown("matcher `x"), Some((8, r#"-      b{x="1", y="2"}|+      b{y="2"}"#.to_owned())));
    assert_eq!(shown("`and`"), Some((7, "-      and|+      or".to_owned())));
    assert_eq!(shown("`latch`"), Some((9, "-    latch:|-      owner: sre".to_owned())));
    assert_eq!(shown("`for`"), Some((9, "+    for: 1m".to_owned())));
}
