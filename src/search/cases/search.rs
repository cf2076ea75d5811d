//! The search for one rule's tests, from the first series that fire to those that kill its last mutants.

use std::collections::{BTreeSet, VecDeque};

use super::lab::Lab;
use super::picker::{Offer, Picker};
use super::portable::make_portable;
use super::scenario::Scenario;
use super::setting::Setting;
use super::sketch::{ConflictKind, Operand, Recorded, Site, Want, Way};
use super::solve::{solve, starts};
use super::test::{Subject, Test};
use super::transitions::Ends;
use super::trial::{Budget, Trial};
use super::variations::{Sides, far_short, sides, tightened};
use super::{decoys, holds, obstacle, transitions};
use crate::base::time::Duration;
use crate::model::rules::{Latch, RuleId};
use crate::search::mutants::{Mutant, Target};
use crate::syntax::promql::{Build, Expr, Grouping, SetOp};

const MAX_WAYS: usize = 16;
const WAYS_TRIED_HARD: usize = 2;
const QUERIES_FOR_A_WAY: usize = 20_000;
const QUERIES_FOR_ANOTHER_WAY: usize = 5000;
const QUERIES_FOR_A_FLIP: usize = 1500;
const MAX_EVALUATIONS_IN_WAIT: usize = 2500;
const MAX_CALMS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Show what the rule does, and kill the mutants as well.
    Describe,
    /// Only kill the mutants.
    Kill,
}

#[derive(Default)]
pub struct Found {
    pub tests: Vec<Test>,
    /// Why nothing makes the rule fire from scraped series. If there are tests even so, they give the recorded ones.
    pub obstacle: Option<String>,
    /// What else the tests should show, and do not.
    pub omissions: Vec<String>,
    /// Why real series are unlikely to do what those of the tests do.
    pub doubt: Option<String>,
}

struct Search<'a> {
    lab: &'a Lab<'a>,
    id: RuleId,
    aim: Aim,
    /// True where the rule fires, and stays so: a latch's `clear` is a guard of it.
    root: Expr,
    picker: Picker<'a>,
    /// How long each test waits for the alert.
    pending_for: Duration,
    has_fired: bool,
    /// Whether a test is still needed in which the alert is just short of firing.
    needs_silence: bool,
    found: Found,
}

/// A setting in which the rule fires.
struct Firing<'a> {
    trial: Trial<'a>,
    setting: Setting,
    scenario: Scenario,
    /// The first step at which it does.
    step: usize,
}

/// Scenarios in which the rule does not fire.
#[derive(Default)]
struct Calms {
    near: Vec<Scenario>,
    far: Vec<Scenario>,
}

pub fn find(lab: &Lab<'_>, id: RuleId, mutants: &[&Mutant], aim: Aim) -> Found {
    let rule = lab.rules.rule(id);
    let mut root = lab.expr(id).clone();
    if let Some(clear) = rule.clear() {
        root = Build(root.span).set(root, SetOp::Unless, Grouping::default(), clear.lowered(lab.counting));
    }
    let picker = Picker::new(lab, id, Subject::of(rule), mutants);
    let pending_for = lab.step_from(rule.policy().map(|policy| policy.pending_for).unwrap_or_default());
    let needs_silence = aim == Aim::Describe && rule.alert.is_some();
    let mut search =
        Search { lab, id, aim, root, picker, pending_for, has_fired: false, needs_silence, found: Found::default() };
    let is_hopeless = search.try_ways(Recorded::Followed);
    if search.has_fired {
        search.found.obstacle = None;
    }
    // Given directly, the windows of a burn alert can be moved one at a time, and in a test of one step.
    if !search.is_done() && !is_hopeless && !lab.rules.dependencies().read_by(id).is_empty() {
        let obstacle = search.found.obstacle.take();
        search.picker.circumstance = ", with recorded series as input";
        search.try_ways(Recorded::Given);
        search.found.obstacle = obstacle;
    }
    if search.has_fired && search.needs_silence {
        search.found.omissions.push("no series were found on which it is just short of firing".to_owned());
    }
    let mut tests = search.picker.tests;
    tests.extend(search.found.tests);
    if aim == Aim::Describe {
        search.found.omissions.extend(make_portable(rule, &mut tests));
    }
    Found { tests, ..search.found }
}

