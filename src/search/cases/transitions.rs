//! Scenarios in which a problem begins or ends. How long the rule takes to notice shows the length of its windows.

use std::collections::BTreeSet;

use super::collector::{Candidate, TestCollector};
use super::scenario::Scenario;
use super::test::TestSubject;
use crate::base::time::Duration;

const SHORT_LEAD_IN: Duration = Duration::minutes(10);

/// The scenarios that transitions are made of.
pub struct BaseScenarios<'a> {
    pub firing: &'a Scenario,
    /// Scenarios in which the rule does not fire. Those that are far from firing come first.
    pub non_firing: &'a [Scenario],
    /// The windows of all the selectors that the rule reads, ascending.
    pub windows: Vec<Duration>,
    /// The windows that are written in the rule, also in other `or` arms than the one that fires.
    pub windows_of_any_arm: BTreeSet<Duration>,
    pub pending_for: Duration,
}

pub fn offer(collector: &mut TestCollector<'_>, base: &BaseScenarios<'_>) {
    let env = collector.env;
    let (begins, ceases) = match collector.subject {
        TestSubject::Alert { .. } | TestSubject::Pending { .. } => ("as the problem begins", "as the problem ends"),
        TestSubject::Recorded(_) => ("as its input rises", "as its input falls"),
    };
    let longest = base.windows.last().copied().unwrap_or_default();
    for window in base.windows.iter().map(|window| env.step_from(*window)) {
        let to_notice = window + env.step.times(3);
        let mut lead_in_lengths = vec![window.min(SHORT_LEAD_IN), window, longest];
        lead_in_lengths.dedup();
        for non_firing in base.non_firing {
            for length in lead_in_lengths.iter().map(|length| env.step_from(*length)) {
                if env.can_afford(length + to_notice) {
                    collector.offer(Candidate::optional(
                        begins,
                        non_firing.until(length).then(base.firing, to_notice + base.pending_for),
                    ));
                }
            }
            if env.can_afford(base.firing.end - base.pending_for + to_notice) {
                collector.offer(Candidate::optional(ceases, base.firing.then(non_firing, to_notice)));
            }
        }
    }
    if let Some(of_any_arm) = base.windows_of_any_arm.last().filter(|window| **window > longest) {
        offer_after_long_calm(collector, base, env.step_from(*of_any_arm), [begins, ceases]);
    }
}

/// A slower arm fires on the same series as this one, and hides its mutants, unless a long calm holds it back.
fn offer_after_long_calm(
    collector: &mut TestCollector<'_>,
    base: &BaseScenarios<'_>,
    lead_in: Duration,
    [begins, ceases]: [&str; 2],
) {
    let env = collector.env;
    let (Some(calm), Some(longest)) = (base.non_firing.first(), base.windows.last()) else { return };
    let to_notice = env.step_from(*longest) + env.step.times(3);
    if !env.can_afford(lead_in + to_notice.times(2)) {
        return;
    }
    let trouble = calm.until(lead_in).then(base.firing, to_notice + base.pending_for);
    collector.offer(Candidate::optional(format!("{begins} after a long calm"), trouble.clone()));
    for non_firing in base.non_firing {
        collector
            .offer(Candidate::optional(format!("{ceases} after a long calm"), trouble.then(non_firing, to_notice)));
    }
}
