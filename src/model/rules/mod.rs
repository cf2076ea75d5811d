//! Rules: loaded from YAML or built in code, and written back by editing their file.

mod contents;
mod documents;
mod field;
mod languages;
mod list;
mod load;
mod load_policy;
mod load_rulers;
mod load_slo;
mod load_slo_alerts;
mod load_timing;
mod loader;
mod model;
mod object_types;
mod policy;
mod recordings;
mod remarks;
mod schema;
mod set;
mod slo;
mod vary;
mod write;
mod write_rule;
mod write_slo;

pub(crate) use documents::{has_key, looks_like_rules};
pub(crate) use field::Field;
pub(crate) use load::load_file;
pub use loader::LoadOptions;
pub use model::Rule;
pub(crate) use model::{Alert, Expression, Group, GroupMaker, MissingTelemetry, RuleFile, RuleId};
pub use policy::{Latch, OnUnknown, Policy};
pub(crate) use remarks::EMPTY_PIPE;
pub(crate) use schema::{POLICY_KEYS, Schema, Strictness};
pub use set::RuleSet;
pub(crate) use slo::{Counted, Counters, Counting, EventCounts, Events, HistogramKind, Latency, Slo, SloCall};
pub(crate) use write::{DocumentRole, FileDraft, StreamDraft};
