//! How far back an expression reads.

use std::collections::BTreeSet;

use crate::base::time::Duration;
use crate::syntax::promql::{Expr, Selector, Timing};

/// How far before an evaluation one selector reads. In `max_over_time(rate(x[5m])[1h:] offset 1d)` the longest window
/// is 1h, the windows add up to 1h5m, and the offset is 1d. The lookback is not part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reach {
    pub longest_window: Duration,
    pub windows: Duration,
    pub offset: Duration,
}

impl Reach {
    /// What one node adds for the selectors at or below it.
    pub fn of_node(node: &Expr) -> Self {
        let window = node.window().unwrap_or_default();
        Self {
            longest_window: window,
            windows: window,
            offset: node.timing().map(Timing::offset_in_rule).unwrap_or_default(),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            longest_window: self.longest_window.max(other.longest_window),
            windows: self.windows + other.windows,
            offset: self.offset + other.offset,
        }
    }

    pub fn total(self) -> Duration {
        self.windows + self.offset
    }
}

/// Each selector of `expr`, with its reach.
pub fn reaches(expr: &Expr) -> Vec<(&Selector, Reach)> {
    let mut found = Vec::new();
    let mut stack = vec![(expr, Reach::default())];
    while let Some((node, above)) = stack.pop() {
        let reach = above.plus(Reach::of_node(node));
        found.extend(node.as_selector().map(|selector| (selector, reach)));
        stack.extend(node.kind().children().map(|child| (child, reach)));
    }
    found
}

/// The reaches of `expr`, and those of the recording rules that it reads. `recorded_by` gives their expressions.
pub fn reaches_through(expr: &Expr, recorded_by: &dyn Fn(&Selector) -> Vec<Expr>) -> BTreeSet<Reach> {
    /// A rule may read its own output.
    const MOST_RULES_DEEP: usize = 4;
    reaches_within(MOST_RULES_DEEP, expr, recorded_by)
}

fn reaches_within(depth: usize, expr: &Expr, recorded_by: &dyn Fn(&Selector) -> Vec<Expr>) -> BTreeSet<Reach> {
    let mut found = BTreeSet::new();
    for (selector, own) in reaches(expr) {
        found.insert(own);
        if depth == 0 {
            continue;
        }
        for recorded in recorded_by(selector) {
            found.extend(reaches_within(depth - 1, &recorded, recorded_by).into_iter().map(|behind| own.plus(behind)));
        }
    }
    found
}
