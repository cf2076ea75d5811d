//! Flags that several commands share.

use clap::ValueEnum;

use crate::base::diagnostic::did_you_mean;
use crate::base::labels::Labels;
use crate::base::time::Duration;
use crate::commands::replay::Filter;
use crate::model::analysis::conditions;
use crate::model::rules::{Latch, LoadOptions, OnUnknown, RuleSet};
use crate::syntax::promql::{Feature, Features};
use crate::syntax::yaml::UnknownFields;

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

    pub fn evaluated(&self) -> Features {
        Features::evaluated_with(&self.enabled())
    }

    pub fn names(&self, feature: &str) -> bool {
        self.enable_feature.iter().any(|name| name == feature)
    }
}

#[derive(clap::Args)]
pub struct UnknownFieldsFlag {
    /// Accept keys in rule files that Prometheus does not know
    #[arg(long)]
    ignore_unknown_fields: bool,
}

impl UnknownFieldsFlag {
    pub fn loading(&self, features: Features) -> LoadOptions {
        LoadOptions { unknown_fields: self.setting(), features, ..LoadOptions::default() }
    }

    pub fn setting(&self) -> UnknownFields {
        if self.ignore_unknown_fields { UnknownFields::Ignore } else { UnknownFields::Refuse }
    }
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
    pub fn apply(&self, rules: &mut RuleSet) {
        for rule in rules.rules_mut() {
            let Some(alert) = &mut rule.alert else { continue };
            let policy = &mut alert.policy;
            if self.latch && rule.node.get("latch").is_none() && conditions(&rule.expr.written).len() > 1 {
                policy.latch = Some(Latch::AllClear);
            }
            if rule.node.get("on_unknown").is_none() {
                policy.on_unknown = match self.on_unknown {
                    Some(OnUnknownArg::Hold) => OnUnknown::Hold,
                    Some(OnUnknownArg::Resolve) | None => OnUnknown::Resolve,
                };
            }
            policy.max_hold = policy.max_hold.or(self.max_hold);
        }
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
