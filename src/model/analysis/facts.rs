//! Some rules as a whole, and what is known from the place of one of them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::answer::Answer;
use super::dependencies::{Dependencies, Reads};
use super::label_sets::{Domain, Terms};
use super::possible_labels::{LabelOrigins, PossibleLabels};
use super::ratio::{Counts, NamedWindow, Ratio};
use super::readers::Readers;
use super::value_range::ValueRange;
use super::writers::Writers;
use crate::base::labels::{Labels, MatchOp, Matcher, admit_nothing};
use crate::base::time::Duration;
use crate::model::rules::{Counting, Group, Rule, RuleId, Slo};
use crate::syntax::promql::{Expr, ExprKind, Selector, recurse};

type NamesWithWindows = BTreeSet<(String, Duration)>;

/// Whose recording rules a rule is taken to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deployment {
    /// All the files run on one server.
    OneServer,
    /// The files may be meant for different servers, so a rule reads its own file's if there are any.
    Unknown,
}

pub struct Analysis<'r> {
    writers: Writers<'r>,
    groups: IndexVec<RuleId, &'r Group>,
    deployment: Deployment,
    dependencies: OnceLock<Dependencies>,
    readers: OnceLock<Readers>,
    read_by_alerts: OnceLock<FxHashSet<RuleId>>,
    /// The recorded names that have a window in them, by what stands around it.
    by_stem: OnceLock<FxHashMap<(String, String), NamesWithWindows>>,
    recorded: IndexVec<RuleId, OnceLock<Box<Recorded>>>,
    /// Whether some matchers of one label admit nothing. A generator repeats the same ones in thousands of rules.
    contradictions: Mutex<FxHashMap<Vec<Matcher>, bool>>,
    pub(super) terms: Terms,
}

/// What is known of a recording rule's expression. Each is worked out once, however many rules read it.
#[derive(Default)]
pub(super) struct Recorded {
    pub labels: OnceLock<PossibleLabels>,
    pub labels_with_placeholders: OnceLock<PossibleLabels>,
    pub label_origins: OnceLock<LabelOrigins>,
    pub domain: OnceLock<Domain>,
    pub can_be_false: OnceLock<Answer>,
    pub has_hidden_telemetry: OnceLock<Answer>,
    pub constant: OnceLock<Option<f64>>,
    pub constant_factor: OnceLock<f64>,
    pub counts: OnceLock<Counts>,
    pub ratio: OnceLock<Option<Ratio>>,
    pub value_range: OnceLock<ValueRange>,
}

impl<'r> Analysis<'r> {
    /// The rules get their ids in the order of `groups`.
    pub fn new(groups: impl IntoIterator<Item = &'r Group>, deployment: Deployment) -> Self {
        let rules = groups.into_iter().flat_map(|group| group.rules.iter().map(move |rule| (group, rule)));
        Self::of_rules(rules, deployment)
    }

    pub fn of_rules(rules: impl IntoIterator<Item = (&'r Group, &'r Rule)>, deployment: Deployment) -> Self {
        let (groups, rules): (IndexVec<RuleId, _>, IndexVec<RuleId, _>) = rules.into_iter().unzip();
        Self {
            recorded: rules.iter().map(|_| OnceLock::new()).collect(),
            writers: Writers::new(rules),
            groups,
            deployment,
            dependencies: OnceLock::new(),
            readers: OnceLock::new(),
            read_by_alerts: OnceLock::new(),
            by_stem: OnceLock::new(),
            contradictions: Mutex::default(),
            terms: Terms::default(),
        }
    }

