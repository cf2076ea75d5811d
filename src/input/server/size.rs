//! Refuses a history that would not fit in memory, before any of it is fetched.

use super::merging::Merged;
use super::request::Calls;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::number::grouped;
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::room::has_room_for;
use crate::base::time::Duration;

/// The samples are counted in windows of this length.
const WINDOW: Duration = Duration::minutes(10);
const WINDOWS: i64 = 6;
/// A history no longer than this is fetched in about the time that it takes to count it.
const SHORT: Duration = Duration::hours(3);
const BYTES_PER_SAMPLE: f64 = 8.0;

pub fn check_size(calls: &Calls<'_>, asked: &[Merged], span: Period) -> Result<(), InputError> {
    if span.length() <= SHORT {
        return Ok(());
    }
    let server = calls.request.server;
    let step = Duration(span.length().millis() / WINDOWS);
    let count = |merged: &Merged| {
        let parameters = [
            ("query", format!("sum(count_over_time({}[{WINDOW}]))", merged.selector)),
            ("start", (span.from + step).seconds().to_string()),
            ("end", span.to.seconds().to_string()),
            ("step", step.seconds().to_string()),
        ];
        // A server that will not count may still give the samples.
        let Ok(answer) = server.call_once("query_range", &parameters) else { return 0.0 };
        answer.series.iter().flat_map(|(_, samples)| &samples.floats).map(|(_, count)| count).sum::<f64>()
    };
    let counts = calls.each(asked, count);
    let samples = counts.iter().sum::<f64>() * step.seconds() / WINDOW.seconds();
    let bytes = samples * BYTES_PER_SAMPLE;
    if has_room_for(bytes as usize) {
        return Ok(());
    }
    let largest = asked.iter().zip(counts).max_by(|(_, a), (_, b)| a.total_cmp(b));
    let message = format!(
        "the rules read about {} million samples, whose {} MB do not fit in this machine's free memory",
        grouped((samples / 1e6).round()),
        grouped((bytes / 1e6).round())
    );
    let help = format!(
        "let the server compute the windows with {}, or take less with {}, {} or {}",
        OptionName::Pushdown,
        OptionName::From,
        OptionName::Alert,
        OptionName::Matchers
    );
    let metric = largest.map_or(String::new(), |(merged, _)| match merged.selector.metric_name() {
        Some(name) => name.to_owned(),
        None => merged.selector.to_string(),
    });
    Err(Diagnostic::error(message).why(format!("the largest part is {metric}")).with_help(help).into())
}
