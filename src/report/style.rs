use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::alert::State;
use crate::diagnostic::render::printable;
use crate::time::Timestamp;
use crate::verdict::Verdict;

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

/// Writes times with no more of the date and no more digits than a report needs.
#[derive(Clone, Copy)]
pub struct TimeFormat {
    has_date: bool,
    has_seconds: bool,
}

impl TimeFormat {
    pub fn new(from: Timestamp, to: Timestamp, mut shown: impl Iterator<Item = Timestamp>) -> Self {
        let day = |time: Timestamp| time.0.div_euclid(86_400_000);
        Self { has_date: day(from) != day(to), has_seconds: shown.any(|time| time.0 % 60_000 != 0) }
    }

    pub fn with_date(self) -> Self {
        Self { has_date: true, ..self }
    }

    pub fn show(self, time: Timestamp) -> String {
        let Some(utc) = time.to_utc() else { return time.to_string() };
        let date = if self.has_date { "%Y-%m-%d " } else { "" };
        let clock = if self.has_seconds { "%H:%M:%S" } else { "%H:%M" };
        format!("{}{}", utc.format(date), utc.format(clock))
    }
}
