//! Builds the tree from the events of a libyaml port. Prometheus's parser is one too, so both accept the same files.

use std::sync::Arc;

use libyaml_safer::{Event, EventData, MappingStyle, Mark, Parser, ScalarStyle, SequenceStyle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::embedding::Embedding;
use super::node::{Kind, Layout, Node, Style};
use crate::base::diagnostic::{Diagnostic, Location, Source, Span, TextError};

const MAX_DEPTH: usize = 100;
/// How many nodes and bytes of text the aliases of one file may stand for.
const MAX_ALIASED_SIZE: usize = 50_000_000;
const NODE_SIZE: usize = 20;

#[derive(Default)]
pub(super) struct Stream {
    pub documents: Vec<Node>,
    /// Where each document's `---` is, or else its first token.
    pub starts: Vec<usize>,
    /// Every use of an anchor, those after `<<` too.
    pub aliases: Vec<Node>,
}

/// The documents of a stream.
pub fn parse(source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
    match stream(&source.text) {
        Ok(stream) => Ok(stream.documents),
        Err(error) => Err(error.located(|span| Location { source: source.clone(), span })),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Merges {
    Applied,
    Kept,
}

/// Parses, but leaves each `<<` as a key, for a program that merges in a way of its own.
pub fn parse_unmerged(source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
    parse(source)?;
    let stream = build(&source.text, None, Merges::Kept);
    stream
        .map(|stream| stream.documents)
        .map_err(|error| error.located(|span| Location { source: source.clone(), span }))
}

/// The documents inside a scalar. Their spans, and that of an error, are in the file that has the scalar.
pub fn parse_embedded(embedding: &Embedding) -> Result<Vec<Node>, Diagnostic> {
    let locate = |span| Location { source: embedding.location.source.clone(), span };
    refuse_tag_before_comma(&embedding.text).map_err(|error| error.located(|span| locate(embedding.in_file(span))))?;
    match build(&embedding.text, Some(embedding), Merges::Applied) {
        Ok(stream) => Ok(stream.documents),
        Err(error) => Err(error.located(locate)),
    }
}

/// The same, but each `<<` is left as a key.
pub fn parse_embedded_unmerged(embedding: &Embedding) -> Result<Vec<Node>, Diagnostic> {
    parse_embedded(embedding)?;
    let stream = build(&embedding.text, Some(embedding), Merges::Kept);
    let locate = |span| Location { source: embedding.location.source.clone(), span };
    stream.map(|stream| stream.documents).map_err(|error| error.located(locate))
}

pub(super) fn stream(text: &str) -> Result<Stream, TextError> {
    refuse_tag_before_comma(text)?;
    build(text, None, Merges::Applied)
}

fn build(text: &str, embedding: Option<&Embedding>, merges: Merges) -> Result<Stream, TextError> {
    // The scanner needs a line break before the end of its input.
    let terminated = format!("{text}\n");
    let mut parser = Parser::new();
    parser.set_input(terminated.as_bytes());
    TreeBuilder {
        parser,
        text,
        embedding,
        merges,
        anchors: FxHashMap::default(),
        aliased_size: 0,
        stream: Stream::default(),
    }
    .documents()
}

/// The scanner panics at `[!tag,`. `@` is like `!` inside text but can start no token, so a trial with it finds the place.
fn refuse_tag_before_comma(text: &str) -> Result<(), TextError> {
    let mut suspects = Vec::new();
    for (comma, _) in text.match_indices(',') {
        let start = longest_tag_start(&text[..comma]);
        suspects.extend((start..comma).filter(|at| text.as_bytes()[*at] == b'!'));
    }
    if suspects.is_empty() {
        return Ok(());
    }
    let mut trial = text.to_owned();
    for &at in &suspects {
        trial.replace_range(at..at + 1, "@");
    }
    match build(&trial, None, Merges::Applied) {
        Err(error) if suspects.contains(&error.span.start) => Err(TextError::new(
            error.span,
            "invalid YAML: a tag without a value; text that starts with `!` needs quotes",
        )),
        _ => Ok(()),
    }
}

/// The earliest place at which a tag that runs to the end of `text` could start.
fn longest_tag_start(text: &str) -> usize {
    let is_in_tag = |c: char| c.is_ascii_alphanumeric() || "_-;/?:@&=+$.%!~*'()".contains(c);
    match text.strip_suffix('>') {
        Some(uri) => uri.trim_end_matches(|c| is_in_tag(c) || ",[]".contains(c)).len().saturating_sub("!<".len()),
        None => text.trim_end_matches(is_in_tag).len(),
    }
}

struct TreeBuilder<'a> {
    parser: Parser<&'a [u8]>,
    text: &'a str,
    embedding: Option<&'a Embedding>,
    merges: Merges,
    anchors: FxHashMap<String, Measured>,
    aliased_size: usize,
    stream: Stream,
}

/// A node, and how large it is with its aliases written out.
#[derive(Clone)]
struct Measured {
    node: Node,
    size: usize,
    height: usize,
}

impl TreeBuilder<'_> {
    fn documents(mut self) -> Result<Stream, TextError> {
        if let Some((at, c)) = self.text.char_indices().find(|(_, c)| c.is_control() && !"\t\n\r\u{85}".contains(*c)) {
            return Err(TextError::new(
                self.in_file(Span::new(at, at + c.len_utf8())),
                "invalid YAML: a control character",
            ));
        }
        loop {
            let event = self.event()?;
            match event.data {
                EventData::StreamEnd => return Ok(self.stream),
                EventData::DocumentStart { .. } => {
                    let start = self.span_of(&event).start;
                    let first = self.event()?;
                    let node = self.node(first, 0)?.node;
                    self.stream.starts.push(start);
                    self.stream.documents.push(node);
                }
                _ => {}
            }
        }
    }

    fn event(&mut self) -> Result<Event, TextError> {
        self.parser.parse().map_err(|error| {
            let at = error.problem_mark().map_or(0, |mark| mark.index as usize).min(self.text.trim_end().len());
            let context = error.context().zip(error.context_mark());
            let help = match self.text.get(at..).unwrap_or("") {
                rest if rest.starts_with('\t') => Some("indent with spaces, not tabs".to_owned()),
                rest if rest.starts_with("```") => Some("remove the Markdown fence around the YAML".to_owned()),
                _ => context.map(|(context, mark)| format!("{context} that starts on line {}", self.line_of(mark))),
            };
            let span = self.in_file(Span::new(at, at + 1));
            TextError::new(span, format!("invalid YAML: {}", error.problem())).with_help(help)
        })
    }

    fn span_of(&self, event: &Event) -> Span {
        let start = (event.start_mark.index as usize).min(self.text.len());
        let end = (event.end_mark.index as usize).min(self.text.len());
        self.in_file(Span::new(start, start + self.text.get(start..end).map_or(0, |raw| raw.trim_end().len())))
    }

    fn in_file(&self, span: Span) -> Span {
        self.embedding.map_or(span, |embedding| embedding.in_file(span))
    }

    fn line_of(&self, mark: Mark) -> usize {
        let Some(embedding) = self.embedding else { return mark.line as usize + 1 };
        let at = mark.index as usize;
        embedding.location.source.line_at(embedding.in_file(Span::new(at, at + 1)).start).number
    }

    /// The node that starts with `event`.
    fn node(&mut self, event: Event, depth: usize) -> Result<Measured, TextError> {
        let span = self.span_of(&event);
        let (anchor, measured) = match event.data {
            EventData::Alias { anchor } => (None, self.alias(&anchor, span)?),
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                if event.end_mark.index as usize > self.text.len() {
                    self.drop_added_line_break(&mut value);
                }
                let size = NODE_SIZE + value.len();
                let kind = Kind::Scalar(value.into(), scalar_style(style, tag.as_deref()));
                let node = Node { kind, span, site: span, layout: Layout::default() };
                (anchor, Measured { node, size, height: 1 })
            }
            EventData::SequenceStart { anchor, style, .. } => {
                let layout = Layout { is_flow: style == SequenceStyle::Flow, has_merges: false };
                (anchor, self.collection(span, layout, depth)?)
            }
            EventData::MappingStart { anchor, style, .. } => {
                let layout = Layout { is_flow: style == MappingStyle::Flow, has_merges: false };
                let keys_and_values = self.collection(span, layout, depth)?;
                (anchor, Measured { node: mapping(keys_and_values.node, self.merges)?, ..keys_and_values })
            }
            _ => return Err(TextError::new(span, "invalid YAML: expected a value")),
        };
        if measured.node.is_alias() && depth + measured.height > MAX_DEPTH {
            return Err(too_deep(span));
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, measured.clone());
        }
        Ok(measured)
    }

    /// A block scalar at the end of the text takes in the line break that was added for the scanner.
    fn drop_added_line_break(&self, value: &mut String) {
        let text_ends_in_break = self.text.trim_end_matches(' ').ends_with('\n');
        if value.ends_with("\n\n") || (value.ends_with('\n') && !text_ends_in_break) {
            value.pop();
        }
    }

    /// The nodes up to the end of a collection, as a sequence.
    fn collection(&mut self, mut span: Span, layout: Layout, depth: usize) -> Result<Measured, TextError> {
        if depth >= MAX_DEPTH {
            return Err(too_deep(span));
        }
        let mut site = span;
        let mut size = NODE_SIZE;
        let mut height = 1;
        let mut children = Vec::new();
        loop {
            let event = self.event()?;
            if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
                if layout.is_flow {
                    site.end = site.end.max(self.span_of(&event).end);
                }
                let node = Node { kind: Kind::Sequence(children.into()), span, site, layout };
                return Ok(Measured { node, size, height });
            }
            let child = self.node(event, depth + 1)?;
            size += child.size;
            height = height.max(child.height + 1);
            span.end = span.end.max(child.node.span.end);
            site.end = site.end.max(child.node.site.end);
            children.push(child.node);
        }
    }

    fn alias(&mut self, anchor: &str, span: Span) -> Result<Measured, TextError> {
        let Some(anchored) = self.anchors.get(anchor) else {
            return Err(TextError::new(span, format!("no anchor `&{anchor}` comes before this alias")));
        };
        self.aliased_size += anchored.size;
        if self.aliased_size > MAX_ALIASED_SIZE {
            let limit = MAX_ALIASED_SIZE / 1_000_000;
            return Err(TextError::new(span, format!("the file's aliases expand past the limit of {limit} MB")));
        }
        let mut alias = anchored.clone();
        alias.node.site = span;
        self.stream.aliases.push(alias.node.clone());
        Ok(alias)
    }
}

