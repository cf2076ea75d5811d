//! Runs lints over files.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::Lint;
use super::evidence::Evidence;
use super::house::HousePolicy;
use super::lints::wrong_source;
use super::routing::Routing;
use super::silence::Silences;
use super::subject::{Dialect, Subject};
use crate::base::diagnostic::Diagnostic;
use crate::base::time::Duration;
use crate::model::analysis::{Analysis, BurnAlert, BurnWindow, Deployment, Facts, conditions};
use crate::model::rules::{GroupMaker, RuleFile, RuleId};

const RULES_PER_TASK: usize = 200;

pub struct Linting {
    pub lints: Vec<&'static Lint>,
    pub dialect: Dialect,
    pub scrape_interval: Option<Duration>,
    pub house: HousePolicy,
    /// Whether series will be looked at, so that the lints which can use them wait for that.
    pub has_series: bool,
}

impl Linting {
    /// What the lints find in each file, in the order of its lines.
    pub fn run(&self, files: &[RuleFile]) -> Vec<Vec<Diagnostic>> {
        if self.lints.is_empty() {
            return vec![Vec::new(); files.len()];
        }
        let analysis = Analysis::new(files.iter().flat_map(|file| &file.groups), Deployment::Unknown);
        let mut ids = analysis.ids();
        let ids_by_file: Vec<Vec<_>> =
            files.iter().map(|file| ids.by_ref().take(file.rule_count()).collect()).collect();
        files.par_iter().zip(ids_by_file).map(|(file, ids)| self.run_on_file(file, &ids, &analysis)).collect()
    }

    /// What the routing lints find, in the configuration or in one of `files`.
    pub fn run_on_routing(&self, routing: &Routing<'_>, files: &[RuleFile]) -> Vec<Diagnostic> {
        let silences: Vec<_> = files.iter().map(|file| (file, Silences::read(file).0)).collect();
        let mut found = Vec::new();
        for lint in self.lints.iter().filter(|lint| lint.is_of_routing()) {
            let mut own = lint.run_on_routing(routing);
            for (file, silences) in &silences {
                for rule in file.rules().filter(|rule| silences.cover(lint, rule)) {
                    own.retain(|it| !it.location.as_ref().is_some_and(|at| at.is_same(&rule.name.location)));
                }
            }
            found.extend(own);
        }
        found
    }

    fn run_on_file(&self, file: &RuleFile, ids: &[RuleId], analysis: &Analysis<'_>) -> Vec<Diagnostic> {
        let (silences, mut found) = Silences::read(file);
        let ids: Vec<_> = ids.iter().copied().filter(|id| analysis.group(*id).maker != GroupMaker::SloRecord).collect();
        let identity = |id: RuleId| (&*analysis.rule(id).name, analysis.rule(id).label_pairs());
        let mut by_identity: FxHashMap<_, Vec<RuleId>> = FxHashMap::default();
        for &id in &ids {
            by_identity.entry(identity(id)).or_default().push(id);
        }
        found.par_extend(ids.par_iter().with_min_len(RULES_PER_TASK).flat_map_iter(|&id| {
            let alike = &by_identity[&identity(id)];
            let subject = self.subject(analysis.facts(id), &alike[..alike.partition_point(|other| *other < id)]);
            let heard = self.lints.iter().filter(|lint| !silences.cover(lint, subject.rule));
            let ready = heard.filter(|lint| !(self.has_series && lint.can_use_data()));
            ready.flat_map(|lint| lint.run(&subject)).collect::<Vec<_>>()
        }));
        once_each(found)
    }

    fn subject<'a>(&'a self, facts: Facts<'a>, same_name: &'a [RuleId]) -> Subject<'a> {
        let conditions = if facts.rule().alert.is_some() { conditions(&facts.rule().expr.written) } else { Vec::new() };
        let ratio_conditions: Vec<_> =
            conditions.iter().filter_map(|condition| BurnWindow::of(condition, &facts)).collect();
        Subject {
            rule: facts.rule(),
            nodes: facts.rule().expr.written.descendants().collect(),
            same_name,
            burn: if ratio_conditions.is_empty() { None } else { BurnAlert::of(&facts) },
            conditions,
            ratio_conditions,
            facts,
            dialect: self.dialect,
            scrape_interval: self.scrape_interval,
            house: &self.house,
        }
    }

    /// What the lints that look at series find, file by file. A server gets one question at a time.
    pub fn run_on_data(&self, files: &[RuleFile], evidence: &Evidence<'_>) -> Vec<Diagnostic> {
        let analysis = Analysis::new(files.iter().flat_map(|file| &file.groups), Deployment::Unknown);
        let subjects: Vec<_> = analysis.ids().map(|id| self.subject(analysis.facts(id), &[])).collect();
        let mut found = Vec::from_iter(wrong_source(&subjects, evidence));
        let evidence = found.is_empty().then_some(evidence);
        let mut subjects = subjects.iter();
        for file in files {
            let (silences, _) = Silences::read(file);
            let mut own = Vec::new();
            for subject in subjects
                .by_ref()
                .take(file.rule_count())
                .filter(|it| analysis.group(it.facts.id).maker != GroupMaker::SloRecord)
            {
                for lint in self.lints.iter().filter(|lint| !silences.cover(lint, subject.rule)) {
                    own.extend(lint.run_on_data(subject, evidence));
                }
            }
            found.extend(once_each(own));
        }
        found
    }
}

/// Sorts the diagnostics by position and drops repeats. Repeats arise because rules share the text of an SLO, of a
/// group's labels and of a YAML anchor.
fn once_each(mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place = |diagnostic: &Diagnostic| diagnostic.location.as_ref().map(|location| location.span);
    let mut reported = FxHashSet::default();
    found.retain(|diagnostic| reported.insert((place(diagnostic), diagnostic.message.clone())));
    found.sort_by_key(place);
    found
}
