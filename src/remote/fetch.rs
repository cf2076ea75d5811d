//! Fetches in slices, several at once, halving any that the server finds too large. Any failure fails the whole.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::Server;
use super::client::Refusal;
use super::needs::Needs;
use crate::diagnostic::InputError;
use crate::promql::Selector;
use crate::replay::ReplayOptions;
use crate::rules::RuleSet;
use crate::series::{ApiAnswer, Builder, ReadOptions, SeriesSet};
use crate::time::{Duration, Timestamp};

const SLICE: Duration = Duration::hours(6);
const SHORTEST_SLICE: Duration = Duration(10_000);
const CONCURRENT_CALLS: usize = 4;
const MAX_SLICES: usize = 1_000_000;

pub struct Request<'a> {
    pub server: &'a Server,
    pub from: Timestamp,
    pub to: Timestamp,
    pub options: &'a ReplayOptions,
    pub progress: &'a (dyn Fn(f64) + Sync),
}

/// One call's worth of a query: the times in `(after, through]`.
#[derive(Clone, Copy)]
pub(super) struct Slice<'a> {
    pub query: &'a str,
    pub after: Timestamp,
    pub through: Timestamp,
    /// Of a range query. Without it, `query` is a selector whose raw samples are wanted.
    pub step: Option<Duration>,
}

impl Slice<'_> {
    pub fn split(self, len: Duration) -> impl Iterator<Item = Self> {
        let starts = std::iter::successors(Some(self.after), move |start| Some(*start + len))
            .take_while(move |start| *start < self.through);
        starts.take(MAX_SLICES + 1).map(move |after| Self { after, through: (after + len).min(self.through), ..self })
    }

    fn get(self, server: &Server) -> Result<Vec<ApiAnswer>, InputError> {
        let (len, seconds) = (self.through - self.after, |time: Timestamp| time.seconds().to_string());
        let answer = match self.step {
            None => {
                server.call("query", &[("query", format!("{}[{len}]", self.query)), ("time", seconds(self.through))])
            }
            Some(step) => {
                let times = [
                    ("start", seconds(self.after + step)),
                    ("end", seconds(self.through)),
                    ("step", step.seconds().to_string()),
                ];
                // Without `nocache`, VictoriaMetrics moves the steps.
                server.call(
                    "query_range",
                    &[&times[..], &[("query", self.query.to_owned()), ("nocache", "1".to_owned())]].concat(),
                )
            }
        };
        let unit = self.step.unwrap_or(SHORTEST_SLICE);
        match answer {
            Ok(answer) => Ok(vec![answer]),
            Err(Refusal::TooLarge(_)) if len > unit => {
                let halves = self.split(unit.times((len.0 as usize).div_ceil(unit.0 as usize).div_ceil(2)));
                Ok(halves.map(|half| half.get(server)).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
            }
            Err(Refusal::TooLarge(why) | Refusal::Passing(why, _) | Refusal::Final(why)) => {
                Err(InputError::new(format!(
                    "cannot fetch {} from {} for {} to {}: {why}",
                    self.query,
                    server.name(),
                    self.after,
                    self.through
                )))
            }
        }
    }
}

impl Request<'_> {
    /// Gives `take` the answers to each slice, in order.
    pub(super) fn run(
        &self,
        slices: &[Slice<'_>],
        builder: &mut Builder,
        mut take: impl FnMut(usize, ApiAnswer, &mut Builder),
    ) -> Result<(), InputError> {
        if slices.len() > MAX_SLICES {
            return Err(InputError::new(format!("this span needs more than the limit of {MAX_SLICES} requests")));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(CONCURRENT_CALLS).build().map_err(InputError::new)?;
        let (done, mut warnings) = (AtomicUsize::new(0), BTreeSet::new());
        let get = |slice: &Slice<'_>| {
            slice
                .get(self.server)
                .inspect(|_| (self.progress)((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / slices.len() as f64))
        };
        const WAVE: usize = 4 * CONCURRENT_CALLS;
        for (wave, some) in slices.chunks(WAVE).enumerate() {
            let answers: Vec<_> = pool.install(|| some.par_iter().map(get).collect::<Result<_, _>>())?;
            for (index, mut answer) in
                answers.into_iter().enumerate().flat_map(|(index, all)| all.into_iter().map(move |it| (index, it)))
            {
                warnings.extend(std::mem::take(&mut answer.warnings));
                take(wave * WAVE + index, answer, builder);
            }
        }
        builder.notes.extend(warnings.iter().map(|warning| {
            format!("The server warned, so its data may be incomplete: {}", self.server.redacted(warning))
        }));
        Ok(())
    }

    pub(super) fn nothing_found(&self) -> InputError {
        InputError::new(format!(
            "{} has no samples for these rules from {} to {}",
            self.server.name(),
            self.from,
            self.to
        ))
    }
}

/// The raw samples that the alerts and SLOs of `rule_sets` read.
pub fn fetch(request: &Request<'_>, rule_sets: &[&RuleSet], reading: &ReadOptions) -> Result<SeriesSet, InputError> {
    let needs: Vec<_> = rule_sets.iter().map(|rules| Needs::of(rules, request)).collect();
    let history = needs.iter().map(|needs| needs.history(request.options.lookback)).max().unwrap_or_default();
    let slos = rule_sets
        .iter()
        .flat_map(|rules| &rules.files)
        .flat_map(|file| file.slos.iter())
        .filter(|_| request.options.alert.is_none());
    let mut wanted: Vec<&Selector> = Vec::new();
    for selector in needs.iter().flat_map(Needs::selectors).chain(slos.flat_map(|slo| [&slo.eligible, &slo.counted])) {
        if !wanted.iter().any(|wider| selector.narrows(wider)) {
            wanted.retain(|narrower| !narrower.narrows(selector));
            wanted.push(selector);
        }
    }
    let queries: Vec<_> = wanted.iter().map(ToString::to_string).collect();
    let slices: Vec<_> = queries
        .iter()
        .flat_map(|query| Slice { query, after: request.from - history, through: request.to, step: None }.split(SLICE))
        .collect();

    let mut builder = Builder::default();
    let origin = builder.start_file(request.server.name(), None);
    request.run(&slices, &mut builder, |_, answer, builder| {
        for (labels, samples) in answer.series {
            let id = builder.series(labels);
            samples.into_iter().for_each(|(time, value)| builder.column(id).push(time, value, origin));
        }
    })?;
    let mut series = SeriesSet::build(builder, reading)?;
    // Unlike a file, the server is known to have nothing after its last sample.
    series.span = Some((series.span.ok_or_else(|| request.nothing_found())?.0, request.to));
    Ok(series)
}
