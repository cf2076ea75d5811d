//! Which rules a server runs just as they are given.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::options::Options;
use crate::model::analysis::Analysis;
use crate::model::rules::RuleId;
use crate::model::server::Fingerprint;

/// How a rule, with all the rules that it reads, compares with what the server has loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Loaded,
    /// The server has no rule of that name, or it is not known which rules it has.
    Unknown,
    /// The server has another rule of that name.
    Edited,
}

pub fn standings(rules: &Analysis<'_>, options: &Options<'_>) -> IndexVec<RuleId, Standing> {
    let mut standings = index_vec![Standing::Unknown; rules.ids().count()];
    let Some(server) = options.server else { return standings };
    let names: FxHashSet<_> = server.rules().map(|(_, rule)| rule.name.as_str()).collect();
    let fingerprints: FxHashSet<_> = server.rules().filter_map(|(_, rule)| rule.fingerprint).collect();
    for id in rules.ids().filter(|id| names.contains(rules.rule(*id).name())) {
        let group = rules.group(id);
        let fingerprint = Fingerprint::of(rules.rule(id), options.interval(group), group.limit);
        let is_loaded = fingerprint.is_some_and(|fingerprint| fingerprints.contains(&fingerprint));
        standings[id] = if is_loaded { Standing::Loaded } else { Standing::Edited };
    }
    for stage in &rules.dependencies().stages {
        let involved = stage.rules.iter().flat_map(|id| rules.dependencies().read_by(*id)).chain(&stage.rules);
        let worst = involved.map(|id| standings[*id]).max().unwrap_or(Standing::Unknown);
        for id in &stage.rules {
            standings[*id] = worst;
        }
    }
    standings
}