impl<'a> Search<'a> {
    fn trial(&self, root: &Expr, way: Way, queries: usize) -> Trial<'a> {
        Trial::new(self.lab, self.id, root, way, Budget::of(queries), self.pending_for)
    }

    fn is_done(&self) -> bool {
        self.has_fired && !self.needs_silence && self.picker.has_killed_all()
    }

    /// Returns whether the labels alone rule out every way.
    fn try_ways(&mut self, recorded: Recorded) -> bool {
        let mut seen = vec![Way::first(Want::Element, recorded)];
        let mut waiting = VecDeque::from(seen.clone());
        let mut is_hopeless = true;
        while let Some(way) = waiting.pop_front() {
            let is_among_the_first = !self.has_fired && seen.len() - waiting.len() <= WAYS_TRIED_HARD;
            let queries = if is_among_the_first { QUERIES_FOR_A_WAY } else { QUERIES_FOR_ANOTHER_WAY };
            let trial = self.trial(&self.root, way.clone(), queries);
            for fork in &trial.layout.sketch.forks {
                for option in 1..fork.options {
                    let mut other = way.clone();
                    other.choices.entry(fork.address).or_insert(option);
                    if seen.len() < MAX_WAYS && !seen.contains(&other) {
                        seen.push(other.clone());
                        waiting.push_back(other);
                    }
                }
            }
            is_hopeless &=
                trial.layout.sketch.conflict.as_ref().is_some_and(|it| !matches!(it.kind, ConflictKind::TooLarge));
            if let Some(mut firing) = self.make_fire(trial) {
                self.stop_waiting_if_slow(&mut firing);
                self.explore(&firing);
            }
            if self.is_done() {
                break;
            }
        }
        is_hopeless
    }

    fn make_fire(&mut self, trial: Trial<'a>) -> Option<Firing<'a>> {
        if let Some(conflict) = &trial.layout.sketch.conflict {
            self.found.obstacle.get_or_insert_with(|| obstacle::of_conflict(&trial, conflict));
            return None;
        }
        let mut reason = None;
        for start in starts(&trial) {
            if trial.budget.is_spent() {
                break;
            }
            // Goals are judged at two times only, so the rule may fire although one seems unmet.
            let settings = match solve(&trial, start, None) {
                Ok(solved) => {
                    reason.get_or_insert_with(|| obstacle::of_silence(&trial, &solved));
                    vec![tightened(&trial, solved.clone()), solved]
                }
                Err(stuck) => {
                    reason.get_or_insert_with(|| obstacle::of_stuck(&trial, &stuck));
                    vec![stuck.setting]
                }
            };
            for setting in settings {
                let scenario = trial.scenario(&setting);
                if let Some(step) = self.offer_firing(&trial, &setting, &scenario) {
                    return Some(Firing { trial, setting, scenario, step });
                }
            }
        }
        self.found.obstacle = self.found.obstacle.take().or(reason);
        None
    }

    /// Returns the step at which the rule first fires, if it does and no rule fails.
    fn offer_firing(&mut self, trial: &Trial<'_>, setting: &Setting, scenario: &Scenario) -> Option<usize> {
        let first = self.picker.output_of(self.id, scenario).first_nonempty()?;
        let sightings = self.picker.sightings(scenario);
        let onset = setting.timing.onset.steps_of(self.lab.step);
        let (claim, steps) = match self.picker.subject {
            Subject::Alert { .. } if trial.pending_for.is_positive() => {
                (format!("fires after {}", trial.pending_for), vec![first.saturating_sub(1), first])
            }
            Subject::Alert { .. } => ("fires".to_owned(), vec![first]),
            Subject::Pending { .. } => ("is pending".to_owned(), vec![first]),
            // By then its windows are full, and its value is a round one.
            Subject::Recorded(_) => ("is recorded".to_owned(), vec![first.max(onset)]),
        };
        if !steps.iter().all(|step| sightings.can_assert(*step)) {
            return None;
        }
        if self.has_fired || self.aim == Aim::Kill {
            let claim = if self.has_fired { format!("{claim} in another way") } else { claim };
            self.picker.offer(Offer::optional(claim, scenario.clone()));
            return Some(first);
        }
        self.picker.offer(Offer { steps, ..Offer::optional(claim, scenario.clone()) }).then_some(first)
    }

    /// One test has shown the alert fire after a long `for`. The others need only ask `ALERTS` whether it is pending.
    fn stop_waiting_if_slow(&mut self, firing: &mut Firing<'_>) {
        let rule = self.lab.rules.rule(self.id);
        let has_hold = rule.policy().is_some_and(|policy| policy.holds() || policy.keep_firing_for.is_positive());
        let is_slow = self.lab.evaluations_in(self.pending_for) > MAX_EVALUATIONS_IN_WAIT;
        if is_slow && !has_hold && rule.missing_telemetry().is_none() {
            firing.step = firing.step.saturating_sub(self.pending_for.steps_of(self.lab.step));
            self.pending_for = Duration::ZERO;
            self.picker.subject = Subject::pending(rule.name());
            firing.trial.pending_for = Duration::ZERO;
            firing.scenario = firing.trial.scenario(&firing.setting);
        }
    }

    fn explore(&mut self, firing: &Firing<'a>) {
        let is_first_description = self.aim == Aim::Describe && !self.has_fired;
        // One way that is beyond doubt is enough.
        if !self.has_fired || self.found.doubt.is_some() {
            self.found.doubt = obstacle::lacking_label(&firing.trial);
        }
        self.has_fired = true;
        let mut calms = Calms::default();
        self.around_thresholds(firing, &mut calms);
        self.with_one_operand_flipped(firing, &mut calms);
        let Firing { trial, setting, scenario, .. } = firing;
        if calms.far.is_empty() {
            let dials = setting.dials_of(&trial.layout, trial.layout.sources.indices().collect());
            calms.far.extend(dials.first().map(|dial| trial.scenario(&setting.with(*dial, 0.0))));
        }

        let selectors: Vec<_> = trial.layout.sketch.leaves.iter().map(|leaf| &leaf.selector).collect();
        let bases: Vec<_> = [scenario].into_iter().chain(&calms.near).take(2 * MAX_CALMS).collect();
        decoys::offer(&mut self.picker, &selectors, &bases);

        let mut all_calms = [calms.far, calms.near].concat();
        all_calms.dedup();
        all_calms.truncate(MAX_CALMS);
        all_calms.push(scenario.without_series());
        let usages = trial.layout.sketch.leaves.iter().map(|leaf| leaf.usage);
        let windows: BTreeSet<_> =
            usages.flat_map(|it| [it.own_window, it.window]).filter(|it| it.is_positive()).collect();
        let ends = Ends {
            firing: scenario,
            calms: &all_calms,
            windows: Vec::from_iter(windows),
            pending_for: trial.pending_for,
        };
        self.with_holds(firing, &ends, is_first_description);
        let has_own_window = self.picker.targets().contains(&Target::Window);
        if has_own_window || trial.layout.sketch.followed.is_empty() {
            transitions::offer(&mut self.picker, &ends);
        }
    }

    fn around_thresholds(&mut self, firing: &Firing<'_>, calms: &mut Calms) {
        let Firing { trial, setting, .. } = firing;
        // An alert's own comparisons come last, and say most.
        let mut goals: Vec<_> = trial.layout.sketch.goals.indices().collect();
        goals.sort_by_key(|id| trial.goal(*id).site.rule != self.id);
        let mut healthy_others = setting.clone();
        for id in goals {
            let mut all = sides(trial, setting, id);
            if all.is_empty() {
                // One bad member among many, where a share of them is counted.
                all = sides(trial, &healthy_others, id);
            }
            for sides in &all {
                self.offer_sides(firing, sides, calms);
            }
            let Some(first) = all.last() else { continue };
            calms.far.extend(far_short(trial, setting, first).map(|far| trial.scenario(&far)));
            if let Some(others) = first.dial.of_others() {
                healthy_others = healthy_others.with(others, first.missed_at);
            }
        }
    }

    fn offer_sides(&mut self, firing: &Firing<'_>, sides: &Sides, calms: &mut Calms) {
        let goal = firing.trial.goal(sides.goal);
        let quoted = obstacle::quoted(self.lab, self.id, &goal.site);
        let (met, missed) = if goal.must_hold { ("true", "false") } else { ("false", "true") };
        let just_missed = firing.trial.scenario(&sides.just_missed);
        self.offer_calm(firing, format!("where {quoted} is just {missed}"), just_missed, calms);
        self.picker
            .offer(Offer::optional(format!("where {quoted} is just {met}"), firing.trial.scenario(&sides.just_met)));
    }

    /// The first in which the rule is silent when it would have fired is kept, whether or not it kills.
    fn offer_calm(&mut self, firing: &Firing<'_>, circumstance: String, scenario: Scenario, calms: &mut Calms) {
        let scenario = scenario.until(scenario.end.max(firing.scenario.end));
        let own = self.picker.output_of(self.id, &scenario);
        // While its windows fill, a rate is lower than it will be.
        let settled = (firing.setting.timing.onset + firing.trial.pending_for).steps_of(self.lab.step);
        let silent_at = [firing.step, settled.max(firing.step)].into_iter().find(|step| own.is_empty_at(*step));
        let mut offer = Offer::optional(circumstance, scenario.clone());
        if let (Some(step), Subject::Alert { .. } | Subject::Pending { .. }) = (silent_at, &self.picker.subject) {
            offer.claim = format!("stays silent {}", offer.claim);
            if self.needs_silence && self.picker.sightings(&scenario).can_assert(step) {
                offer.steps.push(step);
            }
        }
        let is_assertion = !offer.steps.is_empty();
        if self.picker.offer(offer) && is_assertion {
            self.needs_silence = false;
        }
        calms.near.push(scenario);
    }

    /// Each operand of `and` missing, and each of `unless` and `absent` there.
    fn with_one_operand_flipped(&mut self, firing: &Firing<'_>, calms: &mut Calms) {
        let mut operands = firing.trial.layout.sketch.operands.clone();
        if operands.is_empty() {
            operands.push(Operand { site: Site { rule: self.id, node: self.root.clone() }, is_needed: true });
        }
        for Operand { site, is_needed } in operands {
            let is_worth_it = self.needs_silence || calms.near.is_empty() || !self.picker.has_killed_all();
            let way = Way { flipped: Some(site.node.address()), ..firing.trial.way.clone() };
            if is_worth_it && let Some(scenario) = self.meeting(&self.root, way) {
                let quoted = obstacle::quoted(self.lab, self.id, &site);
                let circumstance = format!("where {quoted} has {} result", if is_needed { "no" } else { "a" });
                self.offer_calm(firing, circumstance, scenario, calms);
            }
        }
        // Nothing is nearer to firing, for an alert such as `count(x) > 0`.
        if self.needs_silence && calms.near.is_empty() {
            self.offer_calm(firing, "without series".to_owned(), firing.scenario.without_series(), calms);
        }
    }

    /// Series that meet all the goals of a way.
    fn meeting(&self, root: &Expr, way: Way) -> Option<Scenario> {
        let trial = self.trial(root, way, QUERIES_FOR_A_FLIP);
        let setting = starts(&trial).into_iter().find_map(|start| solve(&trial, start, None).ok())?;
        Some(trial.scenario(&setting))
    }

    fn with_holds(&mut self, firing: &Firing<'_>, ends: &Ends<'_>, is_first_description: bool) {
        let rule = self.lab.rules.rule(self.id);
        let Some(policy) = rule.policy() else { return };
        let is_hold_alive = self.picker.targets().contains(&Target::Hold);
        if policy.holds() && (is_first_description || (self.aim == Aim::Kill && is_hold_alive)) {
            let recorded = firing.trial.way.recorded;
            let released = match (policy.latch, rule.clear()) {
                (Some(Latch::Clear), Some(clear)) => {
                    let expr = self.lab.expr(self.id).clone();
                    let root = Build(expr.span).set(
                        clear.lowered(self.lab.counting),
                        SetOp::Unless,
                        Grouping::default(),
                        expr,
                    );
                    self.meeting(&root, Way::first(Want::Element, recorded))
                }
                (Some(Latch::AllClear), _) => self.meeting(&self.root, Way::first(Want::AllClear, recorded)),
                (Some(Latch::Clear | Latch::Reset) | None, _) => None,
            };
            if !holds::offer_hold_and_release(&mut self.picker, ends, policy, released.as_ref()) {
                self.found.omissions.push("no series were found on which it is held and then let go".to_owned());
            }
        }
        if policy.keep_firing_for.is_positive() {
            holds::offer_lingering(&mut self.picker, ends, policy.keep_firing_for);
        }
        if let Some(missing) = rule.missing_telemetry()
            && is_first_description
        {
            self.with_missing_telemetry(ends, missing.pending_for);
        }
    }

    fn with_missing_telemetry(&mut self, ends: &Ends<'_>, pending_for: Duration) {
        let name = self.lab.rules.rule(self.id).missing_telemetry_name();
        let mut picker = Picker::new(self.lab, self.id, Subject::Alert { name: name.clone(), owner: None }, &[]);
        let window = ends.windows.last().copied().unwrap_or_default();
        let before = ends.calms.iter().find(|calm| !calm.series.is_empty()).unwrap_or(ends.firing);
        let scenario =
            before.then(&before.without_series(), self.lab.step_from(window + pending_for) + self.lab.step.times(8));
        let sightings = picker.sightings(&scenario);
        let mut after_the_loss = before.end.steps_of(self.lab.step) + 1..self.lab.steps(&scenario).len;
        if let Some(first) = after_the_loss.find(|step| sightings.can_assert(*step) && !sightings.is_empty_at(*step)) {
            picker.offer(Offer {
                steps: vec![first - 1, first],
                ..Offer::optional("fires when the series stop", scenario)
            });
        }
        if picker.tests.is_empty() {
            self.found.omissions.push(format!("no series were found that make {name} fire"));
        }
        self.found.tests.extend(picker.tests);
    }
}
