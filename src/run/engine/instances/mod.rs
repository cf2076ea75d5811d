//! The instances of one alert: which element is which instance, and each one's machine, step by step.

mod instance;
mod interruptions;
mod record;
mod restart;
mod set;
mod step;
mod traced;

pub use set::Instances;
