//! Which labels the elements of an expression have. The metric name is left aside.

use std::collections::{BTreeMap, BTreeSet};

use super::Scope;
use crate::labels::{METRIC_NAME, MatchOp};
use crate::promql::*;
use crate::rules::Slo;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Absent,
    Possible,
    /// Named in a `by`, so the author expects it.
    Expected,
    Present,
    Is(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    named: BTreeMap<String, Presence>,
    /// What holds for every other label.
    rest: Presence,
}

impl Presence {
    fn either(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            _ => self.min(other).clone().clamp(Self::Possible, Self::Present),
        }
    }

    fn of_value(value: &str) -> Self {
        if value.is_empty() { Self::Absent } else { Self::Is(value.to_owned()) }
    }

    /// Whether every element has the same value, or none.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Absent | Self::Is(_))
    }
}

impl Shape {
    const NO_LABELS: Self = Self { named: BTreeMap::new(), rest: Presence::Absent };
    const ANY_LABELS: Self = Self { named: BTreeMap::new(), rest: Presence::Possible };

    pub fn get(&self, name: &str) -> &Presence {
        self.named.get(name).unwrap_or(&self.rest)
    }

    /// Whether elements can have labels that the expression does not name.
    pub fn is_open(&self) -> bool {
        self.rest != Presence::Absent
    }

    pub fn named(&self) -> impl Iterator<Item = (&str, &Presence)> {
        self.named.iter().map(|(name, presence)| (name.as_str(), presence))
    }

    fn with(mut self, name: &str, presence: Presence) -> Self {
        if name != METRIC_NAME {
            self.named.insert(name.to_owned(), presence);
        }
        self
    }

    fn names_with<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a String> {
        self.named.keys().chain(other.named.keys()).collect()
    }

    fn either(self, other: Self) -> Self {
        let merged = |name: &String| (name.clone(), self.get(name).either(other.get(name)));
        Self { named: self.names_with(&other).into_iter().map(merged).collect(), rest: self.rest.either(&other.rest) }
    }

    /// A label, of those that `matching` compares, that keeps every element of this from matching one of `other`.
    pub fn conflict<'a>(&'a self, other: &'a Self, matching: &Grouping) -> Option<&'a str> {
        let differs = |name: &&String| match (self.get(name), other.get(name)) {
            (Presence::Is(one), Presence::Is(another)) => one != another,
            (Presence::Absent, presence) | (presence, Presence::Absent) => *presence >= Presence::Expected,
            _ => false,
        };
        self.named
            .keys()
            .chain(other.named.keys())
            .filter(differs)
            .find(|name| matching.keeps(name))
            .map(String::as_str)
    }

    fn grouped(self, grouping: &Grouping) -> Self {
        match grouping {
            Grouping::By(names) => names.iter().fold(Self::NO_LABELS, |kept, name| {
                let presence = self.get(name).clone();
                kept.with(name, if presence == Presence::Possible { Presence::Expected } else { presence })
            }),
            Grouping::Without(names) => names.iter().fold(self, |kept, name| kept.with(name, Presence::Absent)),
        }
    }

    pub fn of(expr: &Expr, scope: &Scope<'_>) -> Self {
        let of = |inner| Self::of(inner, scope);
        recurse(|| match expr.kind() {
            ExprKind::Number(_) | ExprKind::String(_) => Self::NO_LABELS,
            _ if expr.is_scalar() => Self::NO_LABELS,
            ExprKind::Instant(selector, _) | ExprKind::Range(RangeSelector { selector, .. }) => {
                Self::of_selector(selector, scope)
            }
            ExprKind::Subquery(Subquery { expr, .. }) | ExprKind::Paren(expr) | ExprKind::Negate(expr) => of(expr),
            ExprKind::Binary(binary) => Self::of_binary(binary, scope),
            ExprKind::Aggregate(aggregate) if aggregate.op.selects() => of(&aggregate.expr),
            ExprKind::Aggregate(Aggregate { grouping, parameter, expr, .. }) => {
                let counted = parameter.iter().filter_map(Expr::as_string);
                counted.fold(of(expr).grouped(grouping), |shape, name| shape.with(name, Presence::Present))
            }
            ExprKind::Call(function, arguments) => match Slo::called_by(&scope.rule().expr.slos, expr) {
                Some((slo, _)) => Self::of_selector(&slo.eligible, scope).grouped(&Grouping::By(slo.by.clone())),
                None => Self::of_call(function, arguments, scope),
            },
        })
    }

    fn of_selector(selector: &Selector, scope: &Scope<'_>) -> Self {
        let recorded = scope.follow(selector, |rule| {
            let shape = Self::of(&rule.expr.written, scope);
            rule.labels.iter().fold(shape, |shape, label| shape.with(&label.name, Presence::of_value(&label.text)))
        });
        let shape = recorded.into_iter().reduce(Self::either).unwrap_or(Self::ANY_LABELS);
        selector.0.iter().fold(shape, |shape, matcher| match matcher.op {
            MatchOp::Equal => shape.with(&matcher.name, Presence::of_value(&matcher.value)),
            _ if matcher.accepts("") || *shape.get(&matcher.name) >= Presence::Present => shape,
            _ => shape.with(&matcher.name, Presence::Present),
        })
    }

    fn of_binary(Binary { op, lhs, rhs, matching }: &Binary, scope: &Scope<'_>) -> Self {
        let of = |inner| Self::of(inner, scope);
        let joined = |many: Self, one: Self, extra: &[String]| {
            extra.iter().fold(many, |shape, name| shape.with(name, one.get(name).clone()))
        };
        match (op, &matching.cardinality) {
            _ if lhs.is_scalar() => of(rhs),
            _ if rhs.is_scalar() => of(lhs),
            (BinaryOp::Set(SetOp::Or), _) => of(lhs).either(of(rhs)),
            (BinaryOp::Set(_), _) => of(lhs),
            (_, Cardinality::ManyToOne(extra)) => joined(of(lhs), of(rhs), extra),
            (_, Cardinality::OneToMany(extra)) => joined(of(rhs), of(lhs), extra),
            (_, Cardinality::OneToOne) => of(lhs).grouped(&matching.labels),
        }
    }

    fn of_call(function: &Function, arguments: &[Expr], scope: &Scope<'_>) -> Self {
        let Some(input) = arguments.iter().find(|argument| !argument.is_scalar()) else { return Self::NO_LABELS };
        match function.kind {
            FunctionKind::Absent | FunctionKind::AbsentOverTime => {
                let matchers = input.unparenthesized().as_selector().map_or(&[][..], |selector| &selector.0);
                let is_alone = |name| matchers.iter().filter(|matcher| matcher.name == name).count() == 1;
                matchers.iter().filter(|matcher| matcher.op == MatchOp::Equal).fold(
                    Self::NO_LABELS,
                    |shape, matcher| {
                        let known = is_alone(matcher.name.as_str()).then(|| Presence::of_value(&matcher.value));
                        shape.with(&matcher.name, known.unwrap_or(Presence::Possible))
                    },
                )
            }
            FunctionKind::LabelReplace | FunctionKind::LabelJoin => {
                let target = arguments.get(1).and_then(Expr::as_string).unwrap_or(METRIC_NAME);
                Self::of(input, scope).with(target, Presence::Possible)
            }
            FunctionKind::HistogramQuantile | FunctionKind::HistogramFraction => {
                Self::of(input, scope).with("le", Presence::Absent)
            }
            FunctionKind::Experimental => Self::ANY_LABELS,
            _ => Self::of(input, scope),
        }
    }
}
