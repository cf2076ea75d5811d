//! Binary operators, and the modifiers that follow them.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{fail, opt, value};
use nom::sequence::{preceded, terminated};

use super::selector::{grouping, label_list};
use super::token::{Fault, Parsed, expect, keyword, number, skip, symbol};
use crate::syntax::promql::ast::{Cardinality, Fill, Matching};
use crate::syntax::promql::operators::BinaryOp;

pub struct Operator {
    pub op: BinaryOp,
    pub matching: Matching,
    pub fill: Fill,
}

pub fn binary_op(input: &str) -> Parsed<'_, BinaryOp> {
    let input = skip(input);
    for (spelling, op) in BinaryOp::SPELLINGS {
        let is_word = spelling.starts_with(char::is_alphabetic);
        let found = if is_word { keyword(spelling)(input) } else { symbol(spelling)(input) };
        if let Ok((rest, _)) = found {
            return Ok((rest, op));
        }
    }
    fail().parse(input)
}

/// Reads `bool`, `on`, `ignoring`, `group_left`, `group_right` and `fill` after `op`.
pub fn with_modifiers(input: &str, op: BinaryOp) -> Parsed<'_, Operator> {
    let (rest, op) = with_bool(input, op)?;
    let (rest, matching) = matching(rest)?;
    let (rest, fill) = fill(rest)?;
    Ok((rest, Operator { op, matching, fill }))
}

/// Reads `fill`, `fill_left` and `fill_right`. Without a parenthesis after it, such a word is a metric name.
fn fill<'a>(input: &'a str) -> Parsed<'a, Fill> {
    let named = |name| opt(preceded((keyword(name), symbol("(")), fill_value));
    if let (rest, Some(value)) = named("fill").parse(input)? {
        return Ok((rest, Fill { left: Some(value), right: Some(value) }));
    }
    let (rest, (left, right)) = (named("fill_left"), named("fill_right")).parse(input)?;
    let (rest, left) = if left.is_none() { named("fill_left").parse(rest)? } else { (rest, left) };
    Ok((rest, Fill { left, right }))
}

fn fill_value(input: &str) -> Parsed<'_, f64> {
    let size = alt((number, value(f64::INFINITY, keyword("inf")), value(f64::NAN, keyword("nan"))));
    let signed =
        (opt(alt((symbol("-"), symbol("+")))), size).map(|(sign, size)| if sign == Some("-") { -size } else { size });
    terminated(expect("a number", signed), expect("`)`", symbol(")"))).parse(input)
}

fn with_bool(input: &str, op: BinaryOp) -> Parsed<'_, BinaryOp> {
    let Ok((rest, _)) = keyword("bool")(input) else { return Ok((input, op)) };
    let BinaryOp::Filter(comparison) = op else {
        return Fault::between(input, rest, "`bool` goes only after a comparison").fail();
    };
    Ok((rest, BinaryOp::Bool(comparison)))
}

fn matching(input: &str) -> Parsed<'_, Matching> {
    let (rest, Some(labels)) = opt(grouping("on", "ignoring")).parse(input)? else {
        return Ok((input, Matching::default()));
    };
    let group = alt((
        preceded(keyword("group_left"), copied_labels).map(Cardinality::ManyToOne),
        preceded(keyword("group_right"), copied_labels).map(Cardinality::OneToMany),
    ));
    let (rest, cardinality) = opt(group).parse(rest)?;
    Ok((rest, Matching { labels, cardinality: cardinality.unwrap_or_default() }))
}

fn copied_labels(input: &str) -> Parsed<'_, Vec<String>> {
    if symbol("(")(input).is_ok() { label_list(input) } else { Ok((input, Vec::new())) }
}
