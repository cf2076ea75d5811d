//! What the page's script is given. Times and lengths are in milliseconds.

use std::collections::BTreeSet;

use serde::Serialize;

use super::charts::Charts;
use super::incidents::PageScore;
use super::instances::{PageInstance, instances};
use super::packing::Curves;
use super::receivers::{PageMishap, Receiver, mishaps, receivers};
use crate::base::characters::printable_text;
use crate::base::labels::{ALERT_NAME, Labels};
use crate::base::number::{self, JsonNumber, counted};
use crate::base::period::Period;
use crate::base::time::{Duration, Grid};
use crate::commands::compare::{self, ChangeKind, Comparison, FiringChange};
use crate::commands::replay::episodes::is_severity;
use crate::commands::replay::output::{agreement, budgets, headline, spread};
use crate::commands::replay::{AlertSummary, Difference, ReplayOptions, Report};
use crate::input::series::SeriesSet;
use crate::model::rules::RuleSet;
use crate::render::columns::Length;
use crate::render::times::TimeFormat;
use crate::render::words::{self, some_names};
use crate::run::engine::{Firing, ResetRecord};

/// Clocks change only at a whole quarter of an hour.
const CLOCK_CHANGE_STEP: Duration = Duration::minutes(15);

/// One version of the rules, and its replay.
#[derive(Clone, Copy)]
pub struct Shown<'r> {
    pub rules: &'r RuleSet,
    pub options: &'r ReplayOptions,
    pub report: &'r Report,
    pub charts: &'r Charts,
}

/// The report of the command that the page is for, where that command does more than replay.
#[derive(Serialize)]
pub struct Lead {
    /// Such as `Review against main`.
    pub title: String,
    /// The command's answer, in a few sentences.
    pub answer: Vec<String>,
    pub text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<'r> {
    lead: Option<Lead>,
    from: i64,
    to: i64,
    step: i64,
    zone: &'static str,
    offsets: Vec<Offset>,
    digits: u32,
    /// Where the series came from, in words.
    origin: String,
    /// The gravest first.
    severities: Vec<Severity<'r>>,
    /// The names of the labels that hold a severity.
    severity_labels: BTreeSet<&'r str>,
    new: Version<'r>,
    old: Option<Version<'r>>,
    changes: Vec<PageChange<'r>>,
    /// Why the data cannot show what a change does.
    cannot_tell: Vec<String>,
    when_compiled: Option<String>,
    score: Option<PageScore>,
    outages: Vec<Span>,
    server: Option<Server<'r>>,
    budget_times: Steps,
    budgets: Vec<Budget<'r>>,
    resets: Vec<Reset>,
    notes: Vec<String>,
    #[serde(skip)]
    pub curves: Vec<String>,
}

#[derive(Serialize)]
struct Version<'r> {
    /// The rule files, in words.
    rules: String,
    /// The name of Alertmanager's configuration, if it took part.
    alertmanager: Option<String>,
    alerts: Vec<Alert>,
    instances: Vec<PageInstance<'r>>,
    receivers: Vec<Receiver>,
    mishaps: Vec<PageMishap>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Severity<'r> {
    name: Option<&'r str>,
    /// Whether it usually makes a ticket, and wakes nobody.
    is_mild: bool,
}

#[derive(Serialize)]
struct Span {
    from: i64,
    to: i64,
}

/// Firings of one instance that differ between the versions.
#[derive(Serialize)]
struct PageChange<'r> {
    kind: ChangeKind,
    alert: &'r str,
    labels: &'r Labels,
    old: Vec<Span>,
    new: Vec<Span>,
    text: String,
}

/// The replay beside the firings that the server stored.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Server<'r> {
    firings: usize,
    same: usize,
    alerts_not_compared: usize,
    differences: Vec<ServerDifference<'r>>,
}

#[derive(Serialize)]
struct ServerDifference<'r> {
    alert: &'r str,
    /// The instance's name, for an instance that the replay lacks.
    name: String,
    labels: &'r Labels,
    severity: Option<&'r str>,
    server: Option<Span>,
    replay: Option<Span>,
    text: String,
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

impl From<Grid> for Steps {
    fn from(grid: Grid) -> Self {
        Self { start: grid.start.millis(), step: grid.step.millis(), count: grid.len }
    }
}

impl From<Period> for Span {
    fn from(period: Period) -> Self {
        Self { from: period.from.millis(), to: period.to.millis() }
    }
}

