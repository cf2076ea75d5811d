//! How an element of an alert finds its counterparts: the elements that match it in each condition and guard.

use super::refusal::Refusal;
use super::verdicts::Verdicts;
use crate::model::analysis::{Conditions, Part};
use crate::syntax::promql::{Binary, Expr, Grouping, SetOp};

#[derive(Clone)]
pub struct Counterparts {
    /// The counterparts are all the elements that match on these labels.
    pub matching: Grouping,
    /// Whether the alert's element comes from this part. If so, only the counterpart with the same metric name counts.
    pub supplies_element: bool,
    /// Whether this part is the right side of an `and` or `unless`, and so only filters other elements.
    pub only_filters: bool,
}

/// Which of an alert's elements must find their counterparts.
#[derive(Clone, Copy)]
pub enum Elements {
    /// Only elements that have been true, which rules out placeholders.
    OnceTrue,
    Any,
}

impl Verdicts<'_> {
    pub fn counterparts<'e>(
        &self,
        root: &'e Expr,
        elements: Elements,
    ) -> Result<Conditions<'e, Counterparts>, Refusal> {
        let whole = Counterparts { matching: Grouping::default(), supplies_element: true, only_filters: false };
        let found = Conditions::carrying(root, Ok(whole), |op, binary, outer: Result<Counterparts, Refusal>| {
            let left = outer.map(|outer| Counterparts { only_filters: false, ..outer });
            let right = left.clone().and_then(|left| self.right_counterparts(op, binary, left, elements));
            (left, right)
        });
        let settled = |parts: Vec<Part<'e, Result<Counterparts, Refusal>>>| {
            let settle =
                |part: Part<'e, Result<Counterparts, Refusal>>| Ok(Part { expr: part.expr, carried: part.carried? });
            parts.into_iter().map(settle).collect::<Result<Vec<_>, Refusal>>()
        };
        Ok(Conditions { conditions: settled(found.conditions)?, guards: settled(found.guards)? })
    }

    fn right_counterparts(
        &self,
        op: SetOp,
        binary: &Binary,
        left: Counterparts,
        elements: Elements,
    ) -> Result<Counterparts, Refusal> {
        let matches_all_labels = binary.matching.labels == Grouping::default();
        let left_covers_right = || self.facts.domain(&binary.rhs).real.is_within(&self.facts.domain(&binary.lhs).all);
        let matching = match (op, self.matching_across(binary, &left.matching)) {
            (SetOp::Or, _) => return self.check_arms(binary, elements).map(|()| left),
            (SetOp::And | SetOp::Unless, Some(across)) => across,
            // Every element of the right side is reached through an element on the left, even if that is only a
            // placeholder.
            (SetOp::And, None) if matches_all_labels => left.matching,
            (SetOp::Unless, None) if matches_all_labels && left_covers_right().is_yes() => left.matching,
            (SetOp::And | SetOp::Unless, None) => {
                return Err(Refusal::NestedMatching(binary.rhs.unparenthesized().clone()));
            }
        };
        Ok(Counterparts { matching, supplies_element: false, only_filters: true })
    }

    /// The matching that pairs an alert's element with the other side of `binary`, given the `matching` that pairs it
    /// with `binary` itself. Returns `None` if `matching` does not determine the labels that `binary` compares.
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

    /// Refuses an `or` whose arms may not have the same label sets.
    pub fn check_arms(&self, or: &Binary, elements: Elements) -> Result<(), Refusal> {
        let left = self.facts.domain(&or.lhs);
        let right = self.facts.domain(&or.rhs);
        let are_alike = match elements {
            Elements::OnceTrue => left.real == right.real,
            Elements::Any => left == right,
        };
        if are_alike && self.facts.matches_on_all_labels(or).is_yes() { Ok(()) } else { Err(Refusal::DifferentArms) }
    }
}
