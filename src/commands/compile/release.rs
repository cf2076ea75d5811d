//! Questions about an element that has been true: is its verdict false, and is all clear?
//!
//! Such an element is known to have counterparts in each operand. So where a server cannot list all the false label
//! sets of an operator, the question can still be put to its operands.

use super::compose::ignoring;
use super::falses::failed_comparison;
use super::question::Question;
use super::reach::Asked;
use super::refusal::Refusal;
use super::verdicts::{Verdicts, inexact};
use crate::model::analysis::{Conditions, clamp_drops, is_always_known, uses_metric_name, vector_argument};
use crate::syntax::promql::{
    Aggregate, AggregateOp, Binary, BinaryOp, Cardinality, Expr, ExprKind, FunctionKind, Grouping, MathFn, SetOp,
    recurse,
};

type Asking = Result<Question, Refusal>;

impl Verdicts<'_> {
    /// Every condition is false, or a guard is true.
    pub fn is_all_clear(&self, root: &Expr) -> Asking {
        let Conditions { conditions, guards } = self.reaches(root, Asked::OnceTrue)?;
        let mut all_false = Vec::new();
        for condition in conditions {
            if condition.carried.is_followed {
                self.check_one_metric(condition.expr)?;
            }
            all_false.push(self.is_false(condition.expr, &condition.carried.matching)?);
        }
        let guards = guards.into_iter().map(|guard| Question::Matches(guard.expr.clone(), guard.carried.matching));
        Ok(Question::Any([Question::All(all_false)].into_iter().chain(guards).collect()))
    }

    /// The alert's verdict is false, given that it is not true.
    pub fn has_false_verdict(&self, root: &Expr) -> Asking {
        // The arms of an outermost `or` may have different metric names: while neither is true, both say the same.
        if let Some(or @ Binary { op: BinaryOp::Set(SetOp::Or), lhs, rhs, .. }) = root.as_binary() {
            self.check_arms(or, Asked::OnceTrue)?;
            return recurse(|| Ok(Question::All(vec![self.has_false_verdict(lhs)?, self.has_false_verdict(rhs)?])));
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

    /// Of the counterparts in `expr`, one is false and none is true.
    fn is_false(&self, expr: &Expr, matching: &Grouping) -> Asking {
        let expr = expr.unparenthesized();
        if is_always_known(expr).is_yes() {
            return Ok(Question::Lacks(expr.clone(), matching.clone()));
        }
        recurse(|| {
            // For `and`, `or` and `unless`, asking the operands gives the shorter rule.
            if let Some(Binary { op: BinaryOp::Set(_), .. }) = expr.as_binary() {
                return self.ask_operands(expr, matching);
            }
            match self.ask_false_set(expr, matching) {
                Ok(question) => Ok(question),
                Err(refusal) => self.ask_operands(expr, matching).map_err(|_| refusal),
            }
        })
    }

    /// One of the counterparts is false, whatever the others are.
    fn has_false(&self, expr: &Expr, matching: &Grouping) -> Asking {
        if self.is_one_for_each(expr, matching) {
            return self.is_false(expr, matching);
        }
        Ok(Question::is_in(self.falses(expr)?, matching))
    }

    fn ask_false_set(&self, expr: &Expr, matching: &Grouping) -> Asking {
        Ok(self.and_none_true(Question::is_in(self.falses(expr)?, matching), expr, matching))
    }

    fn and_none_true(&self, has_false: Question, expr: &Expr, matching: &Grouping) -> Question {
        if self.is_one_for_each(expr, matching) {
            return has_false;
        }
        Question::All(vec![has_false, Question::Lacks(expr.clone(), matching.clone())])
    }

    fn ask_operands(&self, expr: &Expr, matching: &Grouping) -> Asking {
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
                (BinaryOp::Set(op), _) => self.ask_set_operands(expr, op, binary, matching),
                (BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) | BinaryOp::Trim(_), Some(vector)) => {
                    self.is_false(vector, matching)
                }
                (BinaryOp::Filter(_), Some(vector)) => {
                    let fails = Question::is_in(failed_comparison(binary), matching);
                    Ok(self.and_none_true(
                        Question::Any(vec![fails, self.has_false(vector, matching)?]),
                        expr,
                        matching,
                    ))
                }
                (_, None) => self.ask_joined_operands(expr, binary, matching),
            },
            ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Instant(..)
            | ExprKind::Range(_)
            | ExprKind::Subquery(_)
            | ExprKind::Aggregate(_) => Err(inexact(expr)),
        }
    }

    fn ask_set_operands(&self, expr: &Expr, op: SetOp, binary: &Binary, matching: &Grouping) -> Asking {
        let Binary { lhs, rhs, .. } = binary;
        let right = match (op, self.matching_across(binary, matching)) {
            (SetOp::And, Some(across)) => self.is_false(rhs, &across)?,
            (SetOp::Unless, Some(across)) => Question::Matches(rhs.clone(), across),
            (SetOp::Or, _)
                if self.is_one_for_each(expr, matching) && self.check_arms(binary, Asked::OnceTrue).is_ok() =>
            {
                return Ok(Question::All(vec![self.is_false(lhs, matching)?, self.is_false(rhs, matching)?]));
            }
            (SetOp::Or, _) | (SetOp::And | SetOp::Unless, None) => return self.ask_false_set(expr, matching),
        };
        Ok(self.and_none_true(Question::Any(vec![self.has_false(lhs, matching)?, right]), expr, matching))
    }

    /// For arithmetic and comparisons between two vectors.
    fn ask_joined_operands(&self, expr: &Expr, binary: &Binary, matching: &Grouping) -> Asking {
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
        let fails = Question::is_in(failed_comparison(binary), matching);
        let has_false = Question::Any(vec![fails, self.has_false(many, &to_many)?, self.is_false(one, &to_one)?]);
        if self.is_one_for_each(many, &to_many) {
            return Ok(has_false);
        }
        Ok(Question::All(vec![has_false, Question::Lacks(expr.clone(), matching.clone())]))
    }
}

/// Matches on `more` as well.
fn widened(matching: &Grouping, more: &[String]) -> Grouping {
    match matching {
        Grouping::By(names) => Grouping::By([names, more].concat()),
        Grouping::Without(names) => {
            Grouping::Without(names.iter().filter(|name| !more.contains(name)).cloned().collect())
        }
    }
}
