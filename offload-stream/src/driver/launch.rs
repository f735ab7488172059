//! Loaded kernels, and the two ways to pass them arguments.

use super::calls::Handle;
use super::node::LaunchParameters;
use super::numbers::{ARGUMENTS_POINTER, ARGUMENTS_SIZE};
use super::vendor::{Passing, Vendor};
use offload_hal::{Arguments, Geometry, KernelHandle};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};

/// What a launch must know of a kernel. A [`KernelHandle`] is the address of one.
pub(super) struct Kernel {
    pub(super) function: Handle,
    /// Where its parameters are known, a launch's arguments have been checked against them.
    pub(super) parameter_count: Option<usize>,
}

impl Kernel {
    /// # Safety
    /// The handle came from a module of this back end, which is still loaded.
    #[inline]
    pub(super) unsafe fn of<'a>(KernelHandle(address): KernelHandle) -> &'a Self {
        // SAFETY: the module keeps the kernel in place, and never changes it.
        unsafe { &*std::ptr::with_exposed_provenance(address as usize) }
    }

    /// The way in which a launch on a stream passes these arguments.
    #[inline]
    pub(super) fn passing<V: Vendor>(&self, arguments: Arguments<'_>) -> Passing {
        // For a kernel whose parameters nobody tells, one argument may be a struct of them all.
        let are_apart = self.parameter_count.is_some() || arguments.fields().len() > 1;
        if are_apart { V::PASSING } else { Passing::Buffer }
    }
}

/// Room for the lists through which a driver finds a launch's arguments.
#[derive(Default)]
pub(super) struct ArgumentLists {
    pointers: SmallVec<[*mut c_void; 32]>,
    extras: [*mut c_void; 5],
    size: usize,
}

impl ArgumentLists {
    /// Fills an empty one in. The result points into it, and to the arguments.
    #[inline(always)]
    pub(super) fn describe<'a, V: Vendor>(
        &'a mut self,
        kernel: &Kernel,
        geometry: &'a Geometry,
        arguments: Arguments<'a>,
        passing: Passing,
    ) -> LaunchParameters<'a> {
        let bytes = arguments.bytes();
        let (pointers, extras) = if bytes.is_empty() {
            (null_mut(), null_mut())
        } else if passing == Passing::Pointers {
            self.pointers.extend(arguments.values().map(|value| value.as_ptr().cast_mut().cast()));
            (self.pointers.as_mut_ptr(), null_mut())
        } else {
            self.size = bytes.len();
            self.extras = [
                without_provenance_mut(ARGUMENTS_POINTER),
                bytes.as_ptr().cast_mut().cast(),
                without_provenance_mut(ARGUMENTS_SIZE),
                (&raw mut self.size).cast(),
                without_provenance_mut(V::END_OF_EXTRAS),
            ];
            (null_mut(), self.extras.as_mut_ptr())
        };
        LaunchParameters { function: kernel.function, geometry, pointers, extras }
    }
}
