//! Plans the new expression and the helper rules for each rule.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::companions::{Companion, Companions};
use super::compose::{BUILD, metric, named, or, unless};
use super::external::{AddedLabels, Matchings};
use super::hold;
use super::identity::Identity;
use super::memory::{Helper, Memory};
use super::names::AlertNames;
use super::refusal::{Refusal, Refused, Setting};
use super::same_name;
use super::verdicts::Verdicts;
use crate::model::analysis::{Analysis, Reads, TemplateUses};
use crate::model::rules::{Alert, Counting, Latch, MissingTelemetry, RuleId};
use crate::model::rules::{Field, Group};
use crate::syntax::promql::{Expr, Selector};

/// What one rule compiles to. These expressions may still call `burn()`.
#[derive(Default)]
pub struct RulePlan {
    /// The helper rules that run before the rule.
    pub helpers: Vec<Helper>,
    /// The helper rule that runs after the rule.
    pub follower: Option<Helper>,
    /// The new expression of an alert with a hold.
    pub held: Option<Expr>,
    /// The expression of the missing-telemetry alert.
    pub missing: Option<Expr>,
    pub companions: BTreeSet<Companion>,
    /// Whether the hold reads its conditions from helpers, which vmalert stores only after the group has run.
    pub is_late_on_vmalert: bool,
}

pub struct FilePlanner<'a> {
    pub analysis: &'a Analysis<'a>,
    pub companions: Companions,
    pub counting: Counting,
    /// The names of vmalert's external labels, if they were given.
    external_labels: Option<&'a [String]>,
    /// The addresses of the lists of rules that are in a `VMRule`, or have one of vmalert's keys.
    vmalerts_lists: FxHashSet<usize>,
    alerts_by_name: FxHashMap<String, Vec<RuleId>>,
    /// The metrics that the file's rules read by name.
    metrics_read: FxHashSet<String>,
    /// The file's selectors that name no metric.
    patterns_read: Vec<Selector>,
    /// The selectors without a metric name in a label template's `query`, where they cannot be narrowed.
    patterns_queried: Vec<Selector>,
}

impl<'a> FilePlanner<'a> {
    pub fn new(analysis: &'a Analysis<'a>, counting: Counting, external_labels: Option<&'a [String]>) -> Self {
        let mut alerts_by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut metrics_read = FxHashSet::default();
        let mut patterns_read = Vec::new();
        let mut patterns_queried = Vec::new();
        for id in analysis.ids() {
            let rule = analysis.rule(id);
            for name in rule.alert_names() {
                alerts_by_name.entry(name).or_default().push(id);
            }
            for selector in Reads::of_rule(rule).selectors {
                match selector.metric_name() {
                    Some(name) => {
                        metrics_read.insert(name.to_owned());
                    }
                    None => patterns_read.push(selector),
                }
            }
            let queried = Reads::of_templates(rule.all_labels()).selectors;
            patterns_queried.extend(queried.into_iter().filter(|selector| selector.metric_name().is_none()));
        }
        let companions = Companions::default();
        let lists: FxHashMap<_, _> =
            analysis.ids().map(|id| &analysis.group(id).list).map(|it| (Arc::as_ptr(it).addr(), it)).collect();
        let vmalerts_lists =
            lists.into_iter().filter(|(_, list)| list.is_vmalerts()).map(|(address, _)| address).collect();
        Self {
            analysis,
            companions,
            counting,
            external_labels,
            vmalerts_lists,
            alerts_by_name,
            metrics_read,
            patterns_read,
            patterns_queried,
        }
    }

    /// Whether vmalert is known to run the group.
    pub fn is_vmalerts(&self, group: &Group) -> bool {
        self.vmalerts_lists.contains(&Arc::as_ptr(&group.list).addr())
            || self.external_labels.is_some_and(|names| !names.is_empty())
    }

    /// Whether nothing in the file would read or write the series of a new recording rule.
    pub fn is_unused(&self, metric: &str) -> bool {
        !self.is_named(metric) && !self.patterns_read.iter().any(|selector| selector.accepts_name(metric))
    }

    fn is_named(&self, metric: &str) -> bool {
        self.metrics_read.contains(metric) || !self.analysis.writers().recording(metric).is_empty()
    }

    /// The metrics that a plan records, except for the windows of `burn()`.
    pub fn helper_metrics(&self, plan: &RulePlan) -> Vec<String> {
        let companions = plan.companions.iter().map(|it| it.kind.name_for(self.analysis.rule(it.of)));
        plan.helpers.iter().chain(&plan.follower).map(|helper| helper.name.clone()).chain(companions).collect()
    }

