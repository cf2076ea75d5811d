//! Firings that began before their windows had seen enough to mean what they say.

use super::prepared::Prepared;
use super::report::AlertSummary;
use super::windows::{Recordings, reaches};
use crate::base::labels::ALERT_NAME;
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::base::verdict::Verdict;
use crate::input::series::Unsettled;
use crate::model::analysis::conditions;
use crate::run::engine::{AlertKind, Doubt, History, InstanceHistory, Transition};

/// A window is barely filled if it has data for less than `1 / PARTS` of its length.
const PARTS: usize = 4;

pub fn mark_doubtful(replay: &Prepared<'_>, history: &mut History) {
    // A server's windows were filled from its own history.
    let is_raw = replay.series.server_results.is_none();
    if !is_raw || history.kind != AlertKind::Own || !history.transitions.iter().any(Transition::begins_firing) {
        return;
    }
    let expr = replay.running.rules.rule(history.rule).expr.as_written(replay.engine.counting);
    // Reaches are ordered by their longest window.
    let longest = |condition| {
        reaches(&replay.running, replay.engine.counting, condition, Recordings::ThoseThatRan)
            .pop_last()
            .unwrap_or_default()
    };
    let windows: Vec<_> = conditions(&expr).into_iter().map(longest).collect();
    for transition in history.transitions.iter_mut().filter(|transition| transition.begins_firing()) {
        let holding = transition.conditions.iter().filter(|condition| condition.verdict == Verdict::True);
        let Some(reach) = holding.filter_map(|condition| windows.get(condition.place)).max() else { continue };
        let (window, end) = (reach.longest_window, transition.time - reach.offset);
        let labels = transition.labels.with([(ALERT_NAME, &history.name)]);
        let Ok(place) = history.instances.binary_search_by(|it| it.labels.cmp(&labels)) else { continue };
        let filled = time_with_data(replay.start, &history.instances[place], Period { from: end - window, to: end });
        if filled.times(PARTS) < window {
            transition.doubtful = Some(Doubt { window, filled });
        }
    }
}

/// Marks the instances whose state at the start, or whose notifications, depend on more history than was fetched.
pub fn mark_unsettled(replay: &Prepared<'_>, alert: &mut AlertSummary) {
    for labels in unsettled(replay).map(Unsettled::labels) {
        if labels.value(ALERT_NAME) == alert.alert {
            let labels = labels.without(ALERT_NAME);
            for instance in alert.instances.iter_mut().filter(|instance| instance.labels == labels) {
                instance.doubtful = true;
            }
        }
    }
}

/// Those that bear on this replay.
pub fn unsettled<'a>(replay: &'a Prepared<'_>) -> impl Iterator<Item = &'a Unsettled> {
    let all = replay.series.fetch.iter().flat_map(|fetch| &fetch.unsettled);
    all.filter(|unsettled| match unsettled {
        Unsettled::State(labels) => replay.scope.includes(labels.value(ALERT_NAME)) && replay.filter.selects(labels),
        Unsettled::Timers(_) => replay.alertmanager.is_some(),
    })
}

/// How much of `window` has data. The selector with the most data counts, since an error series begins only with the
/// first error. An alert on absence has no selector, so all the time since `start` counts.
fn time_with_data(start: Timestamp, instance: &InstanceHistory, window: Period) -> Duration {
    let present = instance.feeds.iter().map(|feed| feed.arrivals.time_present(window)).max();
    present.unwrap_or(window.to - start.clamp(window.from, window.to))
}
