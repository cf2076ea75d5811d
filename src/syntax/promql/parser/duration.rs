//! Duration expressions, in brackets and after `offset`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};
use nom::sequence::terminated;

use super::operator::binary_op;
use super::token::{Fault, Parsed, expect, keyword, number, symbol};
use crate::base::time::Duration;
use crate::syntax::promql::duration::DurationExpr;
use crate::syntax::promql::operators::{Arithmetic, BinaryOp};

const MAX_DEPTH: usize = 64;

/// The length of a window or of a subquery's step.
pub fn positive(input: &str) -> Parsed<'_, DurationExpr> {
    match in_range(input, arithmetic(input, 0, 0))? {
        (rest, DurationExpr::Seconds(seconds)) if seconds < 0.001 => {
            Fault::between(input, rest, "this duration must be greater than 0").fail()
        }
        found => Ok(found),
    }
}

/// An offset is one term: `x offset 1m + 2` adds 2 to x.
pub fn offset(input: &str) -> Parsed<'_, DurationExpr> {
    in_range(input, signed(input, 0, |rest| atom(rest, 0)))
}

fn in_range<'a>(input: &'a str, parsed: Parsed<'a, DurationExpr>) -> Parsed<'a, DurationExpr> {
    match parsed? {
        (rest, DurationExpr::Seconds(seconds)) if Duration::from_seconds(seconds).is_none() => {
            Fault::between(input, rest, "this duration is out of range, or divides by zero").fail()
        }
        found => Ok(found),
    }
}

fn arithmetic(input: &str, min_precedence: u8, mut depth: usize) -> Parsed<'_, DurationExpr> {
    let is_signed = alt((symbol("-"), symbol("+"))).parse(input).is_ok();
    let operand =
        |rest| if is_signed { arithmetic(rest, BinaryOp::POWER_PRECEDENCE, depth + 1) } else { atom(rest, depth) };
    let (mut rest, mut lhs) = signed(input, depth, operand)?;
    while let Ok((after, op @ BinaryOp::Arithmetic(kind))) = binary_op(rest) {
        if op.precedence() < min_precedence || kind == Arithmetic::Atan2 {
            break;
        }
        depth += 1;
        let (after, rhs) = arithmetic(after, op.right_operand_precedence(), depth)?;
        rest = after;
        lhs = DurationExpr::binary(kind, lhs, rhs);
    }
    Ok((rest, lhs))
}

fn signed<'a>(
    input: &'a str,
    depth: usize,
    operand: impl FnOnce(&'a str) -> Parsed<'a, DurationExpr>,
) -> Parsed<'a, DurationExpr> {
    if depth > MAX_DEPTH {
        return Fault::between(input, input, format!("this duration is nested past the limit of {MAX_DEPTH}")).fail();
    }
    let (rest, sign) = opt(alt((symbol("-"), symbol("+")))).parse(input)?;
    let (rest, term) = operand(rest)?;
    if sign == Some("-") {
        return Ok((rest, DurationExpr::binary(Arithmetic::Sub, DurationExpr::Seconds(0.0), term)));
    }
    Ok((rest, term))
}

fn atom<'a>(input: &'a str, depth: usize) -> Parsed<'a, DurationExpr> {
    let inner = |end, what| terminated(move |rest: &'a str| arithmetic(rest, 0, depth + 1), expect(what, symbol(end)));
    let nullary = |name, expr| value(expr, (keyword(name), symbol("("), symbol(")")));
    let pair =
        |name| (keyword(name), symbol("("), inner(",", "`,`"), inner(")", "`)`")).map(|(_, _, a, b)| Box::new([a, b]));
    let choices = alt((
        number.map(DurationExpr::Seconds),
        (symbol("("), inner(")", "`)`")).map(|(_, expr)| expr),
        nullary("step", DurationExpr::Step),
        nullary("range", DurationExpr::Range),
        pair("min_of").map(DurationExpr::Min),
        pair("max_of").map(DurationExpr::Max),
    ));
    expect("a duration such as `5m`", choices)(input)
}
