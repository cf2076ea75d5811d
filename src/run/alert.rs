//! The state machine of one alert instance. It takes verdicts and times, and knows no PromQL.

use serde::Serialize;

use crate::base::time::Timestamp;
use crate::base::verdict::Verdict;
use crate::model::rules::{Latch, OnUnknown, Policy};

/// Where an alert instance stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// The verdict is false.
    Inactive,
    /// The verdict is unknown.
    #[default]
    Unknown,
    /// The verdict is true, and `for` is not yet over.
    Pending,
    /// Alerting, with a true verdict.
    Firing,
    /// Alerting, although the verdict is false or unknown.
    Held,
}

impl State {
    pub(crate) const ALL: [Self; 5] = [Self::Inactive, Self::Unknown, Self::Pending, Self::Firing, Self::Held];

    /// Whether Alertmanager would see it as firing.
    pub fn is_alerting(self) -> bool {
        matches!(self, Self::Firing | Self::Held)
    }

    pub(crate) fn is_active(self) -> bool {
        self.is_alerting() || self == Self::Pending
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Inactive => "inactive",
            Self::Unknown => "unknown",
            Self::Pending => "pending",
            Self::Firing => "firing",
            Self::Held => "held",
        }
    }
}

/// What caused a change of state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The verdict changed.
    Verdict,
    /// The verdict has been true for the rule's `for`.
    For,
    /// The latch holds the alert.
    Latch,
    /// `on_unknown: hold` holds the alert.
    OnUnknown,
    /// `keep_firing_for` began to hold the alert, or ran out.
    KeepFiringFor,
    /// Every condition is false, or a guard is true.
    AllClear,
    /// The latch's `clear` expression is true.
    Clear,
    /// The alert was held for as long as `max_hold` allows.
    MaxHold,
    /// A reset was accepted.
    Reset,
    /// The rule exceeded its group's `limit`.
    Error,
    /// The server stopped, and forgot its alerts.
    ServerDown,
}

/// What became of a reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResetOutcome {
    /// The latch has another owner.
    NotOwner,
    /// No latched instance that it names was alerting.
    NotHeld,
    /// The verdict is true.
    StillTrue,
    /// The alerting ends.
    Accepted,
}

/// What one evaluation found for one instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Observation {
    verdict: Verdict,
    release: Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Release {
    No,
    Met,
    /// The element that made the instance true now yields other labels, so nothing holds it.
    Superseded,
}

impl Observation {
    /// The rule's verdict, and whether what lets go of its latch is so: all clear, or `clear`.
    pub fn new(verdict: Verdict, lets_go: bool) -> Self {
        Self { verdict, release: if lets_go { Release::Met } else { Release::No } }
    }

    /// For a rule that is the `and` of these conditions, latched until all are clear.
    pub fn all_of(conditions: &[Verdict]) -> Self {
        let failed = conditions.iter().filter(|verdict| **verdict == Verdict::False).count();
        let unknown = conditions.iter().copied().find(|verdict| verdict.gap().is_some());
        Self::new(
            if failed > 0 { Verdict::False } else { unknown.unwrap_or(Verdict::True) },
            failed == conditions.len(),
        )
    }

    pub(crate) const SUPERSEDED: Self = Self { verdict: Verdict::False, release: Release::Superseded };
}

/// A change of state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The state before the step.
    pub from: State,
    /// The state after it.
    pub to: State,
    /// Why.
    pub reason: Reason,
}

/// One alert instance. It starts `unknown`.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    state: State,
    active_since: Timestamp,
    last_true: Timestamp,
    /// Since when only `keep_firing_for` has kept the alert.
    lingering_since: Option<Timestamp>,
    is_reset: bool,
}

impl Machine {
    /// The state after the last step.
    pub fn state(&self) -> State {
        self.state
    }

    pub(crate) fn active_since(&self) -> Timestamp {
        self.active_since
    }

