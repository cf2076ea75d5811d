//! Says which series are counters. Samples carry no type, so the rules and the names have to tell.

use crate::base::labels::is_named_as_counter;
use crate::model::analysis::Analysis;
use crate::model::rules::{Counting, Rule};
use crate::model::series::Series;
use crate::syntax::promql::{Arithmetic, BinaryOp, Comparison, Expr, ExprKind, FunctionKind, RangeFn, Selector};

#[derive(Default)]
pub struct Counters {
    /// What the rules take a rate of.
    counted: Vec<Selector>,
    /// What they divide by, or fear to be too low. Many such gauges are named like counters, as `nodes_total` is.
    amounts: Vec<Selector>,
}

impl Counters {
    pub fn of(rules: &Analysis<'_>) -> Self {
        let mut counters = Self::default();
        let expressions = rules.ids().map(|id| rules.rule(id)).flat_map(Rule::expressions);
        for expr in expressions.map(|expression| expression.as_written(Counting::Extrapolated)) {
            for node in expr.descendants() {
                counters.note(node);
            }
        }
        counters
    }

    fn note(&mut self, node: &Expr) {
        use RangeFn::{Increase, Irate, Rate, Resets};
        match node.kind() {
            ExprKind::Call(function, arguments) => {
                if matches!(function.kind, FunctionKind::Range(Rate | Increase | Irate | Resets)) {
                    self.counted.extend(arguments.iter().flat_map(Expr::selectors).cloned());
                }
            }
            ExprKind::Binary(binary) => match binary.op {
                BinaryOp::Arithmetic(Arithmetic::Div) => self.amounts.extend(binary.rhs.selectors().cloned()),
                BinaryOp::Filter(Comparison::Greater | Comparison::GreaterOrEqual) => {
                    self.amounts.extend(binary.rhs.selectors().cloned());
                }
                BinaryOp::Filter(_) => self.amounts.extend(node.selectors().cloned()),
                _ => {}
            },
            _ => {}
        }
    }

    pub fn include(&self, series: &Series) -> bool {
        let reads = |selectors: &[Selector]| selectors.iter().any(|selector| selector.matches(&series.labels));
        let name = series.labels.metric_name();
        // `_count` alone is as often a gauge's name.
        let is_named_so = is_named_as_counter(name) && !name.ends_with("_count");
        reads(&self.counted) || (is_named_so && !reads(&self.amounts))
    }
}
