//! Runs Prometheus's own PromQL test scripts from the reference corpus.

use std::collections::BTreeMap;

use super::block::Failure;
use super::logical::{LogicalPlan, Lowering, Reader};
use super::physical::Plan;
use super::query::{QueryResult, Viewpoint, instant_query};
use super::settings::{Clock, Settings};
use crate::labels::Labels;
use crate::promql::{self, Expr, Features, QuerySpan, parse_labels_prefix};
use crate::series::notation::Notation;
use crate::series::{SeriesSet, Store, Turn};
use crate::time::{Duration, Grid, Timestamp};

/// In the scripts of Prometheus 3.14. `docs/compatibility.md` says why the others are skipped.
const EVALS: usize = 2214;
const PASSED_EVALS: usize = 1024;

type Samples = Vec<(Labels, Vec<(Timestamp, f64)>)>;

/// These expect the metric name to be dropped last, which default Prometheus does not do.
const NEEDS_DELAYED_NAME_REMOVAL: &str = "needs delayed name removal";

#[derive(Default)]
struct Script {
    floats: Samples,
    /// Series with native histogram samples.
    histograms: Vec<Labels>,
    /// Series that come with start timestamps.
    with_start_times: Vec<Labels>,
}

fn duration(text: &str) -> Duration {
    Duration::from_seconds(promql::parse(text).unwrap().constant().unwrap()).unwrap()
}

fn samples(notation: &str, start: Timestamp, step: Duration) -> Vec<(Timestamp, f64)> {
    Notation::parse(notation)
        .unwrap()
        .samples(usize::MAX)
        .map(|(index, value)| (start + step.times(index), value))
        .collect()
}

fn series_line(line: &str) -> (Labels, &str) {
    match parse_labels_prefix(line.split("{{").next().unwrap()) {
        Ok((rest, labels)) if line.parse::<f64>().is_err() => {
            (labels, line[line.split("{{").next().unwrap().len() - rest.len()..].trim())
        }
        _ => (Labels::default(), line),
    }
}

fn agree(actual: &Samples, expected: &Samples) -> bool {
    let close = |a: f64, b: f64| {
        a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() / (a.abs() + b.abs()).min(f64::MAX) < 1e-6
    };
    let same = |a: &[(Timestamp, f64)], b: &[(Timestamp, f64)]| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && close(a.1, b.1))
    };
    actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| a.0 == b.0 && same(&a.1, &b.1))
}

impl Script {
    fn load(&mut self, command: &str, lines: &[&str]) {
        let (kind, step) = command.split_once(' ').unwrap();
        let lines: BTreeMap<_, _> = lines
            .iter()
            .map(|line| series_line(line))
            .map(|(labels, values)| ((labels, values.starts_with('@')), values))
            .collect();
        for ((labels, _), values) in lines {
            if values.starts_with('@') {
                self.with_start_times.push(labels);
            } else if values.contains("{{") {
                self.histograms.push(labels);
            } else {
                if kind == "load_with_nhcb"
                    && let Some(name) = labels.metric_name().strip_suffix("_bucket")
                {
                    self.histograms.push(labels.with([("le", ""), ("__name__", name)]));
                }
                self.floats.push((labels, samples(values, Timestamp::EPOCH, duration(step))));
            }
        }
    }

    fn store(&self) -> Store {
        SeriesSet::from_samples(self.floats.clone()).unwrap().store
    }

    fn has_type_or_unit_labels(&self) -> bool {
        self.floats.iter().any(|(labels, _)| labels.get("__type__").or(labels.get("__unit__")).is_some())
    }

