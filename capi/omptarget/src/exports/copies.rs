//! Copying and filling.

use super::tasks::{self, Dependences};
use super::{FAILURE, SUCCESS, status};
use crate::devices::{self, Device, DeviceOrHost, DeviceQueue, Direction, QueueIndex};
use crate::report::{Failure, Result, or_say};
use offload_rt::raw::{DevicePtr, Queue};
use std::ffi::c_int;
use std::ptr::with_exposed_provenance_mut;

/// One end of a copy.
#[derive(Clone, Copy)]
struct CopyEnd {
    address: usize,
    /// `None` where the CPU reaches the memory by itself.
    gpu: Option<(DeviceQueue<'static>, &'static Queue)>,
    device: Option<&'static Device>,
}

impl CopyEnd {
    fn new(address: usize, device: c_int) -> Result<Self> {
        if address == 0 {
            return Err(Failure::new("a pointer is null"));
        }
        let queue = match devices::by_number(device.into())? {
            DeviceOrHost::Device(device) => Some(DeviceQueue::new(device, QueueIndex::of_thread)?),
            DeviceOrHost::Host => None,
        };
        let gpu = queue.and_then(|queue| Some((queue, queue.raw?)));
        Ok(Self { address, gpu, device: queue.map(|queue| queue.device) })
    }

    fn at(self, offset: usize) -> Self {
        Self { address: self.address.wrapping_add(offset), ..self }
    }

    fn pointer(self) -> DevicePtr {
        DevicePtr(self.address as u64)
    }

    fn finish(self) -> Result<()> {
        self.gpu.map_or(Ok(()), |(queue, _)| queue.finish())
    }
}

/// A copy on a GPU may not be over on return.
///
/// # Safety
/// Both ends have `size` bytes.
unsafe fn start_copy(to: CopyEnd, from: CopyEnd, size: usize) -> Result<()> {
    // SAFETY: the caller guarantees that both ends have `size` bytes.
    unsafe {
        match (to.gpu, from.gpu) {
            (None, None) => {
                let [target, source] = [to, from].map(|it| with_exposed_provenance_mut(it.address));
                match to.device.or(from.device).and_then(Device::if_open) {
                    Some(device) => device.copy_on_cpu(target, source, size),
                    None => target.copy_from(source, size),
                }
                Ok(())
            }
            (Some((queue, _)), None) => {
                queue.copy(Direction::ToDevice, from.address, to.pointer().0, size)
            }
            (None, Some((queue, _))) => {
                queue.copy(Direction::ToHost, to.address, from.pointer().0, size)
            }
            (Some((_, near)), Some((_, far))) => {
                Ok(near.copy_from_peer(to.pointer(), far.device(), from.pointer(), size as u64)?)
            }
        }
    }
}

/// A block of elements in each of two arrays. A plain copy is one of no dimensions.
struct Shape {
    element: usize,
    /// Outermost first: the block's length, and then its offset and the array's length on each end.
    dimensions: Vec<(usize, [(usize, usize); 2])>,
}

impl Shape {
    fn bytes(size: usize) -> Self {
        Self { element: size, dimensions: Vec::new() }
    }

    /// # Safety
    /// Each list is null, or has `count` entries.
    unsafe fn read(element: usize, count: c_int, lists: [*const usize; 5]) -> Result<Self> {
        if element == 0 || count < 1 || lists.contains(&std::ptr::null()) {
            return Err(Failure::new("it needs an element size, a dimension, and all five lists"));
        }
        let dimension = |index| {
            // SAFETY: the caller guarantees `count` entries in each list, and none is null.
            let [length, to_offset, from_offset, to_whole, from_whole] =
                lists.map(|list| unsafe { *list.add(index) });
            let ends = [(to_offset, to_whole), (from_offset, from_whole)];
            // The outermost length says nothing of addresses, so programs often leave it loose.
            let fits = index == 0
                || ends.iter().all(|(offset, whole)| offset.saturating_add(length) <= *whole);
            fits.then_some((length, ends)).ok_or_else(|| {
                Failure::new(format_args!("the block passes the end of dimension {index}"))
            })
        };
        Ok(Self { element, dimensions: (0..count as usize).map(dimension).collect::<Result<_>>()? })
    }

