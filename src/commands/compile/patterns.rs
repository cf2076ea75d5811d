//! Keeps a selector without a metric name, such as `{job="api"}`, from reading the series of helper rules.

use std::collections::BTreeSet;

use super::compose::BUILD;
use crate::base::labels::{METRIC_NAME, MatchOp, Matcher};
use crate::syntax::promql::{Expr, ExprKind, RangeSelector, Selector};

/// The metrics that a file's helper rules record.
pub struct HelperMetrics(pub BTreeSet<String>);

impl HelperMetrics {
    pub fn are_read_by(&self, expr: &Expr) -> bool {
        expr.selectors().any(|selector| !self.matched_by(selector).is_empty())
    }

    /// Narrows the selectors in `expr` so that they read no helper metric.
    pub fn hidden_from(&self, expr: &Expr) -> Expr {
        expr.rewritten(&mut |node| {
            let kind = match node.kind() {
                ExprKind::Instant(selector, timing) => ExprKind::Instant(self.narrowed(selector), timing.clone()),
                ExprKind::Range(range) => {
                    ExprKind::Range(RangeSelector { selector: self.narrowed(&range.selector), ..range.clone() })
                }
                _ => return None,
            };
            Some(BUILD.node(kind))
        })
    }

    fn narrowed(&self, selector: &Selector) -> Selector {
        let mut narrowed = selector.clone();
        // Use one matcher for each metric, because a single pattern for all of them could exceed the size limit for
        // regular expressions.
        for metric in self.matched_by(selector) {
            let other_names = Matcher::new(METRIC_NAME.to_owned(), MatchOp::NotEqual, metric.to_owned());
            narrowed.0.push(other_names.expect("only a regular expression can be invalid"));
        }
        narrowed
    }

    fn matched_by(&self, selector: &Selector) -> Vec<&str> {
        if selector.metric_name().is_some() {
            return Vec::new();
        }
        self.0.iter().map(String::as_str).filter(|metric| selector.accepts_name(metric)).collect()
    }
}
