//! Runs rules one step at a time: those that read their own output, and those that need a plan for each step.

use std::collections::VecDeque;

use super::conditions::RuleOutputs;
use super::horizon::Horizon;
use super::job::Job;
use super::sink::Sink;
use super::world::World;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::analysis::writes;
use crate::model::series::{SeriesId, Store};
use crate::run::eval::{Clock, FeedFinder, Frame, Lineage, LogicalPlan, Plan, Reader, Settings, Stepwise, Visibility};
use crate::syntax::promql::{QuerySpan, Selector};

/// Steps that are computed early are wasted if the plan has to be made again, or the cycle writes.
const STEPS_AHEAD: usize = 256;

/// Takes the evaluations of all `jobs` in order of time. `on_steps` is told how many were just taken.
pub fn run_in_steps(jobs: &[&Job<'_>], world: &mut World<'_>, mut on_steps: impl FnMut(usize)) {
    let mut steppers: Vec<_> = jobs.iter().map(|job| Stepper::new(job, jobs, world)).collect();
    let has_horizons = steppers.iter().any(|stepper| stepper.horizon.is_some());
    loop {
        if has_horizons {
            let written = world.outcome.store.take_log();
            for stepper in &mut steppers {
                stepper.note_writes(&written, &world.outcome.store);
            }
        }
        if let Some(first_write) = silent_until(&mut steppers, world) {
            for stepper in &mut steppers {
                let len = stepper.job.steps.count_through(first_write - Duration(1)).saturating_sub(stepper.next);
                stepper.take_steps(len, world);
                on_steps(len);
            }
        }
        let unfinished = steppers.iter_mut().filter(|stepper| !stepper.is_finished());
        let Some(stepper) = unfinished.min_by_key(|it| (it.job.steps.at(it.next), it.job.id)) else { break };
        stepper.take_steps(1, world);
        on_steps(1);
    }
    world.outcome.store.stop_log();
    for stepper in steppers {
        stepper.sink.finish(world);
    }
}

/// A time before which no rule writes. Until then, what each step reads is in the store already.
fn silent_until(steppers: &mut [Stepper<'_>], world: &mut World<'_>) -> Option<Timestamp> {
    if !steppers.iter().all(|stepper| stepper.is_finished() || stepper.sink.is_silent()) {
        return None;
    }
    // Planning adds series that the others may read, so all plan before any looks ahead.
    for stepper in steppers.iter_mut().filter(|stepper| !stepper.is_finished()) {
        stepper.renew_plan(world);
    }
    let mut first_writes = Vec::new();
    for stepper in steppers.iter_mut().filter(|stepper| !stepper.is_finished()) {
        first_writes.push(stepper.first_write(&world.outcome.store)?);
    }
    first_writes.into_iter().min()
}

struct Stepper<'j> {
    job: &'j Job<'j>,
    /// The rule's selectors that may read what the cycle writes.
    cycle_selectors: Vec<Selector>,
    sink: Sink<'j>,
    next: usize,
    planning: Planning,
    horizon: Option<Horizon>,
}

enum Planning {
    NotYet,
    /// One plan serves until the cycle writes a new series that the rule reads.
    Lasting(Box<LastingPlan>),
    EachStep,
}

struct LastingPlan {
    plan: Plan,
    /// How many series the store had when the plan was last found to be current.
    known_series: usize,
    /// The first step that the plan does not serve.
    end: usize,
    /// The nodes that do not read the cycle, for the next blocks of steps.
    ahead: VecDeque<Frame<'static>>,
}

impl<'j> Stepper<'j> {
    fn new(job: &'j Job<'j>, cycle: &[&Job<'_>], world: &World<'_>) -> Self {
        let is_looped = |selector: &&Selector| cycle.iter().any(|writer| writes(writer.rule, selector).is_possible());
        Self {
            job,
            cycle_selectors: job.selectors().filter(is_looped).cloned().collect(),
            sink: Sink::new(job, Visibility::AtOnce, world),
            next: 0,
            planning: Planning::NotYet,
            horizon: Horizon::of(job, &world.outcome.store, world.options.settings.lookback),
        }
    }

    fn note_writes(&mut self, written: &[SeriesId], store: &Store) {
        let has_grown = self.horizon.as_mut().is_some_and(|horizon| horizon.include(written, store));
        if has_grown && matches!(self.planning, Planning::Lasting(_)) {
            self.planning = Planning::NotYet;
        }
    }

    fn is_finished(&self) -> bool {
        self.next == self.job.steps.len
    }

    /// Takes one step, or more if they come before `first_write`.
    fn take_steps(&mut self, len: usize, world: &mut World<'_>) {
        if len == 0 {
            return;
        }
        self.renew_plan(world);
        if let Planning::Lasting(lasting) = &mut self.planning {
            let first = lasting.compute_ahead(self.job.query_steps(), self.next);
            let frame = lasting.plan.evaluate_cycle_nodes(lasting.ahead[0].slice(first, len), &world.outcome.store);
            self.sink.consume(&lasting.plan, &frame, world);
        } else {
            self.take_step_with_own_plan(world);
        }
        self.next += len;
    }

    /// When the rule may next write, if no other rule does first. Looks no further than the end of the block.
    fn first_write(&mut self, store: &Store) -> Option<Timestamp> {
        let is_current = self.is_plan_current(store);
        let (Planning::Lasting(lasting), true) = (&mut self.planning, is_current) else { return None };
        let first = lasting.compute_ahead(self.job.query_steps(), self.next);
        let len = lasting.ahead[0].steps.len - first;
        let frame = lasting.plan.evaluate_cycle_nodes(lasting.ahead[0].slice(first, len), store);
        Some(self.job.steps.at(self.next + self.sink.first_write(&frame).unwrap_or(len)))
    }

    fn renew_plan(&mut self, world: &mut World<'_>) {
        if !self.is_plan_current(&world.outcome.store) {
            self.planning = self.plan_all_steps(world).unwrap_or(Planning::EachStep);
        }
    }

    fn is_plan_current(&mut self, store: &Store) -> bool {
        match &mut self.planning {
            Planning::NotYet => false,
            Planning::EachStep => true,
            Planning::Lasting(lasting) if self.next >= lasting.end => false,
            Planning::Lasting(_) if self.horizon.is_some() => true,
            Planning::Lasting(lasting) => {
                let mut new_series = store.ids_after(lasting.known_series).map(|id| store.get(id));
                if new_series.any(|series| self.cycle_selectors.iter().any(|selector| selector.matches(&series.labels)))
                {
                    return false;
                }
                lasting.known_series = store.len();
                true
            }
        }
    }

    /// Only the first plan looks for the given series behind its elements. Later ones add only what the cycle wrote.
    fn settings(&self, world: &World<'_>) -> Settings {
        let settings = world.options.settings;
        if self.next == 0 { settings } else { Settings { lineage: Lineage::Ignored, ..settings } }
    }

    fn bind(&mut self, plan: &Plan, outputs: &RuleOutputs, world: &mut World<'_>) {
        self.sink.bind(plan, outputs, world);
        if self.next == 0 {
            self.sink.note_feeds(plan, &mut FeedFinder::new(plan), world);
        }
    }

    fn plan_all_steps(&mut self, world: &mut World<'_>) -> Result<Planning, Stepwise> {
        let store = &world.outcome.store;
        let known_series = store.len();
        let mut logical = LogicalPlan::new(Clock::Following(self.job.query_offset), self.settings(world));
        // The first plan has every series, so that each instance is made and has its feeds. It serves one step.
        let (among, end) = match &mut self.horizon {
            Some(_) if self.next == 0 => (None, 1),
            Some(horizon) => {
                if self.next >= horizon.end {
                    horizon.advance(self.job, self.next, store);
                }
                (Some(&horizon.series), horizon.end)
            }
            None => (None, self.job.steps.len),
        };
        let reader = Reader { store, turn: self.job.author().turn, cycle_selectors: &self.cycle_selectors, among };
        let outputs = RuleOutputs::add(self.job, &mut logical, reader)?;
        let steps = self.job.query_steps();
        let plan = Plan::new(logical, if among.is_some() { steps.slice(self.next, end - self.next) } else { steps });
        self.bind(&plan, &outputs, world);
        Ok(Planning::Lasting(Box::new(LastingPlan { plan, known_series, end, ahead: VecDeque::new() })))
    }

    fn take_step_with_own_plan(&mut self, world: &mut World<'_>) {
        let now = self.job.steps.at(self.next);
        let step = self.job.query_steps().slice(self.next, 1);
        let mut logical = LogicalPlan::new(Clock::Stopped(now, QuerySpan::instant(step.start)), self.settings(world));
        let reader = Reader::of(&world.outcome.store, self.job.author().turn);
        let Ok(outputs) = RuleOutputs::add(self.job, &mut logical, reader) else {
            world.fail(self.job.id, now, "the expression cannot be planned");
            return;
        };
        let mut plan = Plan::new(logical, Grid::single(step.start));
        let frame = plan.evaluate(step);
        self.bind(&plan, &outputs, world);
        plan.release_series();
        self.sink.consume(&plan, &frame, world);
    }
}

impl LastingPlan {
    /// Makes the first frame the one that has the step `next`, and returns that step's place in it.
    fn compute_ahead(&mut self, steps: Grid, next: usize) -> usize {
        let time = steps.at(next);
        if self.ahead.front().is_some_and(|frame| frame.steps.last() < time) {
            self.ahead.pop_front();
        }
        if self.ahead.is_empty() {
            let len = self.plan.block_len().min(STEPS_AHEAD);
            // A new plan throws the rest away, so a wave is no longer than there are threads to share it.
            let blocks = if steps.len <= len { 1 } else { rayon::current_num_threads() };
            let wave: Vec<_> = steps.slice(next, (len * blocks).min(self.end - next)).chunks(len).collect();
            self.ahead.extend(self.plan.evaluate_wave(&wave));
        }
        self.ahead[0].steps.count_through(time) - 1
    }
}
