//! Runs a plan: a block of steps at a time, and several blocks at once.

use index_vec::IndexVec;
use rayon::prelude::*;

use super::plan::{Node, NodeId, Plan};
use crate::base::time::Grid;
use crate::model::series::Store;
use crate::run::eval::block::{Block, View};
use crate::run::eval::ops::operator::Context;

/// How many cells (series times steps) of one operator's input and output fit in a core's cache.
const CELLS_PER_OPERATOR: usize = 48 << 10;
/// Reading fewer steps of a series at a time costs more in cache misses than a small block saves.
const STEPS_PER_VISIT: usize = 1024;
/// The fewest steps that are worth a block, however short-lived the series are.
pub(super) const SHORTEST_BLOCK: usize = 64;
/// The most cells over all operators, which bounds a frame's memory.
const CELLS_PER_FRAME: usize = 16 << 20;
const CELLS_PER_WAVE: usize = 8 << 20;
/// Less work than this finishes before threads would have started.
const CELLS_WORTH_THREADS: usize = 200_000;

/// Every node's output for some steps.
pub struct Frame<'a> {
    pub steps: Grid,
    blocks: IndexVec<NodeId, Option<Block>>,
    /// The frame that this one is a slice of. Nodes that have no block here are read from the parent.
    parent: Option<Parent<'a>>,
}

#[derive(Clone, Copy)]
struct Parent<'a> {
    frame: &'a Frame<'a>,
    first_step: usize,
}

impl Frame<'_> {
    pub fn view(&self, node: NodeId) -> View<'_> {
        match (self.blocks.get(node).and_then(Option::as_ref), self.parent) {
            (Some(block), _) => block.view(),
            (None, Some(parent)) => parent.frame.view(node).slice(parent.first_step, self.steps.len),
            (None, None) => unreachable!("nodes that depend on a cycle are read only through `evaluate_cycle_nodes`"),
        }
    }

    fn cells(&self) -> usize {
        self.blocks.iter().flatten().map(Block::cells).sum()
    }

    /// A frame for `len` of this frame's steps, from `first` on.
    pub fn slice(&self, first: usize, len: usize) -> Frame<'_> {
        let parent = Some(Parent { frame: self, first_step: first });
        Frame { steps: self.steps.slice(first, len), blocks: IndexVec::new(), parent }
    }
}

impl Plan {
    /// About how many rows a frame has.
    fn rows(&self) -> usize {
        self.nodes.iter().map(|node| node.shape.len().min(self.breadth) + 1).sum::<usize>().max(1)
    }

    pub fn block_len(&self) -> usize {
        let fitting =
            (CELLS_PER_OPERATOR / self.breadth).max(STEPS_PER_VISIT).min(self.lifespan).clamp(SHORTEST_BLOCK, 2048);
        self.settings.block_len.unwrap_or(fitting.min(CELLS_PER_FRAME / self.rows()).max(8))
    }

