//! The label sets for which an expression has telemetry, as stock PromQL. It mirrors `eval/ops`.

use super::companions::CompanionKind;
use super::compose::{BUILD, and, group, ignoring, keys, or, or_also, unless};
use super::counterparts::Elements;
use super::falses::is_always_true;
use super::refusal::Refusal;
use super::verdicts::{LabelSetQuery, Verdicts, inexact};
use crate::model::analysis::{is_always_known, is_false_when_missing, is_ratio, uses_metric_name, vector_argument};
use crate::model::rules::Slo;
use crate::syntax::promql::{
    Arithmetic, Binary, BinaryOp, Cardinality, Expr, ExprKind, Function, FunctionKind, Grouping, SetOp, recurse,
};

type Set = Result<Expr, Refusal>;

impl Verdicts<'_> {
    /// The label sets for which every condition has telemetry.
    pub fn seen(&self, root: &Expr) -> Set {
        let mut seen: Option<Expr> = None;
        let mut included = Vec::new();
        for condition in self.counterparts(root, Elements::Any)?.conditions {
            if condition.carried.only_filters && is_always_known(condition.expr).is_yes() {
                continue;
            }
            let set = self.with_telemetry(condition.expr)?;
            let requirement = (set.to_string(), condition.carried.matching.clone());
            if included.contains(&requirement) {
                continue;
            }
            included.push(requirement);
            seen = Some(match seen {
                Some(so_far) => BUILD.set(so_far, SetOp::And, condition.carried.matching, set),
                None => set,
            });
        }
        Ok(self.distinct(seen.ok_or_else(|| inexact(root))?))
    }

    fn with_telemetry(&self, expr: &Expr) -> Set {
        let expr = expr.unparenthesized();
        if self.facts.has_hidden_telemetry(expr).is_no() {
            return Ok(expr.clone());
        }
        // The expression for a set does not keep the original metric names, so nothing may depend on them.
        if uses_metric_name(expr) {
            return Err(inexact(expr));
        }
        recurse(|| match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Range(_) | ExprKind::Subquery(_) => {
                Err(inexact(expr))
            }
            // Such a selector has a verdict for every possible label set, and those cannot be listed.
            ExprKind::Instant(selector, _) if is_false_when_missing(selector) => Err(inexact(expr)),
            ExprKind::Instant(..) if expr.is_smoothed() => Err(inexact(expr)),
            ExprKind::Instant(selector, timing) => {
                let kind = CompanionKind::Unfiltered;
                let hidden = self.read_companions(selector, timing, kind, |it, expr| it.recorded_telemetry(expr))?;
                Ok(or_also(expr.clone(), hidden))
            }
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => self.with_telemetry(inner),
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => self.with_telemetry(&aggregate.expr),
            ExprKind::Aggregate(aggregate) => Ok(keys(&aggregate.grouping, self.with_telemetry(&aggregate.expr)?)),
            ExprKind::Binary(binary) => self.binary_telemetry(expr, binary),
            ExprKind::Call(function, arguments) => self.call_telemetry(expr, function, arguments),
        })
    }

    fn recorded_telemetry(&self, expr: &Expr) -> LabelSetQuery {
        if self.facts.has_hidden_telemetry(expr).is_no() {
            return Ok(None);
        }
        let set = self.with_telemetry(expr)?;
        Ok(Some(match self.recorded_key() {
            Some(key) => group(&key, set),
            None => self.distinct(set),
        }))
    }

    fn binary_telemetry(&self, expr: &Expr, binary: &Binary) -> Set {
        if let Some(vector) = binary.beside_scalar() {
            return self.with_telemetry(vector);
        }
        let matching = &binary.matching.labels;
        let (many, one) = binary.many_and_one();
        let on_both_sides = || -> Set {
            let own = self.with_telemetry(many)?;
            let other = self.with_telemetry(one)?;
            let is_repeated = own.to_string() == other.to_string();
            Ok(if is_repeated { own } else { BUILD.set(own, SetOp::And, matching.clone(), other) })
        };
        let with_operands = match (binary.op, &binary.matching.cardinality) {
            (BinaryOp::Set(SetOp::Or), _) => return self.or_telemetry(binary),
            (BinaryOp::Set(SetOp::Unless), _) => self.with_telemetry(many)?,
            (BinaryOp::Set(SetOp::And), _) => on_both_sides()?,
            _ if is_ratio(binary) && self.facts.has_hidden_telemetry(one).is_no() => keys(matching, one.clone()),
            _ if is_ratio(binary) => keys(matching, or(one.clone(), on_both_sides()?)),
            (_, Cardinality::OneToOne) => keys(matching, on_both_sides()?),
            (_, Cardinality::ManyToOne(copied) | Cardinality::OneToMany(copied)) if copied.is_empty() => {
                on_both_sides()?
            }
            (_, Cardinality::ManyToOne(copied) | Cardinality::OneToMany(copied)) => {
                self.with_copied_labels(expr, binary, copied)?
            }
        };
        // One false operand makes the result false, even if the other is missing.
        Ok(or_also(with_operands, self.operand_falses(expr, binary)?))
    }

    fn with_copied_labels(&self, expr: &Expr, binary: &Binary, copied: &[String]) -> Set {
        let (many, one) = binary.many_and_one();
        if self.facts.has_hidden_telemetry(one).is_possible() {
            return Err(inexact(expr));
        }
        let overwritten = copied.iter().filter(|name| !binary.matching.labels.keeps(name)).map(String::as_str);
        let mut own = many.clone();
        if self.facts.has_hidden_telemetry(many).is_possible() {
            own = group(&ignoring(overwritten), self.with_telemetry(many)?);
        }
        let mut join =
            Binary { op: BinaryOp::Arithmetic(Arithmetic::Mul), lhs: own, rhs: one.clone(), ..binary.clone() };
        join.matching.cardinality = Cardinality::ManyToOne(copied.to_vec());
        Ok(BUILD.node(ExprKind::Binary(join)))
    }

    /// An arm that is not true has telemetry only together with the other, provided that the other takes part.
    fn or_telemetry(&self, binary: &Binary) -> Set {
        let Binary { lhs, rhs, .. } = binary;
        let hides = |arm: &Expr| self.facts.has_hidden_telemetry(arm).is_possible();
        let left = self.with_telemetry(lhs)?;
        let right = self.with_telemetry(rhs)?;
        if is_always_true(rhs) || !(hides(lhs) || hides(rhs)) {
            return Ok(or(left, right));
        }
        let is_never_alone = |arm: &Expr, with_telemetry: &Expr, other: &Expr| {
            !hides(arm) || self.facts.domain(with_telemetry).real.is_within(&self.facts.domain(other).real).is_yes()
        };
        let both_take_part = self.facts.matches_on_all_labels(binary).and(self.facts.have_one_name(binary)).is_yes()
            && is_never_alone(lhs, &left, rhs)
            && is_never_alone(rhs, &right, lhs);
        if !both_take_part {
            self.check_arms(binary, Elements::Any)?;
        }
        Ok(or(or(lhs.clone(), rhs.clone()), and(left, right)))
    }

    fn call_telemetry(&self, call: &Expr, function: &'static Function, arguments: &[Expr]) -> Set {
        let input = vector_argument(arguments).ok_or_else(|| inexact(call))?;
        match function.kind {
            FunctionKind::Absent | FunctionKind::AbsentOverTime => Ok(self.only_element(call)),
            FunctionKind::Slo(_) => self.with_telemetry(&Slo::lower(&self.facts.rule().expr.slos, call, self.counting)),
            FunctionKind::Math(_)
            | FunctionKind::Date(_)
            | FunctionKind::NativeHistogram(_)
            | FunctionKind::Sort(_)
            | FunctionKind::SortByLabel(_)
            | FunctionKind::Timestamp => self.with_telemetry(input),
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                Ok(self.relabelled(self.with_telemetry(input)?, function, arguments))
            }
            FunctionKind::HistogramFraction | FunctionKind::HistogramQuantile => {
                Ok(self.histograms_of(self.with_telemetry(input)?))
            }
            FunctionKind::Range(_) => match input.unparenthesized().kind() {
                // Steps that are true, but too few for the function to give a result, do not count as telemetry.
                ExprKind::Subquery(subquery) if self.is_one_for_each(input, &Grouping::default()) => {
                    let hidden = unless(self.with_telemetry(&subquery.expr)?, subquery.expr.clone());
                    Ok(or(call.clone(), self.at_any_step(hidden, subquery)))
                }
                _ => Err(inexact(call)),
            },
            FunctionKind::FirstOf(_)
            | FunctionKind::HistogramQuantiles
            | FunctionKind::Info
            | FunctionKind::Query(_)
            | FunctionKind::StartTimestamp
            | FunctionKind::Pi
            | FunctionKind::Scalar
            | FunctionKind::Time
            | FunctionKind::Vector => Err(inexact(call)),
        }
    }
}
