//! How long series have to run before an expression can come out as wanted, and how dense they have to be.

use super::parameters::{Assignment, Timing};
use super::requirements::{Role, Usage};
use super::simulator::Simulator;
use crate::base::time::Duration;
use crate::syntax::promql::{DEFAULT_LOOKBACK, Expr, ExprKind, FunctionKind};

const INTERVAL_SECONDS: [i64; 6] = [60, 30, 15, 10, 5, 1];
/// A longer window is first tried with only `PART_OF_A_WINDOW` of data, which keeps its test quick under promtool.
const LONGEST_FILLED_WINDOW: Duration = Duration::hours(1);
const PART_OF_A_WINDOW: Duration = Duration::minutes(10);
const LONG_WAITS: [Duration; 3] = [Duration::hours(3), Duration::hours(2 * 24), Duration::hours(8 * 24)];
const LATEST_ONSET: Duration = Duration::hours(15 * 24);
/// promtool refuses a query that holds more than 10,000 samples.
const MAX_SAMPLES_IN_A_WINDOW: usize = 4000;
/// Samples this far apart are just within the lookback.
const LONGEST_INTERVAL: Duration = DEFAULT_LOOKBACK;

/// The timings that are worth trying, the likeliest and shortest first.
pub fn timings(simulator: &Simulator<'_>) -> Vec<Timing> {
    let usages: Vec<Usage> = simulator.layout.requirements.leaves.iter().map(|leaf| leaf.usage).collect();
    let longest = |of: fn(&Usage) -> Duration| usages.iter().map(of).max().unwrap_or_default();
    let (offset, window, reach) = (longest(|it| it.offset), longest(|it| it.window), longest(|it| it.reach()));
    let shortest_window = usages.iter().map(|it| it.own_window).filter(|it| it.is_positive()).min();
    let short_windows = usages.iter().map(|it| it.window).filter(|it| *it <= LONGEST_FILLED_WINDOW);
    let filled = short_windows.max().unwrap_or_default();
    let soon = offset + if window > filled { filled.max(PART_OF_A_WINDOW) } else { filled };

    let timing = |change: Option<Duration>, onset: Duration| {
        let onset = simulator.env.step_from(onset);
        Timing { interval: interval(shortest_window, onset + simulator.pending_for), change, onset }
    };
    let first = timing(None, when_the_clock_allows(simulator, timing(None, soon)));
    let mut all = vec![first, timing(None, reach.max(first.onset))];
    for change in
        [first.onset, reach.max(first.onset)].map(|change| simulator.env.step_from(change).max(simulator.env.step))
    {
        for after in [Duration::ZERO, shortest_window.unwrap_or(LONGEST_INTERVAL), filled] {
            all.push(timing(Some(change), change + after));
        }
    }
    // A constant rate is the same at any offset, so first try the timings in which the series change before the onset.
    let counters: Vec<_> = usages.iter().filter(|it| it.role == Role::Counter).collect();
    if counters.iter().any(|it| it.offset != counters[0].offset) {
        all.sort_by_key(|timing| timing.change.is_none_or(|change| change == timing.onset));
    }
    // A function that counts samples or changes may need denser samples.
    for seconds in [15, 5, 1] {
        let interval = Duration::from_millis(seconds * 1000);
        if interval < first.interval && window.is_positive() && window.steps_of(interval) <= MAX_SAMPLES_IN_A_WINDOW {
            all.push(Timing { interval, ..timing(None, reach) });
        }
    }
    // A test starts at time 0, so it must wait before a positive timestamp can be old.
    for goal in simulator.layout.requirements.goals.iter().filter(|goal| reads_time(&goal.margin)) {
        let age = goal.limit.and_then(Duration::from_seconds).filter(|age| age.is_positive());
        all.extend(age.into_iter().chain(LONG_WAITS).map(|wait| timing(None, wait + simulator.env.step)));
    }
    let mut distinct = Vec::new();
    for timing in all {
        if timing.onset <= LATEST_ONSET && !distinct.contains(&timing) {
            distinct.push(timing);
        }
    }
    distinct
}

fn reads_time(expr: &Expr) -> bool {
    expr.descendants()
        .any(|node| matches!(node.kind(), ExprKind::Call(function, _) if function.kind == FunctionKind::Time))
}

/// The longest usual sample interval that gives every window two samples. A very long test gets a longer interval if
/// its windows allow.
fn interval(shortest_window: Option<Duration>, length: Duration) -> Duration {
    let fits = |interval: &Duration| shortest_window.is_none_or(|window| window >= interval.times(2));
    let mut intervals = INTERVAL_SECONDS.map(|seconds| Duration::from_millis(seconds * 1000)).into_iter();
    let usual = intervals.find(fits).unwrap_or(Duration::from_millis(100));
    let is_too_dense = length.steps_of(usual) > MAX_SAMPLES_IN_A_WINDOW;
    if is_too_dense && fits(&LONGEST_INTERVAL) { LONGEST_INTERVAL } else { usual }
}

/// The first time, from the timing's onset on, at which comparisons of `hour()` and the like have the wanted result.
fn when_the_clock_allows(simulator: &Simulator<'_>, timing: Timing) -> Duration {
    let goals: Vec<_> = simulator.layout.requirements.goals.iter().filter(|goal| goal.leaves.is_empty()).collect();
    let is_allowed = |onset: &Duration| {
        let simulation =
            simulator.simulate(&Assignment::new(Timing { onset: *onset, interval: LONGEST_INTERVAL, ..timing }));
        goals.iter().all(|goal| goal.is_met_by(simulator.margin(&simulation, goal)))
    };
    if goals.is_empty() {
        return timing.onset;
    }
    let minutes = (0..60).map(|minutes| timing.onset + Duration::minutes(minutes));
    let hours = (1..7 * 24).map(Duration::hours).filter(|onset| *onset > timing.onset);
    minutes.chain(hours).map(|onset| simulator.env.step_from(onset)).find(is_allowed).unwrap_or(timing.onset)
}
