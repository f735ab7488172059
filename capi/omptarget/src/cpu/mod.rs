//! Running a kernel on a CPU device.
//!
//! A region starts as a new initial thread: it is in no team and no task, and has the device's
//! control variables. But a CPU image calls the host's libomp, which answers for the calling thread.
//! So a kernel runs in the cheapest place where it cannot tell the difference:
//!
//! | The kernel | The caller | It runs |
//! |---|---|---|
//! | [never calls libomp](calls) | any | on the caller's thread |
//! | may call it | is in no team | there too, with the [control variables](controls) exchanged |
//! | may call it | is in a team | on an [initial thread](initial_thread) of ours |
//!
//! A task counts as a team only for a kernel that asks whether it is in one.

mod calls;
pub(crate) mod constructors;
mod controls;
mod flow;
mod initial_thread;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use calls::Imports;
pub(crate) use initial_thread::end_idle_threads;

use crate::abi::{CallingConvention, KernelArguments};
use crate::host::libomp;
use crate::report::Result;
use calls::Needs;
use controls::Controls;
use offload_rt::raw::{self, Convention, Module};

pub(crate) struct Kernel {
    function: raw::Kernel,
    needs: Needs,
}

impl Kernel {
    /// It is looked up now, since that takes the loader's lock, which a later caller may not get.
    pub(crate) fn new(module: &Module, name: &str, imports: &Imports<'_>) -> Result<Self> {
        Ok(Self {
            function: module.kernel(name, Convention::PlainCall)?,
            needs: imports.needs_of(name),
        })
    }

    pub(crate) fn name(&self) -> &str {
        self.function.name()
    }

    /// # Safety
    /// The words are the kernel's arguments.
    #[inline]
    pub(crate) unsafe fn call(
        &self,
        convention: CallingConvention,
        words: &[u64],
        arguments: &KernelArguments,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that the words are the kernel's arguments, and the
        // library's context is never shut down.
        let call = || unsafe {
            Ok(match convention.takes_array() {
                true => self.function.call_with_array(words),
                false => self.function.call(words),
            }?)
        };
        if self.needs == Needs::NOTHING { call() } else { self.as_initial_thread(arguments, &call) }
    }

    #[inline(never)]
    fn as_initial_thread(
        &self,
        arguments: &KernelArguments,
        call: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let libomp = libomp::get();
        // Asking more would make the thread one of libomp's, whose end then breaks `nowait` regions.
        if !libomp.knows_this_thread() {
            let result = call();
            if libomp.knows_this_thread() {
                Controls::of_devices().apply();
            }
            return result;
        }
        let is_in_task = (libomp.in_explicit_task)() != 0;
        let is_in_team = (libomp.level)() > 0 || (libomp.num_teams)() > 1;
        let would_see_a_task = self.needs.has(Needs::ASKS_ABOUT_ITS_TASK);
        if !(is_in_team || is_in_task && would_see_a_task) {
            return Controls::of_devices().apply_during(|| {
                // Its `taskwait`s and dependences must not meet the caller's other tasks.
                let wants_a_task = self.needs.has(Needs::TASKS) && !would_see_a_task;
                if wants_a_task { libomp.in_included_task(call) } else { call() }
            });
        }
        // For `target thread_limit(n)`, clang sets the limit only on a task of the host's.
        let limit = (is_in_task && arguments.threads[0] > 0).then(|| (libomp.thread_limit)());
        // OpenMP leaves the size of `teams` to us, and the thread that met a `nowait` region runs on.
        let is_beside_its_caller = arguments.is_nowait() && self.needs.has(Needs::TEAMS);
        initial_thread::run(&|slot| {
            let mut controls = Controls::of_devices().for_slot(slot);
            if is_beside_its_caller {
                controls = controls.leaving_a_processor();
            }
            controls.apply_during(|| controls::with_thread_limit(limit, call))
        })
    }
}
