//! Runs a plan: a block of steps at a time, and several blocks at once.

use rayon::prelude::*;

use super::block::{Block, View};
use super::ops::Context;
use super::{NodeId, Plan};
use crate::series::Store;
use crate::time::Grid;

/// Series times steps that keep one operator's input and output in a core's cache.
const CELLS_PER_OPERATOR: usize = 48 << 10;
/// Reading fewer steps of a series at a time costs more in cache misses than a small block saves.
const STEPS_PER_VISIT: usize = 1024;
/// Series times steps over all operators, which bounds a frame's memory.
const CELLS_PER_FRAME: usize = 16 << 20;
const CELLS_PER_WAVE: usize = 8 << 20;
/// Less work than this is done sooner than threads start.
const CELLS_WORTH_THREADS: usize = 200_000;

/// Every node's output for some steps.
pub struct Frame<'a> {
    pub steps: Grid,
    blocks: Vec<Option<Block>>,
    /// A frame of some of another's steps finds there the nodes that it lacks, from the given step on.
    parent: Option<(&'a Frame<'a>, usize)>,
}

impl Frame<'_> {
    pub fn view(&self, node: NodeId) -> View<'_> {
        match (&self.blocks[node.0], self.parent) {
            (Some(block), _) => block.view(),
            (None, Some((parent, first))) => parent.view(node).slice(first, self.steps.len),
            (None, None) => unreachable!("looped nodes are read only through `evaluate_looped`"),
        }
    }

    pub fn first_steps(&self, len: usize) -> Frame<'_> {
        let blocks = self.blocks.iter().map(|_| None).collect();
        Frame { steps: self.steps.slice(0, len), blocks, parent: Some((self, 0)) }
    }
}

impl Plan {
    /// About how many rows a frame has.
    fn rows(&self) -> usize {
        self.nodes.iter().map(|node| node.shape.len().min(self.breadth) + 1).sum::<usize>().max(1)
    }

    pub fn block_len(&self) -> usize {
        let fitting = (CELLS_PER_OPERATOR / self.breadth).max(STEPS_PER_VISIT).min(self.lifespan).clamp(64, 2048);
        self.settings.block_len.unwrap_or(fitting.min(CELLS_PER_FRAME / self.rows()).max(8))
    }

    /// The timeline in blocks, grouped into waves that are computed at once and fit in memory together.
    pub fn waves(&self, timeline: &[Grid]) -> Vec<Vec<Grid>> {
        let len = self.block_len();
        let blocks: Vec<_> = timeline.iter().flat_map(|grid| grid.chunks(len)).collect();
        let per_wave = match blocks.len() {
            0 | 1 => 1,
            _ => (CELLS_PER_WAVE / (len * self.rows())).clamp(1, 64).next_multiple_of(rayon::current_num_threads()),
        };
        blocks.chunks(per_wave).map(<[Grid]>::to_vec).collect()
    }

    pub fn evaluate_wave(&self, store: &Store, wave: &[Grid]) -> Vec<Frame<'static>> {
        let cells = wave.iter().map(|steps| steps.len).sum::<usize>() * self.rows();
        if wave.len() > 1 && (cells > CELLS_WORTH_THREADS || self.settings.block_len.is_some()) {
            wave.par_iter().map(|steps| self.evaluate(store, *steps)).collect()
        } else {
            wave.iter().map(|steps| self.evaluate(store, *steps)).collect()
        }
    }

    /// Evaluates every node that is not looped.
    pub fn evaluate(&self, store: &Store, steps: Grid) -> Frame<'static> {
        let mut readers = vec![0_usize; self.nodes.len()];
        self.nodes.iter().flat_map(|node| &node.inputs).for_each(|input| readers[input.0] += 1);
        let mut frame = Frame { steps, blocks: Vec::with_capacity(self.nodes.len()), parent: None };
        for (index, node) in self.nodes.iter().enumerate() {
            let block = (!node.is_looped).then(|| self.evaluate_node(index, store, &frame));
            frame.blocks.push(block);
            for input in node.inputs.iter().filter(|_| !node.is_looped) {
                readers[input.0] -= 1;
                if readers[input.0] == 0 && !self.nodes[input.0].is_kept {
                    frame.blocks[input.0].iter_mut().for_each(Block::release_values);
                }
            }
        }
        frame
    }

    /// Completes some steps of `parent` with the looped nodes, which see what the store holds now.
    pub fn evaluate_looped<'a>(&self, store: &Store, parent: &'a Frame<'a>, first: usize, len: usize) -> Frame<'a> {
        let mut frame = Frame {
            steps: parent.steps.slice(first, len),
            blocks: Vec::with_capacity(self.nodes.len()),
            parent: Some((parent, first)),
        };
        for (index, node) in self.nodes.iter().enumerate() {
            let block = node.is_looped.then(|| self.evaluate_node(index, store, &frame));
            frame.blocks.push(block);
        }
        frame
    }

    fn evaluate_node(&self, index: usize, store: &Store, frame: &Frame<'_>) -> Block {
        let node = &self.nodes[index];
        let inputs: Vec<_> = node.inputs.iter().map(|input| frame.view(*input)).collect();
        let mut block = Block::new(frame.steps.len, node.shape.idle);
        inputs.iter().flat_map(|input| input.failures()).for_each(|(step, failure)| block.fail(step, failure.clone()));
        node.operator.evaluate(&Context { store, steps: frame.steps, clock: self.clock }, &inputs, &mut block);
        block.finish();
        block
    }
}
