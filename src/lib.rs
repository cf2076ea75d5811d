//! Evaluates Prometheus-style alert rules offline, with three-valued logic and latches.
//!
//! # Load rules
//!
//! Every mistake in a file is reported, each with its line and column.
//!
//! ```
//! use burnlatch::RuleSet;
//!
//! let rules = RuleSet::load("rules/latched-page.yaml")?;
//!
//! let error = RuleSet::parse("typo.yaml", "groups: [{name: api, rulez: []}]").unwrap_err();
//! assert_eq!(error.diagnostics()[0].position(), Some((1, 22)));
//! # Ok::<(), burnlatch::InputError>(())
//! ```
//!
//! # Replay an incident
//!
//! ```
//! use burnlatch::{ReadOptions, ReplayOptions, RuleSet, SeriesSet, State, replay};
//!
//! let rules = RuleSet::parse("rules.yaml", "
//! groups:
//!   - name: api
//!     rules:
//!       - {alert: Down, expr: up == 0, on_unknown: hold}
//! ")?;
//! let series = SeriesSet::parse("up.csv", "minute,up\n0,1\n1,0\n2,stale\n3,1\n", &ReadOptions::default())?;
//!
//! let report = replay(&rules, &series, &ReplayOptions::default())?;
//! let states: Vec<_> = report.transitions.iter().map(|transition| transition.to).collect();
//! assert_eq!(states, [State::Inactive, State::Firing, State::Held, State::Inactive]);
//! # Ok::<(), burnlatch::InputError>(())
//! ```
//!
//! # Try variants of a rule
//!
//! They run in one pass, and the one that is kept is written back with its comments.
//!
//! ```
//! use burnlatch::{Labels, ReplayOptions, RuleSet, SeriesSet, Timestamp, replay_variants};
//!
//! let rules = RuleSet::parse("rules.yaml", "groups: [{name: api, rules: [{alert: Slow, expr: lag > 5}]}] # Ours.")?;
//! let mut calmer = rules.clone();
//! for rule in calmer.rules_mut() {
//!     rule.set_expr("lag > 8")?;
//! }
//!
//! let samples = [(0, 6.0), (60_000, 1.0), (120_000, 9.0)].map(|(millis, lag)| (Timestamp::from_millis(millis), lag));
//! let series = SeriesSet::from_samples([(Labels::from_iter([("__name__", "lag")]), samples)])?;
//!
//! let reports = replay_variants(&[rules, calmer.clone()], &series, &ReplayOptions::default())?;
//! assert_eq!([reports[0].alerts[0].pages, reports[1].alerts[0].pages], [2, 1]);
//! assert!(calmer.to_yaml()[0].contains("lag > 8}]}] # Ours."));
//! # Ok::<(), burnlatch::InputError>(())
//! ```
//!
//! # Do what a command does
//!
//! Each command is a function, with options in and a report out. The reports serialise to the commands' JSON.
//!
//! | command | function |
//! |---|---|
//! | `check` | [`check_files`], or [`check`] for rules in memory |
//! | `review` | [`review`] |
//! | `drill` | [`drill`] |
//! | `test` | [`test_files`] and [`mutate`], or [`test()`] for one file |
//! | `scaffold` | [`scaffold`] |
//! | `replay` | [`server_rules`] if there are no files, [`fetch`] for the series, and then [`replay`], [`compare`] or [`explain`]; [`page`], [`comparison_page`] and [`emit_test`] take the report |
//! | `tune` | [`fetch`], and then [`tune`] |
//! | `query` | [`query_source`], or [`query`] for series in memory |
//! | `compile` | [`compile`], or [`compile_directory`] |
//!
//! ```
//! use burnlatch::{CheckOptions, CheckOutcome, Config, check_files};
//!
//! let mut options = CheckOptions::default();
//! options.config = Config::find(".")?;
//! options.lint_fatal = Some(true);
//!
//! let report = check_files(["testdata/never-fires.yaml"], &options)?;
//! assert_eq!(report.outcome, CheckOutcome::FatalWarnings);
//! # Ok::<(), burnlatch::InputError>(())
//! ```
//!
//! # Step a latch with verdicts of your own
//!
//! ```
//! use burnlatch::{Latch, Machine, Observation, Policy, State, Timestamp, Verdict::{False, True}};
//!
//! let mut policy = Policy::default();
//! policy.latch = Some(Latch::AllClear);
//! let mut alert = Machine::default();
//!
//! let windows = [[True, True], [True, False], [False, False]];
//! let expected = [State::Firing, State::Held, State::Inactive];
//! for (minute, (long_and_short, state)) in (0..).zip(windows.iter().zip(expected)) {
//!     alert.step(&policy, Timestamp::from_millis(minute * 60_000), Observation::all_of(long_and_short));
//!     assert_eq!(alert.state(), state);
//! }
//! ```
//!
//! # Features
//!
//! `cli` is the `burnlatch` command, and `http` its fetching from servers. Both are on by default, and nothing above needs
//! either.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

// Each module imports only those above it.
mod base;

mod syntax;

mod model;

mod run;

mod input;

mod search;

mod render;

mod commands;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use base::diagnostic::{Diagnostic, InputError, Level};
pub use base::histogram::{Histogram, HistogramBucket, SampleValue};
pub use base::labels::Labels;
pub use base::time::{Duration, DurationError, Timestamp};
pub use base::verdict::{Gap, Verdict};
pub use commands::check::{
    BaselineUse, CheckOptions, CheckOutcome, CheckReport, Config, Dialect, Fix, check, check_files,
};
pub use commands::compare::{CompareOptions, Comparison, FiringTotals, compare};
pub use commands::compile::{CompileOptions, Compiled, CompiledDirectory, compile, compile_directory};
pub use commands::drill::{Drill, DrillOptions, DrillReport, drill};
pub use commands::fetch::fetch;
#[cfg(feature = "http")]
pub use commands::fetch::server_rules;
pub use commands::page::{comparison_page, page};
pub use commands::query::{QueryReport, query, query_source};
pub use commands::replay::{
    Agreement, AlertSummary, Budget, DataGap, Detail, Explanation, InstanceSummary, Note, NoteKind, ReplayOptions,
    Report, explain, replay, replay_variants,
};
pub use commands::review::{Base, Harm, Review, ReviewOptions, ReviewedChange, review};
pub use commands::scaffold::{Scaffold, ScaffoldOptions, scaffold, scaffold_each_file};
pub use commands::test::{
    ReplayFiles, TestOptions, TestReport, TestResult, TestRun, emit_test, mutate, test, test_files,
};
pub use commands::tune::{Candidate, KnobChange, Try, TuneOptions, Tuning, tune};
pub use input::series::{DateOrder, DecimalMark, ReadOptions, RepeatedHour, SeriesSet};
#[cfg(feature = "http")]
pub use input::server::Server;
pub use input::skipped::{SkipReason, SkippedFile};
pub use input::source::SeriesSource;
pub use model::analysis::DefaultPolicy;
pub use model::rules::{Latch, LoadOptions, OnUnknown, Policy, Rule, RuleSet};
pub use model::series::{Duplicates, NanMeaning};
pub use run::alert::{Change, Machine, Observation, Reason, ResetOutcome, State};
pub use run::engine::{ConditionReading, Reset, ResetRecord, Transition};
pub use run::eval::{Element, QueryResult};
pub use run::fault::FaultKind;
pub use run::notify::{Alertmanager, Notification, NotificationReason};
pub use run::score::{Incident, IncidentOutcome, IncidentScore, Score};
pub use search::faults::DrillOutcome;
pub use syntax::promql::Feature;
