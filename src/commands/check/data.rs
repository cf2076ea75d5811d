//! The part of a check that looks at real series.

use super::evidence::Evidence;
use super::linting::Linting;
use super::options::CheckOptions;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::period::Period;
use crate::input::source::{Opened, SeriesSource};
use crate::model::rules::RuleSet;
use crate::syntax::promql::DEFAULT_LOOKBACK;
#[cfg(feature = "http")]
use crate::{
    input::server::{ListedRules, Server},
    model::rules::{RuleFile, load_file},
    syntax::promql::Feature,
};

/// The files that a server has loaded, each with its errors.
#[cfg(feature = "http")]
pub fn rules_of(server: &Server, options: &CheckOptions) -> Result<Vec<(RuleFile, Vec<Diagnostic>)>, InputError> {
    let client = server.client()?;
    let texts = ListedRules::of(&client)?.unless_empty(&client)?.texts(None, &Default::default());
    // The server has loaded them, so it has whatever features they use.
    let loading = CheckOptions { features: Feature::ALL.to_vec(), ..options.clone() }.loading();
    Ok(texts.iter().map(|text| load_file(text.source(), &loading)).collect())
}

pub fn findings(
    rules: &RuleSet,
    source: &SeriesSource,
    linting: &Linting,
    options: &CheckOptions,
) -> Result<Vec<Diagnostic>, InputError> {
    let zone = source.reading.zone();
    let judge = |evidence: Evidence<'_>| -> Result<Vec<Diagnostic>, InputError> {
        let mut found = linting.run_on_data(&rules.files, &evidence);
        found.extend(evidence.finish()?);
        Ok(found)
    };
    match source.open(&mut rules.queries(), options.progress)? {
        Opened::Files(series) => {
            let (from, to) = series.span.ok_or_else(|| InputError::new("the series have no samples"))?;
            let present = options.at.unwrap_or(to);
            if !(from..=to).contains(&present) {
                let [at, from, to] = [present, from, to].map(|time| zone.exact(time));
                return Err(InputError::new(format!(
                    "there is nothing to judge at {at}: the series run from {from} to {to}"
                )));
            }
            let history =
                Period { from: options.history.map_or(from, |length| from.max(present - length)), to: present };
            let mut found = judge(Evidence::of_files(&series.store, history, zone))?;
            found.extend(series.notes_for(DEFAULT_LOOKBACK).iter().map(Diagnostic::note));
            Ok(found)
        }
        #[cfg(feature = "http")]
        Opened::Server { client, .. } => {
            use crate::base::time::{Duration, Timestamp};
            let to = options.at.unwrap_or_else(Timestamp::now);
            let from = to - options.history.unwrap_or(Duration::hours(7 * 24));
            let queries: Vec<_> = rules.queries().collect();
            let selectors = queries.iter().flat_map(|query| query.selectors());
            let mut metrics: Vec<_> = selectors.filter_map(|selector| selector.metric_name()).collect();
            metrics.dedup();
            judge(Evidence::of_server(&client, Period { from, to }, zone, &metrics))
        }
    }
}
