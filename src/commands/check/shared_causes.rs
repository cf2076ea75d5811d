//! Makes one finding of those that have one cause. Comments and baselines still excuse them one by one.

use super::output::CheckReport;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::number::counted;
use crate::render::words::some_names;

fn cause_of(finding: &Diagnostic) -> Option<&(Location, String)> {
    finding.particulars.as_ref()?.shared_cause.as_ref()
}

fn are_alike(one: &Diagnostic, other: &Diagnostic) -> bool {
    let predicate = |finding| cause_of(finding).map(|(_, predicate)| predicate);
    (one.code, one.level, predicate(one)) == (other.code, other.level, predicate(other))
}

pub fn fold(report: &mut CheckReport) {
    let mut groups: Vec<Vec<Diagnostic>> = Vec::new();
    for file in &mut report.files {
        for finding in file.diagnostics.extract_if(.., |finding| cause_of(finding).is_some()) {
            match groups.iter_mut().find(|group| are_alike(&group[0], &finding)) {
                Some(group) => group.push(finding),
                None => groups.push(vec![finding]),
            }
        }
    }
    for group in groups {
        let mut first = group[0].clone();
        if let (Some((location, predicate)), 2..) = (cause_of(&group[0]), group.len()) {
            let names = some_names(group.iter().filter_map(|it| Some(it.particulars.as_ref()?.about.as_str())));
            first.message = format!("{} {predicate}: {names}", counted(group.len(), "alert"));
            first.location = Some(location.clone());
        }
        report.add(first);
    }
}
