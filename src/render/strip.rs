//! An instance's states over time, on one line. The glyphs differ in shape, so colour is never needed.

use anstyle::Style;

use super::style::{self, paint};
use crate::base::time::{Duration, Grid, Timestamp};
use crate::run::alert::State;

const MAX_CELLS: usize = 72;
/// For `inactive` while data was missing.
const GAP_GLYPH: &str = "░";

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

pub fn gap_legend() -> String {
    format!("{} inactive, but data was missing", paint(style::of_state(State::Unknown), GAP_GLYPH))
}

/// The start of each cell of a strip from `from` through `to`. A cell is a whole number of steps.
pub fn cells(from: Timestamp, to: Timestamp, step: Duration) -> Grid {
    cells_within(MAX_CELLS, from, to, step)
}

pub fn cells_within(columns: usize, from: Timestamp, to: Timestamp, step: Duration) -> Grid {
    let steps = Grid::spanning(from, to, step).len;
    Grid::spanning(from, to, step.times(steps.div_ceil(columns).max(1)))
}

/// `changes` are the times from which each state holds. A cell shows the gravest state in it, so that no firing is lost.
fn gravest(cells: Grid, changes: &[(Timestamp, State)]) -> Vec<Option<State>> {
    let gravest = |start: Timestamp| {
        let current = changes.partition_point(|(time, _)| *time <= start).saturating_sub(1);
        let within = changes[current..].iter().take_while(|(time, _)| *time < start + cells.step);
        within.map(|(_, state)| *state).max_by_key(|state| gravity(*state))
    };
    cells.times().map(gravest).collect()
}

pub fn draw(cells: Grid, changes: &[(Timestamp, State)]) -> String {
    draw_with_gaps(cells, changes, &|_| false)
}

/// `has_gap` is asked of the start of a cell.
pub fn draw_with_gaps(cells: Grid, changes: &[(Timestamp, State)], has_gap: &dyn Fn(Timestamp) -> bool) -> String {
    let mut shown = Vec::new();
    for (start, state) in cells.times().zip(gravest(cells, changes)) {
        shown.push(match state {
            Some(State::Inactive) if has_gap(start) => (style::of_state(State::Unknown), GAP_GLYPH),
            Some(state) => (style::of_state(state), glyph(state)),
            None => (Style::new(), " "),
        });
    }
    shown.chunk_by(|a, b| a == b).map(|run| paint(run[0].0, run[0].1.repeat(run.len()))).collect()
}
