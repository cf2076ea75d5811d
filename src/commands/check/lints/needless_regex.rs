use std::sync::LazyLock;

use regex::Regex;

use crate::base::diagnostic::Level;
use crate::base::diagnostic::{Edit, Span};
use crate::base::labels::{METRIC_NAME, MatchOp, Matcher};
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::syntax::promql::{Expr, ExprKind, FunctionKind};

pub const LINT: Lint = Lint {
    name: "needless-regex",
    level: Level::Note,
    summary: "a regular expression matches one fixed value",
    why: "it matches only that whole value, where a reader may expect a prefix or a part",
    fix: "write `=` or `!=`",
    bad: r#"
- alert: Down
  expr: up{job=~"api"} == 0"#,
    good: r#"
- alert: Down
  expr: up{job="api"} == 0"#,
    check: Check::Rule(check),
};

/// A matcher as it is written, from the `{` or `,` before it. Other quoted text is matched too, to be passed over.
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    let needless = r#"[{,]\s*(?<name>\w+)\s*(?<op>[=!]~)\s*["'`][\w/:@ -]*["'`]"#;
    Regex::new(&format!(r#"{needless}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"#)).expect("the pattern is valid")
});

fn is_needless(matcher: &Matcher) -> bool {
    matches!(matcher.op, MatchOp::Regex | MatchOp::NotRegex)
        && matcher.name != METRIC_NAME
        && matcher.value.chars().all(|c| c.is_alphanumeric() || "_/:@ -".contains(c))
}

/// Whether the node is `absent` or `absent_over_time`. There, `=` would put the label into the result.
fn is_absence(node: &Expr) -> bool {
    matches!(node.kind(), ExprKind::Call(it, _) if matches!(it.kind, FunctionKind::Absent | FunctionKind::AbsentOverTime))
}

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    let text = &subject.rule.expr.text;
    for &node in &subject.nodes {
        let Some(selector) = node.as_selector().filter(|selector| selector.0.iter().any(is_needless)) else { continue };
        if subject.nodes.iter().any(|outer| is_absence(outer) && outer.span.range().contains(&node.span.start)) {
            continue;
        }
        for written in WRITTEN.captures_iter(text.get(node.span.range()).unwrap_or_default()) {
            let Some((name, op)) = written.name("name").zip(written.name("op")) else { continue };
            let Some(matcher) = selector.0.iter().find(|it| it.name == name.as_str() && is_needless(it)) else {
                continue;
            };
            let location = text.locate(Span::new(node.span.start + op.start(), node.span.start + op.end()));
            let fix = Edit { span: location.span, text: if op.as_str() == "=~" { "=" } else { "!=" }.to_owned() };
            let finding = Finding::at(location, format!("{matcher} needs no regular expression"));
            found.push(finding.about(&matcher.name).with_fix(vec![fix]));
        }
    }
}
