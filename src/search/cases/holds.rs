//! Scenarios in which an alert is held after it has stopped being true, and is then let go.

use super::picker::{Offer, Picker};
use super::scenario::Scenario;
use super::test::{StateChange, Timeline};
use super::transitions::Ends;
use crate::base::labels::ALERT_NAME;
use crate::base::time::{Duration, Timestamp};
use crate::model::rules::{Latch, Policy};
use crate::run::alert::State;

/// `released` is a scenario that lets go of the latch, where series can. Returns whether a test was added.
pub fn offer_hold_and_release(
    picker: &mut Picker<'_>,
    ends: &Ends<'_>,
    policy: &Policy,
    released: Option<&Scenario>,
) -> bool {
    let lab = picker.lab;
    let a_while = lab.step.times(3);
    let to_settle = lab.step_from(ends.windows.last().copied().unwrap_or_default() + policy.keep_firing_for) + a_while;
    let to_begin_hold = lab.step_from(ends.windows.first().copied().unwrap_or_default()) + a_while;
    let mut has_offered = false;
    for calm in ends.calms {
        let held = ends.firing.then(calm, to_begin_hold);
        let scenario = match policy.latch {
            Some(Latch::Reset) => Scenario { reset: Some(held.end + lab.step), ..held.then(calm, to_settle) },
            Some(Latch::AllClear | Latch::Clear) | None => held.then(released.unwrap_or(&ends.calms[0]), to_settle),
        };
        if offer_timeline(picker, "holds, and then lets go", scenario) {
            has_offered = true;
            break;
        }
    }
    if let Some(max_hold) = policy.max_hold {
        let length = to_begin_hold + lab.step_from(max_hold) + a_while;
        let mut scenarios = ends.calms.iter().map(|calm| ends.firing.then(calm, length));
        let is_held_to_the_limit = |scenario: &Scenario| {
            let changes = timeline(picker, scenario).map(|timeline| timeline.changes).unwrap_or_default();
            changes
                .windows(2)
                .any(|pair| pair[0].state == State::Held && pair[1].at - pair[0].at + lab.step >= max_hold)
        };
        if let Some(scenario) = scenarios.find(is_held_to_the_limit) {
            has_offered |= offer_timeline(picker, &format!("holds for no more than {max_hold}"), scenario);
        }
    }
    has_offered
}

/// It ends with the release.
fn offer_timeline(picker: &mut Picker<'_>, claim: &str, scenario: Scenario) -> bool {
    let Some(timeline) = timeline(picker, &scenario) else { return false };
    let end = timeline.changes.last().map_or(scenario.end, |release| release.at);
    picker.offer(Offer { timeline: Some(timeline), ..Offer::optional(claim, scenario.until(end)) })
}

/// Of the first instance that is held and then let go, up to that.
fn timeline(picker: &Picker<'_>, scenario: &Scenario) -> Option<Timeline> {
    let outcome = picker.outcome(scenario);
    for instance in picker.subject.histories(&outcome).into_iter().flat_map(|history| &history.instances) {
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

/// `keep_firing_for` is Prometheus's own, so its test has only cases that promtool knows.
pub fn offer_lingering(picker: &mut Picker<'_>, ends: &Ends<'_>, keep_firing_for: Duration) {
    let window = ends.windows.last().copied().unwrap_or_default();
    let length = picker.lab.step_from(window + keep_firing_for) + picker.lab.step.times(3);
    for calm in ends.calms {
        picker.offer(Offer::optional(format!("keeps firing for {keep_firing_for}"), ends.firing.then(calm, length)));
    }
}
