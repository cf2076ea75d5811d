use std::collections::BTreeSet;

use crate::base::diagnostic::Level;
use crate::base::histogram::SampleType;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::type_needs;

pub const LINT: Lint = Lint {
    name: "wrong-sample-type",
    level: Level::Warning,
    summary: "a native histogram is used as a number, or a number as a native histogram",
    why: "Prometheus drops such elements without an error, so the alert cannot fire",
    fix: "take `histogram_quantile`, `histogram_fraction`, `histogram_count` or `histogram_avg` of the histogram first",
    bad: "
- alert: Busy
  expr: rate(request_seconds[5m]) > 100",
    good: "
- alert: Busy
  expr: histogram_count(rate(request_seconds[5m])) > 100",
    check: Check::Data(check),
};

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    let Some(names) = evidence.metric_names() else { return };
    check_slos(subject, evidence, &names, found);
    for (node, need) in type_needs(subject.expr()) {
        let scraped = node.as_selector().filter(|selector| subject.is_scraped(selector));
        let Some(name) = scraped.and_then(|it| it.metric_name()).filter(|name| names.contains(*name)) else { continue };
        let operation = subject.rule.expr.brief(need.of);
        let finding = match (evidence.sample_type(name), need.sample_type) {
            (Some(SampleType::Histogram), SampleType::Float) => {
                subject.finding(node, format!("`{name}` is a native histogram, and `{operation}` drops those"))
            }
            (Some(SampleType::Float), SampleType::Histogram) => subject
                .finding(node, format!("`{name}` has floats, and `{operation}` takes only native histograms"))
                .with_help(Some("of a classic histogram, read the metrics that end in `_count` and `_sum`".to_owned())),
            (Some(SampleType::Float | SampleType::Histogram) | None, _) => continue,
        };
        found.push(finding.about(name));
    }
}

fn check_slos(subject: &Subject<'_>, evidence: &Evidence<'_>, names: &BTreeSet<String>, found: &mut Vec<Finding>) {
    for slo in subject.rule.expr.called_slos() {
        let Some(latency) = slo.latency() else { continue };
        let [native, buckets] = [&latency.native, &latency.buckets].map(|it| it.metric_name().unwrap_or_default());
        if names.contains(native) && !names.contains(buckets) && evidence.sample_type(native) == Some(SampleType::Float)
        {
            let message = format!("`{native}` is no histogram: it has floats, and there is no `{buckets}`");
            let help = "name the histogram itself, without `_count` or `_sum`. A summary has no buckets to count";
            found.push(Finding::at(slo.name.location.clone(), message).with_help(Some(help.to_owned())).about(native));
        }
    }
}
