//! Why alerts were or were not firing at one time, and who was told: as text, as Markdown and as JSON.

use std::cmp::Ordering;

use serde::Serialize;

use super::answer;
use super::tree::Drawing;
use super::way::Way;
use crate::base::labels::Labels;
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::time::Timestamp;
use crate::commands::replay::Report;
use crate::commands::replay::explain::{AlertExplanation, Branch};
use crate::commands::replay::receivers::RoutedFiring;
use crate::render::columns::{Length, wrap};
use crate::render::markdown::{code_block, literal};
use crate::render::query_result::ResultJson;
use crate::render::style::{BOLD, DIM, paint, plain};
use crate::render::times::TimeFormat;
use crate::render::words::names;
use crate::syntax::promql::recurse;

/// Among more alerts than this, only those are explained to which something happened.
const FEW_ALERTS: usize = 4;
/// In lines.
const SHORT_TREE: usize = 12;

fn time_format(explanations: &[AlertExplanation], report: &Report) -> TimeFormat {
    let span = Period { from: report.from, to: report.to };
    TimeFormat::new(span, report.zone, explanations.iter().map(|explanation| explanation.snapshot.time))
}

/// What is shown of an explanation, in any format for people.
struct Layout<'a> {
    /// For several alerts.
    summary: Option<String>,
    /// The one that the reader most likely asks about comes first.
    ways: Vec<Way<'a>>,
    has_trees: bool,
    left_out: Option<String>,
    length: Length,
}

impl<'a> Layout<'a> {
    fn new(explanations: &'a [AlertExplanation], report: &'a Report, length: Length) -> Self {
        let times = time_format(explanations, report);
        let mut ways: Vec<_> = explanations.iter().map(|it| Way::new(it, report, times)).collect();
        let is_many = ways.len() > length.at_most(FEW_ALERTS);
        if is_many || report.notifications.is_some() {
            ways.sort_by(|a, b| b.interest().partial_cmp(&a.interest()).unwrap_or(Ordering::Equal));
        }
        let mut left_out = None;
        if is_many {
            let shown = ways.iter().filter(|way| way.interest().has_news()).count().clamp(1, FEW_ALERTS);
            let others = ways.split_off(shown);
            left_out = Some(format!(
                "Left out: {}, and the expression trees. {} shows all, and {} one alert.",
                names(others.iter().map(|way| way.explanation.alert.as_str()), length),
                OptionName::Details,
                OptionName::Alert
            ));
        }
        let summary = (explanations.len() > 1).then(|| answer::of_all(explanations, report, times));
        Self { summary, ways, has_trees: !is_many, left_out, length }
    }

    /// The summary comes first, unless there is an answer to who was told.
    fn leads_with_summary(&self) -> bool {
        self.ways.first().is_none_or(|way| way.verdict().is_none())
    }

    fn trees(&self, way: &Way<'_>) -> Option<String> {
        let mut drawing = Drawing { instance: way.labels(), length: self.length, out: String::new() };
        for tree in &way.explanation.trees {
            drawing.draw(tree, "", "");
        }
        // The answer to who was told has to stay on the screen.
        if way.verdict().is_some() && drawing.out.lines().count() > self.length.at_most(SHORT_TREE) {
            drawing.out = format!("{} adds the expression's tree.\n", OptionName::Details);
        }
        (self.has_trees && !way.explanation.repeats_tree).then_some(drawing.out)
    }
}

fn paragraph(style: anstyle::Style, text: &str) -> String {
    wrap("", text, usize::MAX).into_iter().map(|line| paint(style, line) + "\n").collect()
}

pub fn text(explanations: &[AlertExplanation], report: &Report, length: Length) -> String {
    let layout = Layout::new(explanations, report, length);
    let mut blocks = Vec::new();
    let mut trees = Vec::new();
    for way in &layout.ways {
        let sentences = way.sentences();
        let rest = sentences[1..].iter().map(|sentence| paragraph(anstyle::Style::new(), sentence));
        blocks.push(paragraph(BOLD, &sentences[0]) + &rest.collect::<String>());
        let mut steps = String::new();
        for (name, lines) in way.steps() {
            for (place, line) in lines.iter().enumerate() {
                let head = format!("{:12}", if place == 0 { name } else { "" });
                steps.extend(wrap(&head, line, usize::MAX).into_iter().map(|line| format!("  {line}\n")));
            }
        }
        blocks.extend((!steps.is_empty()).then_some(steps));
        let title = if layout.ways.len() > 1 { paragraph(DIM, &way.explanation.alert) } else { String::new() };
        trees.extend(layout.trees(way).map(|tree| title + &tree));
    }
    if let Some(summary) = &layout.summary {
        let place = if layout.leads_with_summary() { 0 } else { blocks.len() };
        blocks.insert(place, paragraph(BOLD, summary));
    }
    blocks.extend(trees);
    blocks.extend(layout.left_out.as_deref().map(|text| paragraph(DIM, text)));
    blocks.join("\n")
}

pub fn markdown(explanations: &[AlertExplanation], report: &Report, length: Length) -> String {
    let layout = Layout::new(explanations, report, length);
    let mut blocks = Vec::new();
    for way in &layout.ways {
        let sentences: Vec<_> = way.sentences().iter().map(|sentence| literal(sentence)).collect();
        blocks.push(format!("**{}** {}", sentences[0], sentences[1..].join(" ")).trim_end().to_owned() + "\n");
        let mut steps = String::new();
        for (name, lines) in way.steps() {
            steps +=
                &format!("| {name} | {} |\n", lines.iter().map(|line| literal(line)).collect::<Vec<_>>().join("<br>"));
        }
        blocks.extend((!steps.is_empty()).then(|| format!("| step | what happened |\n|---|---|\n{steps}")));
        blocks.extend(layout.trees(way).map(|tree| code_block(&plain(&tree))));
    }
    if let Some(summary) = &layout.summary {
        let place = if layout.leads_with_summary() { 0 } else { blocks.len() };
        blocks.insert(place, literal(summary) + "\n");
    }
    blocks.extend(layout.left_out.as_deref().map(|text| literal(text) + "\n"));
    blocks.join("\n")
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
    /// The labels of the instance that the answer speaks of.
    labels: Option<&'a Labels>,
    /// What became of its firing at each receiver.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    receivers: Vec<ReceiverJson<'a>>,
    expr: BranchJson<'a>,
    clear: Option<BranchJson<'a>>,
}

#[derive(Serialize)]
struct ReceiverJson<'a> {
    receiver: &'a str,
    #[serde(flatten)]
    routed: &'a RoutedFiring,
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

pub fn json<'a>(explanations: &'a [AlertExplanation], report: &'a Report) -> impl Serialize + use<'a> {
    let times = time_format(explanations, report);
    let mut alerts = Vec::new();
    for explanation @ AlertExplanation { alert, snapshot, trees, .. } in explanations {
        let way = Way::new(explanation, report, times);
        let answer = way.sentences().join(" ");
        let receivers = way.hearings().iter().map(|&(receiver, routed)| ReceiverJson { receiver, routed }).collect();
        let expr = BranchJson::new(&trees[0]);
        let clear = trees.get(1).map(BranchJson::new);
        alerts.push(AlertJson { alert, time: snapshot.time, answer, labels: way.labels(), receivers, expr, clear });
    }
    Document { version: 1, alerts }
}
