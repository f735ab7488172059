//! Copying and filling.

use super::tasks::{self, Dependences};
use super::{FAILURE, SUCCESS, status};
use crate::devices::copy::{CopyEnd, copy_bytes, copy_rows, fill};
use crate::report::{Failure, Result, or_say};
use crate::rows::{Dimension, Rows};
use crate::tool::{Caller, DataOperation, Place, Scope};
use std::ffi::c_int;

/// A block of elements in each of two arrays, the target's first.
struct Shape {
    /// The bytes from the start of each array to the block's first.
    offsets: [usize; 2],
    rows: Rows<2>,
}

impl Shape {
    fn bytes(size: usize) -> Self {
        Self { offsets: [0; 2], rows: Rows::contiguous(size) }
    }

    /// # Safety
    /// Each list is null, or has `count` entries.
    unsafe fn read(element: usize, count: c_int, lists: [*const usize; 5]) -> Result<Self> {
        if element == 0 || count < 1 || lists.contains(&std::ptr::null()) {
            return Err(Failure::new("it needs an element size, a dimension, and all five lists"));
        }
        // SAFETY: the caller guarantees `count` entries in each list, and none is null.
        let [lengths, to_offsets, from_offsets, to_wholes, from_wholes] =
            lists.map(|list| unsafe { std::slice::from_raw_parts(list, count as usize) });
        let arrays = [(to_offsets, to_wholes), (from_offsets, from_wholes)];
        // The outermost length says nothing of addresses, so programs often leave it loose.
        for (depth, length) in lengths.iter().enumerate().skip(1) {
            if arrays
                .iter()
                .any(|(lower, whole)| lower[depth].saturating_add(*length) > whole[depth])
            {
                return Err(Failure::new(format_args!(
                    "the block passes the end of dimension {depth}"
                )));
            }
        }
        let (mut offsets, mut strides, mut dimensions) = ([0usize; 2], [element; 2], Vec::new());
        for (depth, &length) in lengths.iter().enumerate().rev() {
            dimensions.push(Dimension { length, strides });
            for (end, (lower, whole)) in arrays.iter().enumerate() {
                offsets[end] = offsets[end].wrapping_add(lower[depth].wrapping_mul(strides[end]));
                strides[end] = strides[end].wrapping_mul(whole[depth]);
            }
        }
        dimensions.reverse();
        Ok(Self { offsets, rows: Rows::new(element, &dimensions) })
    }

    /// # Safety
    /// Both ends hold their arrays.
    unsafe fn copy(&self, [to, from]: [(usize, c_int); 2], caller: Option<Caller>) -> Result<()> {
        let to = CopyEnd::new(to.0, to.1)?.at(self.offsets[0]);
        let from = CopyEnd::new(from.0, from.1)?.at(self.offsets[1]);
        // SAFETY: the caller guarantees that both ends hold their arrays, and the rows lie in them.
        let copy = || unsafe { copy_rows(to, from, &self.rows) };
        match caller.filter(|_| !self.rows.is_empty()) {
            None => copy(),
            Some(caller) => report(caller, Some(from), to, self.rows.bytes(), &copy),
        }
    }
}

/// Reports a copy, or a fill if it is from nowhere. One that involves no device is only done.
#[cold]
fn report(
    caller: Caller,
    from: Option<CopyEnd>,
    to: CopyEnd,
    bytes: usize,
    work: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let place = |end: CopyEnd| match end.device() {
        Some(device) => Place::on(device, end.address() as u64),
        None => Place::on_host(end.address()),
    };
    let source = from.and_then(CopyEnd::device);
    let Some(device) = to.device().or(source) else { return work() };
    let operation = match (from, source) {
        (None, _) => DataOperation::Fill,
        (_, None) => DataOperation::ToDevice,
        (_, Some(_)) => DataOperation::FromDevice,
    };
    let (places, queue) = (
        [from.map_or(Place::NOWHERE, place), place(to)],
        to.queue().or(from.and_then(CopyEnd::queue)),
    );
    Scope::of_routine(caller, device).data_operation(operation, places, bytes, queue, work)
}

/// # Safety
/// There are `size` bytes at `start`.
unsafe fn set_bytes(
    start: usize,
    value: c_int,
    size: usize,
    device: c_int,
    caller: Option<Caller>,
) -> Result<()> {
    if size == 0 {
        return Ok(());
    }
    let to = CopyEnd::new(start, device)?;
    // SAFETY: the caller guarantees that there are `size` bytes at `start`.
    let work = || unsafe { fill(to, value, size) };
    caller.map_or_else(work, |caller| report(caller, None, to, size, &work))
}

