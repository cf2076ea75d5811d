//! Whether a server computes windows as Prometheus 3 does.

use crate::base::time::Duration;
use crate::input::server::request::Request;

/// Asked at a whole minute, it needs no stored series. MetricsQL does not extrapolate the `increase` to 150, and
/// Prometheus 2 counts a third sample, at the window's start.
const PROBE: &str = "increase(vector(time())[150s:1m]) + count_over_time(vector(1)[2m:1m])";
const RIGHT_ANSWER: f64 = 152.0;

pub fn is_as_in_prometheus(request: &Request<'_>) -> bool {
    let minute = Duration::minutes(1).millis();
    let seconds = request.to.millis() / minute * 60;
    let parameters = [("query", PROBE.to_owned()), ("time", seconds.to_string())];
    let Ok(answer) = request.server.call("query", &parameters) else { return false };
    answer.series.iter().flat_map(|(_, samples)| &samples.floats).any(|(_, value)| (value - RIGHT_ANSWER).abs() < 1e-6)
}
