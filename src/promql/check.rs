//! The type check.

use std::fmt;

use super::functions::LastParameter;
use super::*;
use crate::diagnostic::TextError;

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
    // The second argument of `info` has the form of a selector, but selects nothing.
    let is_info_filter = |selector: &Expr| {
        let filter_of = |call: &Expr| matches!(call.kind(), ExprKind::Call(function, arguments) if function.name == "info" && arguments.get(1).is_some_and(|it| it.span == selector.span));
        root.descendants().any(filter_of)
    };
    let matches_anything = |selector: &Selector| selector.0.iter().all(|matcher| matcher.accepts(""));
    root.descendants().try_for_each(|expr| match expr.kind() {
        _ if expr.as_selector().is_some_and(matches_anything) && !is_info_filter(expr) => {
            Err(TextError::new(expr.span, "a selector needs a metric name or a matcher that rejects empty labels"))
        }
        ExprKind::Negate(operand) => numeric(operand, "`-`"),
        ExprKind::Subquery(subquery) => expect(&subquery.expr, ValueType::Vector, "a subquery"),
        ExprKind::Binary(binary) => check_binary(expr, binary),
        ExprKind::Aggregate(Aggregate { op, parameter, expr, .. }) => {
            let parameter_type = if *op == AggregateOp::CountValues { ValueType::String } else { ValueType::Scalar };
            parameter.iter().try_for_each(|parameter| expect(parameter, parameter_type, op.name()))?;
            expect(expr, ValueType::Vector, op.name())
        }
        ExprKind::Call(function, arguments) => check_call(expr, function, arguments),
        _ => Ok(()),
    })
}

fn expect(expr: &Expr, wanted: ValueType, by: &str) -> Result<(), TextError> {
    if expr.value_type == wanted {
        return Ok(());
    }
    let help = match (wanted, expr.kind()) {
        (ValueType::Matrix, ExprKind::Instant(..)) => Some("add a window, such as `[5m]`".to_owned()),
        (ValueType::Vector, _) if expr.is_scalar() => Some("wrap it in `vector(...)`".to_owned()),
        _ => None,
    };
    Err(TextError::new(expr.span, format!("{by} expects {wanted} here, found {}", expr.value_type)).help(help))
}

fn numeric(operand: &Expr, by: &str) -> Result<(), TextError> {
    match operand.value_type {
        ValueType::Scalar | ValueType::Vector => Ok(()),
        other => {
            Err(TextError::new(operand.span, format!("{by} expects a scalar or an instant vector, found {other}")))
        }
    }
}

fn check_binary(expr: &Expr, Binary { op, lhs, rhs, matching }: &Binary) -> Result<(), TextError> {
    let refuse = |message: &str| Err(TextError::new(expr.span, message));
    let name = format!("`{}`", op.symbol());
    for operand in [lhs, rhs] {
        if matches!(op, BinaryOp::Set(_)) {
            expect(operand, ValueType::Vector, &name)
        } else {
            numeric(operand, &name)
        }?;
    }
    if matches!(op, BinaryOp::Filter(_)) && expr.is_scalar() {
        return refuse("a comparison between scalars needs `bool`");
    }
    if (lhs.is_scalar() || rhs.is_scalar()) && !matching.labels.names().is_empty() {
        return refuse("`on` and `ignoring` apply only between two instant vectors");
    }
    let (Cardinality::ManyToOne(extra) | Cardinality::OneToMany(extra)) = &matching.cardinality else { return Ok(()) };
    if matches!(op, BinaryOp::Set(_)) {
        return refuse(&format!("{name} takes no `group_left` or `group_right`"));
    }
    match extra.iter().find(|label| matches!(&matching.labels, Grouping::By(on) if on.contains(label))) {
        Some(label) => refuse(&format!("the label `{label}` is in both `on` and the group clause")),
        None => Ok(()),
    }
}

fn check_call(expr: &Expr, function: &Function, arguments: &[Expr]) -> Result<(), TextError> {
    let (name, declared) = (function.name, function.parameters.len());
    let (allowed, wording) = match function.last {
        LastParameter::Required => (declared..=declared, declared.to_string()),
        LastParameter::Optional => (declared - 1..=declared, format!("{} or {declared}", declared - 1)),
        LastParameter::Repeated => (declared - 1..=usize::MAX, format!("at least {}", declared - 1)),
    };
    if !allowed.contains(&arguments.len()) {
        let noun = if wording == "1" { "argument" } else { "arguments" };
        return Err(TextError::new(expr.span, format!("{name} expects {wording} {noun}, found {}", arguments.len())));
    }
    for (index, argument) in arguments.iter().enumerate() {
        expect(argument, function.parameters[index.min(declared - 1)], name)?;
        let ExprKind::Range(RangeSelector { edges, .. }) = argument.unparenthesized().kind() else { continue };
        let users = match (edges, function.kind) {
            (Edges::Plain, _) => continue,
            (Edges::Anchored, FunctionKind::Range(kind)) if kind.allows_anchored() => continue,
            (Edges::Smoothed, FunctionKind::Range(kind)) if kind.allows_smoothed() => continue,
            (Edges::Anchored, _) => "`anchored` works only with changes, delta, increase, rate and resets",
            (Edges::Smoothed, _) => "`smoothed` works only with delta, increase and rate",
        };
        return Err(TextError::new(argument.span, format!("{users}, not with {name}")));
    }
    Ok(())
}