/// Null stays null.
fn past(pointer: usize, offset: usize) -> usize {
    if pointer == 0 { 0 } else { pointer.wrapping_add(offset) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memcpy(
    to: usize,
    from: usize,
    size: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    if size == 0 {
        return SUCCESS;
    }
    let copy = || {
        let to = CopyEnd::new(past(to, to_offset), to_device)?;
        let from = CopyEnd::new(past(from, from_offset), from_device)?;
        // SAFETY: `omp.h` requires `size` bytes at both ends.
        let copy = || unsafe { copy_bytes(to, from, size) };
        match Caller::if_reported() {
            None => copy(),
            Some(caller) => report(caller, Some(from), to, size, &copy),
        }
    };
    status("omp_target_memcpy", copy())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memcpy_async(
    to: usize,
    from: usize,
    size: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: c_int,
    from_device: c_int,
    count: c_int,
    objects: Dependences,
) -> c_int {
    let ends = [(past(to, to_offset), to_device), (past(from, from_offset), from_device)];
    if size == 0 {
        // SAFETY: `omp.h` requires `count` objects. The empty task still keeps later ones in order.
        return unsafe { tasks::spawn("omp_target_memcpy_async", count, objects, || Ok(())) };
    }
    // SAFETY: the caller's ranges are valid until the task is complete.
    unsafe { copy_later("omp_target_memcpy_async", Ok(Shape::bytes(size)), ends, count, objects) }
}

/// # Safety
/// Both ends hold their arrays until the task is complete, and there are `count` objects.
unsafe fn copy_later(
    routine: &'static str,
    shape: Result<Shape>,
    ends: [(usize, c_int); 2],
    count: c_int,
    objects: Dependences,
) -> c_int {
    let checked = shape.and_then(|shape| {
        for (address, device) in ends {
            CopyEnd::new(address, device)?;
        }
        Ok(shape)
    });
    let Some(shape) = or_say(routine, checked) else { return FAILURE };
    let caller = Caller::if_reported().map(Caller::asynchronous);
    // SAFETY: the caller guarantees `count` objects, and that the arrays stay until the task is complete.
    unsafe { tasks::spawn(routine, count, objects, move || shape.copy(ends, caller)) }
}

/// The two routines that copy a block. With two null pointers, they say how many dimensions they take.
macro_rules! rectangles {
    ($($name:ident($($more:tt)*) |$shape:ident, $ends:ident| $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            to: usize, from: usize, element: usize, dimensions: c_int, lengths: *const usize,
            to_offsets: *const usize, from_offsets: *const usize, to_wholes: *const usize,
            from_wholes: *const usize, to_device: c_int, from_device: c_int, $($more)*
        ) -> c_int {
            if to == 0 && from == 0 {
                return c_int::MAX;
            }
            let $ends = [(to, to_device), (from, from_device)];
            // SAFETY: the caller's lists and arrays are valid.
            unsafe {
                let $shape = Shape::read(element, dimensions, [lengths, to_offsets, from_offsets, to_wholes, from_wholes]);
                $body
            }
        }
    )*};
}

rectangles! {
    omp_target_memcpy_rect() |shape, ends| {
        status("omp_target_memcpy_rect", shape.and_then(|shape| shape.copy(ends, Caller::if_reported())))
    };
    omp_target_memcpy_rect_async(count: c_int, objects: Dependences) |shape, ends| {
        copy_later("omp_target_memcpy_rect_async", shape, ends, count, objects)
    };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memset(
    start: usize,
    value: c_int,
    size: usize,
    device: c_int,
) -> usize {
    // SAFETY: the caller's range is valid.
    or_say("omp_target_memset", unsafe {
        set_bytes(start, value, size, device, Caller::if_reported())
    });
    start
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memset_async(
    start: usize,
    value: c_int,
    size: usize,
    device: c_int,
    count: c_int,
    objects: Dependences,
) -> usize {
    let caller = Caller::if_reported().map(Caller::asynchronous);
    // SAFETY: the caller's range is valid until the task is complete.
    unsafe {
        tasks::spawn("omp_target_memset_async", count, objects, move || {
            set_bytes(start, value, size, device, caller)
        })
    };
    start
}

versioned! {
    omp_target_memcpy omp_target_memcpy_async omp_target_memcpy_rect omp_target_memcpy_rect_async
    omp_target_memset omp_target_memset_async
}
