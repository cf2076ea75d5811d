//! The samples that have come so far, by whichever way the server offers.

use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};

use super::markers::add_markers;
use super::merging::{Merged, merged};
use super::needs::Needs;
use super::remote_read::{Receiver, RemoteRead};
use super::replicas::mend_counters;
use super::request::{Calls, Request};
use super::size::check_size;
use super::slice::{Ask, Slice};
use crate::base::diagnostic::InputError;
use crate::base::labels::Labels;
use crate::base::number::counted;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::input::series::{ReadOptions, SeriesSet};
use crate::model::series::{Builder, NanMeaning, Origin, ReadSamples};
use crate::syntax::promql::Selector;

pub struct Collected {
    builder: Builder,
    origin: Origin,
    /// The selectors that were fetched through the query API, which leaves things out.
    queried: Vec<Selector>,
    /// When each series has a histogram that remote read did not give whole.
    incomplete: FxHashMap<Labels, FxHashSet<Timestamp>>,
}

/// The raw samples of some selectors in `(after, through]`.
struct Order {
    merged: Merged,
    query: String,
    after: Timestamp,
    through: Timestamp,
}

impl Order {
    fn new(merged: Merged, after: Timestamp, through: Timestamp) -> Self {
        Self { query: merged.selector.to_string(), merged, after, through }
    }

    fn slice(&self) -> Slice<'_> {
        Slice { query: &self.query, ask: Ask::Samples, after: self.after, through: self.through }
    }

    /// A series that several orders bring is taken from the first.
    fn is_first_to_want(orders: &[Self], place: usize, labels: &Labels) -> bool {
        let own = &orders[place];
        let brings = |other: &Self| {
            other.after <= own.after
                && own.through <= other.through
                && other.merged.selector.accepts_name(labels.metric_name())
                && other.merged.wants(labels)
        };
        own.merged.wants(labels) && !orders[..place].iter().any(brings)
    }
}

/// Takes what remote read brings for one order, while others are being read.
struct Taker<'a, 'c> {
    collected: &'a Mutex<&'c mut Collected>,
    orders: &'a [Order],
    place: usize,
}

impl Receiver for Taker<'_, '_> {
    fn wants(&self, labels: &Labels) -> bool {
        Order::is_first_to_want(self.orders, self.place, labels)
    }

    fn take_floats(&self, labels: Labels, times: &[Timestamp], values: &[f64]) {
        let Collected { builder, origin, .. } = &mut **self.collected.lock().expect("no holder panics");
        let id = builder.series(labels);
        builder.push_run(id, times, values, *origin);
    }

    fn take_samples(&self, labels: Labels, samples: ReadSamples) {
        self.collected.lock().expect("no holder panics").add(labels, samples);
    }

    fn take_incomplete(&self, labels: Labels, times: Vec<Timestamp>) {
        self.collected.lock().expect("no holder panics").incomplete.entry(labels).or_default().extend(times);
    }
}

impl Collected {
    pub fn new(request: &Request<'_>) -> Self {
        let mut builder = Builder::default();
        let origin = builder.start_file(request.server.name(), None);
        Self { builder, origin, queried: Vec::new(), incomplete: FxHashMap::default() }
    }

    pub fn add(&mut self, labels: Labels, samples: impl Into<ReadSamples>) {
        self.builder.push_all(labels, samples.into(), self.origin);
    }

    /// The samples of `selectors` from the start on, those that `@` names, and the stored alerts.
    pub fn fetch_raw(
        &mut self,
        calls: &mut Calls<'_>,
        selectors: &[Selector],
        needs: &Needs,
    ) -> Result<(), InputError> {
        let mut asked = merged(selectors);
        check_size(calls, &asked, Period { from: needs.start, to: needs.end })?;
        asked.extend(merged(&needs.stored_alerts));
        let mut orders = Vec::new();
        for excerpt in &needs.pinned {
            orders.push(Order::new(Merged::single(excerpt.selector.clone()), excerpt.after, excerpt.through));
        }
        orders.extend(asked.into_iter().map(|merged| Order::new(merged, needs.start, needs.end)));
        orders.retain(|order| order.after < order.through);
        let Some(span) = orders.iter().map(|it| Period { from: it.after, to: it.through }).reduce(Period::hull) else {
            return Ok(());
        };
        match RemoteRead::if_offered(calls.request.server, calls.request.facts, span) {
            Some(remote) => {
                self.read_remotely(calls, &remote, &orders)?;
                self.complete_histograms(calls, &orders)
            }
            None => self.query(calls, &orders),
        }
    }

