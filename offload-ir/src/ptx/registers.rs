//! Removes instructions whose results are unused, and copies between registers that can be one.

use super::instruction::{Instruction, Kind, Program, Register};
use rustc_hash::FxHashSet;
use std::ops::Range;

pub(super) fn remove_dead_code(program: &mut Program) {
    let mut reads = vec![0u32; program.registers.len()];
    program.code.iter().flat_map(Instruction::reads).for_each(|read| reads[read.0] += 1);
    let mut is_dead = vec![false; program.code.len()];
    for (at, instruction) in program.code.iter().enumerate().rev() {
        if matches!(instruction.kind, Kind::Move | Kind::Compute | Kind::Load(_))
            && instruction.targets.iter().all(|target| reads[target.0] == 0)
        {
            instruction.reads().for_each(|read| reads[read.0] -= 1);
            is_dead[at] = true;
        }
    }
    let mut is_dead = is_dead.into_iter();
    program.code.retain(|_| is_dead.next() == Some(false));
}

/// Merges the two registers of each copy, unless one is set while the other is still needed.
pub(super) fn coalesce(program: &mut Program) {
    let code = &program.code;
    let mut copies =
        Vec::from_iter((0..code.len()).filter_map(|at| Some((at, code[at].as_copy()?))));
    let mut is_copied = vec![false; program.registers.len()];
    copies.iter().flat_map(|(_, pair)| pair).for_each(|register| is_copied[register.0] = true);
    let blocks = Blocks::new(program);
    let mut conflicts = blocks.conflicts(code, &is_copied);

    // Where not all copies can go, those in the innermost loops should.
    let depths = blocks.loop_depths(code.len());
    copies.sort_by_key(|(at, _)| -depths[*at]);
    let mut merged_into = Vec::from_iter((0..program.registers.len()).map(Register));
    for (_, pair) in copies {
        let [mut kept, mut gone] = pair.map(|register| find(&merged_into, register));
        if conflicts[kept.0].len() < conflicts[gone.0].len() {
            (kept, gone) = (gone, kept);
        }
        if kept != gone && !conflicts[gone.0].iter().any(|it| find(&merged_into, *it) == kept) {
            merged_into[gone.0] = kept;
            let inherited = std::mem::take(&mut conflicts[gone.0]);
            conflicts[kept.0].extend(inherited);
        }
    }
    program.code.retain_mut(|instruction| {
        instruction.registers_mut().for_each(|it| *it = find(&merged_into, *it));
        instruction.as_copy().is_none_or(|[to, from]| to != from)
    });
}

fn find(merged_into: &[Register], mut register: Register) -> Register {
    while merged_into[register.0] != register {
        register = merged_into[register.0];
    }
    register
}

/// The runs of instructions that are entered only at the top and left only at the bottom.
struct Blocks {
    ranges: Vec<Range<usize>>,
    /// By block: those that can run just before it.
    predecessors: Vec<Vec<usize>>,
}

impl Blocks {
    fn new(Program { code, labels, .. }: &Program) -> Self {
        let (mut ranges, mut block_of_label) = (Vec::<Range<usize>>::new(), vec![0; *labels]);
        for (at, instruction) in code.iter().enumerate() {
            match ranges.last_mut() {
                Some(range) if !instruction.is_label() && !code[at - 1].is_jump() => range.end += 1,
                _ => ranges.push(at..at + 1),
            }
            if let Kind::Label(label) = instruction.kind {
                block_of_label[label] = ranges.len() - 1;
            }
        }
        let mut predecessors = vec![Vec::new(); ranges.len()];
        for (block, range) in ranges.iter().enumerate() {
            let last = &code[range.end - 1];
            if let Kind::Branch(label) = last.kind {
                predecessors[block_of_label[label]].push(block);
            }
            if last.falls_through() {
                predecessors[block + 1].push(block);
            }
        }
        Self { ranges, predecessors }
    }

    /// By instruction: how many backward branches span it.
    fn loop_depths(&self, instructions: usize) -> Vec<i32> {
        let mut depths = vec![0; instructions + 1];
        for (block, predecessors) in self.predecessors.iter().enumerate() {
            for &later in predecessors.iter().filter(|it| **it >= block) {
                depths[self.ranges[block].start] += 1;
                depths[self.ranges[later].end] -= 1;
            }
        }
        for at in 1..depths.len() {
            depths[at] += depths[at - 1];
        }
        depths
    }

    /// By block: the tracked registers that may be read after it before they are set.
    fn live_at_ends(&self, code: &[Instruction], is_tracked: &[bool]) -> Vec<FxHashSet<Register>> {
        let (mut set_in, mut needed) = (FxHashSet::default(), Vec::new());
        for (block, range) in self.ranges.iter().enumerate() {
            for instruction in &code[range.clone()] {
                let reads = instruction.reads().filter(|it| is_tracked[it.0]);
                needed.extend(reads.map(|it| (block, it)).filter(|it| !set_in.contains(it)));
                let targets = instruction.targets.iter().filter(|it| is_tracked[it.0]);
                set_in.extend(targets.map(|it| (block, *it)));
            }
        }
        let mut live = vec![FxHashSet::default(); self.ranges.len()];
        while let Some((block, register)) = needed.pop() {
            for &before in &self.predecessors[block] {
                if live[before].insert(register) && !set_in.contains(&(before, register)) {
                    needed.push((before, register));
                }
            }
        }
        live
    }

    /// By tracked register: those that hold something else at the same time.
    fn conflicts(&self, code: &[Instruction], is_tracked: &[bool]) -> Vec<Vec<Register>> {
        let mut conflicts = vec![Vec::new(); is_tracked.len()];
        for (range, mut live) in self.ranges.iter().zip(self.live_at_ends(code, is_tracked)) {
            for instruction in code[range.clone()].iter().rev() {
                let source = instruction.as_copy().map(|[_, source]| source);
                let targets = instruction.targets.iter().copied().filter(|it| is_tracked[it.0]);
                live.extend(targets.clone());
                for target in targets {
                    live.remove(&target);
                    for &other in live.iter().filter(|other| Some(**other) != source) {
                        conflicts[target.0].push(other);
                        conflicts[other.0].push(target);
                    }
                }
                live.extend(instruction.reads().filter(|it| is_tracked[it.0]));
            }
        }
        conflicts
    }
}
