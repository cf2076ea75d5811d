mod budget;
mod queue;
mod retry;
mod values;
mod working;

use super::exit::{Outcome, Status};
use super::flags::Format;

/// Error budget, retry and capacity arithmetic, with the working shown
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch calc budget --objective 99.9% --good 990000 --eligible 1000000
  burnlatch calc attempts --retries 3,3,3
  burnlatch calc queue --slots 20 --arrivals 80 --phase 2s:1m --phase 200ms")]
pub struct Args {
    #[command(subcommand)]
    sum: Sum,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Sum {
    Budget(budget::BudgetArgs),
    Burn(budget::BurnArgs),
    Attempts(retry::AttemptsArgs),
    Retry(retry::RetryArgs),
    RetryBudget(retry::RetryBudgetArgs),
    Admit(retry::AdmitArgs),
    Queue(Box<queue::Args>),
}

pub fn run(Args { sum, format }: Args) -> Outcome {
    match sum {
        Sum::Budget(args) => args.work()?.print(format)?,
        Sum::Burn(args) => args.work()?.print(format)?,
        Sum::Attempts(args) => args.work()?.print(format)?,
        Sum::Retry(args) => args.work().print(format)?,
        Sum::RetryBudget(args) => args.work()?.print(format)?,
        Sum::Admit(args) => args.work().print(format)?,
        Sum::Queue(args) => args.work()?.print(format)?,
    }
    Ok(Status::Success)
}
