//! What a run is told besides its rules and series.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reset::Reset;
use crate::base::labels::Labels;
use crate::base::period::Period;
use crate::base::progress::Meter;
use crate::base::time::{Duration, Grid, Timestamp};
use crate::model::analysis::{Analysis, Reads};
use crate::model::rules::{Counting, Group, RuleId};
use crate::model::server::{Phase, ServerFacts};
use crate::run::eval::Settings;
use crate::syntax::template::External;

/// How many times one group may be evaluated in a run: a year and a half at one second.
pub const MAX_STEPS: usize = 50_000_000;

/// What all the variants of a run have in common.
#[derive(Clone)]
pub struct Options<'a> {
    pub schedule: Schedule,
    pub settings: Settings,
    pub counting: Counting,
    pub external: External,
    pub resets: &'a [Reset],
    /// For groups that set none.
    pub query_offset: Duration,
    /// For groups whose file does not say that they are vmalert's.
    pub ruler: Ruler,
    /// The server that the series came from.
    pub server: Option<&'a ServerFacts>,
    /// When the server was down, in order.
    pub outages: &'a [Period],
    pub meter: Option<&'a dyn Meter>,
}

/// The program that evaluates a rule. They differ where a rule sets a label that a series has already.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ruler {
    #[default]
    Prometheus,
    Vmalert,
}

/// When groups run.
#[derive(Clone, Copy)]
pub enum Schedule {
    /// Each group runs at the multiples of its own interval, as on a server.
    OwnIntervals { from: Timestamp, to: Timestamp },
    /// All groups run at these times, as under promtool.
    Together(Grid),
}

impl Options<'_> {
    /// The options with which promtool runs a test that sets nothing but its times.
    pub fn of_test(steps: Grid) -> Self {
        Self {
            schedule: Schedule::Together(steps),
            settings: Settings { interval: steps.step, ..Settings::default() },
            counting: Counting::default(),
            external: External::default(),
            resets: &[],
            query_offset: Duration::ZERO,
            ruler: Ruler::Prometheus,
            server: None,
            outages: &[],
            meter: None,
        }
    }

    /// The times of the group's evaluations.
    pub fn steps(&self, group: &Group) -> Grid {
        match self.schedule {
            Schedule::OwnIntervals { from, to } => {
                let interval = self.interval(group);
                let origin = self.phase(group).map_or(group.origin, |phase| phase.origin(interval));
                Grid::in_phase_with(origin, from, to, interval)
            }
            Schedule::Together(steps) => steps,
        }
    }

    /// How often the group runs on a server.
    pub fn interval(&self, group: &Group) -> Duration {
        group.interval.unwrap_or(self.settings.interval)
    }

    /// Where in its interval the server runs the group, unless the group's own keys settle that.
    pub fn phase(&self, group: &Group) -> Option<Phase> {
        if group.origin != Timestamp::EPOCH {
            return None;
        }
        self.server?.loaded_group(group)?.phase
    }

    pub fn query_offset(&self, group: &Group) -> Duration {
        group.query_offset.unwrap_or(self.query_offset)
    }
}

/// What a caller will look at. Nothing else is computed.
#[derive(Default)]
pub struct Wanted {
    /// The rules to run, besides those that are read.
    pub rules: Vec<RuleId>,
    /// What will be read of the series afterwards.
    pub reads: Reads,
    /// Rules that are of interest only if they fail, in order. Each runs, unless its plan shows that no data could make it.
    pub may_fail: Vec<RuleId>,
    /// Transitions and their causes are kept from this time on. With `None`, only states are kept.
    pub transitions_from: Option<Timestamp>,
    /// For each alert's name, the evaluations at which to take a snapshot.
    pub snapshots: FxHashMap<String, Vec<Timestamp>>,
    pub tracing: Option<Tracing>,
    /// Take every instance to be firing, so long before this time that `for` and `keep_firing_for` cannot account for
    /// its state then. Where that changes nothing, no earlier history can.
    pub assumed_firing_before: Option<Timestamp>,
}

/// The instances to trace, by their labels with `alertname`, and how many digits of each value to keep.
pub struct Tracing {
    pub instances: FxHashSet<Labels>,
    pub digits: u32,
    /// Blocks of steps that lie wholly outside this are left out.
    pub period: Period,
}

impl Wanted {
    /// The rules that have to run, in order.
    pub fn needed(&self, rules: &Analysis<'_>) -> Vec<RuleId> {
        rules.dependencies().closure(self.rules.iter().copied().chain(self.reads.writers(rules.writers())))
    }
}
