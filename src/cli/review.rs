use std::path::{Path, PathBuf};

use super::exit::{Outcome, Status};
use super::output::Kind;
use super::replay_flags::{ReplayFlags, write_page};
use super::{memory, terminal};
use crate::base::diagnostic::{InputError, did_you_mean};
use crate::commands::check::{CheckOptions, Config};
use crate::commands::replay::Detail;
use crate::commands::review::{Base, Harm, ReviewOptions, review};
use crate::input::git::Repository;
use crate::syntax::promql::Feature;

/// The variables in which GitHub and GitLab name the branch that a request would be merged into.
const TARGET_BRANCH_VARIABLES: [&str; 2] = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// One comment for a pull request
    Markdown,
    /// Annotations for GitHub Actions
    Github,
    Json,
}

/// Say what a change of the rules does to the alerts, beside a git revision or a directory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burnlatch review
  burnlatch review rules/ --base origin/main --alertmanager alertmanager.yml --format markdown
  burnlatch review rendered/new --base rendered/old
  burnlatch review rules/ --prometheus https://prom.example --from now-7d
  burnlatch review --fail-on default,untested

Exit status: 3 if the change breaks something, 1 for invalid input, and otherwise 0.")]
pub struct Args {
    /// Rule files, or directories of them [default: the current directory]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A git revision, or a directory with the old rules [default: the merge base with the default branch]
    #[arg(long, value_name = "REF|DIRECTORY")]
    base: Option<String>,
    /// Where the tests are. May repeat [default: the whole repository]
    #[arg(long, value_name = "PATH")]
    tests: Vec<PathBuf>,
    /// What gives status 3: `default`, `none`, or any of record-gone, cannot-fire, reaches-nobody, test-fails, rule-fails,
    /// incident-lost (which are the default), firing-lost, alert-removed, finding, untested, more-fragile, change. `-NAME` leaves one out
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, value_name = "HARM,...")]
    fail_on: Vec<String>,
    /// Leave nothing out of the text
    #[arg(long)]
    details: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write both versions on the series as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Use these settings instead of the nearest .burnlatch.yaml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    replay: ReplayFlags,
}

pub fn run(args: Args, features: Vec<Feature>) -> Outcome {
    let flags = &args.replay;
    let series = flags.source_if_given()?;
    if flags.server.save.is_some() {
        return Err(InputError::of_options("a review fetches too little to save; use `replay --save`"));
    }
    if let (None, Some(flag)) = (&series, flags.needing_series().or(args.html.as_ref().map(|_| "--html"))) {
        return Err(InputError::of_options(format!("{flag} needs --series or --prometheus")));
    }
    let replay = flags.options(&flags.series.options()?)?;
    let running = flags.alertmanager_place().and_then(|place| flags.server.connection.alertmanager(place));
    let check = CheckOptions {
        config: match &args.config {
            Some(path) => Config::load(path)?,
            None => std::env::current_dir().map_or(Ok(Config::default()), Config::find)?,
        },
        features,
        ignore_unknown_fields: flags.unknown_fields.are_ignored(),
        alertmanager: if running.is_some() { None } else { flags.alertmanager_place().map(PathBuf::from) },
        running_alertmanager: running,
        external_labels: replay.external_labels.clone(),
        ..CheckOptions::default()
    };
    let fail_on = harms(&args.fail_on)?;
    let options =
        ReviewOptions { base: base(args.base, &args.paths)?, check, tests: args.tests, series, replay, fail_on };
    let inputs = args.paths.iter().chain(&args.config).cloned().collect();
    let html = flags.outputs(&[], inputs).claim(Kind::Html, args.html.as_deref())?;
    let review = review(&args.paths, &options)?;
    memory::doing("writing the review");
    if let Some(output) = &html {
        write_page(output, &review.page()?)?;
    }
    match args.format {
        Format::Text => terminal::print(&review.styled(if args.details { Detail::Details } else { Detail::Summary })),
        Format::Markdown => terminal::print(&review.to_markdown()),
        Format::Github => terminal::print(&review.to_github()),
        Format::Json => terminal::print_json(&review),
    }?;
    Ok(if review.passed { Status::Success } else { Status::LintWarnings })
}

fn base(given: Option<String>, paths: &[PathBuf]) -> Result<Base, InputError> {
    let of_ci = || TARGET_BRANCH_VARIABLES.iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    let is_revision = |name: &str| {
        Repository::around(paths.first().map_or(Path::new("."), |it| it)).is_ok_and(|it| it.has_revision(name))
    };
    Ok(match given {
        Some(place) if Path::new(&place).exists() && is_revision(&place) => {
            return Err(InputError::of_options(format!(
                "`{place}` is both a revision and a path: write ./{place} for the path, or {place}^0 for the revision"
            )));
        }
        Some(place) if Path::new(&place).exists() => Base::Directory(place.into()),
        Some(name) => Base::Revision(name),
        None => of_ci().map_or(Base::DefaultBranch, Base::Branch),
    })
}

fn harms(words: &[String]) -> Result<Vec<Harm>, InputError> {
    let mut harms = if words.iter().all(|word| word.starts_with('-')) { Harm::BREAKING.into() } else { Vec::new() };
    for word in words {
        let name = word.trim_start_matches('-').replace('_', "-");
        let named: Vec<_> = match (name.as_str(), Harm::NAMES.iter().find(|(known, _)| *known == name)) {
            ("default", _) => Harm::BREAKING.into(),
            ("none", _) => Vec::new(),
            (_, Some((_, harm))) => vec![*harm],
            (_, None) => {
                let names = Harm::NAMES.map(|(name, _)| name);
                let help = did_you_mean(&name, names)
                    .unwrap_or_else(|| format!("it takes default, none, {}", names.join(", ")));
                return Err(InputError::of_options(format!("--fail-on knows no `{name}`; {help}")));
            }
        };
        harms.retain(|harm| !named.contains(harm));
        if !word.starts_with('-') {
            harms.extend(named);
        }
    }
    Ok(harms)
}
