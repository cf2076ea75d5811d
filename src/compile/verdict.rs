//! Prometheus returns only true elements. These are expressions for the false ones.

use std::cell::RefCell;

use super::compose::*;
use super::inputs::draw_on_the_same;
use super::refusal::Refusal;
use crate::labels::METRIC_NAME;
use crate::lint::{Presence, Scope, Shape};
use crate::promql::*;
use crate::rules::Rule;

/// A rule that records, beside a recording rule that filters, what the filter leaves out.
pub struct Companion<'a> {
    pub of: &'a Rule,
    pub name: String,
    pub expr: Expr,
}

pub struct Verdicts<'a> {
    pub scope: Scope<'a>,
    pub companions: RefCell<Vec<Companion<'a>>>,
}

/// Whose verdict is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    /// That of label sets which have been true, and so are known to exist.
    Instance,
    /// That of any member of a group.
    Members,
}

pub fn inexact(expr: &Expr) -> Refusal {
    Refusal::Verdict(expr.to_string())
}

impl<'a> Verdicts<'a> {
    pub fn shape(&self, expr: &Expr) -> Shape {
        Shape::of(expr, &self.scope)
    }

    /// An expression whose elements are the label sets for which `expr` is false. `None` if it never is.
    pub fn falses(&self, expr: &Expr, asked: Asked) -> Result<Option<Expr>, Refusal> {
        recurse(|| match expr.kind() {
            _ if expr.is_scalar() => Ok(None),
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Range(_) => Ok(None),
            ExprKind::Instant(selector, _) if selector.metric_name() == Some("ALERTS") => Err(inexact(expr)),
            ExprKind::Instant(selector, timing) => {
                self.recorded(selector, timing, "false", |expr| self.falses(expr, Asked::Members))
            }
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => self.falses(inner, asked),
            ExprKind::Subquery(subquery) => Ok(self.falses(&subquery.expr, asked)?.map(|expr| {
                BUILD.call("count_over_time", [BUILD.node(ExprKind::Subquery(Subquery { expr, ..subquery.clone() }))])
            })),
            ExprKind::Binary(binary) => {
                Ok(union([failed_comparison(binary), self.false_operands(expr, binary, asked)?]))
            }
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => {
                Ok(union([Some(unless(aggregate.expr.clone(), expr.clone())), self.falses(&aggregate.expr, asked)?]))
            }
            ExprKind::Aggregate(Aggregate { op, grouping, expr: members, .. }) => {
                let falses = self.false_groups(members, grouping, asked)?;
                if *op == AggregateOp::CountValues && falses.is_some() { Err(inexact(expr)) } else { Ok(falses) }
            }
            ExprKind::Call(function, arguments) => self.false_call(expr, function, arguments, asked),
        })
    }

    /// The groups that have a false member and no true one.
    fn false_groups(&self, members: &Expr, grouping: &Grouping, asked: Asked) -> Result<Option<Expr>, Refusal> {
        if *grouping == Grouping::default() {
            return self.falses(members, asked);
        }
        if self.shape(members).is_kept_apart_by(grouping) {
            return Ok(self.falses(members, asked)?.map(|falses| max(grouping, falses)));
        }
        let falses = self.falses(members, Asked::Members)?;
        Ok(falses.map(|falses| unless(max(grouping, falses), max(grouping, members.clone()))))
    }

    /// Where a binary operator is false because of an operand.
    pub fn false_operands(&self, expr: &Expr, binary: &Binary, asked: Asked) -> Result<Option<Expr>, Refusal> {
        let Binary { op, lhs, rhs, matching: Matching { labels, cardinality } } = binary;
        if lhs.is_scalar() || rhs.is_scalar() {
            return self.falses(if lhs.is_scalar() { rhs } else { lhs }, asked);
        }
        let left = self.falses(lhs, asked)?;
        let right = if *op == BinaryOp::Set(SetOp::Unless) { Some(rhs.clone()) } else { self.falses(rhs, asked)? };
        // A false operand counts only if the other side ever had the label set, which a server cannot know.
        let pairs_exist = || asked == Asked::Instance || draw_on_the_same(lhs, rhs, &self.scope);
        match (op, left, right) {
            (_, None, None) => Ok(None),
            (BinaryOp::Set(SetOp::Or), left, None) if rhs.selectors().next().is_none() => {
                Ok(left.map(|left| unless(left, expr.clone())))
            }
            (BinaryOp::Set(SetOp::Or), left, right) => {
                self.check_arms(binary)?;
                Ok(left.zip(right).map(|(left, right)| and(left, right)))
            }
            (BinaryOp::Set(_), left, None) => Ok(left),
            (BinaryOp::Set(_), left, right) if self.matches_all_labels(binary) && pairs_exist() => {
                Ok(union([left, right]))
            }
            (BinaryOp::Set(_), ..) => Err(inexact(expr)),
            (_, left, None) if *cardinality == Cardinality::ManyToOne(Vec::new()) && pairs_exist() => Ok(left),
            _ if *cardinality == Cardinality::OneToOne && pairs_exist() => {
                Ok(union([self.false_groups(lhs, labels, asked)?, self.false_groups(rhs, labels, asked)?]))
            }
            _ => Err(inexact(expr)),
        }
    }

