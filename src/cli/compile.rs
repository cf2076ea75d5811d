use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::exit::{Outcome, Status};
use super::flags::PolicyFlags;
use super::output::{ForceFlag, Kind, Output, Outputs};
use super::terminal;
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::commands::compile::{CompileOptions, Compiled, compile};
use crate::model::rules::{LoadOptions, RuleSet};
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
    /// For vmalert: the names of its -external.label flags, or `none`
    #[arg(long, value_delimiter = ',', value_name = "NAME,...")]
    vmalert_labels: Option<Vec<String>>,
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
    if args.rules.is_dir() {
        return Err(InputError::new(format!("{} is a directory, and `compile` takes one file", args.rules.display())));
    }
    // Which syntax the server accepts is for `check` to judge.
    let loading = LoadOptions { features: Features::served_with(&Feature::ALL), ..LoadOptions::default() };
    let mut rules = RuleSet::load_all([&args.rules], &loading)?;
    rules.apply_default_policy(args.policies.policy())?;
    let options = CompileOptions {
        anchored: args.anchored,
        where_possible: args.where_possible,
        vmalert_labels: args.vmalert_labels.map(|names| {
            let named =
                names.iter().filter_map(|name| name.split('=').next()).filter(|name| !["", "none"].contains(name));
            named.map(str::to_owned).collect()
        }),
        object_name: args.wrapper.map(|Wrapper::PrometheusRule| args.name.unwrap_or_else(|| object_name(&args.rules))),
    };
    let compiled = compile(&rules, &options)?.swap_remove(0);
    let file = &rules.files[0];
    terminal::diagnose(&[file.skipped.clone(), file.keys_outside_schema(), rules.remarks.clone()].concat());

    // Compiling is quick, so mistakes in the rules are reported first.
    let mut outputs = Outputs::new(&args.force, vec![args.rules.clone()]);
    let output = outputs.claim(Kind::CompiledRules, args.output.as_deref())?;
    // As when a generator failed, or `kubectl` looked in the wrong namespace.
    if file.lacks_rules_by_mistake() && output.as_ref().and_then(Output::file).is_some_and(Path::exists) {
        let error = Diagnostic::error(format!("{} has no rules, so the output is left as it was", file.source.name));
        return Err(error.with_help("to take every rule away, write `groups: []`".to_owned()).into());
    }
    terminal::diagnose(&compiled.warnings);
    match (&args.check, output) {
        (Some(committed), _) => check(committed, &compiled)?,
        (None, Some(output)) => output.write_text(&compiled.text)?,
        (None, None) => terminal::print(&compiled.text)?,
    }
    Ok(Status::Success)
}

/// A file's name as Kubernetes allows it.
fn object_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "rules".to_owned() } else { words.join("-") }
}

fn check(committed: &Path, compiled: &Compiled) -> Result<(), InputError> {
    let Some(difference) = compiled.difference_from(committed)? else { return Ok(()) };
    terminal::print_diff(&difference)?;
    let help = "its source or burnlatch has changed: compile it again, with -o in place of --check".to_owned();
    Err(Diagnostic::error(format!("{} is stale", committed.display())).with_help(help).into())
}
