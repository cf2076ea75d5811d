//! A replay as one page that needs no network. The template escapes every value.

use serde::Serialize;

use super::chart::{Chart, WIDTH};
use super::replay::{budget, headline, named, reset, totals};
use super::style::{TimeFormat, plain};
use super::{strip, words};
use crate::alert::State;
use crate::engine::{Trace, Transition};
use crate::number::{counted, rounded};
use crate::replay::charts::Charts;
use crate::replay::{AlertSummary, Budget, InstanceSummary, Report};
use crate::time::{Duration, Grid, Timestamp};

const MAX_TRANSITIONS: usize = 40;
/// The minutes that may lie between two ticks of the time axis.
const TICK_SPACINGS: [i64; 16] = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 20_160, 86_400];

/// What `report.html` is filled in from.
#[derive(Serialize)]
struct Context<'a> {
    title: String,
    alerts: Vec<AlertRow<'a>>,
    instances: Vec<InstanceSection>,
    /// How many instances have no section.
    undrawn: usize,
    budgets: Vec<BudgetSection>,
    resets: Vec<String>,
    notes: Vec<&'a str>,
    ticks: Vec<Tick>,
    cells: Cells,
}

#[derive(Serialize)]
struct AlertRow<'a> {
    name: &'a str,
    headline: String,
    totals: String,
}

#[derive(Serialize)]
struct InstanceSection {
    name: String,
    totals: String,
    charts: Vec<Chart>,
    bands: Vec<Band>,
    /// The first few of `transition_count`.
    transitions: Vec<TransitionRow>,
    transition_count: usize,
}

/// Some cells in one state.
#[derive(Serialize)]
struct Band {
    state: &'static str,
    cells: usize,
}

#[derive(Serialize)]
struct TransitionRow {
    time: String,
    state: &'static str,
    cause: String,
    conditions: String,
}

#[derive(Serialize)]
struct BudgetSection {
    text: String,
    chart: Chart,
}

#[derive(Serialize)]
struct Tick {
    percent: String,
    text: Option<String>,
}

#[derive(Serialize)]
struct Cells {
    /// In milliseconds, as is `step`.
    start: i64,
    step: i64,
    /// The step, for people.
    length: String,
    count: usize,
}

struct Page<'a> {
    report: &'a Report,
    charts: &'a Charts,
    times: TimeFormat,
}

pub fn render(report: &Report, charts: &Charts) -> Result<String, minijinja::Error> {
    let times = TimeFormat::new(report.from, report.to, report.transitions.iter().map(|transition| transition.time));
    let page = Page { report, charts, times };
    let mut templates = minijinja::Environment::new();
    templates.add_template("chart.html", include_str!("chart.html"))?;
    templates.render_named_str("report.html", include_str!("report.html"), page.context())
}

