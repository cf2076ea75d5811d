use crate::base::diagnostic::Level;
use crate::base::labels::{METRIC_NAME, Matcher};
use crate::commands::check::{Check, Finding, Lint, Subject};
use crate::model::analysis::{Facts, Presence};
use crate::syntax::promql::{Expr, Selector};

pub const LINT: Lint = Lint {
    name: "impossible-selector",
    level: Level::Warning,
    summary: "no series can pass all the matchers of a selector",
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
        let Some(matchers) = subject.facts.analysis.contradiction(selector) else {
            found.extend(never_recorded(subject, node, selector));
            continue;
        };
        let words: Vec<_> = matchers.iter().map(ToString::to_string).collect();
        let finding = match &words[..] {
            [only] => subject
                .finding(node, format!("no series has {only}"))
                .with_help(Some("the pattern refuses every value, the empty one too: narrow it or drop it".to_owned())),
            [one, other] => subject.finding(node, format!("no series has both {one} and {other}")),
            _ => subject.finding(node, format!("no series has all of {}", words.join(", "))),
        };
        found.push(finding.about(&matchers[0].name));
    }
}

/// A matcher on a label that the recording rule aggregates away, or takes with another value.
fn never_recorded(subject: &Subject<'_>, node: &Expr, selector: &Selector) -> Option<Finding> {
    let name = selector.metric_name()?;
    if selector.0.len() == 1 {
        return None;
    }
    let writers = subject.facts.sole_writers(selector);
    let refuses = |writer: &Facts<'_>, matcher: &Matcher| match writer.recorded_labels().get(&matcher.name) {
        Presence::Absent => !matcher.accepts(""),
        Presence::Is(value) => !matcher.accepts(value),
        Presence::Possible | Presence::Expected | Presence::Present => false,
    };
    let mut matchers = selector.0.iter().filter(|matcher| matcher.name != METRIC_NAME && !writers.is_empty());
    let matcher = matchers.find(|matcher| writers.iter().all(|writer| refuses(writer, matcher)))?;
    let finding = subject.finding(node, format!("the rule that records `{name}` never gives it {matcher}"));
    let help = format!("keep `{}` in the recording rule, or drop the matcher", matcher.name);
    // A rule that marks its series with labels may have siblings in other files.
    let is_proved = writers.iter().all(|writer| writer.rule().labels.is_empty());
    Some(finding.about(&matcher.name).with_help(Some(help)).proved_if(is_proved))
}