    /// The frames of a timeline, in order. They are computed in waves that fit in memory together.
    pub fn frames<'p>(&'p self, timeline: &[Grid]) -> impl Iterator<Item = Frame<'static>> + use<'p> {
        let len = self.block_len();
        let blocks: Vec<_> = timeline.iter().flat_map(|grid| grid.chunks(len)).collect();
        // Asking for the number of threads starts them.
        let threads = if blocks.len() > 1 { rayon::current_num_threads() } else { 1 };
        // The first wave shows how large frames are, which the number of series does not always tell.
        let mut per_wave = threads;
        let mut done = 0;
        let waves = std::iter::from_fn(move || {
            let wave = &blocks[done..blocks.len().min(done + per_wave)];
            done += wave.len();
            let frames = self.evaluate_wave(wave);
            let cells = frames.iter().map(Frame::cells).max()?.max(len * self.rows());
            per_wave = (CELLS_PER_WAVE / cells).clamp(1, 64).next_multiple_of(threads);
            Some(frames)
        });
        waves.flatten()
    }

    pub fn evaluate_wave(&self, wave: &[Grid]) -> Vec<Frame<'static>> {
        let cells = wave.iter().map(|steps| steps.len).sum::<usize>() * self.rows();
        if wave.len() > 1 && (cells > CELLS_WORTH_THREADS || self.settings.block_len.is_some()) {
            wave.par_iter().map(|steps| self.evaluate(*steps)).collect()
        } else {
            wave.iter().map(|steps| self.evaluate(*steps)).collect()
        }
    }

    /// Evaluates every node that does not read its own cycle of rules.
    pub fn evaluate(&self, steps: Grid) -> Frame<'static> {
        let mut frame = Frame { steps, blocks: IndexVec::with_capacity(self.nodes.len()), parent: None };
        for (id, node) in self.nodes.iter_enumerated() {
            if node.depends_on_cycle {
                frame.blocks.push(None);
                continue;
            }
            if let Some(both) = self.evaluate_with_reader(id, steps) {
                frame.blocks.extend(both.map(Some));
            }
            // The node already has its block if `evaluate_with_reader` computed it as one of a pair.
            if id == frame.blocks.next_idx() {
                let block = self.evaluate_node(node, &frame, None);
                frame.blocks.push(Some(block));
            }
            for &input in &node.inputs {
                if self.nodes[input].last_reader == id
                    && !self.nodes[input].is_kept
                    && let Some(block) = &mut frame.blocks[input]
                {
                    block.release_values();
                }
            }
        }
        frame
    }

    /// Evaluates a leaf together with the next node, if that node is an aggregation and the only reader of the leaf's
    /// values.
    fn evaluate_with_reader(&self, id: NodeId, steps: Grid) -> Option<[Block; 2]> {
        let (leaf, reader) = (&self.nodes[id], self.nodes.get(id + 1)?);
        let is_only_reader = reader.inputs == [id] && leaf.last_reader == id + 1 && !leaf.is_kept;
        if !leaf.inputs.is_empty() || !is_only_reader || reader.depends_on_cycle {
            return None;
        }
        let groups = reader.operator.separable_groups()?;
        let context = Context { steps, clock: self.clock, growing: None };
        let mut rows = Block::new(steps.len, leaf.shape.idle);
        let mut aggregated = Block::new(steps.len, reader.shape.idle);
        let mut aggregate = |piece: View<'_>| {
            if piece.has_histograms() {
                aggregated.make_room_for_histograms();
            }
            reader.operator.evaluate(&context, &[piece], &mut aggregated);
        };
        leaf.operator.evaluate_by_groups(&context, groups, &mut rows, &mut aggregate);
        for (step, failure) in rows.view().failures() {
            aggregated.fail(step, failure.clone());
        }
        aggregated.annotations.include(&rows.annotations);
        aggregated.finish();
        Some([rows, aggregated])
    }

    /// Completes a slice of a frame with the nodes that read their own cycle of rules. Those nodes see what the store
    /// holds now.
    pub fn evaluate_cycle_nodes<'a>(&self, mut slice: Frame<'a>, store: &Store) -> Frame<'a> {
        slice.blocks.reserve(self.nodes.len());
        for node in &self.nodes {
            let block = if node.depends_on_cycle { Some(self.evaluate_node(node, &slice, Some(store))) } else { None };
            slice.blocks.push(block);
        }
        slice
    }

    fn evaluate_node(&self, node: &Node, frame: &Frame<'_>, growing: Option<&Store>) -> Block {
        let inputs: Vec<_> = node.inputs.iter().map(|input| frame.view(*input)).collect();
        let mut block = Block::new(frame.steps.len, node.shape.idle);
        for input in &inputs {
            for (step, failure) in input.failures() {
                block.fail(step, failure.clone());
            }
            block.annotations.include(input.annotations());
            if input.has_histograms() {
                block.make_room_for_histograms();
            }
        }
        node.operator.evaluate(&Context { steps: frame.steps, clock: self.clock, growing }, &inputs, &mut block);
        block.finish();
        block
    }
}
