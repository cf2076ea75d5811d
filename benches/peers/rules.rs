//! The rules of the workloads. Each takes the number of services, and every alert has a `service` label.

const WINDOWS: [&str; 7] = ["5m", "30m", "1h", "2h", "6h", "1d", "3d"];

/// Two windows, and the burn rate that both must exceed.
struct Tier {
    long: &'static str,
    short: &'static str,
    factor: f64,
}

const PAGE_TIERS: [Tier; 2] =
    [Tier { long: "1h", short: "5m", factor: 14.4 }, Tier { long: "6h", short: "30m", factor: 6.0 }];
const TICKET_TIERS: [Tier; 2] =
    [Tier { long: "1d", short: "2h", factor: 3.0 }, Tier { long: "3d", short: "6h", factor: 1.0 }];

fn file(rules: impl IntoIterator<Item = String>) -> String {
    let rules: String = rules.into_iter().collect();
    format!("groups:\n  - name: benchmark\n    rules:\n{rules}")
}

fn record(name: &str, expr: &str) -> String {
    format!("      - record: {name}\n        expr: {expr}\n")
}

fn alert(name: &str, expr: &str) -> String {
    format!("      - alert: {name}\n        expr: {expr}\n        for: 2m\n")
}

fn ratio_of(matchers: &str, window: &str) -> String {
    let rate = |more: &str| format!("sum by (service) (rate(http_requests_total{{{matchers}{more}}}[{window}]))");
    format!("{} / {}", rate(r#"code=~"5..""#), rate(""))
}

fn ratio(window: &str) -> String {
    ratio_of("", window)
}

fn recorded(window: &str) -> String {
    format!("service:errors:ratio_rate{window}")
}

fn burn_alert(name: &str, tiers: [Tier; 2], ratio: fn(&str) -> String) -> String {
    let arm = |Tier { long, short, factor }| {
        format!("({} > {factor} * 0.001 and {} > {factor} * 0.001)", ratio(long), ratio(short))
    };
    alert(name, &tiers.map(arm).join(" or "))
}

fn burn_alerts(ratio: fn(&str) -> String) -> [String; 2] {
    [burn_alert("BurnPage", PAGE_TIERS, ratio), burn_alert("BurnTicket", TICKET_TIERS, ratio)]
}

/// Two alerts, each of two pairs of windows.
pub fn burn(_: usize) -> String {
    file(burn_alerts(ratio))
}

pub fn burn_from_recordings() -> String {
    file(WINDOWS.map(|window| record(&recorded(window), &ratio(window))).into_iter().chain(burn_alerts(recorded)))
}

/// The page on the share of slow requests in a native histogram, and an alert on a quantile of a recorded histogram.
/// The ticket's windows would pass promtool's cap on the samples of a query, towards which buckets count.
pub fn latency_from_recordings() -> String {
    let slow: fn(&str) -> String = |window| format!("service:slow:ratio_rate{window}");
    let summed = |window: &str| format!("sum by (service) (rate(request_seconds[{window}]))");
    let mut rules = vec![record("service:request_seconds:rate5m", &summed("5m"))];
    for window in PAGE_TIERS.iter().flat_map(|tier| [tier.short, tier.long]) {
        rules.push(record(&slow(window), &format!("histogram_fraction(0.25, +Inf, {})", summed(window))));
    }
    rules.push(burn_alert("BurnPage", PAGE_TIERS, slow));
    rules.push(alert("SlowTail", "histogram_quantile(0.99, service:request_seconds:rate5m) > 0.5"));
    file(rules)
}

pub fn latched(_: usize) -> String {
    file(burn_alerts(ratio).map(|alert| alert + "        latch: {until: all_clear}\n"))
}

pub fn five_minutes(_: usize) -> String {
    file([alert("Errors", &format!("{} > 0.005", ratio("5m")))])
}

pub fn three_days(_: usize) -> String {
    file([alert("Errors", &format!("{} > 0.005", ratio("3d")))])
}

/// Sloth's ratio for the whole period, which adds up 30 days of fractions at every step.
pub fn period_average(_: usize) -> String {
    let short = recorded("5m");
    let period = recorded("30d");
    file([
        record(&short, &ratio("5m")),
        record(&period, &format!("sum_over_time({short}[30d]) / count_over_time({short}[30d])")),
        alert("BudgetSpent", &format!("{period} > 0.001")),
    ])
}

pub fn quantiles(_: usize) -> String {
    let buckets = "sum by (service, le) (rate(latency_seconds_bucket[5m]))";
    file([90, 99].map(|rank| alert(&format!("SlowP{rank}"), &format!("histogram_quantile(0.{rank}, {buckets}) > 0.6"))))
}

pub fn subqueries(_: usize) -> String {
    file([
        alert("Peak", &format!("max_over_time(({})[6h:1m]) > 0.0144", ratio("5m"))),
        alert("Mean", &format!("avg_over_time(({})[1d:5m]) > 0.003", ratio("5m"))),
    ])
}

/// So many alerts, each of which compares the same subquery with a number of its own.
pub fn thresholds<const COUNT: usize>(_: usize) -> String {
    let peak = format!("max_over_time(({})[6h:1m])", ratio("5m"));
    file((0..COUNT).map(|n| alert(&format!("Peak{n}"), &format!("{peak} > {}", 0.0144 + n as f64 / 1000.0))))
}

/// Ten alerts for each service.
pub fn ten_a_service(services: usize) -> String {
    let mut alerts = Vec::new();
    for service in 0..services {
        for place in 0..10 {
            let ratio = ratio_of(&format!(r#"service="s{service}","#), WINDOWS[place % 5]);
            let threshold = if place < 5 { 0.0144 } else { 0.1 };
            alerts.push(alert(&format!("S{service}Errors{place}"), &format!("{ratio} > {threshold}")));
        }
    }
    file(alerts)
}

/// Ten thousand small rules, on which a checker's time goes to reading the file.
pub fn trivial() -> String {
    file((0..10_000).map(|n| {
        record(&format!("job:requests:sum:{n}"), "vector(1)") + &format!("        labels:\n          job: job{n}\n")
    }))
}
