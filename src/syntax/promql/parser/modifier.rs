//! What can follow a term: a window, a subquery, `offset`, `@`, `anchored` and `smoothed`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};

use super::duration;
use super::token::{Fault, Parsed, expect, keyword, number, symbol};
use crate::base::time::Timestamp;
use crate::syntax::promql::ast::{At, Edges, Expr, ExprKind, RangeSelector, Sampling, Subquery, Timing};
use crate::syntax::promql::duration::DurationExpr;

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
    let (after, Some(modifier)) = opt(modifiers).parse(input)? else { return Ok((input, None)) };
    let opening = Opening { input, after };
    let (rest, kind) = match modifier {
        Modifier::Brackets => brackets(opening, expr)?,
        Modifier::Offset => with_offset(opening, expr.kind().clone())?,
        Modifier::At => with_at(opening, expr.kind().clone())?,
        Modifier::Edges(edges) => with_edges(opening, expr, edges)?,
    };
    Ok((rest, Some(kind)))
}

/// A modifier's first token: the text from it on, and the text after it.
#[derive(Clone, Copy)]
struct Opening<'a> {
    input: &'a str,
    after: &'a str,
}

impl<'a> Opening<'a> {
    fn refuse<T>(self, message: &str) -> Parsed<'a, T> {
        Fault::between(self.input, self.after, message).fail()
    }
}

const MISPLACED: &str = "this modifier goes after a selector or a subquery";
const REPEATED: &str = "this modifier is given twice";

fn timing_of(kind: &mut ExprKind) -> Option<&mut Timing> {
    match kind {
        ExprKind::Instant(_, timing) => Some(timing),
        ExprKind::Range(range) => Some(&mut range.timing),
        ExprKind::Subquery(subquery) => Some(&mut subquery.timing),
        ExprKind::Number(_)
        | ExprKind::String(_)
        | ExprKind::Paren(_)
        | ExprKind::Negate(_)
        | ExprKind::Binary(_)
        | ExprKind::Aggregate(_)
        | ExprKind::Call(..) => None,
    }
}

fn with_offset(opening: Opening<'_>, mut kind: ExprKind) -> Parsed<'_, ExprKind> {
    let Some(timing) = timing_of(&mut kind) else { return opening.refuse(MISPLACED) };
    if timing.offset.is_some() {
        return opening.refuse(REPEATED);
    }
    let (rest, offset) = duration::offset(opening.after)?;
    timing.offset = Some(offset);
    Ok((rest, kind))
}

fn with_at(opening: Opening<'_>, mut kind: ExprKind) -> Parsed<'_, ExprKind> {
    let Some(timing) = timing_of(&mut kind) else { return opening.refuse(MISPLACED) };
    if timing.at.is_some() {
        return opening.refuse(REPEATED);
    }
    let (rest, time) = at(opening.after)?;
    timing.at = Some(time);
    Ok((rest, kind))
}

fn with_edges<'a>(opening: Opening<'a>, expr: &Expr, edges: Edges) -> Parsed<'a, ExprKind> {
    if let ExprKind::Range(range) = expr.kind()
        && range.edges == Edges::Plain
    {
        return Ok((opening.after, ExprKind::Range(RangeSelector { edges, ..range.clone() })));
    }
    if let ExprKind::Instant(selector, timing) = expr.kind()
        && edges == Edges::Smoothed
        && timing.sampling == Sampling::Latest
    {
        let timing = Timing { sampling: Sampling::Smoothed, ..timing.clone() };
        return Ok((opening.after, ExprKind::Instant(selector.clone(), timing)));
    }
    opening.refuse("this modifier goes once after a range selector")
}

fn brackets<'a>(opening: Opening<'a>, expr: &Expr) -> Parsed<'a, ExprKind> {
    let (rest, range) = duration::positive(opening.after)?;
    if let Ok((after_colon, _)) = symbol(":")(rest) {
        let (rest, step) = subquery_step(after_colon)?;
        let (rest, _) = expect("`]`", symbol("]"))(rest)?;
        return Ok((rest, ExprKind::Subquery(Subquery { expr: expr.clone(), range, step, timing: Timing::default() })));
    }
    let (rest, _) = expect("`]`", symbol("]"))(rest)?;
    let ExprKind::Instant(selector, timing) = expr.kind() else {
        let help = format!("for a subquery, write `[{range}:]`");
        return Fault::between(opening.input, rest, "only a selector can take a window").with_help(help).fail();
    };
    if timing.offset.is_some() || timing.at.is_some() || expr.is_smoothed() {
        return Fault::between(opening.input, rest, "the window goes before `offset`, `@` and `smoothed`").fail();
    }
    let selector = selector.clone();
    Ok((rest, ExprKind::Range(RangeSelector { selector, range, edges: Edges::Plain, timing: Timing::default() })))
}

fn subquery_step(input: &str) -> Parsed<'_, Option<DurationExpr>> {
    if symbol("]")(input).is_ok() {
        return Ok((input, None));
    }
    let (rest, step) = duration::positive(input)?;
    Ok((rest, Some(step)))
}

fn at(input: &str) -> Parsed<'_, At> {
    let call = |name, at| value(at, (keyword(name), symbol("("), symbol(")")));
    let seconds = (opt(alt((symbol("-"), symbol("+")))), number)
        .map_opt(|(sign, seconds)| Timestamp::from_seconds(if sign == Some("-") { -seconds } else { seconds }));
    let choices = alt((call("start", At::Start), call("end", At::End), seconds.map(At::Time)));
    expect("a Unix time, `start()` or `end()`", choices)(input)
}
