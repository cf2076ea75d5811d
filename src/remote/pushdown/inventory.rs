//! Which series the server has, and from when, without their samples.

use crate::diagnostic::InputError;
use crate::remote::needs::Needs;
use crate::remote::request::Calls;
use crate::remote::slice::{Ask, Slice};
use crate::series::Store;
use crate::time::{Duration, Timestamp};

/// So short a time is cheap to fetch raw.
const SHORT: Duration = Duration::minutes(1);

pub struct Inventory {
    /// Each without samples.
    pub series: Store,
    pub first_sample: Option<Timestamp>,
}

impl Inventory {
    pub fn take(calls: &mut Calls<'_>, needs: &Needs) -> Result<Self, InputError> {
        let queries: Vec<_> = needs.selectors.iter().map(ToString::to_string).collect();
        let mut series = Store::default();
        let mut first_seen: Option<Timestamp> = None;
        calls.run(&slices(&queries, Ask::LastValues, needs.start, calls.request.to), |received| {
            series.intern(&received.labels);
            first_seen = received.samples.iter().map(|(time, _)| *time).chain(first_seen).min();
        })?;
        let first_sample = match first_seen {
            Some(seen) => Some(first_sample(calls, &queries, needs.start, seen)?),
            None => None,
        };
        Ok(Self { series: series.shareable(), first_sample })
    }
}

fn slices(queries: &[String], ask: Ask, after: Timestamp, through: Timestamp) -> Vec<Slice<'_>> {
    queries.iter().map(|query| Slice { query, ask, after, through }).collect()
}

/// Rules run from the first sample on, as they do over a file. It lies in `(after, through]`.
fn first_sample(
    calls: &mut Calls<'_>,
    queries: &[String],
    mut after: Timestamp,
    mut through: Timestamp,
) -> Result<Timestamp, InputError> {
    // Most often the samples were coming all along.
    let mut cut = after + SHORT;
    while through - after > SHORT {
        if has_samples(calls, queries, after, cut)? {
            through = cut;
        } else {
            after = cut;
        }
        cut = after + Duration::from_millis((through - after).millis() / 2);
    }
    let mut first = through;
    calls.run(&slices(queries, Ask::Samples, after, through), |received| {
        first = received.samples.iter().map(|(time, _)| *time).fold(first, Timestamp::min);
    })?;
    Ok(first)
}

fn has_samples(
    calls: &mut Calls<'_>,
    queries: &[String],
    after: Timestamp,
    through: Timestamp,
) -> Result<bool, InputError> {
    for slice in slices(queries, Ask::LastValues, after, through) {
        let mut has_any = false;
        calls.run(&[slice], |_| has_any = true)?;
        if has_any {
            return Ok(true);
        }
    }
    Ok(false)
}
