//! Label matchers and label lists.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};
use nom::sequence::preceded;

use super::token::{Fault, Parsed, expect, finish, keyword, plain_label_name, skip, string, symbol, word};
use crate::base::diagnostic::TextError;
use crate::base::labels::{Labels, METRIC_NAME, MatchOp, Matcher};
use crate::syntax::promql::ast::{Grouping, Selector};

/// The items after an opening bracket, through `close`. A trailing comma is allowed.
fn items_until<'a, T>(
    mut input: &'a str,
    close: &'static str,
    item: impl Fn(&'a str) -> Parsed<'a, T>,
) -> Parsed<'a, Vec<T>> {
    let mut items = Vec::new();
    loop {
        if let Ok((rest, _)) = symbol(close)(input) {
            return Ok((rest, items));
        }
        let (rest, found) = item(input)?;
        items.push(found);
        input = match symbol(",")(rest) {
            Ok((rest, _)) => rest,
            Err(_) if symbol(close)(rest).is_ok() => rest,
            Err(_) => return Fault::expected(rest, &format!("`,` or `{close}`")).fail(),
        };
    }
}

fn label_name(input: &str) -> Parsed<'_, String> {
    expect("a label name", alt((string, plain_label_name.map(str::to_owned))))(input)
}

/// `(job, "a.b")`
pub fn label_list(input: &str) -> Parsed<'_, Vec<String>> {
    let (rest, _) = expect("`(` and a list of labels", symbol("("))(input)?;
    items_until(rest, ")", |input| match label_name(input)? {
        (rest, name) if name.is_empty() => Fault::between(input, rest, "a label name cannot be empty").fail(),
        found => Ok(found),
    })
}

/// A list of labels after one of two keywords: `by` and `without`, or `on` and `ignoring`.
pub fn grouping<'a>(keep: &'static str, drop: &'static str) -> impl Parser<&'a str, Output = Grouping, Error = Fault> {
    alt((
        preceded(keyword(keep), label_list).map(Grouping::By),
        preceded(keyword(drop), label_list).map(Grouping::Without),
    ))
}

fn matcher(input: &str) -> Parsed<'_, Matcher> {
    let (rest, name) = label_name(input)?;
    let operator = alt((
        value(MatchOp::Regex, symbol("=~")),
        value(MatchOp::NotRegex, symbol("!~")),
        value(MatchOp::NotEqual, symbol("!=")),
        value(MatchOp::Equal, symbol("=")),
    ));
    let (before_value, op) = match opt(operator).parse(rest)? {
        (rest, Some(op)) => (rest, op),
        (rest, None) if plain_label_name(input).is_err() => return Ok((rest, Matcher::equal(METRIC_NAME, &name))),
        (rest, None) => return Fault::expected(rest, "`=`, `!=`, `=~` or `!~`").fail(),
    };
    let (rest, text) = expect("a quoted label value", string)(before_value)?;
    match Matcher::new(name, op, text) {
        Ok(matcher) => Ok((rest, matcher)),
        Err(error) => Fault::between(before_value, rest, error.to_string()).fail(),
    }
}

/// A name, matchers in braces, or both.
fn matchers(input: &str) -> Parsed<'_, Vec<Matcher>> {
    let (rest, (name, brace)) = (opt(word), opt(symbol("{"))).parse(input)?;
    let (rest, mut matchers) = if brace.is_some() { items_until(rest, "}", matcher)? } else { (rest, Vec::new()) };
    if let Some(name) = name {
        if matchers.iter().any(|matcher| matcher.name == METRIC_NAME) {
            return Fault::between(input, rest, "the metric name is given twice").fail();
        }
        matchers.insert(0, Matcher::equal(METRIC_NAME, name));
    }
    Ok((rest, matchers))
}

pub fn selector(input: &str) -> Parsed<'_, Selector> {
    matchers.map(Selector).parse(input)
}

fn labels(input: &str) -> Parsed<'_, Labels> {
    let (rest, matchers) = matchers(input)?;
    if matchers.iter().any(|matcher| matcher.op != MatchOp::Equal) {
        return Fault::between(input, rest, "the labels of a series are set with `=`").fail();
    }
    Ok((rest, matchers.iter().map(|matcher| (&matcher.name, &matcher.value)).collect()))
}

/// Reads the series, such as `name{label="value"}`, that `text` starts with, and returns what follows it too.
pub fn parse_labels_prefix(text: &str) -> Result<(&str, Labels), TextError> {
    finish(text, labels(text))
}

pub fn parse_labels(text: &str) -> Result<Labels, TextError> {
    let (rest, labels) = parse_labels_prefix(text)?;
    if !skip(rest).is_empty() {
        return Err(Fault::expected(rest, "a series such as `name{label=\"value\"}`").in_text(text));
    }
    Ok(labels)
}
