//! Binary operators, and the modifiers that follow them.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{fail, opt};
use nom::sequence::preceded;

use super::selector::{grouping, label_list};
use super::token::{Fault, Parsed, keyword, skip, symbol};
use crate::promql::ast::{Cardinality, Matching};
use crate::promql::operators::BinaryOp;

pub struct Operator {
    pub op: BinaryOp,
    pub matching: Matching,
}

pub fn binary_op(input: &str) -> Parsed<'_, BinaryOp> {
    let input = skip(input);
    for trim in ["</", ">/"] {
        if let Some(rest) = input.strip_prefix(trim) {
            let message = format!("`{trim}` trims native histograms, which burnlatch does not evaluate");
            return Fault::between(input, rest, message).fail();
        }
    }
    for (spelling, op) in BinaryOp::SPELLINGS {
        let is_word = spelling.starts_with(char::is_alphabetic);
        let found = if is_word { keyword(spelling)(input) } else { symbol(spelling)(input) };
        if let Ok((rest, _)) = found {
            return Ok((rest, op));
        }
    }
    fail().parse(input)
}

/// Reads `bool`, `on`, `ignoring`, `group_left` and `group_right` after `op`.
pub fn with_modifiers(input: &str, op: BinaryOp) -> Parsed<'_, Operator> {
    let (rest, op) = with_bool(input, op)?;
    let (rest, matching) = matching(rest)?;
    let fill = alt((keyword("fill"), keyword("fill_left"), keyword("fill_right")));
    if let Ok((after, (name, _))) = (fill, symbol("(")).parse(rest) {
        let message = format!("`{name}` is experimental in Prometheus, and not supported");
        return Fault::between(rest, after, message).fail();
    }
    Ok((rest, Operator { op, matching }))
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
