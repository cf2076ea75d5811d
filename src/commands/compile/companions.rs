//! A recording rule may filter label sets out. Its companion is a helper rule that records those label sets.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::refusal::Refusal;
use crate::model::analysis::Analysis;
use crate::model::rules::{Rule, RuleId};
use crate::syntax::promql::Expr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CompanionKind {
    /// The label sets for which the rule is false.
    False,
    /// The label sets for which the rule has telemetry.
    Unfiltered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Companion {
    pub of: RuleId,
    pub kind: CompanionKind,
}

impl CompanionKind {
    const ALL: [Self; 2] = [Self::False, Self::Unfiltered];

    fn suffix(self) -> &'static str {
        match self {
            Self::False => "_false",
            Self::Unfiltered => "_unfiltered",
        }
    }

    pub fn name_for(self, rule: &Rule) -> String {
        format!("{}{}", &*rule.name, self.suffix())
    }
}

/// A companion's expression, or `None` if the recording rule filters nothing out.
type Derived = Result<Option<Expr>, Refusal>;

/// The companions that have been asked for so far. Not all of them end up being read.
#[derive(Default)]
pub struct Companions(RefCell<BTreeMap<Companion, Derived>>);

impl Companions {
    pub fn get_or_derive(&self, companion: Companion, derive: impl FnOnce() -> Derived) -> Derived {
        if let Some(known) = self.0.borrow().get(&companion) {
            return known.clone();
        }
        let derived = derive();
        self.0.borrow_mut().insert(companion, derived.clone());
        derived
    }

    pub fn expression(&self, companion: Companion) -> Option<Expr> {
        self.0.borrow().get(&companion)?.clone().ok()?
    }

    /// The companions that these expressions read, directly or through other companions.
    pub fn read_by(&self, mut expressions: Vec<Expr>, analysis: &Analysis<'_>) -> BTreeSet<Companion> {
        let mut found = BTreeSet::new();
        while let Some(expr) = expressions.pop() {
            for (selector, kind) in expr.selectors().flat_map(|it| CompanionKind::ALL.map(|kind| (it, kind))) {
                let Some(metric) = selector.metric_name().and_then(|name| name.strip_suffix(kind.suffix())) else {
                    continue;
                };
                for of in analysis.writers().of(&selector.renamed(metric)) {
                    let companion = Companion { of, kind };
                    if let Some(expr) = self.expression(companion)
                        && found.insert(companion)
                    {
                        expressions.push(expr);
                    }
                }
            }
        }
        found
    }
}
