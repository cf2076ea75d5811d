use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::exit::{Outcome, Status};
use super::flags::PolicyFlags;
use super::output::{ForceFlag, Kind, Outputs};
use super::{files, rule_files, terminal};
use crate::base::diagnostic::{Diagnostic, InputError, Level, Source};
use crate::commands::compile::{CompileOptions, Compiled, compile_file};
use crate::model::rules::{LoadOptions, RuleFile, RuleSet};
use crate::render::diagnostic::printable;
use crate::syntax::promql::{Feature, Features};

/// Write stock Prometheus rules for a file that uses burn(), latches or missing_telemetry
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch compile slo.yaml -o deploy/slo.yaml
  burnlatch compile slo.yaml --check deploy/slo.yaml
  burnlatch compile slo.yaml --as prometheus-rule | kubectl apply -f -
  sloth generate -i spec.yaml | burnlatch compile - --latch --max-hold 6h")]
pub struct Args {
    /// The rule file, or `-` for standard input
    #[arg(value_name = "RULES")]
    rules: PathBuf,
    /// Replace FILE with the result, atomically, instead of printing it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    /// Write nothing, and fail unless FILE is the result
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    check: Option<PathBuf>,
    /// Keep exact counts, for servers run with promql-extended-range-selectors
    #[arg(long)]
    anchored: bool,
    /// Leave an alert that has no exact stock form as a stock rule, and list it, instead of failing
    #[arg(long)]
    where_possible: bool,
    /// Wrap a plain file in a Kubernetes object
    #[arg(long = "as", value_name = "KIND")]
    wrapper: Option<Wrapper>,
    /// The name of that object [default: from the file's name]
    #[arg(long, requires = "wrapper")]
    name: Option<String>,
    #[command(flatten)]
    policies: PolicyFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Wrapper {
    PrometheusRule,
}

pub fn run(args: Args) -> Outcome {
    // Which syntax the server accepts is for `check` to judge.
    let features = Features::served_with(&Feature::ALL);
    let mut rules =
        RuleSet::from_sources([files::read_source(&args.rules)], &LoadOptions { features, ..LoadOptions::default() })?;
    terminal::diagnose(&rules.files[0].skipped);
    terminal::diagnose(&rules.files[0].keys_outside_schema());
    terminal::diagnose(rule_files::lack_of_rules(&rules.files[0]).as_slice());
    args.policies.apply(&mut rules);
    let options = CompileOptions {
        anchored: args.anchored,
        where_possible: args.where_possible,
        object_name: args.wrapper.map(|Wrapper::PrometheusRule| args.name.unwrap_or_else(|| object_name(&args.rules))),
    };
    let Compiled { text, warnings } =
        compile_file(&rules.files[0], &options).map_err(|error| with_way_out(error, &rules.files[0], &options))?;
    // Compiling is quick, so mistakes in the rules are reported first.
    let mut outputs = Outputs::new(&args.force, vec![args.rules.clone()]);
    let output = outputs.claim(Kind::CompiledRules, args.output.as_deref())?;
    terminal::diagnose(&warnings);
    match (&args.check, output) {
        (Some(committed), _) => return compare(committed, &text),
        (None, Some(output)) => output.write_text(&text)?,
        (None, None) => terminal::print(&text)?,
    }
    Ok(Status::Success)
}

/// Names `--where-possible`, if that would get the file through.
fn with_way_out(mut error: InputError, file: &RuleFile, options: &CompileOptions) -> InputError {
    if compile_file(file, &CompileOptions { where_possible: true, ..options.clone() }).is_ok() {
        let note = "with --where-possible, a refused alert is left as a stock rule and the rest is compiled";
        error.0.push(Diagnostic::new(Level::Note, note));
    }
    error
}

/// A file's name as Kubernetes allows it.
fn object_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "rules".to_owned() } else { words.join("-") }
}

/// What a server reads, without comments and layout.
fn documents(yaml: &str) -> Option<Vec<serde_yaml::Value>> {
    serde_yaml::Deserializer::from_str(yaml).map(|document| serde::Deserialize::deserialize(document).ok()).collect()
}

fn compare(path: &Path, compiled: &str) -> Outcome {
    let committed = Source::read(path)?.text.replace("\r\n", "\n");
    if committed == compiled || documents(&committed).is_some_and(|old| Some(old) == documents(compiled)) {
        return Ok(Status::Success);
    }
    let name = path.display().to_string();
    let difference = similar::TextDiff::from_lines(committed.as_str(), compiled)
        .unified_diff()
        .header(&name, "compiled")
        .to_string();
    terminal::print(&difference.lines().map(|line| format!("{}\n", printable(line))).collect::<String>())?;
    Err(Diagnostic::error(format!("{name} is stale"))
        .with_help("its source or burnlatch has changed: compile it again, with -o in place of --check".to_owned())
        .into())
}
