use crate::diagnostic::Level;
use crate::lint::{Finding, Lint, Subject};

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
    check,
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for field in &subject.rule.labels {
        let Some(span) = field.template.iter().flat_map(|template| template.value_uses()).next() else { continue };
        // A label that is chosen by the value changes only when the choice does.
        let action = field.text[..span.start].rsplit("{{").next().unwrap_or("").trim_start_matches(['-', ' ']);
        let is_printed = !action.starts_with("if ") && !action.starts_with("else ");
        let message = format!("the label `{}` changes with the value", &*field.name);
        found.push(Finding::at(field.text.locate(span), message).proved_if(is_printed));
    }
}
