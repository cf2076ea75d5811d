//! The two versions of the rules side by side, and the alerts that each change reaches.

use std::collections::{BTreeMap, BTreeSet};

use super::options::Harm;
use super::report::Break;
use crate::model::analysis::Analysis;
use crate::model::changes::{ChangeKind, Changes, RuleChange};
use crate::model::rules::{Counting, Rule, RuleId};
use crate::render::words::some_names;

pub struct Both<'a> {
    pub old: &'a Analysis<'a>,
    pub new: &'a Analysis<'a>,
    pub changes: Changes,
}

impl<'a> Both<'a> {
    /// The new version of the changed rule, or the old one if it was removed.
    pub fn rule(&self, change: &RuleChange) -> &'a Rule {
        match (change.new, change.old) {
            (Some(id), _) => self.new.rule(id),
            (None, old) => self.old.rule(old.expect("a change has a rule")),
        }
    }

    /// The new rules that the change reaches, the changed rule first.
    pub fn reached(&self, change: &RuleChange) -> Vec<RuleId> {
        let mut reached = Vec::new();
        if change.kind != ChangeKind::Moved {
            reached.extend(change.new);
        }
        if change.alters_output() {
            let followers =
                self.old.dependencies().downstream(change.old).into_iter().filter_map(|id| self.changes.later[id]);
            let all = self.new.dependencies().downstream(change.new.into_iter().chain(followers));
            reached.extend(all.into_iter().filter(|id| Some(*id) != change.new));
        }
        reached
    }

    /// The names of the alerts that the change reaches, each once.
    pub fn affected(&self, change: &RuleChange) -> Vec<String> {
        let removed = if change.new.is_none() { change.old.map(|id| self.old.rule(id)) } else { None };
        let rules = removed.into_iter().chain(self.reached(change).into_iter().map(|id| self.new.rule(id)));
        let mut seen = BTreeSet::new();
        rules
            .filter(|rule| rule.alert.is_some() && seen.insert(rule.name()))
            .map(|rule| rule.name().to_owned())
            .collect()
    }

    /// Maps the old name of each renamed rule to its new one.
    pub fn renamed(&self) -> BTreeMap<&'a str, &'a str> {
        let renamings = self.changes.all.iter().filter(|change| change.kind == ChangeKind::Renamed);
        renamings.filter_map(|it| Some((self.old.rule(it.old?).name(), self.new.rule(it.new?).name()))).collect()
    }

    /// A break for each record that new rules read, and that only an old rule wrote. The rules that read one are
    /// added to `starved`, with those that read them.
    pub fn records_gone(&self, starved: &mut BTreeSet<RuleId>) -> Vec<Break> {
        let reached: BTreeSet<_> = self.changes.all.iter().flat_map(|change| self.reached(change)).collect();
        let added = self.changes.all.iter().filter_map(|change| change.new);
        let mut readers = BTreeMap::<&str, Vec<RuleId>>::new();
        for id in reached.into_iter().chain(added).collect::<BTreeSet<_>>() {
            let expressions: Vec<_> =
                self.new.rule(id).expressions().map(|it| it.as_written(Counting::Exact)).collect();
            for selector in expressions.iter().flat_map(|expr| expr.selectors()).filter(|it| it.metric_name().is_some())
            {
                let earlier = self
                    .old
                    .writers()
                    .of(selector)
                    .into_iter()
                    .map(|id| self.old.rule(id))
                    .find(|it| it.alert.is_none());
                if let Some(record) = earlier
                    && self.new.writers().of(selector).is_empty()
                {
                    readers.entry(record.name()).or_default().push(id);
                }
            }
        }
        let renamed = self.renamed();
        let mut breaks = Vec::new();
        for (record, ids) in readers {
            let downstream = self.new.dependencies().downstream(ids.iter().copied());
            let alerts = downstream
                .iter()
                .filter(|id| !ids.contains(id))
                .map(|id| self.new.rule(*id))
                .filter(|it| it.alert.is_some());
            let through = some_names(alerts.map(Rule::name));
            let how = match renamed.get(record) {
                Some(name) => format!("is renamed to `{name}`"),
                None if self.new.writers().recording(record).is_empty() => "is no longer recorded".to_owned(),
                None => "is recorded with other labels".to_owned(),
            };
            let names = some_names(ids.iter().map(|id| self.new.rule(*id).name()));
            let mut message = format!("`{record}` {how}, but is still read by {names}");
            if !through.is_empty() {
                message += &format!(", and through that by {through}");
            }
            breaks.push(Break::new(Harm::RecordGone, Some(&self.new.rule(ids[0]).name.location), message));
            starved.extend(downstream);
        }
        breaks
    }
}
