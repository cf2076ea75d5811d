//! Runs rules over their whole timelines, each after the rules that it reads. [`run`] is the one way in.

// Each module imports only those above it.
mod curve;
mod readings;
mod reset;

mod history;
mod options;
mod stand_in;

mod standing;

mod stored;

mod horizon;
mod job;
mod running_rules;
mod templates;
mod world;

mod conditions;

mod telemetry;

mod alert_block;
mod alerts_metric;

mod traces;

mod instances;

mod sink;

mod borrowing;
mod cycle;

mod run;

pub(crate) use curve::Curve;
pub use history::Transition;
pub(crate) use history::{
    AlertKind, Doubt, Firing, History, InstanceHistory, InstanceSnapshot, Snapshot, Stretch, Trace,
};
pub(crate) use options::{MAX_STEPS, Options, Ruler, Schedule, Tracing, Wanted};
pub use readings::ConditionReading;
pub(crate) use readings::Limit;
pub use reset::{Reset, ResetRecord};
pub(crate) use run::{Variant, run, run_one};
pub(crate) use running_rules::{RunningRules, Scope};
pub(crate) use stand_in::{StandIn, StandInCause};
pub(crate) use standing::Standing;
pub(crate) use stored::{Recorded, Stored};
pub(crate) use templates::Expander;
pub(crate) use world::Outcome;
