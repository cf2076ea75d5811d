//! Prometheus's `alert_relabel_configs`.

use std::sync::OnceLock;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use crate::base::labels::{Anchoring, Labels, Pattern};

/// One entry of the list, with Prometheus's keys and defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Relabel {
    source_labels: Vec<String>,
    separator: String,
    regex: String,
    modulus: u64,
    target_label: String,
    replacement: String,
    action: Action,
    #[serde(skip)]
    pattern: OnceLock<Option<Pattern>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Replace,
    Keep,
    Drop,
    KeepEqual,
    DropEqual,
    HashMod,
    LabelMap,
    LabelDrop,
    LabelKeep,
    Lowercase,
    Uppercase,
}

impl Default for Relabel {
    fn default() -> Self {
        Self {
            source_labels: Vec::new(),
            separator: ";".to_owned(),
            regex: "(.*)".to_owned(),
            modulus: 0,
            target_label: String::new(),
            replacement: "$1".to_owned(),
            action: Action::Replace,
            pattern: OnceLock::new(),
        }
    }
}

/// `None` if the alert is dropped.
pub fn relabeled(mut labels: Labels, steps: &[Relabel]) -> Option<Labels> {
    for step in steps {
        labels = step.apply(labels)?;
    }
    (!labels.is_empty()).then_some(labels)
}

impl Relabel {
    fn apply(&self, labels: Labels) -> Option<Labels> {
        let Some(pattern) = self.pattern.get_or_init(|| Pattern::new(&self.regex, Anchoring::Whole).ok()) else {
            return Some(labels);
        };
        let values: Vec<_> = self.source_labels.iter().map(|name| labels.value(name)).collect();
        let source = values.join(&self.separator);
        let with_target = |value: String| Some(labels.with([(&self.target_label, value)]));
        match self.action {
            Action::Keep => pattern.is_match(&source).then_some(labels),
            Action::Drop => (!pattern.is_match(&source)).then_some(labels),
            Action::KeepEqual => (labels.value(&self.target_label) == source).then_some(labels),
            Action::DropEqual => (labels.value(&self.target_label) != source).then_some(labels),
            Action::Replace => {
                let target = pattern.expand(&source, &self.target_label).filter(|name| !name.is_empty());
                Some(labels.with(target.zip(pattern.expand(&source, &self.replacement))))
            }
            Action::Lowercase => with_target(source.to_lowercase()),
            Action::Uppercase => with_target(source.to_uppercase()),
            Action::HashMod => {
                // Prometheus takes the lower half of the digest.
                let hash = u128::from_be_bytes(Md5::digest(&source).into()) as u64;
                with_target((hash % self.modulus.max(1)).to_string())
            }
            Action::LabelMap => {
                let copy = |(name, value)| Some((pattern.expand(name, &self.replacement)?, value));
                Some(labels.with(labels.iter().filter_map(copy)))
            }
            Action::LabelDrop => Some(labels.filtered(|name| !pattern.is_match(name))),
            Action::LabelKeep => Some(labels.filtered(|name| pattern.is_match(name))),
        }
    }
}
