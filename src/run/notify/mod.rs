//! What Alertmanager makes of firings, on simulated time. Nothing here contacts a receiver, or shows its address.

// Each module imports only those above it.
mod calendar;
mod matchers;
mod merges;
mod schema;
mod templates;

mod config;
mod silences;
mod validate;
mod wrappers;

mod loader;
mod operator;

mod sender;

mod alerts;
mod outcome;

mod load;

mod causes;
mod log;
mod muting;
mod offer;

mod dispatch;
mod reach;

pub(crate) use alerts::Alerts;
pub(crate) use causes::{HeldBack, line_of, selector_of};
pub(crate) use config::{Config, GroupBy, InhibitRule, Integration, Route, RouteId};
pub(crate) use dispatch::simulate;
pub use load::Alertmanager;
pub(crate) use log::RETENTION;
pub(crate) use matchers::parse as parse_matchers;
pub(crate) use operator::NAMESPACE;
pub(crate) use outcome::{Delivery, Fate, Outcome};
pub use outcome::{Notification, NotificationReason};
pub(crate) use reach::{Reach, could_match};
pub(crate) use sender::Sender;
pub(crate) use silences::Silence;
pub(crate) use templates::{FieldTemplate, known_annotations, posts_anyway, unknown_text};
