//! Puts the rules of all variants in order, and runs each level of them in as few plans as fit in memory.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::borrowing::{Program, borrowed};
use super::conditions::RuleOutputs;
use super::cycle::run_in_steps;
use super::job::Job;
use super::options::{Options, Wanted};
use super::sink::Sink;
use super::stand_in::StandIn;
use super::world::{Outcome, World};
use crate::base::labels::{ALERTS, ALERTS_FOR_STATE};
use crate::base::number::counted;
use crate::base::progress::Meter;
use crate::model::analysis::{Analysis, Stage};
use crate::model::rules::RuleId;
use crate::model::series::Store;
use crate::run::eval::{Clock, FeedFinder, LogicalPlan, Plan, Reader, Visibility};

/// Rules in one plan share subexpressions, but all their results are in memory at once.
const MAX_RULES_PER_PLAN: usize = 128;

index_vec::define_index_type! {
    struct VariantId = u32;
}

const FIRST: VariantId = VariantId::from_raw_unchecked(0);

/// One version of the rules. Of rules that are due at one time, the earlier runs first.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub rules: &'a Analysis<'a>,
    pub series: &'a Store,
    pub stand_ins: &'a [StandIn<'a>],
    pub wanted: &'a Wanted,
}

/// Runs each variant as if it were alone: none sees what another writes. What they have in common is computed once.
pub fn run(variants: &[Variant<'_>], options: &Options<'_>) -> Vec<Outcome> {
    let programs: IndexVec<VariantId, _> = variants.iter().map(|variant| program(variant, options)).collect();
    let mut engine = Engine::new(variants, &programs, options);
    let mut tasks = Vec::new();
    for (variant, program) in programs.iter_enumerated() {
        let stages = program.rules.dependencies().stages_of(program.needed.iter().copied());
        tasks.extend(stages.into_iter().map(|stage| Task { variant, stage }));
    }
    engine.run(tasks);
    for variant in programs.indices() {
        engine.run_what_may_fail(variant);
    }
    engine.finish()
}

/// [`run`] with one variant.
pub fn run_one(variant: Variant<'_>, options: &Options<'_>) -> Outcome {
    run(&[variant], options).swap_remove(0)
}

fn program<'r>(variant: &Variant<'r>, options: &Options<'_>) -> Program<'r> {
    let rules = variant.rules;
    let stand_ins: FxHashMap<_, _> = variant.stand_ins.iter().map(|it| (std::ptr::from_ref(it.rule), it)).collect();
    let needed = variant.wanted.needed(rules);
    let mut jobs = FxHashMap::default();
    for id in rules.dependencies().closure(needed.iter().chain(&variant.wanted.may_fail).copied()) {
        let stand_in = stand_ins.get(&std::ptr::from_ref(rules.rule(id))).copied();
        jobs.insert(id, Job { stand_in, ..Job::new(rules, id, options) });
    }
    Program { rules, jobs, needed: needed.into_iter().collect() }
}

/// Whether `ALERTS` must be written: something reads it, or writing it could fail a rule.
fn records_alerts(variant: &Variant<'_>, program: &Program<'_>) -> bool {
    let Variant { rules, series, wanted, .. } = *variant;
    let may_run = program.needed.iter().chain(&wanted.may_fail).copied();
    let read_by_rules = may_run.flat_map(|id| rules.dependencies().read_by(id)).copied();
    if read_by_rules.chain(wanted.reads.writers(rules.writers())).any(|read| rules.rule(read).alert.is_some()) {
        return true;
    }
    if wanted.may_fail.is_empty() {
        return false;
    }
    // Alerts of one name, or a given series, can claim one series with different values, which fails the rule.
    let names: Vec<_> = wanted.may_fail.iter().flat_map(|id| rules.rule(*id).alert_names()).collect();
    FxHashSet::from_iter(&names).len() < names.len() || series.has_metric(ALERTS) || series.has_metric(ALERTS_FOR_STATE)
}

#[derive(Clone, Copy)]
struct Task<'a> {
    variant: VariantId,
    stage: &'a Stage,
}

#[derive(Clone, Copy)]
struct VariantJob<'a> {
    variant: VariantId,
    job: &'a Job<'a>,
}

struct Progress<'a> {
    meter: Option<&'a dyn Meter>,
    done: usize,
    total: usize,
}

