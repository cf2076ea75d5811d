//! A queue as a fluid: work arrives and is served at steady rates, first in, first out. Amounts are attempts.

use super::exact::{Exact, excess, whole};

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
pub struct TimedPhase {
    pub phase: Phase,
    pub length: Exact,
}

#[derive(Clone, Debug)]
pub struct Queue {
    pub backlog: Exact,
    pub phases: Vec<TimedPhase>,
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
    /// The time to drain the queue, from the start of the last phase. `None` without spare capacity.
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

    fn at_start(&self) -> Tally {
        Tally { arrived: self.backlog.clone(), queued: self.backlog.clone(), ..Tally::default() }
    }

    fn advance(&self, tally: &mut Tally, phase: &Phase, seconds: &Exact) {
        let timely = self.timely(phase);
        if let Some(timely) = &timely {
            let expired = excess(&tally.queued, timely);
            tally.queued -= &expired;
            tally.failed += expired;
        }

        let arrived = &phase.arrivals * seconds;
        tally.queued += &arrived;
        tally.arrived += arrived;

        let is_hopeless = self.deadline.as_ref().is_some_and(|deadline| *deadline < phase.latency);
        if !is_hopeless {
            let served = (&phase.capacity * seconds).min(tally.queued.clone());
            tally.queued -= &served;
            tally.useful += served;
        }

        if let Some(limit) = self.limit(phase) {
            let overflow = excess(&tally.queued, &limit);
            tally.queued -= &overflow;
            if timely == Some(limit) {
                tally.failed += overflow;
            } else {
                tally.refused += overflow;
            }
        }
    }

    pub fn after(&self, seconds: &Exact) -> Tally {
        let mut tally = self.at_start();
        let mut left = seconds.clone();
        for TimedPhase { phase, length } in &self.phases {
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
        let mut tally = self.at_start();
        let mut peak = self.backlog.clone();
        let mut elapsed = whole(0);
        for TimedPhase { phase, length } in &self.phases {
            self.advance(&mut tally, phase, length);
            peak = peak.max(tally.queued.clone());
            elapsed += length;
        }
        // This drops what is too late under the last phase.
        self.advance(&mut tally, &self.last, &whole(0));

        let spare = &self.last.capacity - &self.last.arrivals;
        if spare > whole(0) {
            let drain = tally.queued / spare;
            return Episode { peak_backlog: Some(peak), length: elapsed + &drain, drain: Some(drain) };
        }
        let is_growing = spare < whole(0);
        let peak_backlog = if is_growing { self.limit(&self.last).map(|limit| limit.max(peak)) } else { Some(peak) };
        Episode { peak_backlog, drain: None, length: elapsed + whole(UNDRAINED_SECONDS) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Phase, Queue, Tally, TimedPhase, whole};

    fn timed_phase() -> impl Strategy<Value = TimedPhase> {
        (0..200_u64, 1..200_u64, 0..30_u64, 1..90_u64).prop_map(|(arrivals, capacity, tenths, length)| TimedPhase {
            phase: Phase { arrivals: whole(arrivals), capacity: whole(capacity), latency: whole(tenths) / whole(10) },
            length: whole(length),
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn arrivals_equal_useful_failed_refused_and_queued(
            phases in prop::collection::vec(timed_phase(), 0..4),
            last in timed_phase(),
            backlog in 0..500_u64,
            seconds in 0..400_u64,
            deadline in prop::option::of(1..40_u64),
            room in prop::option::of(0..3000_u64),
        ) {
            let queue = Queue {
                backlog: whole(backlog),
                phases,
                last: last.phase,
                deadline: deadline.map(|sevenths| whole(sevenths) / whole(7)),
                max_queue: room.map(|room| whole(backlog + room)),
            };
            let Tally { arrived, useful, failed, refused, queued } = queue.after(&whole(seconds));
            let episode = queue.episode();
            prop_assert!([&useful, &failed, &refused, &queued].iter().all(|amount| **amount >= whole(0)));
            prop_assert!(episode.peak_backlog.is_none_or(|peak| queued <= peak));
            prop_assert!(episode.drain.is_none() || queue.after(&episode.length).queued == whole(0));
            prop_assert_eq!(arrived, useful + failed + refused + queued);
        }
    }
}
