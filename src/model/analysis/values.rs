//! Which values the elements of an expression can have.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::shares::share_factor;
use super::value_range::ValueRange;
use crate::base::labels::{ALERTS, UP};
use crate::model::rules::RuleId;
use crate::syntax::promql::{
    Aggregate, AggregateOp, Arithmetic, Binary, BinaryOp, DateFn, Expr, ExprKind, FunctionKind, HistogramFn, MathFn,
    RangeFn, RangeSelector, Selector, SetOp, SloFn, recurse,
};

/// What real series say of classic histograms. No quantile lies above the highest finite bucket.
pub struct TopBuckets<'a> {
    /// Gives the upper edge of that bucket, for a selector of buckets.
    edge_of: &'a dyn Fn(&Selector) -> Option<f64>,
    recorded: RefCell<FxHashMap<RuleId, ValueRange>>,
}

impl<'a> TopBuckets<'a> {
    pub fn new(edge_of: &'a dyn Fn(&Selector) -> Option<f64>) -> Self {
        Self { edge_of, recorded: RefCell::default() }
    }
}

impl Facts<'_> {
    pub fn value_range(&self, expr: &Expr) -> ValueRange {
        Values { facts: self, top_buckets: None }.of(expr)
    }

    pub fn value_range_under(&self, expr: &Expr, top_buckets: &TopBuckets<'_>) -> ValueRange {
        Values { facts: self, top_buckets: Some(top_buckets) }.of(expr)
    }
}

struct Values<'a> {
    facts: &'a Facts<'a>,
    top_buckets: Option<&'a TopBuckets<'a>>,
}

impl Values<'_> {
    fn of(&self, expr: &Expr) -> ValueRange {
        match self.top_buckets {
            None => self.facts.known_ranges.get(expr, || self.derive(expr)),
            Some(_) => recurse(|| self.derive(expr)),
        }
    }

    fn derive(&self, expr: &Expr) -> ValueRange {
        match expr.kind() {
            ExprKind::Number(value) => ValueRange::just(*value),
            ExprKind::String(_) => ValueRange::ANY,
            ExprKind::Instant(selector, _) | ExprKind::Range(RangeSelector { selector, .. }) => {
                self.of_selector(selector)
            }
            ExprKind::Paren(inner) => self.of(inner),
            ExprKind::Negate(inner) => ValueRange::just(0.0).combined(Arithmetic::Sub, self.of(inner)),
            ExprKind::Subquery(subquery) => self.of(&subquery.expr),
            ExprKind::Binary(binary) => self.of_binary(binary).or_none(),
            ExprKind::Aggregate(aggregate) => self.of_aggregate(aggregate),
            ExprKind::Call(function, arguments) => self.of_call(function.kind, arguments),
        }
    }

    fn of_selector(&self, selector: &Selector) -> ValueRange {
        let recorded =
            self.facts.sole_writers(selector).iter().map(|writer| self.of_record(writer)).reduce(ValueRange::union);
        recorded.unwrap_or(match selector.metric_name() {
            Some(UP) => ValueRange::whole(0.0, 1.0),
            Some(ALERTS) => ValueRange::just(1.0),
            Some(_) | None => ValueRange::ANY,
        })
    }

    fn of_record(&self, writer: &Facts<'_>) -> ValueRange {
        let Some(top_buckets) = self.top_buckets else { return *writer.once(|it| &it.value_range, Facts::value_range) };
        if let Some(known) = top_buckets.recorded.borrow().get(&writer.id) {
            return *known;
        }
        let range = writer.value_range_under(&writer.rule().expr.written, top_buckets);
        top_buckets.recorded.borrow_mut().insert(writer.id, range);
        range
    }

    fn of_binary(&self, binary @ Binary { op, lhs, rhs, fill, .. }: &Binary) -> ValueRange {
        match op {
            BinaryOp::Bool(_) => ValueRange::whole(0.0, 1.0),
            _ if fill.left.is_some() || fill.right.is_some() => ValueRange::ANY,
            BinaryOp::Trim(_) => ValueRange::ANY,
            BinaryOp::Filter(comparison) if lhs.is_scalar() => {
                self.of(rhs).passing(comparison.mirrored(), self.of(lhs))
            }
            BinaryOp::Filter(comparison) => self.of(lhs).passing(*comparison, self.of(rhs)),
            BinaryOp::Set(SetOp::And | SetOp::Unless) => self.of(lhs),
            BinaryOp::Set(SetOp::Or) => self.of(lhs).union(self.of(rhs)),
            BinaryOp::Arithmetic(op) => {
                let range = self.of(lhs).combined(*op, self.of(rhs));
                match share_factor(self.facts, binary) {
                    Some(factor) => {
                        range.intersection(ValueRange::SHARE.combined(Arithmetic::Mul, ValueRange::just(factor)))
                    }
                    None => range,
                }
            }
        }
    }

    fn of_aggregate(&self, Aggregate { op, parameter, expr, .. }: &Aggregate) -> ValueRange {
        match op {
            AggregateOp::Count | AggregateOp::CountValues => ValueRange::whole(1.0, f64::INFINITY),
            AggregateOp::Group => ValueRange::just(1.0),
            AggregateOp::Stddev | AggregateOp::Stdvar => ValueRange::NOT_NEGATIVE,
            AggregateOp::Sum => self.of(expr).summed(),
            AggregateOp::Avg => self.of(expr).blended(),
            AggregateOp::Min
            | AggregateOp::Max
            | AggregateOp::Topk
            | AggregateOp::Bottomk
            | AggregateOp::Limitk
            | AggregateOp::LimitRatio => self.of(expr),
            AggregateOp::Quantile => quantile(parameter.as_ref(), self.of(expr).blended()),
        }
    }

    fn of_call(&self, function: FunctionKind, arguments: &[Expr]) -> ValueRange {
        let of_argument = |position: usize| arguments.get(position).map_or(ValueRange::ANY, |it| self.of(it));
        match function {
            FunctionKind::Absent | FunctionKind::AbsentOverTime | FunctionKind::Range(RangeFn::Present) => {
                ValueRange::just(1.0)
            }
            FunctionKind::Range(RangeFn::Count) => ValueRange::whole(1.0, f64::INFINITY),
            FunctionKind::Range(RangeFn::Changes | RangeFn::Resets) => ValueRange::whole(0.0, f64::INFINITY),
            FunctionKind::Range(
                RangeFn::Rate | RangeFn::Irate | RangeFn::Increase | RangeFn::Stddev | RangeFn::Stdvar | RangeFn::Mad,
            )
            | FunctionKind::NativeHistogram(HistogramFn::Stddev | HistogramFn::Stdvar)
            | FunctionKind::Slo(SloFn::Burn | SloFn::BadEvents | SloFn::EligibleEvents) => ValueRange::NOT_NEGATIVE,
            FunctionKind::Range(RangeFn::Sum) => of_argument(0).summed(),
            FunctionKind::Range(RangeFn::Avg) => of_argument(0).blended(),
            FunctionKind::Range(RangeFn::Quantile) => quantile(arguments.first(), of_argument(1).blended()),
            FunctionKind::Range(RangeFn::Min | RangeFn::Max | RangeFn::First | RangeFn::Last)
            | FunctionKind::LabelJoin
            | FunctionKind::LabelReplace
            | FunctionKind::Sort(_)
            | FunctionKind::SortByLabel(_)
            | FunctionKind::Vector => of_argument(0),
            // Of no element it gives NaN, which no range says.
            FunctionKind::Scalar => Some(of_argument(0)).filter(|it| !it.is_empty()).unwrap_or(ValueRange::ANY),
            FunctionKind::HistogramFraction => ValueRange::SHARE,
            FunctionKind::HistogramQuantile => quantile(arguments.first(), self.of_buckets(arguments.get(1))),
            FunctionKind::Date(function) => of_date(function),
            FunctionKind::Math(function) => of_math(function, arguments.len(), of_argument),
            _ => ValueRange::ANY,
        }
    }

    fn of_buckets(&self, buckets: Option<&Expr>) -> ValueRange {
        let (Some(top_buckets), Some(buckets)) = (self.top_buckets, buckets) else { return ValueRange::ANY };
        let mut top = None;
        for selector in &self.facts.counts(buckets).selectors {
            let Some(edge) = (top_buckets.edge_of)(selector) else { return ValueRange::ANY };
            top = Some(edge.max(top.unwrap_or(edge)));
        }
        ValueRange::between(f64::NEG_INFINITY, top.unwrap_or(f64::INFINITY))
    }
}

