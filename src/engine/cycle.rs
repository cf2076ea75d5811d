//! Runs rules one step at a time: those that read their own output, and those that need a plan for each step.

use std::collections::VecDeque;

use super::conditions::RuleOutputs;
use super::job::Job;
use super::sink::Sink;
use super::world::World;
use crate::analysis::writes;
use crate::eval::{Clock, Frame, LogicalPlan, Plan, Reader, Stepwise, Visibility};
use crate::promql::{QuerySpan, Selector};
use crate::series::Store;
use crate::time::Grid;

/// Steps that are computed early are wasted if the plan has to be made again.
const MAX_STEPS_AHEAD: usize = 256;

/// Takes the evaluations of all `jobs` in order of time. `on_steps` is told how many were just taken.
pub fn run_in_steps(jobs: &[&Job<'_>], world: &mut World<'_>, mut on_steps: impl FnMut(usize)) {
    let mut steppers: Vec<_> = jobs.iter().map(|job| Stepper::new(job, jobs, world)).collect();
    loop {
        let unfinished = steppers.iter_mut().filter(|stepper| stepper.next < stepper.job.steps.len);
        let Some(stepper) = unfinished.min_by_key(|it| (it.job.steps.at(it.next), it.job.id)) else { break };
        let taken = stepper.take_steps(world);
        stepper.next += taken;
        on_steps(taken);
    }
    for stepper in steppers {
        stepper.sink.finish(world);
    }
}

struct Stepper<'j> {
    job: &'j Job<'j>,
    /// Those of its selectors that may read what the cycle writes.
    looped: Vec<Selector>,
    /// Whether no other rule runs between its steps.
    is_alone: bool,
    sink: Sink<'j>,
    next: usize,
    planning: Planning,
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
    /// The nodes that do not read the cycle, for the next blocks of steps.
    ahead: VecDeque<Frame<'static>>,
}

impl<'j> Stepper<'j> {
    fn new(job: &'j Job<'j>, cycle: &[&Job<'_>], world: &World<'_>) -> Self {
        let is_looped = |selector: &&Selector| cycle.iter().any(|writer| writes(writer.rule, selector).is_possible());
        Self {
            job,
            looped: job.selectors().filter(is_looped).cloned().collect(),
            is_alone: cycle.len() == 1,
            sink: Sink::new(job, Visibility::AtOnce, world),
            next: 0,
            planning: Planning::NotYet,
        }
    }

    /// Takes one step, or all those before the cycle can next write anything. Returns how many.
    fn take_steps(&mut self, world: &mut World<'_>) -> usize {
        if !self.is_plan_current(&world.outcome.store) {
            self.planning = self.plan_all_steps(world).unwrap_or(Planning::EachStep);
        }
        let Planning::Lasting(lasting) = &mut self.planning else {
            self.take_step_with_own_plan(world);
            return 1;
        };
        let first = lasting.compute_ahead(self.job.query_steps(), self.next);
        let LastingPlan { plan, ahead, .. } = &**lasting;
        let len = if self.is_alone && self.sink.is_silent() { ahead[0].steps.len - first } else { 1 };
        let frame = plan.evaluate_looped(ahead[0].slice(first, len), &world.outcome.store);
        if len == 1 {
            self.sink.consume(plan, &frame, world);
            return 1;
        }
        // Up to the first step that writes, what each step reads is in the store already.
        let taken = self.sink.first_true_step(&frame).map_or(len, |step| step + 1);
        self.sink.consume(plan, &frame.slice(0, taken), world);
        taken
    }

    fn is_plan_current(&mut self, store: &Store) -> bool {
        match &mut self.planning {
            Planning::NotYet => false,
            Planning::EachStep => true,
            Planning::Lasting(lasting) => {
                let mut new_series = store.ids_after(lasting.known_series).map(|id| store.get(id));
                lasting.known_series = store.len();
                !new_series.any(|series| self.looped.iter().any(|selector| selector.matches(&series.labels)))
            }
        }
    }

    fn plan_all_steps(&mut self, world: &mut World<'_>) -> Result<Planning, Stepwise> {
        let store = &world.outcome.store;
        let known_series = store.len();
        let mut logical = LogicalPlan::new(Clock::Following(self.job.group.query_offset), world.options.settings);
        let reader = Reader { store, turn: self.job.author().turn, looped: &self.looped };
        let outputs = RuleOutputs::add(self.job, &mut logical, reader)?;
        let plan = Plan::new(logical, self.job.query_steps());
        self.sink.bind(&plan, &outputs, world);
        Ok(Planning::Lasting(Box::new(LastingPlan { plan, known_series, ahead: VecDeque::new() })))
    }

    fn take_step_with_own_plan(&mut self, world: &mut World<'_>) {
        let now = self.job.steps.at(self.next);
        let step = self.job.query_steps().slice(self.next, 1);
        let mut logical = LogicalPlan::new(Clock::Stopped(now, QuerySpan::instant(step.start)), world.options.settings);
        let reader = Reader::of(&world.outcome.store, self.job.author().turn);
        let Ok(outputs) = RuleOutputs::add(self.job, &mut logical, reader) else {
            world.fail(self.job.id, now, "the expression cannot be planned");
            return;
        };
        let mut plan = Plan::new(logical, Grid::single(step.start));
        let frame = plan.evaluate(step);
        plan.release_series();
        self.sink.bind(&plan, &outputs, world);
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
            let len = self.plan.block_len().min(MAX_STEPS_AHEAD);
            // A new plan throws the rest away, so a wave is no longer than there are threads to share it.
            let blocks = if steps.len <= len { 1 } else { rayon::current_num_threads() };
            let wave: Vec<_> = steps.slice(next, len * blocks).chunks(len).collect();
            self.ahead.extend(self.plan.evaluate_wave(&wave));
        }
        self.ahead[0].steps.count_through(time) - 1
    }
}
