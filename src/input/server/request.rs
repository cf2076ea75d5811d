//! Fetches slices, several at once. Any failure fails the whole.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::client::Client;
use super::slice::{MAX_SLICES, Slice};
use crate::base::diagnostic::InputError;
use crate::base::labels::{Labels, Matcher};
use crate::base::progress::Meter;
use crate::base::time::Timestamp;
use crate::base::zone::Zone;
use crate::model::series::ReadSamples;
use crate::model::server::ServerFacts;
use crate::run::engine::{Options, Scope};

const CONCURRENT_CALLS: usize = 4;
/// How many answers are in memory at once.
const SLICES_PER_WAVE: usize = 4 * CONCURRENT_CALLS;

/// A replay or a query that wants its series from a server.
pub struct Request<'a> {
    pub server: &'a Client,
    pub from: Timestamp,
    pub to: Timestamp,
    /// The time by which windows must be full and `for` must have run. It is `from`, or earlier.
    pub warm_by: Timestamp,
    pub purpose: Purpose,
    /// Only the instances that these select are wanted.
    pub matchers: &'a [Matcher],
    pub facts: &'a ServerFacts,
    pub options: Options<'a>,
    pub scope: Scope,
    /// Of the times in warnings.
    pub zone: Zone,
    pub meter: &'a dyn Meter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Report,
    /// The series only tell whether the report needs more history.
    LookingBack,
}

/// Part of one series.
pub struct Received {
    /// The place of the slice that asked for it.
    pub slice: usize,
    pub labels: Labels,
    pub samples: ReadSamples,
}

/// The calls made for one request.
pub struct Calls<'a> {
    pub request: &'a Request<'a>,
    pool: rayon::ThreadPool,
    warnings: BTreeSet<String>,
}

impl<'a> Calls<'a> {
    pub fn new(request: &'a Request<'a>) -> Result<Self, InputError> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(CONCURRENT_CALLS).build().map_err(InputError::new)?;
        Ok(Self { request, pool, warnings: BTreeSet::new() })
    }

    /// Gives `take` what each slice holds, in order of slice and then of time.
    pub fn run(&mut self, slices: &[Slice<'_>], mut take: impl FnMut(Received)) -> Result<(), InputError> {
        let mut parts = Vec::new();
        for (place, slice) in slices.iter().enumerate() {
            parts.extend(slice.in_parts().into_iter().map(|part| (place, part)));
            if parts.len() > MAX_SLICES {
                return Err(InputError::new(format!("this span needs more than the limit of {MAX_SLICES} requests")));
            }
        }
        let Request { server, meter, .. } = self.request;
        let done = AtomicUsize::new(0);
        let get = |&(place, part): &(usize, Slice<'_>)| {
            let answers = part.get(server)?;
            meter.share((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / parts.len() as f64);
            Ok((place, answers))
        };
        for wave in parts.chunks(SLICES_PER_WAVE) {
            let answered: Result<Vec<_>, InputError> = self.pool.install(|| wave.par_iter().map(get).collect());
            for (slice, answers) in answered? {
                for answer in answers {
                    self.warnings.extend(answer.warnings);
                    for (labels, samples) in answer.series {
                        take(Received { slice, labels, samples });
                    }
                }
            }
        }
        Ok(())
    }

    /// Does `work` for each item, several at once.
    pub fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let done = AtomicUsize::new(0);
        let meter = self.request.meter;
        let counted = |item| {
            let result = work(item);
            meter.share((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / items.len() as f64);
            result
        };
        self.pool.install(|| items.par_iter().with_max_len(1).map(counted).collect())
    }

    /// One for each of the server's warnings so far.
    pub fn warnings(&self) -> Vec<String> {
        let redacted = self.warnings.iter().map(|warning| self.request.server.redacted(warning));
        redacted.map(|warning| format!("The server warned, so its data may be incomplete: {warning}")).collect()
    }
}