    fn read_remotely(
        &mut self,
        calls: &Calls<'_>,
        remote: &RemoteRead<'_>,
        orders: &[Order],
    ) -> Result<(), InputError> {
        let collected = &Mutex::new(self);
        let places: Vec<_> = (0..orders.len()).collect();
        let read = |&place: &usize| {
            let order = &orders[place];
            remote.read(&order.merged.selector, order.slice(), &Taker { collected, orders, place })
        };
        calls.each(&places, read).into_iter().collect()
    }

    fn complete_histograms(&mut self, calls: &mut Calls<'_>, orders: &[Order]) -> Result<(), InputError> {
        let mut incomplete = std::mem::take(&mut self.incomplete);
        let mut slices = Vec::new();
        for (place, order) in orders.iter().enumerate() {
            if incomplete.keys().any(|labels| Order::is_first_to_want(orders, place, labels)) {
                slices.push(order.slice());
            }
        }
        calls.run(&slices, |received| {
            let Some(times) = incomplete.get_mut(&received.labels) else { return };
            let mut histograms = received.samples.histograms;
            histograms.retain(|(time, _)| times.remove(time));
            self.add(received.labels, ReadSamples { floats: Vec::new(), histograms });
        })
    }

    fn query(&mut self, calls: &mut Calls<'_>, orders: &[Order]) -> Result<(), InputError> {
        self.queried.extend(orders.iter().map(|order| order.merged.selector.clone()));
        calls.run(&orders.iter().map(Order::slice).collect::<Vec<_>>(), |received| {
            if Order::is_first_to_want(orders, received.slice, &received.labels) {
                self.add(received.labels, received.samples);
            }
        })
    }

    /// The series as they came.
    pub fn into_series(self, reading: &ReadOptions) -> Result<SeriesSet, InputError> {
        SeriesSet::build(self.builder, reading)
    }

    /// The series, with what the query API has left out of them.
    pub fn finish(
        mut self,
        calls: &mut Calls<'_>,
        needs: &Needs,
        reading: &ReadOptions,
    ) -> Result<SeriesSet, InputError> {
        let queried = std::mem::take(&mut self.queried);
        // VictoriaMetrics stores no NaN but the marker, and returns that among the samples.
        let has_markers = queried.is_empty() || calls.request.server.is_victoria_metrics();
        let mut reading = reading.clone();
        if has_markers && !queried.is_empty() {
            reading.nan.get_or_insert(NanMeaning::Stale);
        }
        let mut series = self.into_series(&reading)?;
        if !has_markers {
            let through = needs.pinned.iter().map(|excerpt| excerpt.through).fold(needs.end, Timestamp::max);
            if let Err(error) = add_markers(calls, &mut series.store, &queried, through) {
                series.warnings.push(format!(
                    "Where series ended could not be learned, so an alert may outlast its series by the lookback: {}",
                    error.0[0].message()
                ));
            }
            match mend_counters(calls, &mut series.store, &queried, &needs.counters) {
                Ok(0) => {}
                Ok(count) => series.notes.push(format!(
                    "The server counts no reset at {} of counters, as where Thanos switches replicas. Nor does the replay.",
                    counted(count, "small fall")
                )),
                Err(error) => series.warnings.push(format!(
                    "Some counters fall a little, and whether those are resets could not be learned: {}",
                    error.0[0].message()
                )),
            }
            series.find_outages();
        }
        series.warnings.extend(calls.warnings());
        Ok(series)
    }
}
