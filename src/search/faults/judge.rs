//! Compares a disturbed run with the undisturbed one.

use std::collections::BTreeMap;

use super::outcome::DrillOutcome;
use super::run::Run;
use crate::base::labels::Labels;
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Timestamp};
use crate::run::fault::as_predecessor;

pub struct Judge {
    /// What fires only before this, while windows are filling, does not count.
    pub from: Timestamp,
    /// When the trouble begins. `Timestamp::MAX` if it never does.
    pub onset: Timestamp,
    /// How much later than undisturbed an alert may fire.
    pub tolerance: Duration,
    /// A break in a firing that lies within this is none: the server was down, or was still restoring its alerts.
    pub excused: Option<Period>,
}

#[derive(Clone)]
pub struct Verdict {
    pub outcome: DrillOutcome,
    /// An evaluation at which the harm shows.
    pub time: Timestamp,
    /// The instance that is harmed, as it is when undisturbed.
    pub instance: Labels,
}

impl Verdict {
    pub fn holds() -> Self {
        Self { outcome: DrillOutcome::Holds, time: Timestamp::MAX, instance: Labels::default() }
    }
}

/// The firings for each subject. A target's successor is the same subject as that target.
type Firings = BTreeMap<Labels, Vec<Period>>;

impl Judge {
    fn by_subject(&self, run: &Run) -> Firings {
        let mut all = Firings::new();
        for (labels, firings) in &run.firings {
            let mut joined: Vec<Period> = Vec::new();
            for firing in
                merged(firings.clone(), Duration::MILLISECOND).into_iter().filter(|firing| firing.to > self.from)
            {
                match joined.last_mut() {
                    Some(last) if self.excused.is_some_and(|it| it.from <= last.to && firing.from <= it.to) => {
                        last.to = firing.to
                    }
                    Some(_) | None => joined.push(firing),
                }
            }
            if !joined.is_empty() {
                all.entry(as_predecessor(labels)).or_default().extend(joined);
            }
        }
        all
    }

    /// Every harm that was done, the gravest first.
    pub fn harms(&self, undisturbed: &Run, disturbed: &Run) -> Vec<Verdict> {
        let mut harms = Vec::new();
        let mut add =
            |outcome, time, instance: &Labels| harms.push(Verdict { outcome, time, instance: instance.clone() });
        if let Some(failure) = &disturbed.failure {
            add(DrillOutcome::Fails, failure.time, &Labels::default());
        }
        let (expected, actual) = (self.by_subject(undisturbed), self.by_subject(disturbed));
        // The alert may go on under other labels, as `x == 0 or absent(x)` does.
        let mut stand_ins = Vec::new();
        for (labels, firings) in &actual {
            if let Some(early) = firings.iter().find(|firing| firing.from < self.onset) {
                add(DrillOutcome::FiresFalsely, early.from.max(self.from), labels);
            } else if !expected.contains_key(labels) {
                add(DrillOutcome::FiresAgain, firings[0].from, labels);
                stand_ins.extend(firings);
            }
        }
        for (labels, wanted) in &expected {
            let own: Vec<_> =
                actual.get(labels).into_iter().flatten().filter(|it| it.to > self.onset).copied().collect();
            let covered = merged([&own[..], &stand_ins].concat(), Duration::MILLISECOND);
            let Some(first) = covered.first() else {
                add(DrillOutcome::Misses, wanted[0].from, labels);
                continue;
            };
            // A trouble that passes by itself may end a little sooner.
            let since_it_fired = |it: &Period| it.overlap(Period { from: first.from, to: it.to - self.tolerance });
            if let Some(gap) = wanted.iter().filter_map(since_it_fired).flat_map(|it| it.without(&covered)).next() {
                let after_outage = self.excused.filter(|it| it.contains(gap.from)).map(|it| it.to);
                add(DrillOutcome::ResolvesFalsely, after_outage.unwrap_or(gap.from), labels);
            }
            if own.len() > wanted.len()
                && let Some(latest) = own.iter().max()
            {
                add(DrillOutcome::FiresAgain, latest.from, labels);
            }
            if first.from > wanted[0].from + self.tolerance {
                add(DrillOutcome::Delayed, first.from - disturbed.steps.step, labels);
            }
        }
        harms.sort_by_key(|harm| harm.outcome);
        harms
    }
}
