//! An alert's conditions within a plan: which of their elements belong to an instance, and what they say.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::Job;
use crate::analysis::{Threshold, conditions};
use crate::eval::{Elements, Frame, NodeId, Plan, Planner, Stepwise};
use crate::labels::Labels;
use crate::promql::{Binary, BinaryOp, Expr, SetOp};
use crate::replay::{ConditionReading, Limit};
use crate::verdict::{Truth, Verdict};

/// A rule's nodes in a plan.
pub struct RuleNodes {
    pub root: NodeId,
    pub clear: Option<NodeId>,
    /// For each condition that is a comparison, the node that it compares with.
    limits: Vec<Option<NodeId>>,
}

impl RuleNodes {
    pub fn plan(job: &Job<'_>, planner: &mut Planner<'_>) -> Result<Self, Stepwise> {
        planner.turn = job.author.turn;
        let mut nodes = Self { root: planner.output(&job.expr)?, clear: None, limits: Vec::new() };
        if job.rule.alert.is_none() {
            let name = (crate::labels::METRIC_NAME.to_owned(), job.rule.name.to_string());
            let labels = job.rule.labels.iter().map(|label| (label.name.to_string(), label.text.to_string()));
            nodes.root = planner.relabelled_output(nodes.root, labels.chain([name]).collect());
            return Ok(nodes);
        }
        nodes.clear = job.clear.as_ref().map(|clear| planner.output(clear)).transpose()?;
        for condition in conditions(&job.expr) {
            planner.output(condition)?;
            nodes.limits.push(Threshold::of(condition).map(|threshold| planner.output(threshold.limit)).transpose()?);
        }
        Ok(nodes)
    }
}

/// One root element's counterparts. A condition that takes no part in its verdict has none.
pub struct Binding<'j> {
    pub conditions: Vec<(&'j Expr, Option<Elements>)>,
    guards: Vec<(&'j Expr, Elements)>,
}

/// The elements of a `clear` expression, by the names of their labels and then by the labels.
type ClearIndex = Vec<(Vec<String>, FxHashMap<Labels, Vec<usize>>)>;

/// Finds bindings when they are first needed, which for most elements is never.
pub struct Binder<'j> {
    pub job: &'j Job<'j>,
    pub nodes: RuleNodes,
    bindings: Vec<OnceCell<Binding<'j>>>,
    clear_index: OnceCell<ClearIndex>,
}

impl<'j> Binder<'j> {
    pub fn new(job: &'j Job<'j>, nodes: RuleNodes, plan: &Plan) -> Self {
        let bindings = plan.labels(nodes.root).iter().map(|_| OnceCell::new()).collect();
        Self { job, nodes, bindings, clear_index: OnceCell::new() }
    }

    pub fn binding(&self, plan: &Plan, element: usize) -> &Binding<'j> {
        self.bindings[element].get_or_init(|| self.bind(plan, vec![element]))
    }

    /// Follows the operators' own matching down the tree of `and`, `or` and `unless`.
    pub fn bind(&self, plan: &Plan, ids: Vec<usize>) -> Binding<'j> {
        let mut binding = Binding { conditions: Vec::new(), guards: Vec::new() };
        let mut stack = vec![(&self.job.expr, Some(Elements { node: self.nodes.root, ids }))];
        while let Some((expr, elements)) = stack.pop() {
            let Some(Binary { op: BinaryOp::Set(op), lhs, rhs, .. }) = expr.as_binary() else {
                binding.conditions.push((expr.unparenthesized(), elements));
                continue;
            };
            let mut sides = elements.map(|elements| plan.sources(&elements)).unwrap_or_default().into_iter();
            let (left, right) = (sides.next().flatten(), sides.next().flatten());
            match op {
                SetOp::Unless => binding.guards.extend(right.map(|elements| (rhs.unparenthesized(), elements))),
                _ => stack.push((rhs, right)),
            }
            stack.push((lhs, left));
        }
        binding
    }

    /// Whether the `clear` expression has a true element whose labels, name aside, the instance carries.
    pub fn is_cleared(&self, plan: &Plan, instance: &Labels, frame: &Frame<'_>, step: usize) -> bool {
        let Some(clear) = self.nodes.clear else { return false };
        let index = self.clear_index.get_or_init(|| {
            let mut by_names = FxHashMap::<Vec<String>, FxHashMap<Labels, Vec<usize>>>::default();
            for (id, labels) in plan.labels(clear).iter().map(Labels::without_name).enumerate() {
                let names = labels.iter().map(|(name, _)| name.to_owned()).collect();
                by_names.entry(names).or_default().entry(labels).or_default().push(id);
            }
            by_names.into_iter().collect()
        });
        let carried = index
            .iter()
            .filter_map(|(names, ids)| ids.get(&instance.filtered(|name| names.iter().any(|it| it == name))));
        carried.flatten().any(|id| frame.view(clear).row(*id).truths[step].is_true())
    }

    /// Each condition that takes part, and the guards that are true.
    pub fn readings(
        &self,
        plan: &Plan,
        binding: &Binding<'_>,
        frame: &Frame<'_>,
        step: usize,
    ) -> (Vec<ConditionReading>, Vec<String>) {
        let source = &self.job.rule.expr;
        let reading = |((expr, elements), limit_node): (&(&Expr, Option<Elements>), &Option<NodeId>)| {
            let elements = elements.as_ref()?;
            let (truth, value) = elements.read(frame, step);
            let verdict = Verdict::from(truth);
            let limit = Threshold::of(expr).zip(*limit_node).map(|(threshold, node)| Limit {
                subject: source.quote(threshold.subject),
                comparison: threshold.comparison,
                value: threshold.limit.constant().or_else(|| plan.follow(elements.clone(), node)?.read(frame, step).1),
                is_ratio: threshold.subject.looks_like_ratio(),
            });
            let selector =
                verdict.gap().and_then(|_| plan.blame(elements.clone(), frame, step)).map(ToString::to_string);
            Some(ConditionReading { expr: source.quote(expr), verdict, value, reason: verdict.gap(), selector, limit })
        };
        let conditions = binding.conditions.iter().zip(&self.nodes.limits).filter_map(reading).collect();
        (conditions, binding.true_guards(frame, step).map(|guard| source.quote(guard)).collect())
    }
}

impl<'j> Binding<'j> {
    /// The places of the conditions that keep a latch from letting go.
    pub fn not_false<'a>(&'a self, frame: &'a Frame<'_>, step: usize) -> impl Iterator<Item = usize> + 'a {
        let holds = move |elements: &Elements| elements.read(frame, step).0 != Truth::False;
        (0..self.conditions.len()).filter(move |index| self.conditions[*index].1.as_ref().is_some_and(holds))
    }

    fn true_guards<'a>(&'a self, frame: &'a Frame<'_>, step: usize) -> impl Iterator<Item = &'j Expr> + 'a {
        self.guards.iter().filter(move |(_, elements)| elements.read(frame, step).0.is_true()).map(|(guard, _)| *guard)
    }

    pub fn is_all_clear(&self, frame: &Frame<'_>, step: usize) -> bool {
        self.not_false(frame, step).next().is_none() || self.true_guards(frame, step).next().is_some()
    }
}
