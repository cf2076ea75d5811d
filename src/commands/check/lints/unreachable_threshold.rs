use crate::base::diagnostic::Level;
use crate::base::number::percent;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::BurnWindow;

pub const LINT: Lint = Lint {
    name: "unreachable-threshold",
    level: Level::Warning,
    summary: "the threshold is an error ratio that no outage reaches",
    why: "at most every event fails, so the condition stays false through a total outage",
    fix: "lower the threshold: the factor times the error budget must be under 1",
    bad: "
- alert: SearchBurn
  expr: search:errors:ratio_rate1h > 14.4 * 0.1 and search:errors:ratio_rate5m > 14.4 * 0.1",
    good: "
- alert: SearchBurn
  expr: search:errors:ratio_rate1h > 5 * 0.1 and search:errors:ratio_rate5m > 5 * 0.1",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for window in unreachable_windows(subject) {
        let Some(ratio) = window.error_ratio else { continue };
        // Sloth writes all its arms whatever the objective, and the slower ones still work.
        let mut matchers = window.condition.selectors().flat_map(|selector| &selector.0);
        let has_working_arm =
            subject.burn.iter().flat_map(|it| &it.arms).any(|arm| !arm.iter().any(BurnWindow::is_unreachable));
        let is_spare = has_working_arm && matchers.any(|matcher| matcher.name == "sloth_id");
        let message = format!("this threshold needs an error ratio above {}", percent(ratio));
        found.push(subject.finding(window.threshold.limit, message).proved_if(!window.ratio.is_summed && !is_spare));
    }
}

/// The conditions that this lint reports, so that others need not.
pub fn unreachable_windows<'a>(subject: &Subject<'a>) -> Vec<BurnWindow<'a>> {
    let is_error_ratio = |window: &BurnWindow<'_>| {
        let is_burn = window.budget.is_some() && subject.burn.is_some();
        // A gauge that is divided by 100 is a percentage, and may well pass 1.
        let is_scaled_gauge = window.ratio.denominator.selectors.is_empty() && window.ratio.scale != 1.0;
        (is_burn || window.ratio.is_share()) && !is_scaled_gauge
    };
    subject.ratio_conditions.iter().filter(|it| it.is_unreachable() && is_error_ratio(it)).cloned().collect()
}
