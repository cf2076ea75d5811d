//! A replay as an engineer reads it in a post-mortem: what paged, when, why and for how long.

use rustc_hash::FxHashMap;

use super::style::{BAD, BOLD, CAUTION, DIM, GOOD, TimeFormat, of_state, paint};
use super::{strip, words};
use crate::diagnostic::render::printable;
use crate::engine::{ResetRecord, Transition};
use crate::labels::Labels;
use crate::number::{counted, grouped, percent, rounded};
use crate::replay::{AlertSummary, Budget, InstanceSummary, Report, Tally};
use crate::time::{Duration, Grid, Timestamp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Changes between `inactive` and `unknown` are summed up, and a crowd of quiet instances is counted.
    Summary,
    All,
}

const MAX_QUIET_INSTANCES: usize = 12;

struct Page<'a> {
    report: &'a Report,
    detail: Detail,
    times: TimeFormat,
    cells: Grid,
    transitions: FxHashMap<(usize, &'a Labels), Vec<&'a Transition>>,
}

/// `step` is the shortest time that a cell of a strip may stand for.
pub fn render(report: &Report, step: Duration, detail: Detail) -> String {
    let transition_times = report.transitions.iter().map(|transition| transition.time);
    let reset_times = report.resets.iter().map(|reset| reset.time);
    let times = TimeFormat::new(report.from, report.to, transition_times.chain(reset_times));
    let cells = strip::cells(report.from.floor_to(step), report.to, step);
    let mut page = Page { report, detail, times, cells, transitions: FxHashMap::default() };
    for transition in &report.transitions {
        page.transitions.entry((transition.alert_index, &transition.labels)).or_default().push(transition);
    }
    let mut sections = vec![page.overview()];
    for (index, alert) in report.alerts.iter().enumerate() {
        sections.extend(page.instances(index, alert));
    }
    if sections.len() > 1 {
        sections.push(format!("{}  {}\n", strip::legend(), paint(DIM, format!("(one cell is {})", cells.step))));
    }
    sections.extend(section("Resets", report.resets.iter().map(|record| reset(record, times))));
    sections.extend(section("Error budget, against this span's own allowance", report.budgets.iter().map(budget)));
    sections.extend(section("Notes", report.notes.iter().map(|note| format!("- {}", note.message))));
    sections.join("\n")
}

pub fn section(title: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let body: String = lines.map(|line| format!("  {}\n", printable(&line))).collect();
    if body.is_empty() { None } else { Some(format!("{}\n{body}", paint(BOLD, title))) }
}

pub fn reset(reset: &ResetRecord, times: TimeFormat) -> String {
    let by = if reset.by.is_empty() { String::new() } else { format!(" by {}", reset.by) };
    format!(
        "{}  {}{by}: {}",
        times.show(reset.time),
        named(&reset.alert, &reset.labels),
        words::reset_outcome(reset.outcome)
    )
}

pub fn headline(alert: &AlertSummary, first_page: Option<Timestamp>, times: TimeFormat) -> String {
    match first_page.map(|time| times.show(time)) {
        Some(time) if alert.pages == 1 => paint(BAD, format!("paged at {time}")),
        Some(time) => paint(BAD, format!("paged {} times, first at {time}", alert.pages)),
        None if (alert.seconds.firing + alert.seconds.held).is_positive() => paint(BAD, "paged before this span"),
        None if alert.had_data => paint(GOOD, "did not page"),
        None => paint(CAUTION, "never had data"),
    }
}

pub fn named(name: &str, labels: &Labels) -> String {
    if labels.is_empty() { name.to_owned() } else { format!("{name} {labels}") }
}

pub fn budget(budget: &Budget) -> String {
    format!("{}: {}", named(&budget.slo, &budget.labels), spending(budget))
}

fn spending(budget: &Budget) -> String {
    let eligible = grouped(budget.eligible);
    let (Some(bad), Some(sli), Some(consumed)) = (budget.bad, budget.sli, budget.budgets_consumed) else {
        if budget.eligible > 0.0 {
            return format!("{eligible} eligible events, and no series says how many were bad");
        }
        return "no eligible events, so nothing can be said".to_owned();
    };
    let spent = if consumed > 1.0 {
        format!("{} budgets", rounded(consumed, 3))
    } else {
        format!("{}% of the budget", rounded(consumed * 100.0, 3))
    };
    let events = format!("{} bad of {eligible} ({} good)", grouped(bad), percent(sli));
    format!("{events}; {} allows {}, so {spent} spent", percent(budget.objective), grouped(budget.allowed_bad))
}

