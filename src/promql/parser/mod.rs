//! The expression grammar, by precedence climbing.

mod duration;
mod modifier;
mod selector;
mod token;

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{fail, opt};
use nom::sequence::preceded;

use self::selector::{label_list, selector};
pub use self::selector::{parse_labels, parse_labels_prefix};
pub use self::token::unquote;
use self::token::{Fault, Parsed, expect, finish, keyword, number, skip, string, symbol, word};
use super::*;
use crate::diagnostic::{Span, TextError, did_you_mean};

/// How deep a tree may be. A chain of operators is as deep as it is long.
const MAX_HEIGHT: usize = 4096;

pub fn parse(text: &str) -> Result<Expr, TextError> {
    let whole = Grammar { len: text.len(), depth: 0 }.expr(text, 0).and_then(|(rest, expr)| match skip(rest) {
        "" => Ok((rest, expr)),
        _ => Fault::expected(rest, "an operator or the end of the expression").fail(),
    });
    finish(text, whole).map(|(_, expr)| expr)
}

/// Words that cannot name a metric.
pub fn is_reserved(word: &str) -> bool {
    let reserved = ["on", "ignoring", "group_left", "group_right", "bool", "atan2", "inf", "nan"];
    reserved.iter().any(|reserved| reserved.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy)]
struct Grammar {
    len: usize,
    depth: usize,
}

fn too_deep<'a, T>(at: &str) -> Parsed<'a, T> {
    Fault::between(at, at, format!("the expression is nested past the limit of {MAX_HEIGHT} levels")).fail()
}

impl Grammar {
    fn node<'a>(self, from: &'a str, rest: &'a str, kind: ExprKind) -> Parsed<'a, Expr> {
        let expr = Expr::new(kind, Span::new(self.len - from.len(), self.len - rest.len()));
        if expr.height > MAX_HEIGHT { too_deep(rest) } else { Ok((rest, expr)) }
    }

    fn expr(self, input: &str, min_precedence: u8) -> Parsed<'_, Expr> {
        let (input, inner) = (skip(input), Self { depth: self.depth + 1, ..self });
        if inner.depth > MAX_HEIGHT {
            return too_deep(input);
        }
        recurse(|| {
            let (mut rest, mut lhs) = inner.unary(input)?;
            while let (after, Some(op)) = opt(binary_op).parse(rest)? {
                if op.precedence() < min_precedence {
                    break;
                }
                let (after, (op, matching)) = modifiers(after, op)?;
                let (after, rhs) = inner.expr(after, op.operand_precedence().1)?;
                (rest, lhs) = self.node(input, after, ExprKind::Binary(Binary { op, lhs, rhs, matching }))?;
            }
            Ok((rest, lhs))
        })
    }

    fn unary(self, input: &str) -> Parsed<'_, Expr> {
        let Ok((rest, sign)) = alt((symbol("-"), symbol("+"))).parse(input) else { return self.modified_term(input) };
        let (rest, operand) = self.expr(rest, BinaryOp::POWER_PRECEDENCE)?;
        match (sign, operand.kind()) {
            ("-", ExprKind::Number(value)) => self.node(input, rest, ExprKind::Number(-value)),
            ("+", _) if matches!(operand.value_type, ValueType::Scalar | ValueType::Vector) => Ok((rest, operand)),
            _ => self.node(input, rest, ExprKind::Negate(operand)),
        }
    }

    fn modified_term(self, input: &str) -> Parsed<'_, Expr> {
        let (rest, kind) = self.term(input)?;
        let (mut rest, mut expr) = self.node(input, rest, kind)?;
        while let (after, Some(kind)) = modifier::modified(rest, &expr)? {
            (rest, expr) = self.node(input, after, kind)?;
        }
        Ok((rest, expr))
    }

    fn term<'a>(self, input: &'a str) -> Parsed<'a, ExprKind> {
        let instant = || selector.map(|selector| ExprKind::Instant(selector, Timing::default()));
        let Ok((rest, name)) = word(input) else {
            let parenthesized = (symbol("("), |rest| self.expr(rest, 0), expect("an operator or `)`", symbol(")")));
            let choices = alt((
                number.map(ExprKind::Number),
                string.map(ExprKind::String),
                parenthesized.map(|(_, inner, _)| ExprKind::Paren(inner)),
                preceded(nom::combinator::peek(symbol("{")), instant()),
            ));
            return expect("an expression", choices)(input);
        };
        let opens_call = symbol("(")(rest).is_ok();
        match (AggregateOp::named(name), name.to_ascii_lowercase().as_str()) {
            (Some(op), _) if opens_call || alt((keyword("by"), keyword("without"))).parse(rest).is_ok() => {
                self.aggregate(input, rest, op)
            }
            (_, "inf") => Ok((rest, ExprKind::Number(f64::INFINITY))),
            (_, "nan") => Ok((rest, ExprKind::Number(f64::NAN))),
            _ if is_reserved(name) => Fault::expected(input, "an expression").fail(),
            _ if opens_call => match Function::named(name) {
                Some(function) => {
                    self.arguments(rest).map(|(rest, arguments)| (rest, ExprKind::Call(function, arguments)))
                }
                None => Fault::between(input, rest, format!("unknown function `{name}`"))
                    .help(did_you_mean(name, Function::names().chain(AggregateOp::names())))
                    .fail(),
            },
            _ => instant().parse(input),
        }
    }

    fn arguments(self, input: &str) -> Parsed<'_, Vec<Expr>> {
        let (mut rest, _) = expect("`(`", symbol("("))(input)?;
        let mut arguments = Vec::new();
        if let Ok((rest, _)) = symbol(")")(rest) {
            return Ok((rest, arguments));
        }
        loop {
            let (after, argument) = self.expr(rest, 0)?;
            arguments.push(argument);
            match expect("an operator, `,` or `)`", alt((symbol(","), symbol(")"))))(after)? {
                (after, ",") => rest = after,
                (after, _) => return Ok((after, arguments)),
            }
        }
    }

    fn aggregate<'a>(self, input: &'a str, after_name: &'a str, op: AggregateOp) -> Parsed<'a, ExprKind> {
        let clause = |input| opt(grouping("by", "without")).parse(input);
        let (rest, (before, mut arguments)) = (clause, |rest| self.arguments(rest)).parse(after_name)?;
        let (rest, grouping) = if before.is_some() { (rest, before) } else { clause(rest)? };
        let (found, wanted) = (arguments.len(), 1 + usize::from(op.takes_parameter()));
        let Some(expr) = arguments.pop().filter(|_| found == wanted) else {
            let wanted = crate::number::counted(wanted, "argument");
            return Fault::between(input, rest, format!("{} expects {wanted}, found {found}", op.name())).fail();
        };
        let grouping = grouping.unwrap_or(Grouping::By(Vec::new()));
        Ok((rest, ExprKind::Aggregate(Aggregate { op, grouping, parameter: arguments.pop(), expr })))
    }
}

