use std::path::{Path, PathBuf};

use super::emit_test::relative_to;
use super::exit::{Outcome, Status, Stop};
use super::flags::UnknownFieldsFlag;
use super::output::{ForceFlag, Kind, Outputs};
use super::progress::Progress;
use super::{files, rule_files, terminal};
use crate::base::diagnostic::did_you_mean;
use crate::commands::scaffold::{Request, scaffold};
use crate::commands::test::TestOptions;
use crate::model::rules::RuleSet;
use crate::render::diagnostic::printable;
use crate::syntax::promql::Features;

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

pub fn run(args: Args, features: Features) -> Outcome {
    if args.rules.iter().any(|path| files::is_stdin(path)) {
        return Err(Stop::Usage(
            "a test names its rule files, so the rules cannot come from standard input".to_owned(),
        ));
    }
    let loading = args.unknown_fields.loading(features);
    let rules = rule_files::load(&args.rules, &loading)?;
    check_names(&args.alert, &rules)?;
    let paths: Vec<_> = rules.files.iter().map(|file| PathBuf::from(&file.source.name)).collect();
    let output = Outputs::new(&args.force, paths).claim(Kind::ScaffoldedTest, args.output.as_deref())?;
    let spelled = |name: &str| output.as_ref().map_or(name.to_owned(), |output| relative_to(output, Path::new(name)));
    let request = Request {
        rules: &rules,
        rule_files: rules
            .files
            .iter()
            .filter(|file| file.rule_count() > 0)
            .map(|file| spelled(&file.source.name))
            .collect(),
        path: output.as_ref().and_then(|output| output.file()).unwrap_or(Path::new("-")).display().to_string(),
        alerts: &args.alert,
        testing: TestOptions { loading, ..TestOptions::default() },
    };
    let progress = Progress::new("searching");
    let result = scaffold(&request, &|share| progress.set(share))?;
    drop(progress);
    match &output {
        Some(output) => output.write_text(&result.text)?,
        None => terminal::print(&result.text)?,
    }
    terminal::diagnose(&result.shortfalls);
    let place = output
        .as_ref()
        .and_then(|output| output.file())
        .map(|file| format!(" to {}", printable(&file.to_string_lossy())));
    terminal::inform(&format!(
        "Wrote {}{}. They record what the rules do today: read them before you trust them.\n",
        result.summary,
        place.map(|place| format!(",{place}")).unwrap_or_default()
    ));
    Ok(Status::Success)
}

fn check_names(asked_for: &[String], rules: &RuleSet) -> Result<(), Stop> {
    let names = rules.alert_names();
    let Some(unknown) = asked_for.iter().find(|name| !names.contains(*name)) else { return Ok(()) };
    let guess = did_you_mean(unknown, names.iter().map(String::as_str)).map(|guess| format!("; {guess}"));
    Err(Stop::Usage(format!("no rule has the alert `{unknown}`{}", guess.unwrap_or_default())))
}
