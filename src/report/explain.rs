//! An expression tree with its results, as text and as JSON.

use serde_json::{Value, json};

use super::query;
use super::style::{BOLD, paint};
use crate::eval::QueryResult;
use crate::number::{counted, plain};
use crate::promql::recurse;
use crate::replay::explain::{Branch, Explanation};
use crate::time::Timestamp;

const MAX_LINES: usize = 10;

pub fn text(explanations: &[Explanation]) -> String {
    let mut out = String::new();
    for Explanation { alert, time, trees } in explanations {
        out += &format!("{}\n", paint(BOLD, format!("{alert} at {time}")));
        trees.iter().for_each(|tree| draw(tree, "", "", &mut out));
        out += "\n";
    }
    out
}

fn draw(branch: &Branch, head: &str, indent: &str, out: &mut String) {
    let window = |(labels, samples): &(crate::labels::Labels, Vec<(Timestamp, f64)>)| {
        let [first, last] =
            [samples.first(), samples.last()].map(|sample| sample.map_or(String::new(), |(_, value)| plain(*value)));
        format!("{labels}  {}, from {first} to {last}\n", counted(samples.len(), "sample"))
    };
    let results = match &branch.result {
        Ok(QueryResult::Matrix(series)) if !series.is_empty() => series.iter().map(window).collect(),
        Ok(result) => query::text(result, branch.is_ratio),
        Err(failure) => paint(super::style::BAD, failure),
    };
    *out += &format!("{head}{}\n", paint(BOLD, &branch.expr));
    let (rail, lines) = (if branch.children.is_empty() { "  " } else { "│ " }, results.lines().count());
    let more = (lines > MAX_LINES).then(|| format!("and {} more; --format json has all", lines - MAX_LINES));
    results.lines().take(MAX_LINES).chain(more.as_deref()).for_each(|line| *out += &format!("{indent}{rail}{line}\n"));
    for (index, child) in branch.children.iter().enumerate() {
        let (fork, rail) = if index + 1 == branch.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        recurse(|| draw(child, &format!("{indent}{fork}"), &format!("{indent}{rail}"), out));
    }
}

pub fn json(explanations: &[Explanation]) -> Value {
    fn tree(branch: &Branch, time: Timestamp) -> Value {
        let result = branch.result.as_ref().map(|result| query::json(result, time)["result"].take());
        let children: Value = branch.children.iter().map(|child| recurse(|| tree(child, time))).collect();
        json!({"expr": branch.expr, "error": result.as_ref().err().map(ToString::to_string), "result": result.ok(), "children": children})
    }
    let alert = |it: &Explanation| json!({"alert": it.alert, "time": it.time, "expr": tree(&it.trees[0], it.time), "clear": it.trees.get(1).map(|clear| tree(clear, it.time))});
    json!({"version": 1, "alerts": explanations.iter().map(alert).collect::<Value>()})
}
