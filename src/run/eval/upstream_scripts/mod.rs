//! Runs Prometheus's own PromQL test scripts from the reference corpus.

#[path = "../../../../tests/common/corpus.rs"]
mod corpus;
mod expectation;
mod loaded;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use self::expectation::{Answer, Expectation};
use self::loaded::{Loaded, Samples, duration};
use super::block::Failure;
use super::logical::{LogicalPlan, Lowering, Reader};
use super::physical::Plan;
use super::query::{QueryResult, Viewpoint, annotated_query};
use super::row::true_steps;
use super::settings::{Clock, NameHints, Settings};
use crate::base::time::{Grid, Timestamp};
use crate::model::series::{Store, Turn};
use crate::syntax::promql::{self, Expr, QuerySpan};

/// In the scripts of Prometheus 3.14. `docs/compatibility.md` lists the others.
const EVALS: usize = 2214;
const PASSED_EVALS: usize = 2168;

const PASSED: &str = "passed";

fn settings() -> Settings {
    Settings { name_hints: NameHints::Given, ..Settings::default() }
}

fn instant(store: &Store, expr: &Expr, time: Timestamp) -> Result<Answer, Failure> {
    let answered = annotated_query(store, expr, time, Viewpoint::HINDSIGHT, settings())?;
    let samples = match answered.result {
        QueryResult::MixedMatrix(samples) => samples,
        QueryResult::Matrix(all) => {
            let values = |samples: Vec<(Timestamp, f64)>| samples.into_iter().map(|(at, it)| (at, it.into())).collect();
            all.into_iter().map(|(labels, samples)| (labels, values(samples))).collect()
        }
        QueryResult::String(text) => vec![([("string", text)].into_iter().collect(), Vec::new())],
        result => result.into_values()?.into_iter().map(|(labels, value)| (labels, vec![(time, value)])).collect(),
    };
    Ok(Answer { samples, annotations: answered.annotations })
}

fn range(store: &Store, expr: &Expr, steps: Grid) -> Result<Answer, Failure> {
    let clock = Clock::Stopped(Timestamp::MAX, QuerySpan { start: steps.start, end: steps.last(), step: steps.step });
    let mut logical = LogicalPlan::new(clock, settings());
    let output = Lowering::new(&mut logical, Reader::of(store, Turn::Last)).output(expr).ok().unwrap();
    let plan = Plan::new(logical, steps);
    let root = plan.node(output);
    let frame = plan.evaluate(steps);
    if let Some((_, failure)) = frame.view(root).failures().next() {
        return Err(failure.clone());
    }
    let mut samples = Samples::new();
    for (id, row) in frame.view(root).rows() {
        let points: Vec<_> = true_steps(row.truths).map(|step| (steps.at(step), row.value(step))).collect();
        if !points.is_empty() {
            samples.push((plan.labels(root)[id].clone(), points));
        }
    }
    Ok(Answer { samples, annotations: frame.view(root).annotations().clone() })
}

fn eval(loaded: &Loaded, command: &str, lines: &[&str]) -> Result<(), String> {
    static COMMAND: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r"^eval\S*\s+(?:instant\s+(?:at\s+(\S+)\s+)?|range from (\S+) to (\S+) step (\S+)\s+)(.*)$")
            .unwrap()
    });
    let parts = COMMAND.captures(command).unwrap();
    let time = |text: &str| Timestamp::EPOCH + duration(text);
    let is_range = parts.get(2).is_some();
    let steps = if is_range {
        Grid::spanning(time(&parts[2]), time(&parts[3]), duration(&parts[4]))
    } else {
        Grid::single(time(parts.get(1).map_or("0", |at| at.as_str())))
    };
    let store = loaded.store();
    let answer = promql::parse(&parts[5])
        .map_err(|error| Failure::from(error.message))
        .and_then(|expr| if is_range { range(&store, &expr, steps) } else { instant(&store, &expr, steps.start) });
    Expectation::read(command, lines, steps).check(answer)
}

/// The feature of Prometheus's that would explain why an eval does not pass, if it has to do with one.
fn missing_feature(file: &str, command: &str, loaded: &Loaded) -> Option<&'static str> {
    let uses_dropped_name = command.contains("rate(") && (command.contains("__name__") || command.contains("rate({"));
    if loaded.has_start_timestamps {
        Some("needs start timestamps")
    } else if loaded.has_type_or_unit_labels() {
        Some("needs type and unit labels")
    } else if file == "name_label_dropping.test" && uses_dropped_name {
        Some("needs delayed name removal")
    } else {
        None
    }
}

#[test]
#[ignore = "needs the corpus"]
fn upstream_promql_scripts_pass() {
    let Some(corpus) = corpus::Corpus::find() else { return };
    let (mut tally, mut failures) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for path in corpus.files("corpus/promql/*.test").into_iter().map(std::path::PathBuf::from) {
        let (text, file) = (std::fs::read_to_string(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        let lines: Vec<_> =
            text.lines().map(str::trim).map(|line| if line.starts_with('#') { "" } else { line }).collect();
        let mut loaded = Loaded::default();
        let continues = |line: &str| {
            !line.is_empty() && !["eval ", "eval_", "load ", "load_", "clear"].iter().any(|word| line.starts_with(word))
        };
        for block in lines.chunk_by(|before, line| !before.is_empty() && continues(line)) {
            match block[0].split([' ', '_']).next() {
                Some("clear") => loaded = Loaded::default(),
                Some("load") => loaded.load(block[0], &block[1..]),
                Some("eval") => {
                    match (eval(&loaded, block[0], &block[1..]), missing_feature(file, block[0], &loaded)) {
                        (Ok(()), _) => *tally.entry(PASSED).or_default() += 1,
                        (Err(_), Some(feature)) => *tally.entry(feature).or_default() += 1,
                        (Err(error), None) => failures.push(format!("{file}: {}\n    {error}", block[0])),
                    }
                }
                _ => assert_eq!(block, [""]),
            }
        }
    }
    println!("{} evals: {tally:#?}", tally.values().sum::<usize>() + failures.len());
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    assert_eq!(tally.values().sum::<usize>(), EVALS, "the scripts in ../shared/corpus/promql are missing or changed");
    assert_eq!(tally.get(PASSED), Some(&PASSED_EVALS));
    let documented = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/compatibility.md")).unwrap();
    for (outcome, count) in tally {
        let row = format!("{outcome} | {} |", crate::base::number::grouped(count as f64));
        assert!(documented.contains(&row), "docs/compatibility.md lacks the row `{row}`");
    }
}
