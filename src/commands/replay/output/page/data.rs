//! What the page's script is given. Times and lengths are in milliseconds.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::curves::Curves;
use super::incidents::PageScore;
use super::receivers::{Receiver, receivers};
use crate::base::characters::printable;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::number::{self, JsonNumber};
use crate::base::time::{Duration, Grid, Timestamp};
use crate::commands::replay::charts::Charts;
use crate::commands::replay::episodes::{Digest, Instance, is_severity};
use crate::commands::replay::output::causes;
use crate::commands::replay::output::{budgets, spread, unseen};
use crate::commands::replay::{AlertSummary, InstanceSummary, Report};
use crate::render::style::plain;
use crate::render::words;
use crate::run::alert::State;
use crate::run::engine::{ResetRecord, Trace, Transition};

/// Clocks change only at a whole quarter of an hour.
const CLOCK_CHANGE_STEP: Duration = Duration::minutes(15);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<'r> {
    from: i64,
    to: i64,
    step: i64,
    zone: &'static str,
    offsets: Vec<Offset>,
    digits: u32,
    /// The gravest first.
    severities: Vec<Option<&'r str>>,
    alerts: Vec<Alert>,
    instances: Vec<PageInstance<'r>>,
    budget_times: Steps,
    budgets: Vec<Budget<'r>>,
    receivers: Vec<Receiver>,
    score: Option<PageScore>,
    resets: Vec<Reset>,
    notes: Vec<String>,
    curves: Vec<String>,
}

/// How far the zone's clocks are ahead of UTC, from some time on.
#[derive(Serialize)]
struct Offset {
    from: i64,
    ahead: i64,
}

#[derive(Serialize)]
struct Steps {
    start: i64,
    step: i64,
    count: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Alert {
    name: String,
    title: String,
    had_data: bool,
    has_failed: bool,
    steps: Steps,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PageInstance<'r> {
    alert: usize,
    /// No other has it.
    name: String,
    labels: &'r Labels,
    /// The names of the labels that say what it is about.
    subject: Vec<&'r str>,
    severity: Option<&'r str>,
    states: Vec<Stretch>,
    began_earlier: bool,
    firings: Vec<Firing>,
    gaps: Vec<Gap>,
    blind: Vec<Blind>,
    transitions: Vec<Change>,
    conditions: Vec<Condition>,
}

#[derive(Serialize)]
struct Stretch {
    from: i64,
    state: &'static str,
}

#[derive(Serialize)]
struct Firing {
    from: i64,
    to: i64,
    /// The index of the firing's episode. The firings of a chronic instance belong to no episode.
    episode: Option<usize>,
    doubtful: bool,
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
struct Change {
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

#[derive(Serialize)]
struct Budget<'r> {
    text: String,
    labels: &'r Labels,
    /// The share of the budget that is left, in percent.
    left: Vec<Option<JsonNumber>>,
}

#[derive(Serialize)]
struct Reset {
    time: i64,
    labels: Labels,
    text: String,
}

/// An instance's alert, by its place, and its labels.
type Key<'r> = (usize, &'r Labels);

fn text(users: &str) -> String {
    printable(users).into_owned()
}

impl From<Grid> for Steps {
    fn from(grid: Grid) -> Self {
        Self { start: grid.start.millis(), step: grid.step.millis(), count: grid.len }
    }
}

impl<'r> Page<'r> {
    pub fn new(report: &'r Report, charts: &Charts, step: Duration) -> std::io::Result<Self> {
        let mut events = Events::new(report);
        let mut curves = Curves::default();
        let mut instances = Vec::new();
        for (instance, traces) in report.instances().zip(charts.traces.iter().flatten()) {
            let conditions = traces.iter().map(|trace| Condition::new(trace, &mut curves)).collect();
            instances.push(events.instance(instance, conditions, report));
        }
        let severities: BTreeMap<_, _> =
            instances.iter().map(|it| (spread::severity_order(it.severity), it.severity)).collect();
        let times = report.time_format();
        let reset = |it: &ResetRecord| Reset {
            time: it.time.millis(),
            labels: it.labels.with([(ALERT_NAME, &it.alert)]),
            text: text(&words::reset(it, times)),
        };
        Ok(Self {
            from: report.from.millis(),
            to: report.to.millis(),
            step: step.millis(),
            zone: report.zone.name(),
            offsets: offsets(report),
            digits: charts.digits,
            severities: severities.into_values().collect(),
            alerts: report.alerts.iter().map(Alert::new).collect(),
            instances,
            budget_times: charts.budget_times.into(),
            budgets: report.budgets.iter().zip(&charts.budgets).map(|(whole, left)| Budget::new(whole, left)).collect(),
            receivers: receivers(report),
            score: PageScore::of(report),
            resets: report.resets.iter().map(reset).collect(),
            notes: report.notes.iter().map(|note| text(&note.message)).collect(),
            curves: curves.packed()?,
        })
    }
}

fn offsets(report: &Report) -> Vec<Offset> {
    let mut offsets: Vec<Offset> = Vec::new();
    for time in Grid::spanning(report.from.floor_to(CLOCK_CHANGE_STEP), report.to, CLOCK_CHANGE_STEP).times() {
        let ahead = report.zone.offset(time).millis();
        if offsets.last().is_none_or(|last| last.ahead != ahead) {
            offsets.push(Offset { from: time.millis(), ahead });
        }
    }
    offsets
}

impl Alert {
    fn new(alert: &AlertSummary) -> Self {
        Self {
            name: alert.alert.clone(),
            title: text(&alert.title()),
            had_data: alert.had_data,
            has_failed: alert.has_failed,
            steps: alert.steps.into(),
        }
    }
}

impl Condition {
    fn new<'c>(trace: &'c Trace, curves: &mut Curves<'c>) -> Self {
        let comparison = trace.condition.limit.as_ref().map(|limit| Comparison {
            subject: text(&limit.subject),
            when_true: limit.comparison.symbol(),
            when_false: limit.comparison.negated().symbol(),
            constant: limit.value.filter(|it| it.is_finite() && trace.limits.is_none()).map(JsonNumber),
            is_ratio: limit.is_ratio,
        });
        Self {
            expr: text(&trace.condition.expr),
            comparison,
            values: curves.add(&trace.values),
            limits: trace.limits.as_ref().map(|limits| curves.add(limits)),
        }
    }
}

