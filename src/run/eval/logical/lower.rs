//! Turns a syntax tree into operations.

use super::graph::{LogicalId, Op, OutputId, Relabelling, SubqueryScan};
use super::leaves::Leaf;
use super::lowering::{BucketNeed, Lowered, Lowering, Stepwise};
use crate::base::labels::{Anchoring, Labels, Pattern};
use crate::model::analysis::is_ratio;
use crate::run::eval::ops::aggregate::Reducer;
use crate::run::eval::ops::arithmetic::{Join, MissingLeft};
use crate::run::eval::ops::elementwise::{Argument, ElementFn, Number, Transform};
use crate::run::eval::ops::rank::Choice;
use crate::run::eval::ops::select::Reading;
use crate::run::eval::settings::{Clock, Precision};
use crate::syntax::promql::{
    Aggregate, AggregateOp, Binary, BinaryOp, Edges, Expr, ExprKind, Function, FunctionKind, HistogramFn, QueryFn,
    RangeFn, Selector, SortOrder, ValueType, recurse,
};

/// A call's arguments by type. The parser has checked that the function has those that it needs.
#[derive(Default)]
struct Arguments<'e> {
    /// The vector or the window.
    main: Option<&'e Expr>,
    scalars: Vec<&'e Expr>,
    strings: Vec<&'e str>,
}

impl<'e> Arguments<'e> {
    fn of(all: &'e [Expr]) -> Self {
        let mut arguments = Self::default();
        for argument in all {
            match argument.value_type {
                ValueType::Vector | ValueType::Matrix => _ = arguments.main.get_or_insert(argument.unparenthesized()),
                ValueType::Scalar => arguments.scalars.push(argument),
                ValueType::String => arguments.strings.extend(argument.as_string()),
            }
        }
        arguments
    }
}

impl Lowering<'_, '_> {
    /// Adds an expression whose verdicts and values will be read.
    pub fn output(&mut self, expr: &Expr) -> Result<OutputId, Stepwise> {
        let id = self.result(expr)?;
        Ok(self.plan.graph.outputs.push(id))
    }

    /// Like `output`, for values that are only reported, and so may be estimates if the settings allow.
    pub fn shown_output(&mut self, expr: &Expr) -> Result<OutputId, Stepwise> {
        let output = self.output(expr)?;
        match self.plan.settings.precision {
            Precision::Exact => {}
            Precision::Near => self.plan.shown.push(output),
        }
        Ok(output)
    }

    /// An output with the given labels set, as a recording rule does.
    pub fn recorded_output(&mut self, expr: &Expr, labels: Relabelling) -> Result<OutputId, Stepwise> {
        let input = self.result(expr)?;
        let id = self.add(Op::Relabel(labels), vec![input]);
        Ok(self.plan.graph.outputs.push(id))
    }

    /// Adds a range selector or a subquery whose samples will be read as they are.
    pub(in crate::run::eval) fn matrix_output(&mut self, expr: &Expr) -> Result<OutputId, Stepwise> {
        let window = expr.unparenthesized();
        let id = if window.is_smoothed() {
            self.fail("a `smoothed` window goes into delta, increase or rate")
        } else {
            self.read(window, Reading::Latest, &[])?
        };
        Ok(self.plan.graph.outputs.push(id))
    }

    fn result(&mut self, expr: &Expr) -> Lowered {
        match expr.value_type {
            ValueType::Scalar | ValueType::Vector => self.expr(expr),
            ValueType::Matrix | ValueType::String => Ok(self.fail("rule result is not a vector or scalar")),
        }
    }

