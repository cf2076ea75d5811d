//! An alert's conditions within a plan: which of their elements belong to an instance, and what they say.

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;

use super::job::Job;
use super::options::Ruler;
use super::readings::{ConditionReading, Limit, Readings};
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::verdict::{Truth, Verdict};
use crate::model::analysis::{Conditions, Part, TemplateUses, Threshold, conditions};
use crate::run::eval::{
    ByElement, ElementId, Elements, Frame, LogicalPlan, Lowering, NodeId, OutputId, Plan, Reader, Relabelling, Stepwise,
};
use crate::syntax::promql::Expr;

/// What is read of a plan for one rule.
pub struct RuleOutputs {
    pub root: OutputId,
    clear: Option<OutputId>,
    /// For each condition, what it compares with, unless that is a constant or it is no comparison.
    limits: Vec<Option<OutputId>>,
}

impl RuleOutputs {
    pub fn add<'a>(job: &Job<'_>, plan: &mut LogicalPlan<'a>, reader: Reader<'a>) -> Result<Self, Stepwise> {
        let mut lowering = Lowering::new(plan, reader);
        if job.rule.alert.is_none() {
            let mut labels = vec![(METRIC_NAME.to_owned(), job.rule.name.to_string())];
            labels.extend(job.rule.labels.iter().map(|label| (label.name.to_string(), label.text.to_string())));
            let labels = match job.ruler {
                Ruler::Prometheus => Relabelling::Set(labels),
                Ruler::Vmalert => Relabelling::SetAndExport(labels),
            };
            return Ok(Self { root: lowering.recorded_output(&job.expr, labels)?, clear: None, limits: Vec::new() });
        }
        // A value that goes into a label tells one instance from another.
        let is_in_labels = job.rule.labels.iter().any(|label| TemplateUses::of(label).reads_value().is_possible());
        let output = if is_in_labels { Lowering::output } else { Lowering::shown_output };
        let root = output(&mut lowering, &job.expr)?;
        let clear = job.clear.as_ref().map(|clear| lowering.shown_output(clear)).transpose()?;
        let mut limits = Vec::new();
        for condition in conditions(&job.expr) {
            lowering.shown_output(condition)?;
            match Threshold::of(condition) {
                Some(Threshold { limit, .. }) if limit.constant().is_none() => {
                    limits.push(Some(lowering.output(limit)?))
                }
                _ => limits.push(None),
            }
        }
        Ok(Self { root, clear, limits })
    }
}

/// One root element's counterparts. A condition or a guard that takes no part in its verdict has none.
pub struct Binding<'j>(Conditions<'j, Option<Elements>>);

/// The elements of a `clear` expression that have the same label names, by their labels.
struct ClearElements {
    names: Vec<String>,
    by_labels: FxHashMap<Labels, Vec<ElementId>>,
}

/// Finds bindings when they are first needed, which for most elements is never.
pub struct Binder<'j> {
    job: &'j Job<'j>,
    pub root: NodeId,
    pub clear: Option<NodeId>,
    limits: Vec<Option<NodeId>>,
    bindings: ByElement<OnceCell<Binding<'j>>>,
    clear_elements: OnceCell<Vec<ClearElements>>,
    /// Caches the source text of subexpressions by their address, because every transition quotes the same few.
    quotes: RefCell<FxHashMap<usize, String>>,
}

impl<'j> Binder<'j> {
    pub fn new(job: &'j Job<'j>, outputs: &RuleOutputs, plan: &Plan) -> Self {
        let root = plan.node(outputs.root);
        Self {
            job,
            root,
            clear: outputs.clear.map(|clear| plan.node(clear)),
            limits: outputs.limits.iter().map(|limit| limit.map(|limit| plan.node(limit))).collect(),
            bindings: plan.labels(root).iter().map(|_| OnceCell::new()).collect(),
            clear_elements: OnceCell::new(),
            quotes: RefCell::default(),
        }
    }

