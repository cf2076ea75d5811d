//! A test file for each rule file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use index_vec::IndexVec;
use rayon::prelude::*;

use super::run::{Scaffold, ScaffoldOptions, scaffold_files};
use crate::base::diagnostic::InputError;
use crate::base::progress::Progress;
use crate::input::paths::mirrored;
use crate::model::analysis::{Analysis, Deployment, Reads};
use crate::model::rules::{RuleId, RuleSet};

/// The same as [`scaffold`](super::scaffold), with `api/slo_test.yaml` for `api/slo.yaml`. The path in `options` is the
/// directory that they go below. Each test file loads its rule file, and those whose results that one reads.
pub fn scaffold_each_file(rule_set: &RuleSet, options: &ScaffoldOptions) -> Result<Vec<Scaffold>, InputError> {
    rule_set.require_alerts(&options.alerts)?;
    let rules = Analysis::new(rule_set.groups(), Deployment::Unknown);
    let file_of: IndexVec<RuleId, usize> = rule_set
        .files
        .iter()
        .enumerate()
        .flat_map(|(place, file)| std::iter::repeat_n(place, file.rule_count()))
        .collect();
    let mut files_read = vec![BTreeSet::new(); rule_set.files.len()];
    for id in rules.ids() {
        let facts = rules.facts(id);
        for selector in &Reads::of_rule(rules.rule(id)).selectors {
            let alerts = rules.writers().of(selector).into_iter().filter(|id| rules.rule(*id).alert.is_some());
            files_read[file_of[id]]
                .extend(facts.recording_rules(selector).into_iter().chain(alerts).map(|id| file_of[id]));
        }
    }

    let names: Vec<_> = rule_set.files.iter().map(|file| Path::new(&file.source.name)).collect();
    let paths = test_paths(&mirrored(&names, &[], options.path.as_deref().unwrap_or(Path::new(""))));
    let is_chosen = |place: &usize| {
        rule_set.files[*place]
            .rules()
            .any(|rule| options.alerts.is_empty() || options.alerts.iter().any(|it| rule.raises(it)))
    };
    let chosen: Vec<_> = (0..names.len()).filter(is_chosen).collect();
    let meter = options.progress.start("searching");
    let done = AtomicUsize::new(0);
    let of_file = |place: &usize| {
        let files = needed_files(*place, &files_read).into_iter().map(|it| rule_set.files[it].clone()).collect();
        let loaded = RuleSet { files, features: rule_set.features, ..RuleSet::default() };
        let options =
            ScaffoldOptions { path: Some(paths[*place].clone()), progress: Progress::default(), ..options.clone() };
        let result = scaffold_files(&loaded, &options, Some(&rule_set.files[*place].source));
        meter.share((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / chosen.len() as f64);
        result
    };
    chosen.par_iter().map(of_file).collect()
}

fn needed_files(first: usize, files_read: &[BTreeSet<usize>]) -> BTreeSet<usize> {
    let mut needed = BTreeSet::new();
    let mut waiting = vec![first];
    while let Some(file) = waiting.pop() {
        if needed.insert(file) {
            waiting.extend(&files_read[file]);
        }
    }
    needed
}

/// `a.yml` beside `a.yaml` keeps its extension, so that no two files get one name.
fn test_paths(mirrored: &[PathBuf]) -> Vec<PathBuf> {
    let mut taken = BTreeSet::new();
    let mut paths = Vec::new();
    for path in mirrored {
        let named = |stem: Option<&std::ffi::OsStr>| {
            path.with_file_name(format!("{}_test.yaml", stem.unwrap_or_default().display()))
        };
        let usual = named(path.file_stem());
        paths.push(if taken.insert(usual.clone()) { usual } else { named(path.file_name()) });
    }
    paths
}
