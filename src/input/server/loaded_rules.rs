//! The rules that a server has loaded, from `/api/v1/rules`.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use xxhash_rust::xxh64::xxh64;

use super::client::Client;
use crate::base::diagnostic::InputError;
use crate::base::time::{Duration, Timestamp};
use crate::model::server::{Fingerprint, LoadedGroup, LoadedRule, Phase, RuleText};
use crate::syntax::yaml::Draft;

/// A group starts no later than this after its turn, unless the server is overloaded.
const PROMPT: Duration = Duration(50);

#[derive(Deserialize)]
pub struct ListedRules {
    #[serde(default)]
    groups: Vec<ListedGroup>,
}

#[derive(Deserialize)]
struct ListedGroup {
    name: String,
    #[serde(default)]
    file: String,
    interval: Duration,
    #[serde(default)]
    limit: usize,
    #[serde(rename = "lastEvaluation")]
    last_evaluation: Option<Timestamp>,
    rules: Option<Vec<ListedRule>>,
}

#[derive(Deserialize)]
struct ListedRule {
    #[serde(rename = "type")]
    kind: String,
    name: String,
    query: String,
    #[serde(default)]
    duration: Duration,
    #[serde(default, rename = "keepFiringFor", alias = "keep_firing_for")]
    keep_firing_for: Duration,
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, String>>,
}

/// How a build of Prometheus turns a label set into the bytes that it hashes.
#[derive(Clone, Copy)]
enum LabelEncoding {
    LengthFirst,
    VarintFirst,
    Terminated,
}

impl ListedRules {
    pub fn of(server: &Client) -> Result<Self, InputError> {
        let mut listed: Self = server.data("rules", &[("exclude_alerts", "true".to_owned())]).map_err(|refusal| {
            InputError::new(format!("cannot ask {} for its rules: {}", server.name_and_route(), refusal.why()))
        })?;
        // Thanos lists a group once for each server that has it.
        let mut seen = FxHashSet::default();
        listed.groups.retain(|it| it.interval.is_positive() && seen.insert((it.file.clone(), it.name.clone())));
        Ok(listed)
    }

    pub fn unless_empty(self, server: &Client) -> Result<Self, InputError> {
        if self.groups.is_empty() {
            return Err(InputError::new(format!("{} has no rules loaded: name a rule file", server.name())));
        }
        Ok(self)
    }

    /// A text for each of the server's files. The API does not say whether a group's interval is its own, so one that
    /// equals `usual_interval` is left out. It has no query offsets, so those come by the name of an alert in the group.
    pub fn texts(&self, usual_interval: Option<Duration>, offsets: &FxHashMap<String, Duration>) -> Vec<RuleText> {
        let mut by_file = BTreeMap::<&str, Vec<Draft>>::new();
        for group in &self.groups {
            let mut keys = vec![("name", Draft::text(&group.name))];
            if Some(group.interval) != usual_interval {
                keys.push(("interval", Draft::text(group.interval)));
            }
            let offset = group.rules().filter_map(|rule| offsets.get(&rule.name)).max();
            keys.extend(offset.map(|offset| ("query_offset", Draft::text(offset))));
            keys.extend(group.limit().map(|limit| ("limit", Draft::Plain(limit.to_string()))));
            keys.push(("rules", Draft::list(group.rules().map(ListedRule::draft))));
            by_file.entry(&group.file).or_default().push(Draft::map(keys));
        }
        let text = |(file, groups)| RuleText {
            name: source_name(file),
            yaml: Draft::map([("groups", Draft::list(groups))]).document(),
        };
        by_file.into_iter().map(text).collect()
    }

