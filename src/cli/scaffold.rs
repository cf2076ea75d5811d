use std::path::PathBuf;

use super::exit::{Outcome, Status};
use super::flags::{UnknownFieldsFlag, load_rules};
use super::output::{ForceFlag, Kind, Output, Outputs, names_directory};
use super::{progress, terminal};
use crate::base::characters::printable;
use crate::commands::scaffold::{Scaffold, ScaffoldOptions, scaffold, scaffold_each_file};
use crate::syntax::promql::Feature;

const CAUTION: &str = "They record what the rules do today: read them before you trust them.";

/// Write a first test file for rules: series that make each alert fire, and series just short of that
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch scaffold alerts.yaml -o alerts_test.yaml
  burnlatch scaffold rules/ -o tests/
  burnlatch scaffold alerts.yaml --alert DiskFull")]
pub struct Args {
    /// Rule files, or directories of them, that run together
    #[arg(required = true, value_name = "RULES")]
    rules: Vec<PathBuf>,
    /// Write tests only for this alert. May repeat
    #[arg(long, value_name = "NAME")]
    alert: Vec<String>,
    /// Write the tests to this file, instead of printing them. A directory gets a test file for each rule file
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    unknown_fields: UnknownFieldsFlag,
}

pub fn run(args: Args, features: &[Feature]) -> Outcome {
    let rules = load_rules(&args.rules, &args.unknown_fields.loading(features))?;
    let inputs = rules.files.iter().map(|file| PathBuf::from(&file.source.name)).collect();
    let mut outputs = Outputs::new(&args.force, inputs);
    let mut options = ScaffoldOptions { alerts: args.alert, path: None, progress: progress::ON_TERMINAL };
    if let Some(directory) = args.output.as_deref().filter(|path| names_directory(path, &args.rules)) {
        options.path = Some(directory.to_owned());
        let results = scaffold_each_file(&rules, &options)?;
        let files = results.iter().filter_map(|result| Some((result.path.as_deref()?, result.text.as_str())));
        outputs.write_all(Kind::ScaffoldedTest, files.collect())?;
        for result in &results {
            terminal::diagnose(&result.shortfalls);
        }
        for result in &results {
            terminal::inform(&format!("{}.\n", written(result)));
        }
        terminal::inform(&format!("{CAUTION}\n"));
        return Ok(Status::Success);
    }

    let output = outputs.claim(Kind::ScaffoldedTest, args.output.as_deref())?;
    options.path = output.as_ref().and_then(Output::file).map(PathBuf::from);
    let result = scaffold(&rules, &options)?;
    match &output {
        Some(output) => output.write_text(&result.text)?,
        None => terminal::print(&result.text)?,
    }
    terminal::diagnose(&result.shortfalls);
    terminal::inform(&format!("{}. {CAUTION}\n", written(&result)));
    if rules.files.len() > 1 && args.rules.iter().any(|path| path.is_dir()) {
        terminal::inform("With `-o DIRECTORY/`, each rule file gets a test file of its own.\n");
    }
    Ok(Status::Success)
}

fn written(result: &Scaffold) -> String {
    let place = result.path.as_ref().map(|file| format!(", to {}", printable(&file.to_string_lossy())));
    format!("Wrote {}{}", result.summary, place.unwrap_or_default())
}
