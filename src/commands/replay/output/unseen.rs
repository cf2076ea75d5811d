//! What could not be seen: gaps in the data, and alerts that had nothing to judge by.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::agreement::is_instant;
use super::causes;
use super::spread;
use crate::base::labels::Labels;
use crate::base::number::counted;
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::base::time::Grid;
use crate::base::verdict::Gap;
use crate::commands::replay::{AlertSummary, DataGap, GapKind, InstanceSummary, Report, Tally};
use crate::model::series::SHORTEST_GAP;
use crate::render::columns::{Length, wrap};
use crate::render::strip;
use crate::render::style::section;
use crate::render::times::{TimeFormat, rough};

pub const TITLE: &str = "What could not be seen";
const MOST_GROUPS: usize = 4;
const LINES_EACH: usize = 2;

/// The gaps of each instance, by the place of its alert and its labels.
pub struct GapsByInstance<'r>(FxHashMap<(usize, &'r Labels), Vec<&'r DataGap>>);

impl<'r> GapsByInstance<'r> {
    pub fn new(report: &'r Report) -> Self {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for gap in &report.gaps {
            all.entry((gap.alert_index, &gap.labels)).or_default().push(gap);
        }
        Self(all)
    }

    pub fn of(&self, alert_index: usize, labels: &'r Labels) -> &[&'r DataGap] {
        self.0.get(&(alert_index, labels)).map_or(&[], Vec::as_slice)
    }
}

/// Gaps of one kind that begin and end together, give or take a scrape.
pub struct Group<'r> {
    pub period: Period,
    pub kind: GapKind,
    pub gaps: Vec<&'r DataGap>,
}

/// `gaps` are in order of time, and so are the groups.
pub fn grouped(gaps: &[DataGap]) -> Vec<Group<'_>> {
    let mut groups: Vec<Group<'_>> = Vec::new();
    for gap in gaps {
        let mut recent = groups.iter_mut().rev().take_while(|group| gap.from - group.period.from < SHORTEST_GAP);
        let ends_alike = |group: &Group<'_>| (gap.to - group.period.to).millis().abs() < SHORTEST_GAP.millis();
        match recent.find(|group| group.kind == gap.kind && ends_alike(group)) {
            Some(group) => group.gaps.push(gap),
            None => groups.push(Group { period: gap.period(), kind: gap.kind, gaps: vec![gap] }),
        }
    }
    groups
}

/// `24 instances of FastBurn, SlowBurn  region=ap`
fn who<'r>(gaps: impl Iterator<Item = &'r DataGap> + Clone, length: Length) -> String {
    let instances: FxHashSet<_> = gaps.clone().map(|gap| (gap.alert_index, &gap.labels)).collect();
    let names = spread::names(gaps.clone().map(|gap| gap.alert.as_str()), length);
    let count =
        if instances.len() > 1 { format!("{} of ", counted(instances.len(), "instance")) } else { String::new() };
    format!("{count}{names}  {}", spread::labels(gaps.map(|gap| &gap.labels), length))
}

impl Group<'_> {
    /// On one line, with no name cut short.
    pub fn sentence(&self, times: TimeFormat, length: Length) -> String {
        format!("{} {}", self.what(times, length), who(self.gaps.iter().copied(), length))
    }

    fn what(&self, times: TimeFormat, length: Length) -> String {
        let selectors = spread::names(self.gaps.iter().map(|gap| gap.selector.as_str()), length);
        let what = causes::missing(self.kind, &selectors);
        let beyond = if self.gaps.iter().any(|gap| gap.is_cut) { " within the span" } else { "" };
        format!("{}  gap of {}{beyond}, {what}:", times.range(self.period), rough(self.period.length()))
    }

    fn lines(&self, times: TimeFormat, length: Length) -> Vec<String> {
        let what = self.what(times, length);
        let who = who(self.gaps.iter().copied(), length);
        let mut lines = wrap("", &format!("{what} {who}"), 2);
        if lines.len() > 1 {
            lines = wrap("", &what, length.at_most(1));
            lines.extend(wrap("    ", &who, length.at_most(LINES_EACH)));
        }
        lines
    }

    /// Series that end one by one are the usual coming and going of pods, however long ago that was.
    fn weight(&self) -> Duration {
        match self.kind {
            GapKind::Interrupted | GapKind::Partial => self.period.length().times(self.gaps.len()),
            GapKind::Ended => SHORTEST_GAP.times(self.gaps.len()),
        }
    }
}

