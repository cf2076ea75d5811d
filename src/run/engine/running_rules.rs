//! Which rules run over series that a server recorded, where some of their output may be there already.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::options::{Options, Wanted};
use super::stand_in::StandIn;
use super::standing::{Standing, standings};
use super::stored::{Recorded, Stored};
use crate::base::labels::Pattern;
use crate::model::analysis::{Analysis, Deployment, Reads};
use crate::model::rules::{RuleId, RuleSet, Slo};
use crate::model::series::Store;

#[derive(Clone)]
pub struct Scope {
    /// Matches the names of the alerts that are asked for. `None` asks for all alerts.
    pub alerts: Option<Pattern>,
    pub recorded: Recorded,
}

impl Scope {
    pub fn includes(&self, alert: &str) -> bool {
        self.alerts.as_ref().is_none_or(|pattern| pattern.is_match(alert))
    }
}

pub struct RunningRules<'r> {
    /// The rules that may run.
    pub rules: Analysis<'r>,
    /// Maps each running rule to its index among all the rules, including those that do not run.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only a server needs it"))]
    pub places: IndexVec<RuleId, usize>,
    /// Where stored series take the place of recording rules. A rule whose stand-in is whole does not run.
    pub stand_ins: Vec<StandIn<'r>>,
    /// How each of the running rules compares with what the server has loaded.
    pub standings: IndexVec<RuleId, Standing>,
    /// The given series, without those that the rules will write afresh.
    pub series: Store,
    /// The rules of the alerts that are asked for.
    pub asked_for: Vec<RuleId>,
    /// Every SLO, or where only some alerts are asked for, those that they use.
    pub slos: Vec<&'r Slo>,
}

impl<'r> RunningRules<'r> {
    pub fn new(rule_set: &'r RuleSet, given: &Store, options: &Options<'_>, scope: &Scope) -> Self {
        let all = Analysis::new(rule_set.groups(), Deployment::OneServer);
        let mut stored = Stored::of(&all, given, options, scope.recorded);
        let mut not_run = FxHashSet::default();
        for whole in stored.stand_ins.iter().filter(|stand_in| stand_in.is_whole()) {
            not_run.insert(std::ptr::from_ref(whole.rule));
            for series in &whole.stored {
                stored.claimed.remove(&series.labels);
            }
        }
        let running: Vec<_> = all.ids().filter(|id| !not_run.contains(&std::ptr::from_ref(all.rule(*id)))).collect();
        let places = running.iter().map(|id| id.index()).collect();
        let of_all = standings(&all, options);
        let standings = running.iter().map(|id| of_all[*id]).collect();
        let rules = if not_run.is_empty() {
            all
        } else {
            Analysis::of_rules(running.iter().map(|id| (all.group(*id), all.rule(*id))), Deployment::OneServer)
        };
        let is_asked_for = |id: &RuleId| rules.rule(*id).alert_names().iter().any(|name| scope.includes(name));
        let asked_for: Vec<_> = rules.ids().filter(is_asked_for).collect();
        let mut slos: Vec<_> = rule_set.files.iter().flat_map(|file| file.slos.iter()).collect();
        if scope.alerts.is_some() {
            let used = rules.slos_called_by(&asked_for);
            slos.retain(|slo| used.iter().any(|called| std::ptr::eq(*called, *slo)));
        }
        Self { series: stored.others(given), stand_ins: stored.stand_ins, standings, rules, places, asked_for, slos }
    }

    /// The alerts that are asked for, and the series of the SLOs.
    pub fn wanted(&self) -> Wanted {
        let selectors = self.slos.iter().flat_map(|slo| slo.selectors()).cloned().collect();
        Wanted { rules: self.asked_for.clone(), reads: Reads { selectors, is_open_ended: false }, ..Wanted::default() }
    }

    /// The rules that are asked for, and those that they read.
    pub fn needed(&self) -> Vec<RuleId> {
        self.rules.dependencies().closure(self.asked_for.iter().copied())
    }
}
