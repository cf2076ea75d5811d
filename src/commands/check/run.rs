//! A check from start to finish.

use std::path::Path;

use super::baseline::Baseline;
use super::data;
use super::describe::describe;
use super::fix::{Fixing, fixed};
use super::linting::Linting;
use super::lints::UNRECORDED_METRIC;
use super::options::{BaselineUse, CheckOptions};
use super::output::{CheckOutcome, CheckReport, Contents, FileReport};
use super::routing::Routing;
use super::shared_causes;
use super::subject::Dialect;
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::input::paths;
use crate::input::rule_files::{self, Selection};
use crate::input::skipped::near_misses;
use crate::model::rules::{EMPTY_PIPE, RuleFile, RuleSet};
use crate::run::notify::Alertmanager;

/// Validates and lints rule files, and those below directories. `-` stands for standard input. With no paths and a
/// server in `options`, the rules are those that the server has loaded.
///
/// What is wrong with a file is in the report. It fails only if `options` cannot be followed: they name a lint that
/// does not exist, or a baseline or series that cannot be read.
pub fn check_files(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &CheckOptions,
) -> Result<CheckReport, InputError> {
    let excludes = |file: &Path| options.config.excludes(file);
    let selection = Selection { is_lenient: options.skip_other_files, excludes: Some(&excludes) };
    let paths = paths::owned(paths);
    let found = rule_files::find(&paths, selection, &options.loading());

    let mut report = CheckReport { remarks: near_misses(&found.skipped, "rules"), ..CheckReport::default() };
    report.skipped = found.skipped;
    for loaded in found.read {
        report.add_rule_file(loaded.file, loaded.errors);
    }
    report.files.extend(found.failed.into_iter().map(|(name, error)| FileReport::unreadable(name, error.0)));
    #[cfg(feature = "http")]
    if let (true, Some(server)) = (paths.is_empty(), options.series.as_ref().and_then(|source| source.as_server())) {
        for (file, errors) in data::rules_of(server, options)? {
            report.add_rule_file(file, errors);
        }
    }
    finish(report, options)
}

/// The findings of [`check_files`], for rules that are loaded already, in the order of the files.
pub fn check(rules: &RuleSet, options: &CheckOptions) -> Result<Vec<Diagnostic>, InputError> {
    let mut report = CheckReport::default();
    for file in &rules.files {
        report.add_rule_file(file.clone(), Vec::new());
    }
    Ok(finish(report, options)?.diagnostics().cloned().collect())
}

/// `report` has the files, and the errors in them.
fn finish(mut report: CheckReport, options: &CheckOptions) -> Result<CheckReport, InputError> {
    let linting = options.linting(&mut report.remarks)?;
    let known = match &options.baseline {
        Some(BaselineUse::Excuse(path)) => Some(Baseline::load(path)?),
        Some(BaselineUse::Record(_)) | None => None,
    };

    lint(&mut report, &linting, options.dialect);
    report.descriptions = options.describe.then(|| describe(&report.rules.files));
    match options.load_alertmanager() {
        Some((name, Ok(alertmanager))) => add_routing(&mut report, name, &alertmanager, &linting, options),
        Some((name, Err(error))) => report.files.push(FileReport::unreadable(name, error.0)),
        None => {}
    }
    if let Some(source) = &options.series {
        for found in data::findings(&report.rules, source, &linting, options)? {
            report.add(found);
        }
    }
    for file in &mut report.files {
        options.config.apply(&file.name, &mut file.diagnostics, |lint| options.names(lint));
    }
    options.config.apply("", &mut report.remarks, |lint| options.names(lint));
    if options.propose_fixes {
        for (file, found) in report.rules.files.iter().zip(&mut report.files) {
            let Fixing { fix, left } = fixed(file, &mut found.diagnostics, &options.loading());
            report.fixes.extend(fix);
            report.unfixed.extend(left);
        }
    }

    let baseline = match &options.baseline {
        Some(BaselineUse::Record(_)) if report.rules.files.iter().any(|it| it.source.is_piped && it.is_blank()) => {
            return Err(InputError::new(format!("no baseline is written, as {EMPTY_PIPE}")));
        }
        Some(BaselineUse::Record(path)) => {
            let baseline = Baseline::of(&report, path);
            report.new_baseline = Some(baseline.text());
            Some(baseline)
        }
        Some(BaselineUse::Excuse(_)) | None => known,
    };
    if let Some(baseline) = baseline {
        let has_routes = report.destinations.is_some();
        baseline.excuse(&mut report, |lint| has_run(lint, &linting, options, has_routes));
    }
    shared_causes::fold(&mut report);
    report.outcome = outcome(&report, options);
    Ok(report)
}

