use std::collections::BTreeSet;

use super::missing_metric::{is_slip, names_errors};
use crate::base::diagnostic::{Level, did_you_mean};
use crate::base::labels::{METRIC_NAME, MatchOp, Matcher};
use crate::commands::check::evidence::metric;
use crate::commands::check::reads::{Read, needed_nodes};
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::selects_bad_events;
use crate::render::hints::what_is_there;
use crate::syntax::promql::{Aggregate, Expr, ExprKind, FunctionKind, Grouping, Selector};

pub const LINT: Lint = Lint {
    name: "missing-label",
    level: Level::Warning,
    summary: "a metric never has a label, or a value of it, that a rule asks for",
    why: "the selector finds nothing, or not what was meant",
    fix: "correct the matcher, or see whether the label was renamed",
    bad: r#"
- alert: QueueDeep
  expr: queue_depth{queue="order"} > 1000"#,
    good: r#"
- alert: QueueDeep
  expr: queue_depth{queue="orders"} > 1000"#,
    check: Check::Data(check),
};

/// Labels that have a value only while something is in that state.
const STATES: [&str; 11] =
    ["code", "status", "state", "phase", "reason", "condition", "result", "outcome", "level", "error", "exception"];

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    let Some(names) = evidence.metric_names() else { return };
    for read in subject.reads().iter().filter(|read| read.selector.0.len() > 1 && names.contains(read.metric)) {
        let has_stand_in = || read.alternatives.iter().any(|it| evidence.ever_matches(it) == Some(true));
        let finding = if evidence.has_samples(read.selector, evidence.recent) == Some(true) {
            idle_matcher(read, evidence)
        } else {
            unmatched(read, evidence)
        };
        found.extend(finding.map(|finding| finding.proved_if(!has_stand_in())));
    }
    for node in needed_nodes(subject.expr()) {
        found.extend(misspelt_grouping(node, subject, evidence));
    }
}

fn matchers(selector: &Selector) -> impl Iterator<Item = &Matcher> {
    selector.0.iter().filter(|matcher| matcher.name != METRIC_NAME)
}

fn slip_for<'n>(word: &str, known: impl IntoIterator<Item = &'n String>) -> Option<&'n String> {
    known.into_iter().find(|other| *other != word && is_slip(word, other))
}

fn no_such_label(read: &Read<'_>, label: &str, evidence: &Evidence<'_>) -> Option<Finding> {
    let labels = evidence.label_names(&metric(read.metric)).filter(|labels| !labels.contains(label))?;
    let listed = format!("it has: {}", labels.iter().cloned().collect::<Vec<_>>().join(", "));
    let help = did_you_mean(label, labels.iter().map(String::as_str)).or((!labels.is_empty()).then_some(listed));
    let message = format!("`{}` never has the label `{label}` in {}", read.metric, evidence.source());
    Some(Finding::at(read.location.clone(), message).with_help(help).about(&format!("{} {label}", read.metric)))
}

/// A matcher such as `cod!="200"` lets every series through. That is often meant, so only a slip is reported.
fn idle_matcher(read: &Read<'_>, evidence: &Evidence<'_>) -> Option<Finding> {
    let mut excluding =
        matchers(read.selector).filter(|it| it.accepts("") && matches!(it.op, MatchOp::NotEqual | MatchOp::NotRegex));
    excluding.find_map(|matcher| {
        slip_for(&matcher.name, &*evidence.label_names(&metric(read.metric))?)?;
        no_such_label(read, &matcher.name, evidence)
    })
}

/// Whether it is no surprise that a healthy system has no series with such a value.
fn may_be_healthy(matcher: &Matcher, read: &Read<'_>) -> bool {
    let is_beyond = |total: &&Selector| read.selector.narrows(total) && !total.0.contains(matcher);
    // Whether that value is right shows at the total.
    let is_shared = |total: &&Selector| total.0.contains(matcher) && total.metric_name() != Some(read.metric);
    read.totals.iter().any(is_beyond)
        || (names_errors(read.metric) && read.totals.iter().any(is_shared))
        || selects_bad_events(matcher) == Some(true)
        || STATES.iter().any(|it| matcher.name.ends_with(it))
}

/// `code="5xx"` or `code=~"5"`, where each value is a number of three digits.
fn fits_no_status_code(matcher: &Matcher, values: &BTreeSet<String>) -> bool {
    let is_code = |value: &String| value.len() == 3 && value.bytes().all(|byte| byte.is_ascii_digit());
    // Some clients write 0, or a word, when there was no answer.
    let is_meant_as_code = matcher.value.contains(|it| ('1'..='9').contains(&it));
    is_meant_as_code && values.iter().all(is_code) && !(100..1000).any(|code| matcher.accepts(&code.to_string()))
}

