use std::path::Path;

use super::builder::is_stale;
use super::{Builder, Input, ReadOptions, Series, Store};
use crate::diagnostic::{Diagnostic, InputError, did_you_mean};
use crate::time::{Duration, Timestamp};

/// The default lookback.
const LONG_GAP: Duration = Duration::minutes(5);

/// Recorded series to run rules and queries over.
#[derive(Clone, Debug, Default)]
pub struct SeriesSet {
    pub(crate) store: Store,
    /// The first and last time in the input.
    pub(crate) span: Option<(Timestamp, Timestamp)>,
    pub(crate) notes: Vec<String>,
}

impl SeriesSet {
    /// Reads series files of any supported format, plain or gzip.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &ReadOptions) -> Result<Self, InputError> {
        Self::read(paths.into_iter().map(|path| Input::open(path.as_ref())), options)
    }

    /// Reads series from memory. `name` stands for the file in errors.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Self, InputError> {
        Self::read([Input::from_bytes(name, bytes.as_ref().to_vec())], options)
    }

    pub(crate) fn read(
        inputs: impl IntoIterator<Item = Result<Input, InputError>>,
        options: &ReadOptions,
    ) -> Result<Self, InputError> {
        let mut builder = Builder::default();
        for input in inputs {
            input?.read_into(&mut builder, options)?;
        }
        Self::build(builder, options)
    }

    pub(crate) fn build(mut builder: Builder, options: &ReadOptions) -> Result<Self, InputError> {
        let notes = std::mem::take(&mut builder.notes);
        let store = builder.finish()?;
        let timelines = || store.iter().flat_map(|series| [&series.samples.times, &series.stale_markers.times]);
        let span =
            timelines().filter_map(|times| times.first()).min().zip(timelines().filter_map(|times| times.last()).max());
        let mut set = Self { store, span, notes };
        let spelled = |name: &String| {
            let alike = set.store.names().filter(|known| known.eq_ignore_ascii_case(name));
            alike.min_by_key(|known| (known != name, *known)).unwrap_or(name).to_owned()
        };
        let mut names: Vec<_> = options.per_interval.iter().map(spelled).collect();
        names.sort();
        names.dedup();
        names.iter().try_for_each(|name| set.accumulate(name))?;
        Ok(set)
    }

    /// Turns events per row into running totals, which start from zero one usual spacing before each first row.
    fn accumulate(&mut self, name: &str) -> Result<(), InputError> {
        let ids = self.store.named(name).to_vec();
        if ids.is_empty() {
            let error = Diagnostic::error(format!("no series is named `{name}`, so it cannot be read per interval"));
            return Err(error.help(did_you_mean(name, self.store.names())).into());
        }
        let of_all =
            usual_spacing(ids.iter().map(|id| self.store.get(*id))).or_else(|| usual_spacing(self.store.iter()));
        for id in ids {
            let rows = self.store.get(id);
            let Some(first) = rows.samples.times.first() else { continue };
            let spacing = usual_spacing([rows]).into_iter().chain(of_all).min().unwrap_or(Duration::minutes(1));
            let mut totals = Series::new(rows.labels.clone(), [first - spacing].into_iter().collect(), vec![0.0]);
            totals.stale_markers = rows.stale_markers.clone();
            let mut total = 0.0;
            // NaN is how many tools export an interval without data, and it would poison every later total.
            for (time, count) in rows.entries().into_iter().filter(|(_, count)| !count.is_nan() && !is_stale(*count)) {
                if count < 0.0 || count.is_infinite() {
                    return Err(InputError::new(format!(
                        "{} is {count} at {time}, which is not a count of events",
                        rows.labels
                    )));
                }
                // After a long gap a window would not reach back to the last total, and would miss this row's events.
                if totals.samples.times.last().is_some_and(|last| time - last > spacing.max(LONG_GAP)) {
                    totals.samples.times.push(time - spacing);
                    totals.values.push(total);
                }
                total += count;
                totals.samples.times.push(time);
                totals.values.push(total);
            }
            self.store.insert(totals);
        }
        Ok(())
    }
}

fn usual_spacing<'a>(series: impl IntoIterator<Item = &'a Series>) -> Option<Duration> {
    let mut gaps: Vec<_> = series.into_iter().flat_map(|series| series.samples.times.gaps()).collect();
    let middle = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable(middle).1)
}
