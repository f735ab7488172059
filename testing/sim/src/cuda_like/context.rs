//! Each thread's stack of current devices. HIP uses only the top.

use crate::{Reason, Result};
use std::cell::Cell;

const DEPTH: usize = 64;

thread_local! {
    // With no destructor, it still works when the client's thread-locals call the driver at exit.
    static STACK: Cell<([u8; DEPTH], usize)> = const { Cell::new(([0; DEPTH], 0)) };
}

/// The top of the stack.
pub fn current() -> Option<usize> {
    let (devices, length) = STACK.get();
    devices[..length].last().map(|&device| device.into())
}

/// Makes a device current, above the one that was.
pub fn push(device: usize) -> Result {
    let (mut devices, length) = STACK.get();
    let runaway = Reason::OutOfMemory.violation("contexts are pushed and never popped");
    *devices.get_mut(length).ok_or(runaway)? = device as u8;
    STACK.set((devices, length + 1));
    Ok(())
}

/// Removes the top of the stack.
pub fn pop() -> Option<usize> {
    let top = current()?;
    STACK.set((STACK.get().0, STACK.get().1 - 1));
    Some(top)
}

/// Overwrites the top of the stack.
pub fn replace(device: usize) -> Result {
    pop();
    push(device)
}
