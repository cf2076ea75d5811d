//! What becomes of given series that the rules would write themselves.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::options::Options;
use super::stand_in::{StandIn, StandInCause};
use super::standing::{Standing, standings};
use crate::base::labels::{ALERT_NAME, ALERTS, ALERTS_FOR_STATE, Labels, METRIC_NAME};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::model::analysis::{Analysis, reaches};
use crate::model::rules::{Rule, RuleId};
use crate::model::series::{Series, Store};
use crate::run::eval::result_shape;
use crate::syntax::promql::{Expr, Selector};

/// What becomes of the stored output of recording rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recorded {
    /// It stands in where the server has the very rule loaded, or where the rule lacks history.
    StandsIn,
    /// It is dropped, and every rule runs.
    Recomputed,
}

/// The given series, sorted by who wrote them.
pub struct Stored<'r> {
    /// The labels of the series that some rule writes.
    pub claimed: FxHashSet<Labels>,
    pub stand_ins: Vec<StandIn<'r>>,
}

type Claims = IndexVec<RuleId, Vec<Arc<Series>>>;

impl<'r> Stored<'r> {
    pub fn of(rules: &Analysis<'r>, given: &Store, options: &Options<'_>, recorded: Recorded) -> Self {
        let mut stored = Self { claimed: stored_alerts(rules, given), stand_ins: Vec::new() };
        let mut claims: Claims = rules.ids().map(|id| with_name_and_labels(rules.rule(id), given)).collect();
        if recorded == Recorded::StandsIn && claims.iter().any(|series| !series.is_empty()) {
            let judge = Judge { rules, given, options, standings: standings(rules, options) };
            judge.settle(&mut claims);
            stored.stand_ins = judge.stand_ins(&claims);
        }
        stored.claimed.extend(claims.iter().flatten().map(|series| series.labels.clone()));
        stored
    }

    /// The given series that no rule writes.
    pub fn others(&self, given: &Store) -> Store {
        if self.claimed.is_empty() { given.clone() } else { given.filtered(|it| !self.claimed.contains(&it.labels)) }
    }
}

/// The given series of the alerts that the rules raise themselves.
fn stored_alerts(rules: &Analysis<'_>, given: &Store) -> FxHashSet<Labels> {
    if !given.has_metric(ALERTS) && !given.has_metric(ALERTS_FOR_STATE) {
        return FxHashSet::default();
    }
    let names: FxHashSet<_> = rules.alerts().flat_map(|id| rules.rule(id).alert_names()).collect();
    let all = given.named(ALERTS).chain(given.named(ALERTS_FOR_STATE)).map(|series| &series.labels);
    all.filter(|labels| names.contains(labels.value(ALERT_NAME))).cloned().collect()
}

/// The given series that have a recording rule's name and labels.
fn with_name_and_labels(rule: &Rule, given: &Store) -> Vec<Arc<Series>> {
    if rule.alert.is_some() || !given.has_metric(rule.name()) {
        return Vec::new();
    }
    let pairs = [(METRIC_NAME, rule.name())].into_iter().chain(rule.label_pairs());
    let selector = Selector::of_pairs(pairs);
    given.select(&selector).into_iter().map(|id| given.get(id).clone()).collect()
}

struct Judge<'a, 'r> {
    rules: &'a Analysis<'r>,
    given: &'a Store,
    options: &'a Options<'a>,
    standings: IndexVec<RuleId, Standing>,
}

/// The label sets that a rule can give on the given series, without its own name and labels.
struct Outputs {
    /// By the names of their labels.
    sets: FxHashMap<Vec<String>, FxHashSet<Labels>>,
}

impl Outputs {
    /// A stored series may have more labels than the rule gave it, as when it was read through Thanos.
    fn include(&self, stored: &Labels) -> bool {
        let is_among = |(names, sets): (&Vec<String>, &FxHashSet<Labels>)| {
            sets.contains(&stored.filtered(|name| names.iter().any(|own| own == name)))
        };
        self.sets.iter().any(is_among)
    }
}

