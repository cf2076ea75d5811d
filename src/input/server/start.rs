//! When the rules start to run: once the server has any data, as they do over a file.

use super::needs::Needs;
use super::request::Calls;
use super::slice::{Ask, Slice};
use crate::base::diagnostic::InputError;
use crate::base::labels::{METRIC_NAME, UP};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::syntax::promql::Selector;

/// So short a time is cheap to fetch raw.
const SHORT: Duration = Duration::minutes(1);
const MOST_WITNESSES: usize = 10;

/// `first_read` is the first sample that the rules read. A new server runs its rules before it has scraped anything.
pub fn start_of_rules(calls: &mut Calls<'_>, needs: &Needs, first_read: Option<Timestamp>) -> Option<Timestamp> {
    let first = start_of_data(calls, needs, first_read)?;
    Some(calls.request.facts.ready_before(first).filter(|ready| *ready > needs.start).unwrap_or(first))
}

/// Before the first sample that the rules read, either their series were absent, which a rule may
/// alert on, or the server has nothing at all. Other metrics tell which.
fn start_of_data(calls: &mut Calls<'_>, needs: &Needs, first_read: Option<Timestamp>) -> Option<Timestamp> {
    let request = calls.request;
    let early_enough = if needs.can_alert_on_nothing { needs.start + SHORT } else { request.warm_by };
    if first_read.is_some_and(|first| first <= early_enough) {
        return first_read;
    }
    let through = first_read.unwrap_or(request.to);
    let mut names =
        request.server.label_values(METRIC_NAME, Period { from: needs.start, to: through }).unwrap_or_default();
    // Every server that scrapes has `up`, with only one series for each target.
    if names.iter().any(|name| name == UP) {
        names = vec![UP.to_owned()];
    }
    names.truncate(MOST_WITNESSES);
    let witnesses: Vec<_> = names.iter().map(|name| Selector(Vec::new()).renamed(name).to_string()).collect();
    // The rules do not read these, so a server that refuses them need not fail the replay.
    first_sample(calls, &witnesses, needs.start, through).ok().flatten().or(first_read)
}

/// The first sample of any of `selectors` in `(after, through]`.
pub fn first_sample(
    calls: &mut Calls<'_>,
    selectors: &[String],
    mut after: Timestamp,
    mut through: Timestamp,
) -> Result<Option<Timestamp>, InputError> {
    // Most often the samples were coming all along.
    let mut cut = after + SHORT;
    while through - after > SHORT {
        if has_samples(calls, selectors, after, cut)? {
            through = cut;
        } else {
            after = cut;
        }
        cut = after + Duration::from_millis((through - after).millis() / 2);
    }
    let mut first = None;
    calls.run(&Slice::each(selectors, Ask::Samples, after, through), |received| {
        first = received.samples.times().into_iter().chain(first).min();
    })?;
    Ok(first)
}

fn has_samples(
    calls: &mut Calls<'_>,
    selectors: &[String],
    after: Timestamp,
    through: Timestamp,
) -> Result<bool, InputError> {
    for slice in Slice::each(selectors, Ask::LastValues, after, through) {
        let mut has_any = false;
        calls.run(&[slice], |_| has_any = true)?;
        if has_any {
            return Ok(true);
        }
    }
    Ok(false)
}