/// The largest groups, in order of time. The largest of each kind is among them.
pub fn gap_lines(gaps: &[DataGap], times: TimeFormat, length: Length) -> Vec<String> {
    let mut groups = grouped(gaps);
    groups.sort_by_key(|group| Reverse(group.weight()));
    let mut kinds = FxHashSet::default();
    let (mut listed, mut rest): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| kinds.insert(group.kind));
    let has_churn = rest.iter().filter(|group| group.kind == GapKind::Ended).count() >= length.at_most(MOST_GROUPS);
    let room = length.at_most(MOST_GROUPS).saturating_sub(listed.len());
    listed.extend(rest.extract_if(.., |group| group.kind != GapKind::Ended || !has_churn).take(room));
    listed.sort_by_key(|group| group.period);
    let mut lines: Vec<_> = listed.iter().flat_map(|group| group.lines(times, length)).collect();
    if !rest.is_empty() {
        let ended = rest.iter().filter(|group| group.kind == GapKind::Ended).count();
        let ended = if ended > 0 { format!(" ({ended} where series ended for good)") } else { String::new() };
        let who = who(rest.iter().flat_map(|group| group.gaps.iter().copied()), length);
        lines.extend(wrap("and ", &format!("{}{ended}: {who}", counted(rest.len(), "more gap")), LINES_EACH));
    }
    lines
}

/// A reason for which an instance is unknown although its samples arrive.
pub struct Blindness {
    pub gap: Gap,
    pub words: &'static str,
    time: fn(&Tally) -> Duration,
}

pub const BLINDNESS: [Blindness; 3] = [
    Blindness { gap: Gap::WrongType, words: "unknown with samples of the wrong type", time: |it| it.wrong_type },
    Blindness { gap: Gap::Nan, words: "unknown with no traffic, or a NaN", time: |it| it.no_traffic },
    Blindness { gap: Gap::NoErrorSeries, words: "unknown with no error series", time: |it| it.no_error_series },
];

impl Blindness {
    /// For longer than the first steps that every replay has.
    pub fn affects(&self, instance: &InstanceSummary) -> bool {
        (self.time)(&instance.seconds) > SHORTEST_GAP
    }
}

fn unknown_lines(report: &Report, cause: &Blindness, length: Length) -> Vec<String> {
    let Blindness { words: reason, time, .. } = cause;
    let instances: Vec<_> = report.instances().filter(|it| cause.affects(it.summary)).collect();
    if instances.is_empty() {
        return Vec::new();
    }
    let total = instances.iter().fold(Duration::ZERO, |total, it| total + time(&it.summary.seconds));
    let text = format!(
        "{reason}, for {}{} {} of {}  {}",
        rough(total),
        if instances.len() > 1 { " summed over" } else { ":" },
        counted(instances.len(), "instance"),
        spread::names(instances.iter().map(|it| it.alert.alert.as_str()), length),
        spread::labels(instances.iter().map(|it| &it.summary.labels), length)
    );
    wrap("", &text, length.at_most(LINES_EACH))
}

fn alert_lines(report: &Report, what: &str, is_so: fn(&AlertSummary) -> bool, length: Length) -> Vec<String> {
    let titles: Vec<_> = report.alerts.iter().filter(|alert| is_so(alert)).map(AlertSummary::title).collect();
    if titles.is_empty() {
        return Vec::new();
    }
    wrap("", &format!("{} {what}: {}", counted(titles.len(), "alert"), titles.join(", ")), length.at_most(LINES_EACH))
}

pub fn text(report: &Report, times: TimeFormat, length: Length) -> String {
    let mut lines = gap_lines(&report.gaps, times, length);
    if report.outages.iter().any(|outage| !is_instant(*outage)) {
        lines.insert(0, "everything, while the server was down".to_owned());
    }
    lines.extend(BLINDNESS.iter().flat_map(|cause| unknown_lines(report, cause, length)));
    lines.extend(alert_lines(report, "could not be evaluated at some steps", |it| it.has_failed, length));
    lines.extend(alert_lines(report, "never had data", |it| !it.had_data && !it.has_failed, length));
    if lines.is_empty() {
        lines.push("nothing: no gaps, and every alert had data".to_owned());
    }
    section(TITLE, lines).unwrap_or_default()
}

/// An instance's states on one line, with its gaps.
pub fn strip_of(cells: Grid, instance: &InstanceSummary, gaps: &[&DataGap]) -> String {
    let changes: Vec<_> = instance.stretches.iter().map(|stretch| (stretch.start, stretch.state)).collect();
    let has_gap = |start| {
        let lasts = |gap: &DataGap| gap.to > start || (gap.to == start && (gap.is_cut || gap.kind == GapKind::Ended));
        gaps.iter().any(|gap| gap.from < start + cells.step && lasts(gap))
    };
    strip::draw_with_gaps(cells, &changes, &has_gap)
}
