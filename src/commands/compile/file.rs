//! Compiles one file.

use std::collections::BTreeSet;

use super::group::GroupWriter;
use super::patterns::HelperMetrics;
use super::plan::{FilePlanner, RulePlan};
use super::stream;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::base::labels::METRIC_NAME;
use crate::base::option_name::OptionName;
use crate::model::analysis::{Analysis, Deployment, TemplateUses};
use crate::model::rules::EMPTY_PIPE;
use crate::model::rules::{Counting, FileDraft, Group, Rule, RuleFile, RuleId, RuleSet};

/// How to compile. The defaults give a plain rule file for an unmodified Prometheus.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// Keep `burn()`'s exact counts, for servers run with `promql-extended-range-selectors`.
    pub anchored: bool,
    /// Wrap a plain file in a `PrometheusRule` of this name.
    pub object_name: Option<String>,
    /// Leave an alert that has no exact stock form as a stock rule, with a warning, instead of failing.
    pub where_possible: bool,
    /// The names of the external labels that vmalert adds, which may be none. `None` if that is not known.
    pub vmalert_labels: Option<Vec<String>>,
}

impl CompileOptions {
    pub(crate) fn counting(&self) -> Counting {
        if self.anchored { Counting::Exact } else { Counting::Extrapolated }
    }
}

/// A rule file that Prometheus loads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// Its YAML.
    pub text: String,
    /// What it does not do as its source does.
    pub warnings: Vec<Diagnostic>,
}

/// Gives each file of `rules` as stock rules that alert on the same labels at the same steps, or says of each rule
/// that has no such form why not. Like a server's files, each is compiled without regard to the others.
pub fn compile(rules: &RuleSet, options: &CompileOptions) -> Result<Vec<Compiled>, InputError> {
    compile_all(rules.files.iter().map(|file| (file, options.clone())))
}

/// Fails with the errors of all the files.
pub fn compile_all<'f>(
    files: impl Iterator<Item = (&'f RuleFile, CompileOptions)>,
) -> Result<Vec<Compiled>, InputError> {
    let mut compiled = Vec::new();
    let mut errors = Vec::new();
    for (file, options) in files {
        match compile_file(file, &options) {
            Ok(one) => compiled.push(one),
            Err(error) => {
                errors.extend(error.0);
                errors.extend(way_out(file, &options));
            }
        }
    }
    if errors.is_empty() { Ok(compiled) } else { Err(InputError(errors)) }
}

/// How many of a file's rules no server could be given.
pub fn refusals(file: &RuleFile) -> usize {
    let options = CompileOptions { vmalert_labels: Some(Vec::new()), ..CompileOptions::default() };
    compile_file(file, &options).map_or_else(|error| error.0.len(), |_| 0)
}

/// Names `where_possible`, if that would get the file through.
fn way_out(file: &RuleFile, options: &CompileOptions) -> Option<Diagnostic> {
    compile_file(file, &CompileOptions { where_possible: true, ..options.clone() }).ok()?;
    let option = OptionName::WherePossible;
    Some(Diagnostic::note(format!("with {option}, a refused alert is left as a stock rule and the rest is compiled")))
}

fn compile_file(file: &RuleFile, options: &CompileOptions) -> Result<Compiled, InputError> {
    // Deployed, the result would take every alert away.
    if file.source.is_piped && file.is_blank() {
        let error = Diagnostic::error(format!("no rules were read from {}", file.source.name));
        return Err(error.with_help(EMPTY_PIPE.to_owned()).into());
    }
    let analysis = Analysis::new(&file.groups, Deployment::OneServer);
    let planner = FilePlanner::new(&analysis, options.counting(), options.vmalert_labels.as_deref());
    let mut errors = stream::clashing_groups(&file.groups);
    if options.object_name.is_some() {
        errors.extend(stream::unwrappable_keys(file));
    }
    let mut warnings = Vec::new();
    let mut left_stock = Vec::new();
    let mut plans = Vec::new();
    for id in analysis.ids() {
        let rule = analysis.rule(id);
        match planner.plan(id) {
            Ok(plan) => {
                warnings.extend(losses(rule, &plan));
                warnings.extend(hidden_helpers(rule, analysis.group(id), &plan));
                plans.push((id, plan));
            }
            Err(refused) if options.where_possible => {
                warnings.push(refused.as_warning(rule));
                left_stock.push(id);
                plans.push((id, RulePlan::default()));
            }
            Err(refused) => errors.push(refused.as_error(rule)),
        }
    }
    if !errors.is_empty() {
        return Err(InputError(errors));
    }
    warnings.extend(readers_of(&left_stock, &analysis));
    let written = write(file, &planner, &plans, options);
    if written.has_lost_layout && file.source.text.contains('#') {
        let message = format!("{} could not be edited in place, so the output lacks its comments", file.source.name);
        let help = "look for a `|` block just above a key that is removed, such as `latch`, and move that key above it";
        warnings.push(Diagnostic::warning(message).with_help(help.to_owned()));
    }
    Ok(Compiled { text: written.text, warnings })
}

