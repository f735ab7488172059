//! A block's scan.
//!
//! Each thread scans a run of cells by itself. The runs' totals are scanned by doubling, and each
//! thread then combines its run with all that lies before it.

use super::operand::{Operand, View};
use super::state::{Flow, Lowering};
use super::steps::{Combine, Produce};
use offload_ir::{Binary, Space, Value};

impl Lowering {
    pub(super) fn scan(
        &mut self,
        target: &View,
        is_inclusive: bool,
        start: &Operand,
        value: Produce<'_>,
        combine: Combine<'_>,
    ) -> Flow {
        if self.options.is_cpu {
            return self.scan_in_order(target, is_inclusive, start, value, combine);
        }
        let (len, thread, threads) = (target.size[0], self.thread(), self.code.kernel().threads);
        let rounded = self.code.with_constant(Binary::Add, len, (threads - 1).into());
        let run = self.code.with_constant(Binary::Div, rounded, threads.into());
        let first = self.code.binary(Binary::Mul, thread, run);
        let past = self.code.binary(Binary::Add, first, run);
        let end = self.code.binary(Binary::Min, past, len);
        let has_cells = self.code.binary(Binary::Less, first, len);
        let in_runs = |this: &mut Self, body: &dyn Fn(&mut Self) -> Flow<()>| {
            this.step(|this| this.when(has_cells, body))
        };
        let for_own_cells = |this: &mut Self, body: &dyn Fn(&mut Self, Value) -> Flow<()>| {
            if this.code.at_most(run) <= 1 {
                return body(this, first);
            }
            this.strided([first, end], 1, |this, index| {
                let is_within = this.code.binary(Binary::Less, index, len);
                this.code.assume(is_within, true);
                body(this, index)
            })
        };

        let [mut totals, mut spare] = [(); 2].map(|()| self.block_line(start, threads));
        in_runs(self, &|this| {
            let own = this.variable(start)?;
            for_own_cells(this, &|this, index| {
                let (next, is_first) =
                    (value(this, index)?, this.code.binary(Binary::Equal, index, first));
                let joined = |this: &mut Self| {
                    this.read(&own).and_then(|it| combine(this, it, next.clone()))
                };
                let so_far = this.branch(is_first, |_| Ok(next.clone()), joined)?;
                this.write(&own, &so_far)?;
                this.write_cell(target, index, &so_far)
            })?;
            this.read(&own).and_then(|it| this.write_cell(&totals, thread, &it))
        })?;

        // Combines `own` with the total of the run that lies `distance` runs back, if there is one.
        let with_earlier = |this: &mut Self,
                            totals: &View,
                            distance: u32,
                            join: &dyn Fn(&mut Self, Operand) -> Flow,
                            alone: &Operand| {
            let is_near_start = this.code.with_constant(Binary::Less, thread, distance.into());
            this.branch(
                is_near_start,
                |_| Ok(alone.clone()),
                |this| {
                    let earlier = this.code.with_constant(Binary::Sub, thread, distance.into());
                    this.read_cell(totals, earlier).and_then(|earlier| join(this, earlier))
                },
            )
        };
        for distance in (0..threads.ilog2()).map(|level| 1 << level) {
            in_runs(self, &|this| {
                let own = this.read_cell(&totals, thread)?;
                let join = |this: &mut Self, earlier| combine(this, earlier, own.clone());
                let doubled = with_earlier(this, &totals, distance, &join, &own)?;
                this.write_cell(&spare, thread, &doubled)
            })?;
            std::mem::swap(&mut totals, &mut spare);
        }

        let result = self.allocate(start, Space::Block);
        in_runs(self, &|this| {
            let join = |this: &mut Self, earlier| combine(this, start.clone(), earlier);
            let carry = with_earlier(this, &totals, 1, &join, start)?;
            let previous = this.variable(&carry)?;
            for_own_cells(this, &|this, index| {
                let (before, own) = (this.read(&previous)?, this.read_cell(target, index)?);
                let after = combine(this, carry.clone(), own)?;
                this.write(&previous, &after)?;
                this.write_cell(target, index, if is_inclusive { &after } else { &before })
            })?;
            let is_last = this.code.binary(Binary::Equal, end, len);
            this.when(is_last, |this| this.read(&previous).and_then(|it| this.write(&result, &it)))
        })?;
        let is_empty = self.code.with_constant(Binary::Equal, len, 0);
        self.branch(is_empty, |_| Ok(start.clone()), |this| this.read(&result))
    }

    /// One thread goes through all cells, so that floats are grouped as the CPU groups them.
    fn scan_in_order(
        &mut self,
        target: &View,
        is_inclusive: bool,
        start: &Operand,
        value: Produce<'_>,
        combine: Combine<'_>,
    ) -> Flow {
        let so_far = self.allocate(start, Space::Block);
        self.in_first_thread(|this| {
            this.write(&so_far, start)?;
            this.repeat(target.size[0], false, |this, index| {
                let (before, next) = (this.read(&so_far)?, value(this, index)?);
                let after = combine(this, before.clone(), next)?;
                this.write(&so_far, &after)?;
                this.write_cell(target, index, if is_inclusive { &after } else { &before })?;
                Ok(after)
            })
        })?;
        self.read(&so_far)
    }
}
