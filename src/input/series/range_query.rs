//! The result of a range query. Where a series has no value at a step, the server had none, so the series is stale.

use super::packed::Packed;
use crate::base::labels::Labels;
use crate::base::time::{Duration, Timestamp};
use crate::model::series::{Builder, Origin, STALE, Times};

/// Adds an answer that is a range query's result, or the raw samples of a range selector. Both have one form.
pub fn add(series: Vec<(Labels, Packed)>, file: &str, origin: Origin, builder: &mut Builder) {
    let times: Vec<_> = series.iter().map(|(_, samples)| samples.times()).collect();
    let range_query = RangeQuery::behind(&times, file, builder);
    for ((labels, packed), times) in series.into_iter().zip(times) {
        let mut samples = packed.unpack();
        if let Some(range_query) = range_query {
            samples.floats.extend(range_query.first_missed_steps(&times).into_iter().map(|step| (step, STALE)));
            samples.floats.sort_by_key(|(time, _)| *time);
        }
        builder.push_all(labels, samples, origin);
    }
}

#[derive(Clone, Copy)]
pub struct RangeQuery {
    step: Duration,
    end: Timestamp,
}

fn gaps(times: &Times) -> impl Iterator<Item = Duration> {
    times.gaps().filter(|gap| gap.is_positive())
}

impl RangeQuery {
    /// The query that gave series with these times, each list in order. Raw samples seldom lie on one grid, and where
    /// they do, targets with different scrape intervals give them away.
    pub fn behind(all: &[Times], file: &str, builder: &mut Builder) -> Option<Self> {
        let step = all.iter().flat_map(gaps).min()?;
        let end = all.iter().filter_map(Times::last).max()?;
        if all.iter().flat_map(Times::iter).any(|time| (end - time).millis() % step.millis() != 0) {
            return None;
        }
        if let Some(slower) = all.iter().find_map(|times| own_interval(times).filter(|own| *own > step)) {
            builder.notes.push(format!(
                "{file} has a series every {step} and one every {slower}, so it is read as raw samples, not as a range \
                 query's result."
            ));
            return None;
        }
        builder.longest_step = builder.longest_step.take().max(Some((step, file.to_owned())));
        Some(Self { step, end })
    }

    /// The steps at which a series with samples at `times` goes stale.
    pub fn first_missed_steps(self, times: &Times) -> Vec<Timestamp> {
        let mut missed = Vec::new();
        for (index, time) in times.iter().enumerate() {
            if time < self.end && (index + 1 == times.len() || times.at(index + 1) > time + self.step) {
                missed.push(time + self.step);
            }
        }
        missed
    }
}

/// The interval at which a series was scraped: its shortest gap, if that is also its usual one.
fn own_interval(times: &Times) -> Option<Duration> {
    let shortest = gaps(times).min()?;
    let regular = gaps(times).filter(|gap| *gap == shortest).count();
    (regular >= 2 && 2 * regular >= gaps(times).count()).then_some(shortest)
}
