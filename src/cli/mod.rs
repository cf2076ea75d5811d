//! The command line: flags, files, the terminal and exit codes. Only this module prints.

mod calc;
mod check;
mod check_data;
mod check_fix;
mod check_routing;
mod compile;
mod emit_test;
mod exit;
mod files;
mod flags;
mod incident_flags;
mod memory;
mod notify_flags;
mod output;
mod progress;
mod query;
mod replay;
mod rule_files;
mod scaffold;
mod series_flags;
mod server_flags;
mod source;
mod terminal;
mod test;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::exit::{Outcome, Status, Stop};
pub use self::memory::out_of_memory;
use crate::base::diagnostic::Diagnostic;

/// Validate, replay and unit-test Prometheus alert rules, offline.
#[derive(Parser)]
#[command(name = "burnlatch", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    features: flags::FeatureFlags,
}

#[derive(Subcommand)]
enum Command {
    Check(Box<check::Args>),
    Test(test::Args),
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
    let Cli { command, features } = Cli::parse();
    terminal::warn(&features.slips());
    let outcome = match command {
        Command::Check(args) => check::run(*args, features.enabled()),
        Command::Test(args) => test::run(args, &features),
        Command::Scaffold(args) => scaffold::run(args, features.evaluated()),
        Command::Replay(args) => replay::run(*args, features.evaluated()),
        Command::Tune(args) => tune::run(*args, features.evaluated()),
        Command::Query(args) => query::run(*args, features.evaluated()),
        Command::Calc(args) => calc::run(*args),
        Command::Completions { shell } => completions(shell),
        Command::Compile(args) => compile::run(args),
    };
    ExitCode::from(match outcome {
        Ok(status) => status as u8,
        Err(Stop::Input(error)) => {
            terminal::diagnose(error.diagnostics());
            Status::Failure as u8
        }
        Err(Stop::Usage(message)) => {
            terminal::diagnose(&[Diagnostic::error(message)]);
            2
        }
    })
}
