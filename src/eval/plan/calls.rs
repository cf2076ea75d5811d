//! Plans function calls.

use super::{Key, Planned, Planner, shared};
use crate::eval::ops::elementwise::Elementwise;
use crate::eval::ops::histogram::Histogram;
use crate::eval::ops::scalar::{Absent, OnlyElement, StepTime};
use crate::eval::ops::select::Reading;
use crate::labels::{Anchoring, Labels, Pattern};
use crate::promql::{Edges, Expr, ExprKind, Function, FunctionKind, RangeFn, ValueType};

impl Planner<'_> {
    pub(super) fn call(&mut self, function: &Function, arguments: &[Expr]) -> Planned {
        let of_type =
            |wanted| arguments.iter().filter(move |argument| argument.value_type == wanted).map(Expr::unparenthesized);
        let (vector, window) = (of_type(ValueType::Vector).next(), of_type(ValueType::Matrix).next());
        let strings: Vec<_> = arguments.iter().filter_map(Expr::as_string).collect();
        let key = Key::Call(function.kind, strings.iter().map(|text| (*text).to_owned()).collect());
        if let (FunctionKind::Timestamp, Some(selector)) =
            (function.kind, vector.filter(|vector| vector.as_selector().is_some()))
        {
            let times = self.leaf(selector, Reading::LatestTime, None)?;
            return Ok(self.distinct(times));
        }
        // The vector comes first, and then the scalars.
        let mut inputs: Vec<_> = vector
            .into_iter()
            .chain(of_type(ValueType::Scalar))
            .map(|input| self.expr(input))
            .collect::<Result<_, _>>()?;
        Ok(match (function.kind, window) {
            (FunctionKind::Range(function), Some(window)) => {
                let values = self.window(function, window, inputs.pop())?;
                self.distinct(values)
            }
            (FunctionKind::AbsentOverTime, Some(window)) => {
                let present = self.window(RangeFn::Present, window, None)?;
                self.absent(vec![present], Some(window))
            }
            (FunctionKind::Absent, _) => self.absent(inputs, vector),
            (FunctionKind::Math(function), _) => self.elementwise(Elementwise::Math(function), inputs),
            (FunctionKind::Date(function), _) => {
                let input = inputs.pop().unwrap_or_else(|| self.time());
                self.elementwise(Elementwise::Date(function), vec![input])
            }
            (FunctionKind::Sort(_) | FunctionKind::Vector, _) => inputs[0],
            (FunctionKind::Pi, _) => self.constant(std::f64::consts::PI),
            (FunctionKind::Time, _) => self.time(),
            (FunctionKind::Timestamp, _) => self.mapped(key, inputs, StepTime, Labels::without_name),
            (FunctionKind::Scalar, _) => self.single(key, inputs, OnlyElement, Labels::default()),
            (FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction, _) => {
                let shape = self.shape(inputs[0]);
                let id = self.node(key, inputs, |_| shared(Histogram::new(&shape)));
                self.distinct(id)
            }
            (FunctionKind::NativeHistogram, _) => self.nothing(None),
            (FunctionKind::LabelReplace | FunctionKind::LabelJoin, _) => match relabelling(function, &strings) {
                Ok(relabel) => self.relabel(key, inputs[0], relabel),
                Err(message) => self.nothing(Some(message)),
            },
            _ => self.unsupported(function.name),
        })
    }

    fn time(&mut self) -> super::NodeId {
        self.single(Key::Call(FunctionKind::Time, Vec::new()), Vec::new(), StepTime, Labels::default())
    }

    fn absent(&mut self, inputs: Vec<super::NodeId>, argument: Option<&Expr>) -> super::NodeId {
        let labels = Absent::labels(argument.and_then(Expr::as_selector));
        self.single(Key::Absent(labels.clone()), inputs, Absent, labels)
    }

    fn window(&mut self, function: RangeFn, window: &Expr, parameter: Option<super::NodeId>) -> Planned {
        match window.kind() {
            ExprKind::Range(range) if range.edges == Edges::Smoothed => Ok(self.unsupported("smoothed")),
            ExprKind::Range(range) => self.leaf(window, Reading::Function(function, range.edges), parameter),
            _ => self.leaf(window, Reading::Function(function, Edges::Plain), parameter),
        }
    }
}

type Relabel<'a> = Box<dyn Fn(&Labels) -> Labels + 'a>;

fn relabelling<'a>(function: &Function, strings: &'a [&str]) -> Result<Relabel<'a>, String> {
    let invalid = |what: &str| format!("invalid {what} in {}()", function.name);
    match (function.kind, strings) {
        (_, ["", ..]) => Err(invalid("destination label name")),
        (FunctionKind::LabelReplace, [target, replacement, source, regex]) => {
            let pattern = Pattern::new(regex, Anchoring::Whole)
                .map_err(|_| format!("{}: {regex}", invalid("regular expression")))?;
            Ok(Box::new(move |labels| {
                labels.with(pattern.expand(labels.value(source), replacement).map(|value| (target, value)))
            }))
        }
        (_, [target, separator, sources @ ..]) if !sources.contains(&"") => Ok(Box::new(move |labels| {
            labels
                .with([(target, sources.iter().map(|source| labels.value(source)).collect::<Vec<_>>().join(separator))])
        })),
        _ => Err(invalid("source label name")),
    }
}
