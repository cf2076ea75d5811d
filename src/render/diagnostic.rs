//! Diagnostics in the style of rustc, with colour codes that the output stream strips when it is no terminal.

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};

use crate::base::characters::{is_unprintable, printable, spelled_out};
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
        Some(location) if !location.may_be_quoted() => {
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

fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

pub fn level_name(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    }
}

/// Where a location starts, and the place just after it. Its fields are those of SARIF's `region`.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Region {
    pub start_line: usize,
    pub start_column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Region {
    pub fn of(location: &Location) -> Self {
        let (start_line, start_column) = location.position();
        let (end_line, end_column) = location.source.position(location.span.end.max(location.span.start));
        Self { start_line, start_column, end_line, end_column }
    }
}

/// The message, why it matters and the fix, a line each.
pub fn full_message(diagnostic: &Diagnostic) -> String {
    let mut text = diagnostic.message.clone();
    if let Some(why) = &diagnostic.why {
        text += &format!("\nnote: {why}");
    }
    if let Some(help) = &diagnostic.help {
        text += &format!("\nhelp: {help}");
    }
    text
}