    /// # Safety
    /// Both ends hold their arrays.
    unsafe fn copy(&self, [to, from]: [(usize, c_int); 2]) -> Result<()> {
        let (to, from) = (CopyEnd::new(to.0, to.1)?, CopyEnd::new(from.0, from.1)?);
        let (mut outer, mut run) = (self.dimensions.len(), self.element);
        let is_whole = |(length, ends): &(usize, [(usize, usize); 2])| {
            ends.iter().all(|(_, whole)| whole == length)
        };
        while outer > 0 && self.dimensions[outer..].iter().all(is_whole) {
            outer -= 1;
            run = run.saturating_mul(self.dimensions[outer].0);
        }
        let runs = self.dimensions[..outer]
            .iter()
            .map(|(length, _)| *length)
            .fold(run.min(1), usize::saturating_mul);
        for mut rest in 0..runs {
            let (mut offsets, mut pitches) = ([0usize; 2], [self.element; 2]);
            for (depth, (length, ends)) in self.dimensions.iter().enumerate().rev() {
                let index = if depth < outer {
                    let index = rest % length;
                    rest /= length;
                    index
                } else {
                    0
                };
                for (end, (offset, whole)) in ends.iter().enumerate() {
                    offsets[end] = offsets[end]
                        .wrapping_add(offset.wrapping_add(index).wrapping_mul(pitches[end]));
                    pitches[end] = pitches[end].wrapping_mul(*whole);
                }
            }
            // SAFETY: the caller guarantees that both ends hold their arrays, and the run lies in the block.
            unsafe { start_copy(to.at(offsets[0]), from.at(offsets[1]), run) }?;
        }
        to.finish()
    }
}

/// # Safety
/// There are `size` bytes at `start`.
unsafe fn fill(start: usize, value: c_int, size: usize, device: c_int) -> Result<()> {
    if size == 0 {
        return Ok(());
    }
    let to = CopyEnd::new(start, device)?;
    // SAFETY: the caller guarantees that there are `size` bytes at `start`.
    unsafe {
        match to.gpu {
            Some((_, queue)) => queue.fill(to.pointer(), &[value as u8], size as u64)?,
            None => with_exposed_provenance_mut::<u8>(start).write_bytes(value as u8, size),
        }
    }
    to.finish()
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
    let ends = [(past(to, to_offset), to_device), (past(from, from_offset), from_device)];
    if size == 0 {
        return SUCCESS;
    }
    // SAFETY: the caller's ranges are valid.
    status("omp_target_memcpy", unsafe { Shape::bytes(size).copy(ends) })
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
        ends.iter()
            .filter(|_| shape.element > 0)
            .try_for_each(|(address, device)| CopyEnd::new(*address, *device).map(drop))?;
        Ok(shape)
    });
    let Some(shape) = or_say(routine, checked) else { return FAILURE };
    // SAFETY: the caller guarantees `count` objects, and that the arrays stay until the task is complete.
    unsafe {
        tasks::spawn(routine, count, objects, move || {
            if shape.element == 0 { Ok(()) } else { shape.copy(ends) }
        })
    }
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
        status("omp_target_memcpy_rect", shape.and_then(|shape| shape.copy(ends)))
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
    or_say("omp_target_memset", unsafe { fill(start, value, size, device) });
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
    // SAFETY: the caller's range is valid until the task is complete.
    unsafe {
        tasks::spawn("omp_target_memset_async", count, objects, move || {
            fill(start, value, size, device)
        })
    };
    start
}

versioned! {
    omp_target_memcpy omp_target_memcpy_async omp_target_memcpy_rect omp_target_memcpy_rect_async
    omp_target_memset omp_target_memset_async
}
