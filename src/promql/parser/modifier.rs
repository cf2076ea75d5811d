//! What can follow a term: a window, a subquery, `offset`, `@` and `anchored`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};

use super::duration;
use super::token::{Fault, Parsed, expect, keyword, number, symbol};
use crate::promql::{At, Edges, Expr, ExprKind, RangeSelector, Subquery, Timing};
use crate::time::Timestamp;

#[derive(Clone, Copy)]
enum Modifier {
    Brackets,
    Offset,
    At,
    Edges(Edges),
}

/// What `expr` becomes with the modifier that `input` starts with, if it starts with one.
pub fn modified<'a>(input: &'a str, expr: &Expr) -> Parsed<'a, Option<ExprKind>> {
    let modifiers = alt((
        value(Modifier::Brackets, symbol("[")),
        value(Modifier::At, symbol("@")),
        value(Modifier::Offset, keyword("offset")),
        value(Modifier::Edges(Edges::Anchored), keyword("anchored")),
        value(Modifier::Edges(Edges::Smoothed), keyword("smoothed")),
    ));
    let (mut rest, Some(modifier)) = opt(modifiers).parse(input)? else { return Ok((input, None)) };
    let refuse = |message: &str| Fault::between(input, rest, message).fail();
    let mut kind = expr.kind().clone();
    match (modifier, &mut kind) {
        (Modifier::Brackets, _) => (rest, kind) = brackets(input, rest, expr)?,
        (Modifier::Edges(edges), ExprKind::Range(range)) if range.edges == Edges::Plain => range.edges = edges,
        (Modifier::Edges(Edges::Smoothed), ExprKind::Instant(..)) => {
            return refuse("`smoothed` on an instant selector is experimental in Prometheus, and not supported");
        }
        (Modifier::Edges(_), _) => return refuse("this modifier goes once after a range selector"),
        (
            Modifier::Offset | Modifier::At,
            ExprKind::Instant(_, timing)
            | ExprKind::Range(RangeSelector { timing, .. })
            | ExprKind::Subquery(Subquery { timing, .. }),
        ) => match modifier {
            Modifier::Offset if timing.offset.is_none() => {
                (rest, timing.offset) = duration::offset.map(Some).parse(rest)?
            }
            Modifier::At if timing.at.is_none() => (rest, timing.at) = at.map(Some).parse(rest)?,
            _ => return refuse("this modifier is given twice"),
        },
        _ => return refuse("this modifier goes after a selector or a subquery"),
    }
    Ok((rest, Some(kind)))
}

fn brackets<'a>(input: &'a str, inside: &'a str, expr: &Expr) -> Parsed<'a, ExprKind> {
    let (rest, (range, colon)) = (duration::positive, opt(symbol(":"))).parse(inside)?;
    let has_step = colon.is_some() && symbol("]")(rest).is_err();
    let (rest, step) = if has_step { duration::positive.map(Some).parse(rest)? } else { (rest, None) };
    let (rest, _) = expect("`]`", symbol("]"))(rest)?;
    let timing = Timing::default();
    match expr.kind() {
        _ if colon.is_some() => Ok((rest, ExprKind::Subquery(Subquery { expr: expr.clone(), range, step, timing }))),
        ExprKind::Instant(selector, Timing { offset: None, at: None }) => Ok((
            rest,
            ExprKind::Range(RangeSelector { selector: selector.clone(), range, edges: Edges::Plain, timing }),
        )),
        ExprKind::Instant(..) => Fault::between(input, rest, "the window goes before `offset` and `@`").fail(),
        _ => Fault::between(input, rest, "only a selector can take a window")
            .help(format!("for a subquery, write `[{range}:]`"))
            .fail(),
    }
}

fn at(input: &str) -> Parsed<'_, At> {
    let call = |name, at| value(at, (keyword(name), symbol("("), symbol(")")));
    let seconds = (opt(alt((symbol("-"), symbol("+")))), number)
        .map_opt(|(sign, seconds)| Timestamp::from_seconds(if sign == Some("-") { -seconds } else { seconds }));
    let choices = alt((call("start", At::Start), call("end", At::End), seconds.map(At::Time)));
    expect("a Unix time, `start()` or `end()`", choices)(input)
}
