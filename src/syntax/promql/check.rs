//! The type check.

use std::fmt;

use super::ast::{Aggregate, Binary, Cardinality, Edges, Expr, ExprKind, Grouping, Selector};
use super::functions::{Function, FunctionKind, LastParameter};
use super::operators::{AggregateOp, BinaryOp};
use super::value_type::ValueType;
use crate::base::diagnostic::TextError;
use crate::base::labels::METRIC_NAME;

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "a scalar",
            Self::String => "a string",
            Self::Vector => "an instant vector",
            Self::Matrix => "a range vector",
        })
    }
}

pub fn check(root: &Expr) -> Result<(), TextError> {
    for expr in root.descendants() {
        match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Paren(_) => {}
            ExprKind::Instant(selector, _) => check_selector(root, expr, selector)?,
            ExprKind::Range(range) => check_selector(root, expr, &range.selector)?,
            ExprKind::Subquery(subquery) => expect(&subquery.expr, ValueType::Vector, "a subquery")?,
            ExprKind::Negate(operand) => numeric(operand, "`-`")?,
            ExprKind::Binary(binary) => check_binary(expr, binary)?,
            ExprKind::Aggregate(aggregate) => check_aggregate(aggregate)?,
            ExprKind::Call(function, arguments) => check_call(expr, function, arguments)?,
        }
    }
    Ok(())
}

fn check_selector(root: &Expr, expr: &Expr, selector: &Selector) -> Result<(), TextError> {
    let matches_anything = selector.0.iter().all(|matcher| matcher.accepts(""));
    if matches_anything && !root.descendants().any(|call| is_info_filter_of(call, expr)) {
        return Err(TextError::new(expr.span, "a selector needs a metric name or a matcher that rejects empty labels"));
    }
    Ok(())
}

/// The second argument of `info` has the form of a selector, but selects nothing.
fn is_info_filter_of(call: &Expr, selector: &Expr) -> bool {
    let ExprKind::Call(function, arguments) = call.kind() else { return false };
    function.kind == FunctionKind::Info && arguments.get(1).is_some_and(|second| second.span == selector.span)
}

fn check_aggregate(Aggregate { op, parameter, expr, .. }: &Aggregate) -> Result<(), TextError> {
    if let Some(parameter) = parameter {
        let wanted = if *op == AggregateOp::CountValues { ValueType::String } else { ValueType::Scalar };
        expect(parameter, wanted, op.name())?;
    }
    expect(expr, ValueType::Vector, op.name())
}

fn expect(expr: &Expr, wanted: ValueType, by: &str) -> Result<(), TextError> {
    if expr.value_type == wanted {
        return Ok(());
    }
    let help = match wanted {
        ValueType::Matrix if matches!(expr.kind(), ExprKind::Instant(..)) => {
            Some("add a window, such as `[5m]`".to_owned())
        }
        ValueType::Vector if expr.is_scalar() => Some("wrap it in `vector(...)`".to_owned()),
        ValueType::Matrix | ValueType::Vector | ValueType::Scalar | ValueType::String => None,
    };
    Err(TextError::new(expr.span, format!("{by} expects {wanted} here, found {}", expr.value_type)).with_help(help))
}

fn numeric(operand: &Expr, by: &str) -> Result<(), TextError> {
    match operand.value_type {
        ValueType::Scalar | ValueType::Vector => Ok(()),
        other @ (ValueType::String | ValueType::Matrix) => {
            Err(TextError::new(operand.span, format!("{by} expects a scalar or an instant vector, found {other}")))
        }
    }
}

fn check_binary(expr: &Expr, binary: &Binary) -> Result<(), TextError> {
    let Binary { op, lhs, rhs, matching, .. } = binary;
    let refuse = |message: &str| Err(TextError::new(expr.span, message));
    let name = format!("`{}`", op.symbol());
    for operand in [lhs, rhs] {
        if matches!(op, BinaryOp::Set(_)) {
            expect(operand, ValueType::Vector, &name)?;
        } else {
            numeric(operand, &name)?;
        }
    }
    if matches!(op, BinaryOp::Filter(_)) && expr.is_scalar() {
        return refuse("a comparison between scalars needs `bool`");
    }
    if matches!(op, BinaryOp::Trim(_)) && expr.is_scalar() {
        return refuse(&format!("{name} trims native histograms, and these are scalars"));
    }
    check_fill(expr, binary)?;
    if (lhs.is_scalar() || rhs.is_scalar()) && !matching.labels.names().is_empty() {
        return refuse("`on` and `ignoring` apply only between two instant vectors");
    }
    let (Cardinality::ManyToOne(extra) | Cardinality::OneToMany(extra)) = &matching.cardinality else { return Ok(()) };
    if matches!(op, BinaryOp::Set(_)) {
        return refuse(&format!("{name} takes no `group_left` or `group_right`"));
    }
    if let Grouping::By(on) = &matching.labels
        && let Some(label) = extra.iter().find(|label| on.contains(label))
    {
        return refuse(&format!("the label `{label}` is in both `on` and the group clause"));
    }
    Ok(())
}

