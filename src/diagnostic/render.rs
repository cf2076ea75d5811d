//! Diagnostics in the style of rustc, with colour codes that the output stream strips when it is no terminal.

use std::borrow::Cow;

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};

use super::{Diagnostic, Level, Location};

pub fn render(diagnostic: &Diagnostic) -> String {
    use annotate_snippets::Level as Style;
    let style = match diagnostic.level {
        Level::Error => Style::ERROR,
        Level::Warning => Style::WARNING,
        Level::Note => Style::NOTE,
    };
    let mut title = style.primary_title(printable(&diagnostic.message));
    if let Some(code) = diagnostic.code {
        title = title.id(code);
    }
    let footers = [(Style::NOTE, &diagnostic.why), (Style::HELP, &diagnostic.help)];
    let footers = footers.into_iter().filter_map(|(style, text)| Some(style.message(printable_lines(text.as_ref()?))));
    let group = Group::with_title(title).elements(diagnostic.location.as_ref().map(snippet)).elements(footers);
    Renderer::styled().render(&[group])
}

fn snippet(location: &Location) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    let Location { source, span } = location;
    let on_boundary = |offset: usize| (0..=offset).rfind(|at| source.text.is_char_boundary(*at)).unwrap_or(0);
    let (start, end) = (on_boundary(span.start), on_boundary(span.end.max(span.start)));
    let (number, first) = source.line_at(start);
    let (_, last) = source.line_at(end.saturating_sub(1).max(start));
    let quoted = source.text[first.start..last.end].trim_end_matches('\r');
    let within = |offset: usize| (offset - first.start).min(quoted.len());
    Snippet::source(quoted)
        .line_start(number)
        .path(printable(&source.name))
        .annotation(AnnotationKind::Primary.span(within(start)..within(end)))
}

/// Users' text with control characters spelled out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