/// Looks for the matcher that is to blame when a selector has no recent series.
fn unmatched(read: &Read<'_>, evidence: &Evidence<'_>) -> Option<Finding> {
    let whole = metric(read.metric);
    let needing: Vec<_> = matchers(read.selector).filter(|matcher| !matcher.accepts("")).collect();
    if evidence.ever_matches(read.selector)? {
        return needing.iter().find_map(|matcher| lost(read, matcher, evidence));
    }
    for &matcher in &needing {
        let values = evidence.label_values(&whole, &matcher.name)?;
        if values.is_empty() {
            return no_such_label(read, &matcher.name, evidence);
        }
        let is_slip = matcher.value.contains(char::is_alphabetic) && slip_for(&matcher.value, &*values).is_some();
        if !values.iter().any(|value| matcher.accepts(value))
            && (is_slip || fits_no_status_code(matcher, &values) || !may_be_healthy(matcher, read))
        {
            let instead = what_is_there(matcher, values.iter().map(String::as_str).collect());
            let message = format!(
                "`{}` never has {matcher} in {}{}",
                read.metric,
                evidence.source(),
                instead.trim_end_matches('.')
            );
            return Some(Finding::at(read.location.clone(), message).about(&format!("{} {matcher}", read.metric)));
        }
    }
    let can_be_healthy = matchers(read.selector).any(|matcher| may_be_healthy(matcher, read));
    let message = format!("no series of `{}` in {} satisfies all of these matchers", read.metric, evidence.source());
    (!can_be_healthy).then(|| Finding::at(read.location.clone(), message).about(read.metric))
}

/// The metric goes on, without what the matcher once found.
fn lost(read: &Read<'_>, matcher: &Matcher, evidence: &Evidence<'_>) -> Option<Finding> {
    let has_samples = |selector: &Selector| evidence.has_samples(selector, evidence.recent.max(read.reach));
    let with = |matcher: Matcher| Selector([metric(read.metric).0, vec![matcher]].concat());
    let any_value = Matcher::new(matcher.name.clone(), MatchOp::NotEqual, String::new()).ok()?;
    let asked = if may_be_healthy(matcher, read) { any_value } else { matcher.clone() };
    if has_samples(&with(asked.clone()))? || !has_samples(&metric(read.metric))? {
        return None;
    }
    let last = evidence.last_sample(with(asked.clone()))?;
    let message =
        format!("`{}` has had no {asked} in {} since {}", read.metric, evidence.source(), evidence.zone.exact(last));
    let labels = evidence.label_names(&metric(read.metric))?;
    let mut others = labels.iter().filter(|label| **label != matcher.name && !matcher.value.is_empty());
    let successor = others.find(|label| {
        let renamed = Matcher::new((*label).clone(), matcher.op, matcher.value.clone());
        renamed.is_ok_and(|renamed| has_samples(&with(renamed)) == Some(true))
    });
    let finding = Finding::at(read.location.clone(), message).about(&format!("{} {matcher}", read.metric));
    Some(finding.with_help(successor.map(|label| format!("is the label now `{label}`?"))))
}

/// `sum by (servce)`. To group by a label that only some installations have is common, so only a slip is reported.
fn misspelt_grouping(node: &Expr, subject: &Subject<'_>, evidence: &Evidence<'_>) -> Option<Finding> {
    let ExprKind::Aggregate(Aggregate { grouping: Grouping::By(kept), expr, .. }) = node.kind() else { return None };
    let [selector] = expr.selectors().take(2).collect::<Vec<_>>()[..] else { return None };
    let relabels = |it: &Expr| matches!(it.kind(), ExprKind::Call(it, _) if matches!(it.kind, FunctionKind::LabelReplace | FunctionKind::LabelJoin));
    if kept.is_empty() || !subject.is_scraped(selector) || expr.descendants().any(relabels) {
        return None;
    }
    let name = selector.metric_name()?;
    let labels = evidence.label_names(&metric(name))?;
    let mut lacking = kept.iter().filter(|label| !labels.contains(*label));
    let (label, near) =
        lacking.find_map(|label| Some((label, slip_for(label, labels.iter().filter(|it| !kept.contains(it)))?)))?;
    let finding = subject.finding(node, format!("`{name}` never has the label `{label}` in {}", evidence.source()));
    Some(finding.with_help(Some(format!("did you mean `{near}`?"))).about(&format!("{name} {label}")))
}
