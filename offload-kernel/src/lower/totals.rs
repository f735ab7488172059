//! Reductions over a whole launch. Each block leaves its part in the reduction buffer, and the block
//! that ends last combines them all, in the order of the blocks.

use super::operand::{Number, Operand, Place, U32};
use super::state::{Flow, Lowering};
use crate::interface::{Combination, DEFAULT_THREADS, Grid};
use crate::syntax::Operator;
use crate::value::Scalar;
use offload_ir::{self as ir, Access, Address, Atomic, Binary, Space, Type, Value};
use std::mem::offset_of;

/// One of a kernel's totals.
pub(super) struct Total {
    pub(super) how: Combination,
    pub(super) scalar: Scalar,
    /// The variable that gathers this thread's part.
    pub(super) own: Place,
    pub(super) result: Place,
}

impl Lowering {
    pub(super) fn identity(&mut self, how: Combination, scalar: Scalar) -> Operand {
        let [least, greatest] = scalar.extremes();
        let bits = match how {
            Combination::Sum => 0,
            Combination::Min => greatest,
            Combination::Max => least,
        };
        self.constant(scalar, bits).into()
    }

    pub(super) fn combine(&mut self, how: Combination, a: &Operand, b: &Operand) -> Flow {
        let (a, b) = (self.as_number(a)?, self.as_number(b)?);
        Ok(Operand::Number(match how {
            Combination::Sum => self.operator(Operator::Add, a, b)?,
            Combination::Min => self.extreme(Binary::Min, a, b)?,
            Combination::Max => self.extreme(Binary::Max, a, b)?,
        }))
    }

    pub(super) fn include(&mut self, how: Combination, own: &Place, operands: &[Number]) -> Flow {
        let &[value] = operands else { return self.unsupported() };
        let so_far = self.read(own)?;
        let combined = self.combine(how, &so_far, &value.into())?;
        self.write(own, &combined).map(|()| Operand::unit())
    }

    /// Makes each thread's part that of its whole block.
    pub(super) fn combine_threads(&mut self, total: &Total) -> Flow<()> {
        let (own, thread, threads) =
            (self.read(&total.own)?, self.thread(), self.code.kernel().threads);
        let lanes = self.block_line(&own, threads);
        self.step(|this| this.write_cell(&lanes, thread, &own))?;
        let all =
            self.combine_lanes(&lanes, threads, &|this, a, b| this.combine(total.how, &a, &b))?;
        self.write(&total.own, &all)
    }

    /// Combines the blocks' parts, which all threads of a block hold alike.
    pub(super) fn combine_blocks(&mut self, totals: &[Total]) -> Flow<()> {
        let buffer = self.buffer(offset_of!(Grid, reduction), true, Grid::PARTIALS as usize);
        let blocks = self.launch[0];
        // Parts travel as atomic words of 32 bits, which every device has and no cache hides.
        // They are the bytes that the CPU writes, so that a recording from there replays exactly.
        let word = |this: &mut Self, block: Value, total: usize, word: usize| {
            let offset = Grid::PARTIALS + total as u64 * Grid::PARTIAL_BYTES + 4 * word as u64;
            let scale = (totals.len() as u64 * Grid::PARTIAL_BYTES) as u32;
            this.code.address(Address { index: block, scale, offset: offset as i32, ..buffer })
        };
        let like = self.constant(U32, 0).into();
        let ended_before = self.allocate(&like, Space::Block);
        self.in_first_thread(|this| {
            let block = this.code.block();
            let block = this.widen_index(block);
            let has_work = this.code.binary(Binary::Less, block, blocks);
            this.when(has_work, |this| {
                for (number, total) in totals.iter().enumerate() {
                    let part = this.read(&total.own).and_then(|it| this.as_number(&it))?;
                    let bits = this.reinterpret(part, total.scalar.unsigned());
                    for (position, bits) in this.words(bits).into_iter().rev().enumerate() {
                        let slot = word(this, block, number, position);
                        this.code.store(slot, bits, Access::Atomic);
                    }
                }
                Ok(())
            })?;
            let one = this.code.constant(Type::I32, 1);
            this.code.fence();
            let count = this.code.atomic(Atomic::Add, ir::Place::Buffer(buffer), one);
            this.code.fence();
            this.write(&ended_before, &U32.with(count).into())
        })?;

        let ended_before = self.read(&ended_before).and_then(|it| self.as_number(&it))?;
        let ended = self.code.with_constant(Binary::Add, ended_before.value, 1);
        let all = self.low_half(blocks);
        let is_last = self.code.binary(Binary::LessOrEqual, all, ended);
        self.when(is_last, |this| {
            totals.iter().enumerate().try_for_each(
                |(number, &Total { how, scalar, ref result, .. })| {
                    let part = |this: &mut Self, block| {
                        let mut load = |position| {
                            let slot = word(this, block, number, position);
                            this.code.load(Type::I32, slot, Access::Atomic)
                        };
                        let bits = match (load(0), scalar.bits()) {
                            (low, 64) => {
                                let high = load(1);
                                this.join_words(high, low)
                            }
                            (only, _) => only,
                        };
                        Ok(this.reinterpret(scalar.unsigned().with(bits), scalar).into())
                    };
                    let (identity, lanes) = (this.identity(how, scalar), DEFAULT_THREADS as u32);
                    let combine = |this: &mut Self, a, b| this.combine(how, &a, &b);
                    let all = this.reduce(lanes, blocks, &identity, &part, &combine)?;
                    this.write(result, &all)
                },
            )
        })
    }
}
