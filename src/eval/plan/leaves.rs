//! Plans selectors and subqueries: what they match, and which of it each step is allowed to see.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Key, NodeId, Planned, Planner, Stepwise};
use crate::eval::ops::select::{Materialized, Reading, Select};
use crate::eval::selection::Selection;
use crate::eval::shape::Shape;
use crate::eval::window::Placement;
use crate::eval::{ALERTS, ALERTS_FOR_STATE, Clock, LAST_TURN, Recorder};
use crate::promql::{At, DurationExpr, Expr, ExprKind, QuerySpan, RangeFn, Selector, Subquery, Timing};
use crate::series::{Author, Series, Store};
use crate::time::{Duration, Grid, Timestamp};
use crate::verdict::Truth;

const MAX_SUBQUERY_STEPS: usize = 50_000_000;

/// What a selector or a subquery reads.
pub enum Leaf<'e> {
    Selector(&'e Selector, Placement),
    Subquery(&'e Subquery, Placement, Duration),
    Invalid(String),
}

fn authors(series: &Series) -> impl Iterator<Item = Author> + '_ {
    let timelines = [&series.samples, &series.stale_markers].into_iter();
    let writers = timelines.flat_map(|timeline| timeline.authors.iter().chain([&timeline.author]));
    writers.copied().chain(series.verdicts.iter().map(|track| track.author))
}