    fn expr(&mut self, expr: &Expr) -> Lowered {
        if let Some(value) = expr.constant() {
            return Ok(self.constant(value));
        }
        if let Some((_, id)) = self.lowered.get(&(expr.address(), self.need)) {
            return Ok(*id);
        }
        let id = recurse(|| match expr.kind() {
            ExprKind::Paren(inner) => self.expr(inner),
            ExprKind::Instant(..) if expr.is_smoothed() => self.read(expr, Reading::Smoothed, &[]),
            ExprKind::Instant(..) => self.read(expr, Reading::Latest, &[]),
            ExprKind::Negate(inner) => self.elementwise(ElementFn::Negate, inner, &[]),
            ExprKind::Binary(binary) if binary.fill.is_given() => self.expr(&expr.spelled_out()),
            ExprKind::Binary(binary @ Binary { op: BinaryOp::Trim(_), .. }) => {
                self.needing(BucketNeed::Buckets, |lowering| lowering.binary(binary))
            }
            ExprKind::Binary(binary) => self.binary(binary),
            ExprKind::Aggregate(aggregate) => self.aggregate(aggregate),
            ExprKind::Call(function, arguments) => self.call(expr, function, &Arguments::of(arguments)),
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Range(_) | ExprKind::Subquery(_) => {
                Ok(self.fail(format!("{} cannot be evaluated here", expr.value_type)))
            }
        })?;
        self.lowered.insert((expr.address(), self.need), (expr.clone(), id));
        Ok(id)
    }

    /// `scalars` are the other arguments of a function over the window.
    fn read(&mut self, expr: &Expr, reading: Reading, scalars: &[&Expr]) -> Lowered {
        let mut inputs = Vec::new();
        for scalar in scalars {
            inputs.push(self.expr(scalar)?);
        }
        Ok(match self.leaf(expr)? {
            Leaf::Selector(scan) => {
                let id = self.add(Op::Select(scan, reading), inputs);
                self.plan.graph.nodes[id].depends_on_cycle |= expr.as_selector().is_some_and(|it| self.reads_cycle(it));
                id
            }
            Leaf::Subquery { expr, placement, step, margin } => {
                let inner = Lowering { margin, need: BucketNeed::Buckets, ..Lowering::new(self.plan, self.reader) }
                    .expr(expr)?;
                let scan = SubqueryScan { inner, placement, step };
                self.add(Op::Subquery(scan, reading, expr.selectors().next().cloned()), inputs)
            }
            Leaf::Invalid(message) => self.fail(message),
        })
    }

    fn constant(&mut self, value: f64) -> LogicalId {
        self.add(Op::Constant(Number::new(value)), Vec::new())
    }

