use serde::Serialize;

use super::values::{self, json, percent, shown, time};
use super::working::{Steps, Working};
use crate::base::diagnostic::InputError;
use crate::base::number::JsonNumber;
use crate::commands::calc::budget::{Burn, Spending, spending};
use crate::commands::calc::exact::{Exact, whole};

/// How much of an error budget some events spent
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:
  burnlatch calc budget --objective 99.9% --good 990000 --eligible 1000000")]
pub struct BudgetArgs {
    /// Such as 99.9%
    #[arg(long, value_parser = values::objective, allow_hyphen_values = true)]
    objective: Exact,
    /// The number of good events
    #[arg(long, value_parser = values::amount)]
    good: Exact,
    /// The number of events that count
    #[arg(long, value_parser = values::amount)]
    eligible: Exact,
}

#[derive(Serialize)]
pub struct BudgetJson {
    sli: Option<JsonNumber>,
    bad: JsonNumber,
    allowed_bad: JsonNumber,
    budgets_consumed: Option<JsonNumber>,
}

/// What some events spent, with the working added to `steps`.
pub fn work_out_spending(objective: &Exact, bad: &Exact, eligible: &Exact, steps: &mut Steps) -> Spending {
    const UNKNOWN: &str = "unknown, as there were no eligible events";
    let spent = spending(objective, bad, eligible);
    match &spent.sli {
        Some(sli) => {
            let good = shown(&(eligible - bad));
            steps.add("SLI", format!("{good} good / {} eligible = {}", shown(eligible), percent(sli)));
        }
        None => steps.add("SLI", UNKNOWN),
    }
    let allowed = shown(&spent.allowed_bad);
    steps.add("allowed bad", format!("{} × {} = {allowed} events", percent(&(whole(1) - objective)), shown(eligible)));
    let consumed = match &spent.budgets_consumed {
        Some(budgets) => format!("{} bad / {allowed} allowed = {}", shown(bad), shown(budgets)),
        None => UNKNOWN.to_owned(),
    };
    steps.add("budgets consumed", consumed);
    spent
}

impl BudgetArgs {
    pub(super) fn work(self) -> Result<Working<BudgetJson>, InputError> {
        if self.good > self.eligible {
            return Err(InputError::new("--good cannot be above --eligible"));
        }
        let bad = &self.eligible - &self.good;
        let mut steps = Steps::default();
        let spent = work_out_spending(&self.objective, &bad, &self.eligible, &mut steps);
        let json = BudgetJson {
            sli: spent.sli.as_ref().map(json),
            bad: json(&bad),
            allowed_bad: json(&spent.allowed_bad),
            budgets_consumed: spent.budgets_consumed.as_ref().map(json),
        };
        let assumption = "Assumes that the budget is these events' own allowance, not a longer period's.";
        Ok(Working { json, steps, assumption })
    }
}

/// The share of a budget that a burn rate spends in a window, or the reverse
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  burnlatch calc burn --rate 14.4 --window 1h --period 30d
  burnlatch calc burn --budget-share 2% --window 1h")]
pub struct BurnArgs {
    /// The burn rate, such as 14.4
    #[arg(long, value_parser = values::amount, required_unless_present = "budget_share", conflicts_with = "budget_share")]
    rate: Option<Exact>,
    /// The share of the budget, such as 2%, to find the rate for
    #[arg(long, value_parser = values::share, allow_hyphen_values = true)]
    budget_share: Option<Exact>,
    /// How long the burn lasts
    #[arg(long, value_parser = values::positive_seconds, allow_hyphen_values = true)]
    window: Exact,
    /// The objective's period
    #[arg(long, value_parser = values::positive_seconds, allow_hyphen_values = true, default_value = "30d")]
    period: Exact,
}

#[derive(Serialize)]
pub struct BurnJson {
    rate: JsonNumber,
    budget_share: JsonNumber,
    exhaustion_seconds: Option<JsonNumber>,
}

impl BurnArgs {
    pub(super) fn work(self) -> Result<Working<BurnJson>, InputError> {
        if self.window > self.period {
            return Err(InputError::new("--window cannot be longer than --period"));
        }
        let burn = match &self.budget_share {
            Some(share) => Burn::spending(share, &self.window, &self.period),
            None => Burn::at_rate(self.rate.clone().unwrap_or_default(), &self.window, &self.period),
        };
        let json = BurnJson {
            rate: json(&burn.rate),
            budget_share: json(&burn.budget_share),
            exhaustion_seconds: burn.exhaustion.as_ref().map(json),
        };
        let assumption = "Assumes constant traffic over the period, and a whole budget at the start.";
        Ok(Working { json, steps: self.steps(&burn), assumption })
    }

    fn steps(&self, burn: &Burn) -> Steps {
        let rate = shown(&burn.rate);
        let share = percent(&burn.budget_share);
        let window = time(&self.window);
        let period = time(&self.period);
        let mut steps = Steps::default();
        if self.budget_share.is_some() {
            steps.add("burn rate", format!("{share} × {period} / {window} = {rate}"));
        } else {
            steps.add("budget share", format!("{rate} × {window} / {period} = {share}"));
        }
        match &burn.exhaustion {
            Some(after) => steps.add("exhausted after", format!("{period} / {rate} = {}", time(after))),
            None => steps.add("exhausted after", "never"),
        }
        steps
    }
}
