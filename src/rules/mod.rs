//! Rules: loaded from YAML or built in code, and written back by editing their file.

mod documents;
mod load;
mod load_policy;
mod load_slo;
mod loader;
mod model;
mod policy;
mod set;
mod slo;
mod vary;
mod write;

pub(crate) use documents::{Container, DocumentKind};
pub(crate) use load::load_file;
pub(crate) use loader::LoadOptions;
pub use model::Rule;
pub(crate) use model::{Alert, Expression, Field, Group, MissingTelemetry, RuleFile, RuleId};
pub use policy::{Latch, OnUnknown, Policy};
pub use set::RuleSet;
pub(crate) use slo::{Counted, Counting, Slo};
pub(crate) use write::FileDraft;
