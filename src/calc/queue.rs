//! A queue as a fluid: work arrives and is served at steady rates, first in, first out. Amounts are attempts.

use super::{Exact, excess, whole};

/// How long an episode is followed into a last phase that never drains.
pub const UNDRAINED_SECONDS: u64 = 600;

#[derive(Clone, Debug)]
pub struct Phase {
    pub arrivals: Exact,
    pub capacity: Exact,
    /// How long an attempt takes once it has left the queue.
    pub latency: Exact,
}

#[derive(Clone, Debug)]
pub struct Queue {
    pub backlog: Exact,
    /// Each with its length.
    pub phases: Vec<(Phase, Exact)>,
    /// Runs until the queue is empty.
    pub last: Phase,
    pub deadline: Option<Exact>,
    pub max_queue: Option<Exact>,
}

/// Running totals. The first backlog counts as arrived.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub arrived: Exact,
    pub useful: Exact,
    pub failed: Exact,
    pub refused: Exact,
    pub queued: Exact,
}

pub struct Episode {
    /// `None` if the queue grows without end.
    pub peak_backlog: Option<Exact>,
    /// From the start of the last phase; `None` without spare capacity.
    pub drain: Option<Exact>,
    pub length: Exact,
}

impl Queue {
    /// The longest queue whose last member still finishes in time.
    fn timely(&self, phase: &Phase) -> Option<Exact> {
        self.deadline.as_ref().map(|deadline| excess(deadline, &phase.latency) * &phase.capacity)
    }

    fn limit(&self, phase: &Phase) -> Option<Exact> {
        self.timely(phase).into_iter().chain(self.max_queue.clone()).min()
    }

    fn advance(&self, tally: &mut Tally, phase: &Phase, seconds: &Exact) {
        let (timely, limit, arrived) = (self.timely(phase), self.limit(phase), &phase.arrivals * seconds);
        let expired = timely.as_ref().map(|timely| excess(&tally.queued, timely)).unwrap_or_default();
        let offered = &tally.queued - &expired + &arrived;
        let is_hopeless = self.deadline.as_ref().is_some_and(|deadline| *deadline < phase.latency);
        let served = if is_hopeless { whole(0) } else { (&phase.capacity * seconds).min(offered.clone()) };
        let overflow = limit.as_ref().map(|limit| excess(&(&offered - &served), limit)).unwrap_or_default();
        tally.queued = offered - &served - &overflow;
        *if limit == timely { &mut tally.failed } else { &mut tally.refused } += overflow;
        tally.failed += expired;
        tally.useful += served;
        tally.arrived += arrived;
    }

    pub fn after(&self, seconds: &Exact) -> Tally {
        let mut tally = Tally { arrived: self.backlog.clone(), queued: self.backlog.clone(), ..Tally::default() };
        let mut left = seconds.clone();
        for (phase, length) in &self.phases {
            self.advance(&mut tally, phase, length.min(&left));
            left -= length;
            if left < whole(0) {
                return tally;
            }
        }
        self.advance(&mut tally, &self.last, &left);
        tally
    }

    pub fn episode(&self) -> Episode {
        let (mut tally, mut peak) = (Tally { queued: self.backlog.clone(), ..Tally::default() }, self.backlog.clone());
        for (phase, length) in &self.phases {
            self.advance(&mut tally, phase, length);
            peak = peak.max(tally.queued.clone());
        }
        self.advance(&mut tally, &self.last, &whole(0));
        let spare = &self.last.capacity - &self.last.arrivals;
        let drain = (spare > whole(0)).then(|| &tally.queued / &spare);
        let peak_backlog =
            if spare < whole(0) { self.limit(&self.last).map(|limit| limit.max(peak)) } else { Some(peak) };
        let length = self.phases.iter().map(|(_, length)| length).sum::<Exact>()
            + drain.clone().unwrap_or(whole(UNDRAINED_SECONDS));
        Episode { peak_backlog, drain, length }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn arrivals_equal_useful_failed_refused_and_queued(
            phases in prop::collection::vec((0..200_u64, 1..200_u64, 0..30_u64, 1..90_u64), 1..5),
            (backlog, seconds) in (0..500_u64, 0..400_u64),
            deadline in prop::option::of(1..40_u64),
            room in prop::option::of(0..3000_u64),
        ) {
            let phase = |(arrivals, capacity, tenths, length)| (Phase { arrivals: whole(arrivals), capacity: whole(capacity), latency: whole(tenths) / whole(10) }, whole(length));
            let mut phases: Vec<_> = phases.into_iter().map(phase).collect();
            let last = phases.pop().unwrap().0;
            let queue = Queue { backlog: whole(backlog), phases, last, deadline: deadline.map(|it| whole(it) / whole(7)), max_queue: room.map(|room| whole(backlog + room)) };
            let (Tally { arrived, useful, failed, refused, queued }, episode) = (queue.after(&whole(seconds)), queue.episode());
            prop_assert!([&useful, &failed, &refused, &queued].iter().all(|amount| **amount >= whole(0)));
            prop_assert!(episode.peak_backlog.is_none_or(|peak| queued <= peak));
            prop_assert!(episode.drain.is_none() || queue.after(&episode.length).queued == whole(0));
            prop_assert_eq!(arrived, useful + failed + refused + queued);
        }
    }
}
