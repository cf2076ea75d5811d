use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::base::characters::printable;
use crate::base::verdict::Verdict;
use crate::run::alert::State;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();

pub fn of_state(state: State) -> Style {
    match state {
        State::Inactive => GOOD,
        State::Unknown => AnsiColor::Cyan.on_default(),
        State::Pending => CAUTION,
        State::Firing => BAD,
        State::Held => AnsiColor::Magenta.on_default(),
    }
}

pub fn of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::True => BAD,
        Verdict::False => GOOD,
        Verdict::Unknown(_) => of_state(State::Unknown),
    }
}

/// `text` in a style, with its own control characters spelled out.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// Styled text without its colour codes.
pub fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// A title over indented lines, or nothing if there are none.
pub fn section(title: &str, lines: impl IntoIterator<Item = String>) -> Option<String> {
    let body: String = lines.into_iter().map(|line| format!("  {line}\n")).collect();
    if body.is_empty() { None } else { Some(format!("{}\n{body}", paint(BOLD, title))) }
}