impl Planner<'_> {
    fn query_span(&self) -> QuerySpan {
        match self.plan.clock {
            Clock::Following(_) => QuerySpan::instant(Timestamp::EPOCH),
            Clock::Stopped(_, span) => span,
        }
    }

    pub(in crate::eval) fn resolve<'e>(&self, expr: &'e Expr) -> Result<Leaf<'e>, Stepwise> {
        let length = |length: &DurationExpr| length.resolve(self.query_span()).filter(|length| length.is_positive());
        let (range, Timing { offset, at }) = match expr.kind() {
            ExprKind::Instant(_, timing) => (Some(self.plan.settings.lookback), timing),
            ExprKind::Range(range) => (length(&range.range), &range.timing),
            ExprKind::Subquery(subquery) => (length(&subquery.range), &subquery.timing),
            _ => return Ok(Leaf::Invalid(format!("`{expr}` is not a selector"))),
        };
        let at = match (at, self.plan.clock) {
            (Some(_), _) if self.margin.is_some() => return Err(Stepwise),
            (Some(At::Time(time)), _) => Some(*time),
            (Some(At::Start), Clock::Stopped(_, span)) => Some(span.start),
            (Some(At::End), Clock::Stopped(_, span)) => Some(span.end),
            _ => None,
        };
        let offset = offset.as_ref().map_or(Some(Duration::ZERO), |offset| offset.resolve(self.query_span()));
        let placement = range.zip(offset).map(|(range, offset)| Placement { range, offset, at, turn: self.turn });
        let leaf = placement.and_then(|placement| match expr.kind() {
            ExprKind::Subquery(subquery) => Some(Leaf::Subquery(
                subquery,
                placement,
                subquery.step.as_ref().map_or(Some(self.plan.settings.interval), length)?,
            )),
            _ => Some(Leaf::Selector(expr.as_selector()?, placement)),
        });
        Ok(leaf
            .unwrap_or_else(|| Leaf::Invalid(format!("a duration in `{expr}` is out of range or not greater than 0"))))
    }

    /// The result may have elements with the same labels.
    pub(super) fn leaf(&mut self, expr: &Expr, reading: Reading, parameter: Option<NodeId>) -> Planned {
        let inputs = parameter.into_iter().collect();
        let id = match self.resolve(expr)? {
            Leaf::Selector(selector, placement) => self.selector(selector, placement, reading, inputs)?,
            Leaf::Subquery(subquery, placement, step) => {
                let key = (Key::Subquery(subquery.expr.to_string(), placement, reading, step), inputs);
                if let Some(id) = self.known.get(&key) {
                    return Ok(*id);
                }
                let result = self.materialize(subquery, placement, step)?;
                let selection = Arc::new(Selection::complete((0..result.store.len()).collect(), &result.store));
                let (placement, shape) = (
                    Placement { turn: LAST_TURN, ..placement },
                    self.shape_of(&result.store, &selection, placement, reading, Truth::NoData),
                );
                let lookback = self.plan.settings.lookback;
                self.node(key.0, key.1, |_| {
                    (Select { selection, subquery: Some(result), placement, reading, lookback }, shape)
                })
            }
            Leaf::Invalid(message) => self.nothing(Some(message)),
        };
        self.plan.nodes[id.0]
            .selector
            .get_or_insert_with(|| Arc::new(expr.selectors().next().cloned().unwrap_or(Selector(Vec::new()))));
        Ok(id)
    }

    fn selector(
        &mut self,
        selector: &Selector,
        mut placement: Placement,
        reading: Reading,
        inputs: Vec<NodeId>,
    ) -> Planned {
        let (store, is_looped) = (self.store, (self.is_looped)(selector));
        let (selection, authors) = self.selections.entry(selector.clone()).or_insert_with(|| {
            let ids = store.select(selector);
            let selection = if is_looped { Selection::growing(ids) } else { Selection::complete(ids, store) };
            let authors: FxHashSet<_> = selection.series(store).flat_map(authors).collect();
            (Arc::new(selection), authors.into_iter().collect())
        });
        let (selection, authors) = (selection.clone(), || authors.iter());
        if self.margin.is_some_and(|margin| {
            is_looped || authors().any(|author| margin + placement.offset < author.lag(self.turn))
        }) {
            return Err(Stepwise);
        }
        if !is_looped {
            // Rules that come after the same writers see the same thing, and can share the node.
            placement.turn =
                authors().map(|author| author.turn).filter(|turn| *turn < self.turn).max().unwrap_or(0) + 1;
        }
        let is_alert_state = matches!(selector.metric_name(), Some(ALERTS | ALERTS_FOR_STATE))
            && !matches!(reading, Reading::Function(..));
        let idle = if is_alert_state { Truth::False } else { Truth::NoData };
        let id = self.node(Key::Select(selector.clone(), placement, reading), inputs, |planner| {
            let shape = planner.shape_of(store, &selection, placement, reading, idle);
            (Select { selection, subquery: None, placement, reading, lookback: planner.plan.settings.lookback }, shape)
        });
        self.plan.nodes[id.0].is_looped |= is_looped;
        Ok(id)
    }

    /// Also takes note of how many series there are and how long they live, to size blocks by.
    fn shape_of(
        &mut self,
        store: &Store,
        selection: &Selection,
        placement: Placement,
        reading: Reading,
        idle: Truth,
    ) -> Arc<Shape> {
        let ids = &selection.ids;
        if let Reading::Function(RangeFn::Rate | RangeFn::Increase | RangeFn::Resets, _) = reading {
            selection.find_resets(store);
        }
        if let (Some(grid), false) = (self.timeline.first(), ids.is_empty()) {
            let steps_alive = |(first, last): (Timestamp, Timestamp)| {
                Grid::spanning(first, last + placement.range, grid.step).len.min(grid.len)
            };
            let cells: usize = ids.iter().filter_map(|id| store.get(*id).lifetime()).map(steps_alive).sum();
            self.plan.breadth = self.plan.breadth.max(cells / grid.len.max(1));
            self.plan.lifespan = self.plan.lifespan.min(if ids.len() > 16 { cells / ids.len() } else { usize::MAX });
        }
        let keeps_name = match reading {
            Reading::Latest => true,
            Reading::LatestTime => false,
            Reading::Function(function, _) => function.keeps_name(),
        };
        if keeps_name { selection.shape(store, idle) } else { selection.nameless_shape(store, idle) }
    }

    /// The subquery's steps that some window of the timeline holds, each once.
    fn inner_timeline(&self, placement: Placement, step: Duration) -> Vec<Grid> {
        let mut stretches: Vec<(Timestamp, Timestamp)> = Vec::new();
        for outer in self.timeline.iter().filter(|outer| outer.len > 0) {
            let has_gaps = placement.at.is_none() && outer.step > placement.range.times(2);
            for part in outer.chunks(if has_gaps { 1 } else { outer.len }) {
                let (from, to) =
                    (placement.end(part.start) - placement.range + Duration::MILLISECOND, placement.end(part.last()));
                match stretches.last_mut() {
                    Some((_, end)) if from <= *end + step => *end = to,
                    _ => stretches.push((from, to)),
                }
            }
        }
        stretches.into_iter().map(|(from, to)| Grid::aligned(from, to, step)).filter(|grid| grid.len > 0).collect()
    }

    /// Evaluates a subquery once for all the steps of the plan.
    pub(in crate::eval) fn materialize(
        &self,
        subquery: &Subquery,
        placement: Placement,
        step: Duration,
    ) -> Result<Materialized, Stepwise> {
        let (clock, margin) = match self.plan.clock {
            Clock::Following(_) if placement.at.is_some() => return Err(Stepwise),
            Clock::Following(delay) => (Clock::Stopped(Timestamp::MAX, self.query_span()), Some(delay)),
            stopped => (stopped, self.margin),
        };
        let margin = margin.map(|margin| margin + placement.offset);
        if margin.is_some_and(|margin| margin < Duration::ZERO) {
            return Err(Stepwise);
        }
        let timeline = self.inner_timeline(placement, step);
        let mut result = Materialized::default();
        if timeline.iter().map(|grid| grid.len).sum::<usize>() > MAX_SUBQUERY_STEPS {
            let failure: Arc<str> =
                format!("the subquery has more than the limit of {MAX_SUBQUERY_STEPS} steps").into();
            let ends = self.timeline.iter().flat_map(|grid| grid.times()).map(|time| placement.end(time));
            return Ok(Materialized {
                failures: ends.map(|end| (end, failure.clone())).collect(),
                can_fail: true,
                ..result
            });
        }
        let mut inner = Planner {
            is_looped: self.is_looped,
            margin,
            ..Planner::new(self.store, timeline.clone(), clock, self.plan.settings, self.turn)
        };
        let root = inner.output(&subquery.expr)?;
        let plan = inner.finish();
        let whole =
            timeline.first().zip(timeline.last()).map(|(first, last)| Grid::spanning(first.start, last.last(), step));
        let mut recorder = Recorder::new(Author::INPUT, whole.unwrap_or(Grid::single(Timestamp::EPOCH)));
        recorder.bind(plan.labels(root), &mut result.store);
        for wave in plan.waves(&timeline) {
            for frame in plan.evaluate_wave(self.store, &wave) {
                result
                    .failures
                    .extend(frame.view(root).failures().map(|(step, failure)| (frame.steps.at(step), failure.clone())));
                recorder.record(frame.view(root), frame.steps, &[], &mut result.store);
            }
        }
        Ok(Materialized { can_fail: plan.can_fail(root), ..result })
    }
}