fn check_fill(expr: &Expr, binary: &Binary) -> Result<(), TextError> {
    /// Each `fill` doubles the size of the expression that it expands to.
    const MOST_FILLS: usize = 10;
    let has_fill = |node: &&Expr| matches!(node.kind(), ExprKind::Binary(inner) if inner.fill.is_given());
    let message = if !binary.fill.is_given() {
        return Ok(());
    } else if binary.beside_scalar().is_some() {
        "`fill` applies only between two instant vectors".to_owned()
    } else if matches!(binary.op, BinaryOp::Set(_)) {
        format!("`{}` takes no `fill`", binary.op.symbol())
    } else if binary.matching.labels.keeps(METRIC_NAME) {
        format!("burnlatch does not evaluate `fill` with `on ({METRIC_NAME})`")
    } else if expr.descendants().filter(has_fill).count() > MOST_FILLS {
        format!("this has more than the limit of {MOST_FILLS} operators with `fill`")
    } else {
        return Ok(());
    };
    Err(TextError::new(expr.span, message))
}

fn check_call(expr: &Expr, function: &Function, arguments: &[Expr]) -> Result<(), TextError> {
    check_argument_count(expr, function, arguments.len())?;
    if let (FunctionKind::Info, [_, filter]) = (function.kind, arguments)
        && !matches!(filter.kind(), ExprKind::Instant(..))
    {
        return Err(TextError::new(filter.span, "info expects label matchers here, such as `{region=~\".+\"}`"));
    }
    if function.kind == FunctionKind::HistogramQuantiles {
        check_quantiles(&arguments[2..])?;
    }
    for (index, argument) in arguments.iter().enumerate() {
        // The last parameter may repeat.
        let wanted = function.parameters[index.min(function.parameters.len() - 1)];
        expect(argument, wanted, function.name)?;
        check_edges(function, argument)?;
    }
    Ok(())
}

/// Checks the quantiles of `histogram_quantiles`. They must be constants, because each becomes a label value.
fn check_quantiles(quantiles: &[Expr]) -> Result<(), TextError> {
    const MOST_QUANTILES: usize = 10;
    for (place, quantile) in quantiles.iter().enumerate() {
        let message = if place == MOST_QUANTILES {
            format!("histogram_quantiles takes at most {MOST_QUANTILES} quantiles")
        } else if quantile.constant().is_none() {
            "burnlatch evaluates histogram_quantiles only with quantiles that are written as numbers".to_owned()
        } else if quantiles[..place].iter().any(|earlier| earlier.constant() == quantile.constant()) {
            "this quantile is given twice, so two results would have the same labels".to_owned()
        } else {
            continue;
        };
        return Err(TextError::new(quantile.span, message));
    }
    Ok(())
}

fn check_argument_count(expr: &Expr, function: &Function, found: usize) -> Result<(), TextError> {
    let declared = function.parameters.len();
    let wanted = match function.last {
        LastParameter::Required if found == declared => return Ok(()),
        LastParameter::Optional if found == declared || found == declared - 1 => return Ok(()),
        LastParameter::Repeated if found >= declared - 1 => return Ok(()),
        LastParameter::Required if declared == 1 => "1 argument".to_owned(),
        LastParameter::Required => format!("{declared} arguments"),
        LastParameter::Optional => format!("{} or {declared} arguments", declared - 1),
        LastParameter::Repeated => format!("at least {} arguments", declared - 1),
    };
    Err(TextError::new(expr.span, format!("{} expects {wanted}, found {found}", function.name)))
}

fn check_edges(function: &Function, argument: &Expr) -> Result<(), TextError> {
    let ExprKind::Range(range) = argument.unparenthesized().kind() else { return Ok(()) };
    let users = match (range.edges, function.kind) {
        (Edges::Plain, _) => return Ok(()),
        (Edges::Anchored, FunctionKind::Range(kind)) if kind.allows_anchored() => return Ok(()),
        (Edges::Smoothed, FunctionKind::Range(kind)) if kind.allows_smoothed() => return Ok(()),
        (Edges::Anchored, _) => "`anchored` works only with changes, delta, increase, rate and resets",
        (Edges::Smoothed, _) => "`smoothed` works only with delta, increase and rate",
    };
    Err(TextError::new(argument.span, format!("{users}, not with {}", function.name)))
}
