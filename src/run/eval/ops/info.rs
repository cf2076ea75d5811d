//! `info`, whose labels depend on which info series are there: the data has to be looked at before its shape is known.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::operator::{Context, Operator, Sources};
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::verdict::Truth;
use crate::run::eval::block::{Block, ElementId, Failure, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::Row;
use crate::run::eval::shape::{ByElement, Shape};
use crate::syntax::promql::{Selector, TARGET_LABELS};

/// The inputs are the vector, the info series, and the times of the info series' latest samples.
pub struct Info {
    filter: Selector,
    vector: ByElement<Labels>,
    infos: ByElement<Labels>,
    /// For each element of the vector, the info series of its target, or `None` if the element is itself an info
    /// series.
    candidates: ByElement<Option<Vec<ElementId>>>,
    outputs_of: ByElement<Vec<Output>>,
    inputs_of: ByElement<ElementId>,
    pub shape: Shape,
}

/// An element of the vector with the labels of some info series.
struct Output {
    infos: Vec<ElementId>,
    id: Result<ElementId, Failure>,
}

impl Info {
    pub fn new(filter: Selector, vector: &Shape, infos: &Shape) -> Self {
        let target = |labels: &Labels| labels.filtered(|name| TARGET_LABELS.contains(&name));
        let mut by_target = FxHashMap::<Labels, Vec<ElementId>>::default();
        for (id, labels) in infos.labels.iter_enumerated() {
            by_target.entry(target(labels)).or_default().push(id);
        }
        by_target.remove(&Labels::default());
        let mut candidates = ByElement::new();
        for labels in &vector.labels {
            let is_info = filter.accepts_name(labels.metric_name());
            candidates.push((!is_info).then(|| by_target.get(&target(labels)).cloned().unwrap_or_default()));
        }
        Self {
            filter,
            vector: vector.labels.clone(),
            infos: infos.labels.clone(),
            candidates,
            outputs_of: vector.labels.iter().map(|_| Vec::new()).collect(),
            inputs_of: ByElement::new(),
            shape: Shape { idle: vector.idle, ..Shape::default() },
        }
    }

    /// Adds an output for each new set of info series that an element has in these steps.
    pub fn learn(&mut self, vector: View<'_>, times: View<'_>, kinds: &Shape) {
        for (element, row) in vector.rows() {
            let mut sets = BTreeSet::new();
            for step in (0..vector.width()).filter(|step| row.truths[*step].has_data()) {
                sets.extend(self.current(element, times, step).ok());
            }
            for infos in sets {
                if self.outputs_of[element].iter().all(|output| output.infos != infos) {
                    let id = self.labels_with(element, &infos).map(|labels| {
                        self.inputs_of.push(element);
                        self.shape.push(labels, kinds.kinds[element])
                    });
                    self.outputs_of[element].push(Output { infos, id });
                }
            }
        }
    }

    /// For each info metric, the series of the element's target that has the newest sample.
    fn current(&self, element: ElementId, times: View<'_>, step: usize) -> Result<Vec<ElementId>, Failure> {
        let candidates = self.candidates[element].as_deref().unwrap_or_default();
        let present: Vec<_> = candidates.iter().copied().filter(|id| times.row(*id).truths[step].is_true()).collect();
        let time = |id: ElementId| times.row(id).values[step];
        let mut newest = Vec::new();
        for &id in &present {
            let name = self.infos[id].metric_name();
            let same_metric =
                || present.iter().filter(|other| **other != id && self.infos[**other].metric_name() == name);
            if same_metric().any(|other| time(*other) > time(id)) {
                continue;
            }
            if let Some(other) = same_metric().find(|other| time(**other) == time(id)) {
                let [one, other] = [id, *other].map(|id| &self.infos[id]);
                return Err(format!("found duplicate series for info metric: {one} and {other}").into());
            }
            newest.push(id);
        }
        Ok(newest)
    }

    fn labels_with(&self, element: ElementId, infos: &[ElementId]) -> Result<Labels, Failure> {
        let own = &self.vector[element];
        let asked: Vec<_> = self.filter.0.iter().map(|it| &*it.name).filter(|name| *name != METRIC_NAME).collect();
        let mut added = Labels::default();
        for (name, value) in infos.iter().flat_map(|id| self.infos[*id].iter()) {
            if name == METRIC_NAME || own.get(name).is_some() || !(asked.is_empty() || asked.contains(&name)) {
                continue;
            }
            if added.get(name).is_some_and(|earlier| earlier != value) {
                return Err(format!("conflicting label: {name}").into());
            }
            added = added.with([(name, value)]);
        }
        Ok(own.with(added.iter()))
    }

    /// Whether an element that no info series matches is dropped.
    fn needs_info(&self, element: ElementId) -> bool {
        self.candidates[element].is_some() && self.filter.0.iter().any(|it| it.name != METRIC_NAME && !it.accepts(""))
    }

    /// Adds a row for each label set that the element can have. At each step, the current label set takes the element's
    /// verdict, and the others are at most false.
    fn add_rows(&self, element: ElementId, row: Row<'_>, times: View<'_>, out: &mut Block) {
        let mut current = Vec::with_capacity(out.width());
        for step in 0..out.width() {
            let infos = self.current(element, times, step);
            let output = self.outputs_of[element].iter().find(|output| Ok(&output.infos) == infos.as_ref());
            if let Some(failure) = infos.as_ref().err().or_else(|| output?.id.as_ref().err())
                && row.truths[step].is_true()
            {
                out.fail(step, failure.clone());
            }
            current.push(infos.unwrap_or_default());
        }
        let needs_info = self.needs_info(element);
        for output in &self.outputs_of[element] {
            let Ok(id) = output.id else { continue };
            for (truth, infos) in out.add_copy(id, row).truths.iter_mut().zip(&current) {
                if infos.is_empty() && needs_info && truth.is_true() {
                    *truth = Truth::NoData;
                } else if *infos != output.infos || (infos.is_empty() && needs_info) {
                    *truth = (*truth).min(Truth::False);
                }
            }
        }
    }
}

impl Operator for Info {
    fn evaluate(&self, _: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        for (_, row) in inputs[1].rows() {
            for step in (0..row.histograms.len()).filter(|step| row.histogram(*step).is_some()) {
                out.fail(step, "an info metric must have float samples");
            }
        }
        for (element, row) in inputs[0].rows() {
            self.add_rows(element, row, inputs[2], out);
        }
    }

    fn sources(&self, id: ElementId) -> Sources {
        vec![Some(vec![self.inputs_of[id]]), None, None]
    }

    fn can_fail(&self) -> bool {
        true
    }

    fn life(&self, id: ElementId, inputs: &[&Lives]) -> Life {
        inputs[0][self.inputs_of[id]]
    }
}