fn too_deep(span: Span) -> TextError {
    TextError::new(span, format!("the YAML is nested more than the limit of {MAX_DEPTH} deep"))
}

fn scalar_style(style: ScalarStyle, tag: Option<&str>) -> Style {
    match style {
        ScalarStyle::SingleQuoted => Style::SingleQuoted,
        ScalarStyle::DoubleQuoted => Style::DoubleQuoted,
        ScalarStyle::Literal | ScalarStyle::Folded => Style::Block,
        _ if tag.is_some_and(|tag| tag.ends_with(":str")) => Style::SingleQuoted,
        _ => Style::Plain,
    }
}

/// Pairs keys with values. A mapping's own keys win over merged ones, and earlier merges over later.
fn mapping(keys_and_values: Node, treatment: Merges) -> Result<Node, TextError> {
    let mut entries = Vec::with_capacity(keys_and_values.items().len() / 2);
    let mut merges = Vec::new();
    let mut children = keys_and_values.items().iter().cloned();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        if !key.is_merge_key() || treatment == Merges::Kept {
            entries.push((key, value));
        } else if let Kind::Sequence(items) = &value.kind {
            merges.extend_from_slice(items);
        } else {
            merges.push(value);
        }
    }
    let layout = Layout { has_merges: !merges.is_empty(), ..keys_and_values.layout };
    for merge in merges {
        if !merge.is_mapping() {
            return Err(TextError::new(merge.head(), "`<<` merges a mapping or a list of mappings"));
        }
        let taken: FxHashSet<_> = entries.iter().filter_map(|(key, _)| key.as_str().map(str::to_owned)).collect();
        let is_new = |(key, _): &&(Node, Node)| key.as_str().is_none_or(|name| !taken.contains(name));
        entries.extend(merge.entries().iter().filter(is_new).cloned());
    }
    Ok(Node { kind: Kind::Mapping(entries.into()), layout, ..keys_and_values })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::{Node, Source, parse};

    fn document(text: &str) -> Result<Node, String> {
        parse(&Arc::new(Source::new("f", text))).map(|mut all| all.remove(0)).map_err(|error| error.to_string())
    }

    fn value_of_a(text: &str) -> String {
        document(text).unwrap().get("a").unwrap().as_str().unwrap().to_owned()
    }

    #[test]
    fn scalars_keep_their_text() {
        assert_eq!(["a: 0x10", "a: 1.10", "a: yes"].map(value_of_a), ["0x10", "1.10", "yes"]);
    }

    #[test]
    fn a_block_at_the_end_of_a_file_gains_no_line_break() {
        let texts = ["a: |\n  x", "a: |\n  x\n", "a: |\n  x\n\n", "a: |+\n  x\n", "a: |+\n  x\n\n"];
        assert_eq!(texts.map(value_of_a), ["x", "x\n", "x\n", "x\n", "x\n\n"]);
    }

    #[test]
    fn a_tag_before_a_comma_is_refused_but_the_same_in_text_is_not() {
        for text in ["a: x!\nb: [!c, d]", "a: x!\nb: [!<c>, d]", "a: ' !x, '\nb: [!!c, d]"] {
            let error = document(text).unwrap_err();
            assert!(error.contains("f:2:5") && error.contains("a tag without a value"), "{error}");
        }
        assert_eq!(["a: b !c, d", "a: '[!c, d]'", "a: !!str b, c"].map(value_of_a), ["b !c, d", "[!c, d]", "b, c"]);
    }

    #[test]
    fn own_keys_win_over_merged_ones() {
        assert_eq!(value_of_a("x: &x {a: 1}\ny: &y {a: 2}\n<<: [*x, *y]"), "1");
        assert_eq!(value_of_a("x: &x {a: 1}\n<<: *x\na: 3"), "3");
    }

    #[test]
    fn an_alias_bomb_is_refused_by_name() {
        let levels: String =
            (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
        assert!(document(&format!("a0: &a0 x\n{levels}")).unwrap_err().contains("limit of 50 MB"));
        assert!(document(&"[".repeat(5000)).unwrap_err().contains("limit of 100 deep"));
    }
}
