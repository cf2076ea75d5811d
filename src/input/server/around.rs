//! Range queries that look only around some moments.

use rustc_hash::FxHashMap;

use super::request::Calls;
use super::slice::Slice;
use crate::base::diagnostic::InputError;
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::period::{Period, merged};
use crate::base::time::{Duration, Grid, Timestamp};

/// A request costs about as much as so many steps.
const STEPS_PER_REQUEST: usize = 100;
const MOST_REQUESTS: usize = 40;

/// A query about the series of one metric.
pub struct Question {
    pub query: String,
    pub metric: String,
    pub step: Duration,
    /// When the result is of interest. It may come for other times too.
    pub periods: Vec<Period>,
}

/// For each series, with its metric's name, the results in order of time.
pub type Answer = FxHashMap<Labels, Vec<(Timestamp, f64)>>;

pub fn ask(calls: &mut Calls<'_>, questions: &[Question]) -> Result<Vec<Answer>, InputError> {
    let lookback = calls.request.options.settings.lookback;
    let mut slices = Vec::new();
    let mut askers = Vec::new();
    for (place, question) in questions.iter().enumerate() {
        let mut apart = question.step.times(STEPS_PER_REQUEST);
        let mut periods = merged(question.periods.clone(), apart);
        while periods.len() > MOST_REQUESTS {
            apart = apart.times(2);
            periods = merged(periods, apart);
        }
        for Period { from, to } in periods {
            slices.push(Slice::at_steps(&question.query, Grid::spanning(from, to, question.step), lookback));
            askers.push(place);
        }
    }
    let mut answers = vec![Answer::default(); questions.len()];
    calls.run(&slices, |received| {
        let place = askers[received.slice];
        let results =
            answers[place].entry(received.labels.with([(METRIC_NAME, &questions[place].metric)])).or_default();
        results.extend(received.samples.floats);
        results.extend(received.samples.histograms.iter().map(|(time, _)| (*time, f64::NAN)));
    })?;
    for results in answers.iter_mut().flat_map(Answer::values_mut) {
        results.sort_by_key(|(time, _)| *time);
    }
    Ok(answers)
}