/// A rank outside 0 to 1 gives an infinity.
fn quantile(rank: Option<&Expr>, usual: ValueRange) -> ValueRange {
    match rank.and_then(Expr::constant) {
        Some(rank) if rank > 1.0 => ValueRange::just(f64::INFINITY),
        Some(rank) if rank < 0.0 => ValueRange::just(f64::NEG_INFINITY),
        Some(_) => usual,
        None => ValueRange::ANY,
    }
}

fn of_date(function: DateFn) -> ValueRange {
    match function {
        DateFn::Minute => ValueRange::whole(0.0, 59.0),
        DateFn::Hour => ValueRange::whole(0.0, 23.0),
        DateFn::DayOfWeek => ValueRange::whole(0.0, 6.0),
        DateFn::DayOfMonth => ValueRange::whole(1.0, 31.0),
        DateFn::DaysInMonth => ValueRange::whole(28.0, 31.0),
        DateFn::DayOfYear => ValueRange::whole(1.0, 366.0),
        DateFn::Month => ValueRange::whole(1.0, 12.0),
        DateFn::Year => ValueRange::whole(f64::NEG_INFINITY, f64::INFINITY),
    }
}

fn of_math(function: MathFn, argument_count: usize, of_argument: impl Fn(usize) -> ValueRange) -> ValueRange {
    let input = of_argument(0);
    if input.is_empty() {
        return input;
    }
    let whole = |range: ValueRange| ValueRange { is_whole: true, ..range };
    let clamped = |range: ValueRange, bound: ValueRange, pick: fn(f64, f64) -> f64| ValueRange {
        least: pick(range.least, bound.least),
        most: pick(range.most, bound.most),
        is_whole: range.is_whole && bound.is_whole,
    };
    match function {
        MathFn::Abs if input.least >= 0.0 => input,
        MathFn::Abs => ValueRange { least: 0.0, most: input.most.max(-input.least), ..input },
        MathFn::Ceil => whole(input.mapped(f64::ceil)),
        MathFn::Floor => whole(input.mapped(f64::floor)),
        MathFn::Round if argument_count == 1 => whole(input.mapped(|value| (value + 0.5).floor())),
        MathFn::Sgn => ValueRange::whole(-1.0, 1.0),
        MathFn::ClampMin => clamped(input, of_argument(1), f64::max),
        MathFn::ClampMax => clamped(input, of_argument(1), f64::min),
        MathFn::Clamp => clamped(clamped(input, of_argument(2), f64::min), of_argument(1), f64::max),
        MathFn::Exp | MathFn::Sqrt => ValueRange::NOT_NEGATIVE,
        MathFn::Sin | MathFn::Cos | MathFn::Tanh => ValueRange::between(-1.0, 1.0),
        _ => ValueRange::ANY,
    }
}
