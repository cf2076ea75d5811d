use std::path::PathBuf;

use super::exit::{Outcome, Status};
use super::flags::{UnknownFieldsFlag, load_rules};
use super::output::{ForceFlag, Kind, Output, Outputs};
use super::{progress, terminal};
use crate::base::characters::printable;
use crate::commands::scaffold::{ScaffoldOptions, scaffold};
use crate::syntax::promql::Feature;

/// Write a first test file for rules: series that make each alert fire, and series just short of that
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch scaffold alerts.yaml -o alerts_test.yaml
  burnlatch scaffold alerts.yaml --alert DiskFull")]
pub struct Args {
    /// Rule files, or directories of them, that run together
    #[arg(required = true, value_name = "RULES")]
    rules: Vec<PathBuf>,
    /// Write tests only for this alert. May repeat
    #[arg(long, value_name = "NAME")]
    alert: Vec<String>,
    /// Write the tests to FILE, instead of printing them
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
}

pub fn run(args: Args, features: &[Feature]) -> Outcome {
    let rules = load_rules(&args.rules, &args.unknown_fields.loading(features))?;
    let inputs = rules.files.iter().map(|file| PathBuf::from(&file.source.name)).collect();
    let output = Outputs::new(&args.force, inputs).claim(Kind::ScaffoldedTest, args.output.as_deref())?;
    let path = output.as_ref().and_then(Output::file).map(PathBuf::from);

    let options = ScaffoldOptions { alerts: args.alert, path, progress: progress::ON_TERMINAL };
    let result = scaffold(&rules, &options)?;
    match &output {
        Some(output) => output.write_text(&result.text)?,
        None => terminal::print(&result.text)?,
    }
    terminal::diagnose(&result.shortfalls);
    let place = options.path.map(|file| format!(", to {}", printable(&file.to_string_lossy()))).unwrap_or_default();
    terminal::inform(&format!(
        "Wrote {}{place}. They record what the rules do today: read them before you trust them.\n",
        result.summary
    ));
    Ok(Status::Success)
}
