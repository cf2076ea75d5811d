//! What the page's script is given of each instance.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::charts::Charts;
use super::firings::{Firings, PageFiring};
use super::packing::Curves;
use crate::base::characters::printable_text;
use crate::base::labels::Labels;
use crate::base::number::JsonNumber;
use crate::base::time::Timestamp;
use crate::commands::replay::episodes::Instance;
use crate::commands::replay::output::{causes, spread, unseen};
use crate::commands::replay::{AlertSummary, InstanceSummary, Report};
use crate::render::style::plain;
use crate::render::words;
use crate::run::alert::State;
use crate::run::engine::{Trace, Transition};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageInstance<'r> {
    alert: usize,
    /// No other instance of its version has this name.
    name: String,
    labels: &'r Labels,
    severity: Option<&'r str>,
    states: Vec<Stretch>,
    began_earlier: bool,
    firings: Vec<PageFiring>,
    gaps: Vec<Gap>,
    blind: Vec<Blind>,
    transitions: Vec<PageTransition>,
    conditions: Vec<Condition>,
}

#[derive(Serialize)]
struct Stretch {
    from: i64,
    state: &'static str,
}

#[derive(Serialize)]
struct Gap {
    from: i64,
    to: i64,
    /// Which gaps of other instances it goes with.
    group: usize,
    text: String,
}

#[derive(Serialize)]
struct Blind {
    from: i64,
    to: i64,
    why: &'static str,
}

#[derive(Serialize)]
struct PageTransition {
    time: i64,
    state: &'static str,
    /// Whether the change is only between `inactive` and `unknown`.
    minor: bool,
    cause: String,
    conditions: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    expr: String,
    comparison: Option<Comparison>,
    /// Places among the curves.
    values: usize,
    limits: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Comparison {
    subject: String,
    when_true: &'static str,
    when_false: &'static str,
    constant: Option<JsonNumber>,
    is_ratio: bool,
}

/// An instance's alert, by its place, and its labels.
type Key<'r> = (usize, &'r Labels);

pub fn instances<'r>(report: &'r Report, charts: &'r Charts, curves: &mut Curves<'r>) -> Vec<PageInstance<'r>> {
    let mut transitions = FxHashMap::<Key<'r>, Vec<&Transition>>::default();
    for transition in &report.transitions {
        transitions.entry((transition.alert_index, &transition.labels)).or_default().push(transition);
    }
    let mut gaps = gaps(report);
    let firings = Firings::new(report);
    let mut instances = Vec::new();
    for (instance, traces) in report.instances().zip(charts.traces.iter().flatten()) {
        let Instance { alert_index, alert, summary } = instance;
        let key = (alert_index, &summary.labels);
        let transitions = transitions.remove(&key).unwrap_or_default();
        let changes = summary.stretches.chunk_by(|a, b| a.state == b.state).map(|alike| alike[0]);
        instances.push(PageInstance {
            alert: alert_index,
            name: printable_text(&causes::instance_name(alert, &summary.labels)),
            labels: &summary.labels,
            severity: spread::severity(&summary.labels),
            states: changes.map(|it| Stretch { from: it.start.millis(), state: it.state.word() }).collect(),
            began_earlier: summary.began_earlier(),
            firings: firings.of(instance, &transitions),
            gaps: gaps.remove(&key).unwrap_or_default(),
            blind: Blind::all(summary, report.to),
            transitions: transitions.iter().map(|transition| PageTransition::new(transition, alert)).collect(),
            conditions: traces.iter().map(|trace| Condition::new(trace, curves)).collect(),
        });
    }
    instances
}

fn gaps(report: &Report) -> FxHashMap<Key<'_>, Vec<Gap>> {
    let mut gaps = FxHashMap::<_, Vec<_>>::default();
    for (place, group) in unseen::grouped(&report.gaps).iter().enumerate() {
        for gap in &group.gaps {
            let text = printable_text(&causes::missing(gap.kind, &gap.selector));
            let shown = Gap { from: gap.from.millis(), to: gap.to.millis(), group: place, text };
            gaps.entry((gap.alert_index, &gap.labels)).or_default().push(shown);
        }
    }
    gaps
}

impl Condition {
    fn new<'c>(trace: &'c Trace, curves: &mut Curves<'c>) -> Self {
        let comparison = trace.condition.limit.as_ref().map(|limit| Comparison {
            subject: printable_text(&limit.subject),
            when_true: limit.comparison.symbol(),
            when_false: limit.comparison.negated().symbol(),
            constant: limit.value.filter(|it| it.is_finite() && trace.limits.is_none()).map(JsonNumber),
            is_ratio: limit.is_ratio,
        });
        Self {
            expr: printable_text(&trace.condition.expr),
            comparison,
            values: curves.add(&trace.values),
            limits: trace.limits.as_ref().map(|limits| curves.add(limits)),
        }
    }
}

impl Blind {
    fn all(instance: &InstanceSummary, end: Timestamp) -> Vec<Self> {
        let mut all = Vec::new();
        for cause in unseen::BLINDNESS.iter().filter(|cause| cause.affects(instance)) {
            for (place, stretch) in instance.stretches.iter().enumerate() {
                if stretch.state == State::Unknown && stretch.verdict.gap() == Some(cause.gap) {
                    let to = instance.stretches.get(place + 1).map_or(end, |next| next.start);
                    all.push(Self { from: stretch.start.millis(), to: to.millis(), why: cause.words });
                }
            }
        }
        all
    }
}

impl PageTransition {
    fn new(transition: &Transition, alert: &AlertSummary) -> Self {
        let conditions = plain(&words::conditions(&transition.conditions, &transition.guards, ""));
        Self {
            time: transition.time.millis(),
            state: transition.to.word(),
            minor: !transition.from.is_active() && !transition.to.is_active(),
            cause: causes::cause(transition, alert),
            conditions: conditions.trim_end().to_owned(),
        }
    }
}
