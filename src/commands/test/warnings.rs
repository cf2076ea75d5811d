//! What makes a test show less than its author thinks.

use rustc_hash::FxHashSet;

use super::file::TestGroup;
use super::outcome::TestResult;
use super::suite::Suite;
use crate::base::diagnostic::{Diagnostic, Location, did_you_mean};
use crate::base::labels::ALERT_NAME;
use crate::base::option_name::OptionName;
use crate::model::rules::Counting;

/// What would pass whatever the rules did. `names` are the alerts that the rules have.
pub fn empty_assertions(test: &TestGroup, names: &FxHashSet<String>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let mut check = |name: &str, location: &Location, consequence: &str| {
        if !names.contains(name) {
            let warning = Diagnostic::warning(format!("no rule has the alert `{name}`, so {consequence}"));
            warnings.push(warning.at(location.clone()).with_help(did_you_mean(name, names.iter().map(String::as_str))));
        }
    };
    let silent_cases = test.alert_cases.iter().filter(|case| case.expected.is_empty());
    let silent_alerts = silent_cases.filter_map(|case| case.alertname.as_ref());
    let is_given = |name: &str| test.given_alerts.iter().any(|alert| alert.labels.value(ALERT_NAME) == name);
    let notified = test.notification_cases.iter().filter_map(|case| case.alertname.as_ref());
    let notified = notified.filter(|name| !is_given(name));
    for name in silent_alerts.chain(test.timeline_cases.iter().map(|case| &case.alertname)).chain(notified) {
        check(name, &name.location, "this asserts nothing");
    }
    for reset in &test.resets {
        check(&reset.alertname, &test.location, "its reset does nothing");
    }
    if !test.given_alerts.is_empty() && test.notification_cases.is_empty() {
        warnings.push(Diagnostic::warning("only a `notification_test` sees `alerts`").at(test.location.clone()));
    }
    if test.case_count() == 0 {
        warnings.push(Diagnostic::warning("this test asserts nothing").at(test.location.clone()));
    }
    warnings
}

/// The known reasons for which a test that passes on the written rules can fail on the compiled ones.
pub fn compiled_differences(suite: &Suite<'_>, test: &TestGroup, result: &TestResult) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let Some(compiling) = &suite.options.compiled else { return warnings };
    if !test.resets.is_empty() {
        let message = "this test's resets do nothing to compiled rules: Prometheus has no manual reset";
        warnings.push(Diagnostic::warning(message).at(test.location.clone()));
    }
    let has_slos = suite.tested.written.files.iter().any(|file| !file.slos.is_empty());
    if has_slos && test.counting != compiling.counting() && !result.failures.is_empty() {
        let (message, help) = match test.counting {
            Counting::Exact => (
                "this test counts burn() exactly, and the compiled rules count with plain increase()",
                format!(
                    "set `extrapolate: true` in the test, or pass {} if your servers have that syntax",
                    OptionName::Anchored
                ),
            ),
            Counting::Extrapolated => (
                "this test counts burn() with plain increase(), and the compiled rules count exactly",
                format!("leave out {}, or the test's `extrapolate`", OptionName::Anchored),
            ),
        };
        warnings.push(Diagnostic::warning(message).at(test.location.clone()).with_help(help));
    }
    warnings
}
