//! What a server remembers of an alert from one evaluation to the next.

use super::compose::{BUILD, and, group, ignoring, metric, named, or};
use super::identity::Identity;
use super::names::AlertNames;
use crate::base::labels::ALERT_STATE;
use crate::base::time::Duration;
use crate::model::server::ServerFacts;
use crate::syntax::promql::{Arithmetic, BinaryOp, Comparison, DEFAULT_LOOKBACK, Expr, Grouping, Selector, SetOp};

/// After a restart, Prometheus writes no `ALERTS` at its first two evaluations. A hold is kept for so many without it.
const UNSEEN_EVALUATIONS: f64 = 4.0;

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

    /// The elements that were remembered at any time since just before the longest outage.
    pub fn elements_of_late(&self) -> Expr {
        BUILD.over_time("last_over_time", named(&self.elements_name(), []), self.longest_break())
    }

    pub fn fired_name(&self) -> String {
        self.names.of("fired")
    }

    /// The elements whose alert had fired, and was still there, at the last evaluation, even if that was an outage ago.
    ///
    /// `last_over_time` passes over staleness markers, so the helper writes a 0 when an alert ends.
    fn had_fired(&self) -> Expr {
        let last = BUILD.over_time("last_over_time", named(&self.fired_name(), []), self.longest_break());
        BUILD.binary(last, BinaryOp::Filter(Comparison::Greater), Grouping::default(), BUILD.number(0.0))
    }

    /// The rule's series in `ALERTS` that were written just now, even if they have been marked stale since.
    fn lately_active(&self) -> Expr {
        BUILD.over_time("present_over_time", self.identity.active(), self.slow_interval().unwrap_or(DEFAULT_LOOKBACK))
    }

    fn longest_break(&self) -> Duration {
        ServerFacts::USUAL_OUTAGE_TOLERANCE + self.interval.unwrap_or_default() + DEFAULT_LOOKBACK
    }

    /// `elements`, matched with the `ALERTS` series of their instances.
    pub fn matched(&self, elements: Expr, op: SetOp, alerts: Expr) -> Expr {
        let (alerts, matching) = self.identity.as_elements(alerts);
        BUILD.set(elements, op, matching, alerts)
    }

    /// The elements that were firing before an outage, with their last true values. After a restart `ALERTS` does not
    /// show them as firing. Without an outage it does, and this adds nothing.
    pub fn carried_over(&self) -> Expr {
        // On vmalert the helper learns one evaluation late that an alert has ended.
        let ended = BUILD.set(
            self.lately_active(),
            SetOp::Unless,
            ignoring([ALERT_STATE]),
            self.previous(self.identity.active()),
        );
        self.matched(and(self.elements_of_late(), self.had_fired()), SetOp::Unless, ended)
    }

    /// The helper behind `carried_over`. It runs after the alert.
    pub fn fired(&self) -> Helper {
        let elements = metric(&self.elements_name());
        let firing = self.matched(elements.clone(), SetOp::And, BUILD.instant(self.identity.firing.clone()));
        let waiting_again =
            self.matched(and(elements.clone(), self.had_fired()), SetOp::And, BUILD.instant(self.identity.active()));
        let alive = BUILD.arithmetic(
            group(&Grouping::default(), or(firing, waiting_again)),
            Arithmetic::Mul,
            BUILD.number(UNSEEN_EVALUATIONS),
        );
        let counted_down = BUILD.arithmetic(self.had_fired(), Arithmetic::Sub, BUILD.number(1.0));
        let unseen = self.matched(and(counted_down, elements), SetOp::Unless, self.lately_active());
        let ended = BUILD.arithmetic(self.had_fired(), Arithmetic::Mul, BUILD.number(0.0));
        Helper {
            name: self.fired_name(),
            expr: or(or(alive, unseen), ended),
            comment: "Above 0 from when the alert fires until it ends, so that its hold outlasts an outage of the server.\n\
                      It counts down while a server that has just started writes no ALERTS.",
        }
    }

    /// What the group's previous evaluation wrote, even if that is further back than the lookback reaches.
    fn previous(&self, selector: Selector) -> Expr {
        match self.slow_interval() {
            Some(window) => BUILD.over_time("last_over_time", selector, window),
            None => BUILD.instant(selector),
        }
    }

    /// A window that holds the previous evaluation, if the lookback does not.
    fn slow_interval(&self) -> Option<Duration> {
        self.interval.filter(|interval| *interval >= DEFAULT_LOOKBACK).map(|interval| interval + Duration::minutes(1))
    }
}
