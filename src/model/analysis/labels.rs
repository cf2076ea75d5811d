//! Which labels the elements of an expression can have.

use super::facts::Facts;
use super::possible_labels::{PossibleLabels, Presence};
use super::templates::{CopiedLabel, fixed_text};
use crate::base::labels::{
    ALERT_NAME, ALERT_STATE, ALERTS, ALERTS_FOR_STATE, BUCKET_BOUND, Labels, METRIC_NAME, MatchOp,
};
use crate::syntax::promql::{
    Aggregate, Binary, BinaryOp, Cardinality, Expr, ExprKind, Function, FunctionKind, Grouping, Matching,
    RangeSelector, Selector, SetOp, Subquery, ValueType,
};

/// The argument of a call whose elements the result is made from.
pub fn vector_argument(arguments: &[Expr]) -> Option<&Expr> {
    arguments.iter().find(|argument| matches!(argument.value_type, ValueType::Vector | ValueType::Matrix))
}

/// Whether this very node groups, matches or relabels by the metric name.
pub fn uses_metric_name(node: &Expr) -> bool {
    match node.kind() {
        ExprKind::Call(_, arguments) => arguments.iter().any(|argument| argument.as_string() == Some(METRIC_NAME)),
        ExprKind::Aggregate(aggregate) => aggregate.grouping.keeps(METRIC_NAME),
        ExprKind::Binary(binary) => binary.matching.uses_metric_name(),
        ExprKind::Number(_)
        | ExprKind::String(_)
        | ExprKind::Instant(..)
        | ExprKind::Range(_)
        | ExprKind::Subquery(_)
        | ExprKind::Paren(_)
        | ExprKind::Negate(_) => false,
    }
}

/// Which of an expression's elements are meant.
#[derive(Clone, Copy)]
enum Among {
    Real,
    All,
}

