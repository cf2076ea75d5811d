use crate::base::diagnostic::Level;
use crate::base::histogram::{BucketEdges, Outline};
use crate::base::labels::{BUCKET_BOUND, Labels};
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::rules::{HistogramKind, Latency, Slo};
use crate::syntax::promql::{Aggregate, AggregateOp, Build, ExprKind, Grouping, SetOp};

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
        let mut buckets = Vec::new();
        if latency.kind != Some(HistogramKind::Classic) {
            buckets.extend(native_buckets(slo, latency, evidence));
        }
        if latency.kind != Some(HistogramKind::Native) {
            buckets.extend(classic_bucket(latency, evidence));
        }
        if let Some(widest) = buckets.into_iter().max_by(BucketEdges::by_width) {
            let message = latency.off_edge(&slo.name, latency.native.metric_name().unwrap_or_default(), widest);
            found.push(Finding::at(slo.name.location.clone(), message).about(&slo.name));
        }
    }
}

/// The native buckets around the bound, in the sum for each job and each of the SLO's groups. Custom and exponential
/// buckets cannot be summed, so there the single series are used.
fn native_buckets(slo: &Slo, latency: &Latency, evidence: &Evidence<'_>) -> Vec<BucketEdges> {
    // Answers hold only floats, and `count_values` puts a histogram's buckets into a label.
    const TEXT: &str = "histogram";
    let build = Build::default();
    let groups = Grouping::By(slo.by.iter().cloned().chain(["job".to_owned()]).collect());
    let each = evidence.latest(latency.native.clone());
    let sums = build.aggregate(AggregateOp::Sum, groups.clone(), each.clone());
    let as_label = Aggregate {
        op: AggregateOp::CountValues,
        parameter: Some(build.node(ExprKind::String(TEXT.to_owned()))),
        expr: build.set(sums, SetOp::Or, groups, each),
        grouping: Grouping::By(Vec::new()),
    };
    let mut buckets = Vec::new();
    for (labels, _) in evidence.query(&build.node(ExprKind::Aggregate(as_label))).iter().flat_map(|all| all.iter()) {
        if let Ok((outline, _)) = Outline::from_text(labels.value(TEXT)) {
            buckets.extend(outline.into_histogram().edges_around(latency.under));
        }
    }
    buckets
}

/// Between the edges that all the histograms have whose classic buckets are read.
fn classic_bucket(latency: &Latency, evidence: &Evidence<'_>) -> Option<BucketEdges> {
    let build = Build::default();
    let bound = || vec![BUCKET_BOUND.to_owned()];
    let [buckets, native] = [&latency.buckets, &latency.native].map(|selector| evidence.latest(selector.clone()));
    let only_classic = match latency.kind {
        Some(_) => buckets,
        None => build.set(buckets, SetOp::Unless, Grouping::Without(bound()), native),
    };
    let counts = evidence.query(&build.aggregate(AggregateOp::Count, Grouping::By(bound()), only_classic))?;
    // `1` and `1.0` are one edge.
    let having = |edge: &str| -> f64 {
        let is_same = |labels: &Labels| labels.value(BUCKET_BOUND).parse::<f64>() == edge.parse();
        counts.iter().filter(|(labels, _)| is_same(labels)).map(|(_, count)| count).sum()
    };
    let edges = counts.iter().map(|(labels, _)| labels.value(BUCKET_BOUND));
    latency.classic_bucket(edges.filter(|edge| having(edge) >= having("+Inf")))
}