impl<'r> Judge<'_, 'r> {
    fn expr(&self, id: RuleId) -> Expr {
        self.rules.rule(id).expr.as_written(self.options.counting)
    }

    fn outputs(&self, id: RuleId) -> Outputs {
        let (rule, group) = (self.rules.rule(id), self.rules.group(id));
        let Options { settings, .. } = *self.options;
        let (steps, offset) = (self.options.steps(group), self.options.query_offset(group));
        let shape = result_shape(self.given, &self.expr(id), steps, offset, settings);
        let mut sets: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
        for output in shape.map(|shape| shape.labels).unwrap_or_default() {
            let own = output.without_name().filtered(|name| rule.label(name).is_none());
            sets.entry(own.iter().map(|(name, _)| name.to_owned()).collect()).or_default().insert(own);
        }
        Outputs { sets }
    }

    /// Rules can share a name and labels. This leaves each series to the rules whose inputs can give it, and to none
    /// if it comes from inputs that were not given.
    fn settle(&self, claims: &mut Claims) {
        let mut claimants: FxHashMap<Labels, Vec<RuleId>> = FxHashMap::default();
        for (id, claimed) in claims.iter_enumerated() {
            for series in claimed {
                claimants.entry(series.labels.clone()).or_default().push(id);
            }
        }
        let mut outputs = FxHashMap::default();
        let mut owners = FxHashMap::default();
        for (labels, claimants) in claimants {
            if let [only] = claimants[..]
                && self.standings[only] != Standing::Unknown
            {
                owners.insert(labels, only);
                continue;
            }
            for id in &claimants {
                outputs.entry(*id).or_insert_with(|| self.outputs(*id));
            }
            let find = |fits: &dyn Fn(RuleId) -> bool| claimants.iter().copied().find(|id| fits(*id));
            let owner = find(&|id| outputs[&id].include(&labels))
                .or_else(|| find(&|id| outputs[&id].sets.is_empty()))
                .or_else(|| find(&|id| self.standings[id] != Standing::Unknown || self.has_input_for(id, &labels)));
            owners.extend(owner.map(|owner| (labels, owner)));
        }
        for (id, claimed) in claims.iter_mut_enumerated() {
            claimed.retain(|series| owners.get(&series.labels) == Some(&id));
        }
    }

    /// Whether a metric that the rule reads has series that `stored` could have been made of. If the rule makes no
    /// such series of them, it has been edited since.
    fn has_input_for(&self, id: RuleId, stored: &Labels) -> bool {
        let (rule, expr) = (self.rules.rule(id), self.expr(id));
        expr.selectors().filter_map(Selector::metric_name).any(|metric| {
            let Some(example) = self.given.named(metric).next() else { return false };
            let shared = stored.filtered(|name| example.labels.get(name).is_some() && rule.label(name).is_none());
            let selector = Selector::of_pairs(shared.iter());
            !self.given.matching(&selector.renamed(metric)).is_empty()
        })
    }

    fn stand_ins(&self, claims: &Claims) -> Vec<StandIn<'r>> {
        let can_have_result = self.rules.may_have_result_on(self.given.label_sets());
        let mut histories =
            Histories { judge: self, of_rules: index_vec![None; claims.len()], of_selectors: FxHashMap::default() };
        let mut stand_ins = Vec::new();
        for &id in self.rules.dependencies().stages.iter().flat_map(|stage| &stage.rules) {
            let (rule, group) = (self.rules.rule(id), self.rules.group(id));
            if rule.alert.is_some() {
                continue;
            }
            let computable = if can_have_result.binary_search(&id).is_ok() { histories.computable(id) } else { None };
            let stored = extent_of(claims[id].iter());
            histories.of_rules[id] = stored.into_iter().chain(computable).reduce(Period::hull);
            if claims[id].is_empty() {
                continue;
            }
            // A server does not list its groups' query offsets, so one in the file may be an edit.
            let is_loaded = self.standings[id] == Standing::Loaded && group.query_offset.is_none();
            let periods = match (self.standings[id], computable, stored) {
                (Standing::Edited, ..) | (_, Some(_), None) => continue,
                (_, None, _) => vec![StandIn::ALWAYS],
                (_, Some(_), Some(stored)) if is_loaded => self.periods(id, stored, None),
                (_, Some(computable), Some(stored)) => self.periods(id, stored, Some(computable)),
            };
            if !periods.is_empty() {
                let cause = if is_loaded { StandInCause::Loaded } else { StandInCause::ShortHistory };
                stand_ins.push(StandIn { rule, cause, stored: claims[id].clone(), periods });
            }
        }
        stand_ins
    }

    /// The parts of `stored` outside `computed`.
    fn periods(&self, id: RuleId, stored: Period, computed: Option<Period>) -> Vec<Period> {
        let group = self.rules.group(id);
        let steps = self.options.steps(group).shifted(-self.options.query_offset(group));
        let is_never_computed = computed.is_none_or(|computed| computed.from > steps.last());
        if is_never_computed && stored.from <= steps.start + steps.step.times(2) {
            return vec![StandIn::ALWAYS];
        }
        let computed = computed.map(|computed| {
            // Samples and records that end at about the same time have ended together.
            let ends_first = computed.to + self.options.settings.lookback < stored.to;
            Period { from: computed.from, to: if ends_first { computed.to } else { Timestamp::MAX } }
        });
        let mut periods = stored.without(computed.filter(|it| it.length().is_positive()).as_slice());
        for period in &mut periods {
            period.to = steps.next_from(period.to);
        }
        periods.retain(|period| period.to > steps.start);
        periods
    }
}

fn extent_of<'s>(all: impl Iterator<Item = &'s Arc<Series>>) -> Option<Period> {
    all.filter_map(|series| series.extent()).reduce(Period::hull)
}

/// From when to when there is something to read.
struct Histories<'a, 'r> {
    judge: &'a Judge<'a, 'r>,
    /// Of the output of each recording rule so far, whether stored or computed.
    of_rules: IndexVec<RuleId, Option<Period>>,
    of_selectors: FxHashMap<Selector, Option<Period>>,
}

impl Histories<'_, '_> {
    /// When the rule's windows are full. `None` if none of its inputs is there.
    fn computable(&mut self, id: RuleId) -> Option<Period> {
        let expr = self.judge.expr(id);
        let reaches = reaches(&expr);
        let Some(longest) = reaches.iter().map(|(_, reach)| reach.total()).max() else { return Some(StandIn::ALWAYS) };
        // History begins with the first input, since an error counter may begin only with the first error.
        let inputs = reaches.iter().filter_map(|(selector, _)| self.of(selector)).reduce(Period::hull)?;
        Some(Period { from: inputs.from + longest.max(Duration::ZERO), to: inputs.to })
    }

    fn of(&mut self, selector: &Selector) -> Option<Period> {
        let Judge { rules, given, .. } = *self.judge;
        let of_given = *self.of_selectors.entry(selector.clone()).or_insert_with(|| {
            let matching = given.matching(selector);
            // A series without samples stands for one whose samples are left on the server.
            let unread = (!matching.is_empty()).then_some(StandIn::ALWAYS);
            extent_of(matching.into_iter().map(|id| given.get(id))).or(unread)
        });
        let of_rule =
            |id: RuleId| if rules.rule(id).alert.is_some() { Some(StandIn::ALWAYS) } else { self.of_rules[id] };
        rules.writers().of(selector).into_iter().filter_map(of_rule).chain(of_given).reduce(Period::hull)
    }
}
