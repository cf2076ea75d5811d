//! Writes a test as YAML.

use super::scenario::Scenario;
use super::test::{ANYONE, Check, Expected, ExpectedAlert, ROUNDED_TO, Test, TestSubject, Timeline};
use crate::base::labels::Labels;
use crate::base::number;
use crate::syntax::promql::Selector;
use crate::syntax::yaml::Draft;

fn mapping<'p>(pairs: impl Iterator<Item = (&'p str, &'p str)>) -> Draft {
    Draft::map(pairs.map(|(name, value)| (name, Draft::text(value))))
}

impl TestSubject {
    /// The key of a test under which its cases are listed.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Alert { .. } => "alert_rule_test",
            Self::Pending { .. } | Self::Recorded(_) => "promql_expr_test",
        }
    }

    pub fn draft(&self, check: &Check) -> Draft {
        let eval_time = ("eval_time", Draft::text(check.at));
        match &check.expected {
            Expected::Alerts(alerts) => Draft::map([
                eval_time,
                ("alertname", Draft::text(self.name())),
                ("exp_alerts", Draft::list(alerts.iter().map(ExpectedAlert::draft))),
            ]),
            Expected::Samples(samples) | Expected::RoundedSamples(samples) => {
                let mut expr = self.selector().map(Selector::to_string).unwrap_or_default();
                if matches!(check.expected, Expected::RoundedSamples(_)) {
                    expr = format!("round({expr}, {})", number::plain(ROUNDED_TO));
                }
                let sample = |(labels, value): &(Labels, f64)| {
                    Draft::map([("labels", Draft::text(labels)), ("value", Draft::Plain(number::plain(*value)))])
                };
                Draft::map([
                    eval_time,
                    ("expr", Draft::text(expr)),
                    ("exp_samples", Draft::list(samples.iter().map(sample))),
                ])
            }
        }
    }
}

impl ExpectedAlert {
    fn draft(&self) -> Draft {
        let mut entries = vec![("exp_labels", mapping(self.labels.iter()))];
        if !self.annotations.is_empty() {
            entries.push(("exp_annotations", mapping(self.annotations.iter().map(|(name, text)| (&**name, &**text)))));
        }
        Draft::map(entries)
    }
}

impl Scenario {
    /// The first keys of a test on these series.
    pub fn head_of_test(&self, name: &str) -> Vec<(&'static str, Draft)> {
        let series = |(labels, values)| Draft::map([("series", Draft::text(labels)), ("values", Draft::text(values))]);
        vec![
            ("name", Draft::text(name)),
            ("interval", Draft::text(self.interval)),
            ("input_series", Draft::list(self.written().into_iter().map(series))),
        ]
    }
}

impl Test {
    /// An entry of a file's `tests`.
    pub fn draft(&self, name: &str) -> Draft {
        let mut entries = self.scenario.head_of_test(name);
        if let (Some(at), TestSubject::Alert { name, owner }) = (self.scenario.reset, &self.subject) {
            let at = at.to_string();
            let reset = [("at", &*at), ("alertname", name), ("by", owner.as_deref().unwrap_or(ANYONE))];
            entries.push(("resets", Draft::list([mapping(reset.into_iter())])));
        }
        if !self.checks.is_empty() {
            entries.push((self.subject.key(), Draft::list(self.checks.iter().map(|check| self.subject.draft(check)))));
        }
        if let Some(Timeline { labels, changes }) = &self.timeline {
            let states = changes.iter().map(|change| (Draft::text(change.at), Draft::text(change.state.word())));
            let timeline = Draft::map([
                ("alertname", Draft::text(self.subject.name())),
                ("labels", mapping(labels.iter())),
                ("until", Draft::text(self.scenario.end)),
                ("exp_states", Draft::Map(states.collect())),
            ]);
            entries.push(("alert_timeline_test", Draft::list([timeline])));
        }
        Draft::map(entries)
    }
}
