//! Flags that several commands share.

use std::path::PathBuf;

use clap::ValueEnum;

use super::terminal;
use crate::base::diagnostic::{InputError, did_you_mean};
use crate::base::labels::Labels;
use crate::base::time::Duration;
use crate::commands::replay::Filter;
use crate::model::analysis::DefaultPolicy;
use crate::model::rules::{LoadOptions, OnUnknown, RuleSet};
use crate::syntax::promql::Feature;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct FeatureFlags {
    /// Prometheus feature flags. For experimental PromQL: promql-experimental-functions,
    /// promql-extended-range-selectors, promql-binop-fill-modifiers
    #[arg(long, global = true, value_delimiter = ',', value_name = "NAME,...")]
    enable_feature: Vec<String>,
}

impl FeatureFlags {
    /// As in promtool, a name that changes nothing here is let through.
    pub fn enabled(&self) -> Vec<Feature> {
        Feature::ALL.into_iter().filter(|feature| self.names(feature.name())).collect()
    }

    pub fn slips(&self) -> Vec<String> {
        let known = Feature::ALL.map(Feature::name);
        let mut warnings = Vec::new();
        for name in self.enable_feature.iter().filter(|name| !known.contains(&name.as_str())) {
            warnings.extend(did_you_mean(name, known).map(|help| format!("there is no feature `{name}`; {help}")));
        }
        warnings
    }

    pub fn names(&self, feature: &str) -> bool {
        self.enable_feature.iter().any(|name| name == feature)
    }
}

#[derive(clap::Args)]
pub struct UnknownFieldsFlag {
    /// Accept keys in rule files that Prometheus does not know
    #[arg(long, overrides_with = "no_ignore_unknown_fields")]
    ignore_unknown_fields: bool,
    #[arg(long, hide = true)]
    no_ignore_unknown_fields: bool,
}

impl UnknownFieldsFlag {
    pub fn are_ignored(&self) -> bool {
        self.ignore_unknown_fields
    }

    pub fn loading(&self, features: &[Feature]) -> LoadOptions {
        let mut options = LoadOptions::default();
        options.enable_features(features);
        if self.ignore_unknown_fields {
            options.ignore_unknown_fields();
        }
        options
    }
}

/// Also tells the user of what is skipped or not applied.
pub fn load_rules(paths: &[PathBuf], options: &LoadOptions) -> Result<RuleSet, InputError> {
    let rules = RuleSet::load_all(paths, options)?;
    terminal::diagnose(&rules.warnings());
    Ok(rules)
}

#[derive(Clone, Copy, ValueEnum)]
enum OnUnknownArg {
    Resolve,
    Hold,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Policies for every alert that does not set its own")]
pub struct PolicyFlags {
    /// Latch alerts that have two or more conditions, until all are clear
    #[arg(long)]
    latch: bool,
    /// What an unknown verdict does to an alert that has fired
    #[arg(long, value_name = "ACTION")]
    on_unknown: Option<OnUnknownArg>,
    /// Let go of a held alert this long after it was last true
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    max_hold: Option<Duration>,
}

impl PolicyFlags {
    pub fn policy(&self) -> DefaultPolicy {
        let on_unknown = self.on_unknown.map(|action| match action {
            OnUnknownArg::Resolve => OnUnknown::Resolve,
            OnUnknownArg::Hold => OnUnknown::Hold,
        });
        DefaultPolicy { latch: self.latch, on_unknown, max_hold: self.max_hold }
    }
}

pub fn positive_duration(text: &str) -> Result<Duration, String> {
    let duration: Duration = text.parse().map_err(|error| format!("{error}"))?;
    if duration.is_positive() { Ok(duration) } else { Err("it must be longer than 0".to_owned()) }
}

#[derive(clap::Args)]
pub struct ExternalLabelFlag {
    /// A label that Prometheus adds to each alert that lacks it. May repeat
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    external_label: Vec<(String, String)>,
}

impl ExternalLabelFlag {
    pub fn labels(&self) -> Labels {
        self.external_label.iter().map(|(name, value)| (name, value)).collect()
    }
}

/// The value may have the quotes of a matcher.
fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as cluster=eu-1")?;
    let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Ok((name.to_owned(), unquoted.unwrap_or(value).to_owned()))
}

/// Checks one `--match`, and takes its braces off so that it can be joined to others.
pub fn matchers(text: &str) -> Result<String, String> {
    Filter::parse(text).map(|filter| filter.to_string()).map_err(|error| error.to_string())
}
