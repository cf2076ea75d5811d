//! What is known of rules without running them. Each fact is derived here, and nowhere else.

mod answer;
mod bad_events;
mod burn;
mod conditions;
mod constants;
mod default_policy;
mod dependencies;
mod domains;
mod facts;
mod label_sets;
mod labels;
mod origins;
mod possible_labels;
mod ratio;
mod ratios;
mod reach;
mod readers;
mod sample_types;
mod template_faults;
mod templates;
mod value_range;
mod verdicts;
mod without_data;
mod writers;

pub use answer::Answer;
pub use bad_events::BadEvents;
pub use burn::{BurnAlert, BurnWindow};
pub use conditions::{Conditions, Part, Threshold, conditions};
pub use constants::{NumberSite, leading_number};
pub use default_policy::DefaultPolicy;
pub use dependencies::{Reads, Stage};
pub use facts::{Analysis, Deployment, Facts};
pub use labels::{uses_metric_name, vector_argument};
pub use possible_labels::{LabelOrigins, PossibleLabels, Presence};
pub use ratio::{Events, NamedWindow, selects_bad_events};
pub use reach::{Reach, reaches, reaches_through};
pub use sample_types::{native_in_place_of, type_needs};
pub use template_faults::template_faults;
pub use templates::{CopiedLabel, Purpose, TemplateUses, fixed_labels, fixed_text};
pub use value_range::ValueRange;
pub use verdicts::{clamp_drops, is_always_known, is_false_when_missing, is_ratio};
#[cfg(feature = "http")]
pub use without_data::WithoutData;
pub use writers::writes;
