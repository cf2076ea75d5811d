//! Which rules read which, and so the order in which whole timelines can be computed.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::analysis::{TemplateUses, writes};
use crate::eval::{ALERTS, ALERTS_FOR_STATE};
use crate::promql::{Expr, Selector};
use crate::rules::{Counting, Group, Rule};
use crate::series::Author;
use crate::time::Grid;

/// A rule, and when it runs.
pub struct Job<'r> {
    pub rule: &'r Rule,
    pub group: &'r Group,
    pub author: Author,
    /// The times of its evaluations.
    pub steps: Grid,
    pub expr: Expr,
    pub clear: Option<Expr>,
}

impl<'r> Job<'r> {
    /// One job for each rule of `groups`, taking turns in that order.
    pub fn all(
        groups: impl IntoIterator<Item = &'r Group>,
        counting: Counting,
        steps: impl Fn(&Group) -> Grid,
    ) -> Vec<Self> {
        let rules = groups.into_iter().flat_map(|group| group.rules.iter().map(move |rule| (group, rule)));
        let job = |((group, rule), turn): ((&'r Group, &'r Rule), usize)| Self {
            rule,
            group,
            author: Author { turn, delay: group.query_offset },
            steps: steps(group),
            expr: rule.expr.lowered(counting),
            clear: rule.expressions().nth(1).map(|clear| clear.lowered(counting)),
        };
        rules.zip(1..).map(job).collect()
    }

    /// The times that its queries ask about.
    pub fn query_steps(&self) -> Grid {
        self.steps.shifted(-self.author.delay)
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        std::iter::once(&self.expr).chain(&self.clear)
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.expressions().flat_map(Expr::selectors)
    }

    /// A label that runs a query can read anything.
    fn reads_anything(&self) -> bool {
        self.rule.labels.iter().any(|label| TemplateUses::of(label).runs_query().is_possible())
    }

    /// Errs towards yes: only labels that the rule fixes can rule a match out.
    pub fn may_write(&self, selector: &Selector) -> bool {
        writes(self.rule, selector).is_possible()
    }
}

/// Rules that are evaluated together: one rule, or the rules of a cycle.
pub struct Stage {
    pub jobs: Vec<usize>,
    pub is_cycle: bool,
    /// Stages of one level do not read one another.
    pub level: usize,
}

pub struct Schedule {
    by_metric: FxHashMap<String, Vec<usize>>,
    reads: Vec<Vec<usize>>,
    /// In order of level.
    pub stages: Vec<Stage>,
}

impl Schedule {
    pub fn new(jobs: &[Job<'_>]) -> Self {
        let mut schedule = Self { by_metric: FxHashMap::default(), reads: Vec::new(), stages: Vec::new() };
        let mut graph = DiGraph::<(), ()>::new();
        for (index, job) in jobs.iter().enumerate() {
            graph.add_node(());
            let metric = if job.rule.alert.is_some() { ALERTS } else { &job.rule.name };
            schedule.by_metric.entry(metric.to_owned()).or_default().push(index);
        }
        for (index, job) in jobs.iter().enumerate() {
            let writers = || job.selectors().flat_map(|selector| schedule.writers(jobs, selector)).collect();
            let mut reads: Vec<_> = if job.reads_anything() { (0..jobs.len()).collect() } else { writers() };
            reads.sort_unstable();
            reads.dedup();
            graph.extend_with_edges(reads.iter().map(|writer| (NodeIndex::new(index), NodeIndex::new(*writer))));
            schedule.reads.push(reads);
        }
        let mut levels = vec![0; jobs.len()];
        // Components come after everything that they point to.
        for component in petgraph::algo::kosaraju_scc(&graph) {
            let mut members: Vec<_> = component.iter().map(|node| node.index()).collect();
            members.sort_unstable();
            let level =
                1 + members.iter().flat_map(|job| &schedule.reads[*job]).map(|read| levels[*read]).max().unwrap_or(0);
            members.iter().for_each(|job| levels[*job] = level);
            let is_cycle = members.len() > 1 || schedule.reads[members[0]].contains(&members[0]);
            schedule.stages.push(Stage { jobs: members, is_cycle, level });
        }
        schedule.stages.sort_by_key(|stage| (stage.level, stage.jobs[0]));
        schedule
    }

    /// The jobs whose output `selector` may match.
    pub fn writers(&self, jobs: &[Job<'_>], selector: &Selector) -> Vec<usize> {
        let mut found = match selector.metric_name() {
            Some(name) => self.writers_of(if name == ALERTS_FOR_STATE { ALERTS } else { name }).to_vec(),
            None => (0..jobs.len()).collect(),
        };
        found.retain(|job| jobs[*job].may_write(selector));
        found
    }

    pub fn writers_of(&self, metric: &str) -> &[usize] {
        self.by_metric.get(metric).map_or(&[], Vec::as_slice)
    }

    /// For each job, whether it is one of `roots` or is read by them, at any remove.
    pub fn closure(&self, roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let (mut included, mut stack) = (vec![false; self.reads.len()], Vec::from_iter(roots));
        while let Some(job) = stack.pop() {
            if !std::mem::replace(&mut included[job], true) {
                stack.extend(&self.reads[job]);
            }
        }
        included
    }
}
