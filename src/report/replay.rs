//! A replay as an engineer reads it in a post-mortem: what paged, when, why and for how long.

use rustc_hash::FxHashMap;

use super::style::{BAD, BOLD, CAUTION, DIM, GOOD, TimeFormat, of_state, paint};
use super::{strip, words};
use crate::alert::State;
use crate::diagnostic::render::printable;
use crate::labels::Labels;
use crate::number::{counted, grouped, percent, rounded};
use crate::replay::{AlertSummary, Budget, InstanceSummary, Report, ResetRecord, Tally, Transition};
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
    let shown =
        report.transitions.iter().map(|transition| transition.time).chain(report.resets.iter().map(|reset| reset.time));
    let (times, cells) =
        (TimeFormat::new(report.from, report.to, shown), strip::cells(report.from.floor_to(step), report.to, step));
    let mut page = Page { report, detail, times, cells, transitions: FxHashMap::default() };
    for transition in &report.transitions {
        page.transitions.entry((transition.alert_index, &transition.labels)).or_default().push(transition);
    }
    let mut sections = vec![page.overview()];
    sections.extend(report.alerts.iter().enumerate().flat_map(|(index, alert)| page.instances(index, alert)));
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
    (!body.is_empty()).then(|| format!("{}\n{body}", paint(BOLD, title)))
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
    let (name, eligible) = (named(&budget.slo, &budget.labels), grouped(budget.eligible));
    match (budget.bad, budget.sli.zip(budget.budgets_consumed)) {
        (Some(bad), Some((sli, consumed))) => {
            let spent = if consumed > 1.0 {
                format!("{} budgets", rounded(consumed, 3))
            } else {
                format!("{}% of the budget", rounded(consumed * 100.0, 3))
            };
            let (objective, allowed) = (percent(budget.objective), grouped(budget.allowed_bad));
            format!(
                "{name}: {} bad of {eligible} ({} good); {objective} allows {allowed}, so {spent} spent",
                grouped(bad),
                percent(sli)
            )
        }
        _ if budget.eligible > 0.0 => {
            format!("{name}: {eligible} eligible events, and no series says how many were bad")
        }
        _ => format!("{name}: no eligible events, so nothing can be said"),
    }
}

/// Time spent paging and unable to tell.
pub fn totals(seconds: &Tally) -> Vec<String> {
    let Tally { firing, held, blind, no_traffic, no_error_series, .. } = *seconds;
    let part = |length: Duration, words: String| length.is_positive().then_some(words);
    let without_traffic = part(no_traffic, format!(" ({no_traffic} with no traffic)")).unwrap_or_default();
    let parts = [
        part(firing, format!("firing {firing}")),
        part(held, format!("held {held}")),
        part(blind, format!("blind {blind}{without_traffic}")),
        part(no_error_series, format!("no error series {no_error_series}")),
    ];
    parts.into_iter().flatten().collect()
}

impl Page<'_> {
    fn overview(&self) -> String {
        let Report { from, to, alerts, transitions, .. } = self.report;
        let span = format!("{} to {} UTC", self.times.with_date().show(*from), self.times.show(*to));
        let pages = counted(alerts.iter().map(|alert| alert.pages).sum(), "page");
        let mut text = format!("{} from {span}\n\n", paint(BOLD, pages));
        let width = alerts.iter().map(|alert| alert.alert.chars().count()).max().unwrap_or(0);
        let mut first_pages = FxHashMap::default();
        transitions
            .iter()
            .filter(|transition| transition.is_page())
            .for_each(|page| _ = first_pages.entry(page.alert_index).or_insert(page.time));
        let mut ordered: Vec<_> = alerts.iter().enumerate().collect();
        ordered.sort_by_key(|(_, alert)| (alert.pages == 0, !alert.had_data));
        for (index, alert) in ordered {
            let is_alerting =
                |instance: &InstanceSummary| instance.stretches.last().is_some_and(|last| last.state.is_alerting());
            let headline = headline(alert, first_pages.get(&index).copied(), self.times);
            let open = alert.instances.iter().any(is_alerting).then(|| "still alerting at the end".to_owned());
            let parts: Vec<_> = [headline].into_iter().chain(totals(&alert.seconds)).chain(open).collect();
            text += &format!("  {:width$}  {}\n", printable(&alert.alert), parts.join(", "));
        }
        text
    }

    fn instances(&self, index: usize, alert: &AlertSummary) -> Vec<String> {
        let is_quiet =
            |instance: &&InstanceSummary| instance.stretches.iter().all(|stretch| !stretch.state.is_active());
        let (quiet, eventful): (Vec<_>, Vec<_>) = alert.instances.iter().partition(is_quiet);
        let hides_quiet = self.detail == Detail::Summary && quiet.len() > MAX_QUIET_INSTANCES;
        let shown = eventful.iter().chain(
            quiet.iter().filter(|_| !hides_quiet && (self.detail == Detail::All || !alert.is_missing_telemetry)),
        );
        let hidden = hides_quiet.then(|| {
            format!(
                "{}: {} stayed quiet; --all shows them\n",
                paint(BOLD, &alert.alert),
                counted(quiet.len(), "instance")
            )
        });
        shown.map(|instance| self.instance(index, alert, instance)).chain(hidden).collect()
    }

    fn instance(&self, index: usize, alert: &AlertSummary, instance: &InstanceSummary) -> String {
        let changes: Vec<_> = instance.stretches.iter().map(|stretch| (stretch.start, stretch.state)).collect();
        let [from, to] = [self.report.from, self.report.to].map(|time| self.times.show(time));
        let mut text = format!("{}\n", paint(BOLD, named(&alert.alert, &instance.labels)));
        text += &format!("  {} {} {}\n", paint(DIM, &from), strip::draw(self.cells, &changes), paint(DIM, to));
        let indent = " ".repeat(from.len() + 14);
        for transition in self.transitions.get(&(index, &instance.labels)).into_iter().flatten() {
            if self.detail == Detail::All || [transition.from, transition.to].iter().copied().any(State::is_active) {
                let state = paint(of_state(transition.to), format!("{:8}", transition.to.word()));
                text +=
                    &format!("  {}  {state}  {}\n", self.times.show(transition.time), words::cause(transition, alert));
                text += &words::conditions(&transition.conditions, &transition.guards, &indent);
            }
        }
        text
    }
}