    pub fn binding(&self, plan: &Plan, element: ElementId) -> &Binding<'j> {
        self.bindings[element].get_or_init(|| self.bind(plan, vec![element]))
    }

    /// Follows the operators' own matching down the tree of `and`, `or` and `unless`.
    pub fn bind(&self, plan: &Plan, ids: Vec<ElementId>) -> Binding<'j> {
        let root = Some(Elements { node: self.root, ids });
        Binding(Conditions::carrying(&self.job.expr, root, |_, _, elements| {
            let mut sides = elements.map(|elements| plan.sources(&elements)).unwrap_or_default().into_iter();
            (sides.next().flatten(), sides.next().flatten())
        }))
    }

    /// Whether the `clear` expression has a true element whose labels, name aside, the instance carries.
    pub fn is_cleared(&self, plan: &Plan, instance: &Labels, frame: &Frame<'_>, step: usize) -> bool {
        let Some(clear) = self.clear else { return false };
        let view = frame.view(clear);
        for ClearElements { names, by_labels } in self.clear_elements.get_or_init(|| by_names(plan.labels(clear))) {
            let carried = instance.filtered(|name| names.iter().any(|it| it == name));
            if by_labels.get(&carried).is_some_and(|ids| ids.iter().any(|id| view.row(*id).truths[step].is_true())) {
                return true;
            }
        }
        false
    }

    pub fn readings(&self, plan: &Plan, binding: &Binding<'_>, frame: &Frame<'_>, step: usize) -> Readings {
        let mut readings = Readings::default();
        for (place, Part { expr, carried }) in binding.0.conditions.iter().enumerate() {
            let Some(elements) = carried else { continue };
            let verdict = Verdict::from(elements.truth(frame, step));
            let limit = Threshold::of(expr).map(|threshold| Limit {
                subject: self.quote(threshold.subject),
                comparison: threshold.comparison,
                value: match self.varying_limit(plan, binding, place) {
                    Some(limit) => limit.value(frame, step),
                    None => threshold.limit.constant(),
                },
                is_ratio: threshold.subject.looks_like_ratio(),
            });
            let blamed = if verdict.gap().is_some() { plan.blame(elements.clone(), frame, step) } else { None };
            readings.conditions.push(ConditionReading {
                expr: self.quote(expr),
                verdict,
                value: elements.value(frame, step),
                reason: verdict.gap(),
                selector: blamed.map(ToString::to_string),
                limit,
                place,
            });
        }
        readings.guards = binding.true_guards(frame, step).map(|guard| self.quote(guard)).collect();
        readings
    }

    /// What the condition at `place` compares with, unless that is a constant.
    pub fn varying_limit(&self, plan: &Plan, binding: &Binding<'_>, place: usize) -> Option<Elements> {
        let node = self.limits[place]?;
        plan.follow(binding.condition(place)?.clone(), node)
    }

    fn quote(&self, part: &Expr) -> String {
        let address = std::ptr::from_ref(part).addr();
        self.quotes.borrow_mut().entry(address).or_insert_with(|| self.job.rule.expr.quote(part)).clone()
    }
}

fn by_names(elements: &ByElement<Labels>) -> Vec<ClearElements> {
    let mut found = FxHashMap::<Vec<String>, FxHashMap<Labels, Vec<ElementId>>>::default();
    for (id, labels) in elements.iter_enumerated() {
        let labels = labels.without_name();
        let names = labels.iter().map(|(name, _)| name.to_owned()).collect();
        found.entry(names).or_default().entry(labels).or_default().push(id);
    }
    found.into_iter().map(|(names, by_labels)| ClearElements { names, by_labels }).collect()
}

impl<'j> Binding<'j> {
    /// The elements of each condition that takes part.
    pub fn conditions(&self) -> impl Iterator<Item = &Elements> {
        self.0.conditions.iter().filter_map(|part| part.carried.as_ref())
    }

    pub fn condition(&self, place: usize) -> Option<&Elements> {
        self.0.conditions[place].carried.as_ref()
    }

    /// The places of the conditions that keep a latch from letting go.
    pub fn not_false(&self, frame: &Frame<'_>, step: usize) -> Vec<usize> {
        let mut places = Vec::new();
        for (place, part) in self.0.conditions.iter().enumerate() {
            if part.carried.as_ref().is_some_and(|elements| elements.truth(frame, step) != Truth::False) {
                places.push(place);
            }
        }
        places
    }

    pub fn true_guards<'a>(&'a self, frame: &'a Frame<'_>, step: usize) -> impl Iterator<Item = &'j Expr> + 'a {
        let is_true = move |elements: &Elements| elements.truth(frame, step).is_true();
        self.0.guards.iter().filter(move |part| part.carried.as_ref().is_some_and(is_true)).map(|part| part.expr)
    }
}
