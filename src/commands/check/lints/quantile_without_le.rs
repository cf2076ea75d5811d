use crate::base::diagnostic::Level;
use crate::base::labels::{BUCKET_BOUND, is_named_as_buckets};
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::Presence;
use crate::syntax::promql::{ExprKind, FunctionKind, Selector};

pub const LINT: Lint = Lint {
    name: "quantile-without-le",
    level: Level::Warning,
    summary: "`histogram_quantile` gets buckets whose `le` has been aggregated away",
    why: "without their bounds the buckets are ignored, and the result is empty",
    fix: "keep `le` in the aggregation",
    bad: "
- alert: Slow
  expr: histogram_quantile(0.9, sum by (job) (rate(latency_bucket[5m]))) > 1",
    good: "
- alert: Slow
  expr: histogram_quantile(0.9, sum by (job, le) (rate(latency_bucket[5m]))) > 1",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        let ExprKind::Call(function, arguments) = node.kind() else { continue };
        let (FunctionKind::HistogramQuantile, [_, buckets]) = (function.kind, &arguments[..]) else { continue };
        // A native histogram has no such label.
        let is_classic = buckets.selectors().filter_map(Selector::metric_name).any(is_named_as_buckets);
        let is_no_bucket =
            |it: &Selector| it.metric_name().is_some_and(|name| name.ends_with("_count") || name.ends_with("_sum"));
        if is_classic && *subject.facts.labels(buckets).get(BUCKET_BOUND) == Presence::Absent {
            found.push(subject.finding(buckets, "these buckets have no `le` label"));
        } else if buckets.selectors().all(|it| is_no_bucket(it) && subject.is_scraped(it))
            && buckets.selectors().next().is_some()
        {
            let finding = subject.finding(buckets, "a histogram's count or sum has no `le` label");
            found.push(finding.with_help(Some("read the metric that ends in `_bucket`".to_owned())));
        }
    }
}
