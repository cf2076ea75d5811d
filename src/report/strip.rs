//! An instance's states over time, on one line. The glyphs differ in shape, so colour is never needed.

use super::style::{self, paint};
use crate::alert::State;
use crate::time::{Duration, Grid, Timestamp};

const MAX_CELLS: usize = 72;

fn glyph(state: State) -> &'static str {
    match state {
        State::Inactive => "·",
        State::Unknown => "?",
        State::Pending => "▄",
        State::Firing => "█",
        State::Held => "▒",
    }
}

fn gravity(state: State) -> u8 {
    match state {
        State::Inactive => 0,
        State::Unknown => 1,
        State::Pending => 2,
        State::Held => 3,
        State::Firing => 4,
    }
}

pub fn legend() -> String {
    State::ALL.map(|state| format!("{} {}", paint(style::of_state(state), glyph(state)), state.word())).join("  ")
}

/// The start of each cell of a strip from `from` through `to`. A cell is a whole number of steps.
pub fn cells(from: Timestamp, to: Timestamp, step: Duration) -> Grid {
    let steps = Grid::spanning(from, to, step).len;
    Grid::spanning(from, to, step.times(steps.div_ceil(MAX_CELLS).max(1)))
}

/// `changes` are the times from which each state holds. A cell shows the gravest state in it, so that no page is lost.
pub fn gravest(cells: Grid, changes: &[(Timestamp, State)]) -> Vec<Option<State>> {
    let gravest = |start: Timestamp| {
        let current = changes.partition_point(|(time, _)| *time <= start).saturating_sub(1);
        let within = changes[current..].iter().take_while(|(time, _)| *time < start + cells.step);
        within.map(|(_, state)| *state).max_by_key(|state| gravity(*state))
    };
    cells.times().map(gravest).collect()
}

pub fn draw(cells: Grid, changes: &[(Timestamp, State)]) -> String {
    let mut strip = String::new();
    for run in gravest(cells, changes).chunk_by(|a, b| a == b) {
        match run[0] {
            Some(state) => strip += &paint(style::of_state(state), glyph(state).repeat(run.len())),
            None => strip += &" ".repeat(run.len()),
        }
    }
    strip
}
