//! An expression tree with its results, as text and as JSON.

use serde::Serialize;

use super::answer;
use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::number::{counted, plain};
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::base::zone::Zone;
use crate::commands::replay::Report;
use crate::commands::replay::explain::{AlertExplanation, Branch};
use crate::render::query_result::{self, ResultJson};
use crate::render::style::{BAD, BOLD, paint};
use crate::render::times::TimeFormat;
use crate::run::eval::QueryResult;
use crate::syntax::promql::recurse;

const MAX_LINES: usize = 10;

fn time_format(explanations: &[AlertExplanation], report: &Report) -> TimeFormat {
    let span = Period { from: report.from, to: report.to };
    TimeFormat::new(span, report.zone, explanations.iter().map(|explanation| explanation.snapshot.time))
}

pub fn text(explanations: &[AlertExplanation], report: &Report) -> String {
    let times = time_format(explanations, report);
    let mut out = String::new();
    if explanations.len() > 1 {
        out += &format!("{}\n\n", paint(BOLD, answer::of_all(explanations, report, times)));
    }
    for explanation in explanations {
        out += &format!("{}\n\n", paint(BOLD, answer::of_alert(explanation, report, times)));
        if explanation.repeats_tree {
            continue;
        }
        for tree in &explanation.trees {
            draw(tree, "", "", &mut out);
        }
        out += "\n";
    }
    out
}

/// `head` goes before the branch's first line, and `indent` before the others.
fn draw(branch: &Branch, head: &str, indent: &str, out: &mut String) {
    *out += &format!("{head}{}\n", paint(BOLD, &branch.expr));
    let rail = if branch.children.is_empty() { "  " } else { "│ " };
    let results = results(branch);
    for line in results.lines().take(MAX_LINES) {
        *out += &format!("{indent}{rail}{line}\n");
    }
    let left_out = results.lines().skip(MAX_LINES).count();
    if left_out > 0 {
        *out += &format!(
            "{indent}{rail}and {left_out} more; {} narrows them, and {} has all\n",
            OptionName::Matchers,
            OptionName::Json
        );
    }
    for (index, child) in branch.children.iter().enumerate() {
        let (fork, rail) = if index + 1 == branch.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        recurse(|| draw(child, &format!("{indent}{fork}"), &format!("{indent}{rail}"), out));
    }
}

fn results(branch: &Branch) -> String {
    match &branch.result {
        Ok(QueryResult::Matrix(series)) if !series.is_empty() => {
            series.iter().map(|(labels, samples)| window(labels, samples)).collect()
        }
        Ok(QueryResult::MixedMatrix(series)) if !series.is_empty() => {
            series.iter().map(|(labels, samples)| window(labels, samples)).collect()
        }
        Ok(result) => query_result::text(result, branch.is_ratio, Zone::default()),
        Err(failure) => paint(BAD, failure),
    }
}

fn window<T: Clone + Into<SampleValue>>(labels: &Labels, samples: &[(Timestamp, T)]) -> String {
    let shown = |(_, value): &(Timestamp, T)| match value.clone().into() {
        SampleValue::Float(value) => plain(value),
        SampleValue::Histogram(histogram) => histogram.totals().to_string(),
    };
    let first = samples.first().map(shown).unwrap_or_default();
    let last = samples.last().map(shown).unwrap_or_default();
    format!("{labels}  {}, from {first} to {last}\n", counted(samples.len(), "sample"))
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    alerts: Vec<AlertJson<'a>>,
}

#[derive(Serialize)]
struct AlertJson<'a> {
    alert: &'a str,
    time: Timestamp,
    answer: String,
    expr: BranchJson<'a>,
    clear: Option<BranchJson<'a>>,
}

#[derive(Serialize)]
struct BranchJson<'a> {
    expr: &'a str,
    error: Option<String>,
    result: Option<ResultJson<'a>>,
    children: Vec<BranchJson<'a>>,
}

impl<'a> BranchJson<'a> {
    fn new(branch: &'a Branch) -> Self {
        Self {
            expr: &branch.expr,
            error: branch.result.as_ref().err().map(ToString::to_string),
            result: branch.result.as_ref().ok().map(ResultJson::new),
            children: branch.children.iter().map(|child| recurse(|| Self::new(child))).collect(),
        }
    }
}

pub fn json<'a>(explanations: &'a [AlertExplanation], report: &Report) -> impl Serialize + use<'a> {
    let times = time_format(explanations, report);
    let mut alerts = Vec::new();
    for explanation @ AlertExplanation { alert, snapshot, trees, .. } in explanations {
        let answer = answer::of_alert(explanation, report, times);
        let expr = BranchJson::new(&trees[0]);
        let clear = trees.get(1).map(BranchJson::new);
        alerts.push(AlertJson { alert, time: snapshot.time, answer, expr, clear });
    }
    Document { version: 1, alerts }
}