    pub fn plan(&self, id: RuleId) -> Result<RulePlan, Refused> {
        let mut plan = RulePlan::default();
        let rule = self.analysis.rule(id);
        let Some(alert) = &rule.alert else { return Ok(plan) };
        if !alert.policy.holds() && alert.missing_telemetry.is_none() {
            return Ok(plan);
        }
        if alert.policy.latch == Some(Latch::Reset) {
            return Err(Refusal::Reset.into());
        }
        let names = AlertNames::new(rule, self.analysis.group(id), self.earlier_duplicates(id));
        let verdicts =
            Verdicts { facts: self.analysis.facts(id), companions: &self.companions, counting: self.counting };
        // A scalar is always true, and leaves nothing to hold.
        if alert.policy.holds() && !rule.expr.written.is_scalar() {
            self.add_hold(alert, &verdicts, &names, &mut plan)?;
        }
        if let Some(missing) = &alert.missing_telemetry {
            add_missing_telemetry(missing, &verdicts, &names, &mut plan)?;
        }
        let expressions = plan.helpers.iter().map(|helper| &helper.expr).chain(&plan.held);
        plan.companions = self.companions.read_by(expressions.cloned().collect(), self.analysis);
        self.check_helpers(id, &plan)?;
        Ok(plan)
    }

    /// How many earlier alerts of the group have this one's name and labels.
    fn earlier_duplicates(&self, id: RuleId) -> usize {
        let rule = self.analysis.rule(id);
        let is_duplicate = |other: &&RuleId| {
            let earlier = self.analysis.rule(**other);
            **other < id
                && std::ptr::eq(self.analysis.group(**other), self.analysis.group(id))
                && *earlier.name == *rule.name
                && earlier.label_pairs() == rule.label_pairs()
        };
        self.alerts_by_name[&*rule.name].iter().filter(is_duplicate).count()
    }

    fn add_hold(
        &self,
        alert: &Alert,
        verdicts: &Verdicts<'_>,
        names: &AlertNames,
        plan: &mut RulePlan,
    ) -> Result<(), Refused> {
        let facts = &verdicts.facts;
        let rule = facts.rule();
        same_name::check(facts, &self.alerts_by_name[&*rule.name])?;
        let identity = Identity::of(rule, &alert.policy, &facts.labels(&rule.expr.written))?;
        let memory = Memory { names, identity, interval: self.analysis.group(facts.id).interval };
        plan.held = Some(hold::held(alert, verdicts, &memory, &mut plan.helpers)?);
        plan.follower = hold::can_outlast_an_outage(rule).then(|| memory.fired());

        let is_vmalerts = self.is_vmalerts(self.analysis.group(facts.id));
        let elements = facts.labels(&rule.expr.written);
        let clashes = |label: &&Field| elements.mentions(&label.name) && !elements.get(&label.name).is_fixed();
        if is_vmalerts && let Some(label) = rule.labels.iter().find(clashes) {
            return Err(Refusal::ClashOnVmalert(label.name.to_string()).into());
        }
        let added = match self.external_labels {
            None if is_vmalerts => AddedLabels::Unknown,
            names => AddedLabels::These(names.unwrap_or_default()),
        };
        let Some(mut matchings) = Matchings::new(facts, &memory, added, &self.alerts_by_name[&*rule.name]) else {
            let has_none = matches!(added, AddedLabels::These([]));
            return if has_none { Ok(()) } else { Err(Refusal::ExternalLabels.into()) };
        };
        let of_helpers = plan.helpers.iter_mut().chain(&mut plan.follower).map(|helper| &mut helper.expr);
        for expr in of_helpers.chain(&mut plan.held) {
            *expr = matchings.made_safe(expr);
        }
        plan.is_late_on_vmalert = !matchings.recorded.is_empty();
        plan.helpers.retain(|helper| matchings.recorded.iter().all(|other| other.name != helper.name));
        plan.helpers.splice(0..0, matchings.recorded);
        Ok(())
    }

    /// Helper rules must not disturb the rules that were there.
    fn check_helpers(&self, id: RuleId, plan: &RulePlan) -> Result<(), Refusal> {
        let mut hosts = plan.companions.iter().map(|companion| companion.of).chain([id]);
        if let Some(refusal) = hosts.find_map(|host| Refusal::of_helpers_in(self.analysis.group(host))) {
            return Err(refusal);
        }
        for helper in self.helper_metrics(plan) {
            if self.is_named(&helper) {
                return Err(Refusal::HelperNameIsTaken(helper));
            }
            if let Some(reader) = self.patterns_queried.iter().find(|selector| selector.accepts_name(&helper)) {
                return Err(Refusal::HelperIsQueried { reader: reader.to_string(), helper });
            }
        }
        Ok(())
    }
}

fn add_missing_telemetry(
    missing: &MissingTelemetry,
    verdicts: &Verdicts<'_>,
    names: &AlertNames,
    plan: &mut RulePlan,
) -> Result<(), Refused> {
    let rule = verdicts.facts.rule();
    // The missing-telemetry alert becomes a separate rule that runs after the alert, so its `query` could see newer
    // data.
    if let Some(label) = rule.all_labels().find(|label| TemplateUses::of(label).runs_query().is_possible()) {
        return Err(Refusal::QueryInLabel(label.name.to_string()).into());
    }
    let name = names.of("seen");
    let lately = |function| BUILD.over_time(function, named(&name, []), missing.remember);
    plan.missing = Some(or(unless(lately("present_over_time"), metric(&name)), lately("absent_over_time")));
    let comment = "The label sets for which every condition has data.";
    let expr = verdicts.seen(&rule.expr.written).map_err(|refusal| refusal.of(Setting::MissingTelemetry))?;
    plan.helpers.push(Helper { name, expr, comment });
    Ok(())
}
