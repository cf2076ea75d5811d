//! The alerts that were asked for by name: each fault's outcome, and the timelines and the mend of each finding.

use super::overview::not_drilled;
use super::words::{changed_lines, of_finding, of_mend, of_paging};
use crate::base::period::Period;
use crate::commands::drill::report::{Drill, DrillReport, Finding, Timelines};
use crate::render::columns::{Length, wrap};
use crate::render::strip;
use crate::render::style::{CAUTION, paint, section};
use crate::search::faults::DrillOutcome;

const NAME_WIDTH: usize = 17;

pub fn sections(report: &DrillReport) -> Vec<String> {
    let mut sections = Vec::new();
    for drills in
        report.drills.chunks(report.fault_count).filter(|drills| drills[0].outcome != DrillOutcome::CannotTell)
    {
        let Drill { alert, file, line, .. } = &drills[0];
        sections.extend(section(&format!("{alert} ({file}:{line})"), drills.iter().map(outcome)));
        let own = report.findings.iter().filter(|it| (&it.alert, &it.file, it.line) == (alert, file, *line));
        sections.extend(own.filter_map(finding));
    }
    sections.extend(section("Not drilled", not_drilled(report, Length::Whole)));
    if !report.findings.is_empty() {
        sections.push(format!("{}\n", strip::legend()));
    }
    sections
}

fn outcome(drill: &Drill) -> String {
    let mut parts = vec![drill.outcome.name().replace('_', " ")];
    parts.extend(drill.also_fires_falsely.then(|| "and also fires falsely".to_owned()));
    let joint = if drill.outcome.is_harmful() { "with" } else { "but Alertmanager sends" };
    parts.extend(drill.paging.and_then(of_paging).map(|sent| format!("{joint} {sent}")));
    parts.extend(drill.covered_by.first().map(|alert| format!("covered by {alert}")));
    parts.extend(drill.is_known.then(|| "as the baseline knows".to_owned()));
    let style = if drill.outcome.is_harmful() { CAUTION } else { anstyle::Style::new() };
    format!("{:NAME_WIDTH$}{}", drill.fault.name(), paint(style, parts.join(", ")))
}

fn finding(finding: &Finding) -> Option<String> {
    let mut lines = wrap("", &of_finding(finding), usize::MAX);
    lines.extend(finding.timelines.iter().flat_map(drawn));
    match &finding.mend {
        Some(mend) => {
            lines.extend(wrap("", &of_mend(mend), usize::MAX));
            lines.extend(changed_lines(mend, &finding.file));
        }
        None => lines.extend(wrap(
            "",
            &format!("No mend was found that holds. {}", finding.cause.explanation()),
            usize::MAX,
        )),
    }
    section(&format!("{} ({})", finding.cause.title(), finding.fault), lines)
}

fn drawn(Timelines { cells, spans, instances }: &Timelines) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, periods) in spans.iter().filter(|(_, periods)| !periods.is_empty()) {
        let is_within =
            |from| periods.iter().any(|period| period.overlap(Period { from, to: from + cells.step }).is_some());
        let bar: String = cells.times().map(|from| if is_within(from) { '─' } else { ' ' }).collect();
        lines.push(format!("  {name:NAME_WIDTH$}{}", bar.trim_end()));
    }
    for (name, changes) in instances {
        lines.push(format!("  {name:NAME_WIDTH$}{}", strip::draw(*cells, changes)));
    }
    if let Some(last) = lines.last_mut() {
        *last += &format!("  {} a cell", cells.step);
    }
    lines
}
