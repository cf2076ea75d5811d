use std::cell::RefCell;

use crate::base::diagnostic::Level;
use crate::base::labels::{BUCKET_BOUND, is_named_as_buckets};
use crate::base::number::plain;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::{Threshold, TopBuckets};
use crate::syntax::promql::Selector;

pub const LINT: Lint = Lint {
    name: "quantile-above-top-bucket",
    level: Level::Warning,
    summary: "a quantile is held against a limit beyond its histogram's buckets",
    why: "a quantile that falls in the `+Inf` bucket is given as the highest finite edge, however slow the requests are",
    fix: "lower the limit, or give the histogram a bucket beyond it",
    bad: "
- alert: SlowSearch
  expr: histogram_quantile(0.99, sum by (le) (rate(search_seconds_bucket[5m]))) > 5",
    good: "
- alert: SlowSearch
  expr: histogram_quantile(0.99, sum by (le) (rate(search_seconds_bucket[5m]))) > 2",
    check: Check::Data(check),
};

struct TopBucket {
    metric: String,
    edge: f64,
}

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    let facts = &subject.facts;
    for Threshold { subject: value, comparison, limit, expr } in
        subject.nodes.iter().filter_map(|node| Threshold::at(node))
    {
        let limits = facts.value_range(limit);
        if facts.constant(limit).is_none() || facts.value_range(value).never_passes(comparison, limits) {
            continue;
        }
        let highest: RefCell<Option<TopBucket>> = RefCell::default();
        let edge_of = |selector: &Selector| {
            let top = top_bucket(selector, evidence)?;
            let edge = top.edge;
            if highest.borrow().as_ref().is_none_or(|known| known.edge < edge) {
                highest.replace(Some(top));
            }
            Some(edge)
        };
        let range = facts.value_range_under(value, &TopBuckets::new(&edge_of));
        if range.never_passes(comparison, limits)
            && let Some(TopBucket { metric, edge }) = highest.take()
        {
            let message = format!(
                "this is never true: the highest finite bucket of `{metric}` in {} is {}, so the value is {}",
                evidence.source(),
                plain(edge),
                range.in_words()
            );
            found.push(subject.finding(expr, message).about(&metric));
        }
    }
}

fn top_bucket(selector: &Selector, evidence: &Evidence<'_>) -> Option<TopBucket> {
    let metric = selector.metric_name().filter(|name| is_named_as_buckets(name))?;
    let edges = evidence.label_values(selector, BUCKET_BOUND)?;
    let finite = edges.iter().filter_map(|edge| edge.parse::<f64>().ok()).filter(|edge| edge.is_finite());
    Some(TopBucket { metric: metric.to_owned(), edge: finite.max_by(f64::total_cmp)? })
}