impl Progress<'_> {
    fn start<'j>(&self, mut jobs: impl Iterator<Item = &'j Job<'j>>) {
        let (Some(meter), Some(first)) = (self.meter, jobs.next()) else { return };
        let mut subject = format!("{} ({})", first.rule.name(), first.rule.name.location);
        let others = jobs.count();
        if others > 0 {
            subject += &format!(" and {}", counted(others, "more rule"));
        }
        meter.subject(&subject);
    }

    fn advance(&mut self, evaluations: usize) {
        self.done += evaluations;
        if let Some(meter) = self.meter {
            meter.share(self.done as f64 / self.total.max(1) as f64);
        }
    }
}

struct Engine<'a> {
    programs: &'a IndexVec<VariantId, Program<'a>>,
    options: &'a Options<'a>,
    worlds: IndexVec<VariantId, World<'a>>,
    borrowed: IndexVec<VariantId, FxHashSet<RuleId>>,
    have_run: IndexVec<VariantId, FxHashSet<RuleId>>,
    progress: Progress<'a>,
}

impl<'a> Engine<'a> {
    fn new(variants: &[Variant<'a>], programs: &'a IndexVec<VariantId, Program<'a>>, options: &'a Options<'a>) -> Self {
        let mut engine = Self {
            programs,
            options,
            worlds: IndexVec::new(),
            borrowed: IndexVec::new(),
            have_run: IndexVec::new(),
            progress: Progress { meter: options.meter, done: 0, total: 0 },
        };
        for (variant, program) in variants.iter().zip(programs) {
            let outcome = Outcome {
                histories: Vec::new(),
                store: variant.series.clone(),
                failures: Default::default(),
                annotations: Default::default(),
            };
            let records_alerts = records_alerts(variant, program);
            let id = engine.worlds.push(World { options, wanted: variant.wanted, records_alerts, outcome });
            let can_borrow = id != FIRST && variant.series.is_clone_of(variants[0].series);
            engine.borrowed.push(if can_borrow { borrowed(program, &programs[FIRST]) } else { FxHashSet::default() });
            engine.have_run.push(FxHashSet::default());
        }
        engine
    }

    fn jobs(&self, task: Task<'a>) -> impl Iterator<Item = &'a Job<'a>> + use<'a> {
        let jobs = &self.programs[task.variant].jobs;
        task.stage.rules.iter().map(move |rule| &jobs[rule])
    }

    fn is_borrowed(&self, task: Task<'_>) -> bool {
        self.borrowed[task.variant].contains(&task.stage.rules[0])
    }

    fn run(&mut self, mut tasks: Vec<Task<'a>>) {
        for &task in &tasks {
            for job in self.jobs(task) {
                self.have_run[task.variant].insert(job.id);
                if !self.is_borrowed(task) {
                    self.progress.total += job.steps.len;
                }
            }
        }
        // The variants of a rule come together, so that they land in one plan.
        tasks.sort_by_key(|task| (task.stage.level, task.stage.rules[0]));
        for level in tasks.chunk_by(|a, b| a.stage.level == b.stage.level) {
            self.run_level(level);
        }
    }

    /// Runs the stages of one level. None of them reads another, so they can share plans.
    fn run_level(&mut self, tasks: &[Task<'a>]) {
        let (borrowed, own): (Vec<Task<'a>>, Vec<Task<'a>>) = tasks.iter().partition(|task| self.is_borrowed(**task));
        let mut plain = Vec::new();
        for &task in own.iter().filter(|task| !task.stage.is_cycle) {
            plain.extend(self.jobs(task).map(|job| VariantJob { variant: task.variant, job }));
        }
        let timing = |it: &VariantJob<'_>| (it.job.steps.step, it.job.steps.start, it.job.query_offset);
        plain.sort_by_key(timing);
        for alike in plain.chunk_by(|a, b| timing(a) == timing(b)) {
            for batch in alike.chunks(MAX_RULES_PER_PLAN) {
                self.run_in_blocks(batch);
            }
        }
        for &task in own.iter().filter(|task| task.stage.is_cycle) {
            self.run_in_steps(task.variant, &self.jobs(task).collect::<Vec<_>>());
        }
        self.copy_borrowed(&borrowed);
    }

    /// Runs the jobs in one plan, a block of steps at a time. The jobs must have the same steps.
    fn run_in_blocks(&mut self, batch: &[VariantJob<'a>]) {
        self.progress.start(batch.iter().map(|it| it.job));
        let steps = batch[0].job.query_steps();
        let mut logical = LogicalPlan::new(Clock::Following(batch[0].job.query_offset), self.options.settings);
        let mut planned = Vec::new();
        let mut stepwise = Vec::new();
        for &it in batch {
            let reader = Reader::of(&self.worlds[it.variant].outcome.store, it.job.author().turn);
            match RuleOutputs::add(it.job, &mut logical, reader) {
                Ok(outputs) => planned.push((it, outputs)),
                Err(_) => stepwise.push(it),
            }
        }
        if !planned.is_empty() {
            let plan = Plan::new(logical, steps);
            let mut sinks = Vec::new();
            let mut finder = FeedFinder::new(&plan);
            for (VariantJob { variant, job }, outputs) in planned {
                let mut sink = Sink::new(job, Visibility::WhenFinished, &self.worlds[variant]);
                sink.bind(&plan, &outputs, &mut self.worlds[variant]);
                sink.note_feeds(&plan, &mut finder, &mut self.worlds[variant]);
                sinks.push((variant, sink));
            }
            drop(finder);
            for frame in plan.frames(&[steps]) {
                for (variant, sink) in &mut sinks {
                    sink.consume(&plan, &frame, &mut self.worlds[*variant]);
                }
                self.progress.advance(frame.steps.len * sinks.len());
            }
            for (variant, sink) in sinks {
                sink.finish(&mut self.worlds[variant]);
            }
        }
        for VariantJob { variant, job } in stepwise {
            self.run_in_steps(variant, &[job]);
        }
    }

    fn run_in_steps(&mut self, variant: VariantId, jobs: &[&Job<'_>]) {
        self.progress.start(jobs.iter().copied());
        run_in_steps(jobs, &mut self.worlds[variant], |taken| self.progress.advance(taken));
    }

    /// The copies share their samples with the first variant's series, so what reads them is shared too.
    fn copy_borrowed(&mut self, tasks: &[Task<'a>]) {
        let mut copied = FxHashSet::default();
        for &task in tasks {
            let name = &*self.programs[task.variant].jobs[&task.stage.rules[0]].rule.name;
            if copied.insert((task.variant, name)) {
                for series in self.worlds[FIRST].outcome.store.named(name).cloned().collect::<Vec<_>>() {
                    self.worlds[task.variant].outcome.store.insert(series);
                }
            }
        }
    }

    /// Runs those of the remaining rules that could fail. Of the others, only the labels of their output are worked out.
    fn run_what_may_fail(&mut self, variant: VariantId) {
        let Program { rules, jobs, .. } = &self.programs[variant];
        let dependencies = rules.dependencies();
        let may_fail = &self.worlds[variant].wanted.may_fail;
        for stage in dependencies.stages_of(may_fail.iter().copied()) {
            let job = &jobs[&stage.rules[0]];
            if self.have_run[variant].contains(&job.id) || (!stage.is_cycle && self.declare_if_harmless(variant, job)) {
                continue;
            }
            // Two rules that write one series conflict only if both run.
            let same_name =
                rules.writers().recording(&job.rule.name).iter().copied().filter(|id| jobs.contains_key(id));
            let mut due = dependencies.closure(same_name.chain([job.id]));
            due.retain(|id| !self.have_run[variant].contains(id));
            self.run(dependencies.stages_of(due).into_iter().map(|stage| Task { variant, stage }).collect());
        }
    }

    /// If the rule cannot fail, adds its series to the store without samples, for the plans of those that read them.
    fn declare_if_harmless(&mut self, variant: VariantId, job: &Job<'_>) -> bool {
        if job.rule.alert.is_some() || job.group.limit.is_some() || job.stand_in.is_some() {
            return false;
        }
        let store = &mut self.worlds[variant].outcome.store;
        let mut logical = LogicalPlan::new(Clock::Following(job.query_offset), self.options.settings);
        let Ok(outputs) = RuleOutputs::add(job, &mut logical, Reader::of(store, job.author().turn)) else {
            return false;
        };
        let plan = Plan::new(logical, job.query_steps());
        let root = plan.node(outputs.root);
        if plan.can_fail(root) || plan.labels(root).iter().any(|labels| store.find(labels).is_some()) {
            return false;
        }
        for labels in plan.labels(root) {
            store.intern(labels);
        }
        true
    }

    fn finish(self) -> Vec<Outcome> {
        let mut outcomes: IndexVec<VariantId, _> = self.worlds.into_iter().map(|world| world.outcome).collect();
        let Some(of_first) = outcomes.get(FIRST).map(|first| first.failures.clone()) else { return Vec::new() };
        for (outcome, borrowed) in outcomes.iter_mut().zip(&self.borrowed) {
            outcome.histories.sort_by_key(|history| history.rule);
            for (rule, failures) in of_first.iter().filter(|(rule, _)| borrowed.contains(rule)) {
                outcome.failures.insert(*rule, failures.clone());
            }
        }
        outcomes.raw
    }
}
