//! The scripts of series, query and result in `testdata/promql/`.
//!
//! ```text
//! # A comment.
//! series up{job="a"} 1 0+2x3 _ stale      one value a minute from 0m, in promtool's notation
//! slo {name: api, objective: 99%, ...}    an SLO for `burn()`, as in a rule file
//! at 2m: sum by (job) (up)                a query, over every series of its script
//!   {job="a"} 2                           each element of its result, to the last bit
//!   {job="b"} {{count:1 sum:2}}           or a native histogram
//! ```
//!
//! In place of elements a result can be `nothing` or `fails`. Above it, `not in promtool: REASON` marks a query that
//! promtool cannot be asked. `~` before a value lets burnlatch differ from it by a last bit or two, for the
//! transcendental functions that libm and Go round differently. promtool must still give the value exactly.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::path::Path;

#[derive(Default)]
pub struct Script {
    pub series: Vec<Series>,
    pub slos: Vec<String>,
    pub cases: Vec<Case>,
}

pub struct Series {
    pub name: String,
    pub values: String,
}

pub struct Case {
    /// `math.txt:12`
    pub place: String,
    pub time: String,
    pub query: String,
    pub is_in_promtool: bool,
    pub expected: Answer,
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Samples(Vec<Sample>),
    Fails,
}

#[derive(Debug)]
pub struct Sample {
    /// `up{job="a"}`, with the labels in order of name.
    pub labels: String,
    pub value: f64,
    /// In promtool's notation, in place of the value.
    pub histogram: Option<String>,
    /// Written with `~`.
    pub is_approximate: bool,
}

impl PartialEq for Sample {
    fn eq(&self, other: &Self) -> bool {
        let are_both_nan = self.value.is_nan() && other.value.is_nan();
        self.labels == other.labels && self.histogram == other.histogram && (self.value == other.value || are_both_nan)
    }
}

pub fn all() -> Vec<Script> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/promql");
    let mut scripts = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let text = std::fs::read_to_string(entry.path()).unwrap();
        scripts.push(parse(&entry.file_name().to_string_lossy(), &text));
    }
    scripts
}

fn parse(file: &str, text: &str) -> Script {
    let mut script = Script::default();
    let mut lines = text.lines().zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let place = format!("{file}:{number}");
        if let Some(rest) = line.strip_prefix("series ") {
            script.series.push(series(rest));
        } else if let Some(rest) = line.strip_prefix("slo ") {
            script.slos.push(rest.to_owned());
        } else if let Some(rest) = line.strip_prefix("at ") {
            let mut result = Vec::new();
            while let Some((indented, _)) = lines.next_if(|(line, _)| line.starts_with(' ')) {
                result.push(indented.trim());
            }
            script.cases.push(case(place, rest, &result));
        } else {
            assert!(line.is_empty() || line.starts_with('#'), "{place}: cannot read `{line}`");
        }
    }
    script
}

fn series(text: &str) -> Series {
    let name_len = match text.split("{{").next().unwrap().find('}') {
        Some(brace) => brace + 1,
        None => text.find(' ').expect("a series has values"),
    };
    let (name, values) = text.split_at(name_len);
    Series { name: name.to_owned(), values: values.trim().to_owned() }
}

fn case(place: String, heading: &str, mut result: &[&str]) -> Case {
    let (time, query) = heading.split_once(": ").unwrap_or_else(|| panic!("{place}: expected `at TIME: QUERY`"));
    let is_in_promtool = !result.first().is_some_and(|line| line.starts_with("not in promtool: "));
    if !is_in_promtool {
        result = &result[1..];
    }
    let expected = match result {
        [] => panic!("{place}: this query has no result"),
        ["nothing"] => Answer::Samples(Vec::new()),
        ["fails"] => Answer::Fails,
        lines => Answer::Samples(lines.iter().map(|line| sample(&place, line)).collect()),
    };
    Case { place, time: time.to_owned(), query: query.to_owned(), is_in_promtool, expected }
}

fn sample(place: &str, line: &str) -> Sample {
    let is_approximate = line.contains(" ~");
    if let Some(start) = line.find("{{") {
        let labels = line[..start].trim_end_matches([' ', '~']).to_owned();
        return Sample { labels, value: 0.0, histogram: Some(line[start..].to_owned()), is_approximate };
    }
    let (labels, value) = line.rsplit_once(' ').unwrap_or_else(|| panic!("{place}: expected labels and a value"));
    let value = value.trim_start_matches('~').parse().unwrap_or_else(|_| panic!("{place}: `{value}` is not a number"));
    Sample { labels: labels.to_owned(), value, histogram: None, is_approximate }
}
