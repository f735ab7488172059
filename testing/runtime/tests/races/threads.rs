//! Each way in which one thread might write what another can reach.

use offload_rt::lang::*;
use offload_rt::{Buffer, Device, Queue, Result};
use std::cell::Cell;

static mut COUNTER: u32 = 0;

#[kernel]
fn writes_a_whole_buffer(at: Item, all: &mut [u32]) {
    all[at.index / 2] = 1;
}

#[kernel]
fn writes_what_it_gathers_from(all: &[u32]) {
    all[0] = 1;
}

#[kernel]
fn writes_what_it_only_reads(x: &u32) {
    *x = 1;
}

#[kernel]
fn writes_an_atomic_plainly(cells: &[Atomic<u32>]) {
    cells[0] += 1;
}

#[kernel]
fn writes_through_a_cell(cells: &[Cell<u32>]) {}

#[kernel]
fn writes_a_static(x: &u32) {
    COUNTER += *x;
}

#[kernel]
fn uses_unsafe(all: &[u32]) {
    unsafe { *(all.as_ptr() as *mut u32) = 1 }
}

#[kernel]
fn keeps_its_element(x: &'static mut u32) {}

#[kernel]
fn reads_a_total_that_others_add_to(total: &mut Sum<u32>, y: &mut u32) {
    *y = total.0;
}

#[kernel]
fn shares_a_row_among_items(row: Row<&mut u32>) {}

#[kernel]
fn has_tiles_that_overlap(block: Block, a: Tile<&mut u32, 8>, b: Tile<&mut u32, 16>) {}

#[kernel]
fn shift(at: Item, from: &[u32], to: &mut u32) {
    *to = from[at.index + 1];
}

fn gathers_from_what_it_writes(device: &Device, queue: &Queue, mut x: Buffer<u32>) -> Result<()> {
    queue.launch(&shift(device)?, 1, (&x, &mut x))
}

#[kernel]
fn count(cells: &[Atomic<u32>]) {
    cells[0].fetch_add(1);
}

fn changes_a_shared_buffer(device: &Device, queue: &Queue, x: &Buffer<u32>) -> Result<()> {
    queue.launch(&count(device)?, 1, (x,))
}

fn main() {}
