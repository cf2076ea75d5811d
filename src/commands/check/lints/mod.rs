//! One file a lint: why it matters, a bad and a good example, and the check.

mod alert_goes_nowhere;
mod always_fires;
mod averaged_ratio;
mod bound_between_edges;
mod broken_notification;
mod broken_template;
mod dashboard_variable;
mod duplicate_rules;
mod empty_join;
mod equal_label_missing;
mod error_series_may_be_absent;
mod for_exceeds_window;
mod hold_without_limit;
mod house_policy;
mod identical_windows;
mod idle_inhibition;
mod impossible_comparison;
mod impossible_selector;
mod integer_bucket;
mod label_collision;
mod labels_never_match;
mod latch_cannot_clear;
mod late_inhibition;
mod many_to_many;
mod mismatched_windows;
mod missing_as_healthy;
mod missing_label;
mod missing_metric;
mod missing_telemetry_pages;
mod nan_in_window;
mod needless_regex;
mod no_condition;
mod outside_namespace;
mod percent_for_ratio;
mod quantile_above_top_bucket;
mod quantile_without_le;
mod rate_of_gauge;
mod rate_of_sum;
mod raw_counter;
mod reads_later_rule;
mod repeat_interval;
mod reset_without_owner;
mod short_window;
mod silent_at_zero;
mod single_condition_latch;
mod single_window;
mod slow_scrape;
mod sparse_window;
mod stale_record;
mod template_label_dropped;
mod topk_in_alert;
mod unreachable_route;
mod unreachable_threshold;
mod unrecorded_metric;
mod value_in_label;
mod wrong_sample_type;

pub use missing_metric::wrong_source;

use super::Lint;

pub const ALL: &[&Lint] = &[
    &unreachable_threshold::LINT,
    &impossible_comparison::LINT,
    &silent_at_zero::LINT,
    &percent_for_ratio::LINT,
    &dashboard_variable::LINT,
    &label_collision::LINT,
    &identical_windows::LINT,
    &mismatched_windows::LINT,
    &averaged_ratio::LINT,
    &missing_as_healthy::LINT,
    &latch_cannot_clear::LINT,
    &single_condition_latch::LINT,
    &reset_without_owner::LINT,
    &always_fires::LINT,
    &labels_never_match::LINT,
    &template_label_dropped::LINT,
    &value_in_label::LINT,
    &rate_of_sum::LINT,
    &duplicate_rules::LINT,
    &short_window::LINT,
    &single_window::LINT,
    &error_series_may_be_absent::LINT,
    &for_exceeds_window::LINT,
    &integer_bucket::LINT,
    &hold_without_limit::LINT,
    &missing_telemetry_pages::LINT,
    &reads_later_rule::LINT,
    &broken_template::LINT,
    &unrecorded_metric::LINT,
    &nan_in_window::LINT,
    &topk_in_alert::LINT,
    &impossible_selector::LINT,
    &quantile_without_le::LINT,
    &stale_record::LINT,
    &no_condition::LINT,
    &needless_regex::LINT,
    &house_policy::LINT,
    &raw_counter::LINT,
    &slow_scrape::LINT,
    &missing_metric::LINT,
    &missing_label::LINT,
    &empty_join::LINT,
    &many_to_many::LINT,
    &rate_of_gauge::LINT,
    &sparse_window::LINT,
    &wrong_sample_type::LINT,
    &bound_between_edges::LINT,
    &quantile_above_top_bucket::LINT,
    &unreachable_route::LINT,
    &alert_goes_nowhere::LINT,
    &equal_label_missing::LINT,
    &idle_inhibition::LINT,
    &late_inhibition::LINT,
    &repeat_interval::LINT,
    &broken_notification::LINT,
    &outside_namespace::LINT,
];

pub const UNRECORDED_METRIC: &Lint = &unrecorded_metric::LINT;

/// The lints that promtool has.
pub const PROMTOOL: &[&Lint] = &[&duplicate_rules::LINT];

impl Lint {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|lint| lint.name == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        ALL.iter().map(|lint| lint.name)
    }
}
