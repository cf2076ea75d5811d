//! Validates rule files, and looks for mistakes in valid rules. A warning is proved by the files or the series; what is only likely is a note.

pub mod baseline;
mod config;
mod data;
mod definition;
mod describe;
mod evidence;
mod fix;
mod house;
mod joins;
mod linting;
mod lints;
mod options;
pub mod output;
mod page;
mod reads;
mod routing;
mod shared_causes;

mod run;

mod since;

mod silence;
mod subject;

pub use config::Config;
pub use fix::Fix;
#[cfg(feature = "cli")]
pub(crate) use lints::ALL;
pub use options::{BaselineUse, CheckOptions};
pub(crate) use output::DiagnosticJson;
pub use output::{CheckOutcome, CheckReport};
pub use run::{check, check_files};
pub(crate) use since::{Checked, new_findings};
pub use subject::Dialect;

use self::definition::Check;
pub(crate) use self::definition::Lint;
use self::evidence::Evidence;
pub(crate) use self::routing::{Destinations, RoutedAlert, Routing};
use self::subject::{Finding, Subject};

#[cfg(test)]
mod tests;
