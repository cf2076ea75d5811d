use crate::diagnostic::Level;
use crate::labels::METRIC_NAME;
use crate::lint::Presence;
use crate::lint::{Finding, Lint, Subject};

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
    check,
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let Some(alert) = &subject.rule.alert else { return };
    let shape = subject.shape(subject.expr());
    for field in subject.rule.labels.iter().chain(&alert.annotations) {
        for (name, span) in field.template.iter().flat_map(|template| template.printed_labels()) {
            if name != METRIC_NAME && *shape.get(name) == Presence::Absent {
                found.push(Finding::at(field.text.locate(span), format!("the expression returns no `{name}` label")));
            }
        }
    }
}
