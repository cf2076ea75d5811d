//! The series that a cycle's rule can see in its next steps. A cycle plans anew whenever it writes a new series, so under
//! churn a plan over every series that ever lived would make its cost grow with their square.

use rustc_hash::FxHashSet;

use super::job::Job;
use crate::base::time::{Duration, Timestamp};
use crate::model::analysis::reaches;
use crate::model::series::{SeriesId, Store};
use crate::syntax::promql::{Edges, Expr, ExprKind, Selector};

/// With fewer series than this, a plan over all of them costs little.
const SERIES_WORTH_A_HORIZON: usize = 1000;
const STEPS: usize = 256;

pub struct Horizon {
    selectors: Vec<Selector>,
    /// How far before a step the rule reads.
    reach: Duration,
    /// The series that the rule reads and that have not ended, the one that begins last at the front.
    waiting: Vec<(Timestamp, SeriesId)>,
    /// The series that have begun by `end`, and are still within reach.
    pub series: FxHashSet<SeriesId>,
    /// The first step that lies beyond it.
    pub end: usize,
}

impl Horizon {
    /// `None` if it is not worth it, or if series that have ended can matter: to a hold, to missing telemetry, or through `@`.
    pub fn of(job: &Job<'_>, store: &Store, lookback: Duration) -> Option<Self> {
        let remembers =
            job.rule.policy().is_some_and(|policy| policy.holds()) || job.rule.missing_telemetry().is_some();
        if store.len() < SERIES_WORTH_A_HORIZON || remembers || job.expr.descendants().any(looks_elsewhere) {
            return None;
        }
        let selectors: Vec<_> = job.selectors().cloned().collect();
        let ids: FxHashSet<_> = selectors.iter().flat_map(|selector| store.matching(selector)).collect();
        let start_of = |id: SeriesId| store.get(id).lifetime().map_or(Timestamp::MIN, |(first, _)| first);
        let mut waiting: Vec<_> = ids.into_iter().map(|id| (start_of(id), id)).collect();
        waiting.sort_unstable_by(|one, other| other.cmp(one));
        let reach = reaches(&job.expr).into_iter().map(|(_, reach)| reach.total()).max().unwrap_or_default() + lookback;
        (waiting.len() >= SERIES_WORTH_A_HORIZON).then(|| Self {
            selectors,
            reach,
            waiting,
            series: FxHashSet::default(),
            end: 0,
        })
    }

    /// Moves it to begin at the step `next`.
    pub fn advance(&mut self, job: &Job<'_>, next: usize, store: &Store) {
        let steps = job.query_steps();
        self.end = steps.len.min(next + STEPS);
        while let Some((_, id)) = self.waiting.pop_if(|(start, _)| *start <= steps.at(self.end - 1)) {
            self.series.insert(id);
        }
        let earliest = steps.at(next) - self.reach;
        self.series.retain(|id| store.get(*id).lifetime().is_some_and(|(_, last)| last >= earliest));
    }

    /// Takes in the series that the cycle has written to. Returns whether any was missing.
    pub fn include(&mut self, written: &[SeriesId], store: &Store) -> bool {
        let known = self.series.len();
        for id in written {
            if !self.series.contains(id)
                && self.selectors.iter().any(|selector| selector.matches(&store.get(*id).labels))
            {
                self.series.insert(*id);
            }
        }
        self.series.len() > known
    }
}

/// Whether the node may read ahead of its step, or at a fixed time.
fn looks_elsewhere(node: &Expr) -> bool {
    let has_edges = matches!(node.kind(), ExprKind::Range(range) if range.edges != Edges::Plain);
    let is_moved = node.timing().is_some_and(|it| it.at.is_some() || it.offset_in_rule() < Duration::ZERO);
    has_edges || is_moved || node.is_smoothed()
}