    /// Just `roots` and the rules that they read, in the same order. A `replacement` is among the roots.
    pub fn narrowed<'n>(&'n self, roots: &[RuleId], replacement: Option<(RuleId, &'n Rule)>) -> Analysis<'n> {
        let mut roots = roots.to_vec();
        roots.extend(replacement.iter().flat_map(|(_, rule)| Reads::of_rule(rule).writers(&self.writers)));
        self.narrowed_to(roots, replacement)
    }

    /// The same, but of what only the replacement reads, it has no more than `roots` name.
    pub fn narrowed_to<'n>(&'n self, mut roots: Vec<RuleId>, replacement: Option<(RuleId, &'n Rule)>) -> Analysis<'n> {
        roots.extend(replacement.map(|(id, _)| id));
        let annotations = roots.iter().flat_map(|id| self.rule(*id).all_annotations());
        roots.extend(Reads::of_templates(annotations).writers(&self.writers));
        let rule = |id: RuleId| match replacement {
            Some((replaced, rule)) if replaced == id => rule,
            Some(_) | None => self.rule(id),
        };
        let kept = self.dependencies().closure(roots);
        Analysis::of_rules(kept.into_iter().map(|id| (self.group(id), rule(id))), self.deployment)
    }

    /// The rules that raise an alert of this name.
    pub fn raising(&self, alert: &str) -> &[RuleId] {
        self.writers.raising(alert)
    }

    /// The SLOs that are called by `roots`, or by the rules that `roots` read.
    pub fn slos_called_by(&self, roots: &[RuleId]) -> Vec<&'r Slo> {
        let mut called = Vec::new();
        for id in self.dependencies().closure(roots.iter().copied()) {
            for expression in self.rule(id).expressions() {
                called.extend(expression.called_slos());
            }
        }
        called
    }

    pub fn ids(&self) -> impl Iterator<Item = RuleId> + use<> {
        (0..self.groups.len()).map(RuleId::new)
    }

    /// The alerting rules.
    pub fn alerts(&self) -> impl Iterator<Item = RuleId> {
        self.ids().filter(|id| self.rule(*id).alert.is_some())
    }

    pub fn rule(&self, id: RuleId) -> &'r Rule {
        self.writers.rules()[id]
    }

    pub fn group(&self, id: RuleId) -> &'r Group {
        self.groups[id]
    }

    pub fn writers(&self) -> &Writers<'r> {
        &self.writers
    }

    pub fn dependencies(&self) -> &Dependencies {
        self.dependencies.get_or_init(|| Dependencies::new(&self.writers))
    }

    /// The rules that may see these series, at any remove, in order.
    pub fn readers_of<'s>(&self, series: impl Iterator<Item = &'s Labels>) -> Vec<RuleId> {
        self.dependencies().downstream(self.readers().of(series))
    }

    /// The rules that may have a result, or fail, when only these series are given, in order.
    pub fn may_have_result_on<'s>(&self, series: impl Iterator<Item = &'s Labels>) -> Vec<RuleId> {
        let mut first = self.readers().of(series);
        first.extend(self.readers().needing_no_data());
        self.dependencies().downstream(first)
    }

    fn readers(&self) -> &Readers {
        self.readers.get_or_init(|| Readers::new(&self.writers))
    }

    /// Whether the rule is an alert, or some alert reads it, directly or not.
    pub fn bears_on_an_alert(&self, id: RuleId) -> bool {
        self.read_by_alerts
            .get_or_init(|| self.dependencies().closure(self.alerts()).into_iter().collect())
            .contains(&id)
    }

    /// The selectors that differ from `selector` only in the window that its name gives, such as `errors:rate1h` beside
    /// `errors:rate5m`. Some rule records or reads a metric of each name. They are in order of name.
    pub fn sibling_windows(&self, selector: &Selector) -> Vec<(Duration, Selector)> {
        let Some(own) = selector.metric_name().and_then(NamedWindow::of) else { return Vec::new() };
        let stem = |named: &NamedWindow<'_>| (named.before.to_owned(), named.after.to_owned());
        let by_stem = self.by_stem.get_or_init(|| {
            let mut by_stem = FxHashMap::<_, BTreeSet<_>>::default();
            for rule in self.ids().map(|id| self.rule(id)) {
                let read = rule.expr.written.selectors().filter_map(Selector::metric_name);
                for name in read.chain(rule.alert.is_none().then(|| rule.name())) {
                    if let Some(named) = NamedWindow::of(name) {
                        by_stem.entry(stem(&named)).or_default().insert((name.to_owned(), named.window));
                    }
                }
            }
            by_stem
        });
        by_stem.get(&stem(&own)).into_iter().flatten().map(|(name, window)| (*window, selector.renamed(name))).collect()
    }

    /// The matchers of one label that no value passes, if the selector has such.
    pub fn contradiction<'s>(&self, selector: &'s Selector) -> Option<Vec<&'s Matcher>> {
        for (place, first) in selector.0.iter().enumerate() {
            let is_alone = selector.0[place + 1..].iter().all(|later| later.name != first.name);
            if is_alone && first.op != MatchOp::NotRegex {
                continue;
            }
            let matchers: Vec<_> = selector.0[place..].iter().filter(|it| it.name == first.name).collect();
            let mut known = self.contradictions.lock().unwrap_or_else(PoisonError::into_inner);
            let key = matchers.iter().copied().cloned().collect();
            if *known.entry(key).or_insert_with(|| admit_nothing(&matchers)) {
                return Some(matchers);
            }
        }
        None
    }

    pub fn facts(&self, id: RuleId) -> Facts<'_> {
        Facts {
            analysis: self,
            id,
            known_labels: Memo::default(),
            known_labels_with_placeholders: Memo::default(),
            known_domains: Memo::default(),
            known_falses: Memo::default(),
            known_ranges: Memo::default(),
            known_telemetry: Memo::default(),
        }
    }
}

