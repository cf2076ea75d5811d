//! Follows a selector to the recording rules that write what it reads.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::labels::MatchOp;
use crate::promql::{Binary, BinaryOp, Expr, ExprKind, FunctionKind, Selector, recurse};
use crate::rules::{Rule, RuleFile};

/// Bounds the work on rules that read each other in every combination.
const MAX_RULES_FOLLOWED: usize = 200;

/// Recording rules by the name of their metric.
#[derive(Default)]
pub struct Recordings<'a>(FxHashMap<&'a str, Writers<'a>>);

/// The rules of one metric. A generator writes thousands, and tells them apart by their labels.
#[derive(Default)]
struct Writers<'a> {
    all: Vec<&'a Rule>,
    /// For each label, how many rules set it, and which set it to each value.
    by_label: FxHashMap<&'a str, (usize, FxHashMap<&'a str, Vec<&'a Rule>>)>,
}

impl<'a> Writers<'a> {
    fn index(&mut self) {
        for (&rule, label) in self.all.iter().flat_map(|rule| rule.labels.iter().map(move |label| (rule, label))) {
            let (count, by_value) = self.by_label.entry(&label.name).or_default();
            *count += 1;
            by_value.entry(&label.text).or_default().push(rule);
        }
    }

    /// A short list that has every rule which `selector` may read.
    fn candidates(&self, selector: &Selector) -> &[&'a Rule] {
        let narrowed = selector.0.iter().filter(|matcher| matcher.op == MatchOp::Equal).filter_map(|matcher| {
            let (_, by_value) = self.by_label.get(&*matcher.name).filter(|(count, _)| *count == self.all.len())?;
            Some(by_value.get(&*matcher.value).map_or(&[][..], Vec::as_slice))
        });
        narrowed.min_by_key(|rules| rules.len()).unwrap_or(&self.all)
    }
}

/// The recording rules as one rule sees them.
pub struct Scope<'a> {
    recordings: &'a Recordings<'a>,
    /// The rule that is being checked, then each that was followed from it.
    trail: RefCell<Vec<&'a Rule>>,
    followed: Cell<usize>,
}

impl Rule {
    /// Whether this rule may record series that `selector` reads.
    pub fn records(&self, selector: &Selector) -> bool {
        self.alert.is_none()
            && selector.metric_name() == Some(&self.name)
            && (selector.0.iter())
                .all(|matcher| self.label(&matcher.name).is_none_or(|label| matcher.accepts(&label.text)))
    }
}

impl<'a> Recordings<'a> {
    pub fn of(files: &'a [RuleFile]) -> Self {
        let mut recordings = Self::default();
        let rules = files.iter().flat_map(|file| &file.groups).flat_map(|group| &group.rules);
        for rule in rules.filter(|rule| rule.alert.is_none()) {
            recordings.0.entry(&rule.name).or_default().all.push(rule);
        }
        recordings.0.values_mut().filter(|writers| writers.all.len() > 1).for_each(Writers::index);
        recordings
    }

    pub fn seen_from(&'a self, rule: &'a Rule) -> Scope<'a> {
        Scope { recordings: self, trail: RefCell::new(vec![rule]), followed: Cell::new(0) }
    }
}

impl<'a> Scope<'a> {
    /// The rule whose expression is being read.
    pub fn rule(&self) -> &'a Rule {
        self.trail.borrow().last().expect("the trail starts with the checked rule")
    }

    /// The reader's own file wins: files given together are often meant for different servers.
    fn writers(&self, selector: &Selector) -> Vec<&'a Rule> {
        let named = selector.metric_name().and_then(|name| self.recordings.0.get(name));
        let home = &self.rule().name.location.source;
        let (near, far): (Vec<&Rule>, _) =
            (named.into_iter().flat_map(|writers| writers.candidates(selector)).copied())
                .filter(|rule| rule.records(selector))
                .partition(|rule| Arc::ptr_eq(&rule.name.location.source, home));
        if near.is_empty() { far } else { near }
    }

    /// Reads each rule that writes `selector`. Gives nothing for a scraped metric, or where rules form a cycle.
    pub fn follow<T>(&self, selector: &Selector, mut read: impl FnMut(&'a Rule) -> T) -> Vec<T> {
        let writers = self.writers(selector);
        let before = if self.trail.borrow().len() == 1 { 0 } else { self.followed.get() };
        self.followed.set(before + writers.len());
        let is_on_trail = |rule: &&Rule| self.trail.borrow().iter().any(|earlier| std::ptr::eq(*earlier, *rule));
        if self.followed.get() > MAX_RULES_FOLLOWED || writers.iter().any(is_on_trail) {
            return Vec::new();
        }
        let visit = |rule| {
            self.trail.borrow_mut().push(rule);
            let found = recurse(|| read(rule));
            self.trail.borrow_mut().pop();
            found
        };
        writers.into_iter().map(visit).collect()
    }

    /// The value of arithmetic on literals and recorded constants, such as an objective.
    pub fn constant(&self, expr: &Expr) -> Option<f64> {
        recurse(|| match expr.unparenthesized().kind() {
            ExprKind::Call(function, arguments)
                if matches!(function.kind, FunctionKind::Vector | FunctionKind::Scalar) =>
            {
                self.constant(arguments.first()?)
            }
            ExprKind::Binary(Binary { op: BinaryOp::Arithmetic(op), lhs, rhs, .. }) => {
                let rhs = self.constant(rhs)?;
                Some(op.apply(self.constant(lhs)?, rhs))
            }
            ExprKind::Instant(selector, _) => self.recorded_constant(selector),
            _ => expr.constant(),
        })
    }

    pub fn recorded_constant(&self, selector: &Selector) -> Option<f64> {
        let values = self.follow(selector, |rule| self.constant(&rule.expr.written));
        (*values.first()?).filter(|first| values.iter().all(|value| *value == Some(*first)))
    }
}
