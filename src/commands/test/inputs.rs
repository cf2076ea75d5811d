//! A test's series, and the times at which its rules run.

use super::file::GivenFault;
use super::file::{InputSeries, TestGroup};
use super::suite::Suite;
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::period::Period;
use crate::base::period::merged;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::commands::replay::ReplayOptions;
use crate::input::series::{ReadOptions, SeriesSet, Vocabulary};
use crate::model::series::notation::Notation;
use crate::model::series::{Histograms, Store};
use crate::model::server::ServerFacts;
use crate::run::engine::MAX_STEPS;
use crate::run::fault::{Counters, Fault, FaultKind};
use crate::syntax::promql::parse_labels;

const MAX_INPUT_SAMPLES: usize = 100_000_000;

pub struct Inputs {
    pub series: Store,
    pub steps: Grid,
    /// The time from the start to the last sample that the test gives, which may be later than the last one loaded.
    pub extent: Duration,
    /// When the server is down, in order.
    pub outages: Vec<Period>,
    pub replayed: Option<Replayed>,
}

/// What a test with `as_replayed` takes from its keys and from its series files.
pub struct Replayed {
    pub options: ReplayOptions,
    pub server: Option<ServerFacts>,
    pub span: Period,
}

impl Inputs {
    /// For evaluations through `until` from the start.
    pub fn read(
        suite: &Suite<'_>,
        test: &TestGroup,
        until: Duration,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, InputError> {
        let from_files = series_files(suite, test)?;
        warnings.extend(from_files.notes.iter().map(|note| Diagnostic::new(Level::Note, note)));
        let first_sample = from_files.span.map(|(first, _)| first);
        let start = test.start.or(first_sample).unwrap_or(Timestamp::EPOCH);
        let steps = Grid::spanning(start, start + until, suite.file.evaluation_interval);
        if steps.len > MAX_STEPS {
            let message = format!("this test needs more than the limit of {MAX_STEPS} evaluations");
            return Err(Diagnostic::error(message).at(test.location.clone()).into());
        }
        let of_files = from_files.span.map_or(Duration::ZERO, |(_, last)| last - start);
        let replayed = test.as_replayed.as_ref().map(|options| Replayed {
            options: ReplayOptions { external_labels: test.external.labels.clone(), ..options.clone() },
            server: from_files.server().cloned(),
            span: Period { from: start, to: start + until },
        });
        let mut series = from_files.store;
        // As replayed, groups run at times of their own, up to the last that the test asks about.
        let evaluated = Period { from: start, to: if replayed.is_some() { start + until } else { steps.last() } };
        let of_listed = add_input_series(test, evaluated, &mut series, warnings)?;
        let mut outages = if replayed.is_some() { from_files.outages } else { Vec::new() };
        outages.extend(add_faults(suite, test, evaluated, &mut series)?);
        let outages = merged(outages, Duration::MILLISECOND);
        Ok(Self { series: series.shareable(), steps, extent: of_files.max(of_listed), outages, replayed })
    }
}

/// Lays the test's faults over its series, one after another, and returns the times at which the server is down.
fn add_faults(
    suite: &Suite<'_>,
    test: &TestGroup,
    evaluated: Period,
    store: &mut Store,
) -> Result<Vec<Period>, Diagnostic> {
    let mut outages = Vec::new();
    if test.faults.is_empty() {
        return Ok(outages);
    }
    let counters = Counters::of(&suite.rules);
    for GivenFault { fault, location } in &test.faults {
        let fault = Fault { at: evaluated.from + (fault.at - Timestamp::EPOCH), ..fault.clone() };
        outages.extend(fault.outage());
        let has_effect = fault.lay_over(store, &counters) || fault.outage().is_some();
        // The test would pass, and show nothing.
        let why = match fault.kind {
            _ if fault.at > evaluated.to => "it comes after the test's last evaluation",
            _ if has_effect => continue,
            _ if store.matching(&fault.target).is_empty() => "no series matches it",
            FaultKind::FirstError => "none of its series is a counter that is still at zero then",
            FaultKind::CounterReset | FaultKind::NoTraffic => {
                "none of its series is a counter with a sample from then on"
            }
            _ => "none of its series has a sample from then on",
        };
        return Err(Diagnostic::error(format!("this fault changes nothing: {why}")).at(location.clone()));
    }
    Ok(outages)
}

fn series_files(suite: &Suite<'_>, test: &TestGroup) -> Result<SeriesSet, InputError> {
    let Some(first) = test.series_files.first() else { return Ok(SeriesSet::default()) };
    let options = ReadOptions {
        per_interval: test.series_files.iter().flat_map(|file| file.per_interval.iter().cloned()).collect(),
        nan: test.nan.or(suite.options.reading.nan),
        duplicates: test.duplicates.or(suite.options.reading.duplicates),
        vocabulary: Vocabulary::of(suite.tested.written.queries()),
        ..ReadOptions::default()
    };
    let paths = test.series_files.iter().map(|file| suite.folder.join(&*file.path));
    SeriesSet::load(paths, &options).map_err(|mut error| {
        for diagnostic in &mut error.0 {
            diagnostic.location.get_or_insert_with(|| first.path.location.clone());
        }
        error
    })
}

/// Like promtool, loads nothing later than the last evaluation, and lets a series listed again replace the first.
/// Returns how long the longest series is.
fn add_input_series(
    test: &TestGroup,
    evaluated: Period,
    store: &mut Store,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Duration, Diagnostic> {
    let times = Grid::spanning(evaluated.from, evaluated.to, test.interval);
    let mut total = 0;
    let mut longest = 0;
    for (index, InputSeries { series, values }) in test.input_series.iter().enumerate() {
        let labels = parse_labels(series).map_err(|error| series.diagnose(error))?;
        let notation = match values {
            Some(values) => Notation::parse(values.trim_end()).map_err(|error| values.diagnose(error))?,
            None => Notation::default(),
        };
        total += notation.size(times.len);
        longest = longest.max(notation.len()).min(MAX_STEPS);
        if total > MAX_INPUT_SAMPLES {
            let message = format!("the input expands past the limit of {MAX_INPUT_SAMPLES} samples or buckets");
            return Err(Diagnostic::error(message).at(series.location.clone()));
        }
        let expanded = notation.series(labels, times);
        if let Some(fault) = expanded.histograms().and_then(Histograms::fault) {
            return Err(Diagnostic::error(fault).at(values.as_ref().unwrap_or(series).location.clone()));
        }
        store.insert(expanded);
        if let Some(values) = values
            && values.trim_end_matches(' ').ends_with('\n')
            && index + 1 < test.input_series.len()
        {
            let message =
                "these values end in a line break, so promtool ignores the series after them, and so does burnlatch";
            let help = "write `>-` instead of `>` or `|`".to_owned();
            warnings.push(Diagnostic::warning(message).at(values.location.clone()).with_help(help));
            break;
        }
    }
    Ok(test.interval.times(longest.saturating_sub(1)))
}
