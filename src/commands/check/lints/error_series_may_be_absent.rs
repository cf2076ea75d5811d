use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Evidence, Finding, Lint, Subject};
use crate::model::analysis::{BurnWindow, Events};

pub const LINT: Lint = Lint {
    name: "error-series-may-be-absent",
    level: Level::Note,
    summary: "the error series of a burn alert may not exist yet",
    why: "many clients create a counter at its first event; until then the ratio is unknown rather than 0, and \
          that first event is not counted",
    fix: "export the counter as 0 from the start, or add `or vector(0)` (with labels, `or 0 * <total>`) to the \
          numerator",
    bad: r#"
- alert: SearchBurn
  expr: |
    sum(rate(searches_total{code="500"}[1h])) / sum(rate(searches_total[1h])) > 6 * 0.01
    and
    sum(rate(searches_total{code="500"}[5m])) / sum(rate(searches_total[5m])) > 6 * 0.01"#,
    good: r#"
- alert: SearchBurn
  expr: |
    (sum(rate(searches_total{code="500"}[1h])) or vector(0)) / sum(rate(searches_total[1h])) > 6 * 0.01
    and
    (sum(rate(searches_total{code="500"}[5m])) or vector(0)) / sum(rate(searches_total[5m])) > 6 * 0.01"#,
    check: Check::RuleOrData(check),
};

fn check(subject: &Subject<'_>, evidence: Option<&Evidence<'_>>, found: &mut Vec<Finding>) {
    let may_be_absent = |window: &&BurnWindow<'_>| {
        let (ratio, errors) = (&window.ratio, &window.ratio.numerator);
        !errors.has_fallback && errors.events() == Events::Bad && (ratio.is_share() || ratio.slo.is_some())
    };
    let Some(window) = subject.burn.iter().flat_map(|burn| burn.windows()).find(may_be_absent) else { return };
    let Some(errors) = window.ratio.numerator.selectors.first() else { return };
    let message = match evidence.map(|evidence| (evidence.ever_matches(errors), evidence.source())) {
        Some((Some(true), _)) => return,
        Some((Some(false), source)) => {
            format!("this has no value until `{errors}` exists, and it does not in {source}")
        }
        Some((None, _)) | None => format!("this has no value until `{errors}` exists"),
    };
    let of_slo = "export the counter as 0 from the start. If `bad` is `eligible` with more matchers, it may be absent";
    let finding = subject
        .finding(window.threshold.subject, message)
        .with_help(window.ratio.slo.as_ref().map(|_| of_slo.to_owned()));
    let predicate =
        format!("have no value until `{}` has series for their errors", errors.metric_name().unwrap_or_default());
    let location = finding.location.clone();
    found.push(finding.sharing(location, predicate));
}