impl<'r> Budget<'r> {
    fn new(whole: &'r crate::commands::replay::Budget, shares_left: &[Option<f64>]) -> Self {
        let percent = |share: f64| number::rounded(share * 100.0, 4).parse().ok().map(JsonNumber);
        let left = shares_left.iter().map(|share| share.and_then(percent)).collect();
        Self { text: text(&budgets::budget(whole)), labels: &whole.labels, left }
    }
}

/// What the report lists by time, sorted out by instance.
struct Events<'r> {
    transitions: FxHashMap<Key<'r>, Vec<&'r Transition>>,
    episodes: FxHashMap<(Key<'r>, Timestamp), usize>,
    gaps: FxHashMap<Key<'r>, Vec<Gap>>,
}

impl<'r> Events<'r> {
    fn new(report: &'r Report) -> Self {
        let mut events =
            Self { transitions: Default::default(), episodes: Default::default(), gaps: Default::default() };
        for transition in &report.transitions {
            events.transitions.entry((transition.alert_index, &transition.labels)).or_default().push(transition);
        }
        for (place, episode) in Digest::of(report).episodes.iter().enumerate() {
            for member in &episode.members {
                let key = (member.instance.alert_index, &member.instance.summary.labels);
                events.episodes.insert((key, member.firing.began), place);
            }
        }
        for (place, group) in unseen::grouped(&report.gaps).iter().enumerate() {
            for gap in &group.gaps {
                let text = text(&causes::missing(gap.kind, &gap.selector));
                let shown = Gap { from: gap.from.millis(), to: gap.to.millis(), group: place, text };
                events.gaps.entry((gap.alert_index, &gap.labels)).or_default().push(shown);
            }
        }
        events
    }

    fn instance(&mut self, instance: Instance<'r>, conditions: Vec<Condition>, report: &Report) -> PageInstance<'r> {
        let Instance { alert_index, alert, summary } = instance;
        let key = (alert_index, &summary.labels);
        let transitions = self.transitions.remove(&key).unwrap_or_default();
        let mut firings = Vec::new();
        for firing in summary.firings() {
            let opening = transitions.binary_search_by_key(&firing.began, |transition| transition.time);
            firings.push(Firing {
                from: firing.began.millis(),
                to: firing.period(report.to).to.millis(),
                episode: self.episodes.get(&(key, firing.began)).copied(),
                doubtful: opening.is_ok_and(|place| transitions[place].doubtful.is_some()),
            });
        }
        let changes = summary.stretches.chunk_by(|a, b| a.state == b.state).map(|alike| alike[0]);
        PageInstance {
            alert: alert_index,
            name: text(&causes::instance_name(alert, &summary.labels)),
            labels: &summary.labels,
            subject: summary.labels.iter().map(|(name, _)| name).filter(|name| !is_severity(name)).collect(),
            severity: spread::severity(&summary.labels),
            states: changes.map(|it| Stretch { from: it.start.millis(), state: it.state.word() }).collect(),
            began_earlier: summary.began_earlier(),
            firings,
            gaps: self.gaps.remove(&key).unwrap_or_default(),
            blind: Blind::all(summary, report.to),
            transitions: transitions.iter().map(|transition| Change::new(transition, alert)).collect(),
            conditions,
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

impl Change {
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
