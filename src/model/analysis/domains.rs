//! For which label sets the evaluator gives an expression an element.

use super::answer::Answer;
use super::facts::Facts;
use super::label_sets::{Domain, LabelSets, Term};
use super::labels::vector_argument;
use crate::base::labels::{Labels, METRIC_NAME, Matcher};
use crate::syntax::promql::{
    Aggregate, AggregateOp, Binary, BinaryOp, Cardinality, Expr, ExprKind, Function, FunctionKind, Grouping,
    RangeSelector, Selector, SetOp,
};

impl Facts<'_> {
    pub fn domain(&self, expr: &Expr) -> Domain {
        if expr.is_scalar() {
            return self.only(Labels::default());
        }
        self.known_domains.get(expr, || match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) => self.only(Labels::default()),
            ExprKind::Instant(selector, _) | ExprKind::Range(RangeSelector { selector, .. }) => {
                Domain::all_real(self.selected(selector))
            }
            // A subquery's result is stored as series, as a recording rule's is, and a series is no placeholder.
            ExprKind::Subquery(subquery) => Domain::all_real(self.domain(&subquery.expr).all),
            ExprKind::Paren(inner) | ExprKind::Negate(inner) => self.domain(inner),
            ExprKind::Binary(binary) => self.binary_domain(binary),
            ExprKind::Aggregate(Aggregate { op: AggregateOp::CountValues, .. }) => self.opaque(expr),
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => self.domain(&aggregate.expr),
            ExprKind::Aggregate(Aggregate { grouping, expr, .. }) => {
                self.domain(expr).map(|sets| self.analysis.terms.grouped(grouping, sets))
            }
            ExprKind::Call(function, arguments) => self.call_domain(expr, function, arguments),
        })
    }

    /// Whether an operator's matching pairs the same elements as matching on all labels would.
    pub fn matches_on_all_labels(&self, Binary { lhs, rhs, matching, .. }: &Binary) -> Answer {
        if matching.labels == Grouping::default() {
            return Answer::Yes;
        }
        let left = self.labels_with_placeholders(lhs);
        let are_alike = left.match_alike(&self.labels_with_placeholders(rhs), &Grouping::default(), &matching.labels);
        are_alike.and(Answer::yes_if(!matching.uses_metric_name()))
    }

    fn only(&self, labels: Labels) -> Domain {
        Domain::all_real(self.analysis.terms.single(Term::Only(labels)))
    }

    fn opaque(&self, expr: &Expr) -> Domain {
        Domain::all_real(self.analysis.terms.single(Term::Derived(expr.to_string(), Vec::new())))
    }

    fn selected(&self, selector: &Selector) -> LabelSets {
        let terms = &self.analysis.terms;
        let writers = self.sole_writers(selector);
        if writers.is_empty() {
            return terms.single(Term::Selected(Term::matchers(&selector.0)));
        }
        let mut selected = LabelSets::default();
        for writer in writers {
            let rule = writer.rule();
            let is_open = |matcher: &&Matcher| matcher.name != METRIC_NAME && rule.label(&matcher.name).is_none();
            let open_matchers = Term::matchers(selector.0.iter().filter(is_open));
            let mut sets = writer.once(|it| &it.domain, Self::domain).all.clone();
            if !open_matchers.is_empty() {
                sets = terms.single(Term::Narrowed(open_matchers, sets));
            }
            let labels = rule.label_pairs().into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
            selected = selected.union(&terms.labelled(labels.collect(), sets));
        }
        selected
    }

    fn binary_domain(&self, binary: &Binary) -> Domain {
        if let Some(vector) = binary.beside_scalar() {
            return self.domain(vector);
        }
        let terms = &self.analysis.terms;
        let matching = &binary.matching.labels;
        let (many, one) = binary.many_and_one();
        let own = self.domain(many);
        let other = self.domain(one);
        let matched = || terms.matched(&own.real, matching, &other.real);
        match (binary.op, &binary.matching.cardinality) {
            (BinaryOp::Set(SetOp::Or), _) => {
                Domain { all: own.all.union(&other.all), real: own.real.union(&other.real) }
            }
            (BinaryOp::Set(SetOp::Unless), _) => own,
            (BinaryOp::Set(SetOp::And), _) if *matching == Grouping::default() => {
                Domain { all: own.all.union(&other.all), real: matched() }
            }
            (BinaryOp::Set(SetOp::And), _) => Domain { all: own.all.clone(), real: matched() },
            (_, Cardinality::OneToOne) => {
                let own = own.map(|sets| terms.grouped(matching, sets));
                let other = other.map(|sets| terms.grouped(matching, sets));
                Domain { all: own.all.union(&other.all), real: terms.intersection(&own.real, &other.real) }
            }
            (_, Cardinality::ManyToOne(copied) | Cardinality::OneToMany(copied)) => {
                if copied.is_empty() {
                    return Domain { all: own.all.clone(), real: matched() };
                }
                let join = |own: &LabelSets, other: &LabelSets| {
                    terms.single(Term::Derived(format!("{matching:?} {copied:?}"), vec![own.clone(), other.clone()]))
                };
                // Only a real element on each side makes a real pair, but `all` has the unmatched ones too.
                let real = terms.single(Term::Derived("matched".to_owned(), vec![join(&own.real, &other.real)]));
                Domain { all: join(&own.all, &other.all), real }
            }
        }
    }

    fn call_domain(&self, call: &Expr, function: &Function, arguments: &[Expr]) -> Domain {
        let Some(input) = vector_argument(arguments) else { return self.only(Labels::default()) };
        let derived = |operation: String| {
            self.domain(input)
                .map(|sets| self.analysis.terms.single(Term::Derived(operation.clone(), vec![sets.clone()])))
        };
        match function.kind {
            FunctionKind::Slo(_) => self.lowered(call).map_or_else(|| self.opaque(call), |plain| self.domain(&plain)),
            FunctionKind::Absent | FunctionKind::AbsentOverTime => {
                self.only(input.unparenthesized().as_selector().map(Selector::pinned_labels).unwrap_or_default())
            }
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                let strings: Vec<_> = arguments.iter().filter_map(Expr::as_string).collect();
                if strings.contains(&METRIC_NAME) {
                    return self.opaque(call);
                }
                derived(format!("{} {strings:?}", function.name))
            }
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => derived("histogram".to_owned()),
            FunctionKind::Math(_)
            | FunctionKind::Date(_)
            | FunctionKind::Range(_)
            | FunctionKind::NativeHistogram(_)
            | FunctionKind::Sort(_)
            | FunctionKind::SortByLabel(_)
            | FunctionKind::Timestamp => self.domain(input),
            FunctionKind::HistogramQuantiles | FunctionKind::Info | FunctionKind::StartTimestamp => self.opaque(call),
            FunctionKind::FirstOf(_)
            | FunctionKind::Pi
            | FunctionKind::Query(_)
            | FunctionKind::Scalar
            | FunctionKind::Time
            | FunctionKind::Vector => self.only(Labels::default()),
        }
    }
}
