//! The leaves of a plan: an instant selector, or a function of a range selector or subquery.

use std::sync::{Arc, OnceLock};

use super::inherited::{forget_reset_hints, inherit_failures, inherit_verdicts, recorded_verdict};
use super::operator::{Context, Operator, Sources, optional_scalar};
use super::pieces;
use crate::base::labels::is_named_as_counter;
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Truth;
use crate::model::series::{Histograms, Series};
use crate::run::eval::annotation::{Annotations, Remark};
use crate::run::eval::block::{Block, ElementId, Failure, View};
use crate::run::eval::life::{Life, Lives};
use crate::run::eval::row::RowMut;
use crate::run::eval::selection::{LiveSeries, Selection};
use crate::run::eval::settings::{Clock, NameHints};
use crate::run::eval::shape::{ByElement, Groups};
use crate::run::eval::window::{self, Call, ExtendedWindow, Mixed, Placement, Shortcuts, Tolerance, Windows};
use crate::syntax::promql::{Edges, RangeFn};

const STEPS_WORTH_SUMMARIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Latest,
    /// `timestamp(selector)`
    LatestTime,
    /// Like `LatestTime`, but keeps the metric's name, for `info`.
    NamedLatestTime,
    /// `selector smoothed`
    Smoothed,
    Function(RangeFn, Edges),
}

/// How much of a native histogram is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    Buckets,
    Totals,
}

impl Reading {
    pub fn keeps_name(self) -> bool {
        match self {
            Self::Latest | Self::NamedLatestTime | Self::Smoothed => true,
            Self::LatestTime => false,
            Self::Function(function, _) => function.keeps_name(),
        }
    }
}

/// A subquery's result over all the steps that will be needed.
#[derive(Default)]
pub struct SubqueryResult {
    pub selection: Arc<Selection>,
    /// In order of time.
    pub failures: Vec<(Timestamp, Failure)>,
    pub can_fail: bool,
    pub annotations: Annotations,
}

pub struct Select {
    pub selection: Arc<Selection>,
    /// The subquery that produced the series, if they do not come from a store.
    pub subquery: Option<Arc<SubqueryResult>>,
    pub placement: Placement,
    pub reading: Reading,
    pub detail: Detail,
    pub lookback: Duration,
    pub name_hints: NameHints,
    /// How far results may be estimated. `None` means that they must be exact.
    pub tolerance: Option<Tolerance>,
    /// Each series' result in any window that holds all of it with room to spare.
    pub settled: OnceLock<ByElement<OnceLock<(Truth, f64)>>>,
}

impl Select {
    fn clock(&self, context: &Context<'_>) -> Clock {
        // A subquery's steps can lie in the future: what they may see was settled when they were computed.
        if self.subquery.is_some() { Clock::HINDSIGHT } else { context.clock }
    }

