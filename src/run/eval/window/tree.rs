//! The summary of any long window, at a cost that does not depend on its length.
//!
//! A window is cut at fixed places in its series, and nothing is ever subtracted. So its summary has the same bits
//! whichever windows came before it, and a NaN or a huge sample leaves no trace once it is out.

use std::ops::Range;

use super::summary::Summary;

/// The number of samples in a leaf of the tree.
const CHUNK: usize = 64;
/// A window with fewer samples than this is faster to compute from scratch.
pub const LONG_WINDOW: usize = 2 * CHUNK;

/// The summaries of a series' whole chunks, of pairs of those, and so on up.
pub struct Tree<S> {
    levels: Vec<Vec<S>>,
}

impl<S: Summary> Tree<S> {
    /// `of_sample` gives the summary of the sample at an index.
    pub fn new(len: usize, of_sample: impl Fn(usize) -> S) -> Self {
        let of_chunk = |chunk: usize| (chunk * CHUNK..(chunk + 1) * CHUNK).map(&of_sample).fold(S::EMPTY, S::merge);
        let mut level: Vec<_> = (0..len / CHUNK).map(of_chunk).collect();
        let mut levels = Vec::new();
        while !level.is_empty() {
            let above = level.chunks_exact(2).map(|pair| pair[0].merge(pair[1])).collect();
            levels.push(std::mem::replace(&mut level, above));
        }
        Self { levels }
    }

    fn over(&self, mut nodes: Range<usize>) -> S {
        let mut earlier = S::EMPTY;
        let mut later = S::EMPTY;
        for level in &self.levels {
            if !nodes.is_empty() && nodes.start % 2 == 1 {
                earlier = earlier.merge(level[nodes.start]);
                nodes.start += 1;
            }
            if !nodes.is_empty() && nodes.end % 2 == 1 {
                nodes.end -= 1;
                later = level[nodes.end].merge(later);
            }
            nodes = nodes.start / 2..nodes.end / 2;
        }
        earlier.merge(later)
    }
}

/// Summarises windows in turn, keeping the parts that one shares with the next.
pub struct Cursor<'a, S, F> {
    of_sample: F,
    tree: &'a Tree<S>,
    /// The whole chunks of the latest window.
    chunks: Range<usize>,
    middle: S,
    /// At each index, the summary of that many samples just before the chunks.
    heads: Vec<S>,
    /// The summary of the samples after the chunks, up to `end`.
    tail: S,
    end: usize,
}

impl<'a, S: Summary, F: Fn(usize) -> S> Cursor<'a, S, F> {
    pub fn new(of_sample: F, tree: &'a Tree<S>) -> Self {
        Self { of_sample, tree, chunks: 0..0, middle: S::EMPTY, heads: vec![S::EMPTY], tail: S::EMPTY, end: 0 }
    }

    /// `window` must be long, and must not end before the one before it.
    #[inline]
    pub fn summary(&mut self, window: &Range<usize>) -> S {
        let chunks = window.start.div_ceil(CHUNK)..window.end / CHUNK;
        if chunks != self.chunks {
            self.move_to(chunks);
        }
        let edge = self.chunks.start * CHUNK;
        let head_len = edge - window.start;
        for len in self.heads.len()..=head_len {
            self.heads.push((self.of_sample)(edge - len).merge(self.heads[len - 1]));
        }
        for index in self.end..window.end {
            self.tail = self.tail.merge((self.of_sample)(index));
        }
        self.end = window.end;
        self.heads[head_len].merge(self.middle).merge(self.tail)
    }

    fn move_to(&mut self, chunks: Range<usize>) {
        if chunks.start != self.chunks.start {
            self.heads.truncate(1);
        }
        if chunks.end != self.chunks.end {
            self.tail = S::EMPTY;
            self.end = chunks.end * CHUNK;
        }
        self.middle = self.tree.over(chunks.clone());
        self.chunks = chunks;
    }
}
