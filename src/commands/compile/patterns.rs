//! A selector that names no metric, such as `{job="api"}`, must not take in the series of helper rules.

use std::collections::BTreeSet;

use super::compose::BUILD;
use crate::base::labels::{METRIC_NAME, MatchOp, Matcher};
use crate::syntax::promql::{Expr, ExprKind, RangeSelector, Selector};

/// The metrics that a file's helper rules record.
pub struct HelperMetrics(pub BTreeSet<String>);

impl HelperMetrics {
    pub fn are_read_by(&self, expr: &Expr) -> bool {
        expr.selectors().any(|selector| !self.taken_in_by(selector).is_empty())
    }

    /// The same expression, reading only what its source could.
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
        // A matcher each: one pattern for them all could outgrow the limit on a regular expression's size.
        for metric in self.taken_in_by(selector) {
            let other_names = Matcher::new(METRIC_NAME.to_owned(), MatchOp::NotEqual, metric.to_owned());
            narrowed.0.push(other_names.expect("only a regular expression can be invalid"));
        }
        narrowed
    }

    fn taken_in_by(&self, selector: &Selector) -> Vec<&str> {
        if selector.metric_name().is_some() {
            return Vec::new();
        }
        self.0.iter().map(String::as_str).filter(|metric| selector.accepts_name(metric)).collect()
    }
}