    /// The groups by name.
    pub(super) fn loaded_groups(&self) -> BTreeMap<String, Vec<LoadedGroup>> {
        let parsed = RuleText::load_all(&self.texts(None, &FxHashMap::default()));
        let parsed: FxHashMap<_, _> =
            parsed.groups().map(|it| ((it.name.location.source.name.clone(), &*it.name), it)).collect();
        let encoding = self.label_encoding();
        let mut groups = BTreeMap::<String, Vec<_>>::new();
        for group in &self.groups {
            let mut rules = Vec::new();
            for rule in parsed.get(&(source_name(&group.file), group.name.as_str())).iter().flat_map(|it| &it.rules) {
                let fingerprint = Fingerprint::of(rule, group.interval, group.limit());
                rules.push(LoadedRule { name: rule.name().to_owned(), fingerprint });
            }
            if rules.len() < group.rules().count() {
                rules.extend(group.rules().map(|rule| LoadedRule { name: rule.name.clone(), fingerprint: None }));
            }
            let phase = encoding.map(|encoding| group.hashed_phase(encoding)).or(group.last_run().map(Phase::Seen));
            let loaded = LoadedGroup { file: group.file.clone(), interval: group.interval, phase, rules };
            groups.entry(group.name.clone()).or_default().push(loaded);
        }
        groups
    }

    /// The encoding whose hashes account for when the groups last ran. A hash is exact, while the time that the server
    /// reports is when it got round to the group.
    fn label_encoding(&self) -> Option<LabelEncoding> {
        let median_delay = |encoding: LabelEncoding| {
            let delay = |group: &ListedGroup| {
                let since_origin = group.last_run()? - group.hashed_phase(encoding).origin(group.interval);
                Some(Duration(since_origin.millis().rem_euclid(group.interval.millis())))
            };
            let mut delays: Vec<_> = self.groups.iter().filter_map(delay).collect();
            delays.sort_unstable();
            Some((*delays.get(delays.len() / 2)?, encoding))
        };
        let all = [LabelEncoding::LengthFirst, LabelEncoding::VarintFirst, LabelEncoding::Terminated];
        let (delay, encoding) = all.into_iter().filter_map(median_delay).min_by_key(|(delay, _)| *delay)?;
        (delay <= PROMPT).then_some(encoding)
    }
}

/// What messages call one of the server's files. The lines that they name are those of the rebuilt text.
fn source_name(file: &str) -> String {
    format!("server:{file}")
}

impl ListedGroup {
    fn rules(&self) -> impl Iterator<Item = &ListedRule> {
        self.rules.iter().flatten()
    }

    fn limit(&self) -> Option<usize> {
        (self.limit > 0).then_some(self.limit)
    }

    /// A group that has not run yet has a time in the year 1.
    fn last_run(&self) -> Option<Timestamp> {
        self.last_evaluation.filter(|time| *time > Timestamp::EPOCH)
    }

    /// Prometheus spreads its groups over their intervals by the hash of the label set `{file, name}`.
    fn hashed_phase(&self, encoding: LabelEncoding) -> Phase {
        let mut bytes = Vec::new();
        for text in ["file", &self.file, "name", &self.name] {
            match encoding {
                LabelEncoding::LengthFirst if text.len() < 255 => bytes.push(text.len() as u8),
                LabelEncoding::LengthFirst => bytes.extend((((text.len() as u32) << 8) | 0xff).to_le_bytes()),
                LabelEncoding::VarintFirst => prost::encoding::encode_varint(text.len() as u64, &mut bytes),
                LabelEncoding::Terminated => {}
            }
            bytes.extend(text.bytes());
            if matches!(encoding, LabelEncoding::Terminated) {
                bytes.push(0xff);
            }
        }
        Phase::Hash(xxh64(&bytes, 0))
    }
}

impl ListedRule {
    fn draft(&self) -> Draft {
        let kind = if self.kind == "recording" { "record" } else { "alert" };
        let mut keys = vec![(kind, Draft::text(&self.name)), ("expr", Draft::text(&self.query))];
        for (key, wait) in [("for", self.duration), ("keep_firing_for", self.keep_firing_for)] {
            if wait.is_positive() {
                keys.push((key, Draft::text(wait)));
            }
        }
        for (key, pairs) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            if let Some(pairs) = pairs.as_ref().filter(|pairs| !pairs.is_empty()) {
                keys.push((key, Draft::map(pairs.iter().map(|(name, text)| (name.as_str(), Draft::text(text))))));
            }
        }
        Draft::map(keys)
    }
}
