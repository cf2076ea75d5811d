//! The two ways to run rules: many at once in blocks of steps, or step by step where they read their own output.

use std::collections::VecDeque;

use super::conditions::RuleNodes;
use super::sink::Sink;
use super::{Job, Schedule, World};
use crate::eval::{Clock, Frame, Plan, Planner};
use crate::promql::{QuerySpan, Selector};
use crate::time::Grid;

/// Rules in one plan share subexpressions, but all their results are in memory at once.
const MAX_RULES_PER_PLAN: usize = 128;
/// In a cycle, where steps computed early may be wasted.
const MAX_STEPS_AHEAD: usize = 256;

pub struct Engine<'j, 'w> {
    jobs: &'j [Job<'j>],
    schedule: &'j Schedule,
    pub world: World<'w>,
    has_run: Vec<bool>,
    /// Evaluations made, and to be made in all.
    progress: (usize, usize),
}

/// A rule that is taken one step at a time.
struct Stepper<'j> {
    job: &'j Job<'j>,
    sink: Sink<'j>,
    next: usize,
    /// The plan, and how many series the store had when it was last found to be current.
    plan: Option<(Plan, usize)>,
    /// The nodes that do not read the cycle, for the next blocks of steps.
    ahead: VecDeque<Frame<'static>>,
    needs_own_plan_each_step: bool,
}

