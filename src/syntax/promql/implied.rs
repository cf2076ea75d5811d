//! Expands `fill`, `info` and `histogram_quantiles`, so that code which reads a tree finds every selector and operation
//! that they imply.

use super::ast::{At, Binary, Cardinality, Expr, ExprKind, Fill, Grouping, Selector, Timing};
use super::build::Build;
use super::functions::FunctionKind;
use super::operators::{AggregateOp, Arithmetic, SetOp};
use super::recursion::recurse;
use crate::base::labels::{METRIC_NAME, MatchOp, Matcher};
use crate::base::number;
use crate::base::time::Duration;

/// The labels by which `info` finds the info series of an element.
pub const TARGET_LABELS: [&str; 2] = ["instance", "job"];
const USUAL_INFO_METRIC: &str = "target_info";
const ANY_INFO_METRIC: &str = ".+_info";

impl Expr {
    /// An equivalent expression without `fill` and `histogram_quantiles`, in which the second argument of `info`
    /// selects the info series.
    pub fn spelled_out(&self) -> Self {
        let implies = |node: &Self| match node.kind() {
            ExprKind::Binary(binary) => binary.fill.is_given(),
            ExprKind::Call(function, _) => {
                matches!(function.kind, FunctionKind::Info | FunctionKind::HistogramQuantiles)
            }
            _ => false,
        };
        if !self.descendants().any(implies) {
            return self.clone();
        }
        self.rewritten(&mut |node| match node.kind() {
            _ if !implies(node) => None,
            ExprKind::Binary(binary) => Some(without_fill(binary, Build(node.span))),
            ExprKind::Call(function, arguments) if function.kind == FunctionKind::Info => {
                Some(with_info_selector(node, arguments))
            }
            ExprKind::Call(_, arguments) => each_quantile(arguments, Build(node.span)),
            _ => None,
        })
    }

    /// The second argument, if this is a call of `info` that has one.
    pub fn info_filter(&self) -> Option<&Selector> {
        match self.kind() {
            ExprKind::Call(function, arguments) if function.kind == FunctionKind::Info => {
                arguments.get(1)?.as_selector()
            }
            _ => None,
        }
    }
}

/// A side is filled with one element for each match group that only the other has.
fn without_fill(binary: &Binary, build: Build) -> Expr {
    let matching = &binary.matching.labels;
    let filled = |own: &Expr, other: &Expr, value: Option<f64>| {
        let Some(value) = value else { return own.clone() };
        let groups = build.aggregate(AggregateOp::Group, matching.clone(), other.clone());
        let fillers = build.arithmetic(groups, Arithmetic::Mul, build.number(value));
        build.set(own.clone(), SetOp::Or, matching.clone(), fillers)
    };
    let (lhs, rhs) = (binary.lhs.spelled_out(), binary.rhs.spelled_out());
    // Under `group_right`, Prometheus exchanges the operands but not the values.
    let (left, right) = match binary.matching.cardinality {
        Cardinality::OneToOne | Cardinality::ManyToOne(_) => (binary.fill.left, binary.fill.right),
        Cardinality::OneToMany(_) => (binary.fill.right, binary.fill.left),
    };
    build.node(ExprKind::Binary(Binary {
        lhs: filled(&lhs, &rhs, left),
        rhs: filled(&rhs, &lhs, right),
        fill: Fill::default(),
        ..binary.clone()
    }))
}

fn each_quantile(arguments: &[Expr], build: Build) -> Option<Expr> {
    let [histograms, label, quantiles @ ..] = arguments else { return None };
    let histograms = histograms.spelled_out();
    let mut all = None;
    for quantile in quantiles {
        let one = build.call("histogram_quantile", [quantile.clone(), histograms.clone()]);
        let one = build.label_replace(one, [label.as_string()?, &number::open_metrics(quantile.constant()?), "", ""]);
        all = Some(match all {
            Some(earlier) => build.set(earlier, SetOp::Or, Grouping::default(), one),
            None => one,
        });
    }
    all
}

fn with_info_selector(call: &Expr, arguments: &[Expr]) -> Expr {
    let build = Build(call.span);
    let mut matchers = call.info_filter().map(|filter| filter.0.clone()).unwrap_or_default();
    let on_name = || matchers.iter().filter(|matcher| matcher.name == METRIC_NAME);
    if on_name().next().is_none() {
        matchers.insert(0, Matcher::equal(METRIC_NAME, USUAL_INFO_METRIC));
    } else if on_name().all(|matcher| matches!(matcher.op, MatchOp::NotEqual | MatchOp::NotRegex)) {
        matchers.extend(Matcher::new(METRIC_NAME.to_owned(), MatchOp::Regex, ANY_INFO_METRIC.to_owned()));
    }
    let timing = first_timing(&arguments[0]).unwrap_or_default();
    build.call("info", [arguments[0].spelled_out(), build.node(ExprKind::Instant(Selector(matchers), timing))])
}

/// Info series are read as of the time that the first selector reads.
fn first_timing(expr: &Expr) -> Option<Timing> {
    let shifted = |at: Option<At>, offset: Duration| Timing {
        at,
        offset: (offset != Duration::ZERO).then(|| offset.into()),
        ..Timing::default()
    };
    if let (Some(_), Some(timing)) = (expr.as_selector(), expr.timing()) {
        return Some(shifted(timing.at, timing.offset_in_rule()));
    }
    let inner = expr.kind().children().find_map(|child| recurse(|| first_timing(child)))?;
    match expr.timing() {
        Some(outer) if inner.at.is_none() => Some(shifted(outer.at, outer.offset_in_rule() + inner.offset_in_rule())),
        Some(_) | None => Some(inner),
    }
}
