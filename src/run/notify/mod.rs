//! What Alertmanager makes of firings, on simulated time. Nothing here contacts a receiver, or keeps its address.

// Each module imports only those above it.
mod calendar;
mod matchers;
mod merges;
mod schema;

mod config;
mod silences;
mod validate;

mod sender;

mod alerts;
mod outcome;

mod load;

mod log;
mod muting;

mod dispatch;
mod reach;

pub(crate) use alerts::Alerts;
pub(crate) use config::{Config, RouteId};
pub(crate) use dispatch::simulate;
pub use load::Alertmanager;
pub(crate) use matchers::parse as parse_matchers;
pub(crate) use outcome::{Delivery, Fate, Hold, Outcome};
pub use outcome::{Notification, NotificationReason};
pub(crate) use reach::{Reach, could_match};
pub(crate) use sender::Sender;
pub(crate) use silences::Silence;
