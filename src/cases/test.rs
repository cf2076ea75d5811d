//! A test that has been found, and how it is written.

use super::scenario::Scenario;
use crate::alert::State;
use crate::labels::Labels;
use crate::number;
use crate::promql::Selector;
use crate::time::Duration;
use crate::yaml::{Draft, ListItem};

pub struct Test {
    /// What it shows, to follow the rule's name: "fires".
    pub claim: String,
    pub subject: Subject,
    pub(super) scenario: Scenario,
    /// In order of time.
    pub checks: Vec<Check>,
    pub(super) timeline: Option<Timeline>,
    /// The places of the mutants that it kills, and that no test before it does.
    pub kills: Vec<usize>,
}

/// What a test asks about.
#[derive(Clone)]
pub enum Subject {
    Alert {
        name: String,
        owner: Option<String>,
    },
    /// An alert's series in `ALERTS`, which has it from the start of its `for`.
    Pending {
        name: String,
        selector: Selector,
    },
    /// The series of a recording rule.
    Recorded(Selector),
}

pub struct Check {
    pub at: Duration,
    pub verdicts: Verdicts,
}

pub enum Verdicts {
    Alerts(Vec<ExpectedAlert>),
    Samples(Vec<(Labels, f64)>),
}

pub struct ExpectedAlert {
    /// Without `alertname`.
    pub labels: Labels,
    pub annotations: Vec<(String, String)>,
}

/// The states of one instance through the end of its test.
pub struct Timeline {
    pub labels: Labels,
    pub states: Vec<(Duration, State)>,
}

fn list(items: impl IntoIterator<Item = Draft>) -> Draft {
    Draft::List(items.into_iter().map(|item| ListItem::new(item, None)).collect())
}

fn mapping<'p>(pairs: impl Iterator<Item = (&'p str, &'p str)>) -> Draft {
    Draft::map(pairs.map(|(name, value)| (name, Draft::text(value))))
}

impl Subject {
    pub fn name(&self) -> String {
        match self {
            Self::Alert { name, .. } | Self::Pending { name, .. } => name.clone(),
            Self::Recorded(selector) => selector.to_string(),
        }
    }

    /// What a case about it queries, unless it asks which alerts fire.
    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Alert { .. } => None,
            Self::Pending { selector, .. } | Self::Recorded(selector) => Some(selector),
        }
    }

    /// The key of a test under which its cases are listed.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Alert { .. } => "alert_rule_test",
            Self::Pending { .. } | Self::Recorded(_) => "promql_expr_test",
        }
    }

    pub fn draft(&self, check: &Check) -> Draft {
        let eval_time = ("eval_time", Draft::text(check.at));
        match &check.verdicts {
            Verdicts::Alerts(alerts) => Draft::map([
                eval_time,
                ("alertname", Draft::text(self.name())),
                ("exp_alerts", list(alerts.iter().map(ExpectedAlert::draft))),
            ]),
            Verdicts::Samples(samples) => {
                let sample = |(labels, value): &(Labels, f64)| {
                    Draft::map([("labels", Draft::text(labels)), ("value", Draft::Plain(number::plain(*value)))])
                };
                Draft::map([
                    eval_time,
                    ("expr", Draft::text(self.selector().map(Selector::to_string).unwrap_or_default())),
                    ("exp_samples", list(samples.iter().map(sample))),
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

impl Test {
    /// An entry of a file's `tests`.
    pub fn draft(&self, name: &str) -> Draft {
        let series = |(labels, values)| Draft::map([("series", Draft::text(labels)), ("values", Draft::text(values))]);
        let mut entries = vec![
            ("name", Draft::text(name)),
            ("interval", Draft::text(self.scenario.interval)),
            ("input_series", list(self.scenario.written().into_iter().map(series))),
        ];
        if let (Some(at), Subject::Alert { name, owner }) = (self.scenario.reset, &self.subject) {
            let at = at.to_string();
            let reset = [("at", &*at), ("alertname", name), ("by", owner.as_deref().unwrap_or(ANYONE))];
            entries.push(("resets", list([mapping(reset.into_iter())])));
        }
        if !self.checks.is_empty() {
            entries.push((self.subject.key(), list(self.checks.iter().map(|check| self.subject.draft(check)))));
        }
        if let Some(Timeline { labels, states }) = &self.timeline {
            let states = states.iter().map(|(from, state)| (Draft::text(from), Draft::text(state.word())));
            let timeline = Draft::map([
                ("alertname", Draft::text(self.subject.name())),
                ("labels", mapping(labels.iter())),
                ("until", Draft::text(self.scenario.end)),
                ("exp_states", Draft::Map(states.collect())),
            ]);
            entries.push(("alert_timeline_test", list([timeline])));
        }
        Draft::map(entries)
    }

    pub fn full_name(&self) -> String {
        format!("{} {}", self.subject.name(), self.claim)
    }
}

/// Who resets a latch that has no owner.
pub const ANYONE: &str = "on-call";
