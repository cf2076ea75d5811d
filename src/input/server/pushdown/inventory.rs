//! Which series the server has, and from when, without their samples.

use rustc_hash::FxHashMap;

use crate::base::diagnostic::InputError;
use crate::base::time::Timestamp;
use crate::input::server::merging::{Merged, merged};
use crate::input::server::needs::Needs;
use crate::input::server::request::Calls;
use crate::input::server::slice::{Ask, Slice};
use crate::input::server::start::first_sample;
use crate::model::series::{STALE, Series, Store};

pub struct Inventory {
    /// Each without samples. A recorded one may have a marker.
    pub series: Store,
    pub first_sample: Option<Timestamp>,
}

impl Inventory {
    pub fn take(calls: &mut Calls<'_>, needs: &Needs) -> Result<Self, InputError> {
        let queries: Vec<_> = merged(&needs.selectors).iter().map(|it| it.selector.to_string()).collect();
        let mut series = Store::default();
        let mut first_seen: Option<Timestamp> = None;
        calls.run(&Slice::each(&queries, Ask::LastValues, needs.start, calls.request.to), |received| {
            series.intern(&received.labels);
            first_seen = received.samples.times().into_iter().chain(first_seen).min();
        })?;
        let first_sample = match first_seen {
            Some(seen) => first_sample(calls, &queries, needs.start, seen)?.or(first_seen),
            None => None,
        };
        Ok(Self { series: series.shareable(), first_sample })
    }

    /// Gives a marker to each series that a loaded rule was recording at `start`. It shows how far back the series
    /// reaches, by which the series can stand in for its rule.
    pub fn mark_records_at(
        &mut self,
        start: Timestamp,
        calls: &mut Calls<'_>,
        needs: &Needs,
    ) -> Result<(), InputError> {
        let intervals: FxHashMap<_, _> =
            calls.request.facts.rules().map(|(group, rule)| (rule.name.as_str(), group.interval)).collect();
        let mut questions = Vec::new();
        for Merged { selector, .. } in merged(&needs.selectors) {
            if let Some(interval) = selector.metric_name().and_then(|name| intervals.get(name)) {
                questions.push((selector.to_string(), start + interval.times(2)));
            }
        }
        let slices = questions.iter().map(|(query, through)| Slice {
            query,
            ask: Ask::LastValues,
            after: start,
            through: *through,
        });
        calls.run(&slices.collect::<Vec<_>>(), |received| {
            let mut series = Series::empty(received.labels);
            series.push(start, STALE);
            self.series.insert(series);
        })?;
        self.series = std::mem::take(&mut self.series).shareable();
        Ok(())
    }
}