    fn matches_all_labels(&self, Binary { lhs, rhs, matching, .. }: &Binary) -> bool {
        let (left, right) = (self.shape(lhs), self.shape(rhs));
        *matching == Matching::default() || (left.agrees_with(&right) && left.is_kept_apart_by(&matching.labels))
    }

    /// Refuses an `or` in which a side may take no part for some label sets.
    pub fn check_arms(&self, or: &Binary) -> Result<(), Refusal> {
        let are_alike = self.matches_all_labels(or) && draw_on_the_same(&or.lhs, &or.rhs, &self.scope);
        if are_alike { Ok(()) } else { Err(Refusal::DifferentArms) }
    }

    fn false_call(
        &self,
        call: &Expr,
        function: &'static Function,
        arguments: &[Expr],
        asked: Asked,
    ) -> Result<Option<Expr>, Refusal> {
        if matches!(function.kind, FunctionKind::Absent | FunctionKind::AbsentOverTime) {
            return Ok(Some(unless(self.only_element(call), call.clone())));
        }
        let Some(input) = arguments.iter().find(|argument| !argument.is_scalar()) else { return Ok(None) };
        let Some(falses) = self.falses(input, asked)? else { return Ok(None) };
        match function.kind {
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                Ok(Some(BUILD.call(function.name, [&[falses][..], &arguments[1..]].concat())))
            }
            FunctionKind::Range(_) => Ok(Some(unless(falses, call.clone()))),
            FunctionKind::Math(_) | FunctionKind::Date(_) | FunctionKind::Sort(_) | FunctionKind::Timestamp => {
                Ok(Some(falses))
            }
            _ => Err(inexact(call)),
        }
    }

    /// The one label set that `absent` can return.
    pub fn only_element(&self, call: &Expr) -> Expr {
        self.shape(call).named().fold(
            BUILD.call("vector", [BUILD.number(1.0)]),
            |expr, (name, presence)| match presence {
                Presence::Is(value) => label_replace(expr, [name, &value.replace('$', "$$"), "", ""]),
                _ => expr,
            },
        )
    }

    /// A selector of the companions that hold `derive` of each recording rule behind `selector`.
    pub fn recorded(
        &self,
        selector: &Selector,
        timing: &Timing,
        suffix: &str,
        derive: impl Fn(&Expr) -> Result<Option<Expr>, Refusal>,
    ) -> Result<Option<Expr>, Refusal> {
        let name = format!("{}_{suffix}", selector.metric_name().unwrap_or_default());
        let mut found = None;
        for (of, derived) in self.scope.follow(selector, |rule| (rule, derive(&rule.expr.written))) {
            let Some(expr) = derived? else { continue };
            self.companions.borrow_mut().push(Companion { of, name: name.clone(), expr });
            let matchers = selector.0.iter().filter(|matcher| matcher.name != METRIC_NAME).cloned();
            found = Some(BUILD.node(ExprKind::Instant(named(&name, matchers), timing.clone())));
        }
        Ok(found)
    }
}

/// The elements that a filter drops, except for NaN.
fn failed_comparison(binary: &Binary) -> Option<Expr> {
    let with = |comparison| BUILD.node(ExprKind::Binary(Binary { op: BinaryOp::Filter(comparison), ..binary.clone() }));
    match binary.op {
        // `!=` would be true for NaN.
        BinaryOp::Filter(Comparison::Equal) => Some(or(with(Comparison::Less), with(Comparison::Greater))),
        BinaryOp::Filter(comparison) => Some(with(comparison.negated())),
        _ => None,
    }
}
