//! An expression tree with its results, as text.

use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::number::{counted, plain};
use crate::base::option_name::OptionName;
use crate::base::time::Timestamp;
use crate::base::zone::Zone;
use crate::commands::replay::explain::Branch;
use crate::render::columns::{Length, width, wrap};
use crate::render::query_result;
use crate::render::style::{self, BAD, BOLD, paint};
use crate::run::eval::QueryResult;
use crate::syntax::promql::recurse;

/// A node with more results than this shows only those of the instance that is spoken of.
const FEW_RESULTS: usize = 4;
const MOST_RESULTS: usize = 6;
const LINE_WIDTH: usize = 120;

pub struct Drawing<'a> {
    pub instance: Option<&'a Labels>,
    pub length: Length,
    pub out: String,
}

impl Drawing<'_> {
    /// `head` goes before the branch's first line, and `indent` before the others.
    pub fn draw(&mut self, branch: &Branch, head: &str, indent: &str) {
        let rail = format!("{indent}{}", if branch.children.is_empty() { "  " } else { "│ " });
        for (place, line) in broken(&rail, &branch.expr).into_iter().enumerate() {
            self.out += &format!("{}{}\n", if place == 0 { head } else { &rail }, paint(BOLD, line));
        }
        let all = count(branch);
        let results = self.results(branch, all);
        let shown: Vec<_> = results.lines().take(self.length.at_most(MOST_RESULTS)).collect();
        for line in &shown {
            let bare = style::plain(line);
            let lines =
                if width(&rail) + width(&bare) <= LINE_WIDTH { vec![(*line).to_owned()] } else { broken(&rail, &bare) };
            self.out.extend(lines.into_iter().map(|line| format!("{rail}{line}\n")));
        }
        let left_out = all.saturating_sub(shown.len());
        if left_out > 0 {
            self.out += &format!("{rail}and {left_out} more; {} has all\n", OptionName::Details);
        }
        for (index, child) in branch.children.iter().enumerate() {
            let (fork, rail) =
                if index + 1 == branch.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            recurse(|| self.draw(child, &format!("{indent}{fork}"), &format!("{indent}{rail}")));
        }
    }

    fn results(&self, branch: &Branch, count: usize) -> String {
        let instance = if count > self.length.at_most(FEW_RESULTS) { self.instance } else { None };
        let is_shown = |labels: &Labels| {
            instance.is_none_or(|own| own.iter().all(|(name, value)| labels.get(name).is_none_or(|it| it == value)))
        };
        match &branch.result {
            Ok(QueryResult::Matrix(series)) if count > 0 => {
                series.iter().filter(|(labels, _)| is_shown(labels)).map(|(labels, it)| window(labels, it)).collect()
            }
            Ok(QueryResult::MixedMatrix(series)) if count > 0 => {
                series.iter().filter(|(labels, _)| is_shown(labels)).map(|(labels, it)| window(labels, it)).collect()
            }
            Ok(QueryResult::Vector(elements)) if elements.iter().any(|it| is_shown(&it.labels)) => {
                let own = elements.iter().filter(|it| is_shown(&it.labels)).cloned().collect();
                query_result::text(&QueryResult::Vector(own), branch.is_ratio, Zone::default())
            }
            Ok(result) => query_result::text(result, branch.is_ratio, Zone::default()),
            Err(failure) => paint(BAD, failure),
        }
    }
}

/// `text` in lines that fit after `rail`.
fn broken(rail: &str, text: &str) -> Vec<String> {
    let margin = " ".repeat(width(rail));
    wrap(&margin, text, usize::MAX).into_iter().map(|line| line[margin.len()..].to_owned()).collect()
}

fn count(branch: &Branch) -> usize {
    match &branch.result {
        Ok(QueryResult::Vector(elements)) => elements.len(),
        Ok(QueryResult::Matrix(series)) => series.len(),
        Ok(QueryResult::MixedMatrix(series)) => series.len(),
        Ok(QueryResult::Scalar(_) | QueryResult::String(_)) | Err(_) => 1,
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
