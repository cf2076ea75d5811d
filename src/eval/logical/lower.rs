//! Turns a syntax tree into operations.

use super::graph::{LogicalId, Op, OutputId, Relabelling, SubqueryScan};
use super::leaves::Leaf;
use super::lowering::{Lowered, Lowering, Stepwise};
use crate::analysis::is_ratio;
use crate::eval::ops::aggregate::Reducer;
use crate::eval::ops::arithmetic::{Join, MissingLeft};
use crate::eval::ops::elementwise::{Argument, ElementFn, Number, Transform};
use crate::eval::ops::select::Reading;
use crate::eval::settings::Precision;
use crate::labels::{Anchoring, Labels, Pattern};
use crate::promql::{
    Aggregate, AggregateOp, Binary, BinaryOp, Edges, Expr, ExprKind, Function, FunctionKind, RangeFn, Selector,
    SortOrder, ValueType, recurse,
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

    /// The same, where the values are only reported, and so need be no more exact than the settings ask.
    pub fn shown_output(&mut self, expr: &Expr) -> Result<OutputId, Stepwise> {
        let output = self.output(expr)?;
        match self.plan.settings.precision {
            Precision::Exact => {}
            Precision::Near => self.plan.shown.push(output),
        }
        Ok(output)
    }

    /// An output with the given labels set, as a recording rule does.
    pub fn recorded_output(&mut self, expr: &Expr, labels: Vec<(String, String)>) -> Result<OutputId, Stepwise> {
        let input = self.result(expr)?;
        let id = self.add(Op::Relabel(Relabelling::Set(labels)), vec![input]);
        Ok(self.plan.graph.outputs.push(id))
    }

    /// Adds a range selector or a subquery whose samples will be read as they are.
    pub(in crate::eval) fn matrix_output(&mut self, expr: &Expr) -> Result<OutputId, Stepwise> {
        let id = self.read(expr.unparenthesized(), Reading::Latest, None)?;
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
        if let Some((_, id)) = self.lowered.get(&expr.address()) {
            return Ok(*id);
        }
        let id = recurse(|| match expr.kind() {
            ExprKind::Paren(inner) => self.expr(inner),
            ExprKind::Instant(..) => self.read(expr, Reading::Latest, None),
            ExprKind::Negate(inner) => self.elementwise(ElementFn::Negate, inner, &[]),
            ExprKind::Binary(binary) => self.binary(binary),
            ExprKind::Aggregate(aggregate) => self.aggregate(aggregate),
            ExprKind::Call(function, arguments) => self.call(function, &Arguments::of(arguments)),
            ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Range(_) | ExprKind::Subquery(_) => {
                Ok(self.fail(format!("{} cannot be evaluated here", expr.value_type)))
            }
        })?;
        self.lowered.insert(expr.address(), (expr.clone(), id));
        Ok(id)
    }

    /// `parameter` is the scalar argument of a function over the window.
    fn read(&mut self, expr: &Expr, reading: Reading, parameter: Option<LogicalId>) -> Lowered {
        let inputs = Vec::from_iter(parameter);
        Ok(match self.leaf(expr)? {
            Leaf::Selector(scan) => {
                let id = self.add(Op::Select(scan, reading), inputs);
                self.plan.graph.nodes[id].is_looped |= expr.as_selector().is_some_and(|it| self.reads_cycle(it));
                id
            }
            Leaf::Subquery { expr, placement, step, margin } => {
                let inner = Lowering { margin, ..Lowering::new(self.plan, self.reader) }.expr(expr)?;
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
        let Binary { op, lhs, rhs, matching } = binary;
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
            AggregateOp::Topk => Op::Rank(SortOrder::Descending, grouping.clone()),
            AggregateOp::Bottomk => Op::Rank(SortOrder::Ascending, grouping.clone()),
            AggregateOp::CountValues => return self.count_values(aggregate),
            AggregateOp::Limitk | AggregateOp::LimitRatio => return Ok(self.unsupported(op.name())),
        };
        self.operation(op, [expr].into_iter().chain(parameter))
    }

    fn count_values(&mut self, aggregate: &Aggregate) -> Lowered {
        let label = aggregate.parameter.as_ref().and_then(Expr::as_string).unwrap_or("");
        if label.is_empty() {
            return Ok(self.fail("invalid label name \"\""));
        }
        let input = self.expr(&aggregate.expr)?;
        // Its labels are found by evaluating the input beforehand.
        if self.is_looped(input) {
            return Err(Stepwise);
        }
        Ok(self.add(Op::CountValues(label.to_owned(), aggregate.grouping.clone()), vec![input]))
    }

    fn call(&mut self, function: &Function, arguments: &Arguments<'_>) -> Lowered {
        let Arguments { main, scalars, strings } = arguments;
        let Some(main) = *main else { return self.call_without_series(function, scalars) };
        match function.kind {
            FunctionKind::Range(function) => self.over_window(function, main, scalars.first().copied()),
            FunctionKind::AbsentOverTime => {
                let present = self.over_window(RangeFn::Present, main, None)?;
                Ok(self.add(Op::Absent(absent_labels(main)), vec![present]))
            }
            FunctionKind::Absent => self.operation(Op::Absent(absent_labels(main)), [main]),
            FunctionKind::Math(function) => self.elementwise(ElementFn::Math(function), main, scalars),
            FunctionKind::Date(function) => self.elementwise(ElementFn::Date(function), main, &[]),
            FunctionKind::Sort(_) => self.expr(main),
            FunctionKind::Timestamp if main.as_selector().is_some() => self.read(main, Reading::LatestTime, None),
            FunctionKind::Timestamp => self.operation(Op::StepTime, [main]),
            FunctionKind::Scalar => self.operation(Op::OnlyElement, [main]),
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => {
                self.operation(Op::Histogram, [main].into_iter().chain(scalars.iter().copied()))
            }
            FunctionKind::NativeHistogram => Ok(self.add(Op::Nothing, Vec::new())),
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => match relabelling(function, strings) {
                Ok(relabelling) => self.operation(Op::Relabel(relabelling), [main]),
                Err(message) => Ok(self.fail(message)),
            },
            FunctionKind::Slo(_)
            | FunctionKind::Experimental
            | FunctionKind::Pi
            | FunctionKind::Time
            | FunctionKind::Vector => Ok(self.unsupported(function.name)),
        }
    }

    fn call_without_series(&mut self, function: &Function, scalars: &[&Expr]) -> Lowered {
        match (function.kind, scalars) {
            (FunctionKind::Vector, [scalar]) => self.expr(scalar),
            (FunctionKind::Pi, _) => Ok(self.constant(std::f64::consts::PI)),
            (FunctionKind::Time, _) => Ok(self.add(Op::Time, Vec::new())),
            (FunctionKind::Date(function), _) => {
                let time = self.add(Op::Time, Vec::new());
                let transform = Transform { function: ElementFn::Date(function), arguments: Vec::new() };
                Ok(self.add(Op::Elementwise(vec![transform]), vec![time]))
            }
            _ => Ok(self.unsupported(function.name)),
        }
    }

    fn over_window(&mut self, function: RangeFn, window: &Expr, parameter: Option<&Expr>) -> Lowered {
        let edges = if let ExprKind::Range(range) = window.kind() { range.edges } else { Edges::Plain };
        if edges == Edges::Smoothed {
            return Ok(self.unsupported("smoothed"));
        }
        let parameter = parameter.map(|parameter| self.expr(parameter)).transpose()?;
        self.read(window, Reading::Function(function, edges), parameter)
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
