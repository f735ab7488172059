//! One thread's local memory and calls.

use super::storage::POISON;
use crate::instruction::{Function, Pc};
use std::ops::Range;

/// What a thread may have on a GPU.
const MOST_BYTES: u64 = 512 << 10;
/// Stands for a call's return address and saved registers, so that any endless recursion overflows.
const CALL_BYTES: u64 = 64;

/// Where a call goes on.
pub(super) struct Caller {
    pub(super) pc: Pc,
    pub(super) base: u32,
    /// The bytes of the stack that take the result.
    pub(super) result: Option<Range<u64>>,
}

struct Frame<'a> {
    function: &'a Function,
    start: u64,
    /// The stack's top before the call.
    below: u64,
    /// A kernel has none.
    caller: Option<Caller>,
}

#[derive(Default)]
pub(super) struct Stack<'a> {
    bytes: Vec<u8>,
    /// The variables of all frames, in order.
    live: Vec<Range<u64>>,
    frames: Vec<Frame<'a>>,
    pub(super) top: u64,
}

pub(super) fn shifted(range: &Range<u64>, by: u64) -> Range<u64> {
    range.start + by..range.end + by
}

impl<'a> Stack<'a> {
    pub(super) fn clear(&mut self) {
        self.frames.clear();
        self.cut(0);
    }

    /// Frees all that is above `top`.
    pub(super) fn cut(&mut self, top: u64) {
        self.top = self.top.min(top);
        while self.live.pop_if(|variable| variable.start >= top).is_some() {}
    }

    /// Takes poisoned bytes, unless the stack is full.
    fn grow(&mut self, bytes: u64, align: u64) -> Option<u64> {
        let start = (self.top + CALL_BYTES + align - 1) & !(align - 1);
        self.top = start.checked_add(bytes).filter(|&top| top <= MOST_BYTES)?;
        if bytes > 0 {
            self.bytes.resize(start as usize, POISON);
            self.bytes.resize(self.top as usize, POISON);
        }
        Some(start)
    }

    pub(super) fn allocate(&mut self, bytes: u64, align: u64) -> Option<u64> {
        let start = self.grow(bytes, align.next_power_of_two())?;
        self.live.push(start..start + bytes);
        Some(start)
    }

    /// Gives the start of the new frame.
    #[inline]
    pub(super) fn push(&mut self, function: &'a Function, caller: Option<Caller>) -> Option<u64> {
        let (below, start) = (self.top, self.grow(function.frame_bytes, function.frame_align)?);
        self.live.extend(function.variables.iter().map(|variable| shifted(variable, start)));
        self.frames.push(Frame { function, start, below, caller });
        Some(start)
    }

    /// Ends a call, and hands its result to the caller. A kernel has none.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<Caller> {
        let Frame { function, start, below, caller } = self.frames.pop()?;
        let caller = caller?;
        if let (Some(from), Some(to)) = (&function.result, &caller.result) {
            self.copy(shifted(from, start), to.clone());
        }
        self.cut(below);
        Some(caller)
    }

    /// The running function, and the start of its frame.
    pub(super) fn running(&self) -> (&'a Function, u64) {
        let frame = self.frames.last().expect("a live thread is in its kernel at least");
        (frame.function, frame.start)
    }

    /// Copies as much as both have, between parameters of live frames.
    pub(super) fn copy(&mut self, from: Range<u64>, to: Range<u64>) {
        let length = (from.end - from.start).min(to.end - to.start);
        if length > 0 {
            self.bytes.copy_within(
                from.start as usize..(from.start + length) as usize,
                to.start as usize,
            );
        }
    }

    /// These bytes, if they are all in one variable.
    #[inline]
    pub(super) fn get(&mut self, start: u64, bytes: u64) -> Option<&mut [u8]> {
        let variable = self.live.iter().rfind(|variable| variable.start <= start)?;
        self.bytes
            .get_mut(..variable.end as usize)?
            .get_mut(start as usize..(start + bytes) as usize)
    }
}
