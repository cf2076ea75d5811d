//! Error budgets, and how fast a burn rate spends them.

use super::exact::{Exact, ratio, whole};

pub struct Spending {
    pub sli: Option<Exact>,
    pub allowed_bad: Exact,
    pub budgets_consumed: Option<Exact>,
}

pub fn spending(objective: &Exact, bad: &Exact, eligible: &Exact) -> Spending {
    let allowed_bad = (whole(1) - objective) * eligible;
    Spending { sli: ratio(&(eligible - bad), eligible), budgets_consumed: ratio(bad, &allowed_bad), allowed_bad }
}

/// A burn rate kept up for a window, at constant traffic.
pub struct Burn {
    pub rate: Exact,
    pub budget_share: Exact,
    pub exhaustion: Option<Exact>,
}

impl Burn {
    /// `window` and `period` must be above zero.
    pub fn at_rate(rate: Exact, window: &Exact, period: &Exact) -> Self {
        Self { budget_share: &rate * window / period, exhaustion: ratio(period, &rate), rate }
    }

    pub fn spending(budget_share: &Exact, window: &Exact, period: &Exact) -> Self {
        Self::at_rate(budget_share * period / window, window, period)
    }
}
