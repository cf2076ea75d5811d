//! What the lines under an `eval` ask for.

use std::sync::LazyLock;

use regex::Regex;

use super::loaded::{Samples, duration, samples, series_line};
use crate::base::histogram::SampleValue;
use crate::base::time::{Grid, Timestamp};
use crate::run::eval::annotation::Annotations;
use crate::run::eval::block::Failure;
use crate::syntax::promql;

/// burnlatch answers no range queries, so it has no use for this warning.
const ONLY_FOR_RANGE_QUERIES: &str = "sort is ineffective for range queries";

pub struct Answer {
    pub samples: Samples,
    pub annotations: Annotations,
}

pub struct Expectation<'a> {
    lines: &'a [&'a str],
    must_fail: bool,
    samples: Samples,
}

fn is_close(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() / (a.abs() + b.abs()).min(f64::MAX) < 1e-6
}

impl<'a> Expectation<'a> {
    pub fn read(command: &str, lines: &'a [&'a str], mut steps: Grid) -> Self {
        let mut expected = Samples::new();
        for line in lines {
            if let Some(text) = line.strip_prefix("expect string ") {
                expected.push(([("string", promql::unquote(text).unwrap().1)].into_iter().collect(), Vec::new()));
            } else if let ["expect", "range", "vector", _, from, _, to, _, step] =
                line.split(' ').collect::<Vec<_>>()[..]
            {
                let [from, to] = [from, to].map(|text| Timestamp::EPOCH + duration(text));
                steps = Grid::spanning(from, to, duration(step));
            } else if !line.starts_with("expect") {
                let (labels, values) = series_line(line);
                let samples = samples(values, steps.start, steps.step);
                if !samples.is_empty() {
                    expected.push((labels, samples));
                }
            }
        }
        let must_fail = command.starts_with("eval_fail") || lines.iter().any(|line| line.starts_with("expect fail"));
        Self { lines, must_fail, samples: expected }
    }

    pub fn check(mut self, answer: Result<Answer, Failure>) -> Result<(), String> {
        let mut answer = match answer {
            Err(_) if self.must_fail => return Ok(()),
            Ok(_) if self.must_fail => return Err("it did not fail".to_owned()),
            answer => answer.map_err(|failure| failure.to_string())?,
        };
        if !self.lines.contains(&"expect ordered") {
            answer.samples.sort_by(|a, b| a.0.cmp(&b.0));
            self.samples.sort_by(|a, b| a.0.cmp(&b.0));
        }
        if !self.has_samples(&answer.samples) {
            return Err(format!("got {}\n    expected {}", shown(&answer.samples), shown(&self.samples)));
        }
        for (word, is_warning) in [("warn", true), ("info", false)] {
            let given = answer.annotations.iter().filter(|annotation| annotation.is_warning() == is_warning);
            self.check_annotations(word, &given.map(ToString::to_string).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn has_samples(&self, actual: &Samples) -> bool {
        let states_hints = self.lines.iter().any(|line| line.contains("counter_reset_hint"));
        let is_same = |expected: &SampleValue, actual: &SampleValue| match (expected.histogram(), actual.histogram()) {
            (Some(expected), Some(actual)) => {
                expected.differences(actual, is_close).iter().all(|it| it.what == "counter_reset_hint" && !states_hints)
            }
            (None, None) => is_close(expected.float(), actual.float()),
            (Some(_), None) | (None, Some(_)) => false,
        };
        self.samples.len() == actual.len()
            && self.samples.iter().zip(actual).all(|((own_labels, own), (labels, actual))| {
                own_labels == labels
                    && own.len() == actual.len()
                    && own.iter().zip(actual).all(|(own, actual)| own.0 == actual.0 && is_same(&own.1, &actual.1))
            })
    }

    /// Each expected line must match a given annotation, and each given annotation must match a line. Positions in the
    /// query are ignored, because burnlatch's annotations have none.
    fn check_annotations(&self, word: &str, given: &[String]) -> Result<(), String> {
        static POSITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" \\?\((\d+|\[0-9\]\+):\S+$").unwrap());
        let mut patterns = Vec::new();
        for line in self.lines.iter().filter(|line| !line.contains(ONLY_FOR_RANGE_QUERIES)) {
            let Some(rest) = line.strip_prefix(&format!("expect {word}")) else { continue };
            let rest = POSITION.replace(rest, "");
            let pattern = match rest.strip_prefix(" msg: ") {
                Some(message) => format!("^{}$", regex::escape(message)),
                None => rest.trim_start_matches(" regex: ").to_owned(),
            };
            patterns.push(Regex::new(&pattern).unwrap());
        }
        let must_be_none = self.lines.contains(&&*format!("expect no_{word}"));
        let all_are_given = patterns.iter().all(|pattern| given.iter().any(|it| pattern.is_match(it)));
        let all_are_expected = given.iter().all(|it| patterns.iter().any(|pattern| pattern.is_match(it)));
        if all_are_given && (all_are_expected || (patterns.is_empty() && !must_be_none)) {
            return Ok(());
        }
        Err(format!("got {given:?}, expected {patterns:?}"))
    }
}

fn shown(all: &Samples) -> String {
    let written = |value: &SampleValue| value.histogram().map_or_else(|| value.to_string(), |it| it.notation());
    let one =
        |samples: &[(Timestamp, SampleValue)]| samples.iter().map(|(_, it)| written(it)).collect::<Vec<_>>().join(" ");
    all.iter().map(|(labels, samples)| format!("{labels} {}; ", one(samples))).collect()
}
