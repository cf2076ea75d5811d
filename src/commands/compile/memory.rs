//! What a server remembers of an alert from one evaluation to the next.

use super::compose::{BUILD, named};
use super::identity::Identity;
use super::names::AlertNames;
use crate::base::time::Duration;
use crate::syntax::promql::{DEFAULT_LOOKBACK, Expr, Selector};

/// A recording rule that the source does not have.
pub struct Helper {
    pub name: String,
    pub expr: Expr,
    pub comment: &'static str,
}

pub struct Memory<'a> {
    pub names: &'a AlertNames,
    pub identity: Identity<'a>,
    /// The evaluation interval of the alert's group.
    pub interval: Option<Duration>,
}

impl Memory<'_> {
    pub fn elements_name(&self) -> String {
        self.names.of("last_true")
    }

    /// Selects the remembered elements, with their last true values. They include every element whose instance was
    /// firing at the previous evaluation.
    pub fn elements(&self) -> Expr {
        self.previous(named(&self.elements_name(), []))
    }

    /// The `ALERTS` series of the instances that were firing at the previous evaluation.
    pub fn firing(&self) -> Expr {
        self.previous(self.identity.firing.clone())
    }

    /// What the group's previous evaluation wrote, even if that is further back than the lookback reaches.
    fn previous(&self, selector: Selector) -> Expr {
        match self.interval {
            Some(interval) if interval >= DEFAULT_LOOKBACK => {
                BUILD.over_time("last_over_time", selector, interval + Duration::minutes(1))
            }
            _ => BUILD.instant(selector),
        }
    }
}
