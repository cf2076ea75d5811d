use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::exit::{Outcome, Status};
use super::flags::PolicyFlags;
use super::output::{ForceFlag, Kind, Output, Outputs, names_directory};
use super::terminal;
use crate::base::characters::printable;
use crate::base::diagnostic::{Diagnostic, InputError, Level};
use crate::base::number::counted;
use crate::commands::compile::{
    CompileOptions, Compiled, CompiledDirectory, compile, compile_directory, is_compiled, object_name, refuse_to_empty,
};
use crate::input::paths::is_stdin;
use crate::model::rules::{LoadOptions, RuleSet};
use crate::syntax::promql::{Feature, Features};

const COMPILE_AGAIN: &str = "compile it again, with -o in place of --check";

/// Write stock Prometheus rules for files that use SLOs, latches or missing_telemetry
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch compile slo.yaml -o deploy/slo.yaml
  burnlatch compile rules/ -o deploy/
  burnlatch compile rules/ --check deploy/
  burnlatch compile slo.yaml --as prometheus-rule | kubectl apply -f -
  sloth generate -i spec.yaml | burnlatch compile - --latch --max-hold 6h")]
pub struct Args {
    /// Rule files, directories of them, or `-` for standard input
    #[arg(required = true, value_name = "RULES")]
    rules: Vec<PathBuf>,
    /// Replace this file with the result, atomically, instead of printing it. A directory mirrors the rule files
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    /// Write nothing, and fail unless this file or directory holds the result
    #[arg(long, value_name = "PATH", conflicts_with = "output")]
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
    let directory = args.output.as_deref().or(args.check.as_deref()).filter(|path| names_directory(path, &args.rules));
    let is_one_file = matches!(&args.rules[..], [only] if !only.is_dir());
    if !is_one_file && directory.is_none() {
        return Err(InputError::of_options("for several files or a directory, name a DIRECTORY/ with -o or --check"));
    }
    if directory.is_some() && (args.name.is_some() || args.rules.iter().any(|path| is_stdin(path))) {
        return Err(InputError::of_options(
            "in a directory each result is named after its file: name files, and leave out --name",
        ));
    }
    // Which syntax the server accepts is for `check` to judge.
    let loading = LoadOptions { features: Features::served_with(&Feature::ALL), ..LoadOptions::default() };
    let mut rules = RuleSet::load_all(&args.rules, &loading)?;
    rules.apply_default_policy(args.policies.policy())?;
    // Compiling is quick, so mistakes in the rules are reported before those in the outputs.
    let sources =
        rules.files.iter().filter(|file| !is_compiled(&file.source.text)).map(|file| PathBuf::from(&file.source.name));
    let named = args.rules.iter().filter(|path| !path.is_dir()).cloned();
    let outputs = Outputs::new(&args.force, named.chain(sources).collect());
    match directory {
        Some(directory) => into_directory(&args, &rules, directory, outputs)?,
        None => into_file(&args, &rules, outputs)?,
    }
    Ok(Status::Success)
}

impl Args {
    fn options(&self) -> CompileOptions {
        let of_file = || object_name(Path::new(self.rules[0].file_name().unwrap_or_default()));
        CompileOptions {
            anchored: self.anchored,
            where_possible: self.where_possible,
            vmalert_labels: self.vmalert_labels.as_ref().map(|names| {
                let named =
                    names.iter().filter_map(|name| name.split('=').next()).filter(|name| !["", "none"].contains(name));
                named.map(str::to_owned).collect()
            }),
            object_name: self.wrapper.map(|Wrapper::PrometheusRule| self.name.clone().unwrap_or_else(of_file)),
        }
    }
}

fn remark_on(rules: &RuleSet) {
    let of_files = rules.files.iter().flat_map(|file| [file.skipped.clone(), file.keys_outside_schema()].concat());
    terminal::diagnose(&of_files.chain(rules.remarks.clone()).collect::<Vec<_>>());
}

fn into_file(args: &Args, rules: &RuleSet, mut outputs: Outputs) -> Result<(), InputError> {
    let compiled = compile(rules, &args.options())?.swap_remove(0);
    remark_on(rules);
    let output = outputs.claim(Kind::CompiledRules, args.output.as_deref())?;
    if let Some(path) = output.as_ref().and_then(Output::file) {
        refuse_to_empty(&rules.files[0], path)?;
    }
    terminal::diagnose(&compiled.warnings);
    match (&args.check, output) {
        (Some(committed), _) => match staleness(committed, &compiled)? {
            Some(error) => Err(error.into()),
            None => Ok(()),
        },
        (None, Some(output)) => output.write_text(&compiled.text),
        (None, None) => terminal::print(&compiled.text),
    }
}

fn into_directory(args: &Args, rules: &RuleSet, directory: &Path, mut outputs: Outputs) -> Result<(), InputError> {
    let CompiledDirectory { files, leftovers } = compile_directory(rules, &args.rules, directory, &args.options())?;
    remark_on(rules);
    for compiled in files.values() {
        terminal::diagnose(&compiled.warnings);
    }
    let of_leftover = |path: &PathBuf| {
        let message = format!("{} was compiled from none of these files", path.display());
        let level = if args.check.is_some() { Level::Error } else { Level::Warning };
        Diagnostic::new(level, message)
            .with_help("if its source is gone, delete it, or its alerts stay deployed".to_owned())
    };
    let about_leftovers: Vec<_> = leftovers.iter().map(of_leftover).collect();
    if args.check.is_none() {
        terminal::diagnose(&about_leftovers);
        outputs.write_all(
            Kind::CompiledRules,
            files.iter().map(|(path, it)| (path.as_path(), it.text.as_str())).collect(),
        )?;
        terminal::inform(&format!(
            "Compiled {} into {}\n",
            counted(files.len(), "file"),
            printable(&directory.to_string_lossy())
        ));
        return Ok(());
    }
    let mut errors = about_leftovers;
    for (path, compiled) in &files {
        if path.exists() {
            errors.extend(staleness(path, compiled)?);
        } else {
            errors
                .push(Diagnostic::error(format!("{} is missing", path.display())).with_help(COMPILE_AGAIN.to_owned()));
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(InputError(errors)) }
}

/// Prints the difference, and returns an error, if the committed file is not the result.
fn staleness(committed: &Path, compiled: &Compiled) -> Result<Option<Diagnostic>, InputError> {
    let Some(difference) = compiled.difference_from(committed)? else { return Ok(None) };
    terminal::print_diff(&difference)?;
    let help = format!("its source or burnlatch has changed: {COMPILE_AGAIN}");
    Ok(Some(Diagnostic::error(format!("{} is stale", committed.display())).with_help(help)))
}
