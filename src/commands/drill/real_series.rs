//! The series that exist now, whose label sets and scrape intervals a drill takes.

use std::collections::BTreeSet;

use crate::base::diagnostic::InputError;
use crate::base::progress::Progress;
use crate::base::time::Timestamp;
use crate::commands::fetch::fetch;
use crate::commands::replay::ReplayOptions;
use crate::input::series::SeriesSet;
use crate::input::source::SeriesSource;
use crate::model::analysis::Analysis;
use crate::model::rules::{Counting, Rule, RuleId, RuleSet};
use crate::model::series::{Series, Store};
use crate::syntax::promql::DEFAULT_LOOKBACK;

/// The last few minutes of what `alerts` read. Series that had ended when others of their metric went on are left out.
pub fn present_series(
    rules: &Analysis<'_>,
    alerts: &[RuleId],
    source: &SeriesSource,
    progress: Progress,
) -> Result<SeriesSet, InputError> {
    let mut selectors = BTreeSet::new();
    for id in rules.dependencies().closure(alerts.iter().copied()) {
        let expr = rules.rule(id).expr.as_written(Counting::Extrapolated);
        selectors.extend(expr.selectors().filter(|it| rules.writers().of(it).is_empty()).map(ToString::to_string));
    }
    // A replay of the rules themselves would fetch their whole windows.
    let readers: Vec<_> =
        selectors.iter().map(|selector| Rule::alerting("Drill", selector)).collect::<Result<_, _>>()?;
    let mut reading = RuleSet::default();
    reading.add_group("drill", readers)?;
    let options =
        ReplayOptions { from: Some(Timestamp::now() - DEFAULT_LOOKBACK), progress, ..ReplayOptions::default() };
    let mut series = fetch(&[reading], source, &options)?;

    let last_sample = |series: &Series| series.samples.times.last();
    let mut present = Store::default();
    for name in series.store.names().collect::<BTreeSet<_>>() {
        let Some(latest) = series.store.named(name).filter_map(|it| last_sample(it)).max() else { continue };
        for one in series.store.named(name) {
            let is_recent = last_sample(one).is_some_and(|last| latest - last < DEFAULT_LOOKBACK);
            let has_ended = last_sample(one).is_some_and(|last| one.has_marker_within(last, latest));
            if is_recent && !has_ended {
                present.insert(one.clone());
            }
        }
    }
    series.store = present.shareable();
    Ok(series)
}
