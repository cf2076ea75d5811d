//! Keeps stored records from hiding a change of the rules that write them.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::time::Duration;
use crate::commands::replay::Prepared;
use crate::input::series::SeriesSet;
use crate::model::analysis::{Analysis, Deployment};
use crate::model::changes::{Changes, Version};
use crate::model::rules::{Rule, RuleId, RuleSet};
use crate::run::engine::{Options, Recorded, Stored};

/// Raw samples may lack this much of the span, or a tenth of it, since windows always take some time to fill.
const EXCUSED: Duration = Duration::minutes(15);

/// The rules of each version that may write other series than their counterparts, or that have none.
pub struct Altered<'r> {
    old: Vec<&'r Rule>,
    new: Vec<&'r Rule>,
}

impl<'r> Altered<'r> {
    pub fn between(old: &'r RuleSet, new: &'r RuleSet) -> Self {
        let [old, new] = [old, new].map(|rules| Analysis::new(rules.groups(), Deployment::OneServer));
        let changes = Changes::between(Version { rules: &old, root: "" }, Version { rules: &new, root: "" });
        let altering = || changes.all.iter().filter(|change| change.alters_output());
        let mut in_old = old.dependencies().downstream(altering().filter_map(|change| change.old));
        let followers = in_old.iter().filter_map(|id| changes.later[*id]);
        let in_new = new.dependencies().downstream(altering().filter_map(|change| change.new).chain(followers));
        in_old.extend(in_new.iter().filter_map(|id| changes.earlier[*id]));
        in_old.sort_unstable();
        in_old.dedup();
        let rules = |analysis: &Analysis<'r>, ids: Vec<RuleId>| ids.into_iter().map(|id| analysis.rule(id)).collect();
        Self { old: rules(&old, in_old), new: rules(&new, in_new) }
    }

    fn records(&self) -> impl Iterator<Item = &'r Rule> {
        self.old.iter().chain(&self.new).copied().filter(|rule| rule.alert.is_none())
    }

    pub fn has_records(&self) -> bool {
        self.records().next().is_some()
    }

    pub fn includes(&self, rule: &Rule) -> bool {
        self.old.iter().chain(&self.new).any(|own| std::ptr::eq(*own, rule))
    }

    /// `series` without what the altered records have stored, so that each version computes its own or has none.
    pub fn without_stored<'s>(&self, series: &'s SeriesSet) -> Cow<'s, SeriesSet> {
        let mut stored = FxHashSet::default();
        for rule in self.records() {
            let is_own = |labels: &&Labels| rule.label_pairs().iter().all(|(name, value)| labels.value(name) == *value);
            stored.extend(series.store.named(rule.name()).map(|it| &it.labels).filter(is_own));
        }
        if stored.is_empty() {
            return Cow::Borrowed(series);
        }
        let store = series.store.filtered(|it| !stored.contains(&it.labels)).shareable();
        Cow::Owned(SeriesSet { store, ..series.clone() })
    }

    /// For each altered record that `replay` needs and whose raw samples reach less far than its stored ones in
    /// `series`: its name, and what could not be computed.
    pub fn uncomputed(&self, rules: &RuleSet, replay: &Prepared<'_>, series: &SeriesSet) -> Vec<(String, Period)> {
        let needed: Vec<_> = replay.running.needed().into_iter().map(|id| replay.running.rules.rule(id)).collect();
        let analysis = Analysis::new(rules.groups(), Deployment::OneServer);
        let options = Options { server: None, ..replay.engine.clone() };
        let span = replay.span();
        let mut found = Vec::new();
        for stand_in in Stored::of(&analysis, &series.store, &options, Recorded::StandsIn).stand_ins {
            let is_needed = needed.iter().any(|rule| std::ptr::eq(*rule, stand_in.rule));
            let longest =
                stand_in.periods.iter().filter_map(|period| period.overlap(span)).max_by_key(|it| it.length());
            let is_much = |period: &Period| {
                *period == span || period.length() > EXCUSED.max(Duration(span.length().millis() / 10))
            };
            if is_needed
                && self.includes(stand_in.rule)
                && let Some(period) = longest.filter(is_much)
            {
                found.push((stand_in.rule.name().to_owned(), period));
            }
        }
        found
    }
}