/// Adds what there is to say of each rule file to its errors.
pub(super) fn lint(report: &mut CheckReport, linting: &Linting, dialect: Dialect) {
    let findings = linting.run(&report.rules.files);
    for ((file, mut found), of_file) in report.rules.files.iter().zip(findings).zip(&mut report.files) {
        found.extend(remarks(file, dialect));
        if of_file.diagnostics.is_empty() {
            found.extend(file.lack_of_rules());
        } else {
            // The rule that would record a metric may be the one that failed to load.
            found.retain(|finding| finding.code != Some(UNRECORDED_METRIC.name));
        }
        of_file.diagnostics.extend(found);
    }
}

/// What is worth saying of a file, whichever lints run.
fn remarks(file: &RuleFile, dialect: Dialect) -> Vec<Diagnostic> {
    let mut remarks = file.skipped.clone();
    // Sloth writes a document for each of its inputs, for its users to split or to hand to a ruler that reads them all.
    let is_from_sloth = file.source.text.lines().take(3).any(|line| line.starts_with("# Code generated by Sloth"));
    let level = if is_from_sloth { Level::Note } else { Level::Warning };
    remarks.extend(file.later_documents().into_iter().map(|remark| Diagnostic { level, ..remark }));
    remarks.extend(file.nested_groups());
    remarks.extend(file.need_of_new_server());
    if dialect == Dialect::Promtool {
        remarks.extend(file.need_of_compiling());
    }
    remarks
}

pub(super) fn add_routing(
    report: &mut CheckReport,
    name: String,
    alertmanager: &Alertmanager,
    linting: &Linting,
    options: &CheckOptions,
) {
    let mut routing = Routing::new(alertmanager, &report.rules.files, &options.external_labels);
    routing.knows_alerts &= report.count(Level::Error) == 0;
    let contents = Contents::Alertmanager {
        routes: routing.config.routes.len(),
        receivers: routing.config.receivers.len(),
        inhibitions: routing.config.inhibit_rules.len(),
    };
    let findings = linting.run_on_routing(&routing, &report.rules.files);
    let destinations = routing.destinations();
    drop(routing);

    report.files.push(FileReport { name, contents, diagnostics: Vec::new() });
    report.destinations = Some(destinations);
    report.lists_destinations = options.list_routes;
    report.remarks.extend(alertmanager.config.remarks.iter().map(Diagnostic::note));
    for found in findings {
        report.add(found);
    }
}

/// The empty name stands for the warnings that are no lint's.
fn has_run(name: &str, linting: &Linting, options: &CheckOptions, has_routes: bool) -> bool {
    let Some(lint) = linting.lints.iter().find(|lint| lint.name == name) else { return name.is_empty() };
    (!lint.is_of_data() || options.series.is_some()) && (!lint.is_of_routing() || has_routes)
}

fn outcome(report: &CheckReport, options: &CheckOptions) -> CheckOutcome {
    // In promtool's dialect, only a lint fails a file that promtool would pass.
    let is_fatal = |found: &Diagnostic| {
        found.level == Level::Warning && (options.dialect == Dialect::Burnlatch || found.code.is_some())
    };
    if report.count(Level::Error) > 0 {
        CheckOutcome::Errors
    } else if options.lint_fatal.unwrap_or(options.config.is_lint_fatal) && report.diagnostics().any(is_fatal) {
        CheckOutcome::FatalWarnings
    } else {
        CheckOutcome::Passed
    }
}
