//! Which series the server has, and from when, without their samples.

use crate::base::diagnostic::InputError;
use crate::base::time::Timestamp;
use crate::input::server::needs::Needs;
use crate::input::server::request::Calls;
use crate::input::server::slice::{Ask, Slice};
use crate::input::server::start::first_sample;
use crate::model::series::Store;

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
