//! Scenarios in which an alert is held after it has stopped being true, and is then let go.

use super::collector::{Candidate, TestCollector};
use super::scenario::Scenario;
use super::test::{StateChange, Timeline};
use super::transitions::BaseScenarios;
use crate::base::labels::ALERT_NAME;
use crate::base::time::{Duration, Timestamp};
use crate::model::rules::{Latch, Policy};
use crate::run::alert::State;

/// Offers tests of the hold and of `max_hold`, and returns whether one was kept. `released` is a scenario that releases
/// the latch, if series can release it.
pub fn offer_hold_and_release(
    collector: &mut TestCollector<'_>,
    base: &BaseScenarios<'_>,
    policy: &Policy,
    released: Option<&Scenario>,
) -> bool {
    let env = collector.env;
    let a_while = env.step.times(3);
    let to_settle = env.step_from(base.windows.last().copied().unwrap_or_default() + policy.keep_firing_for) + a_while;
    let to_begin_hold = env.step_from(base.windows.first().copied().unwrap_or_default()) + a_while;
    let mut has_offered = false;
    // Another `or` arm may stay true for longer than the one that fires.
    let of_other_arms = base.windows_of_any_arm.iter().map(|window| env.step_from(*window) + a_while);
    let waits =
        [to_begin_hold].into_iter().chain(of_other_arms.filter(|it| *it > to_begin_hold && env.can_afford(*it)));
    for (wait, non_firing) in waits.flat_map(|wait| base.non_firing.iter().map(move |scenario| (wait, scenario))) {
        let held = base.firing.then(non_firing, wait);
        let scenario = match policy.latch {
            Some(Latch::Reset) => Scenario { reset: Some(held.end + env.step), ..held.then(non_firing, to_settle) },
            Some(Latch::AllClear | Latch::Clear) | None => {
                held.then(released.unwrap_or(&base.non_firing[0]), to_settle)
            }
        };
        if offer_timeline(collector, "holds, and then lets go", scenario) {
            has_offered = true;
            break;
        }
    }
    if let Some(max_hold) = policy.max_hold {
        let length = to_begin_hold + env.step_from(max_hold) + a_while;
        let mut scenarios = base.non_firing.iter().map(|non_firing| base.firing.then(non_firing, length));
        let is_held_to_the_limit = |scenario: &Scenario| {
            let changes = timeline(collector, scenario).map(|timeline| timeline.changes).unwrap_or_default();
            changes
                .windows(2)
                .any(|pair| pair[0].state == State::Held && pair[1].at - pair[0].at + env.step >= max_hold)
        };
        if let Some(scenario) = scenarios.find(is_held_to_the_limit) {
            has_offered |= offer_timeline(collector, &format!("holds for no more than {max_hold}"), scenario);
        }
    }
    has_offered
}

/// Offers a timeline test that ends when the alert is released.
fn offer_timeline(collector: &mut TestCollector<'_>, claim: &str, scenario: Scenario) -> bool {
    let Some(timeline) = timeline(collector, &scenario) else { return false };
    let end = timeline.changes.last().map_or(scenario.end, |release| release.at);
    collector.offer(Candidate { timeline: Some(timeline), ..Candidate::optional(claim, scenario.until(end)) })
}

/// The states of the first instance that is held and then released, up to the release.
fn timeline(collector: &TestCollector<'_>, scenario: &Scenario) -> Option<Timeline> {
    let outcome = collector.outcome(scenario);
    for instance in collector.subject.histories(&outcome).into_iter().flat_map(|history| &history.instances) {
        let mut changes: Vec<_> = instance
            .stretches
            .iter()
            .map(|it| StateChange { at: it.start - Timestamp::EPOCH, state: it.state })
            .collect();
        changes.dedup_by_key(|change| change.state);
        if let Some(held) =
            changes.windows(2).position(|pair| pair[0].state == State::Held && !pair[1].state.is_alerting())
        {
            changes.truncate(held + 2);
            return Some(Timeline { labels: instance.labels.without(ALERT_NAME), changes });
        }
    }
    None
}

/// Offers tests of `keep_firing_for`. That field is Prometheus's own, so these tests use only checks that promtool
/// knows.
pub fn offer_keep_firing_for(collector: &mut TestCollector<'_>, base: &BaseScenarios<'_>, keep_firing_for: Duration) {
    let window = base.windows.last().copied().unwrap_or_default();
    let length = collector.env.step_from(window + keep_firing_for) + collector.env.step.times(3);
    for non_firing in base.non_firing {
        collector.offer(Candidate::optional(
            format!("keeps firing for {keep_firing_for}"),
            base.firing.then(non_firing, length),
        ));
    }
}
