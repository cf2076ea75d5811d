use crate::base::diagnostic::Level;
use crate::base::labels::MatchOp;
use crate::commands::check::{Check, Finding, Lint, Subject};

pub const LINT: Lint = Lint {
    name: "impossible-selector",
    level: Level::Warning,
    summary: "two matchers of a selector contradict one another",
    why: "a series must satisfy all matchers, so the selector finds nothing",
    fix: "for either value, write one matcher with `=~` and `|`",
    bad: r#"
- alert: Down
  expr: up{job="api", job="web"} == 0"#,
    good: r#"
- alert: Down
  expr: up{job=~"api|web"} == 0"#,
    check: Check::Rule(check),
};

fn check(subject: &Subject<'_>, found: &mut Vec<Finding>) {
    for &node in &subject.nodes {
        let Some(selector) = node.as_selector() else { continue };
        for pin in selector.0.iter().filter(|matcher| matcher.op == MatchOp::Equal) {
            if let Some(other) = selector.0.iter().find(|other| other.name == pin.name && !other.accepts(&pin.value)) {
                found.push(subject.finding(node, format!("no series has both {pin} and {other}")).about(&pin.name));
                break;
            }
        }
    }
}
