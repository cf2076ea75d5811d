//! How an element of an alert finds its counterparts in each condition and guard.

use super::refusal::Refusal;
use super::verdicts::Verdicts;
use crate::model::analysis::{Conditions, Part};
use crate::syntax::promql::{Binary, Expr, Grouping, SetOp};

#[derive(Clone)]
pub struct Reach {
    /// The counterparts are all the elements that match on these labels.
    pub matching: Grouping,
    /// The alert's own element comes from here, so only the counterpart of its metric name counts.
    pub is_followed: bool,
    /// It is the right side of an `and`, and gives no element of its own to anything.
    pub only_filters: bool,
}

/// Which of an alert's elements a question is about.
#[derive(Clone, Copy)]
pub enum Asked {
    /// Those that have been true, and so are no placeholders.
    OnceTrue,
    Any,
}

impl Verdicts<'_> {
    pub fn reaches<'e>(&self, root: &'e Expr, asked: Asked) -> Result<Conditions<'e, Reach>, Refusal> {
        let whole = Reach { matching: Grouping::default(), is_followed: true, only_filters: false };
        let found = Conditions::carrying(root, Ok(whole), |op, binary, reach: Result<Reach, Refusal>| {
            let left = reach.map(|reach| Reach { only_filters: false, ..reach });
            let right = left.clone().and_then(|left| self.right_reach(op, binary, left, asked));
            (left, right)
        });
        let settled = |parts: Vec<Part<'e, Result<Reach, Refusal>>>| {
            let settle = |part: Part<'e, Result<Reach, Refusal>>| Ok(Part { expr: part.expr, carried: part.carried? });
            parts.into_iter().map(settle).collect::<Result<Vec<_>, Refusal>>()
        };
        Ok(Conditions { conditions: settled(found.conditions)?, guards: settled(found.guards)? })
    }

    fn right_reach(&self, op: SetOp, binary: &Binary, left: Reach, asked: Asked) -> Result<Reach, Refusal> {
        let matches_all_labels = binary.matching.labels == Grouping::default();
        let left_has_them = || self.facts.domain(&binary.rhs).real.is_within(&self.facts.domain(&binary.lhs).all);
        let matching = match (op, self.matching_across(binary, &left.matching)) {
            (SetOp::Or, _) => return self.check_arms(binary, asked).map(|()| left),
            (SetOp::And | SetOp::Unless, Some(across)) => across,
            // Every element of the right side has one on the left, if only a placeholder, through which it is reached.
            (SetOp::And, None) if matches_all_labels => left.matching,
            (SetOp::Unless, None) if matches_all_labels && left_has_them().is_yes() => left.matching,
            (SetOp::And | SetOp::Unless, None) => {
                return Err(Refusal::NestedMatching(binary.rhs.unparenthesized().clone()));
            }
        };
        Ok(Reach { matching, is_followed: false, only_filters: true })
    }

    /// The labels that lead to the other side of an operator, if those that lead to the operator settle them.
    pub fn matching_across(&self, binary: &Binary, matching: &Grouping) -> Option<Grouping> {
        if binary.matching.uses_metric_name() {
            return None;
        }
        let own = &binary.matching.labels;
        let is_settled = *matching == Grouping::default() || {
            let left = self.facts.labels_with_placeholders(&binary.lhs);
            left.match_alike(&self.facts.labels_with_placeholders(&binary.rhs), own, matching).is_yes()
        };
        is_settled.then(|| matching.narrowed(own))
    }

    /// Refuses an `or` in which an arm may take no part for some label sets.
    pub fn check_arms(&self, or: &Binary, asked: Asked) -> Result<(), Refusal> {
        let left = self.facts.domain(&or.lhs);
        let right = self.facts.domain(&or.rhs);
        let are_alike = match asked {
            Asked::OnceTrue => left.real == right.real,
            Asked::Any => left == right,
        };
        if are_alike && self.facts.matches_on_all_labels(or).is_yes() { Ok(()) } else { Err(Refusal::DifferentArms) }
    }
}
