//! Which series the server has, and from when, without their samples.

use crate::diagnostic::InputError;
use crate::remote::needs::Needs;
use crate::remote::request::Calls;
use crate::remote::slice::{Ask, Slice};
use crate::remote::start::first_sample;
use crate::series::Store;
use crate::time::Timestamp;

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
}
