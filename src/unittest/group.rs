//! Runs the rules over one test group's series, and then its cases.

use rustc_hash::FxHashMap;

use super::file::TestGroup;
use super::outcome::GroupOutcome;
use super::suite::{Suite, warning};
use super::{alerts, samples, timeline};
use crate::analysis::TemplateUses;
use crate::diagnostic::{Diagnostic, InputError, Location};
use crate::eval::{ALERTS, ALERTS_FOR_STATE, Settings};
use crate::labels::Labels;
use crate::number;
use crate::promql::{Expr, parse_labels};
use crate::replay::Reset;
use crate::replay::engine::{Engine, History, Job, MAX_STEPS, Options, Schedule, World};
use crate::series::notation::Notation;
use crate::series::{ReadOptions, Series, SeriesSet, Store, Vocabulary};
use crate::time::{Duration, Grid, Timestamp};

const MAX_INPUT_SAMPLES: usize = 100_000_000;

/// A group whose rules have run.
pub struct Run<'a> {
    pub suite: &'a Suite<'a>,
    pub jobs: &'a [Job<'a>],
    pub schedule: &'a Schedule,
    pub world: World<'a>,
    pub input: &'a Store,
    pub steps: Grid,
}

impl Run<'_> {
    /// The evaluation whose result stands at `offset` from the start.
    pub fn step_at(&self, offset: Duration) -> Timestamp {
        step_at(self.steps, offset)
    }

    pub fn histories<'s>(&'s self, alert: &'s str) -> impl Iterator<Item = &'s History> {
        self.world.histories.iter().filter(move |history| history.name == alert)
    }
}

fn step_at(steps: Grid, offset: Duration) -> Timestamp {
    steps.at(steps.count_through(steps.start + offset).saturating_sub(1))
}

pub fn run(suite: &Suite<'_>, test: &TestGroup, outcome: &mut GroupOutcome) -> Result<(), InputError> {
    let (mut input, first_sample) = series_files(suite, test)?;
    let start = test.start.or(first_sample).unwrap_or(Timestamp::EPOCH);
    let steps = Grid::spanning(start, start + test.last_time(), suite.file.evaluation_interval);
    if steps.len > MAX_STEPS {
        return Err(Diagnostic::error(format!("this test needs more than the limit of {MAX_STEPS} evaluations"))
            .at(test.location.clone())
            .into());
    }
    input_series(test, steps, &mut input, &mut outcome.warnings)?;

    let jobs = Job::all(suite.groups.iter().copied(), test.counting, |_| steps);
    let schedule = Schedule::new(&jobs);
    let queries: Vec<_> = test.expr_cases.iter().map(|case| samples::parse(suite, test, case)).collect();
    let resets: Vec<_> =
        test.resets.iter().map(|reset| Reset { at: start + (reset.at - Timestamp::EPOCH), ..reset.clone() }).collect();
    let settings = Settings { interval: steps.step, ..Settings::default() };
    let mut options = Options { settings, external: test.external.clone(), resets: &resets, ..Options::default() };
    for case in &test.alert_cases {
        options
            .probes
            .entry(case.alertname.as_deref().unwrap_or("").to_owned())
            .or_default()
            .push(step_at(steps, case.eval_time));
    }
    let world = evaluate(suite, &jobs, &schedule, &options, &input, &queries.iter().flatten().collect::<Vec<_>>());
    let run = Run { suite, jobs: &jobs, schedule: &schedule, world, input: &input, steps };
    outcome.series = if suite.options.dumps_series { dump(&run.world.store, start) } else { String::new() };

    let first_failure = run.world.failures.values().map(|failures| failures.first).min();
    for (job, failures) in run.world.failures.iter().filter(|(_, failures)| Some(failures.first) == first_failure) {
        let message =
            format!("the rule `{}` failed at {}: {}", &*jobs[*job].rule.name, failures.first - start, failures.message);
        outcome.failures.push(Diagnostic::error(message).at(jobs[*job].rule.expr.text.location.clone()));
    }
    if first_failure.is_none() {
        test.alert_cases.iter().for_each(|case| alerts::check(&run, case, outcome));
        test.expr_cases
            .iter()
            .zip(queries)
            .for_each(|(case, query)| outcome.failures.extend(samples::check(&run, case, query).err()));
        test.timeline_cases.iter().for_each(|case| timeline::check(&run, case, outcome));
    }
    Ok(())
}

