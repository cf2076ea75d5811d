//! Which type of sample each selector must have, for the operations above it to keep its elements.

use crate::base::histogram::SampleType;
use crate::syntax::promql::{
    AggregateOp, Arithmetic, Binary, BinaryOp, Comparison, Expr, ExprKind, FunctionKind, RangeFn, SetOp,
};

#[derive(Clone, Copy)]
pub struct TypeNeed<'a> {
    pub sample_type: SampleType,
    /// The operation that drops the other type.
    pub of: &'a Expr,
}

/// What an operation needs of one of its operands.
enum Takes {
    Only(SampleType),
    /// Whatever is needed of its own result.
    WhatItGives,
    Anything,
}

/// Each selector of `root` of which only one type will do.
pub fn type_needs(root: &Expr) -> Vec<(&Expr, TypeNeed<'_>)> {
    let mut found = Vec::new();
    let mut stack = vec![(root, None)];
    while let Some((node, need)) = stack.pop() {
        if node.as_selector().is_some() {
            found.extend(need.map(|need| (node, need)));
        }
        for child in node.kind().children().rev() {
            stack.push(match takes(node, child) {
                Takes::Only(sample_type) => (child, Some(TypeNeed { sample_type, of: node })),
                Takes::WhatItGives => (child, need),
                Takes::Anything => (child, None),
            });
        }
    }
    found
}

fn takes(node: &Expr, operand: &Expr) -> Takes {
    match node.kind() {
        ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Instant(..) | ExprKind::Range(_) => Takes::Anything,
        ExprKind::Subquery(_) | ExprKind::Paren(_) | ExprKind::Negate(_) => Takes::WhatItGives,
        ExprKind::Binary(binary) => binary_takes(binary, operand.address() == binary.lhs.address()),
        ExprKind::Aggregate(aggregate) => match aggregate.op {
            AggregateOp::Sum | AggregateOp::Avg | AggregateOp::Limitk | AggregateOp::LimitRatio => Takes::WhatItGives,
            AggregateOp::Count | AggregateOp::Group | AggregateOp::CountValues => Takes::Anything,
            AggregateOp::Min
            | AggregateOp::Max
            | AggregateOp::Stddev
            | AggregateOp::Stdvar
            | AggregateOp::Topk
            | AggregateOp::Bottomk
            | AggregateOp::Quantile => Takes::Only(SampleType::Float),
        },
        ExprKind::Call(function, _) => function_takes(function.kind),
    }
}

fn binary_takes(binary: &Binary, is_left: bool) -> Takes {
    let has_scalar = binary.beside_scalar().is_some();
    match binary.op {
        BinaryOp::Set(SetOp::And | SetOp::Unless) if !is_left => Takes::Anything,
        BinaryOp::Set(_) => Takes::WhatItGives,
        BinaryOp::Trim(_) => Takes::Only(if is_left { SampleType::Histogram } else { SampleType::Float }),
        BinaryOp::Arithmetic(Arithmetic::Mul) if has_scalar => Takes::WhatItGives,
        // Either side may be the histogram.
        BinaryOp::Arithmetic(Arithmetic::Mul) => Takes::Anything,
        BinaryOp::Arithmetic(Arithmetic::Div) if is_left => Takes::WhatItGives,
        BinaryOp::Arithmetic(Arithmetic::Add | Arithmetic::Sub) if !has_scalar => Takes::WhatItGives,
        BinaryOp::Filter(Comparison::Equal | Comparison::NotEqual)
        | BinaryOp::Bool(Comparison::Equal | Comparison::NotEqual)
            if !has_scalar =>
        {
            Takes::Anything
        }
        BinaryOp::Arithmetic(_) | BinaryOp::Filter(_) | BinaryOp::Bool(_) => Takes::Only(SampleType::Float),
    }
}

fn function_takes(function: FunctionKind) -> Takes {
    match function {
        FunctionKind::NativeHistogram(_) => Takes::Only(SampleType::Histogram),
        FunctionKind::Math(_) | FunctionKind::Date(_) | FunctionKind::Sort(_) | FunctionKind::Scalar => {
            Takes::Only(SampleType::Float)
        }
        FunctionKind::Range(function) if function.passes_over_histograms() => Takes::Only(SampleType::Float),
        FunctionKind::Range(
            RangeFn::Changes
            | RangeFn::Resets
            | RangeFn::Count
            | RangeFn::Present
            | RangeFn::TimeOfFirst
            | RangeFn::TimeOfLast,
        ) => Takes::Anything,
        FunctionKind::Range(_)
        | FunctionKind::LabelJoin
        | FunctionKind::LabelReplace
        | FunctionKind::SortByLabel(_) => Takes::WhatItGives,
        FunctionKind::Absent
        | FunctionKind::AbsentOverTime
        | FunctionKind::FirstOf(_)
        | FunctionKind::HistogramFraction
        | FunctionKind::HistogramQuantile
        | FunctionKind::HistogramQuantiles
        | FunctionKind::Info
        | FunctionKind::Pi
        | FunctionKind::Query(_)
        | FunctionKind::Slo(_)
        | FunctionKind::StartTimestamp
        | FunctionKind::Time
        | FunctionKind::Timestamp
        | FunctionKind::Vector => Takes::Anything,
    }
}

/// For the name of a classic histogram's series: the name of the native histogram, and how to read the same from that.
pub fn native_in_place_of(metric: &str) -> Option<(&str, &'static str)> {
    const SERIES: [(&str, &str); 3] = [
        ("_bucket", "read it without `_bucket` and `le`"),
        ("_count", "take `histogram_count` of it"),
        ("_sum", "take `histogram_sum` of it"),
    ];
    SERIES.into_iter().find_map(|(ending, instead)| Some((metric.strip_suffix(ending)?, instead)))
}