    /// Asks, on behalf of `by`, to end the alerting at the next step, whose verdict will be `verdict`.
    pub fn reset(&mut self, policy: &Policy, by: &str, verdict: Verdict) -> ResetOutcome {
        if policy.owner.as_ref().is_some_and(|owner| owner != by) {
            ResetOutcome::NotOwner
        } else if policy.latch.is_none() || !self.state.is_alerting() {
            ResetOutcome::NotHeld
        } else if verdict == Verdict::True {
            ResetOutcome::StillTrue
        } else {
            self.is_reset = true;
            ResetOutcome::Accepted
        }
    }

    /// Takes one evaluation. Times must increase.
    pub fn step(&mut self, policy: &Policy, time: Timestamp, observation: Observation) -> Option<Change> {
        let is_reset = std::mem::take(&mut self.is_reset);
        let at_rest = if observation.verdict == Verdict::False { State::Inactive } else { State::Unknown };
        let (to, reason) = match observation.verdict {
            Verdict::True => self.while_true(policy, time),
            _ if !self.state.is_alerting() => (at_rest, Reason::Verdict),
            _ if is_reset => (at_rest, Reason::Reset),
            _ => match self.hold(policy, time, observation) {
                Ok(holder) => {
                    self.lingering_since = None;
                    (State::Held, holder)
                }
                Err(released_by) if !policy.keep_firing_for.is_positive() => (at_rest, released_by),
                Err(_) => {
                    let is_over = time - *self.lingering_since.get_or_insert(time) >= policy.keep_firing_for;
                    (if is_over { at_rest } else { State::Held }, Reason::KeepFiringFor)
                }
            },
        };
        self.enter(to, reason)
    }

    /// Exceeding the group's `limit` undoes the step that began in the state `before`, and drops the instance.
    pub(crate) fn drop_for_error(&mut self, before: State) -> Option<Change> {
        self.state = before;
        self.enter(State::Unknown, Reason::Error)
    }

    /// The server stops, and forgets the instance.
    pub(crate) fn drop_for_outage(&mut self) -> Option<Change> {
        self.enter(State::Unknown, Reason::ServerDown)
    }

    /// Takes the instance to have been active since `time`, as a server does once it has restarted.
    pub(crate) fn restore(&mut self, time: Timestamp) {
        self.active_since = time;
    }

    /// Takes the instance to have been firing until `time`, whatever its verdicts were.
    pub(crate) fn assume_firing(&mut self, policy: &Policy, time: Timestamp) {
        *self =
            Self { state: State::Firing, active_since: time - policy.pending_for, last_true: time, ..Self::default() };
    }

    fn enter(&mut self, to: State, reason: Reason) -> Option<Change> {
        let from = std::mem::replace(&mut self.state, to);
        (from != to).then_some(Change { from, to, reason })
    }

    fn while_true(&mut self, policy: &Policy, time: Timestamp) -> (State, Reason) {
        (self.last_true, self.lingering_since) = (time, None);
        if !self.state.is_active() {
            self.active_since = time;
        }
        let state = if time - self.active_since >= policy.pending_for { State::Firing } else { State::Pending };
        (state, if self.state == State::Pending { Reason::For } else { Reason::Verdict })
    }

    /// What holds an alert that is no longer true, or else what let go of it.
    fn hold(&self, policy: &Policy, time: Timestamp, observation: Observation) -> Result<Reason, Reason> {
        let holds_unknown = policy.on_unknown == OnUnknown::Hold && observation.verdict.gap().is_some();
        let holder = match (policy.latch, observation.release) {
            (_, Release::Superseded) => Err(Reason::Verdict),
            (Some(Latch::Reset), _) | (Some(_), Release::No) => Ok(Reason::Latch),
            _ if holds_unknown => Ok(Reason::OnUnknown),
            (Some(Latch::AllClear), _) => Err(Reason::AllClear),
            (Some(Latch::Clear), _) => Err(Reason::Clear),
            (None, _) => Err(Reason::Verdict),
        }?;
        if policy.max_hold.is_some_and(|limit| time - self.last_true >= limit) {
            Err(Reason::MaxHold)
        } else {
            Ok(holder)
        }
    }
}