    fn add_rows(
        &self,
        context: &Context<'_>,
        inputs: &[View<'_>],
        mut live: Vec<LiveSeries<'_>>,
        windows: &mut Windows,
        out: &mut Block,
    ) {
        let [first, second] = [0, 1].map(|place| optional_scalar(inputs.get(place)));
        let mut annotations = Annotations::default();
        out.reserve(live.len());
        if self.name_hints == NameHints::Given {
            self.check_names(&live, windows, &mut annotations);
        }
        if let (Reading::Function(function, Edges::Plain), [], None) = (self.reading, inputs, &self.subquery) {
            self.add_settled_rows(context, Call { function, first, second }, &mut live, windows, out);
        }
        // Put series with the same timestamps next to each other, so that they share the search for their windows.
        live.sort_by_cached_key(|it| it.series.samples.times.identity());
        for LiveSeries { id, series } in live {
            windows.locate(&series.samples);
            if series.histograms().is_some() {
                out.make_room_for_histograms();
            }
            let mut row = out.add(id);
            match (self.reading, self.histograms_of(series)) {
                (Reading::Latest | Reading::LatestTime | Reading::NamedLatestTime, _) => {
                    self.latest(series, windows, &mut row);
                }
                (Reading::Smoothed, _) => self.smoothed(series, windows, &mut row, &mut annotations),
                (Reading::Function(function, Edges::Plain), None) => {
                    let shortcuts = self.shortcuts(function, id, context);
                    window::apply(Call { function, first, second }, series, windows, shortcuts, &mut row);
                }
                (Reading::Function(function, Edges::Plain), Some(histograms)) => {
                    let call = Call { function, first, second };
                    Mixed::new(series, histograms, &mut annotations).apply(call, windows, &mut row);
                }
                (Reading::Function(function, Edges::Anchored), None) => {
                    window::apply_anchored(function, series, windows, self.lookback, &mut row);
                }
                (Reading::Function(function, edges), _) => {
                    self.extended(function, edges, series, windows, &mut row, &mut annotations);
                }
            }
            if self.subquery.is_some() {
                inherit_verdicts(series, windows, &mut row);
                forget_reset_hints(&mut row);
            }
        }
        out.annotations.include(&annotations);
    }

    /// Adds the rows of series whose result is the same at every step, and removes those series from `live`. That is
    /// common for a short-lived series in a long window.
    fn add_settled_rows(
        &self,
        context: &Context<'_>,
        call: Call<'_>,
        live: &mut Vec<LiveSeries<'_>>,
        windows: &Windows,
        out: &mut Block,
    ) {
        let mut first_step = Windows::new(self.placement, context.steps.slice(0, 1), self.clock(context));
        let is_settled =
            |it: &mut LiveSeries<'_>| windows.all_hold_whole(&it.series.samples) && it.series.histograms().is_none();
        for LiveSeries { id, series } in live.extract_if(.., is_settled) {
            let mut compute = || {
                let (mut truths, mut values) = ([out.idle()], [f64::NAN]);
                first_step.locate(&series.samples);
                let row = &mut RowMut { truths: &mut truths, values: &mut values, histograms: &mut [] };
                window::apply(call, series, &mut first_step, self.shortcuts(call.function, id, context), row);
                (truths[0], values[0])
            };
            let all = self.settled.get_or_init(|| self.series().iter().map(|_| OnceLock::new()).collect());
            // A series that is still being written has no place there.
            let (truth, value) = match all.get(id) {
                Some(known) => *known.get_or_init(compute),
                None => compute(),
            };
            out.add_constant(id, truth, value);
        }
    }

    fn inherit(&self, windows: &Windows, out: &mut Block) {
        if let Some(subquery) = &self.subquery {
            inherit_failures(&subquery.failures, windows, out);
            out.annotations.include(&subquery.annotations);
        }
    }

    /// Prometheus looks at a function's scalars only where a window has samples.
    fn check_scalars(&self, inputs: &[View<'_>], out: &mut Block) {
        let Reading::Function(function, _) = self.reading else { return };
        if function == RangeFn::Quantile && out.view().rows().any(|(_, row)| row.any(Truth::is_true)) {
            out.annotations.check_quantiles(inputs[0].scalar());
        }
        if function != RangeFn::DoubleExponentialSmoothing {
            return;
        }
        for (input, name, short) in [(inputs[0], "smoothing", "sf"), (inputs[1], "trend", "tf")] {
            for (step, factor) in input.scalar().iter().enumerate() {
                let has_samples = || out.view().rows().any(|(_, row)| row.truths[step] != Truth::NoData);
                if (*factor <= 0.0 || *factor >= 1.0) && has_samples() {
                    out.fail(step, format!("invalid {name} factor. Expected: 0 < {short} < 1, got: {factor:.6}"));
                }
            }
        }
    }

    fn check_names(&self, live: &[LiveSeries<'_>], windows: &Windows, annotations: &mut Annotations) {
        if !matches!(self.reading, Reading::Function(RangeFn::Rate | RangeFn::Increase, _)) {
            return;
        }
        let (from, through) = windows.extent();
        for LiveSeries { series, .. } in live {
            let name = series.labels.metric_name();
            let times = &series.floats().samples.times;
            let has_rate = times.count_through(through) - times.count_through(from) > 1;
            if has_rate && !name.is_empty() && !is_named_as_counter(name) {
                annotations.add(Remark::MaybeNotCounter, name);
            }
        }
    }
}

impl Operator for Select {
    fn evaluate(&self, context: &Context<'_>, inputs: &[View<'_>], out: &mut Block) {
        let mut windows = Windows::new(self.placement, context.steps, self.clock(context));
        let (from, through) = windows.extent();
        self.add_rows(context, inputs, self.selection.live(context.growing, from, through), &mut windows, out);
        self.inherit(&windows, out);
        self.check_scalars(inputs, out);
    }

    fn evaluate_by_groups(
        &self,
        context: &Context<'_>,
        groups: &Groups,
        out: &mut Block,
        consume: &mut dyn FnMut(View<'_>),
    ) {
        let mut windows = Windows::new(self.placement, context.steps, self.clock(context));
        let (from, through) = windows.extent();
        self.inherit(&windows, out);
        let live = self.selection.live(context.growing, from, through);
        let Some(pieces) = pieces::cut(&live, groups, &windows, out.width()) else {
            self.add_rows(context, &[], live, &mut windows, out);
            out.finish();
            return consume(out.view());
        };
        out.reserve_verdicts(live.len());
        let mut rows = Block::new(out.width(), out.idle());
        windows.keep_earlier_searches();
        for piece in pieces {
            self.add_rows(context, &[], piece, &mut windows, &mut rows);
            rows.finish();
            consume(rows.view());
            out.take_verdicts(&mut rows);
        }
        out.finish();
    }

    fn sources(&self, _: ElementId) -> Sources {
        Vec::new()
    }

    fn series(&self) -> &[Arc<Series>] {
        self.selection.complete_series()
    }

    fn can_fail(&self) -> bool {
        self.subquery.as_ref().is_some_and(|subquery| subquery.can_fail)
            || matches!(self.reading, Reading::Function(RangeFn::DoubleExponentialSmoothing, _))
    }

    fn release_series(&mut self) {
        self.selection = Arc::default();
    }

    fn life(&self, id: ElementId, _: &[&Lives]) -> Life {
        let Some(series) = self.selection.complete_series().get(id.index()) else { return Life::ALWAYS };
        let Placement { range, offset, at, .. } = self.placement;
        match series.samples.times.first().zip(series.samples.times.last()) {
            Some((first, last)) if at.is_none() => Life { first: first + offset, last: last + offset + range },
            None if !series.verdicts.is_empty() => Life::NEVER,
            // An empty series stands in for a series whose samples have not been loaded.
            Some(_) | None => Life::ALWAYS,
        }
    }
}

impl Select {
    fn shortcuts(&self, function: RangeFn, id: ElementId, context: &Context<'_>) -> Shortcuts<'_> {
        let is_summed = matches!(
            function,
            RangeFn::Sum | RangeFn::Avg | RangeFn::Stddev | RangeFn::Stdvar | RangeFn::Deriv | RangeFn::PredictLinear
        );
        // Summaries cost a pass over the whole series, so short blocks skip them. With a tolerance they are always
        // used, so that results do not depend on the block length.
        if !is_summed || (context.steps.len < STEPS_WORTH_SUMMARIES && self.tolerance.is_none()) {
            return Shortcuts::default();
        }
        Shortcuts { summaries: self.selection.summaries(id), tolerance: self.tolerance.as_ref() }
    }

    fn histograms_of<'s>(&self, series: &'s Series) -> Option<&'s Histograms> {
        let histograms = series.histograms()?;
        Some(if self.detail == Detail::Totals { histograms.totals() } else { histograms })
    }

    fn extended(
        &self,
        function: RangeFn,
        edges: Edges,
        series: &Series,
        windows: &Windows,
        out: &mut RowMut<'_>,
        annotations: &mut Annotations,
    ) {
        let mut mixed = self.histograms_of(series).map(|histograms| Mixed::new(series, histograms, annotations));
        for step in 0..out.truths.len() {
            let Some(extended) = ExtendedWindow::of(edges, &series.samples.times, windows, step, self.lookback) else {
                continue;
            };
            match &mut mixed {
                Some(mixed) => out.put(step, mixed.extended(function, &extended)),
                None => out.set(step, extended.float_change(function, series)),
            }
        }
    }

    fn smoothed(&self, series: &Series, windows: &Windows, out: &mut RowMut<'_>, annotations: &mut Annotations) {
        let mut mixed = self.histograms_of(series).map(|histograms| Mixed::new(series, histograms, annotations));
        for (step, window) in windows.ranges().enumerate().filter(|(_, window)| !window.is_empty()) {
            let time = windows.end(step) - self.lookback;
            if let Some(mixed) = &mut mixed {
                out.put(step, mixed.smoothed(&window, time));
            } else if let Some(value) = window::smoothed_value(series, &window, time) {
                out.set(step, value);
            }
        }
    }

    fn latest(&self, series: &Series, windows: &Windows, out: &mut RowMut<'_>) {
        let samples = &series.samples.times;
        let markers = &series.stale_markers.times;
        let (from, through) = windows.extent();
        let has_markers = markers.count_through(from) != markers.count_through(through);
        let histograms = self.histograms_of(series);
        // Each step then sees the sample after the one that the step before saw.
        if windows.slides && self.reading == Reading::Latest && !has_markers && histograms.is_none() {
            let first = windows.ranges().next().map_or(0, |window| window.end - 1);
            out.truths.fill(Truth::True);
            out.values.copy_from_slice(&series.values[first..][..out.truths.len()]);
            return;
        }
        let mut markers_seen = 0;
        for (step, window) in windows.ranges().enumerate() {
            if markers.len() > 0 {
                markers_seen = windows.seen(&series.stale_markers, step, markers_seen);
            }
            let is_fresh = |latest: &usize| markers_seen == 0 || markers.at(markers_seen - 1) < samples.at(*latest);
            match window.last().filter(is_fresh) {
                Some(latest) if self.reading == Reading::Latest => {
                    out.set(step, series.values[latest]);
                    if let Some(histograms) = histograms {
                        out.histograms[step] = histograms.get(latest).cloned();
                    }
                }
                Some(latest) => out.set(step, samples.at(latest).seconds()),
                None => out.truths[step] = out.truths[step].max(recorded_verdict(series, windows, step)),
            }
        }
    }
}
