//! What a fetch learned besides the samples, and how a saved file holds that.
//!
//! OpenMetrics has no place for a document, so it is cut into parts, each a label of a series of its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::InputError;
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::model::series::Store;
use crate::model::server::{RuleText, ServerFacts};

const METRIC: &str = "burnlatch_fetch";
const CHARS_PER_PART: usize = 8000;

/// Saved series hold this as JSON, so a field may be added but never renamed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FetchRecord {
    pub server: ServerFacts,
    /// Where the report starts, unless the options say otherwise.
    pub from: Option<Timestamp>,
    pub unsettled: Vec<Unsettled>,
    /// The matchers that were added to some selectors.
    pub narrowed_by: Option<String>,
    /// The server's own rules, if the fetch was for those.
    pub rule_texts: Vec<RuleText>,
}

/// An instance whose past matters, and reaches further back than was fetched. The labels include `alertname`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unsettled {
    /// The instance may have been alerting at the start, although the replay says that it was not.
    State(Labels),
    /// The instance's group in Alertmanager was there already, so the times of its notifications are a guess.
    Timers(Labels),
}

impl Unsettled {
    pub fn labels(&self) -> &Labels {
        let (Self::State(labels) | Self::Timers(labels)) = self;
        labels
    }
}

/// All that a saved file holds besides its samples.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub fetch: FetchRecord,
    /// When the rules ran.
    pub span: Option<(Timestamp, Timestamp)>,
    /// The first and last sample, by which to tell whether other files were given too.
    pub samples: Option<(Timestamp, Timestamp)>,
    pub outages: Vec<Period>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Saved {
    pub fn to_series(&self) -> Vec<Labels> {
        let json = serde_json::to_string(self).expect("every key is text");
        // Several saved files may be read together.
        let id = format!("{:016x}", xxhash_rust::xxh64::xxh64(json.as_bytes(), 0));
        let characters: Vec<_> = json.chars().collect();
        let mut all = Vec::new();
        for (place, part) in characters.chunks(CHARS_PER_PART).enumerate() {
            let (place, part) = (format!("{place:06}"), String::from_iter(part));
            all.push(Labels::from_iter([(METRIC_NAME, METRIC), ("id", &id), ("part", &place), ("text", &part)]));
        }
        all
    }

    /// Takes the records out of `store`. The one that ends last comes last.
    pub fn take_from(store: &mut Store) -> Result<Vec<Self>, InputError> {
        let mut parts = BTreeMap::<&str, BTreeMap<&str, &str>>::new();
        for labels in store.named(METRIC).map(|series| &series.labels) {
            parts.entry(labels.value("id")).or_default().insert(labels.value("part"), labels.value("text"));
        }
        let mut all = Vec::<Self>::new();
        for texts in parts.into_values() {
            let json: String = texts.into_values().collect();
            all.push(serde_json::from_str(&json).map_err(|error| {
                InputError::new(format!("the {METRIC} lines of a saved file are damaged ({error}): keep all or none"))
            })?);
        }
        if !all.is_empty() {
            *store = store.filtered(|series| series.labels.metric_name() != METRIC);
        }
        all.sort_by_key(|saved| saved.span.map(|(_, last)| last));
        Ok(all)
    }
}