impl Facts<'_> {
    /// The labels of the elements that can be true.
    pub fn labels(&self, expr: &Expr) -> PossibleLabels {
        self.labels_among(expr, Among::Real)
    }

    /// The labels of any element. A placeholder, which can be false, has those of an operator's other side.
    pub fn labels_with_placeholders(&self, expr: &Expr) -> PossibleLabels {
        self.labels_among(expr, Among::All)
    }

    /// The labels of the series that this recording rule writes, or says are false.
    pub fn recorded_labels(&self) -> PossibleLabels {
        self.recorded_labels_among(Among::All)
    }

    /// The labels with which Prometheus sends one of this rule's alerts.
    pub fn alert_labels(&self, alert: &str, external: &Labels) -> PossibleLabels {
        let rule = self.rule();
        let mut of_element = self.labels(&rule.expr.written).without_name();
        if alert != &*rule.name {
            // Telemetry that is missing altogether has no labels.
            of_element = self.labels_with_placeholders(&rule.expr.written).without_name().either(PossibleLabels::NONE);
        }
        let mut labels = of_element.clone();
        for label in rule.labels_of(alert) {
            let presence = match (fixed_text(&label), CopiedLabel::of(&label)) {
                (Some(text), _) => Presence::of_value(text),
                (None, Some(copied)) if !copied.is_bare() => Presence::Present,
                (None, Some(copied)) if copied.source != METRIC_NAME => of_element.get(copied.source).clone(),
                (None, Some(_) | None) => Presence::Possible,
            };
            labels = labels.with(&label.name, presence);
        }
        labels = labels.with(ALERT_NAME, Presence::of_value(alert));
        for (name, value) in external.iter() {
            match labels.get(name) {
                Presence::Absent => labels = labels.with(name, Presence::of_value(value)),
                Presence::Possible | Presence::Expected => labels = labels.with(name, Presence::Present),
                Presence::Present | Presence::Is(_) => {}
            }
        }
        labels
    }

    fn labels_among(&self, expr: &Expr, among: Among) -> PossibleLabels {
        if expr.is_scalar() {
            return PossibleLabels::NONE;
        }
        let known = match among {
            Among::Real => &self.known_labels,
            Among::All => &self.known_labels_with_placeholders,
        };
        known.get(expr, || match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) => PossibleLabels::NONE,
            ExprKind::Instant(selector, _) | ExprKind::Range(RangeSelector { selector, .. }) => {
                self.selector_labels(selector, among)
            }
            ExprKind::Subquery(Subquery { expr, .. }) | ExprKind::Paren(expr) => self.labels_among(expr, among),
            ExprKind::Negate(inner) => self.labels_among(inner, among).without_name(),
            ExprKind::Binary(binary) => self.binary_labels(binary, among),
            ExprKind::Aggregate(aggregate) => self.aggregate_labels(aggregate, among),
            ExprKind::Call(function, arguments) => self.call_labels(expr, function, arguments, among),
        })
    }

    fn recorded_labels_among(&self, among: Among) -> PossibleLabels {
        let mut labels = match among {
            Among::Real => self.once(|it| &it.labels, Self::labels).clone(),
            Among::All => self.once(|it| &it.labels_with_placeholders, Self::labels_with_placeholders).clone(),
        };
        for label in &self.rule().labels {
            labels = labels.with(&label.name, Presence::of_value(&label.text));
        }
        labels.with(METRIC_NAME, Presence::of_value(&self.rule().name))
    }

    fn selector_labels(&self, selector: &Selector, among: Among) -> PossibleLabels {
        let recorded = self.sole_writers(selector).into_iter().map(|writer| writer.recorded_labels_among(among));
        let mut labels = recorded.reduce(PossibleLabels::either).unwrap_or(PossibleLabels::ANY);
        if selector.accepts_name(ALERTS) {
            labels = labels.with(ALERT_NAME, Presence::Possible).with(ALERT_STATE, Presence::Possible);
        } else if selector.accepts_name(ALERTS_FOR_STATE) {
            labels = labels.with(ALERT_NAME, Presence::Possible);
        }
        for matcher in &selector.0 {
            if matcher.op == MatchOp::Equal {
                labels = labels.with(&matcher.name, Presence::of_value(&matcher.value));
            } else if !matcher.accepts("") && *labels.get(&matcher.name) < Presence::Present {
                labels = labels.with(&matcher.name, Presence::Present);
            }
        }
        labels
    }

    fn binary_labels(&self, binary: &Binary, among: Among) -> PossibleLabels {
        let Matching { labels: matching, cardinality } = &binary.matching;
        let (many, one) = binary.many_and_one();
        let mut own = self.labels_among(binary.beside_scalar().unwrap_or(many), among);
        if !binary.op.keeps_name() {
            own = own.without_name();
        }
        if binary.beside_scalar().is_some() {
            return own;
        }
        let other = || self.labels_among(one, among);
        // What only the right side has gets a placeholder.
        let with_unmatched = |own: PossibleLabels| match among {
            Among::Real => own,
            Among::All => {
                let name = own.get(METRIC_NAME).clone();
                own.either(other().grouped(matching)).with(METRIC_NAME, name)
            }
        };
        match (binary.op, cardinality, matching) {
            (BinaryOp::Set(SetOp::Or), ..) => own.either(other()),
            (BinaryOp::Set(SetOp::And), ..) if *matching == Grouping::default() => with_unmatched(own),
            (BinaryOp::Set(SetOp::And | SetOp::Unless), ..) => own,
            (_, Cardinality::OneToOne, Grouping::By(_)) => with_unmatched(own.grouped(matching)),
            (_, Cardinality::OneToOne, Grouping::Without(ignored)) => {
                with_unmatched(ignored.iter().fold(own, |labels, name| labels.with(name, Presence::Absent)))
            }
            (_, Cardinality::ManyToOne(copied) | Cardinality::OneToMany(copied), _) => {
                let partner = match among {
                    Among::Real => other(),
                    Among::All => other().either(PossibleLabels::NONE),
                };
                copied.iter().fold(own, |labels, name| labels.with(name, partner.get(name).clone()))
            }
        }
    }

    fn aggregate_labels(
        &self,
        Aggregate { op, grouping, parameter, expr }: &Aggregate,
        among: Among,
    ) -> PossibleLabels {
        let members = self.labels_among(expr, among);
        if op.selects() {
            return members;
        }
        match (parameter.as_ref().and_then(Expr::as_string), grouping) {
            (Some(counted), Grouping::By(_)) => members.grouped(grouping).with(counted, Presence::Present),
            (Some(counted), Grouping::Without(_)) => members.with(counted, Presence::Present).grouped(grouping),
            (None, _) => members.grouped(grouping),
        }
    }

    fn call_labels(&self, call: &Expr, function: &Function, arguments: &[Expr], among: Among) -> PossibleLabels {
        let Some(input) = vector_argument(arguments) else { return PossibleLabels::NONE };
        let of_input = || self.labels_among(input, among);
        match function.kind {
            FunctionKind::Slo(_) => {
                self.lowered(call).map_or(PossibleLabels::ANY, |plain| self.labels_among(&plain, among))
            }
            FunctionKind::Absent | FunctionKind::AbsentOverTime => {
                let pinned = input.unparenthesized().as_selector().map(Selector::pinned_labels).unwrap_or_default();
                pinned.iter().fold(PossibleLabels::NONE, |all, (name, value)| all.with(name, Presence::of_value(value)))
            }
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                let target = arguments.get(1).and_then(Expr::as_string).unwrap_or_default();
                of_input().with(target, Presence::Possible)
            }
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => {
                of_input().with(BUCKET_BOUND, Presence::Absent).without_name()
            }
            FunctionKind::Sort(_) | FunctionKind::SortByLabel(_) => of_input(),
            FunctionKind::Range(function) if function.keeps_name() => of_input(),
            FunctionKind::Range(_)
            | FunctionKind::Math(_)
            | FunctionKind::Date(_)
            | FunctionKind::Timestamp
            | FunctionKind::StartTimestamp
            | FunctionKind::NativeHistogram(_) => of_input().without_name(),
            FunctionKind::HistogramQuantiles => PossibleLabels::ANY.without_name(),
            FunctionKind::Info => PossibleLabels::ANY.with(METRIC_NAME, of_input().get(METRIC_NAME).clone()),
            FunctionKind::FirstOf(_)
            | FunctionKind::Pi
            | FunctionKind::Query(_)
            | FunctionKind::Scalar
            | FunctionKind::Time
            | FunctionKind::Vector => PossibleLabels::NONE,
        }
    }
}
