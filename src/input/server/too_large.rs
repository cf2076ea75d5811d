//! How servers say that a query asks for too much. They share no status or error code for it.

const WORDINGS: [&str; 18] = [
    // Prometheus, and the servers that embed its engine.
    "too many samples",
    "exceeded maximum resolution",
    "exceeded sample limit",
    // Cortex
    "hit the max number of",
    "hit the aggregated",
    "response size exceeds",
    "length > limit",
    // Mimir, and Cortex's limit on the time range.
    "exceeded the maximum",
    "exceeded the aggregated",
    "exceeds the limit",
    // gRPC, between the parts of Cortex, Mimir and Thanos.
    "larger than max",
    // VictoriaMetrics
    "timeseries exceeds",
    "cannot select more than",
    "cannot process more than",
    "response contains more than",
    "not enough memory for processing",
    "too many points",
    // Gateways and hosted services.
    "limit exceeded",
];

pub fn says_too_large(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    // Halving would only send more requests.
    if message.contains("rate limit") {
        return false;
    }
    WORDINGS.iter().any(|wording| message.contains(wording)) || has_violated_limit(&message)
}

/// Thanos's `limit 1000 violated`.
fn has_violated_limit(message: &str) -> bool {
    let is_violation = |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" violated");
    message.split("limit ").skip(1).any(is_violation)
}

#[cfg(test)]
mod tests {
    use super::says_too_large;

    #[test]
    fn each_servers_limits_are_known() {
        for message in [
            "query processing would load too many samples into memory in query execution",
            "exceeded maximum resolution of 11,000 points per timeseries",
            "remote_read: exceeded sample limit (50000000)",
            "the query hit the max number of series limit (limit: 5 series)",
            "the query hit the max number of chunks limit (limit: 5 chunks)",
            "the query hit the aggregated chunks size limit (limit: 5 bytes)",
            "the query hit the aggregated data size limit (limit: 5 bytes)",
            "the query response size exceeds limit (limit: 5 bytes)",
            "invalid query, length > limit (6h0m0s > 1h0m0s)",
            "the query time range exceeds the limit (query length: 6h0m0s, limit: 1h0m0s)",
            "the query exceeded the maximum number of series (limit: 5 series)",
            "the query exceeded the aggregated chunks size limit (limit: 5 bytes)",
            "the estimated number of chunks for the query exceeded the maximum allowed (limit: 5 chunks)",
            "the query exceeded the maximum allowed estimated amount of memory consumed by a single query",
            "rpc error: code = ResourceExhausted desc = grpc: received message larger than max (9 vs. 5)",
            "failed to send series: limit 1000 violated (got 1001)",
            "the number of matching timeseries exceeds 5; either narrow down the search",
            "cannot select more than -search.maxSamplesPerQuery=5 samples",
            "cannot process more than 5 samples per series",
            "the response contains more than -search.maxResponseSeries=5 time series",
            "not enough memory for processing rate(x[5m]), which returns 9 data points",
            "too many points for the given start=0, end=9 and step=1",
        ] {
            assert!(says_too_large(message), "{message}");
        }
    }

    #[test]
    fn other_faults_are_not_taken_for_size() {
        for message in [
            "Rate limit exceeded",
            "too many outstanding requests",
            "the bucket index exceeds the maximum allowed staleness period of 1h0m0s",
            "parse error: unexpected identifier \"limit\"",
            "limit policy violated",
        ] {
            assert!(!says_too_large(message), "{message}");
        }
    }
}
