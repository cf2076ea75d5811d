//! The command line: flags, files, the terminal and exit codes. Only this module prints.

mod calc;
mod check;
mod compile;
mod drill;
mod exit;
mod flag_names;
mod flags;
mod memory;
mod output;
mod progress;
mod promtool;
mod query;
mod replay;
mod replay_flags;
mod review;
mod scaffold;
mod series_flags;
mod server_flags;
mod terminal;
mod test;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::exit::{Outcome, Status};
pub use self::memory::out_of_memory;
use crate::base::option_name;

/// Validate, replay and unit-test Prometheus alert rules, offline.
#[derive(Parser)]
#[command(name = "burnlatch", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    features: flags::FeatureFlags,
    #[command(flatten)]
    _promtool: promtool::GlobalFlags,
}

#[derive(Subcommand)]
enum Command {
    Check(Box<check::Args>),
    Review(Box<review::Args>),
    Drill(Box<drill::Args>),
    Test(Box<test::Args>),
    Scaffold(scaffold::Args),
    Replay(Box<replay::Args>),
    Tune(Box<tune::Args>),
    Query(Box<query::Args>),
    Compile(compile::Args),
    Calc(Box<calc::Args>),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  burnlatch completions bash > ~/.local/share/bash-completion/completions/burnlatch"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "burnlatch", &mut script);
    terminal::print(&String::from_utf8_lossy(&script)).map(|()| Status::Success)
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    option_name::SPELLING.get_or_init(|| flag_names::flag);
    let Cli { command, features, .. } = Cli::parse();
    terminal::warn(&features.slips());
    let outcome = match command {
        Command::Check(args) => check::run(*args, features.enabled()),
        Command::Review(args) => review::run(*args, features.enabled()),
        Command::Drill(args) => drill::run(*args, &features.enabled()),
        Command::Test(args) => test::run(*args, &features),
        Command::Scaffold(args) => scaffold::run(args, &features.enabled()),
        Command::Replay(args) => replay::run(*args, &features.enabled()),
        Command::Tune(args) => tune::run(*args, &features.enabled()),
        Command::Query(args) => query::run(*args, &features.enabled()),
        Command::Calc(args) => calc::run(*args),
        Command::Completions { shell } => completions(shell),
        Command::Compile(args) => compile::run(args),
    };
    let status = outcome.unwrap_or_else(|error| {
        terminal::diagnose(error.diagnostics());
        if error.is_about_options() { Status::Usage } else { Status::Failure }
    });
    ExitCode::from(status as u8)
}
