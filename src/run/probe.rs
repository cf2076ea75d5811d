//! Real series, as something that answers small questions: a server, or files.

use std::collections::BTreeSet;

use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::model::series::Store;
use crate::run::eval::{QueryResult, Settings, Viewpoint, instant_query};
use crate::syntax::promql::{Expr, Selector};

pub enum ProbeError {
    /// This one question cannot be answered.
    Refused(String),
    /// None can.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only a server needs it"))]
    Broken(String),
}

pub trait Probe {
    /// What to call it in messages.
    fn name(&self) -> &str;

    fn query(&self, expr: &Expr, time: Timestamp) -> Result<Vec<(Labels, f64)>, ProbeError>;

    /// The values of `label`, or without one the names of labels, among the series of a period that `selector` picks.
    /// A server may add some from just outside the period.
    fn listing(
        &self,
        label: Option<&str>,
        selector: Option<&Selector>,
        period: Period,
    ) -> Result<BTreeSet<String>, ProbeError>;
}

impl Probe for Store {
    fn name(&self) -> &'static str {
        "the series"
    }

    fn query(&self, expr: &Expr, time: Timestamp) -> Result<Vec<(Labels, f64)>, ProbeError> {
        let result = instant_query(self, expr, time, Viewpoint::HINDSIGHT, Settings::default());
        result.and_then(QueryResult::into_floats).map_err(|failure| ProbeError::Refused(failure.to_string()))
    }

    fn listing(
        &self,
        label: Option<&str>,
        selector: Option<&Selector>,
        period: Period,
    ) -> Result<BTreeSet<String>, ProbeError> {
        let picked: Vec<_> = match selector {
            Some(selector) => self.matching(selector).into_iter().map(|id| self.get(id)).collect(),
            None => self.iter().collect(),
        };
        let mut listed = BTreeSet::new();
        for series in picked
            .into_iter()
            .filter(|it| it.lifetime().is_some_and(|(first, last)| first <= period.to && last >= period.from))
        {
            match label {
                Some(label) => listed.extend(series.labels.get(label)),
                None => listed.extend(series.labels.iter().map(|(name, _)| name).filter(|name| *name != METRIC_NAME)),
            }
        }
        Ok(listed.into_iter().map(str::to_owned).collect())
    }
}
