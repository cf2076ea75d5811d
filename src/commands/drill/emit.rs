//! Writes trials as tests, which expect what the alert does undisturbed.

use std::path::Path;

use crate::base::diagnostic::InputError;
use crate::base::labels::{ALERT_NAME, ALERT_STATE, ALERTS, METRIC_NAME};
use crate::base::time::{Duration, Timestamp};
use crate::commands::test::{Writer, as_pattern, rule_files_in_test, sealed};
use crate::model::analysis::fixed_labels;
use crate::model::rules::RuleSet;
use crate::run::fault::{Fault, FaultKind};
use crate::search::faults::{DrillOutcome, Plot, Run, Runner, Trial};
use crate::syntax::promql::Selector;
use crate::syntax::yaml::{DocumentText, Draft, ListItem, comment_lines};

const PREAMBLE: &str =
    "Written by `burnlatch drill`. Each test expects of an alert under a fault what it does without one.
So the test of a finding fails until the rule is mended.";

pub struct Case<'a> {
    pub runner: Runner<'a>,
    pub plot: &'a Plot,
    pub trial: &'a Trial,
}

pub fn test_file(
    rules: &RuleSet,
    path: &Path,
    cases: &[Case<'_>],
    usual_interval: Duration,
) -> Result<String, InputError> {
    let files = rule_files_in_test(rules, Some(path))?;
    let step = cases.first().map_or(usual_interval, |case| case.plot.step);
    let top = [
        ("rule_files", Draft::list(files.iter().map(|path| Draft::text(as_pattern(path))))),
        ("evaluation_interval", Draft::text(step)),
        ("extrapolate", Draft::Plain("true".to_owned())),
    ];
    let mut text =
        format!("{}\n{}", comment_lines(PREAMBLE, 0), DocumentText::join(&[DocumentText::new(Draft::map(top))]));
    let tests: Vec<_> = cases.iter().map(|case| ListItem::new(case.draft(step), None).lines(2)).collect();
    text += &if tests.is_empty() { "\ntests: []\n".to_owned() } else { format!("\ntests:\n{}", tests.join("\n")) };
    Ok(sealed(&text, Writer::Drill))
}

fn since_start(time: Timestamp) -> Draft {
    Draft::text(time - Timestamp::EPOCH)
}

fn fault_draft(fault: &Fault) -> Draft {
    let mut entries = vec![("fault", Draft::text(fault.kind)), ("at", since_start(fault.at))];
    entries.extend(fault.length.is_positive().then(|| ("for", Draft::text(fault.length))));
    if !fault.target.0.is_empty() {
        entries.push(("match", Draft::map(fault.target.0.iter().map(|it| (&*it.name, Draft::text(&it.value))))));
    }
    Draft::map(entries)
}

impl Case<'_> {
    fn draft(&self, step_of_file: Duration) -> Draft {
        let Trial { fault, moment, verdict } = self.trial;
        let name = self.runner.rule().name();
        let [undisturbed, disturbed] = self.trial.runs(self.runner, self.plot);
        // Where nothing goes wrong, the test looks just after the fault, when any harm would show.
        let time = match verdict.outcome {
            DrillOutcome::Holds => (fault.period().to + self.plot.step.times(2)).ceil_to(self.plot.step),
            _ if fault.kind == FaultKind::ServerRestart => self.once_restored(&undisturbed, &disturbed),
            _ => verdict.time,
        };
        let claim = if verdict.outcome == DrillOutcome::FiresFalsely { "stays silent under" } else { "holds under" };
        let series = self.plot.series(*moment).until(time - Timestamp::EPOCH);
        let mut entries = series.head_of_test(&format!("{name} {claim} {}", fault.kind));
        if self.plot.step != step_of_file {
            entries.push(("as_replayed", Draft::map([("interval", Draft::text(self.plot.step))])));
        }
        entries.push(("faults", Draft::list([fault_draft(fault)])));
        entries.push(self.expectation(time, &undisturbed));
        Draft::map(entries)
    }

    /// Prometheus takes two evaluations to restore an alert. The test waits for those, if the harm lasts so long.
    fn once_restored(&self, undisturbed: &Run, disturbed: &Run) -> Timestamp {
        let later = self.trial.verdict.time + self.plot.step.times(2);
        if disturbed.count_firing_at(later) < undisturbed.count_firing_at(later) {
            later
        } else {
            self.trial.verdict.time
        }
    }

    fn expectation(&self, time: Timestamp, undisturbed: &Run) -> (&'static str, Draft) {
        let rule = self.runner.rule();
        let firing = undisturbed.firings.iter().find(|(_, firings)| firings.iter().any(|it| it.contains(time)));
        // After a restart, `ALERTS` shows for a while what was firing before it.
        if let (FaultKind::ServerRestart, Some((labels, _))) = (self.trial.fault.kind, firing) {
            let labels = labels.without(ALERT_NAME);
            let timeline = Draft::map([
                ("alertname", Draft::text(rule.name())),
                ("labels", Draft::map(labels.iter().map(|(name, value)| (name, Draft::text(value))))),
                ("exp_states", Draft::Map(vec![(since_start(time), Draft::text("firing"))])),
            ]);
            return ("alert_timeline_test", Draft::list([timeline]));
        }
        // A count holds for a mend that changes the alert's labels too.
        let labels = fixed_labels(&rule.labels).with([
            (METRIC_NAME, ALERTS),
            (ALERT_NAME, rule.name()),
            (ALERT_STATE, "firing"),
        ]);
        let alerts = Selector::of_pairs(labels.iter());
        let expr = match self.trial.verdict.outcome {
            DrillOutcome::FiresAgain => format!("count(count_over_time({alerts}[{}]))", time - self.plot.onset),
            _ => format!("count({alerts})"),
        };
        let count = undisturbed.count_firing_at(time);
        let sample = (count > 0)
            .then(|| Draft::map([("labels", Draft::text("{}")), ("value", Draft::Plain(count.to_string()))]));
        let case =
            [("eval_time", since_start(time)), ("expr", Draft::text(expr)), ("exp_samples", Draft::list(sample))];
        ("promql_expr_test", Draft::list([Draft::map(case)]))
    }
}
