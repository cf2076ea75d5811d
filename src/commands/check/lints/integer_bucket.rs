use crate::base::diagnostic::Level;
use crate::base::labels::{BUCKET_BOUND, MatchOp, Matcher};
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::rules::{Slo, SloCall};
use crate::syntax::promql::Selector;

pub const LINT: Lint = Lint {
    name: "integer-bucket",
    level: Level::Note,
    summary: "a selector has `le=\"1\"` where Prometheus 3 stores `\"1.0\"`",
    why: "Prometheus 3 rewrites `le` and `quantile` as floats when it scrapes, so a whole number matches \
          nothing",
    fix: "match both spellings with a regular expression",
    bad: r#"
- record: job:fast_requests:rate5m
  expr: sum(rate(request_seconds_bucket{le="1"}[5m]))"#,
    good: r#"
- record: job:fast_requests:rate5m
  expr: sum(rate(request_seconds_bucket{le=~"1(\\.0)?"}[5m]))"#,
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let message = |selector: &Selector| {
        let Matcher { name, value, .. } = selector.0.iter().find(|matcher| misses_float(matcher))?;
        let is_recorded = !subject.facts.recording_rules(selector).is_empty();
        (!is_recorded).then(|| format!("Prometheus 3 stores `{name}` as a float, which \"{value}\" does not match"))
    };
    for &node in &subject.nodes {
        found.extend(node.as_selector().and_then(message).map(|message| subject.finding(node, message)));
        if let Some(SloCall { slo, .. }) = Slo::called_by(&subject.rule.expr.slos, node) {
            let messages = slo.selectors().into_iter().filter_map(message);
            found.extend(messages.map(|message| Finding::at(slo.name.location.clone(), message)));
        }
    }
}

fn misses_float(matcher: &Matcher) -> bool {
    let is_whole = |value: &str| value.parse::<i64>().is_ok() && !matcher.accepts(&format!("{value}.0"));
    matches!(matcher.name.as_str(), BUCKET_BOUND | "quantile")
        && matches!(matcher.op, MatchOp::Equal | MatchOp::Regex)
        && matcher.value.split('|').any(is_whole)
}
