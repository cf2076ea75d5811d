use serde_json::json;

use super::values::{self, json as number, percent, shown, time};
use super::{Working, step};
use crate::calc::budget::{Burn, Spending, spending};
use crate::calc::{Exact, whole};
use crate::cli::Stop;
use crate::diagnostic::InputError;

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

pub fn spending_steps(objective: &Exact, bad: &Exact, eligible: &Exact) -> (Spending, Vec<(String, String)>) {
    let result = spending(objective, bad, eligible);
    let (allowed, unknown) = (shown(&result.allowed_bad), || "unknown, as there were no eligible events".to_owned());
    let steps = vec![
        step(
            "SLI",
            result.sli.as_ref().map_or_else(unknown, |sli| {
                format!("{} good / {} eligible = {}", shown(&(eligible - bad)), shown(eligible), percent(sli))
            }),
        ),
        step("allowed bad", format!("{} × {} = {allowed} events", percent(&(whole(1) - objective)), shown(eligible))),
        step(
            "budgets consumed",
            result
                .budgets_consumed
                .as_ref()
                .map_or_else(unknown, |spent| format!("{} bad / {allowed} allowed = {}", shown(bad), shown(spent))),
        ),
    ];
    (result, steps)
}

impl BudgetArgs {
    pub(super) fn work(self) -> Result<Working, Stop> {
        if self.good > self.eligible {
            return Err(InputError::new("--good cannot be above --eligible").into());
        }
        let bad = &self.eligible - &self.good;
        let (Spending { sli, allowed_bad, budgets_consumed }, steps) =
            spending_steps(&self.objective, &bad, &self.eligible);
        let json = json!({"sli": number(&sli), "bad": number(&bad), "allowed_bad": number(&allowed_bad), "budgets_consumed": number(&budgets_consumed)});
        Ok(Working {
            json,
            steps,
            assumption: "Assumes that the budget is these events' own allowance, not a longer period's.".to_owned(),
        })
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

impl BurnArgs {
    pub(super) fn work(self) -> Result<Working, Stop> {
        let Self { rate, budget_share, window, period } = self;
        if window > period {
            return Err(InputError::new("--window cannot be longer than --period").into());
        }
        let burn = budget_share.as_ref().map_or_else(
            || Burn::at_rate(rate.unwrap_or_default(), &window, &period),
            |share| Burn::spending(share, &window, &period),
        );
        let (rate, share, window, period) =
            (shown(&burn.rate), percent(&burn.budget_share), time(&window), time(&period));
        let first = match budget_share {
            Some(_) => step("burn rate", format!("{share} × {period} / {window} = {rate}")),
            None => step("budget share", format!("{rate} × {window} / {period} = {share}")),
        };
        Ok(Working {
            steps: vec![
                first,
                step(
                    "exhausted after",
                    burn.exhaustion
                        .as_ref()
                        .map_or("never".to_owned(), |after| format!("{period} / {rate} = {}", time(after))),
                ),
            ],
            json: json!({"rate": number(&burn.rate), "budget_share": number(&burn.budget_share), "exhaustion_seconds": number(&burn.exhaustion)}),
            assumption: "Assumes constant traffic over the period, and a whole budget at the start.".to_owned(),
        })
    }
}