/// Time spent paging and unable to tell.
pub fn totals(seconds: &Tally) -> Vec<String> {
    let Tally { firing, held, blind, no_traffic, no_error_series, .. } = *seconds;
    let mut parts = Vec::new();
    if firing.is_positive() {
        parts.push(format!("firing {firing}"));
    }
    if held.is_positive() {
        parts.push(format!("held {held}"));
    }
    if blind.is_positive() && no_traffic.is_positive() {
        parts.push(format!("blind {blind} ({no_traffic} with no traffic)"));
    } else if blind.is_positive() {
        parts.push(format!("blind {blind}"));
    }
    if no_error_series.is_positive() {
        parts.push(format!("no error series {no_error_series}"));
    }
    parts
}

fn is_quiet(instance: &InstanceSummary) -> bool {
    instance.stretches.iter().all(|stretch| !stretch.state.is_active())
}

fn ends_alerting(instance: &InstanceSummary) -> bool {
    instance.stretches.last().is_some_and(|last| last.state.is_alerting())
}

impl Page<'_> {
    fn overview(&self) -> String {
        let Report { from, to, alerts, transitions, .. } = self.report;
        let span = format!("{} to {} UTC", self.times.with_date().show(*from), self.times.show(*to));
        let pages = counted(alerts.iter().map(|alert| alert.pages).sum(), "page");
        let mut text = format!("{} from {span}\n\n", paint(BOLD, pages));

        let mut first_pages = FxHashMap::default();
        for page in transitions.iter().filter(|transition| transition.is_page()) {
            first_pages.entry(page.alert_index).or_insert(page.time);
        }
        let width = alerts.iter().map(|alert| alert.alert.chars().count()).max().unwrap_or(0);
        let mut ordered: Vec<_> = alerts.iter().enumerate().collect();
        ordered.sort_by_key(|(_, alert)| (alert.pages == 0, !alert.had_data));
        for (index, alert) in ordered {
            let mut parts = vec![headline(alert, first_pages.get(&index).copied(), self.times)];
            parts.extend(totals(&alert.seconds));
            if alert.instances.iter().any(ends_alerting) {
                parts.push("still alerting at the end".to_owned());
            }
            text += &format!("  {:width$}  {}\n", printable(&alert.alert), parts.join(", "));
        }
        text
    }

    fn instances(&self, index: usize, alert: &AlertSummary) -> Vec<String> {
        let (quiet, eventful): (Vec<_>, Vec<_>) = alert.instances.iter().partition(|instance| is_quiet(instance));
        let mut sections = Vec::new();
        for instance in eventful {
            sections.push(self.instance(index, alert, instance));
        }
        match self.detail {
            Detail::Summary if quiet.len() > MAX_QUIET_INSTANCES => {
                let count = counted(quiet.len(), "instance");
                sections.push(format!("{}: {count} stayed quiet; --all shows them\n", paint(BOLD, &alert.alert)));
            }
            Detail::Summary if alert.is_missing_telemetry => {}
            Detail::Summary | Detail::All => {
                for instance in quiet {
                    sections.push(self.instance(index, alert, instance));
                }
            }
        }
        sections
    }

    fn instance(&self, index: usize, alert: &AlertSummary, instance: &InstanceSummary) -> String {
        let changes: Vec<_> = instance.stretches.iter().map(|stretch| (stretch.start, stretch.state)).collect();
        let from = self.times.show(self.report.from);
        let to = self.times.show(self.report.to);
        let mut text = format!("{}\n", paint(BOLD, named(&alert.alert, &instance.labels)));
        text += &format!("  {} {} {}\n", paint(DIM, &from), strip::draw(self.cells, &changes), paint(DIM, to));

        let Some(transitions) = self.transitions.get(&(index, &instance.labels)) else { return text };
        let indent = " ".repeat(from.len() + 14);
        for transition in transitions {
            if self.detail == Detail::All || transition.from.is_active() || transition.to.is_active() {
                let state = paint(of_state(transition.to), format!("{:8}", transition.to.word()));
                let cause = words::cause(transition, alert);
                text += &format!("  {}  {state}  {cause}\n", self.times.show(transition.time));
                text += &words::conditions(&transition.conditions, &transition.guards, &indent);
            }
        }
        text
    }
}
