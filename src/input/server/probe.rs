//! A server's answers to the small questions of `check`.

use std::collections::BTreeSet;

use super::client::{Client, values_endpoint};
use super::refusal::Refusal;
use crate::base::labels::{Labels, METRIC_NAME};
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::run::probe::{Probe, ProbeError};
use crate::syntax::promql::{Expr, Selector};

/// A server gives up on a question after so many seconds.
const TIMEOUT: &str = "20";

fn error(server: &Client, refusal: Refusal) -> ProbeError {
    match refusal {
        Refusal::TooLarge(why) | Refusal::TooSlow(why) | Refusal::BadRequest(why) => ProbeError::Refused(why),
        Refusal::Passing(why, _) | Refusal::Final(why) => {
            ProbeError::Broken(format!("cannot ask {}: {why}", server.name_and_route()))
        }
    }
}

impl Probe for Client {
    fn name(&self) -> &str {
        Self::name(self)
    }

    fn query(&self, expr: &Expr, time: Timestamp) -> Result<Vec<(Labels, f64)>, ProbeError> {
        let parameters =
            [("query", expr.to_string()), ("time", time.seconds().to_string()), ("timeout", TIMEOUT.to_owned())];
        let answer = self.call("query", &parameters).map_err(|refusal| error(self, refusal))?;
        let mut elements = Vec::new();
        for (labels, samples) in answer.series {
            let of_histogram = samples.histograms.last().map(|_| f64::NAN);
            elements.extend(samples.floats.last().map(|(_, value)| *value).or(of_histogram).map(|it| (labels, it)));
        }
        Ok(elements)
    }

    fn listing(
        &self,
        label: Option<&str>,
        selector: Option<&Selector>,
        period: Period,
    ) -> Result<BTreeSet<String>, ProbeError> {
        let endpoint = label.map_or("labels".to_owned(), values_endpoint);
        let mut parameters =
            vec![("start", period.from.seconds().to_string()), ("end", period.to.seconds().to_string())];
        parameters.extend(selector.map(|selector| ("match[]", selector.to_string())));
        let listed = self.list(&endpoint, &parameters).map_err(|refusal| error(self, refusal))?;
        Ok(listed.into_iter().filter(|name| label.is_some() || name != METRIC_NAME).collect())
    }
}
