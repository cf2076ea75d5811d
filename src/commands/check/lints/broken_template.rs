use crate::base::diagnostic::Edit;
use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::template_faults;
use crate::model::rules::Schema;

pub const LINT: Lint = Lint {
    name: "broken-template",
    level: Level::Warning,
    summary: "a template will fail when the alert fires",
    why: "Prometheus loads it, and then sends an error message in place of what was meant",
    fix: "correct the template",
    bad: "
- alert: QueueDeep
  expr: queue_depth > 5
  annotations:
    summary: The depth is {{ $ value }}",
    good: "
- alert: QueueDeep
  expr: queue_depth > 5
  annotations:
    summary: The depth is {{ $value }}",
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let rule = subject.rule;
    // vmalert's templates have more fields, and other functions of these names.
    if subject.facts.analysis.group(subject.facts.id).list.schema == Schema::VmRule {
        return;
    }
    for field in rule.all_labels().chain(rule.all_annotations()) {
        for fault in template_faults(field) {
            let mut finding = Finding::at(field.text.locate(fault.error.span), fault.error.message).about(&field.name);
            // A label is part of the alert's identity, even as an error message.
            if let Some(text) = fault.meant
                && rule.all_annotations().any(|it| std::ptr::eq(it, field))
            {
                let span = finding.location.span;
                finding = finding.with_fix(vec![Edit { span, text }]);
            }
            found.push(finding.with_help(fault.error.help));
        }
    }
}
