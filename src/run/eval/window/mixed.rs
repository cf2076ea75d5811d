//! Functions over the windows of a series that has native histograms, and perhaps floats among them.

use std::ops::Range;

use super::bounds::Windows;
use super::extrapolation::{Extension, Spread, divisor};
use super::floats::{self, Call};
use super::histogram_rate::{MetricKind, Samples};
use super::sums::Shortcuts;
use crate::base::histogram::{Histogram, Incompatible, SampleValue};
use crate::base::verdict::Truth;
use crate::model::series::{Histograms, Series, Types, inside};
use crate::run::eval::annotation::{Annotations, Remark};
use crate::run::eval::combining::{Reduction, summarise};
use crate::run::eval::row::{RowMut, StepResult};
use crate::syntax::promql::RangeFn;

pub struct Mixed<'a> {
    pub(super) series: &'a Series,
    pub(super) samples: Samples<'a>,
}

impl<'a> Mixed<'a> {
    /// `histograms` are the series' own, or their totals.
    pub fn new(series: &'a Series, histograms: &'a Histograms, annotations: &'a mut Annotations) -> Self {
        Self { series, samples: Samples { histograms, metric: series.labels.metric_name(), annotations } }
    }

    /// Computes the function of the floats alone, and then corrects each step whose window has a histogram.
    pub fn apply(&mut self, call: Call<'_>, windows: &Windows, out: &mut RowMut<'_>) {
        let only_floats = self.series.floats();
        if !only_floats.values.is_empty() {
            let mut float_windows = windows.unlocated();
            float_windows.locate(&only_floats.samples);
            floats::apply(call, only_floats, &mut float_windows, Shortcuts::default(), out);
        }
        for (step, window) in windows.ranges().enumerate().filter(|(_, window)| !window.is_empty()) {
            let types = self.samples.histograms.types_in(&window);
            if types != Types::Floats
                && let Some(outcome) = self.over(call.function, types, window, windows, step)
            {
                out.put(step, outcome);
            }
        }
    }

    /// The result for one window, or `None` if the result for the window's floats stands.
    fn over(
        &mut self,
        function: RangeFn,
        types: Types,
        window: Range<usize>,
        windows: &Windows,
        step: usize,
    ) -> Option<StepResult> {
        let float = |value: f64| Some(Ok(value.into()));
        let time_of = |index: usize| self.series.samples.times.at(index).seconds();
        match function {
            RangeFn::Count => float(window.len() as f64),
            RangeFn::Present => float(1.0),
            RangeFn::First => Some(Ok(self.value(window.start))),
            RangeFn::Last => Some(Ok(self.value(window.end - 1))),
            RangeFn::TimeOfFirst => float(time_of(window.start)),
            RangeFn::TimeOfLast => float(time_of(window.end - 1)),
            RangeFn::Changes => float(self.changes(&window)),
            RangeFn::Resets => float(self.resets(&window)),
            RangeFn::Irate | RangeFn::Idelta => self.instant_change(function, &window),
            RangeFn::Rate | RangeFn::Increase | RangeFn::Delta | RangeFn::Sum | RangeFn::Avg
                if types == Types::Both =>
            {
                Some(self.dropped(Remark::MixedTypes))
            }
            RangeFn::Rate | RangeFn::Increase | RangeFn::Delta => {
                Some(self.extrapolated(function, window, windows, step))
            }
            RangeFn::Sum | RangeFn::Avg => {
                let summary = if function == RangeFn::Sum { Reduction::Sum } else { Reduction::Mean };
                let result = summarise(summary, self.samples.histograms.within(window), self.samples.annotations);
                Some(self.outcome(result))
            }
            RangeFn::Deriv
            | RangeFn::PredictLinear
            | RangeFn::Max
            | RangeFn::Min
            | RangeFn::Quantile
            | RangeFn::Stddev
            | RangeFn::Stdvar
            | RangeFn::DoubleExponentialSmoothing
            | RangeFn::Mad
            | RangeFn::TimeOfMax
            | RangeFn::TimeOfMin => {
                debug_assert!(function.passes_over_histograms());
                if types == Types::Histograms {
                    return Some(Err(Truth::WrongType));
                }
                self.samples.annotations.add(Remark::IgnoredInWindow, self.samples.metric);
                None
            }
        }
    }

    pub(super) fn value(&self, index: usize) -> SampleValue {
        SampleValue::of(self.series.values[index], self.samples.histograms.get(index))
    }

    pub(super) fn dropped(&mut self, why: Remark) -> StepResult {
        self.samples.annotations.add(why, self.samples.metric);
        Err(Truth::WrongType)
    }

    pub(super) fn outcome(&mut self, result: Result<Histogram, Incompatible>) -> StepResult {
        match result {
            Ok(histogram) => Ok(histogram.into()),
            Err(Incompatible) => self.dropped(Remark::MixedSchemas),
        }
    }

    pub(super) fn resets(&self, window: &Range<usize>) -> f64 {
        (inside(self.samples.histograms.resets(), window).len() + inside(self.series.resets(), window).len()) as f64
    }

    pub(super) fn changes(&self, window: &Range<usize>) -> f64 {
        let histograms = self.samples.histograms;
        let mut count = inside(histograms.changes(), window).len();
        if histograms.types_in(window) != Types::Histograms {
            for index in window.start + 1..window.end {
                let [earlier, later] = [self.series.values[index - 1], self.series.values[index]];
                let are_floats = histograms.get(index - 1).is_none() && histograms.get(index).is_none();
                count += usize::from(are_floats && earlier != later && !(earlier.is_nan() && later.is_nan()));
            }
        }
        count as f64
    }

    fn instant_change(&mut self, function: RangeFn, window: &Range<usize>) -> Option<StepResult> {
        if window.len() < 2 {
            return Some(Err(Truth::TooFewSamples));
        }
        let last = window.end - 1;
        let change = match self.samples.histograms.types_in(&(last - 1..window.end)) {
            Types::Floats => return None,
            Types::Both => return Some(self.dropped(Remark::MixedTypes)),
            Types::Histograms if function == RangeFn::Idelta => self.samples.last_change(MetricKind::Gauge, last),
            Types::Histograms => {
                let times = &self.series.samples.times;
                let seconds = (times.at(last) - times.at(last - 1)).seconds();
                self.samples.last_change(MetricKind::Counter, last).map(|change| change.divided_by(seconds))
            }
        };
        Some(self.outcome(change))
    }

    fn extrapolated(&mut self, function: RangeFn, window: Range<usize>, windows: &Windows, step: usize) -> StepResult {
        if window.len() < 2 {
            return Err(Truth::TooFewSamples);
        }
        let divisor = divisor(function, windows.placement.range);
        let spread = Spread::of(&self.series.samples.times, window.clone(), windows.start(step)..windows.end(step));
        let extension = Extension::new(spread, divisor);
        let result = if function == RangeFn::Delta {
            self.samples.delta(&window).map(|change| change.times(extension.factor))
        } else {
            let first = self.samples.at(window.start).count();
            self.samples.increase(&window).map(|change| {
                let factor = extension.factor_for_counter(first, change.count(), divisor);
                change.times(factor)
            })
        };
        self.outcome(result)
    }
}
