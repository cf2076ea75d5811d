//! Firings that began before their windows had seen enough to mean what they say.

use super::prepared::Prepared;
use super::windows::Recordings;
use crate::base::labels::ALERT_NAME;
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::base::verdict::Verdict;
use crate::model::analysis::conditions;
use crate::model::series::Content;
use crate::run::engine::{AlertKind, Doubt, History, InstanceHistory, Transition};

/// A window with data for less than one part in so many is barely filled.
const PARTS: usize = 4;

impl Prepared<'_> {
    pub(super) fn mark_doubtful(&self, history: &mut History) {
        // A server's windows were filled from its own history.
        let is_raw = matches!(self.series.content, Content::RawSamples);
        if !is_raw || history.kind != AlertKind::Own || !history.transitions.iter().any(Transition::begins_firing) {
            return;
        }
        let expr = self.roster.rules.rule(history.rule).expr.as_written(self.engine.counting);
        let windows: Vec<_> =
            conditions(&expr).into_iter().map(|it| self.longest_window(it, Recordings::ThoseThatRan)).collect();
        for transition in history.transitions.iter_mut().filter(|transition| transition.begins_firing()) {
            let holding = transition.conditions.iter().filter(|condition| condition.verdict == Verdict::True);
            let Some(&window) = holding.filter_map(|condition| windows.get(condition.place)).max() else { continue };
            let labels = transition.labels.with([(ALERT_NAME, &history.name)]);
            let Ok(place) = history.instances.binary_search_by(|it| it.labels.cmp(&labels)) else { continue };
            let filled =
                self.filled(&history.instances[place], Period { from: transition.time - window, to: transition.time });
            if filled.times(PARTS) < window {
                transition.doubtful = Some(Doubt { window, filled });
            }
        }
    }

    /// By the selector that has most, since an error series begins only with the first error. What is about absence has
    /// no selector to go by, and its window is as full as the replay is long.
    fn filled(&self, instance: &InstanceHistory, window: Period) -> Duration {
        let present = instance.feeds.iter().map(|feed| feed.arrivals.time_present(window)).max();
        present.unwrap_or(window.to - self.start.max(window.from))
    }
}