impl Page<'_> {
    fn context(&self) -> Context<'_> {
        let Self { report, charts, times } = *self;
        let cells = charts.cells;
        Context {
            title: self.title(),
            alerts: (0..report.alerts.len()).map(|index| self.alert_row(index)).collect(),
            instances: self.instance_sections(),
            undrawn: self.undrawn(),
            budgets: report
                .budgets
                .iter()
                .zip(&charts.budgets)
                .map(|(whole, left)| budget_section(whole, left))
                .collect(),
            resets: report.resets.iter().map(|record| reset(record, times)).collect(),
            notes: report.notes.iter().map(|note| note.message.as_str()).collect(),
            ticks: self.ticks(),
            cells: Cells {
                start: cells.start.millis(),
                step: cells.step.millis(),
                length: cells.step.to_string(),
                count: cells.len,
            },
        }
    }

    fn title(&self) -> String {
        let pages = counted(self.report.alerts.iter().map(|alert| alert.pages).sum(), "page");
        format!(
            "{pages} from {} to {} UTC",
            self.times.with_date().show(self.report.from),
            self.times.show(self.report.to)
        )
    }

    fn alert_row(&self, index: usize) -> AlertRow<'_> {
        let alert = &self.report.alerts[index];
        let first_page =
            self.report.transitions.iter().find(|transition| transition.alert_index == index && transition.is_page());
        AlertRow {
            name: &alert.alert,
            headline: plain(&headline(alert, first_page.map(|page| page.time), self.times)),
            totals: totals(&alert.seconds).join(", "),
        }
    }

    fn undrawn(&self) -> usize {
        let drawable = self.report.alerts.iter().filter(|alert| !alert.is_missing_telemetry);
        let instances: usize = drawable.map(|alert| alert.instances.len()).sum();
        instances.saturating_sub(self.charts.instances.len())
    }

    fn x(&self, time: Timestamp) -> f64 {
        let cells = self.charts.cells;
        ((time - cells.start).seconds() / cells.step.times(cells.len).seconds()).clamp(0.0, 1.0) * WIDTH
    }

    fn ticks(&self) -> Vec<Tick> {
        let length = self.report.to - self.report.from;
        let round_spacing = TICK_SPACINGS.into_iter().map(Duration::minutes).find(|spacing| spacing.times(7) >= length);
        let spacing = round_spacing.unwrap_or(Duration(length.millis() / 6));
        let mut ticks = Vec::new();
        for time in Grid::aligned(self.report.from, self.report.to, spacing).times() {
            let x = self.x(time);
            let has_room_for_text = x < 0.96 * WIDTH;
            if has_room_for_text {
                let is_midnight = time.floor_to(Duration::hours(24)) == time;
                let format = if is_midnight && length > Duration::hours(12) { "%b %-d" } else { "%H:%M" };
                let text = time.to_utc().map(|utc| utc.format(format).to_string());
                ticks.push(Tick { percent: rounded(x / 10.0, 4), text });
            }
        }
        ticks
    }

    fn instance_sections(&self) -> Vec<InstanceSection> {
        let mut sections = Vec::new();
        for (alert_index, instance_index, traces) in &self.charts.instances {
            let alert = &self.report.alerts[*alert_index];
            let instance = &alert.instances[*instance_index];
            let transitions = self.transitions_of(*alert_index, instance);
            let mut parts = vec![counted(instance.pages, "page")];
            parts.extend(totals(&instance.seconds));
            sections.push(InstanceSection {
                name: named(&alert.alert, &instance.labels),
                totals: parts.join(", "),
                charts: traces.iter().map(condition_chart).collect(),
                bands: self.bands(instance),
                transitions: transitions
                    .iter()
                    .take(MAX_TRANSITIONS)
                    .map(|one| self.transition_row(one, alert))
                    .collect(),
                transition_count: transitions.len(),
            });
        }
        sections
    }

    /// Those between `inactive` and `unknown` are left out.
    fn transitions_of(&self, alert_index: usize, instance: &InstanceSummary) -> Vec<&Transition> {
        let all = self.report.transitions.iter();
        let own =
            all.filter(|transition| transition.alert_index == alert_index && transition.labels == instance.labels);
        own.filter(|transition| transition.from.is_active() || transition.to.is_active()).collect()
    }

    fn transition_row(&self, transition: &Transition, alert: &AlertSummary) -> TransitionRow {
        let conditions = plain(&words::conditions(&transition.conditions, &transition.guards, ""));
        TransitionRow {
            time: self.times.show(transition.time),
            state: transition.to.word(),
            cause: words::cause(transition, alert),
            conditions: conditions.trim_end().to_owned(),
        }
    }

    /// One state to a cell, the gravest, keeps a month of flapping small.
    fn bands(&self, instance: &InstanceSummary) -> Vec<Band> {
        let changes: Vec<_> = instance.stretches.iter().map(|stretch| (stretch.start, stretch.state)).collect();
        let states = strip::gravest(self.charts.cells, &changes);
        let runs = states.chunk_by(|a, b| a == b);
        runs.map(|run| Band { state: run[0].unwrap_or(State::Unknown).word(), cells: run.len() }).collect()
    }
}

fn condition_chart(Trace { condition, cells }: &Trace) -> Chart {
    let threshold = condition.limit.as_ref().and_then(|limit| limit.value);
    Chart::new(&condition.expr, cells, threshold.filter(|value| value.is_finite()), None)
}

fn budget_section(whole: &Budget, shares_left: &[Option<f64>]) -> BudgetSection {
    let cells: Vec<_> = shares_left.iter().map(|share| share.map(|share| (share * 100.0, share * 100.0))).collect();
    let chart = Chart::new("budget left, %; the dashed line is none", &cells, Some(0.0), Some(100.0));
    BudgetSection { text: budget(whole), chart }
}