impl<'j, 'w> Engine<'j, 'w> {
    pub fn new(jobs: &'j [Job<'j>], schedule: &'j Schedule, world: World<'w>) -> Self {
        Self { jobs, schedule, world, has_run: vec![false; jobs.len()], progress: (0, 0) }
    }

    /// Runs `roots` and whatever they read, if that has not been done.
    pub fn run(&mut self, roots: impl IntoIterator<Item = usize>) {
        let (jobs, wanted) = (self.jobs, self.schedule.closure(roots));
        let stages: Vec<_> =
            self.schedule.stages.iter().filter(|stage| wanted[stage.jobs[0]] && !self.has_run[stage.jobs[0]]).collect();
        for job in stages.iter().flat_map(|stage| &stage.jobs) {
            self.has_run[*job] = true;
            self.progress.1 += jobs[*job].steps.len;
        }
        for level in stages.chunk_by(|a, b| a.level == b.level) {
            let timing = |job: &Job<'_>| (job.steps.step, job.author.delay);
            let mut plain: Vec<_> =
                level.iter().filter(|stage| !stage.is_cycle).map(|stage| &jobs[stage.jobs[0]]).collect();
            plain.sort_by_key(|job| timing(job));
            for batch in
                plain.chunk_by(|a, b| timing(a) == timing(b)).flat_map(|alike| alike.chunks(MAX_RULES_PER_PLAN))
            {
                self.run_in_blocks(batch);
            }
            for cycle in level.iter().filter(|stage| stage.is_cycle) {
                self.run_in_steps(&cycle.jobs.iter().map(|job| &jobs[*job]).collect::<Vec<_>>());
            }
        }
        self.world.histories.sort_by_key(|history| history.job);
    }

    /// Runs those of the remaining rules that could fail. Of the others, only the labels of their output are worked out.
    pub fn run_what_may_fail(&mut self) {
        for stage in &self.schedule.stages {
            let (index, job) = (stage.jobs[0], &self.jobs[stage.jobs[0]]);
            if self.has_run[index] {
                continue;
            }
            let mut planner = self.planner(job);
            let root = RuleNodes::plan(job, &mut planner).ok().map(|nodes| nodes.root);
            let (plan, store) = (planner.finish(), &mut self.world.store);
            match root.filter(|root| {
                !plan.can_fail(*root) && !stage.is_cycle && job.group.limit.is_none() && job.rule.alert.is_none()
            }) {
                Some(root) if plan.labels(root).iter().all(|labels| store.find(labels).is_none()) => {
                    plan.labels(root).iter().for_each(|labels| _ = store.intern(labels));
                }
                // Two rules that write one series conflict only if both run.
                _ => self.run(self.schedule.writers_of(&job.rule.name).iter().copied().chain([index])),
            }
        }
    }

    fn planner(&self, job: &Job<'_>) -> Planner<'_> {
        Planner::new(
            &self.world.store,
            vec![job.query_steps()],
            Clock::Following(job.author.delay),
            self.world.options.settings,
            job.author.turn,
        )
    }

    fn count_progress(&mut self, evaluations: usize) {
        self.progress.0 += evaluations;
        self.world.options.progress.inspect(|report| report(self.progress.0 as f64 / self.progress.1.max(1) as f64));
    }

    fn run_in_blocks(&mut self, batch: &[&'j Job<'j>]) {
        let mut planner = self.planner(batch[0]);
        let planned: Vec<_> = batch.iter().map(|job| (*job, RuleNodes::plan(job, &mut planner))).collect();
        let (plan, mut sinks, mut stepwise) = (planner.finish(), Vec::new(), Vec::new());
        for (job, nodes) in planned {
            let Ok(nodes) = nodes else {
                stepwise.push(job);
                continue;
            };
            let mut sink = Sink::new(job, &self.world);
            sink.bind(&plan, nodes, &mut self.world);
            sinks.push(sink);
        }
        for wave in plan.waves(&[batch[0].query_steps()]).iter().filter(|_| batch.len() > stepwise.len()) {
            for frame in plan.evaluate_wave(&self.world.store, wave) {
                sinks.iter_mut().for_each(|sink| sink.consume(&plan, &frame, &mut self.world));
                self.count_progress(frame.steps.len * sinks.len());
            }
        }
        sinks.into_iter().for_each(|sink| sink.finish(&mut self.world));
        stepwise.into_iter().for_each(|job| self.run_in_steps(&[job]));
    }

    fn run_in_steps(&mut self, cycle: &[&'j Job<'j>]) {
        let stepper = |job: &&'j Job<'j>| Stepper {
            job,
            sink: Sink::new(job, &self.world),
            next: 0,
            plan: None,
            ahead: VecDeque::new(),
            needs_own_plan_each_step: false,
        };
        let mut steppers: Vec<_> = cycle.iter().map(stepper).collect();
        let is_looped = |selector: &Selector| cycle.iter().any(|job| job.may_write(selector));
        let due = |stepper: &&mut Stepper<'_>| (stepper.job.steps.at(stepper.next), stepper.job.author.turn);
        while let Some(stepper) =
            steppers.iter_mut().filter(|stepper| stepper.next < stepper.job.steps.len).min_by_key(due)
        {
            self.refresh_plan(stepper, &is_looped);
            let taken = self.take_steps(stepper, cycle);
            stepper.next += taken;
            self.count_progress(taken);
        }
        steppers.into_iter().for_each(|stepper| stepper.sink.finish(&mut self.world));
    }

    /// Plans again when the cycle has written a series that the rule reads and its plan does not know.
    fn refresh_plan(&mut self, stepper: &mut Stepper<'j>, is_looped: &dyn Fn(&Selector) -> bool) {
        let (job, store) = (stepper.job, &self.world.store);
        if let Some((_, known)) = stepper.plan.as_mut().filter(|_| !stepper.needs_own_plan_each_step) {
            let is_read = |id| job.selectors().any(|selector| selector.matches(&store.get(id).labels));
            if !(std::mem::replace(known, store.len())..store.len()).any(is_read) {
                return;
            }
        }
        let mut planner = self.planner(job);
        planner.is_looped = is_looped;
        if stepper.needs_own_plan_each_step {
            let time = job.query_steps().at(stepper.next);
            let clock = Clock::Stopped(job.steps.at(stepper.next), QuerySpan::instant(time));
            planner =
                Planner::new(store, vec![Grid::single(time)], clock, self.world.options.settings, job.author.turn);
        }
        let Ok(nodes) = RuleNodes::plan(job, &mut planner) else {
            stepper.needs_own_plan_each_step = true;
            return self.refresh_plan(stepper, is_looped);
        };
        let (plan, known) = (planner.finish(), store.len());
        stepper.sink.bind(&plan, nodes, &mut self.world);
        (stepper.plan, stepper.ahead) = (Some((plan, known)), VecDeque::new());
    }

    /// Takes one step, or all those before the cycle can next write anything. Returns how many.
    fn take_steps(&mut self, stepper: &mut Stepper<'j>, cycle: &[&Job<'_>]) -> usize {
        let Stepper { job, sink, next, plan: Some((plan, _)), ahead, needs_own_plan_each_step } = stepper else {
            return 1;
        };
        let (store, steps) = (&self.world.store, job.query_steps());
        if ahead.front().is_some_and(|frame| frame.steps.last() < steps.at(*next)) {
            ahead.pop_front();
        }
        if ahead.is_empty() {
            let len = if *needs_own_plan_each_step { 1 } else { plan.block_len().min(MAX_STEPS_AHEAD) };
            // A new plan throws the rest away, so a wave is no longer than there are threads to share it.
            let blocks = if *needs_own_plan_each_step || steps.len <= len { 1 } else { rayon::current_num_threads() };
            ahead.extend(plan.evaluate_wave(store, &steps.slice(*next, len * blocks).chunks(len).collect::<Vec<_>>()));
        }
        let (frame, first) = (&ahead[0], ahead[0].steps.count_through(steps.at(*next)) - 1);
        let len = if cycle.len() == 1 && sink.is_silent() { frame.steps.len - first } else { 1 };
        let looped = plan.evaluate_looped(store, frame, first, len);
        if len == 1 {
            sink.consume(plan, &looped, &mut self.world);
            return 1;
        }
        // Up to the first step that writes, what each step reads is in the store already.
        let taken = sink.first_true_step(&looped).map_or(len, |step| step + 1);
        sink.consume(plan, &looped.first_steps(taken), &mut self.world);
        taken
    }
}
