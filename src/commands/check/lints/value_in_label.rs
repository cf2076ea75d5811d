use crate::base::diagnostic::Level;
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{Purpose, TemplateUses};

pub const LINT: Lint = Lint {
    name: "value-in-label",
    level: Level::Warning,
    summary: "a label holds `$value`",
    why: "labels identify an alert, so each new value resolves it and starts another, and `for` starts again",
    fix: "move the value to an annotation",
    bad: r#"
- alert: QueueDeep
  expr: queue_depth > 1000
  labels:
    depth: "{{ $value }}""#,
    good: r#"
- alert: QueueDeep
  expr: queue_depth > 1000
  annotations:
    depth: "{{ $value }}""#,
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for field in &subject.rule.labels {
        let uses = TemplateUses::of(field).values;
        // A label that is chosen by the value changes only when the choice does.
        let printed = uses.iter().find(|value| value.purpose != Purpose::Tested);
        let Some(value) = printed.or(uses.first()) else { continue };
        let message = format!("the label `{}` changes with the value", &*field.name);
        found.push(Finding::at(field.text.locate(value.span), message).proved_if(printed.is_some()));
    }
}
