//! The names that rules use, by which a CSV header in another letter case is understood.

use std::collections::BTreeSet;

use crate::base::labels::METRIC_NAME;
use crate::syntax::promql::{Expr, ExprKind};

#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    pub metrics: Spellings,
    pub labels: Spellings,
}

#[derive(Clone, Debug, Default)]
pub struct Spellings(BTreeSet<String>);

impl Vocabulary {
    pub fn of(expressions: impl IntoIterator<Item = Expr>) -> Self {
        let mut vocabulary = Self::default();
        for expr in expressions {
            for node in expr.descendants() {
                vocabulary.learn(node);
            }
        }
        vocabulary
    }

    fn learn(&mut self, node: &Expr) {
        if let Some(selector) = node.as_selector() {
            self.metrics.0.extend(selector.metric_name().map(str::to_owned));
            let names = selector.0.iter().map(|matcher| &matcher.name);
            self.labels.0.extend(names.filter(|name| *name != METRIC_NAME).cloned());
        }
        if let ExprKind::Aggregate(aggregate) = node.kind() {
            self.labels.0.extend(aggregate.grouping.names().iter().cloned());
        }
        if let ExprKind::Binary(binary) = node.kind() {
            self.labels.0.extend(binary.matching.labels.names().iter().cloned());
            self.labels.0.extend(binary.matching.cardinality.copied_labels().iter().cloned());
        }
    }
}

impl Spellings {
    /// The one name that differs from `name` in letter case alone, unless `name` is in use as it is.
    pub fn other_case_of(&self, name: &str) -> Option<&str> {
        let mut alike = self.0.iter().filter(|known| known.eq_ignore_ascii_case(name));
        match (alike.next(), alike.next()) {
            (Some(only), None) if only != name => Some(only),
            _ => None,
        }
    }
}
