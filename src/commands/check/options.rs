//! How to check.

use std::path::PathBuf;

use super::config::Config;
use super::definition::Lint;
use super::linting::Linting;
use super::lints::{ALL, PROMTOOL};
use super::subject::Dialect;
use crate::base::diagnostic::{Diagnostic, InputError, did_you_mean};
use crate::base::labels::Labels;
use crate::base::option_name::OptionName;
use crate::base::progress::Progress;
use crate::base::time::{Duration, Timestamp};
use crate::input::source::SeriesSource;
use crate::model::rules::{LoadOptions, Strictness};
use crate::run::notify::Alertmanager;
use crate::syntax::promql::{Feature, Features};
use crate::syntax::yaml::UnknownFields;

/// How to check. The default is every lint that needs no other input than the rules.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The names of the lints to run, or `None` for all. `all` and `none` are names too, and `-NAME` leaves one out.
    pub lints: Option<Vec<String>>,
    /// Whether warnings fail the check. By default the settings say.
    pub lint_fatal: Option<bool>,
    /// Whose judgment applies.
    pub dialect: Dialect,
    /// The repository's settings.
    pub config: Config,
    /// The experimental PromQL that the server has enabled.
    pub features: Vec<Feature>,
    /// Accept keys in rule files that no ruler knows.
    pub ignore_unknown_fields: bool,
    /// Treat named files as those of a directory, and skip any that is not a rule file.
    pub skip_other_files: bool,
    /// How often targets are scraped, to find windows that are too short.
    pub scrape_interval: Option<Duration>,
    /// Say what trips each burn alert, and how long it takes to fire and to clear.
    pub describe: bool,
    /// A configuration of Alertmanager's to validate, and to route each alert by.
    pub alertmanager: Option<PathBuf>,
    /// A running Alertmanager, whose configuration takes the place of `alertmanager`.
    #[cfg(feature = "http")]
    pub running_alertmanager: Option<crate::input::server::Server>,
    /// Say in the text where each alert can go. The JSON always does.
    pub list_routes: bool,
    /// What Prometheus adds to each alert that it sends.
    pub external_labels: Labels,
    /// Real series, in which to look for what the rules read.
    pub series: Option<SeriesSource>,
    /// How far back to look. The default is a week on a server, and all the way in files.
    pub history: Option<Duration>,
    /// The time as of which to judge the series. The default is now on a server, and the last sample in files.
    pub at: Option<Timestamp>,
    /// What to do about findings that were there before.
    pub baseline: Option<BaselineUse>,
    /// Work out the fixes. No file is changed: the report has their new text.
    pub propose_fixes: bool,
    pub(crate) progress: Progress,
}

/// What a check does with the baseline at a path.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum BaselineUse {
    /// Leaves out the findings that it knows.
    Excuse(PathBuf),
    /// Makes a new one of all the findings, to be written there, and leaves them out.
    Record(PathBuf),
}

impl CheckOptions {
    /// The configuration that is asked for, if any, with its name.
    pub(crate) fn load_alertmanager(&self) -> Option<(String, Result<Alertmanager, InputError>)> {
        #[cfg(feature = "http")]
        if let Some(server) = &self.running_alertmanager {
            let loaded = Alertmanager::fetch(server);
            let name = loaded.as_ref().map(|it| it.config.routes[0].location.source.name.clone());
            return Some((name.unwrap_or_else(|_| "Alertmanager".to_owned()), loaded));
        }
        self.alertmanager.as_ref().map(|path| (path.display().to_string(), Alertmanager::load(path)))
    }

    pub(crate) fn loading(&self) -> LoadOptions {
        LoadOptions {
            unknown_fields: if self.ignore_unknown_fields { UnknownFields::Ignore } else { UnknownFields::Refuse },
            features: Features::served_with(&self.features),
            strictness: match self.dialect {
                Dialect::Burnlatch => Strictness::Deployment,
                Dialect::Promtool => Strictness::Promtool,
            },
        }
    }

    /// Whether the lint was asked for, so that it runs even where the settings turn it off.
    pub(super) fn names(&self, lint: &str) -> bool {
        self.lints.iter().flatten().any(|word| word == lint || word == "all")
    }

    /// Like promtool, its dialect only warns of a name that it does not know.
    pub(super) fn linting(&self, warnings: &mut Vec<Diagnostic>) -> Result<Linting, InputError> {
        let words: Vec<_> = self.lints.iter().flatten().map(String::as_str).collect();
        let left_out: Vec<_> = words.iter().filter_map(|word| word.strip_prefix('-')).collect();
        let named: Vec<_> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
        for name in named.iter().filter(|name| !matches!(**name, "all" | "none" | "")).chain(&left_out) {
            match Lint::find(name) {
                Ok(_) => {}
                Err(error) if self.dialect == Dialect::Promtool => warnings.push(Diagnostic::warning(error)),
                Err(error) => return Err(error),
            }
        }
        let wants_usual = self.lints.is_none() || named.contains(&"all") || (named.is_empty() && !left_out.is_empty());
        let mut lints = Vec::new();
        for &lint in ALL {
            let is_wanted = named.contains(&lint.name) || (wants_usual && self.is_usual(lint));
            if is_wanted && !named.contains(&"none") && !left_out.contains(&lint.name) {
                lints.push(lint);
            }
        }
        let house = self.config.house.clone();
        Ok(Linting {
            lints,
            dialect: self.dialect,
            scrape_interval: self.scrape_interval,
            house,
            has_series: self.series.is_some(),
        })
    }

    fn is_usual(&self, lint: &Lint) -> bool {
        match self.dialect {
            Dialect::Burnlatch => true,
            // The other two kinds run only on inputs that promtool does not take.
            Dialect::Promtool => {
                PROMTOOL.iter().any(|own| own.name == lint.name) || lint.is_of_routing() || lint.is_of_data()
            }
        }
    }
}

impl Lint {
    pub fn find(name: &str) -> Result<&'static Self, InputError> {
        Self::named(name).ok_or_else(|| {
            let mut error = InputError::of_options(format!("there is no lint named `{name}`"));
            let guess = did_you_mean(name, Self::names());
            error.0[0].help = guess.or_else(|| Some(format!("{} lists them", OptionName::ListLints)));
            error
        })
    }
}
