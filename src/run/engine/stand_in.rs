//! Stored series in place of what a recording rule computes.

use std::sync::Arc;

use crate::base::period::{Period, containing};
use crate::base::time::Timestamp;
use crate::model::rules::Rule;
use crate::model::series::{Author, STALE, Series, SeriesId, Store};

pub struct StandIn<'r> {
    pub rule: &'r Rule,
    pub cause: StandInCause,
    pub stored: Vec<Arc<Series>>,
    /// When the stored series count and the rule's own results do not, in order. Each period ends at one of the
    /// rule's steps.
    pub periods: Vec<Period>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StandInCause {
    /// The server has this very rule loaded, so the series are what the rule really wrote.
    Loaded,
    /// The samples that the rule reads are missing, or do not reach far enough back.
    ShortHistory,
}

impl StandIn<'_> {
    pub const ALWAYS: Period = Period { from: Timestamp::MIN, to: Timestamp::MAX };

    /// Whether the rule need not run at all.
    pub fn is_whole(&self) -> bool {
        self.periods == [Self::ALWAYS]
    }

    /// Replaces the samples that the rule, as `author`, has written to `written` within the periods.
    pub(super) fn apply(&self, mut written: Vec<SeriesId>, author: Author, store: &mut Store) {
        let is_replaced = |time| containing(&self.periods, time).is_some();
        let keep = |time, writer| writer != author || !is_replaced(time);
        let mut with_stored = Vec::new();
        for stored in &self.stored {
            let id = store.intern(&stored.labels);
            let entries = stored.entries().filter(|(time, _)| is_replaced(*time)).collect();
            // A replay gives its readers a whole stand-in as input, and a test must see the same.
            store.get_mut(id).rewrite(keep, entries, if self.is_whole() { Author::INPUT } else { author });
            with_stored.push(id);
        }
        with_stored.sort_unstable();
        written.retain(|id| with_stored.binary_search(id).is_err());
        for id in written {
            let series = store.get_mut(id);
            series.rewrite(keep, Vec::new(), author);
            for period in &self.periods {
                end_if_open(series, period.from, author);
            }
        }
        for id in with_stored {
            for period in &self.periods {
                end_if_open(store.get_mut(id), period.to, author);
            }
        }
    }
}

/// Marks the series stale at `time` if it has a value until then and no sample there, as a rule would.
fn end_if_open(series: &mut Series, time: Timestamp, author: Author) {
    let times = &series.samples.times;
    let Some(last) = times.count_through(time).checked_sub(1) else { return };
    let is_open = !series.has_marker_within(times.at(last), time);
    if is_open && times.at(last) < time && time < Timestamp::MAX {
        // There is no entry at this time, so there is no conflict.
        series.write(time, STALE.into(), author).ok();
    }
}