fn write(
    file: &RuleFile,
    planner: &FilePlanner<'_>,
    plans: &[(RuleId, RulePlan)],
    options: &CompileOptions,
) -> stream::Written {
    let companions: BTreeSet<_> = plans.iter().flat_map(|(_, plan)| &plan.companions).copied().collect();
    let helper_metrics = HelperMetrics(plans.iter().flat_map(|(_, plan)| planner.helper_metrics(plan)).collect());
    let mut draft = FileDraft::new(file);
    draft.replace_slos();
    let mut later_plans = plans;
    for group in &file.groups {
        let (own_plans, rest) = later_plans.split_at(group.rules.len());
        later_plans = rest;
        if let Some(mapping) = draft.group(group) {
            GroupWriter::new(group, planner, &companions, &helper_metrics).edit(mapping, own_plans);
        }
        let is_wrapped = options.object_name.is_some() && group.list.is_outer_document();
        if is_wrapped || group.list.schema.is_kubernetes_object() {
            draft.quote_strings(group);
        }
    }
    stream::text(draft, options.object_name.as_deref())
}

/// What a compiled rule does otherwise than its source, short of alerting at other steps.
fn losses(rule: &Rule, plan: &RulePlan) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if rule.alert.as_ref().is_some_and(|alert| alert.policy.owner.is_some()) {
        let message = format!("the `owner` of `{}` is dropped: Prometheus has no manual reset", &*rule.name);
        warnings.push(Diagnostic::warning(message).at(rule.location_of("latch")));
    }
    if plan.is_late_on_vmalert {
        let message = format!("on vmalert, `{}` will fire and resolve one evaluation late", &*rule.name);
        let why = "its conditions go through recorded series, so that it works whatever external labels vmalert adds";
        let help = format!("name those labels, or say `none`, with {}", OptionName::VmalertLabels);
        warnings.push(Diagnostic::warning(message).at(rule.location_of("expr")).why(why).with_help(help));
    }
    for annotation in rule.missing_telemetry().into_iter().flat_map(|missing| &missing.annotations) {
        if TemplateUses::of(annotation).reads_value().is_yes() {
            let message = "once compiled, `$value` of a missing-telemetry alert is that of a helper rule";
            warnings.push(Diagnostic::warning(message).at(annotation.text.location.clone()));
        }
    }
    for annotation in rule.annotations() {
        if plan.held.is_some() && TemplateUses::of(annotation).reads_label(METRIC_NAME).is_yes() {
            let message = format!("while `{}` is held, `$labels.__name__` is the name of a helper rule", &*rule.name);
            warnings.push(Diagnostic::warning(message).at(annotation.text.location.clone()));
        }
    }
    warnings
}

/// Only the server's setup says whether such a group reads what it has recorded.
fn hidden_helpers(rule: &Rule, group: &Group, plan: &RulePlan) -> Option<Diagnostic> {
    if plan.helpers.is_empty() {
        return None;
    }
    let filter = group.read_filter.as_ref()?;
    let message =
        format!("`{}` reads back what its group records, which `{}` may hide or relabel", &*rule.name, &**filter);
    let warning = Diagnostic::warning(message).at(filter.location.clone());
    let help = "record the alert's inputs in this group, and move the alert to a group without that key";
    Some(warning.why("it would then not be held, or would report telemetry as missing").with_help(help.to_owned()))
}

/// Warnings for the alerts that see the state of one that was left stock, and so may fire at other steps too.
fn readers_of(left_stock: &[RuleId], analysis: &Analysis<'_>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if left_stock.is_empty() {
        return warnings;
    }
    for id in analysis.ids().filter(|id| analysis.rule(*id).alert.is_some() && !left_stock.contains(id)) {
        if let Some(read) = analysis.dependencies().closure([id]).into_iter().find(|read| left_stock.contains(read)) {
            let name = &analysis.rule(id).name;
            let message = format!(
                "`{}` may fire at other times than its source: it can read the state of `{}`, which is left stock",
                &**name,
                &*analysis.rule(read).name
            );
            warnings.push(Diagnostic::warning(message).at(name.location.clone()));
        }
    }
    warnings
}
