//! Rule files: YAML in, validated groups, SLOs and policies out.

mod conditions;
mod documents;
mod load;
mod load_policy;
mod model;
mod policy;
mod slo;

pub(crate) use conditions::{Conditions, Threshold};
pub(crate) use load::{LoadOptions, load_file};
pub use model::RuleSet;
pub(crate) use model::*;
pub use policy::{Latch, OnUnknown, Policy};
pub(crate) use slo::{Counted, Counting, Slo};
