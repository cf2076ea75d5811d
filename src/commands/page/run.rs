//! A page from start to finish.

use super::charts::{Charts, digits};
use super::data::{Lead, Page, Shown};
use super::html::render;
use crate::base::diagnostic::InputError;
use crate::commands::compare::{CompareOptions, Comparison, Setup};
use crate::commands::replay::{Detail, Prepared, ReplayOptions, Report};
use crate::input::series::SeriesSet;
use crate::model::rules::RuleSet;

/// `report` as one HTML page that needs no network. The other arguments are those of its replay, and give the charts.
pub fn page(
    report: &Report,
    rules: &RuleSet,
    series: &SeriesSet,
    options: &ReplayOptions,
) -> Result<String, InputError> {
    page_of_replay(report, rules, series, options, None)
}

/// `comparison` as one HTML page, with both versions on one timeline. The other arguments are those of
/// [`compare`](crate::compare).
pub fn comparison_page(
    comparison: &Comparison,
    old: &RuleSet,
    new: &RuleSet,
    series: &SeriesSet,
    options: &CompareOptions,
) -> Result<String, InputError> {
    page_of_comparison(comparison, old, new, series, options, None)
}

pub fn page_of_replay(
    report: &Report,
    rules: &RuleSet,
    series: &SeriesSet,
    options: &ReplayOptions,
    lead: Option<Lead>,
) -> Result<String, InputError> {
    let digits = digits(&[report]);
    let charts = Charts::new(&Prepared::new(rules, series, options)?, report, digits);
    let text = lead.as_ref().map_or_else(|| report.to_text(Detail::Summary), |lead| lead.text.clone());
    let shown = Shown { rules, options, report, charts: &charts };
    Page::new(shown, None, series, lead).and_then(|page| render(&page, &text)).map_err(InputError::new)
}

pub fn page_of_comparison(
    comparison: &Comparison,
    old: &RuleSet,
    new: &RuleSet,
    series: &SeriesSet,
    options: &CompareOptions,
    lead: Option<Lead>,
) -> Result<String, InputError> {
    let Setup { series, old_options, new_options, .. } = &Setup::new(old, new, series, options)?;
    let digits = digits(&[&comparison.old, &comparison.new]);
    let old_charts = Charts::new(&Prepared::new(old, series, old_options)?, &comparison.old, digits);
    let new_charts = Charts::new(&Prepared::new(new, series, new_options)?, &comparison.new, digits);
    let text = lead.as_ref().map_or_else(|| comparison.to_text(Detail::Summary), |lead| lead.text.clone());
    let old = Shown { rules: old, options: old_options, report: &comparison.old, charts: &old_charts };
    let new = Shown { rules: new, options: new_options, report: &comparison.new, charts: &new_charts };
    Page::new(new, Some((old, comparison)), series, lead).and_then(|page| render(&page, &text)).map_err(InputError::new)
}
