//! Predicates that release a held element: is its verdict false, and is everything clear?
//!
//! A held element has been true, so each operand has elements that match it: its counterparts. Where a server cannot
//! list all the false label sets of an operator, the predicate can therefore test the operands instead.

use super::compose::ignoring;
use super::counterparts::Elements;
use super::falses::failed_comparison;
use super::predicate::Predicate;
use super::refusal::Refusal;
use super::verdicts::{Verdicts, inexact};
use crate::model::analysis::{Conditions, clamp_drops, is_always_known, uses_metric_name, vector_argument};
use crate::syntax::promql::{
    Aggregate, AggregateOp, Binary, BinaryOp, Cardinality, Expr, ExprKind, FunctionKind, Grouping, MathFn, SetOp,
    recurse,
};

type PredicateResult = Result<Predicate, Refusal>;

impl Verdicts<'_> {
    /// Tests that every condition is false, or that a guard is true.
    pub fn is_all_clear(&self, root: &Expr) -> PredicateResult {
        let Conditions { conditions, guards } = self.counterparts(root, Elements::OnceTrue)?;
        let mut all_false = Vec::new();
        for condition in conditions {
            if condition.carried.supplies_element {
                self.check_one_metric(condition.expr)?;
            }
            all_false.push(self.is_false(condition.expr, &condition.carried.matching)?);
        }
        let mut alternatives = vec![Predicate::All(all_false)];
        for guard in guards {
            alternatives.push(Predicate::Matches(guard.expr.clone(), guard.carried.matching));
        }
        Ok(Predicate::Any(alternatives))
    }

    /// Tests that the alert's verdict is false, assuming that it is not true.
    pub fn has_false_verdict(&self, root: &Expr) -> PredicateResult {
        // The arms of an outermost `or` may have different metric names, which makes no difference while neither arm is
        // true.
        if let Some(or @ Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) = root.as_binary() {
            self.check_arms(or, Elements::OnceTrue)?;
            return recurse(|| Ok(Predicate::All(vec![self.has_false_verdict(lhs)?, self.has_false_verdict(rhs)?])));
        }
        self.check_one_metric(root)?;
        self.is_false(root, &Grouping::default())
    }

    fn check_one_metric(&self, expr: &Expr) -> Result<(), Refusal> {
        if self.may_differ_by_name(expr) && self.facts.can_be_false(expr).is_possible() {
            return Err(Refusal::SeveralMetrics(expr.unparenthesized().clone()));
        }
        Ok(())
    }

    /// Tests that an element has a false counterpart in `expr`, and no true one.
    fn is_false(&self, expr: &Expr, matching: &Grouping) -> PredicateResult {
        let expr = expr.unparenthesized();
        if is_always_known(expr).is_yes() {
            return Ok(Predicate::Lacks(expr.clone(), matching.clone()));
        }
        recurse(|| {
            // For `and`, `or` and `unless`, testing the operands gives a shorter rule.
            if let Some(Binary { op: BinaryOp::Set(_), .. }) = expr.as_binary() {
                return self.test_operands(expr, matching);
            }
            match self.test_false_set(expr, matching) {
                Ok(question) => Ok(question),
                Err(refusal) => self.test_operands(expr, matching).map_err(|_| refusal),
            }
        })
    }

    /// Tests that an element has a false counterpart in `expr`, whatever its other counterparts are.
    fn has_false(&self, expr: &Expr, matching: &Grouping) -> PredicateResult {
        if self.is_one_for_each(expr, matching) {
            return self.is_false(expr, matching);
        }
        Ok(Predicate::is_in(self.falses(expr)?, matching))
    }

    fn test_false_set(&self, expr: &Expr, matching: &Grouping) -> PredicateResult {
        Ok(self.and_none_true(Predicate::is_in(self.falses(expr)?, matching), expr, matching))
    }

    fn and_none_true(&self, has_false: Predicate, expr: &Expr, matching: &Grouping) -> Predicate {
        if self.is_one_for_each(expr, matching) {
            return has_false;
        }
        Predicate::All(vec![has_false, Predicate::Lacks(expr.clone(), matching.clone())])
    }

    fn test_operands(&self, expr: &Expr, matching: &Grouping) -> PredicateResult {
        if uses_metric_name(expr) {
            return Err(inexact(expr));
        }
        match expr.kind() {
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => self.is_false(inner, matching),
            ExprKind::Aggregate(Aggregate { op, grouping, expr: members, .. })
                if !op.selects() && *op != AggregateOp::CountValues =>
            {
                self.is_false(members, &matching.narrowed(grouping))
            }
            ExprKind::Call(function, arguments) => match (function.kind, vector_argument(arguments)) {
                (FunctionKind::Math(MathFn::Clamp), _) if clamp_drops(arguments).is_possible() => Err(inexact(expr)),
                (
                    FunctionKind::Math(_)
                    | FunctionKind::Date(_)
                    | FunctionKind::NativeHistogram(_)
                    | FunctionKind::Sort(_)
                    | FunctionKind::Timestamp,
                    Some(input),
                ) => self.is_false(input, matching),
                _ => Err(inexact(expr)),
            },
            ExprKind::Binary(binary) => match (binary.op, binary.beside_scalar()) {
                (BinaryOp::Set(op), _) => self.test_set_operands(expr, op, binary, matching),
                (BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) | BinaryOp::Trim(_), Some(vector)) => {
                    self.is_false(vector, matching)
                }
                (BinaryOp::Filter(_), Some(vector)) => {
                    let fails = Predicate::is_in(failed_comparison(binary), matching);
                    Ok(self.and_none_true(
                        Predicate::Any(vec![fails, self.has_false(vector, matching)?]),
                        expr,
                        matching,
                    ))
                }
                (_, None) => self.test_joined_operands(expr, binary, matching),
            },
            ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Instant(..)
            | ExprKind::Range(_)
            | ExprKind::Subquery(_)
            | ExprKind::Aggregate(_) => Err(inexact(expr)),
        }
    }

    fn test_set_operands(&self, expr: &Expr, op: SetOp, binary: &Binary, matching: &Grouping) -> PredicateResult {
        let Binary { lhs, rhs, .. } = binary;
        let right = match (op, self.matching_across(binary, matching)) {
            (SetOp::And, Some(across)) => self.is_false(rhs, &across)?,
            (SetOp::Unless, Some(across)) => Predicate::Matches(rhs.clone(), across),
            (SetOp::Or, _)
                if self.is_one_for_each(expr, matching) && self.check_arms(binary, Elements::OnceTrue).is_ok() =>
            {
                return Ok(Predicate::All(vec![self.is_false(lhs, matching)?, self.is_false(rhs, matching)?]));
            }
            (SetOp::Or, _) | (SetOp::And | SetOp::Unless, None) => return self.test_false_set(expr, matching),
        };
        Ok(self.and_none_true(Predicate::Any(vec![self.has_false(lhs, matching)?, right]), expr, matching))
    }

    /// Tests the operands of arithmetic or of a comparison between two vectors.
    fn test_joined_operands(&self, expr: &Expr, binary: &Binary, matching: &Grouping) -> PredicateResult {
        let across = self.matching_across(binary, matching).ok_or_else(|| inexact(expr))?;
        if !self.is_one_for_each(expr, matching) {
            return Err(inexact(expr));
        }
        let (many, one) = binary.many_and_one();
        let (to_many, to_one) = match &binary.matching.cardinality {
            Cardinality::OneToOne => (across.clone(), across),
            Cardinality::ManyToOne(copied) | Cardinality::OneToMany(copied) => {
                let own = &binary.matching.labels;
                let overwritten = copied.iter().filter(|name| !own.keeps(name)).map(String::as_str);
                (matching.narrowed(&ignoring(overwritten)), matching.narrowed(&widened(own, copied)))
            }
        };
        let fails = Predicate::is_in(failed_comparison(binary), matching);
        let has_false = Predicate::Any(vec![fails, self.has_false(many, &to_many)?, self.is_false(one, &to_one)?]);
        if self.is_one_for_each(many, &to_many) {
            return Ok(has_false);
        }
        Ok(Predicate::All(vec![has_false, Predicate::Lacks(expr.clone(), matching.clone())]))
    }
}

/// Extends `matching` to compare the labels in `more` as well.
fn widened(matching: &Grouping, more: &[String]) -> Grouping {
    match matching {
        Grouping::By(names) => Grouping::By([names, more].concat()),
        Grouping::Without(names) => {
            Grouping::Without(names.iter().filter(|name| !more.contains(name)).cloned().collect())
        }
    }
}