/// Runs every alert, what the alerts and the queries read, and whatever else could fail.
fn evaluate<'a>(
    suite: &Suite<'_>,
    jobs: &[Job<'_>],
    schedule: &Schedule,
    options: &'a Options<'a>,
    input: &Store,
    queries: &[&Expr],
) -> World<'a> {
    let alerts: Vec<_> = (0..jobs.len()).filter(|job| jobs[*job].rule.alert.is_some()).collect();
    let mut annotations = jobs.iter().filter_map(|job| job.rule.alert.as_ref()).flat_map(|alert| &alert.annotations);
    let needs_all = suite.options.dumps_series
        || annotations.any(|annotation| TemplateUses::of(annotation).runs_query().is_possible());
    let writers = |selector| schedule.writers(jobs, selector);
    let queried: Vec<_> = queries.iter().flat_map(|query| query.selectors()).flat_map(writers).collect();

    let mut read = jobs.iter().flat_map(Job::selectors).flat_map(writers).chain(queried.iter().copied());
    let mut names = FxHashMap::default();
    // Alerts of one name, or an input series, can claim one series with different values, which fails the rule.
    let may_conflict = jobs.iter().flat_map(|job| job.rule.alert_names()).any(|name| names.insert(name, ()).is_some())
        || [ALERTS, ALERTS_FOR_STATE].iter().any(|metric| !input.named(metric).is_empty());
    let records_alerts = needs_all || may_conflict || read.any(|job| jobs[job].rule.alert.is_some());

    let mut engine = Engine::new(jobs, schedule, World::new(options, input.clone(), records_alerts));
    engine.run(alerts.into_iter().chain(queried).chain((0..jobs.len()).filter(|_| needs_all)));
    engine.run_what_may_fail();
    engine.world
}

/// The series of the group's files, and the time of their first sample.
fn series_files(suite: &Suite<'_>, test: &TestGroup) -> Result<(Store, Option<Timestamp>), InputError> {
    if test.series_files.is_empty() {
        return Ok((Store::default(), None));
    }
    let vocabulary = Vocabulary::of(suite.groups.iter().flat_map(|group| group.queries()));
    let per_interval = test.series_files.iter().flat_map(|file| file.per_interval.iter().cloned()).collect();
    let paths = test.series_files.iter().map(|file| suite.folder.join(&*file.path));
    let placed = |mut error: InputError| {
        error.0.iter_mut().for_each(|diagnostic| {
            _ = diagnostic.location.get_or_insert_with(|| test.series_files[0].path.location.clone())
        });
        error
    };
    let set =
        SeriesSet::load(paths, &ReadOptions { per_interval, vocabulary, ..ReadOptions::default() }).map_err(placed)?;
    Ok((set.store, set.span.map(|(first, _)| first)))
}

/// Like promtool, loads nothing later than the last evaluation, and lets a series listed again replace the first.
fn input_series(
    test: &TestGroup,
    steps: Grid,
    store: &mut Store,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let times = Grid::spanning(steps.start, steps.last(), test.interval);
    let mut total = 0;
    for (index, (series, values)) in test.input_series.iter().enumerate() {
        let labels = parse_labels(series).map_err(|error| series.diagnose(error))?;
        let notation = values
            .as_ref()
            .map(|values| Notation::parse(values.trim_end()).map_err(|error| values.diagnose(error)))
            .transpose()?
            .unwrap_or_default();
        total += notation.count(times.len);
        if total > MAX_INPUT_SAMPLES {
            return Err(Diagnostic::error(format!("the input expands past the limit of {MAX_INPUT_SAMPLES} samples"))
                .at(series.location.clone()));
        }
        store.insert(expand(labels, &notation, times));
        if let Some(values) = values
            .as_ref()
            .filter(|values| values.trim_end_matches(' ').ends_with('\n') && index + 1 < test.input_series.len())
        {
            warnings.push(dropped_series(values.location.clone()));
            break;
        }
    }
    Ok(())
}

fn expand(labels: Labels, notation: &Notation, times: Grid) -> Series {
    let mut series = Series::new(labels, Default::default(), Vec::with_capacity(notation.count(times.len)));
    notation.samples(times.len).for_each(|(position, value)| series.push(times.at(position), value));
    series
}

fn dropped_series(location: Location) -> Diagnostic {
    let message = "these values end in a line break, so promtool ignores the series after them, and so does burnlatch";
    warning(message).at(location).help("write `>-` instead of `>` or `|`".to_owned())
}

fn dump(store: &Store, start: Timestamp) -> String {
    let mut all: Vec<_> = store.iter().filter(|series| !series.values.is_empty()).collect();
    all.sort_by_key(|series| &series.labels);
    let line = |series: &&Series| {
        let samples = series
            .samples
            .times
            .iter()
            .zip(&series.values)
            .map(|(time, value)| format!("{}@{}", number::plain(*value), time - start));
        format!("    {}  {}\n", series.labels, samples.collect::<Vec<_>>().join(" "))
    };
    all.iter().map(line).collect()
}
