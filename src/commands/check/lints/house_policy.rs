use crate::base::diagnostic::Level;
use crate::base::labels::Quoted;
use crate::commands::check::house::Requirement;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{Presence, fixed_text};
use crate::model::rules::Field;

pub const LINT: Lint = Lint {
    name: "house-policy",
    level: Level::Warning,
    summary: "an alert lacks a label or annotation that `.burnlatch.yaml` asks for, or has another value",
    why: "routes, dashboards and runbooks rely on them",
    fix: "add it to the rule",
    bad: "
# with `policy: {labels: {severity: {required: false, values: [page, ticket]}}}`
- alert: Down
  expr: up == 0
  labels: {severity: paeg}",
    good: "
- alert: Down
  expr: up == 0
  labels: {severity: page}",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let rule = subject.rule;
    if rule.alert.is_none() {
        return;
    }
    for requirement in &subject.house.labels {
        let is_from_series = || *subject.facts.labels(subject.expr()).get(&requirement.name) >= Presence::Expected;
        if rule.label(&requirement.name).is_some() || !is_from_series() {
            found.extend(breach(subject, requirement, "label", &rule.labels));
        }
    }
    for requirement in &subject.house.annotations {
        found.extend(breach(subject, requirement, "annotation", rule.annotations()));
    }
}

fn breach(subject: &Subject<'_>, requirement: &Requirement, what: &str, fields: &[Field]) -> Option<Finding> {
    let name = &requirement.name;
    let finding = match fields.iter().find(|field| *field.name == **name && !field.text.is_empty()) {
        None if !requirement.is_required => return None,
        None => {
            Finding::at(subject.rule.name.location.clone(), format!("{} has no {what} `{name}`", &*subject.rule.name))
        }
        Some(field) => {
            // What a template gives cannot be told.
            let value = fixed_text(field)?;
            let finding =
                Finding::at(field.text.location.clone(), format!("the {what} `{name}` may not be {}", Quoted(value)));
            finding.with_help(Some(requirement.objection_to(value)?))
        }
    };
    Some(finding.about(&format!("{what} {name}")))
}
