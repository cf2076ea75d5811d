//! Which rules read which, and so the order in which whole timelines can be computed.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use index_vec::{IndexVec, index_vec};
use petgraph::graph::{DiGraph, NodeIndex};

use super::templates::TemplateUses;
use super::writers::Writers;
use crate::model::rules::{Counting, Field, Rule, RuleId};
use crate::syntax::promql::{Expr, Selector};

/// The selectors through which something reads series.
#[derive(Clone, Default)]
pub struct Reads {
    pub selectors: Vec<Selector>,
    /// A template puts a query together as it goes, so any series may be read.
    pub is_open_ended: bool,
}

impl Reads {
    /// What decides when a rule fires, and with which labels.
    pub fn of_rule(rule: &Rule) -> Self {
        let mut reads = Self::of_templates(rule.all_labels());
        for expression in rule.expressions() {
            reads.add(&expression.lowered(Counting::default()));
        }
        reads
    }

    pub fn of_templates<'f>(fields: impl IntoIterator<Item = &'f Field>) -> Self {
        let mut reads = Self::default();
        for field in fields {
            match TemplateUses::of(field).queries() {
                Some(queries) => reads.selectors.extend(queries.iter().flat_map(Expr::selectors).cloned()),
                None => reads.is_open_ended = true,
            }
        }
        reads
    }

    pub fn add(&mut self, expr: &Expr) {
        self.selectors.extend(expr.selectors().cloned());
    }

    /// The rules whose output may be read, in order.
    pub fn writers(&self, writers: &Writers<'_>) -> Vec<RuleId> {
        if self.is_open_ended {
            return writers.rules().indices().collect();
        }
        let mut found: Vec<_> = self.selectors.iter().flat_map(|selector| writers.of(selector)).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Rules that are evaluated together: one rule, or the rules of a cycle.
pub struct Stage {
    pub rules: Vec<RuleId>,
    pub is_cycle: bool,
    /// Stages of one level do not read one another.
    pub level: usize,
}

pub struct Dependencies {
    reads: IndexVec<RuleId, Vec<RuleId>>,
    /// For each rule, the rules that read it directly.
    readers: OnceLock<IndexVec<RuleId, Vec<RuleId>>>,
    /// The place of each rule's stage.
    stage_of: IndexVec<RuleId, usize>,
    /// The stages, sorted by level.
    pub stages: Vec<Stage>,
}

impl Dependencies {
    pub fn new(writers: &Writers<'_>) -> Self {
        let reads: IndexVec<RuleId, _> =
            writers.rules().iter().map(|rule| Reads::of_rule(rule).writers(writers)).collect();
        let mut levels = index_vec![0; reads.len()];
        let mut stages = Vec::new();
        for rules in components(&reads) {
            let level = 1 + rules.iter().flat_map(|rule| &reads[*rule]).map(|read| levels[*read]).max().unwrap_or(0);
            let is_cycle = rules.len() > 1 || reads[rules[0]].contains(&rules[0]);
            for &rule in &rules {
                levels[rule] = level;
            }
            stages.push(Stage { rules, is_cycle, level });
        }
        stages.sort_by_key(|stage| (stage.level, stage.rules[0]));
        let mut stage_of = index_vec![0; reads.len()];
        for (place, stage) in stages.iter().enumerate() {
            for &rule in &stage.rules {
                stage_of[rule] = place;
            }
        }
        Self { reads, readers: OnceLock::new(), stage_of, stages }
    }

    pub fn read_by(&self, reader: RuleId) -> &[RuleId] {
        &self.reads[reader]
    }

    /// Whether the rule reads its own output, at any remove.
    pub fn is_in_cycle(&self, rule: RuleId) -> bool {
        self.stages[self.stage_of[rule]].is_cycle
    }

    /// The stages that these rules are in, sorted by level.
    pub fn stages_of(&self, rules: impl IntoIterator<Item = RuleId>) -> Vec<&Stage> {
        let places: BTreeSet<_> = rules.into_iter().map(|rule| self.stage_of[rule]).collect();
        places.into_iter().map(|place| &self.stages[place]).collect()
    }

    /// `roots` and the rules that they read, at any remove, in order.
    pub fn closure(&self, roots: impl IntoIterator<Item = RuleId>) -> Vec<RuleId> {
        reachable(&self.reads, roots)
    }

    /// `roots` and the rules that read them, at any remove, in order.
    pub fn downstream(&self, roots: impl IntoIterator<Item = RuleId>) -> Vec<RuleId> {
        let readers = self.readers.get_or_init(|| {
            let mut readers = index_vec![Vec::new(); self.reads.len()];
            for (reader, writers) in self.reads.iter_enumerated() {
                for writer in writers {
                    readers[*writer].push(reader);
                }
            }
            readers
        });
        reachable(readers, roots)
    }
}

fn reachable(edges: &IndexVec<RuleId, Vec<RuleId>>, roots: impl IntoIterator<Item = RuleId>) -> Vec<RuleId> {
    let mut included = BTreeSet::new();
    let mut stack = Vec::from_iter(roots);
    while let Some(rule) = stack.pop() {
        if included.insert(rule) {
            stack.extend(&edges[rule]);
        }
    }
    included.into_iter().collect()
}

/// The strongly connected components, each after all that it reads.
fn components(reads: &IndexVec<RuleId, Vec<RuleId>>) -> Vec<Vec<RuleId>> {
    let mut graph = DiGraph::<RuleId, ()>::new();
    for rule in reads.indices() {
        graph.add_node(rule);
    }
    for (reader, writers) in reads.iter_enumerated() {
        for writer in writers {
            graph.add_edge(NodeIndex::new(reader.index()), NodeIndex::new(writer.index()), ());
        }
    }
    let mut components = Vec::new();
    for nodes in petgraph::algo::kosaraju_scc(&graph) {
        let mut rules: Vec<_> = nodes.into_iter().map(|node| graph[node]).collect();
        rules.sort_unstable();
        components.push(rules);
    }
    components
}
