use crate::diagnostic::Level;
use crate::histogram::Outline;
use crate::labels::BUCKET_BOUND;
use crate::lint::{Check, Evidence, Finding, Lint, Subject};
use crate::promql::{Aggregate, AggregateOp, Build, ExprKind, Grouping};
use crate::rules::Latency;

pub const LINT: Lint = Lint {
    name: "bound-between-edges",
    level: Level::Warning,
    summary: "a latency SLO's `under` is not an edge of the histogram's buckets",
    why: "the histogram does not say on which side of the bound the observations in that bucket lie",
    fix: "move `under` to an edge, or give the histogram a bucket that ends there",
    bad: "
- alert: Slow
  expr: burn(under_300ms[1h]) > 14.4",
    good: "
- alert: Slow
  expr: burn(under_250ms[1h]) > 14.4",
    check: Check::Data(check),
};

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    let mut slos: Vec<_> = subject.rule.expr.called_slos().collect();
    slos.sort_by_key(|slo| &*slo.name);
    slos.dedup_by_key(|slo| &*slo.name);
    for slo in slos {
        let Some(latency) = slo.latency() else { continue };
        if let Some(edges) = edges_around(latency, evidence) {
            found.push(Finding::at(slo.name.location.clone(), latency.off_edge(&slo.name, edges)).about(&slo.name));
        }
    }
}

fn edges_around(latency: &Latency, evidence: &Evidence<'_>) -> Option<[f64; 2]> {
    const TEXT: &str = "histogram";
    if !evidence.ever_matches(&latency.native)? {
        return latency
            .between_classic_edges(evidence.label_values(&latency.buckets, BUCKET_BOUND)?.iter().map(String::as_str));
    }
    // Answers hold only floats, and `count_values` puts a histogram's buckets into a label.
    let build = Build::default();
    let all = Grouping::By(Vec::new());
    let latest = build.over_time("last_over_time", latency.native.clone(), evidence.recent);
    let as_label = Aggregate {
        op: AggregateOp::CountValues,
        parameter: Some(build.node(ExprKind::String(TEXT.to_owned()))),
        expr: build.aggregate(AggregateOp::Sum, all.clone(), latest),
        grouping: all,
    };
    let answer = evidence.query(&build.node(ExprKind::Aggregate(as_label)))?;
    let (outline, _) = Outline::from_text(answer.first()?.0.get(TEXT)?).ok()?;
    outline.into_histogram().edges_around(latency.under)
}
