//! Finds the spans of the parts of an expression that have no node of their own.

use super::ast::{Aggregate, Binary, Expr};
use crate::base::diagnostic::Span;

/// An expression's text with its comments blanked and its strings filled, so that what is left can be searched.
pub struct Spelling(Vec<u8>);

/// Items between brackets, with commas.
pub struct List {
    /// The whole list, including its brackets.
    pub whole: Span,
    pub items: Vec<Span>,
}

impl List {
    /// The span of an item, together with the comma that must be removed with it.
    pub fn with_comma(&self, place: usize) -> Span {
        match (place.checked_sub(1), self.items.get(place + 1)) {
            (_, Some(next)) => Span::new(self.items[place].start, next.start),
            (Some(previous), None) => Span::new(self.items[previous].end, self.items[place].end),
            (None, None) => Span::new(self.whole.start + 1, self.whole.end - 1),
        }
    }
}

impl Spelling {
    pub fn of(text: &str) -> Self {
        let mut bytes = text.as_bytes().to_vec();
        let mut at = 0;
        while at < bytes.len() {
            let (end, filler) = match bytes[at] {
                b'#' => (text[at..].find(['\n', '\r']).map_or(text.len(), |len| at + len), b' '),
                b'"' | b'\'' | b'`' => (end_of_string(&bytes, at), b'"'),
                other => (at + 1, other),
            };
            bytes[at..end].fill(filler);
            at = end;
        }
        Self(bytes)
    }

    /// The `5m` of a range selector or a subquery.
    pub fn window(&self, node: &Expr) -> Option<Span> {
        let start = node.span.start + self.0.get(node.span.range())?.iter().rposition(|byte| *byte == b'[')? + 1;
        let length = self.0[start..].iter().position(|byte| matches!(byte, b':' | b']'))?;
        Some(Span::new(start, start + length))
    }

    /// The ` offset 5m` of a node that has an offset, with the spaces before it. `None` unless it is a plain duration.
    pub fn offset(&self, node: &Expr) -> Option<Span> {
        const KEYWORD: &[u8] = b"offset";
        let text = self.0.get(node.span.range())?;
        let keyword = text.windows(KEYWORD.len()).rposition(|word| word.eq_ignore_ascii_case(KEYWORD))?;
        let rest = text[keyword + KEYWORD.len()..].trim_ascii_start();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'.').count();
        let start = node.span.start + text[..keyword].trim_ascii_end().len();
        rest.first()?.is_ascii_digit().then(|| Span::new(start, node.span.end - rest.len() + length))
    }

    /// The operator, without its modifiers.
    pub fn operator(&self, binary: &Binary) -> Option<Span> {
        let start = self.trimmed(Span::new(binary.lhs.span.end, binary.rhs.span.start))?.start;
        Some(Span::new(start, start + binary.op.symbol().len()))
    }

    /// What a selector has in braces.
    pub fn matchers(&self, selector: &Expr) -> Option<List> {
        let opening = self.0.get(selector.span.range())?.iter().position(|byte| *byte == b'{')?;
        self.list(selector.span.start + opening, b'}')
    }

    /// The labels after `by` or `without`.
    pub fn grouping(&self, node: &Expr, aggregate: &Aggregate) -> Option<List> {
        let first_argument = aggregate.parameter.as_ref().unwrap_or(&aggregate.expr);
        let openings = |span: Span| span.range().filter(|at| self.0.get(*at) == Some(&b'('));
        let before: Vec<_> = openings(Span::new(node.span.start, first_argument.span.start)).collect();
        let opening = match before[..] {
            [of_grouping, _of_arguments] => of_grouping,
            _ => openings(Span::new(aggregate.expr.span.end, node.span.end)).next()?,
        };
        self.list(opening, b')')
    }

    fn list(&self, opening: usize, closer: u8) -> Option<List> {
        let closing = opening + self.0[opening..].iter().position(|byte| *byte == closer)?;
        let mut items = Vec::new();
        let mut start = opening + 1;
        for item in self.0[opening + 1..closing].split(|byte| *byte == b',') {
            items.extend(self.trimmed(Span::new(start, start + item.len())));
            start += item.len() + 1;
        }
        Some(List { whole: Span::new(opening, closing + 1), items })
    }

    fn trimmed(&self, span: Span) -> Option<Span> {
        let bytes = self.0.get(span.range())?;
        let first = bytes.iter().position(|byte| !byte.is_ascii_whitespace())?;
        Some(Span::new(span.start + first, span.start + bytes.trim_ascii_end().len()))
    }
}

fn end_of_string(bytes: &[u8], opening: usize) -> usize {
    let quote = bytes[opening];
    let mut at = opening + 1;
    while at < bytes.len() && bytes[at] != quote {
        at += if bytes[at] == b'\\' && quote != b'`' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}