    fn skip_reason(&self, expr: &Expr) -> Option<&'static str> {
        let touches =
            |series: &[Labels]| expr.selectors().any(|selector| series.iter().any(|labels| selector.matches(labels)));
        match () {
            () if Features::Evaluable.check(expr).is_err() => Some("experimental function or modifier"),
            () if touches(&self.histograms) => Some("native histogram samples"),
            () if touches(&self.with_start_times) => Some("experimental start timestamps"),
            () => None,
        }
    }

    fn evaluate(&self, expr: &Expr, steps: Grid, is_range: bool) -> Result<Samples, Failure> {
        let store = self.store();
        if !is_range {
            return match instant_query(&store, expr, steps.start, Viewpoint::HINDSIGHT, Settings::default())? {
                QueryResult::Matrix(samples) => Ok(samples),
                QueryResult::String(text) => Ok(vec![([("string", text)].into_iter().collect(), Vec::new())]),
                result => Ok(result
                    .into_samples()?
                    .into_iter()
                    .map(|(labels, value)| (labels, vec![(steps.start, value)]))
                    .collect()),
            };
        }
        let clock =
            Clock::Stopped(Timestamp::MAX, QuerySpan { start: steps.start, end: steps.last(), step: steps.step });
        let mut logical = LogicalPlan::new(clock, Settings::default());
        let output = Lowering::new(&mut logical, Reader::of(&store, Turn::Last)).output(expr).ok().unwrap();
        let plan = Plan::new(logical, steps);
        let root = plan.node(output);
        let frame = plan.evaluate(steps);
        if let Some((_, failure)) = frame.view(root).failures().next() {
            return Err(failure.clone());
        }
        let mut all = Samples::new();
        for (id, row) in frame.view(root).rows() {
            let present = (0..steps.len).filter(|step| row.truths[*step].is_true());
            let points: Vec<_> = present.map(|step| (steps.at(step), row.values[step])).collect();
            if !points.is_empty() {
                all.push((plan.labels(root)[id].clone(), points));
            }
        }
        Ok(all)
    }

    /// `Ok` is "passed", or the reason for skipping.
    fn eval(&self, command: &str, lines: &[&str]) -> Result<&'static str, String> {
        let pattern = r"^eval\S*\s+(?:instant\s+(?:at\s+(\S+)\s+)?|range from (\S+) to (\S+) step (\S+)\s+)(.*)$";
        static COMMAND: std::sync::OnceLock<regex::Regex> = std::sync::OnceLock::new();
        let parts = COMMAND.get_or_init(|| regex::Regex::new(pattern).unwrap()).captures(command).unwrap();
        let time = |text: &str| Timestamp::EPOCH + duration(text);
        let is_range = parts.get(2).is_some();
        let steps = match parts.get(1) {
            _ if is_range => Grid::spanning(time(&parts[2]), time(&parts[3]), duration(&parts[4])),
            at => Grid::single(time(at.map_or("0", |at| at.as_str()))),
        };
        let must_fail = command.starts_with("eval_fail") || lines.iter().any(|line| line.starts_with("expect fail"));
        let expr = match promql::parse(&parts[5]) {
            Err(error) if error.message.contains("native histograms") => return Ok("native histogram samples"),
            Err(error) if error.message.contains("experimental") => return Ok("experimental function or modifier"),
            Err(_) if must_fail => return Ok("passed"),
            parsed => parsed.map_err(|error| error.message)?,
        };
        if let Some(reason) = self.skip_reason(&expr) {
            return Ok(reason);
        }
        let (mut expected, mut grid) = (Samples::new(), steps);
        for line in lines {
            if let Some(text) = line.strip_prefix("expect string ") {
                expected.push(([("string", promql::unquote(text).unwrap().1)].into_iter().collect(), Vec::new()));
            } else if let ["expect", "range", "vector", _, from, _, to, _, step] =
                line.split(' ').collect::<Vec<_>>()[..]
            {
                grid = Grid::spanning(time(from), time(to), duration(step));
            } else if !line.starts_with("expect") {
                let (labels, values) = series_line(line);
                expected.push((labels, samples(values, grid.start, grid.step)));
            }
        }
        expected.retain(|(labels, samples)| {
            !samples.is_empty() || labels.get("string").is_some() || expr.as_string().is_some()
        });
        match self.evaluate(&expr, steps, is_range) {
            Err(_) if must_fail => Ok("passed"),
            Err(failure) => Err(failure.to_string()),
            Ok(mut actual) => {
                if !lines.contains(&"expect ordered") {
                    actual.sort_by(|a, b| a.0.cmp(&b.0));
                    expected.sort_by(|a, b| a.0.cmp(&b.0));
                }
                if !must_fail && agree(&actual, &expected) {
                    Ok("passed")
                } else {
                    Err(format!("got {actual:?}, expected {expected:?}"))
                }
            }
        }
    }
}

/// Whether the query does more with a name after a function has dropped it.
fn uses_dropped_name(command: &str) -> bool {
    command.contains("rate(") && (command.contains("__name__") || command.contains("rate({"))
}

#[test]
#[ignore = "reads the reference corpus"]
fn upstream_promql_scripts_pass() {
    let (mut tally, mut failures) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for path in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/corpus/promql/*.test")).unwrap().flatten() {
        let (text, file) = (std::fs::read_to_string(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        let lines: Vec<_> =
            text.lines().map(str::trim).map(|line| if line.starts_with('#') { "" } else { line }).collect();
        let mut script = Script::default();
        let continues = |line: &str| {
            !line.is_empty() && !["eval ", "eval_", "load ", "load_", "clear"].iter().any(|word| line.starts_with(word))
        };
        for block in lines.chunk_by(|before, line| !before.is_empty() && continues(line)) {
            match block[0].split([' ', '_']).next() {
                Some("clear") => script = Script::default(),
                Some("load") => script.load(block[0], &block[1..]),
                Some("eval") => match script.eval(block[0], &block[1..]) {
                    Ok(outcome) => *tally.entry(outcome).or_default() += 1,
                    Err(_) if file == "name_label_dropping.test" && uses_dropped_name(block[0]) => {
                        *tally.entry(NEEDS_DELAYED_NAME_REMOVAL).or_default() += 1
                    }
                    Err(_) if script.has_type_or_unit_labels() => {
                        *tally.entry("needs type and unit labels").or_default() += 1
                    }
                    Err(error) => failures.push(format!("{file}: {}\n    {error}", block[0])),
                },
                _ => assert_eq!(block, [""]),
            }
        }
    }
    println!("{} evals: {tally:#?}", tally.values().sum::<usize>() + failures.len());
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    assert_eq!(tally.values().sum::<usize>(), EVALS, "the scripts in ../shared/corpus/promql are missing or changed");
    assert_eq!(tally.get("passed"), Some(&PASSED_EVALS));
    let documented = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/compatibility.md")).unwrap();
    for (outcome, count) in tally {
        let row = format!("{outcome} | {} |", crate::number::grouped(count as f64));
        assert!(documented.contains(&row), "docs/compatibility.md lacks the row `{row}`");
    }
}
