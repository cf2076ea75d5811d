mod budget;
mod queue;
mod retry;
mod values;

use serde_json::Value;

use super::flags::Format;
use super::{Outcome, Status, terminal};
use crate::diagnostic::render::printable;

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

/// A result for a program, and the same for a person: each step by name, and what it rests on.
struct Working {
    json: Value,
    steps: Vec<(String, String)>,
    assumption: String,
}

fn step(name: &str, working: String) -> (String, String) {
    (name.to_owned(), working)
}

pub fn run(args: Args) -> Outcome {
    let Working { json, steps, assumption } = match args.sum {
        Sum::Budget(args) => args.work()?,
        Sum::Burn(args) => args.work()?,
        Sum::Attempts(args) => args.work()?,
        Sum::Retry(args) => args.work(),
        Sum::RetryBudget(args) => args.work()?,
        Sum::Admit(args) => args.work(),
        Sum::Queue(args) => args.work()?,
    };
    let width = steps.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let lines: String =
        steps.iter().map(|(name, working)| format!("{:width$}  {working}\n", printable(name))).collect();
    match args.format {
        Format::Text => terminal::print(&format!("{lines}\n{assumption}\n"))?,
        Format::Json => terminal::print_json(&json)?,
    }
    Ok(Status::Success)
}
