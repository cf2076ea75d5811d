//! The expression grammar, by precedence climbing.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, peek};
use nom::sequence::preceded;

use super::modifier::modified;
use super::operator::{binary_op, with_modifiers};
use super::selector::{grouping, selector};
use super::token::{Fault, Parsed, expect, finish, keyword, number, skip, string, symbol, word};
use crate::base::diagnostic::{Span, TextError, did_you_mean};
use crate::base::number::counted;
use crate::syntax::promql::ast::{Aggregate, Binary, Expr, ExprKind, Grouping, Timing};
use crate::syntax::promql::functions::Function;
use crate::syntax::promql::operators::{AggregateOp, BinaryOp};
use crate::syntax::promql::recursion::recurse;
use crate::syntax::promql::value_type::ValueType;

/// How deep a tree may be. A chain of operators is as deep as it is long.
const MAX_HEIGHT: usize = 4096;

pub fn parse(text: &str) -> Result<Expr, TextError> {
    let grammar = Grammar { len: text.len(), depth: 0 };
    let (_, expr) = finish(text, grammar.whole(text))?;
    Ok(expr)
}

/// Words that cannot name a metric.
pub fn is_reserved(word: &str) -> bool {
    let reserved = ["on", "ignoring", "group_left", "group_right", "bool", "atan2", "inf", "nan"];
    reserved.iter().any(|reserved| reserved.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy)]
struct Grammar {
    /// The length of the whole text.
    len: usize,
    depth: usize,
}

fn too_deep<'a, T>(at: &str) -> Parsed<'a, T> {
    Fault::between(at, at, format!("the expression is nested past the limit of {MAX_HEIGHT} levels")).fail()
}

fn instant_selector(input: &str) -> Parsed<'_, ExprKind> {
    let (rest, selector) = selector(input)?;
    Ok((rest, ExprKind::Instant(selector, Timing::default())))
}

fn by_or_without(input: &str) -> Parsed<'_, Option<Grouping>> {
    opt(grouping("by", "without")).parse(input)
}

impl Grammar {
    fn node<'a>(self, from: &'a str, rest: &'a str, kind: ExprKind) -> Parsed<'a, Expr> {
        let expr = Expr::new(kind, Span::new(self.len - from.len(), self.len - rest.len()));
        if expr.height > MAX_HEIGHT { too_deep(rest) } else { Ok((rest, expr)) }
    }

    fn whole(self, input: &str) -> Parsed<'_, Expr> {
        let (rest, expr) = self.expr(input, 0)?;
        if !skip(rest).is_empty() {
            return Fault::expected(rest, "an operator or the end of the expression").fail();
        }
        Ok((rest, expr))
    }

    fn expr(self, input: &str, min_precedence: u8) -> Parsed<'_, Expr> {
        let input = skip(input);
        let inner = Self { depth: self.depth + 1, ..self };
        if inner.depth > MAX_HEIGHT {
            return too_deep(input);
        }
        recurse(|| inner.chain(input, min_precedence))
    }

    /// Operands joined by operators that bind at least as tightly as `min_precedence`.
    fn chain(self, input: &str, min_precedence: u8) -> Parsed<'_, Expr> {
        let (mut rest, mut lhs) = self.unary(input)?;
        while let (after, Some(op)) = opt(binary_op).parse(rest)? {
            if op.precedence() < min_precedence {
                break;
            }
            let (after, operator) = with_modifiers(after, op)?;
            let (after, rhs) = self.expr(after, op.right_operand_precedence())?;
            let binary = Binary { op: operator.op, lhs, rhs, matching: operator.matching, fill: operator.fill };
            (rest, lhs) = self.node(input, after, ExprKind::Binary(binary))?;
        }
        Ok((rest, lhs))
    }

    fn unary(self, input: &str) -> Parsed<'_, Expr> {
        let Ok((rest, sign)) = alt((symbol("-"), symbol("+"))).parse(input) else { return self.modified_term(input) };
        let (rest, operand) = self.expr(rest, BinaryOp::POWER_PRECEDENCE)?;
        if sign == "+" && matches!(operand.value_type, ValueType::Scalar | ValueType::Vector) {
            return Ok((rest, operand));
        }
        if let ExprKind::Number(value) = operand.kind() {
            return self.node(input, rest, ExprKind::Number(-value));
        }
        // This includes `+` before a string or a range, which the type check then refuses.
        self.node(input, rest, ExprKind::Negate(operand))
    }

    fn modified_term(self, input: &str) -> Parsed<'_, Expr> {
        let (rest, kind) = self.term(input)?;
        let (mut rest, mut expr) = self.node(input, rest, kind)?;
        while let (after, Some(kind)) = modified(rest, &expr)? {
            (rest, expr) = self.node(input, after, kind)?;
        }
        Ok((rest, expr))
    }

    fn term(self, input: &str) -> Parsed<'_, ExprKind> {
        let Ok((rest, name)) = word(input) else { return self.term_without_name(input) };
        let opens_call = symbol("(")(rest).is_ok();
        if let Some(op) = AggregateOp::named(name)
            && (opens_call || alt((keyword("by"), keyword("without"))).parse(rest).is_ok())
        {
            self.aggregate(input, rest, op)
        } else if name.eq_ignore_ascii_case("inf") {
            Ok((rest, ExprKind::Number(f64::INFINITY)))
        } else if name.eq_ignore_ascii_case("nan") {
            Ok((rest, ExprKind::Number(f64::NAN)))
        } else if is_reserved(name) {
            Fault::expected(input, "an expression").fail()
        } else if opens_call {
            self.call(input, rest, name)
        } else {
            instant_selector(input)
        }
    }

    fn term_without_name(self, input: &str) -> Parsed<'_, ExprKind> {
        let parenthesized = (symbol("("), |rest| self.expr(rest, 0), expect("an operator or `)`", symbol(")")));
        let choices = alt((
            number.map(ExprKind::Number),
            string.map(ExprKind::String),
            parenthesized.map(|(_, inner, _)| ExprKind::Paren(inner)),
            preceded(peek(symbol("{")), instant_selector),
        ));
        expect("an expression", choices)(input)
    }

    fn call<'a>(self, input: &'a str, after_name: &'a str, name: &str) -> Parsed<'a, ExprKind> {
        let Some(function) = Function::named(name) else {
            let help = did_you_mean(name, Function::names().chain(AggregateOp::names()));
            return Fault::between(input, after_name, format!("unknown function `{name}`")).with_help(help).fail();
        };
        let (rest, arguments) = self.arguments(after_name)?;
        Ok((rest, ExprKind::Call(function, arguments)))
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
        let (rest, mut grouping) = by_or_without(after_name)?;
        let (mut rest, arguments) = self.arguments(rest)?;
        if grouping.is_none() {
            (rest, grouping) = by_or_without(rest)?;
        }
        let (parameter, expr) = match arguments.as_slice() {
            [expr] if !op.takes_parameter() => (None, expr.clone()),
            [parameter, expr] if op.takes_parameter() => (Some(parameter.clone()), expr.clone()),
            _ => {
                let wanted = counted(if op.takes_parameter() { 2 } else { 1 }, "argument");
                let message = format!("{} expects {wanted}, found {}", op.name(), arguments.len());
                return Fault::between(input, rest, message).fail();
            }
        };
        let grouping = grouping.unwrap_or(Grouping::By(Vec::new()));
        Ok((rest, ExprKind::Aggregate(Aggregate { op, grouping, parameter, expr })))
    }
}
