//! Diagnostics in the style of rustc, with colour codes that the output stream strips when it is no terminal.

use std::borrow::Cow;

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};

use crate::base::characters::is_unprintable;
use crate::base::diagnostic::{Diagnostic, Level, Location};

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
    let mut group = Group::with_title(title);
    match &diagnostic.location {
        Some(location) if location.source.has_secrets => {
            let (line, column) = location.position();
            group = group.element(Origin::path(printable(&location.source.name)).line(line).char_column(column));
        }
        Some(location) => group = group.element(snippet(location)),
        None => {}
    }
    if let Some(why) = &diagnostic.why {
        group = group.element(Style::NOTE.message(printable_lines(why)));
    }
    if let Some(help) = &diagnostic.help {
        group = group.element(Style::HELP.message(printable_lines(help)));
    }
    Renderer::styled().render(&[group])
}

fn snippet(location: &Location) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    let Location { source, span } = location;
    let on_boundary = |offset: usize| (0..=offset).rfind(|at| source.text.is_char_boundary(*at)).unwrap_or(0);
    let start = on_boundary(span.start);
    let end = on_boundary(span.end.max(span.start));
    let first = source.line_at(start);
    let last = source.line_at(end.saturating_sub(1).max(start));
    let quoted = source.text[first.span.start..last.span.end].trim_end_matches('\r');
    // The renderer has its own signs for ASCII's control characters.
    let shown = |text| spelled_out(text, |c| !c.is_ascii() && is_unprintable(c));
    let within = |offset: usize| shown(&quoted[..(offset - first.span.start).min(quoted.len())]).len();
    Snippet::source(shown(quoted))
        .line_start(first.number)
        .path(printable(&source.name))
        .annotation(AnnotationKind::Primary.span(within(start)..within(end)))
}

/// Users' text with control and direction-changing characters spelled out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    spelled_out(text, is_unprintable)
}

/// `text` with an escape for each character that `is_hidden`.
pub fn spelled_out(text: &str, is_hidden: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut spelled = String::new();
    for c in text.chars() {
        if is_hidden(c) {
            spelled.extend(c.escape_default());
        } else {
            spelled.push(c);
        }
    }
    spelled.into()
}

fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
