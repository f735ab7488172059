//! Running a routine as a task of libomp's.

use crate::fatal::terminate;
use crate::host::libomp::{self, Dependence, Task};
use crate::report::Result;
use crate::source::Site;
use std::ffi::c_int;

/// An array of `omp_depend_t`.
pub(super) type Dependences = *const *const Dependence;

const ON_A_HIDDEN_HELPER: i32 = 0x80;

struct Work {
    routine: &'static str,
    run: Box<dyn FnOnce() -> Result<()> + Send>,
}

unsafe extern "C" fn run(_thread: i32, task: *mut Task) -> i32 {
    // SAFETY: `spawn` left a boxed `Work` in the task, and a task runs once.
    let work = unsafe { Box::from_raw((*task).shareds.cast::<Work>()) };
    // The routine has returned success, and later work counts on the data.
    if let Err(why) = (work.run)() {
        terminate(format_args!("{}: {why}", work.routine));
    }
    0
}

/// # Safety
/// There are `count` objects.
pub(super) unsafe fn spawn(
    routine: &'static str,
    count: c_int,
    objects: Dependences,
    work: impl FnOnce() -> Result<()> + Send + 'static,
) -> c_int {
    let libomp = libomp::get();
    let thread = (libomp.thread_number)(Site::UNKNOWN);
    let count = if objects.is_null() { 0 } else { count.max(0) };
    // SAFETY: the caller guarantees `count` objects. libomp is done with the list when it returns.
    unsafe {
        let dependences = Vec::from_iter((0..count as usize).map(|index| **objects.add(index)));
        let task = (libomp.new_task)(
            Site::UNKNOWN,
            thread,
            ON_A_HIDDEN_HELPER,
            size_of::<Task>(),
            0,
            run,
            -1,
        );
        (*task).shareds = Box::into_raw(Box::new(Work { routine, run: Box::new(work) })).cast();
        (libomp.submit_task)(Site::UNKNOWN, thread, task, count, dependences.as_ptr(), 0, 0)
    }
}
