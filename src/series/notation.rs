//! promtool's expanding notation: `0+10x5 _ stale 7x2`.

use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case};
use nom::character::complete::{char, digit1, one_of, u64};
use nom::combinator::{all_consuming, opt, recognize, value};
use nom::multi::separated_list1;
use nom::sequence::preceded;
use nom::{IResult, Parser};

use super::data::{STALE, Series};
use crate::diagnostic::{Span, TextError};
use crate::labels::Labels;
use crate::time::Grid;

/// A parsed notation. It is expanded only as far as it is read.
#[derive(Clone, Debug, Default)]
pub struct Notation(Vec<Run>);

#[derive(Clone, Copy, Debug)]
enum Run {
    /// `_x3`
    Gap(usize),
    /// `1+2x3`, which is four samples
    Samples { first: f64, increment: Option<f64>, len: usize },
}

impl Run {
    fn len(self) -> usize {
        match self {
            Self::Gap(len) | Self::Samples { len, .. } => len,
        }
    }
}

/// Prometheus reads a whole number with a leading zero as octal.
fn read_digits(text: &str) -> Result<f64, std::num::ParseFloatError> {
    if let Some(digits) = text.strip_prefix('0')
        && let Ok(octal) = i64::from_str_radix(digits, 8)
    {
        return Ok(octal as f64);
    }
    text.replace('_', "").parse()
}

fn number(input: &str) -> IResult<&str, f64, ()> {
    let digits = || recognize(separated_list1(char('_'), digit1));
    let exponent = opt((one_of("eE"), opt(one_of("+-")), digit1));
    let decimal = recognize((
        alt((recognize((digits(), opt(char('.')), opt(digits()))), recognize((char('.'), digit1)))),
        exponent,
    ));
    // Go's NaN, so that a rule which copies one writes the same bits.
    let nan = f64::from_bits(0x7ff8_0000_0000_0001);
    let unsigned =
        alt((decimal.map_res(read_digits), value(f64::INFINITY, tag_no_case("inf")), value(nan, tag_no_case("nan"))));
    (opt(one_of("+-")), unsigned).map(|(sign, size)| if sign == Some('-') { -size } else { size }).parse(input)
}

fn run(input: &str) -> IResult<&str, Run, ()> {
    let count = || preceded(char('x'), u64).map(|count| count.min(1 << 48) as usize);
    let gap = preceded(char('_'), opt(count())).map(|count| Run::Gap(count.unwrap_or(1)));
    let samples = (alt((value(STALE, tag("stale")), number)), opt((opt(number), count()))).map(|(first, repeat)| {
        let (increment, more) = repeat.unwrap_or((None, 0));
        Run::Samples { first, increment, len: more + 1 }
    });
    all_consuming(alt((gap, samples))).parse(input)
}

fn not_a_value(word: &str, span: Span) -> TextError {
    if word.contains("{{") {
        return TextError::new(span, "native histogram samples are not supported");
    }
    if word.contains('\n') {
        let help = "write the values on one line, or start them with `>-`".to_owned();
        return TextError::new(span, "series values cannot have a line break").with_help(help);
    }
    let help = "write `5`, `5x10`, `0+5x10`, `_`, `_x10` or `stale`".to_owned();
    TextError::new(span, format!("`{word}` is not a series value")).with_help(help)
}

impl Notation {
    pub fn parse(text: &str) -> Result<Self, TextError> {
        let mut runs = Vec::new();
        let mut start = 0;
        // Only spaces and tabs separate values: promtool takes a line break for a mistake.
        for word in text.split([' ', '\t']) {
            let span = Span::new(start, start + word.len());
            start = span.end + 1;
            if !word.is_empty() {
                let (_, found) = run(word).map_err(|_| not_a_value(word, span))?;
                runs.push(found);
            }
        }
        Ok(Self(runs))
    }

    /// The samples among the first `positions` places, each with its place.
    pub fn samples(&self, positions: usize) -> impl Iterator<Item = (usize, f64)> {
        let mut next = 0_usize;
        let runs = self.0.iter().filter_map(move |run| {
            let start = next;
            next = next.saturating_add(run.len());
            match *run {
                Run::Gap(_) => None,
                Run::Samples { first, increment, .. } => {
                    Some((start..next.min(positions)).zip(values(first, increment)))
                }
            }
        });
        runs.flatten()
    }

    /// Its samples at `times`.
    pub fn series(&self, labels: Labels, times: Grid) -> Series {
        let mut series = Series::new(labels, Default::default(), Vec::with_capacity(self.count(times.len)));
        for (position, value) in self.samples(times.len) {
            series.push(times.at(position), value);
        }
        series
    }

    /// How many places it has, gaps included.
    pub fn len(&self) -> usize {
        self.0.iter().fold(0, |total, run| total.saturating_add(run.len()))
    }

    /// How many samples `samples` would give.
    pub fn count(&self, positions: usize) -> usize {
        let mut left = positions;
        let mut count = 0;
        for run in &self.0 {
            if let Run::Samples { len, .. } = *run {
                count += len.min(left);
            }
            left = left.saturating_sub(run.len());
        }
        count
    }
}

/// Adding step by step, not multiplying, rounds as promtool does. Adding even zero would spoil a staleness marker.
fn values(first: f64, increment: Option<f64>) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(first), move |&value| match increment {
        Some(increment) => Some(value + increment),
        None => Some(value),
    })
}

#[cfg(test)]
mod tests {
    use super::Notation;

    #[test]
    fn a_fraction_at_the_end_is_kept() {
        assert_eq!(
            Notation::parse("1. .5 2.25").unwrap().samples(9).collect::<Vec<_>>(),
            [(0, 1.0), (1, 0.5), (2, 2.25)]
        );
    }

    #[test]
    fn runs_expand_only_as_far_as_they_are_read() {
        let notation = Notation::parse("1-2x1 _x2  0x10000000000").unwrap();
        assert_eq!(notation.samples(6).collect::<Vec<_>>(), [(0, 1.0), (1, -1.0), (4, 0.0), (5, 0.0)]);
        assert_eq!(notation.count(6), 4);
    }
}