/// Answers questions about the expressions of one rule, or expressions made from them.
pub struct Facts<'a> {
    pub analysis: &'a Analysis<'a>,
    pub id: RuleId,
    pub(super) known_labels: Memo<PossibleLabels>,
    pub(super) known_labels_with_placeholders: Memo<PossibleLabels>,
    pub(super) known_domains: Memo<Domain>,
    pub(super) known_ranges: Memo<ValueRange>,
    pub(super) known_falses: Memo<Answer>,
    pub(super) known_telemetry: Memo<Answer>,
}

impl<'a> Facts<'a> {
    pub fn rule(&self) -> &'a Rule {
        self.analysis.rule(self.id)
    }

    /// The recording rules that may write what `selector` reads.
    pub fn recording_rules(&self, selector: &Selector) -> Vec<RuleId> {
        let mut writers = self.analysis.writers.of(selector);
        writers.retain(|id| self.analysis.rule(*id).alert.is_none());
        let home = &self.rule().name.location.source;
        let is_near = |id: &RuleId| Arc::ptr_eq(&self.analysis.rule(*id).name.location.source, home);
        if self.analysis.deployment == Deployment::Unknown && writers.iter().any(is_near) {
            writers.retain(is_near);
        }
        writers
    }

    /// The same, to be looked into. `None` where one reads its own output, so that looking would never end.
    pub fn follow(&self, selector: &Selector) -> Option<Vec<Facts<'a>>> {
        let writers = self.recording_rules(selector);
        if writers.iter().any(|id| self.analysis.dependencies().is_in_cycle(*id)) {
            return None;
        }
        Some(writers.into_iter().map(|id| self.analysis.facts(id)).collect())
    }

    /// The rules that write all that `selector` reads. There are none for a scraped metric, and none are given where
    /// that cannot be told: a selector that does not name its metric may read scraped series too.
    pub fn sole_writers(&self, selector: &Selector) -> Vec<Facts<'a>> {
        match selector.metric_name() {
            Some(_) => self.follow(selector).unwrap_or_default(),
            None => Vec::new(),
        }
    }

    /// A fact about this rule's whole expression.
    pub(super) fn once<T>(&self, slot: fn(&Recorded) -> &OnceLock<T>, derive: impl FnOnce(&Self, &Expr) -> T) -> &'a T {
        let recorded = self.analysis.recorded[self.id].get_or_init(Box::default);
        slot(recorded).get_or_init(|| recurse(|| derive(self, &self.rule().expr.written)))
    }

    /// A `burn()` call as plain PromQL.
    pub fn lowered(&self, call: &Expr) -> Option<Expr> {
        let slos = &self.rule().expr.slos;
        Slo::called_by(slos, call).map(|_| Slo::lower(slos, call, Counting::Extrapolated))
    }
}

/// Answers by node. Without it, asking at every link of a long chain of operators would cost the square of its length.
pub(super) struct Memo<T>(RefCell<FxHashMap<usize, (Expr, T)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, expr: &Expr, derive: impl FnOnce() -> T) -> T {
        if !matches!(expr.kind(), ExprKind::Binary(_)) {
            return recurse(derive);
        }
        if let Some((_, known)) = self.0.borrow().get(&expr.address()) {
            return known.clone();
        }
        let found = recurse(derive);
        // The clone keeps the address from being used again.
        self.0.borrow_mut().insert(expr.address(), (expr.clone(), found.clone()));
        found
    }
}
