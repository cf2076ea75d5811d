//! Scenarios in which a problem begins or ends. How long the rule takes to notice shows the length of its windows.

use super::picker::{Offer, Picker};
use super::scenario::Scenario;
use super::test::Subject;
use crate::base::time::Duration;

const SHORT_CALM: Duration = Duration::minutes(10);

/// The scenarios that transitions are made of.
pub struct Ends<'a> {
    pub firing: &'a Scenario,
    /// Those that are far short of firing come first.
    pub calms: &'a [Scenario],
    /// Of all that the rule reads, ascending.
    pub windows: Vec<Duration>,
    pub pending_for: Duration,
}

pub fn offer(picker: &mut Picker<'_>, ends: &Ends<'_>) {
    let lab = picker.lab;
    let (begins, ceases) = match picker.subject {
        Subject::Alert { .. } | Subject::Pending { .. } => ("as the problem begins", "as the problem ends"),
        Subject::Recorded(_) => ("as its input rises", "as its input falls"),
    };
    let longest = ends.windows.last().copied().unwrap_or_default();
    for window in ends.windows.iter().map(|window| lab.step_from(*window)) {
        let to_notice = window + lab.step.times(3);
        let mut calm_lengths = vec![window.min(SHORT_CALM), window, longest];
        calm_lengths.dedup();
        for calm in ends.calms {
            for length in calm_lengths.iter().map(|length| lab.step_from(*length)) {
                if lab.can_afford(length + to_notice) {
                    picker.offer(Offer::optional(
                        begins,
                        calm.until(length).then(ends.firing, to_notice + ends.pending_for),
                    ));
                }
            }
            if lab.can_afford(ends.firing.end - ends.pending_for + to_notice) {
                picker.offer(Offer::optional(ceases, ends.firing.then(calm, to_notice)));
            }
        }
    }
}
