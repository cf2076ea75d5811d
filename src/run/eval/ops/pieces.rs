//! Cuts the live series of a wide selector into pieces of whole groups. Each piece is aggregated while its values are
//! still in a core's cache, which the values of all the series would not fit.

use rustc_hash::FxHashSet;

use crate::run::eval::selection::LiveSeries;
use crate::run::eval::shape::Groups;
use crate::run::eval::window::Windows;

/// The size of a piece, in series times steps.
const CELLS_PER_PIECE: usize = 16 << 10;
/// A block with fewer cells than this stays in the cache as it is.
const CELLS_WORTH_CUTTING: usize = 4 * CELLS_PER_PIECE;
const SERIES_SAMPLED: usize = 32;

/// Returns `None` if evaluating all the series together is faster.
pub fn cut<'a>(
    live: &[LiveSeries<'a>],
    groups: &Groups,
    windows: &Windows,
    width: usize,
) -> Option<Vec<Vec<LiveSeries<'a>>>> {
    if live.len() * width < CELLS_WORTH_CUTTING {
        return None;
    }
    let mut by_group = live.to_vec();
    by_group.sort_by_key(|it| groups.group_of[it.id]);
    let mut pieces: Vec<Vec<_>> = Vec::new();
    for group in by_group.chunk_by(|a, b| groups.group_of[a.id] == groups.group_of[b.id]) {
        match pieces.last_mut() {
            Some(piece) if piece.len() * width < CELLS_PER_PIECE => piece.extend_from_slice(group),
            Some(_) | None => pieces.push(group.to_vec()),
        }
    }
    // A series that lies wholly inside the windows needs no search. Under churn, a long window holds mostly such.
    let some = live.iter().step_by(live.len().div_ceil(SERIES_SAMPLED));
    if 4 * some.clone().filter(|it| windows.all_hold_whole(&it.series.samples)).count() > 3 * some.count() {
        return Some(pieces);
    }
    // Series with the same timestamps share the search for their windows, if they come one after another.
    let mut timelines = FxHashSet::default();
    let mut searches = 0;
    let mut latest = None;
    for piece in &mut pieces {
        piece.sort_by_key(|it| it.series.samples.times.identity());
        for identity in piece.iter().map(|it| it.series.samples.times.identity()) {
            if latest.replace(identity) != Some(identity) {
                timelines.insert(identity);
                searches += 1;
            }
        }
    }
    (pieces.len() > 1 && searches <= 2 * timelines.len()).then_some(pieces)
}