impl<'r> Page<'r> {
    pub fn new(
        new: Shown<'r>,
        compared: Option<(Shown<'r>, &'r Comparison)>,
        series: &SeriesSet,
        lead: Option<Lead>,
    ) -> std::io::Result<Self> {
        let Shown { report, charts, .. } = new;
        let (old, comparison) = compared.unzip();
        let times = report.time_format();
        let reset = |it: &ResetRecord| Reset {
            time: it.time.millis(),
            labels: it.labels.with([(ALERT_NAME, &it.alert)]),
            text: printable_text(&words::reset(it, times)),
        };
        let instances = old.iter().chain([&new]).flat_map(|shown| shown.report.instances());
        let mut labels: Vec<_> = instances.map(|instance| &instance.summary.labels).collect();
        labels.extend(report.agreement.iter().flat_map(|it| &it.differences).map(|it| &it.labels));
        let names = labels.iter().flat_map(|labels| labels.iter()).map(|(name, _)| name);
        let notes = comparison.map_or(&report.notes, |it| &it.notes);
        let mut curves = Curves::default();
        Ok(Self {
            lead,
            from: report.from.millis(),
            to: report.to.millis(),
            step: report.step.millis(),
            zone: report.zone.name(),
            offsets: offsets(report),
            digits: charts.digits,
            origin: printable_text(&in_words(&series.origins)),
            severities: severities(&labels),
            severity_labels: names.filter(|name| is_severity(name)).collect(),
            new: Version::new(new, &mut curves),
            old: old.map(|old| Version::new(old, &mut curves)),
            changes: comparison.map(|it| changes(it, times)).unwrap_or_default(),
            cannot_tell: comparison.iter().flat_map(|it| &it.cannot_tell).map(|doubt| printable_text(doubt)).collect(),
            when_compiled: headline::when_compiled(report).map(|sentence| printable_text(&sentence)),
            score: PageScore::of(old.map_or(report, |old| old.report), report),
            outages: report.outages.iter().copied().map(Span::from).collect(),
            server: report.agreement.as_ref().map(|it| Server {
                firings: it.firings,
                same: it.same,
                alerts_not_compared: it.alerts_not_compared,
                differences: it.differences.iter().map(|it| ServerDifference::new(it, times)).collect(),
            }),
            budget_times: charts.budget_times.into(),
            budgets: report.budgets.iter().zip(&charts.budgets).map(|(whole, left)| Budget::new(whole, left)).collect(),
            resets: report.resets.iter().map(reset).collect(),
            notes: notes.iter().map(|note| printable_text(&note.message)).collect(),
            curves: curves.packed()?,
        })
    }
}

/// `a.yaml and b.yaml`, or a count where there are many.
fn in_words(files: &[String]) -> String {
    const MOST_NAMED: usize = 3;
    match files {
        [first, rest @ ..] if files.len() > MOST_NAMED => format!("{first} and {}", counted(rest.len(), "other file")),
        _ => some_names(files.iter().map(String::as_str)),
    }
}

fn severities<'r>(labels: &[&'r Labels]) -> Vec<Severity<'r>> {
    let in_order: BTreeSet<_> = labels.iter().map(|labels| spread::severity_order(spread::severity(labels))).collect();
    in_order.into_iter().map(|(_, name)| Severity { name, is_mild: name.is_some_and(spread::is_mild) }).collect()
}

impl<'r> Version<'r> {
    fn new(Shown { rules, options, report, charts }: Shown<'r>, curves: &mut Curves<'r>) -> Self {
        let files: Vec<_> = rules.files.iter().map(|file| file.source.name.clone()).collect();
        let root = options.alertmanager.as_ref().and_then(|it| it.config.routes.first());
        Self {
            rules: if rules.is_from_server {
                "the server's own rules".to_owned()
            } else {
                printable_text(&in_words(&files))
            },
            alertmanager: root.map(|route| printable_text(&route.location.source.name)),
            alerts: report.alerts.iter().map(Alert::new).collect(),
            instances: instances(report, charts, curves),
            receivers: receivers(report),
            mishaps: mishaps(report),
        }
    }
}

fn changes(comparison: &Comparison, times: TimeFormat) -> Vec<PageChange<'_>> {
    let spans = |firings: &[Firing]| firings.iter().map(|it| it.period(comparison.new.to).into()).collect();
    let mut changes = Vec::new();
    for alert in &comparison.alerts {
        for change @ FiringChange { kind, labels, old, new, .. } in &alert.changes {
            let text = compare::output::describe(change, times, Length::Bounded);
            changes.push(PageChange {
                kind: *kind,
                alert: &alert.alert,
                labels,
                old: spans(old),
                new: spans(new),
                text,
            });
        }
    }
    changes
}

impl<'r> ServerDifference<'r> {
    fn new(difference: &'r Difference, times: TimeFormat) -> Self {
        Self {
            alert: &difference.alert,
            name: printable_text(&words::named(&difference.alert, &difference.labels)),
            labels: &difference.labels,
            severity: spread::severity(&difference.labels),
            server: difference.server.map(Span::from),
            replay: difference.replay.map(Span::from),
            text: printable_text(&agreement::describe(difference, times)),
        }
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
            title: printable_text(&alert.title()),
            had_data: alert.had_data,
            has_failed: alert.has_failed,
            steps: alert.steps.into(),
        }
    }
}

impl<'r> Budget<'r> {
    fn new(whole: &'r crate::commands::replay::Budget, shares_left: &[Option<f64>]) -> Self {
        let percent = |share: f64| number::rounded(share * 100.0, 4).parse().ok().map(JsonNumber);
        let left = shares_left.iter().map(|share| share.and_then(percent)).collect();
        Self { text: printable_text(&budgets::budget(whole)), labels: &whole.labels, left }
    }
}
