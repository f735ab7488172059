//! Each way in which the threads of a block might race within a step, or miss a barrier.

use offload_rt::lang::*;

#[kernel]
fn reads_a_neighbour_of_its_target(block: Block, mut row: Row<&mut u32>) {
    block.for_each(&mut row, |i, cell| *cell = row[i + 1]);
}

#[kernel]
fn reads_the_array_that_it_writes(block: Block) {
    let mut cells = block.array::<u32, 8>(|_| 0);
    block.for_each(&mut cells, |i, cell| *cell = cells[7 - i]);
}

#[kernel]
fn scans_in_place(block: Block, mut row: Row<&mut u32>) {
    block.inclusive_scan(&mut row, 0, |i| row[i / 2], |a, b| a + b);
}

#[kernel]
fn writes_a_cell_of_another_row(block: Block, a: Row<&mut u32>, mut b: Row<&mut u32>) {
    block.for_each(a, |_, cell| b[0] = *cell);
}

#[kernel]
fn writes_a_cell_of_an_array(block: Block) {
    let mut cells = block.array::<u32, 8>(|_| 0);
    block.for_range(64, |i| cells[i % 8] += 1);
}

#[kernel]
fn writes_a_variable_of_the_block(block: Block, row: Row<&u32>) {
    let mut sum = 0;
    block.for_range(row.len(), |i| sum += row[i]);
}

#[kernel]
fn writes_the_element_of_the_block(block: Block, own: &mut usize) {
    block.for_range(64, |i| *own = i);
}

#[kernel]
fn adds_to_the_total_of_the_block(block: Block, total: &mut Sum<usize>) {
    block.for_range(64, |i| total.include(i));
}

#[function]
fn clear(cell: &mut u32) {
    *cell = 0;
}

#[kernel]
fn writes_through_a_helper(block: Block, own: &mut u32) {
    block.for_range(64, |_| clear(own));
}

#[kernel]
fn writes_through_a_closure(block: Block, own: &mut u32) {
    let mut bump = || *own += 1;
    block.for_range(64, |_| bump());
}

#[kernel]
fn writes_a_row_that_it_only_reads(block: Block, row: Row<&u32>) {
    block.for_each(row, |_, cell| *cell = 1);
}

#[kernel]
fn waits_at_a_barrier_within_a_step(block: Block, row: Row<&mut usize>) {
    block.for_each(row, |i, cell| *cell = block.sum(i, |j| j));
}

#[function]
fn sum_below(block: Block, count: usize) -> usize {
    block.sum(count, |j| j)
}

#[kernel]
fn does_so_in_a_helper(block: Block, row: Row<&mut usize>) {
    block.for_each(row, |i, cell| *cell = sum_below(block, i));
}

fn main() {}
