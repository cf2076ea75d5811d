use std::collections::BTreeSet;

use crate::base::diagnostic::Level;
use crate::base::diagnostic::{Diagnostic, nearest};
use crate::base::histogram::SampleType;
use crate::base::labels::{METRIC_NAME, Matcher};
use crate::commands::check::evidence::metric;
use crate::commands::check::reads::Read;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::{native_in_place_of, selects_bad_events};
use crate::syntax::promql::Selector;

pub const LINT: Lint = Lint {
    name: "missing-metric",
    level: Level::Warning,
    summary: "a metric is not among the series, or has vanished from them",
    why: "the selector finds nothing, so the alert cannot fire",
    fix: "correct the name, or see whether the metric is still exported and scraped",
    bad: "
- alert: QueueDeep
  expr: queue_dept > 1000",
    good: "
- alert: QueueDeep
  expr: queue_depth > 1000",
    check: Check::Data(check),
};

/// With fewer metrics missing than this, each is named however few are found.
const MANY_MISSING: usize = 4;

fn check(subject: &Subject<'_>, evidence: &Evidence<'_>, found: &mut Vec<Finding>) {
    let Some(names) = evidence.metric_names() else { return };
    let exists = |selector: &&Selector| selector.metric_name().is_some_and(|name| names.contains(name));
    for read in subject.reads().into_iter().filter(|read| !read.yields_to_other_form(&names)) {
        let name = read.metric;
        let is_error_series = names_errors(name) && read.totals.iter().any(exists);
        let finding = if names.contains(name) {
            let is_own_total = read.totals.iter().any(|it| it.metric_name() == Some(name));
            if is_error_series && !is_own_total {
                continue;
            }
            vanished(&read, evidence)
        } else {
            // To read the total in place of the errors would page on normal traffic.
            let is_total = |other: &str| {
                names_errors(name) != names_errors(other)
                    || read.totals.iter().any(|it| it.metric_name() == Some(other))
            };
            let near = nearest(name, names.iter().map(String::as_str).filter(|it| !is_total(it) || is_slip(name, it)));
            // Many clients create an error counter at its first event.
            if is_error_series && !near.is_some_and(|near| is_slip(name, near)) {
                continue;
            }
            let message = format!("there is no metric `{name}` in {} {}", evidence.source(), evidence.span_in_words());
            let help = match native_in_place_of(name).filter(|(native, _)| names.contains(*native)) {
                Some((native, instead)) if evidence.sample_type(native) == Some(SampleType::Histogram) => {
                    Some(format!("`{native}` is a native histogram: {instead}"))
                }
                Some(_) | None => near.map(|near| format!("did you mean `{near}`?")),
            };
            Some(Finding::at(read.location.clone(), message).with_help(help))
        };
        let has_stand_in = read.alternatives.iter().any(|it| it.metric_name() != Some(name) && exists(it));
        let has_stand_in = has_stand_in || read.other_form.as_ref().is_some_and(exists);
        found.extend(finding.map(|finding| finding.about(name).proved_if(!has_stand_in)));
    }
}

pub fn names_errors(metric: &str) -> bool {
    selects_bad_events(&Matcher::equal(METRIC_NAME, metric)) == Some(true)
}

/// Whether one word is within two keystrokes of the other. In a short one, only swapped letters count.
pub fn is_slip(word: &str, other: &str) -> bool {
    let (word, other) = (word.to_lowercase(), other.to_lowercase());
    let distance = strsim::damerau_levenshtein(&word, &other);
    let is_swap = distance == 1 && strsim::levenshtein(&word, &other) == 2;
    is_swap || distance <= (word.len() / 4).min(2)
}

fn vanished(read: &Read<'_>, evidence: &Evidence<'_>) -> Option<Finding> {
    if evidence.has_samples(&metric(read.metric), evidence.recent)? {
        return None;
    }
    let last = evidence.last_sample(metric(read.metric)).filter(|last| evidence.history.to - *last > read.reach)?;
    let message = format!(
        "`{}` has vanished from {}: its last sample is from {}",
        read.metric,
        evidence.source(),
        evidence.zone.exact(last)
    );
    let names = evidence.metric_names()?;
    let successor = nearest(read.metric, names.iter().map(String::as_str).filter(|name| *name != read.metric));
    let successor = successor.filter(|name| evidence.has_samples(&metric(name), evidence.recent) == Some(true));
    Some(Finding::at(read.location.clone(), message).with_help(successor.map(|name| format!("is it now `{name}`?"))))
}

/// One warning in place of all others, if almost none of what the rules read is there.
pub fn wrong_source(subjects: &[Subject<'_>], evidence: &Evidence<'_>) -> Option<Diagnostic> {
    let names = evidence.metric_names()?;
    let read: BTreeSet<_> = subjects
        .iter()
        .flat_map(Subject::reads)
        .filter(|read| !read.yields_to_other_form(&names))
        .map(|read| read.metric)
        .collect();
    let missing: Vec<_> = read.iter().copied().filter(|name| !names.contains(*name)).collect();
    let present = read.len() - missing.len();
    if missing.len() < MANY_MISSING || 5 * present > read.len() {
        return None;
    }
    let message = format!(
        "only {present} of the {} metrics that the rules read are in {}: this may be the wrong server or file",
        read.len(),
        evidence.source()
    );
    let why = format!(
        "{} and others are missing {}, so no rule was judged",
        missing[..MANY_MISSING - 1].join(", "),
        evidence.span_in_words()
    );
    Some(Diagnostic { code: Some(LINT.name), ..Diagnostic::warning(message).why(why) })
}
