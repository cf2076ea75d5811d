//! Tells whether two rules are the same, however each is spelled. A server prints its rules in its own way.

use serde::{Deserialize, Serialize};

use crate::base::time::Duration;
use crate::model::rules::{Counting, Rule};
use crate::syntax::promql::{Expr, ExprKind, RangeSelector, Selector, recurse};

/// A hash of all that decides what a rule writes. Saved series hold it, so its recipe must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// `interval` and `limit` are those of the rule's group. `None` for a rule that no server can load as it is.
    pub fn of(rule: &Rule, interval: Duration, limit: Option<usize>) -> Option<Self> {
        let policy = rule.policy();
        if policy.is_some_and(|policy| policy.holds()) {
            return None;
        }
        let waits = policy.map(|policy| (policy.pending_for, policy.keep_firing_for));
        let expr = canonical(&rule.expr.as_written(Counting::Extrapolated)).to_string();
        let mut labels = rule.label_pairs();
        labels.retain(|(_, value)| !value.is_empty());
        let parts = serde_json::to_vec(&(rule.name(), expr, labels, waits, interval, limit)).ok()?;
        Some(Self(xxhash_rust::xxh64::xxh64(&parts, 0)))
    }
}

/// The expression without parentheses, and with its matchers in order.
fn canonical(expr: &Expr) -> Expr {
    expr.rewritten(&mut |node| {
        let kind = match node.kind() {
            ExprKind::Paren(inner) => return Some(recurse(|| canonical(inner))),
            ExprKind::Instant(selector, timing) => ExprKind::Instant(sorted(selector), timing.clone()),
            ExprKind::Range(range) => {
                ExprKind::Range(RangeSelector { selector: sorted(&range.selector), ..range.clone() })
            }
            _ => return None,
        };
        Some(Expr::new(kind, node.span))
    })
}

fn sorted(selector: &Selector) -> Selector {
    let mut matchers = selector.0.clone();
    matchers.sort_by_cached_key(ToString::to_string);
    Selector(matchers)
}

#[cfg(test)]
mod tests {
    use super::Fingerprint;
    use crate::base::time::Duration;
    use crate::model::rules::RuleSet;

    fn of(rule: &str) -> Option<Fingerprint> {
        let rules = RuleSet::parse("r", &format!("groups: [{{name: g, rules: [{rule}]}}]")).unwrap();
        Fingerprint::of(rules.rules().next().unwrap(), Duration::minutes(1), None)
    }

    #[test]
    fn spelling_does_not_count_and_meaning_does() {
        let usual = of(r#"{alert: A, expr: 'sum by (j) (rate(x{a="1",b="2"}[1m])) > 1000', for: 5m}"#);
        let other =
            r#"{alert: A, expr: '(sum(rate(x{b="2", a="1"}[60s])) by (j)) > 1e3', for: 300s, annotations: {a: b}}"#;
        assert_eq!(usual, of(other));
        assert_ne!(usual, of(&other.replace("300s", "301s")));
        assert_ne!(usual, of(&other.replace("annotations", "labels")));
        assert_ne!(of("{record: r, expr: a - (b - c)}"), of("{record: r, expr: a - b - c}"));
        assert_eq!(of("{alert: A, expr: x > 1, on_unknown: hold}"), None);
    }

    #[test]
    fn the_recipe_is_that_of_saved_files() {
        let recipe = br#"["A","x{a=\"1\"} > 1",[["s","p"]],[300,0],60,null]"#;
        let fingerprint = of(r#"{alert: A, expr: 'x{a="1"}>1', for: 5m, labels: {s: p}}"#);
        assert_eq!(fingerprint, Some(Fingerprint(xxhash_rust::xxh64::xxh64(recipe, 0))));
    }
}