    fn operation<'e>(&mut self, op: Op, operands: impl IntoIterator<Item = &'e Expr>) -> Lowered {
        let mut inputs = Vec::new();
        for operand in operands {
            inputs.push(self.expr(operand)?);
        }
        Ok(self.add(op, inputs))
    }

    fn elementwise(&mut self, function: ElementFn, vector: &Expr, scalars: &[&Expr]) -> Lowered {
        let mut operands = vec![vector];
        let mut arguments = Vec::new();
        for scalar in scalars {
            if let Some(value) = scalar.constant() {
                arguments.push(Argument::Constant(Number::new(value)));
            } else {
                arguments.push(Argument::Input(operands.len()));
                operands.push(scalar);
            }
        }
        self.operation(Op::Elementwise(vec![Transform { function, arguments }]), operands)
    }

    fn binary(&mut self, binary: &Binary) -> Lowered {
        let Binary { op, lhs, rhs, matching, .. } = binary;
        if rhs.is_scalar() {
            return self.elementwise(ElementFn::ScalarRight(*op), lhs, &[rhs]);
        }
        if lhs.is_scalar() {
            return self.elementwise(ElementFn::ScalarLeft(*op), rhs, &[lhs]);
        }
        if let BinaryOp::Set(op) = op {
            return self.operation(Op::Set(*op, matching.labels.clone()), [lhs, rhs]);
        }
        let missing_left = if is_ratio(binary) { MissingLeft::NoErrorSeries } else { MissingLeft::NoData };
        self.operation(Op::Join(Join { op: *op, matching: matching.clone(), missing_left }), [lhs, rhs])
    }

    fn aggregate(&mut self, aggregate: &Aggregate) -> Lowered {
        let Aggregate { op, grouping, parameter, expr } = aggregate;
        let reduce = |reducer| Op::Aggregate(reducer, grouping.clone());
        let op = match op {
            AggregateOp::Sum => reduce(Reducer::Sum),
            AggregateOp::Avg => reduce(Reducer::Avg),
            AggregateOp::Min => reduce(Reducer::Min),
            AggregateOp::Max => reduce(Reducer::Max),
            AggregateOp::Count => reduce(Reducer::Count),
            AggregateOp::Group => reduce(Reducer::Group),
            AggregateOp::Stddev => reduce(Reducer::Stddev),
            AggregateOp::Stdvar => reduce(Reducer::Stdvar),
            AggregateOp::Quantile => reduce(Reducer::Quantile),
            AggregateOp::Topk => Op::Rank(Choice::ByValue(SortOrder::Descending), grouping.clone()),
            AggregateOp::Bottomk => Op::Rank(Choice::ByValue(SortOrder::Ascending), grouping.clone()),
            AggregateOp::CountValues => return self.count_values(aggregate),
            AggregateOp::Limitk => Op::Rank(Choice::First, grouping.clone()),
            AggregateOp::LimitRatio => Op::Sample,
        };
        self.operation(op, [expr].into_iter().chain(parameter))
    }

    fn count_values(&mut self, aggregate: &Aggregate) -> Lowered {
        let label = aggregate.parameter.as_ref().and_then(Expr::as_string).unwrap_or("");
        if label.is_empty() {
            return Ok(self.fail("invalid label name \"\""));
        }
        let input = self.expr(&aggregate.expr)?;
        // The result's labels are found by evaluating the input in advance, which is impossible inside a cycle.
        if self.depends_on_cycle(input) {
            return Err(Stepwise);
        }
        Ok(self.add(Op::CountValues(label.to_owned(), aggregate.grouping.clone()), vec![input]))
    }

    fn call(&mut self, call: &Expr, function: &Function, arguments: &Arguments<'_>) -> Lowered {
        let Arguments { main, scalars, strings } = arguments;
        let Some(main) = *main else { return self.call_without_series(function, scalars) };
        match function.kind {
            FunctionKind::Range(function) => self.over_window(function, main, scalars),
            FunctionKind::AbsentOverTime => {
                // `present_over_time` would drop the names, and fail on series that differ in nothing else.
                let present = self.over_window(RangeFn::Last, main, &[])?;
                Ok(self.add(Op::Absent(absent_labels(main)), vec![present]))
            }
            FunctionKind::Absent => self.operation(Op::Absent(absent_labels(main)), [main]),
            FunctionKind::Math(function) => self.elementwise(ElementFn::Math(function), main, scalars),
            FunctionKind::Date(function) => self.elementwise(ElementFn::Date(function), main, &[]),
            FunctionKind::Sort(_) => self.elementwise(ElementFn::OnlyFloats, main, &[]),
            FunctionKind::SortByLabel(_) => self.expr(main),
            FunctionKind::Timestamp if main.as_selector().is_some() && !main.is_smoothed() => {
                self.read(main, Reading::LatestTime, &[])
            }
            FunctionKind::Timestamp => self.operation(Op::StepTime, [main]),
            FunctionKind::Scalar => self.operation(Op::OnlyElement, [main]),
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => {
                let operands = [main].into_iter().chain(scalars.iter().copied());
                self.needing(BucketNeed::Buckets, |lowering| lowering.operation(Op::Histogram, operands))
            }
            FunctionKind::HistogramQuantiles => self.expr(&call.spelled_out()),
            FunctionKind::NativeHistogram(function) => {
                let need = match function {
                    HistogramFn::Avg | HistogramFn::Count | HistogramFn::Sum => BucketNeed::OnlyTotals,
                    HistogramFn::Stddev | HistogramFn::Stdvar => BucketNeed::Buckets,
                };
                self.needing(need, |lowering| lowering.elementwise(ElementFn::OfHistogram(function), main, &[]))
            }
            FunctionKind::Info => self.info(&call.spelled_out()),
            FunctionKind::StartTimestamp => Ok(self.add(Op::Nothing, Vec::new())),
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => match relabelling(function, strings) {
                Ok(relabelling) => self.operation(Op::Relabel(relabelling), [main]),
                Err(message) => Ok(self.fail(message)),
            },
            FunctionKind::Slo(_)
            | FunctionKind::FirstOf(_)
            | FunctionKind::Pi
            | FunctionKind::Query(_)
            | FunctionKind::Time
            | FunctionKind::Vector => Ok(self.unsupported(function.name)),
        }
    }

    fn call_without_series(&mut self, function: &Function, scalars: &[&Expr]) -> Lowered {
        match (function.kind, scalars) {
            (FunctionKind::Vector, [scalar]) => self.expr(scalar),
            (FunctionKind::Pi, _) => Ok(self.constant(std::f64::consts::PI)),
            (FunctionKind::Time, _) => Ok(self.add(Op::Time, Vec::new())),
            (FunctionKind::FirstOf(order), [one, other]) => self.elementwise(ElementFn::FirstOf(order), one, &[other]),
            (FunctionKind::Query(function), _) => self.of_query(function),
            (FunctionKind::Date(function), _) => {
                let time = self.add(Op::Time, Vec::new());
                let transform = Transform { function: ElementFn::Date(function), arguments: Vec::new() };
                Ok(self.add(Op::Elementwise(vec![transform]), vec![time]))
            }
            _ => Ok(self.unsupported(function.name)),
        }
    }

    /// A rule is an instant query at each of its steps.
    fn of_query(&mut self, function: QueryFn) -> Lowered {
        let span = self.plan.clock.query_span();
        Ok(match (function, self.plan.clock) {
            (QueryFn::Range, _) => self.constant((span.end - span.start).seconds()),
            (QueryFn::Step, _) => self.constant(span.step.seconds()),
            (QueryFn::Start | QueryFn::End, Clock::Following(_)) if self.margin.is_some() => return Err(Stepwise),
            (QueryFn::Start | QueryFn::End, Clock::Following(_)) => self.add(Op::Time, Vec::new()),
            (QueryFn::Start, Clock::Stopped(..)) => self.constant(span.start.seconds()),
            (QueryFn::End, Clock::Stopped(..)) => self.constant(span.end.seconds()),
        })
    }

    /// Lowers `info`. `call` must come from `Expr::spelled_out`.
    fn info(&mut self, call: &Expr) -> Lowered {
        let (ExprKind::Call(_, arguments), Some(filter)) = (call.kind(), call.info_filter()) else {
            return Ok(self.unsupported("info"));
        };
        let vector = self.expr(&arguments[0])?;
        let infos = self.read(&arguments[1], Reading::Latest, &[])?;
        let times = self.read(&arguments[1], Reading::NamedLatestTime, &[])?;
        // The result's labels are found by evaluating the inputs in advance, which is impossible inside a cycle.
        if self.depends_on_cycle(vector) || self.depends_on_cycle(infos) {
            return Err(Stepwise);
        }
        Ok(self.add(Op::Info(filter.clone()), vec![vector, infos, times]))
    }

    fn over_window(&mut self, function: RangeFn, window: &Expr, scalars: &[&Expr]) -> Lowered {
        let edges = if let ExprKind::Range(range) = window.kind() { range.edges } else { Edges::Plain };
        self.read(window, Reading::Function(function, edges), scalars)
    }

    fn unsupported(&mut self, name: &str) -> LogicalId {
        self.fail(format!("`{name}` is not supported here"))
    }
}

fn absent_labels(argument: &Expr) -> Labels {
    argument.as_selector().map(Selector::pinned_labels).unwrap_or_default()
}

fn relabelling(function: &Function, strings: &[&str]) -> Result<Relabelling, String> {
    let invalid = |what: &str| format!("invalid {what} in {}()", function.name);
    match (function.kind, strings) {
        (_, ["", ..]) => Err(invalid("destination label name")),
        (FunctionKind::LabelReplace, &[target, replacement, source, regex]) => Ok(Relabelling::Replace {
            target: target.to_owned(),
            replacement: replacement.to_owned(),
            source: source.to_owned(),
            pattern: Pattern::new(regex, Anchoring::Whole)
                .map_err(|_| format!("{}: {regex}", invalid("regular expression")))?,
        }),
        (_, &[target, separator, ref sources @ ..]) if !sources.contains(&"") => Ok(Relabelling::Join {
            target: target.to_owned(),
            separator: separator.to_owned(),
            sources: sources.iter().map(|source| (*source).to_owned()).collect(),
        }),
        _ => Err(invalid("source label name")),
    }
}
