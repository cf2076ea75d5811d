use crate::base::diagnostic::Level;
use crate::base::labels::Matcher;
use crate::commands::check::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "dashboard-variable",
    level: Level::Warning,
    summary: "a matcher still has a dashboard's variable in it",
    why: "Prometheus fills in no variables, so the matcher looks for that very text",
    fix: "write the value, or drop the matcher and group by its label",
    bad: r#"
- alert: LogErrors
  expr: sum(increase(log_errors_total{namespace="$namespace"}[10m])) > 1"#,
    good: "
- alert: LogErrors
  expr: sum by (namespace) (increase(log_errors_total[10m])) > 1",
    check: Check::Rule(check),
};

struct Variable<'a> {
    text: &'a str,
    /// `$SYS` and `$Default` are real values too.
    is_certain: bool,
}

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        for matcher in node.as_selector().iter().flat_map(|selector| &selector.0) {
            if let Some(Variable { text, is_certain }) = variable_in(matcher) {
                let finding = subject.finding(node, format!("`{text}` in {matcher} is never filled in"));
                found.push(finding.about(&matcher.name).proved_if(is_certain));
            }
        }
    }
}

/// Grafana spells a variable `$name`, `${name}` or `[[name]]`.
fn variable_in(matcher: &Matcher) -> Option<Variable<'_>> {
    let value = matcher.value.as_str();
    let name_length = |text: &str| text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(text.len());
    let starts_name = |text: &str| text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    if let Some(name) = value.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]"))
        && starts_name(name)
        && name_length(name) == name.len()
    {
        return Some(Variable { text: value, is_certain: true });
    }
    for (start, _) in value.match_indices('$') {
        let (before, after) = (&value[..start], &value[start + 1..]);
        let is_in_class = before.rfind('[') > before.rfind(']');
        if matcher.pattern().is_some() && (before.ends_with('\\') || is_in_class) {
            continue;
        }
        if after.strip_prefix('{').is_some_and(starts_name)
            && let Some(end) = after.find('}')
        {
            return Some(Variable { text: &value[start..start + end + 2], is_certain: true });
        }
        if !starts_name(after) {
            continue;
        }
        let text = &value[start..=start + name_length(after)];
        // In a pattern, nothing can follow the end that `$` stands for.
        if matcher.pattern().is_some() {
            return Some(Variable { text, is_certain: true });
        }
        // Java writes an inner class as `Outer$Inner`.
        if !before.ends_with(|it: char| it.is_alphanumeric() || it == '$') {
            return Some(Variable { text, is_certain: !after.starts_with(char::is_uppercase) });
        }
    }
    None
}
