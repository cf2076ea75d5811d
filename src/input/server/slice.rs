//! One call's worth of a query, halved for as long as the server finds it too large or too slow.

use super::client::Client;
use super::refusal::Refusal;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::time::{Duration, Grid, Timestamp};
use crate::input::series::ApiAnswer;

pub const MAX_SLICES: usize = 1_000_000;
const USUAL_LENGTH: Duration = Duration::hours(6);
const SHORTEST_LENGTH: Duration = Duration(10_000);
/// Each halving of a slow query costs a whole timeout.
const SHORTEST_SLOW_LENGTH: Duration = Duration::minutes(10);
/// Prometheus refuses more than 11,000.
const POINTS_PER_CALL: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Ask {
    /// The query is a selector, and its raw samples are wanted.
    Samples,
    /// The query is a selector, and one value of each series that has samples is enough.
    LastValues,
    /// The query's result at steps this far apart.
    Steps { step: Duration, lookback: Duration },
}

/// It covers the times in `(after, through]`.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    pub query: &'a str,
    pub ask: Ask,
    pub after: Timestamp,
    pub through: Timestamp,
}

impl<'a> Slice<'a> {
    pub fn at_steps(query: &'a str, steps: Grid, lookback: Duration) -> Self {
        let after = steps.start - steps.step;
        Self {
            query,
            ask: Ask::Steps { step: steps.step, lookback },
            after,
            through: after + steps.step.times(steps.len),
        }
    }

    pub fn each(queries: &'a [String], ask: Ask, after: Timestamp, through: Timestamp) -> Vec<Self> {
        queries.iter().map(|query| Self { query, ask, after, through }).collect()
    }

    /// In parts that servers usually accept.
    pub fn in_parts(self) -> Vec<Self> {
        match self.ask {
            Ask::Samples | Ask::LastValues => self.split(USUAL_LENGTH),
            Ask::Steps { step, .. } => self.split(step.times(POINTS_PER_CALL)),
        }
    }

    fn split(self, len: Duration) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut after = self.after;
        while after < self.through && parts.len() <= MAX_SLICES {
            parts.push(Self { after, through: (after + len).min(self.through), ..self });
            after = after + len;
        }
        parts
    }

    pub fn get(self, server: &Client) -> Result<Vec<ApiAnswer>, InputError> {
        let mut answers = Vec::new();
        self.halving(server, &mut |slice| slice.call(server).map(|answer| answers.push(answer)))?;
        Ok(answers)
    }

    /// Calls `fetch` for the slice, or in order of time for parts of it that are small enough.
    pub fn halving(
        self,
        server: &Client,
        fetch: &mut dyn FnMut(Self) -> Result<(), Refusal>,
    ) -> Result<(), InputError> {
        let Err(refusal) = fetch(self) else { return Ok(()) };
        let len = self.through - self.after;
        let unit = match self.ask {
            Ask::Samples | Ask::LastValues => SHORTEST_LENGTH,
            Ask::Steps { step, .. } => step,
        };
        let (shortest, help) = match refusal {
            Refusal::TooLarge(_) => (unit, "select fewer series, or raise the server's limit"),
            Refusal::TooSlow(_) => (unit.max(SHORTEST_SLOW_LENGTH), "select fewer series, or allow a query more time"),
            Refusal::Passing(..) | Refusal::BadRequest(_) | Refusal::Final(_) => {
                return Err(self.failure(server, refusal.why()).into());
            }
        };
        if len <= shortest {
            let help = format!("no shorter span can be asked for: {help}");
            return Err(self.failure(server, refusal.why()).with_help(help).into());
        }
        for half in self.split(unit.times(len.steps_of(unit).div_ceil(2))) {
            half.halving(server, fetch)?;
        }
        Ok(())
    }

    fn failure(self, server: &Client, why: &str) -> Diagnostic {
        let Self { query, after, through, .. } = self;
        let server = server.name_and_route();
        Diagnostic::error(format!("cannot fetch {query} from {server} for {after} to {through}: {why}"))
    }

    fn call(self, server: &Client) -> Result<ApiAnswer, Refusal> {
        let window = format!("{}[{}]", self.query, self.through - self.after);
        let end = self.through.seconds().to_string();
        match self.ask {
            Ask::Samples => server.call("query", &[("query", window), ("time", end)]),
            Ask::LastValues => server.call("query", &[("query", format!("last_over_time({window})")), ("time", end)]),
            Ask::Steps { step, lookback } => {
                let parameters = [
                    ("query", self.query.to_owned()),
                    ("start", (self.after + step).seconds().to_string()),
                    ("end", end),
                    ("step", step.seconds().to_string()),
                    ("lookback_delta", lookback.seconds().to_string()),
                    // Without it, VictoriaMetrics moves the steps.
                    ("nocache", "1".to_owned()),
                ];
                server.call("query_range", &parameters)
            }
        }
    }
}