fn grouping<'a>(keep: &'static str, drop: &'static str) -> impl Parser<&'a str, Output = Grouping, Error = Fault> {
    alt((
        preceded(keyword(keep), label_list).map(Grouping::By),
        preceded(keyword(drop), label_list).map(Grouping::Without),
    ))
}

fn binary_op(input: &str) -> Parsed<'_, BinaryOp> {
    let input = skip(input);
    if let Some(trim) = ["</", ">/"].iter().find(|trim| input.starts_with(**trim)) {
        let message = format!("`{trim}` trims native histograms, which burnlatch does not evaluate");
        return Fault::between(input, &input[2..], message).fail();
    }
    let found = BinaryOp::SPELLINGS.iter().find_map(|(spelling, op)| {
        let is_word = spelling.starts_with(char::is_alphabetic);
        let rest =
            if is_word { keyword(spelling)(input).ok().map(|(rest, _)| rest) } else { input.strip_prefix(spelling) };
        rest.map(|rest| (rest, *op))
    });
    found.map_or_else(|| fail().parse(input), Ok)
}

/// `bool`, `on`, `ignoring`, `group_left` and `group_right`.
fn modifiers(input: &str, op: BinaryOp) -> Parsed<'_, (BinaryOp, Matching)> {
    let (rest, op) = match (opt(keyword("bool")).parse(input)?, op) {
        ((rest, None), _) => (rest, op),
        ((rest, Some(_)), BinaryOp::Filter(comparison)) => (rest, BinaryOp::Bool(comparison)),
        ((rest, Some(_)), _) => return Fault::between(input, rest, "`bool` goes only after a comparison").fail(),
    };
    let extra = |input| if symbol("(")(input).is_ok() { label_list(input) } else { Ok((input, Vec::new())) };
    let group = alt((
        preceded(keyword("group_left"), extra).map(Cardinality::ManyToOne),
        preceded(keyword("group_right"), extra).map(Cardinality::OneToMany),
    ));
    let (rest, matching) = opt((grouping("on", "ignoring"), opt(group))).parse(rest)?;
    if let Ok((after, (name, _))) =
        (alt((keyword("fill"), keyword("fill_left"), keyword("fill_right"))), symbol("(")).parse(rest)
    {
        return Fault::between(rest, after, format!("`{name}` is experimental in Prometheus, and not supported"))
            .fail();
    }
    let matching = matching.map(|(labels, group)| Matching { labels, cardinality: group.unwrap_or_default() });
    Ok((rest, (op, matching.unwrap_or_default())))
}
