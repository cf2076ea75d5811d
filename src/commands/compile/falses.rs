//! The label sets for which an expression has a false element, as stock PromQL. It mirrors `eval/ops`.

use super::companions::CompanionKind;
use super::compose::{BUILD, and, group, keys, or, or_also, union, unless};
use super::refusal::Refusal;
use super::verdicts::{LabelSetQuery, Verdicts, inexact};
use crate::model::analysis::{Answer, clamp_drops, is_false_when_missing, uses_metric_name, vector_argument};
use crate::syntax::promql::{
    Aggregate, Binary, BinaryOp, Cardinality, Comparison, Expr, ExprKind, Function, FunctionKind, Grouping, MathFn,
    SetOp, recurse,
};

impl Verdicts<'_> {
    pub fn falses(&self, expr: &Expr) -> LabelSetQuery {
        if self.facts.can_be_false(expr).is_no() {
            return Ok(None);
        }
        // The expression for a set does not keep the original metric names, so nothing may depend on them.
        if uses_metric_name(expr) && expr.kind().children().any(|child| self.facts.can_be_false(child).is_possible()) {
            return Err(inexact(expr));
        }
        recurse(|| match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Range(_) | ExprKind::Subquery(_) => {
                Err(inexact(expr))
            }
            // Such a selector is false for every label set that has no series, and those cannot be listed.
            ExprKind::Instant(selector, _) if is_false_when_missing(selector) => Err(inexact(expr)),
            ExprKind::Instant(..) if expr.is_smoothed() => Err(inexact(expr)),
            ExprKind::Instant(selector, timing) => {
                self.read_companions(selector, timing, CompanionKind::False, |it, expr| it.recorded_falses(expr))
            }
            ExprKind::Paren(inner) => self.falses(inner),
            ExprKind::Negate(inner) => self.merged_falses(inner, &Grouping::default(), expr),
            ExprKind::Binary(binary) => Ok(union([failed_comparison(binary), self.operand_falses(expr, binary)?])),
            ExprKind::Aggregate(aggregate) => self.aggregate_falses(expr, aggregate),
            ExprKind::Call(function, arguments) => self.call_falses(expr, function, arguments),
        })
    }

    fn recorded_falses(&self, expr: &Expr) -> LabelSetQuery {
        let Some(falses) = self.falses(expr)? else { return Ok(None) };
        Ok(Some(match self.recorded_key() {
            Some(key) => unless(group(&key, falses), group(&key, expr.clone())),
            None => self.distinct(falses),
        }))
    }

    /// The false keys of `result`, which merges the elements of `members` by `key`. A key is false if it has a false
    /// member and is not in `result`.
    fn merged_falses(&self, members: &Expr, key: &Grouping, result: &Expr) -> LabelSetQuery {
        let Some(falses) = self.falses(members)? else { return Ok(None) };
        let falses = keys(key, falses);
        Ok(Some(if self.is_one_for_each(members, key) { falses } else { unless(falses, result.clone()) }))
    }

    /// The keys for which the matched side of an operator is false.
    fn side_falses(&self, side: &Expr, key: &Grouping) -> LabelSetQuery {
        self.merged_falses(side, key, &keys(key, side.clone()))
    }

    fn aggregate_falses(
        &self,
        whole: &Expr,
        Aggregate { op, grouping, expr: members, .. }: &Aggregate,
    ) -> LabelSetQuery {
        if !op.selects() {
            return self.side_falses(members, grouping);
        }
        if self.may_differ_by_name(members) {
            return Err(inexact(whole));
        }
        Ok(Some(or_also(unless(members.clone(), whole.clone()), self.falses(members)?)))
    }

    /// The label sets for which a binary operator is false because of an operand, and not because of its own
    /// comparison.
    pub fn operand_falses(&self, expr: &Expr, binary: &Binary) -> LabelSetQuery {
        let keeps_name = match binary.op {
            BinaryOp::Set(SetOp::And) => return self.and_falses(expr, binary),
            BinaryOp::Set(SetOp::Or) => return self.or_falses(expr, binary),
            BinaryOp::Set(SetOp::Unless) => return self.unless_falses(expr, binary),
            BinaryOp::Filter(_) | BinaryOp::Trim(_) | BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) => {
                binary.op.keeps_name()
            }
        };
        match binary.beside_scalar() {
            Some(vector) if keeps_name => return self.falses(vector),
            Some(vector) => return self.merged_falses(vector, &Grouping::default(), expr),
            None => {}
        }
        let (many, one) = binary.many_and_one();
        let own_can_be_false = self.facts.can_be_false(many).is_possible();
        let other_can_be_false = self.facts.can_be_false(one).is_possible();
        if !own_can_be_false && !other_can_be_false {
            return Ok(None);
        }
        if keeps_name && self.may_differ_by_name(many) {
            return Err(inexact(expr));
        }
        let matching = &binary.matching.labels;
        match &binary.matching.cardinality {
            // The result has an element for each key of either side.
            Cardinality::OneToOne => {
                Ok(union([self.merged_falses(many, matching, expr)?, self.side_falses(one, matching)?]))
            }
            Cardinality::ManyToOne(copied) | Cardinality::OneToMany(copied) => {
                // A false element would have to be paired with every element that the other side ever had, which a
                // server cannot know.
                if other_can_be_false || !copied.is_empty() {
                    return Err(inexact(expr));
                }
                self.merged_falses(many, &Grouping::default(), expr)
            }
        }
    }

    fn and_falses(&self, expr: &Expr, binary: &Binary) -> LabelSetQuery {
        let right = self.side_falses(&binary.rhs, &Grouping::default())?;
        let left_covers_right = || self.facts.domain(&binary.rhs).all.is_within(&self.facts.domain(&binary.lhs).all);
        if right.is_some() && !self.facts.matches_on_all_labels(binary).and(left_covers_right()).is_yes() {
            return Err(inexact(expr));
        }
        Ok(union([self.falses(&binary.lhs)?, right]))
    }

    /// A true right side makes `unless` false only for label sets that the left side ever had. A server cannot know
    /// those, so the left side must provably have all of the right side's.
    fn unless_falses(&self, expr: &Expr, binary: &Binary) -> LabelSetQuery {
        let left_covers_right = self.facts.domain(&binary.rhs).real.is_within(&self.facts.domain(&binary.lhs).all);
        if !self.facts.matches_on_all_labels(binary).and(left_covers_right).is_yes() {
            return Err(inexact(expr));
        }
        Ok(union([self.falses(&binary.lhs)?, Some(binary.rhs.clone())]))
    }

    fn or_falses(&self, expr: &Expr, binary: &Binary) -> LabelSetQuery {
        let Binary { lhs, rhs, matching, .. } = binary;
        let have_one_name = match self.facts.have_one_name(binary) {
            Answer::Yes => true,
            Answer::No => false,
            Answer::CannotTell => return Err(inexact(expr)),
        };
        let mut displaced = None;
        if self.facts.displaces(binary).is_possible() {
            let matched = BUILD.set(rhs.clone(), SetOp::And, matching.labels.clone(), lhs.clone());
            displaced = Some(if have_one_name { unless(matched, lhs.clone()) } else { matched });
        }
        let left = self.falses(lhs)?;
        let right = self.falses(rhs)?;
        if left.is_none() && right.is_none() {
            return Ok(displaced);
        }
        if is_always_true(rhs) {
            let left = left.map(|left| if have_one_name { unless(left, rhs.clone()) } else { left });
            return Ok(union([left, displaced]));
        }
        if !self.facts.matches_on_all_labels(binary).is_yes() || self.facts.domain(lhs) != self.facts.domain(rhs) {
            return Err(Refusal::DifferentArms);
        }
        if have_one_name {
            return Ok(left.zip(right).map(|(left, right)| and(left, right)));
        }
        // The arms have different metric names, so each has its own element. Wherever both are known, one of the two is
        // false.
        Ok(Some(and(or_also(lhs.clone(), left), or_also(rhs.clone(), right))))
    }

    fn call_falses(&self, call: &Expr, function: &'static Function, arguments: &[Expr]) -> LabelSetQuery {
        let Some(input) = vector_argument(arguments) else { return Ok(None) };
        let of_each_element = || self.merged_falses(input, &Grouping::default(), call);
        match function.kind {
            FunctionKind::Absent | FunctionKind::AbsentOverTime => {
                Ok(Some(unless(self.only_element(call), call.clone())))
            }
            FunctionKind::Math(MathFn::Clamp) if clamp_drops(arguments).is_possible() => {
                Ok(Some(or_also(unless(input.clone(), call.clone()), of_each_element()?)))
            }
            FunctionKind::Math(_)
            | FunctionKind::Date(_)
            | FunctionKind::NativeHistogram(_)
            | FunctionKind::Timestamp => of_each_element(),
            FunctionKind::Sort(_) | FunctionKind::SortByLabel(_) => self.falses(input),
            FunctionKind::LabelReplace | FunctionKind::LabelJoin if self.may_differ_by_name(input) => {
                Err(inexact(call))
            }
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                let Some(falses) = self.falses(input)? else { return Ok(None) };
                let falses = self.relabelled(falses, function, arguments);
                let target = arguments.get(1).and_then(Expr::as_string).unwrap_or_default();
                let merges = !self.facts.labels_with_placeholders(input).get(target).is_fixed();
                Ok(Some(if merges { unless(falses, call.clone()) } else { falses }))
            }
            FunctionKind::Range(function) => match input.unparenthesized().kind() {
                ExprKind::Subquery(subquery) if !(function.keeps_name() && self.may_differ_by_name(input)) => {
                    let falses = self.falses(&subquery.expr)?;
                    Ok(falses.map(|falses| unless(self.at_any_step(falses, subquery), call.clone())))
                }
                _ => Err(inexact(call)),
            },
            FunctionKind::HistogramFraction | FunctionKind::HistogramQuantile => {
                Ok(self.falses(input)?.map(|falses| unless(self.histograms_of(falses), call.clone())))
            }
            FunctionKind::HistogramQuantiles | FunctionKind::Info => Err(inexact(call)),
            FunctionKind::Slo(_)
            | FunctionKind::FirstOf(_)
            | FunctionKind::Query(_)
            | FunctionKind::StartTimestamp
            | FunctionKind::Pi
            | FunctionKind::Scalar
            | FunctionKind::Time
            | FunctionKind::Vector => Ok(None),
        }
    }

    /// The histograms that have a bucket in `buckets`. `histogram_quantile` returns an element for each, whatever the
    /// counts are.
    pub fn histograms_of(&self, buckets: Expr) -> Expr {
        BUILD.call("histogram_quantile", [BUILD.number(1.0), self.distinct(buckets)])
    }
}

/// Whether the expression is a call such as `vector(0)`.
pub fn is_always_true(expr: &Expr) -> bool {
    matches!(expr.unparenthesized().kind(), ExprKind::Call(Function { kind: FunctionKind::Vector, .. }, _))
}

/// The elements that a filter drops, except for NaN.
pub fn failed_comparison(binary: &Binary) -> Option<Expr> {
    let with = |comparison| BUILD.node(ExprKind::Binary(Binary { op: BinaryOp::Filter(comparison), ..binary.clone() }));
    match binary.op {
        BinaryOp::Filter(Comparison::Equal) => {
            // `!=` would be true for NaN.
            let floats = or(with(Comparison::Less), with(Comparison::Greater));
            if binary.beside_scalar().is_some() {
                return Some(floats);
            }
            // Only `!=` compares two native histograms, and `sort` drops them.
            let unequal = with(Comparison::NotEqual);
            Some(or(floats, unless(unequal.clone(), BUILD.call("sort", [unequal]))))
        }
        BinaryOp::Filter(comparison) => Some(with(comparison.negated())),
        BinaryOp::Arithmetic(_) | BinaryOp::Bool(_) | BinaryOp::Set(_) | BinaryOp::Trim(_) => None,
    }
}
