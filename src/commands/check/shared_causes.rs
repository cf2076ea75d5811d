//! Makes one finding of those that have one cause. Comments and baselines still excuse them one by one.

use rustc_hash::FxHashMap;

use super::output::CheckReport;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::number::counted;
use crate::render::diagnostic::level_name;
use crate::render::words::some_names;

fn cause_of(finding: &Diagnostic) -> Option<&(Location, String)> {
    finding.particulars.as_ref()?.shared_cause.as_ref()
}

/// A lint of routing runs on no one rule, and is about an alert.
fn alert_of(finding: &Diagnostic) -> Option<&str> {
    let particulars = finding.particulars.as_ref()?;
    Some(if particulars.rule.is_empty() { &particulars.about } else { &particulars.rule })
}

pub fn fold(report: &mut CheckReport) {
    let mut groups: Vec<Vec<Diagnostic>> = Vec::new();
    let mut places = FxHashMap::default();
    for file in &mut report.files {
        for finding in file.diagnostics.extract_if(.., |finding| cause_of(finding).is_some()) {
            let predicate = cause_of(&finding).map(|(_, predicate)| predicate.clone());
            let place = *places.entry((finding.code, level_name(finding.level), predicate)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(finding);
        }
    }
    for group in groups {
        let mut first = group[0].clone();
        if let (Some((location, predicate)), 2..) = (cause_of(&group[0]), group.len()) {
            let names = some_names(group.iter().filter_map(|it| alert_of(it)));
            first.message = format!("{} {predicate}: {names}", counted(group.len(), "alert"));
            first.location = Some(location.clone());
        }
        report.add(first);
    }
}
