//! The one table of functions.

use super::value_type::ValueType::{self, Matrix, Scalar, String, Vector};

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub kind: FunctionKind,
    pub(super) parameters: &'static [ValueType],
    pub(super) last: LastParameter,
    pub(super) returns: ValueType,
    pub(super) stability: Stability,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stability {
    Stable,
    Experimental,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LastParameter {
    Required,
    Optional,
    Repeated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    Math(MathFn),
    Date(DateFn),
    Range(RangeFn),
    Sort(SortOrder),
    Absent,
    AbsentOverTime,
    HistogramFraction,
    HistogramQuantile,
    /// Several quantiles at once, told apart by a label.
    HistogramQuantiles,
    /// Reads native histograms, and drops float samples.
    NativeHistogram(HistogramFn),
    /// Adds the labels of info metrics.
    Info,
    LabelJoin,
    LabelReplace,
    /// `max_of` and `min_of`: the first of two scalars in that order.
    FirstOf(SortOrder),
    Pi,
    Query(QueryFn),
    Scalar,
    SortByLabel(SortOrder),
    StartTimestamp,
    Time,
    Timestamp,
    Vector,
    /// Our extensions, which the rule loader rewrites.
    Slo(SloFn),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum HistogramFn { Avg, Count, Stddev, Stdvar, Sum }

/// A time or a length of the query itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum QueryFn { Start, End, Range, Step }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SloFn {
    Burn,
    BadEvents,
    EligibleEvents,
    BudgetLeft,
}

/// A function of each element's value and of scalar arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum MathFn {
    Abs, Ceil, Floor, Round, Sgn, Clamp, ClampMax, ClampMin, Exp, Ln, Log2, Log10, Sqrt, Deg, Rad,
    Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum DateFn { DayOfMonth, DayOfWeek, DayOfYear, DaysInMonth, Hour, Minute, Month, Year }

/// A function of each series' samples in a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum RangeFn {
    Rate, Increase, Delta, Irate, Idelta, Changes, Resets, Deriv, PredictLinear,
    Avg, Count, First, Last, Max, Min, Present, Quantile, Stddev, Stdvar, Sum,
    DoubleExponentialSmoothing, Mad, TimeOfFirst, TimeOfLast, TimeOfMax, TimeOfMin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SortOrder {
    Ascending,
    Descending,
}

impl RangeFn {
    pub fn keeps_name(self) -> bool {
        matches!(self, Self::First | Self::Last)
    }

    /// Whether the function ignores histograms, and reads only a window's float samples.
    pub fn passes_over_histograms(self) -> bool {
        matches!(
            self,
            Self::Deriv
                | Self::PredictLinear
                | Self::Max
                | Self::Min
                | Self::Quantile
                | Self::Stddev
                | Self::Stdvar
                | Self::DoubleExponentialSmoothing
                | Self::Mad
                | Self::TimeOfMax
                | Self::TimeOfMin
        )
    }

    pub(super) fn allows_smoothed(self) -> bool {
        matches!(self, Self::Rate | Self::Increase | Self::Delta)
    }

    pub(super) fn allows_anchored(self) -> bool {
        self.allows_smoothed() || matches!(self, Self::Changes | Self::Resets)
    }
}

impl Function {
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        FUNCTIONS.iter().map(|function| function.name)
    }

    const fn last(self, last: LastParameter) -> Self {
        Self { last, ..self }
    }

    const fn scalar(self) -> Self {
        Self { returns: Scalar, ..self }
    }

    const fn experimental(self) -> Self {
        Self { stability: Stability::Experimental, ..self }
    }
}

const fn function(name: &'static str, kind: FunctionKind, parameters: &'static [ValueType]) -> Function {
    Function { name, kind, parameters, last: LastParameter::Required, returns: Vector, stability: Stability::Stable }
}

const fn math(name: &'static str, kind: MathFn) -> Function {
    function(name, FunctionKind::Math(kind), &[Vector])
}

const fn date(name: &'static str, kind: DateFn) -> Function {
    function(name, FunctionKind::Date(kind), &[Vector]).last(LastParameter::Optional)
}

const fn range(name: &'static str, kind: RangeFn) -> Function {
    function(name, FunctionKind::Range(kind), &[Matrix])
}

const fn native(name: &'static str, kind: HistogramFn) -> Function {
    function(name, FunctionKind::NativeHistogram(kind), &[Vector])
}

const fn query(name: &'static str, kind: QueryFn) -> Function {
    function(name, FunctionKind::Query(kind), &[]).scalar().experimental()
}

