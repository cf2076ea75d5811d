//! The names that rules use, by which a CSV header in another letter case is understood.

use std::collections::BTreeSet;

use crate::labels::METRIC_NAME;
use crate::promql::{Cardinality, Expr, ExprKind};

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
        expressions.into_iter().for_each(|expr| expr.descendants().for_each(|node| vocabulary.learn(node)));
        vocabulary
    }

    fn learn(&mut self, node: &Expr) {
        if let Some(selector) = node.as_selector() {
            self.metrics.0.extend(selector.metric_name().map(str::to_owned));
            let names = selector.0.iter().map(|matcher| &matcher.name);
            self.labels.0.extend(names.filter(|name| *name != METRIC_NAME).cloned());
        }
        let grouping = match node.kind() {
            ExprKind::Aggregate(aggregate) => &aggregate.grouping,
            ExprKind::Binary(binary) => {
                if let Cardinality::ManyToOne(extra) | Cardinality::OneToMany(extra) = &binary.matching.cardinality {
                    self.labels.0.extend(extra.iter().cloned());
                }
                &binary.matching.labels
            }
            _ => return,
        };
        self.labels.0.extend(grouping.names().iter().cloned());
    }
}

impl Spellings {
    /// The one name that differs from `name` in letter case alone, unless `name` is in use as it is.
    pub fn other_case_of(&self, name: &str) -> Option<&str> {
        let mut alike = self.0.iter().filter(|known| known.eq_ignore_ascii_case(name));
        alike.next().filter(|known| *known != name && alike.next().is_none()).map(String::as_str)
    }
}
