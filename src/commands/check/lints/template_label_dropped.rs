use crate::base::diagnostic::Level;
use crate::base::labels::{METRIC_NAME, MatchOp};
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{Presence, Purpose, TemplateUses};
use crate::model::rules::Field;
use crate::syntax::promql::Selector;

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
                let finding = Finding::at(field.text.locate(label.span), message).about(label.name);
                found.push(finding.proved_if(!is_harmless(subject, field, label.name)));
            }
        }
    }
}

/// An annotation that loses nothing of this alert's own: the label could have only one value, or every alert of the
/// group prints it there as a matter of form.
fn is_harmless(subject: &Subject<'_>, field: &Field, label: &str) -> bool {
    /// So many alerts show a pattern, and no more are looked at.
    const ENOUGH: std::ops::Range<usize> = 3..8;
    if subject.rule.labels.iter().any(|own| std::ptr::eq(own, field)) {
        return false;
    }
    let is_pinned = |selector: &Selector| selector.0.iter().any(|it| it.name == label && it.op == MatchOp::Equal);
    let prints_it = |it: &Field| *it.name == *field.name && TemplateUses::of(it).reads_label(label).is_yes();
    let group = subject.facts.analysis.group(subject.facts.id);
    let alerts: Vec<_> = group.rules.iter().filter(|rule| rule.alert.is_some()).take(ENOUGH.end).collect();
    subject.expr().selectors().any(is_pinned)
        || (alerts.len() >= ENOUGH.start && alerts.iter().all(|rule| rule.annotations().iter().any(prints_it)))
}
