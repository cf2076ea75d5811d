//! The findings that one version of some rules has and an earlier one had not.

use std::collections::BTreeMap;

use super::baseline::identity;
use super::options::CheckOptions;
use super::output::CheckReport;
use super::run::{add_routing, lint};
use super::shared_causes;
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::model::rules::RuleSet;
use crate::run::notify::Alertmanager;

#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub rules: &'a RuleSet,
    pub alertmanager: Option<&'a Alertmanager>,
}

fn findings(Checked { rules, alertmanager }: Checked<'_>, options: &CheckOptions) -> Result<CheckReport, InputError> {
    let mut report = CheckReport::default();
    for file in &rules.files {
        report.add_rule_file(file.clone(), Vec::new());
    }
    let linting = options.linting(&mut Vec::new())?;
    lint(&mut report, &linting, options.dialect);
    if let Some(alertmanager) = alertmanager {
        add_routing(&mut report, String::new(), alertmanager, &linting, options);
    }
    for file in &mut report.files {
        options.config.apply(&file.name, &mut file.diagnostics, |lint| options.names(lint));
    }
    options.config.apply("", &mut report.remarks, |lint| options.names(lint));
    Ok(report)
}

/// `renamed` maps the old name of each rule that has a new one to that.
pub fn new_findings(
    old: Checked<'_>,
    new: Checked<'_>,
    renamed: &BTreeMap<&str, &str>,
    options: &CheckOptions,
) -> Result<Vec<Diagnostic>, InputError> {
    let mut report = findings(new, options)?;
    if report.diagnostics().all(|finding| identity(finding).is_none()) {
        return Ok(Vec::new());
    }
    let mut known = BTreeMap::new();
    for finding in findings(old, options)?.diagnostics() {
        if let Some(identity) = identity(finding) {
            // A note that has become a warning is new.
            *known.entry((identity.renamed(renamed), finding.level == Level::Note)).or_insert(0) += 1;
        }
    }
    let mut is_new = |finding: &Diagnostic| {
        let Some(identity) = identity(finding) else { return false };
        match known.get_mut(&(identity, finding.level == Level::Note)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                false
            }
            Some(_) | None => true,
        }
    };
    for file in &mut report.files {
        file.diagnostics.retain(&mut is_new);
    }
    report.remarks.retain(&mut is_new);
    shared_causes::fold(&mut report);
    Ok(report.diagnostics().cloned().collect())
}
