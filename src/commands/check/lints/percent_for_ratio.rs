use super::unreachable_threshold::unreachable_windows;
use crate::base::diagnostic::Level;
use crate::base::number::{plain, tidy};
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{Counts, Events, Ratio, Threshold};
use crate::syntax::promql::{Comparison, Expr, Selector};

pub const LINT: Lint = Lint {
    name: "percent-for-ratio",
    level: Level::Warning,
    summary: "a percentage is compared with a fraction, or a fraction with a percentage",
    why: "the limit is off by a factor of 100, so the alert fires almost never, or almost always",
    fix: "give the value and the limit one scale",
    bad: "
- alert: DiskFull
  expr: 1 - disk_free_bytes / disk_size_bytes > 90",
    good: "
- alert: DiskFull
  expr: 1 - disk_free_bytes / disk_size_bytes > 0.9",
    check: Check::Rule(check),
};

/// Few mean a limit of 0.8% to 1%, or of 5 to 100 times the whole.
const FRACTION_LIMITS: std::ops::Range<f64> = 0.8..1.0;
const PERCENT_LIMITS: std::ops::RangeInclusive<f64> = 5.0..=100.0;

const PART_WORDS: [&str; 5] = ["free", "avail", "used", "usage", "working_set"];
const WHOLE_WORDS: [&str; 6] = ["total", "size", "limit", "capacity", "max", "quota"];

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let facts = &subject.facts;
    for threshold in subject.thresholds() {
        let Threshold { subject: value, comparison, limit, expr } = threshold;
        let Some(number) = facts.constant(limit) else { continue };
        if !FRACTION_LIMITS.contains(&number) && !PERCENT_LIMITS.contains(&number) {
            continue;
        }
        let ratio = facts.ratio(value).filter(|ratio| !ratio.denominator.selectors.is_empty());
        let (scale, is_proved) = if number < 1.0 {
            ("a percentage", as_percentage(value, ratio.as_ref(), comparison))
        } else {
            ("a fraction of 1", as_fraction(subject, value, ratio.as_ref()))
        };
        let Some(is_proved) = is_proved else { continue };
        // Where the range of the value settles it, another lint says so.
        let (range, limits) = (facts.value_range(value), facts.value_range(limit));
        let is_settled = range.never_passes(comparison, limits) || range.always_passes(comparison, limits);
        if is_settled || unreachable_windows(subject).iter().any(|window| window.threshold.expr.span == expr.span) {
            continue;
        }
        let meant = tidy(if number < 1.0 { number * 100.0 } else { number / 100.0 });
        let verb = if is_proved { "is" } else { "seems to be" };
        let message = format!("{} {verb} {scale}, and is compared with {}", subject.quote(value), plain(number));
        let help = format!("did you mean {}?", plain(meant));
        found.push(subject.finding(limit, message).with_help(Some(help)).proved_if(is_proved));
    }
}

/// Whether it is proved that the value is a percentage that was not meant. `None` if nothing suggests it.
fn as_percentage(value: &Expr, ratio: Option<&Ratio>, comparison: Comparison) -> Option<bool> {
    let is_below = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
    let Some(ratio) = ratio else {
        return (is_below && is_named(value, &["percent", "percentage", "pct"])).then_some(false);
    };
    if ratio.scale.abs() != 100.0 {
        return None;
    }
    let is_inverted = ratio.scale < 0.0;
    match (ratio.numerator.events(), is_inverted) {
        // 0.9% of errors is a sound limit.
        (Events::Bad, false) | (Events::Good, true) => None,
        (Events::Good, false) | (Events::Bad, true) => Some(is_below),
        (Events::Unclear, _) => Some(false),
    }
}

/// The same for a fraction.
fn as_fraction(subject: &Subject<'_>, value: &Expr, ratio: Option<&Ratio>) -> Option<bool> {
    let is_shown_as_percentage = || {
        subject.rule.all_annotations().any(|it| it.text.contains("humanizePercentage") && it.text.contains("$value"))
    };
    let Some(ratio) = ratio else { return (is_named(value, &["ratio"]) && is_shown_as_percentage()).then_some(false) };
    if ratio.scale == -1.0 && ratio.offset == 1.0 {
        return Some(true);
    }
    let has_word = |counts: &Counts, words: &[&str]| {
        let mut names = counts.selectors.iter().filter_map(Selector::metric_name).map(str::to_lowercase);
        names.any(|name| words.iter().any(|word| name.contains(word)))
    };
    let is_of_a_whole =
        has_word(&ratio.numerator, &PART_WORDS) && has_word(&ratio.denominator, &WHOLE_WORDS) && !ratio.divides_rates();
    let is_of_events = ratio.divides_rates() && ratio.is_of_outcomes();
    let is_plain = ratio.scale == 1.0 && ratio.offset == 0.0 && !ratio.is_summed && !ratio.denominator.is_quotient;
    // `ratio / budget` is a burn rate, and a series against its own past is a trend.
    let is_share = is_plain && !ratio.numerator.is_quotient && ratio.numerator.selectors != ratio.denominator.selectors;
    (is_share && (is_of_a_whole || is_of_events || is_shown_as_percentage())).then_some(false)
}

/// Whether the value is a series with one of these words in its name.
fn is_named(value: &Expr, words: &[&str]) -> bool {
    let name = value.as_selector().and_then(Selector::metric_name).unwrap_or_default();
    name.split([':', '_']).any(|word| words.contains(&word))
}