static FUNCTIONS: &[Function] = &[
    range("rate", RangeFn::Rate),
    range("increase", RangeFn::Increase),
    range("delta", RangeFn::Delta),
    range("irate", RangeFn::Irate),
    range("idelta", RangeFn::Idelta),
    range("changes", RangeFn::Changes),
    range("resets", RangeFn::Resets),
    range("deriv", RangeFn::Deriv),
    range("avg_over_time", RangeFn::Avg),
    range("count_over_time", RangeFn::Count),
    range("first_over_time", RangeFn::First),
    range("last_over_time", RangeFn::Last),
    range("max_over_time", RangeFn::Max),
    range("min_over_time", RangeFn::Min),
    range("present_over_time", RangeFn::Present),
    range("stddev_over_time", RangeFn::Stddev),
    range("stdvar_over_time", RangeFn::Stdvar),
    range("sum_over_time", RangeFn::Sum),
    function("quantile_over_time", FunctionKind::Range(RangeFn::Quantile), &[Scalar, Matrix]),
    function("predict_linear", FunctionKind::Range(RangeFn::PredictLinear), &[Matrix, Scalar]),
    function("burn", FunctionKind::Slo(SloFn::Burn), &[Matrix]),
    function("bad_events", FunctionKind::Slo(SloFn::BadEvents), &[Matrix]),
    function("eligible_events", FunctionKind::Slo(SloFn::EligibleEvents), &[Matrix]),
    function("budget_left", FunctionKind::Slo(SloFn::BudgetLeft), &[Vector]),
    function("absent", FunctionKind::Absent, &[Vector]),
    function("absent_over_time", FunctionKind::AbsentOverTime, &[Matrix]),
    function("vector", FunctionKind::Vector, &[Scalar]),
    function("scalar", FunctionKind::Scalar, &[Vector]).scalar(),
    function("time", FunctionKind::Time, &[]).scalar(),
    function("pi", FunctionKind::Pi, &[]).scalar(),
    function("timestamp", FunctionKind::Timestamp, &[Vector]),
    function("sort", FunctionKind::Sort(SortOrder::Ascending), &[Vector]),
    function("sort_desc", FunctionKind::Sort(SortOrder::Descending), &[Vector]),
    function("label_replace", FunctionKind::LabelReplace, &[Vector, String, String, String, String]),
    function("label_join", FunctionKind::LabelJoin, &[Vector, String, String, String]).last(LastParameter::Repeated),
    function("histogram_quantile", FunctionKind::HistogramQuantile, &[Scalar, Vector]),
    function("histogram_fraction", FunctionKind::HistogramFraction, &[Scalar, Scalar, Vector]),
    native("histogram_avg", HistogramFn::Avg),
    native("histogram_count", HistogramFn::Count),
    native("histogram_stddev", HistogramFn::Stddev),
    native("histogram_stdvar", HistogramFn::Stdvar),
    native("histogram_sum", HistogramFn::Sum),
    function("clamp", FunctionKind::Math(MathFn::Clamp), &[Vector, Scalar, Scalar]),
    function("clamp_max", FunctionKind::Math(MathFn::ClampMax), &[Vector, Scalar]),
    function("clamp_min", FunctionKind::Math(MathFn::ClampMin), &[Vector, Scalar]),
    function("round", FunctionKind::Math(MathFn::Round), &[Vector, Scalar]).last(LastParameter::Optional),
    math("abs", MathFn::Abs),
    math("ceil", MathFn::Ceil),
    math("floor", MathFn::Floor),
    math("sgn", MathFn::Sgn),
    math("exp", MathFn::Exp),
    math("ln", MathFn::Ln),
    math("log2", MathFn::Log2),
    math("log10", MathFn::Log10),
    math("sqrt", MathFn::Sqrt),
    math("deg", MathFn::Deg),
    math("rad", MathFn::Rad),
    math("sin", MathFn::Sin),
    math("cos", MathFn::Cos),
    math("tan", MathFn::Tan),
    math("asin", MathFn::Asin),
    math("acos", MathFn::Acos),
    math("atan", MathFn::Atan),
    math("sinh", MathFn::Sinh),
    math("cosh", MathFn::Cosh),
    math("tanh", MathFn::Tanh),
    math("asinh", MathFn::Asinh),
    math("acosh", MathFn::Acosh),
    math("atanh", MathFn::Atanh),
    date("day_of_month", DateFn::DayOfMonth),
    date("day_of_week", DateFn::DayOfWeek),
    date("day_of_year", DateFn::DayOfYear),
    date("days_in_month", DateFn::DaysInMonth),
    date("hour", DateFn::Hour),
    date("minute", DateFn::Minute),
    date("month", DateFn::Month),
    date("year", DateFn::Year),
    function(
        "double_exponential_smoothing",
        FunctionKind::Range(RangeFn::DoubleExponentialSmoothing),
        &[Matrix, Scalar, Scalar],
    )
    .experimental(),
    function("histogram_quantiles", FunctionKind::HistogramQuantiles, &[Vector, String, Scalar, Scalar])
        .last(LastParameter::Repeated)
        .experimental(),
    function("info", FunctionKind::Info, &[Vector, Vector]).last(LastParameter::Optional).experimental(),
    range("mad_over_time", RangeFn::Mad).experimental(),
    function("sort_by_label", FunctionKind::SortByLabel(SortOrder::Ascending), &[Vector, String])
        .last(LastParameter::Repeated)
        .experimental(),
    function("sort_by_label_desc", FunctionKind::SortByLabel(SortOrder::Descending), &[Vector, String])
        .last(LastParameter::Repeated)
        .experimental(),
    function("start_timestamp", FunctionKind::StartTimestamp, &[Vector]).experimental(),
    range("ts_of_first_over_time", RangeFn::TimeOfFirst).experimental(),
    range("ts_of_last_over_time", RangeFn::TimeOfLast).experimental(),
    range("ts_of_max_over_time", RangeFn::TimeOfMax).experimental(),
    range("ts_of_min_over_time", RangeFn::TimeOfMin).experimental(),
    function("max_of", FunctionKind::FirstOf(SortOrder::Descending), &[Scalar, Scalar]).scalar().experimental(),
    function("min_of", FunctionKind::FirstOf(SortOrder::Ascending), &[Scalar, Scalar]).scalar().experimental(),
    query("start", QueryFn::Start),
    query("end", QueryFn::End),
    query("range", QueryFn::Range),
    query("step", QueryFn::Step),
];
