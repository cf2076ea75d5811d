//! Adjusts tests that pass under burnlatch but would always or sometimes fail under promtool.

use super::curve::{Curve, Line, Piece};
use super::test::{Expected, ROUNDED_TO, Test, TestSubject};
use crate::base::labels::{ALERT_NAME, ALERT_STATE, ALERTS, Labels, METRIC_NAME};
use crate::model::analysis::{Analysis, TemplateUses};
use crate::model::rules::{Rule, RuleId};
use crate::syntax::promql::{AggregateOp, Binary, BinaryOp, Expr, ExprKind, FunctionKind, SetOp};
use crate::syntax::template::FAILURE_OPENING;

/// Adjusts the tests. Returns a remark for the rule's owner if some tests no longer check annotations.
pub fn make_portable(rules: &Analysis<'_>, id: RuleId, tests: &mut [Test]) -> Option<String> {
    let rule = rules.rule(id);
    let is_record_of_deviation = |other: RuleId| other != id && depends_on_order(&rules.rule(other).expr.written);
    let has_deviation = depends_on_order(source_of_value(&rule.expr.written))
        || rules.dependencies().closure([id]).into_iter().any(is_record_of_deviation);
    let needs_a_stored_sample = rule.expr.written.descendants().any(has_labels_that_storage_changes);
    let mut remark = None;
    for test in tests {
        if needs_a_stored_sample {
            add_unrelated_series(test);
        }
        let is_inexact = has_deviation && test.scenario.has_several_series_of_a_metric();
        if is_inexact && rule.alert.is_none() {
            round_samples(test);
        }
        let shows_value = || rule.all_annotations().any(|it| TemplateUses::of(it).reads_value().is_possible());
        let of_last_digits =
            (is_inexact && shows_value()).then(|| "the last digits of a deviation vary under promtool".to_owned());
        if test.timeline.is_none()
            && let Some(reason) = why_annotations_differ(rule, test).or(of_last_digits)
        {
            leave_annotations_out(test);
            remark.get_or_insert(format!("{reason}, so some tests ask `ALERTS` and not for its annotations"));
        }
    }
    remark
}

/// promtool hands an aggregation its series in a random order, and the last digits of a deviation follow that order.
pub fn depends_on_order(expr: &Expr) -> bool {
    expr.descendants().any(|node| matches!(node.kind(), ExprKind::Aggregate(it) if matches!(it.op, AggregateOp::Stddev | AggregateOp::Stdvar)))
}

/// A guard or a limit decides whether there is a result, but not what its value is.
fn source_of_value(mut expr: &Expr) -> &Expr {
    while let Some(Binary { op: BinaryOp::Set(SetOp::And | SetOp::Unless) | BinaryOp::Filter(_), lhs, rhs, .. }) =
        expr.as_binary()
    {
        expr = if lhs.is_scalar() { rhs } else { lhs };
    }
    expr
}

fn round_samples(test: &mut Test) {
    for check in &mut test.checks {
        if let Expected::Samples(samples) = &check.expected {
            let rounded = |(labels, value): &(Labels, f64)| {
                (labels.without_name(), (value / ROUNDED_TO + 0.5).floor() / ROUNDED_TO.recip())
            };
            check.expected = Expected::RoundedSamples(samples.iter().map(rounded).collect());
        }
    }
}

/// Until promtool has stored a sample, `absent(x{a="b", a!="c"})` keeps the label `a`. Afterwards the label is dropped,
/// which restarts `for`.
fn has_labels_that_storage_changes(node: &Expr) -> bool {
    let ExprKind::Call(function, _) = node.kind() else { return false };
    matches!(function.kind, FunctionKind::Absent | FunctionKind::AbsentOverTime)
        && node.selectors().any(|selector| selector.repeats_a_label())
}

fn add_unrelated_series(test: &mut Test) {
    let piece = Piece { from: 0, line: Some(Line { first: 0.0, slope: 0.0 }) };
    let labels = Labels::from_iter([(METRIC_NAME, "unrelated")]);
    test.scenario.series.insert(labels, Curve { is_counter: false, pieces: vec![piece] });
}

fn why_annotations_differ(rule: &Rule, test: &Test) -> Option<String> {
    let lists_in_any_order = |name: &str| {
        let Some(field) = rule.annotations_of(rule.name()).iter().find(|field| *field.name == *name) else {
            return false;
        };
        TemplateUses::of(field).runs_query().is_yes() && !field.text.contains("sort")
    };
    for check in &test.checks {
        let Expected::Alerts(alerts) = &check.expected else { continue };
        for (name, text) in alerts.iter().flat_map(|alert| &alert.annotations) {
            if let Some(failure) = text.strip_prefix(FAILURE_OPENING) {
                return Some(format!("its annotation `{name}` fails ({})", failure.trim_end_matches('>')));
            }
            if test.scenario.has_several_series_of_a_metric() && lists_in_any_order(name) {
                return Some(format!("its annotation `{name}` runs a `query` without `sortByLabel`"));
            }
        }
    }
    None
}

fn leave_annotations_out(test: &mut Test) {
    let name = test.subject.name();
    let fixed = [(METRIC_NAME, ALERTS), (ALERT_NAME, &name), (ALERT_STATE, "firing")];
    for check in &mut test.checks {
        if let Expected::Alerts(alerts) = &check.expected {
            check.expected = Expected::Samples(alerts.iter().map(|alert| (alert.labels.with(fixed), 1.0)).collect());
        }
    }
    test.subject = TestSubject::series_of_alert(&name, &fixed);
}
