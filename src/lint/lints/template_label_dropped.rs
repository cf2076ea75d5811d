use crate::analysis::{Presence, Purpose, TemplateUses};
use crate::diagnostic::Level;
use crate::labels::METRIC_NAME;
use crate::lint::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "template-label-dropped",
    level: Level::Warning,
    summary: "a template reads a label that the expression does not return",
    why: "`$labels` has only the labels of the expression's element, so the text has a hole there",
    fix: "keep the label in the expression, or take it out of the template",
    bad: "
- alert: ErrorsHigh
  expr: sum by (job) (rate(errors_total[5m])) > 1
  annotations:
    summary: Errors on {{ $labels.instance }}",
    good: "
- alert: ErrorsHigh
  expr: sum by (job, instance) (rate(errors_total[5m])) > 1
  annotations:
    summary: Errors on {{ $labels.instance }}",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let mut fields = subject.rule.labels.iter().chain(subject.rule.annotations()).peekable();
    if subject.rule.alert.is_none() || fields.peek().is_none() {
        return;
    }
    let returned = subject.facts.labels(subject.expr());
    for field in fields {
        for label in TemplateUses::of(field).labels {
            let is_dropped = label.name != METRIC_NAME && *returned.get(label.name) == Presence::Absent;
            if is_dropped && label.purpose == Purpose::AlwaysPrinted {
                let message = format!("the expression returns no `{}` label", label.name);
                found.push(Finding::at(field.text.locate(label.span), message));
            }
        }
    }
}
