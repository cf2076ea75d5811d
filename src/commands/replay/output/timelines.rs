//! Each instance's states over time, and its transitions with their causes.

use rustc_hash::FxHashMap;

use super::causes;
use super::unseen::GapsByInstance;
use crate::base::characters::printable;
use crate::base::labels::Labels;
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::base::time::{Duration, Grid};
use crate::commands::replay::{AlertSummary, InstanceSummary, Report};
use crate::render::columns::{Length, width};
use crate::render::style::{BOLD, DIM, of_state, paint};
use crate::render::times::{TimeFormat, rough};
use crate::render::{strip, words};
use crate::run::alert::State;
use crate::run::engine::Transition;

/// How much a text report shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// A large replay is summed up. In a small one, a crowd of quiet instances is counted.
    Summary,
    /// Every instance.
    Details,
    /// Also the changes between `inactive` and `unknown`.
    All,
}

impl Detail {
    pub(crate) fn length(self) -> Length {
        match self {
            Self::Summary => Length::Bounded,
            Self::Details | Self::All => Length::Whole,
        }
    }
}

const MAX_QUIET_INSTANCES: usize = 12;

struct Timelines<'a> {
    report: &'a Report,
    detail: Detail,
    times: TimeFormat,
    cells: Grid,
    transitions: FxHashMap<(usize, &'a Labels), Vec<&'a Transition>>,
    gaps: GapsByInstance<'a>,
}

/// `step` is the shortest time that a cell of a strip may stand for.
pub fn sections(report: &Report, step: Duration, times: TimeFormat, detail: Detail) -> Vec<String> {
    let cells = strip::cells(report.from.floor_to(step), report.to, step);
    let gaps = GapsByInstance::new(report);
    let mut timelines = Timelines { report, detail, times, cells, transitions: FxHashMap::default(), gaps };
    for transition in &report.transitions {
        timelines.transitions.entry((transition.alert_index, &transition.labels)).or_default().push(transition);
    }
    let mut sections = Vec::new();
    for (index, alert) in report.alerts.iter().enumerate() {
        sections.extend(timelines.of_alert(index, alert));
    }
    if !sections.is_empty() {
        let gap = if report.gaps.is_empty() { String::new() } else { format!("  {}", strip::gap_legend()) };
        sections.push(format!("{}{gap}  {}\n", strip::legend(), paint(DIM, format!("(one cell is {})", cells.step))));
    }
    sections
}

fn is_quiet(instance: &InstanceSummary) -> bool {
    instance.stretches.iter().all(|stretch| !stretch.state.is_active())
}

impl<'a> Timelines<'a> {
    fn of_alert(&self, index: usize, alert: &'a AlertSummary) -> Vec<String> {
        let (quiet, mut shown): (Vec<_>, Vec<_>) = alert.instances.iter().partition(|instance| is_quiet(instance));
        let mut counted_only = None;
        match self.detail {
            Detail::Summary if quiet.len() > MAX_QUIET_INSTANCES => {
                let count = counted(quiet.len(), "instance");
                counted_only = Some(format!(
                    "{}: {count} stayed quiet; {} shows them\n",
                    paint(BOLD, alert.title()),
                    OptionName::Details
                ));
            }
            Detail::Summary if alert.is_missing_telemetry => {}
            Detail::Summary | Detail::Details | Detail::All => shown.extend(quiet),
        }
        shown.into_iter().map(|instance| self.of_instance(index, alert, instance)).chain(counted_only).collect()
    }

    fn of_instance(&self, index: usize, alert: &AlertSummary, instance: &'a InstanceSummary) -> String {
        let gaps = self.gaps.of(index, &instance.labels);
        let from = self.times.show(self.report.from);
        let to = self.times.show(self.report.to);
        let mut text = format!("{}\n", paint(BOLD, causes::instance_name(alert, &instance.labels)));
        let strip = super::unseen::strip_of(self.cells, instance, gaps);
        text += &format!("  {} {strip} {}\n", paint(DIM, &from), paint(DIM, to));

        let indent = " ".repeat(width(&from) + 14);
        let mut events = Vec::new();
        for gap in gaps {
            let what = format!("{} for {}", causes::missing(gap.kind, &gap.selector), rough(gap.period().length()));
            events.push((gap.from, format!("{}  {}\n", paint(of_state(State::Unknown), "gap     "), printable(&what))));
        }
        for transition in self.transitions.get(&(index, &instance.labels)).into_iter().flatten() {
            if self.detail == Detail::All || transition.from.is_active() || transition.to.is_active() {
                let state = paint(of_state(transition.to), format!("{:8}", transition.to.word()));
                let conditions = words::conditions(&transition.conditions, &transition.guards, &indent);
                events.push((transition.time, format!("{state}  {}\n{conditions}", causes::cause(transition, alert))));
            }
        }
        events.sort_by_key(|(time, _)| *time);
        for (time, event) in events {
            text += &format!("  {}  {event}", self.times.show(time));
        }
        text
    }
}
