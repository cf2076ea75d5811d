//! A time in which Alertmanager tells nobody of some alerts.

use crate::base::diagnostic::Location;
use crate::base::labels::Matcher;
use crate::base::period::Period;

#[derive(Clone, Debug)]
pub struct Silence {
    pub location: Location,
    pub matchers: Vec<Matcher>,
    pub period: Period,
    /// These three are empty if they are not known.
    pub id: String,
    pub author: String,
    pub comment: String,
}
