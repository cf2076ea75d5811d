//! promtool's expanding notation: `0+10x5 _ stale 7x2`, and `{{count:1}}+{{count:2}}x5` for native histograms.

use std::ops::Range;

use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case};
use nom::character::complete::{char, digit1, one_of, u64};
use nom::combinator::{all_consuming, opt, recognize, value};
use nom::multi::separated_list1;
use nom::sequence::preceded;
use nom::{IResult, Parser};

use super::author::Author;
use super::data::{STALE, Series};
use super::histogram_run::HistogramRun;
use crate::base::diagnostic::{Span, TextError};
use crate::base::histogram::SampleValue;
use crate::base::labels::Labels;
use crate::base::time::Grid;

/// A parsed notation. It is expanded only as far as it is read.
#[derive(Clone, Debug, Default)]
pub struct Notation(Vec<Term>);

#[derive(Clone, Debug)]
enum Term {
    /// `_x3`
    Gap(usize),
    /// `1+2x3`, which is four samples
    Samples { first: f64, increment: Option<f64>, len: usize },
    /// `{{count:1}}+{{count:2}}x3`
    Histograms(Box<HistogramRun>),
}

impl Term {
    fn len(&self) -> usize {
        match self {
            Self::Gap(len) | Self::Samples { len, .. } => *len,
            Self::Histograms(term) => term.len,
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

fn term(input: &str) -> IResult<&str, Term, ()> {
    let count = || preceded(char('x'), u64).map(|count| count.min(1 << 48) as usize);
    let gap = preceded(char('_'), opt(count())).map(|count| Term::Gap(count.unwrap_or(1)));
    let samples = (alt((value(STALE, tag("stale")), number)), opt((opt(number), count()))).map(|(first, repeat)| {
        let (increment, more) = repeat.unwrap_or((None, 0));
        Term::Samples { first, increment, len: more + 1 }
    });
    all_consuming(alt((gap, samples))).parse(input)
}

fn not_a_value(word: &str, span: Span) -> TextError {
    if word.contains('\n') {
        let help = "write the values on one line, or start them with `>-`".to_owned();
        return TextError::new(span, "series values cannot have a line break").with_help(help);
    }
    let help = "write `5`, `5x10`, `0+5x10`, `_`, `_x10` or `stale`".to_owned();
    TextError::new(span, format!("`{word}` is not a series value")).with_help(help)
}

impl Notation {
    pub fn parse(text: &str) -> Result<Self, TextError> {
        let mut terms = Vec::new();
        // Only spaces and tabs separate values: promtool takes a line break for a mistake.
        let mut rest = text.trim_start_matches(SEPARATORS);
        while !rest.is_empty() {
            let (word, after) = rest.split_at(word_len(rest));
            let span = Span::new(text.len() - rest.len(), text.len() - after.len());
            if word.starts_with("{{") {
                let term = HistogramRun::parse(word).map_err(|message| TextError::new(span, message))?;
                terms.push(Term::Histograms(Box::new(term)));
            } else {
                terms.push(term(word).map_err(|_| not_a_value(word, span))?.1);
            }
            rest = after.trim_start_matches(SEPARATORS);
        }
        Ok(Self(terms))
    }

    /// The runs that begin among the first `positions` places, each with those of the places that it has.
    fn placed(&self, positions: usize) -> impl Iterator<Item = (Range<usize>, &Term)> {
        let mut next = 0_usize;
        self.0.iter().map_while(move |term| {
            let start = next;
            next = next.saturating_add(term.len());
            (start < positions).then_some((start..next.min(positions), term))
        })
    }

    /// The samples among the first `positions` places, each with its place.
    pub fn samples(&self, positions: usize) -> Vec<(usize, SampleValue)> {
        let mut samples = Vec::new();
        for (places, term) in self.placed(positions) {
            match term {
                Term::Gap(_) => {}
                Term::Samples { first, increment, .. } => {
                    samples.extend(places.zip(values(*first, *increment).map(SampleValue::from)));
                }
                Term::Histograms(term) => samples.extend(places.zip(term.histograms().map(SampleValue::from))),
            }
        }
        samples
    }

    /// The series that has the notation's samples at `times`.
    pub fn series(&self, labels: Labels, times: Grid) -> Series {
        let mut series = Series::new(labels, Default::default(), Vec::with_capacity(self.count(times.len)));
        if self.0.iter().any(|term| matches!(term, Term::Histograms(_))) {
            for (place, value) in self.samples(times.len) {
                series.insert(times.at(place), value, Author::INPUT);
            }
            return series;
        }
        for (places, term) in self.placed(times.len) {
            if let Term::Samples { first, increment, .. } = term {
                for (place, value) in places.zip(values(*first, *increment)) {
                    series.push(times.at(place), value);
                }
            }
        }
        series
    }

    /// How many places it has, gaps included.
    pub fn len(&self) -> usize {
        self.0.iter().fold(0, |total, term| total.saturating_add(term.len()))
    }

    /// How many samples `samples` would give.
    pub fn count(&self, positions: usize) -> usize {
        self.placed(positions).filter(|(_, term)| !matches!(term, Term::Gap(_))).map(|(places, _)| places.len()).sum()
    }

    /// How many floats take as much memory as those samples.
    pub fn size(&self, positions: usize) -> usize {
        let mut size = 0_usize;
        for (places, term) in self.placed(positions) {
            size = size.saturating_add(match term {
                Term::Gap(_) => 0,
                Term::Samples { .. } => places.len(),
                Term::Histograms(term) => places.len().saturating_mul(term.size_of_one()),
            });
        }
        size
    }
}

const SEPARATORS: [char; 2] = [' ', '\t'];

/// A histogram has spaces between its braces.
fn word_len(text: &str) -> usize {
    let mut is_in_braces = false;
    for (at, character) in text.char_indices() {
        match character {
            '{' => is_in_braces = true,
            '}' => is_in_braces = false,
            _ if SEPARATORS.contains(&character) && !is_in_braces => return at,
            _ => {}
        }
    }
    text.len()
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

    fn samples(text: &str, positions: usize) -> Vec<String> {
        let samples = Notation::parse(text).unwrap().samples(positions);
        samples.iter().map(|(place, value)| format!("{place}: {value}")).collect()
    }

    #[test]
    fn a_fraction_at_the_end_is_kept() {
        assert_eq!(samples("1. .5 2.25", 9), ["0: 1", "1: 0.5", "2: 2.25"]);
    }

    #[test]
    fn runs_expand_only_as_far_as_they_are_read() {
        let text = "1-2x1 _x2  0x10000000000";
        assert_eq!(samples(text, 6), ["0: 1", "1: -1", "4: 0", "5: 0"]);
        assert_eq!(Notation::parse(text).unwrap().count(6), 4);
    }

    #[test]
    fn histograms_mix_with_floats_and_gaps() {
        assert_eq!(
            samples("7 {{count:1 buckets:[1]}}+{{count:2 offset:1 buckets:[2]}}x1 _ {{ sum:3 }}x9", 5),
            [
                "0: 7",
                "1: {count:1, sum:0, (0.5,1]:1}",
                "2: {count:3, sum:0, (0.5,1]:1, (1,2]:2}",
                "4: {count:0, sum:3}"
            ]
        );
    }
}
