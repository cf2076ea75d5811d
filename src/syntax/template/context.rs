//! What a template is expanded with.

use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::time::Timestamp;

/// What the server tells every template about itself.
#[derive(Clone, Debug, Default)]
pub struct External {
    pub labels: Labels,
    pub url: String,
}

pub type QueryFn<'a> = dyn Fn(&str) -> Result<Vec<(Labels, SampleValue)>, String> + 'a;

/// The element that a template is expanded for.
pub struct Context<'a> {
    pub labels: &'a Labels,
    pub value: &'a SampleValue,
    pub time: Timestamp,
    pub external: &'a External,
    pub query: &'a QueryFn<'a>,
}
