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

    /// Lends `call` the parameters of a launch, which the driver must copy before it returns.
    #[inline(always)]
    pub(super) fn with_parameters<V: Vendor, T>(
        &self,
        geometry: &Geometry,
        arguments: Arguments<'_>,
        passing: Passing,
        call: impl FnOnce(LaunchParameters<'_>) -> T,
    ) -> T {
        let (bytes, mut size) = (arguments.bytes(), arguments.bytes().len());
        let mut extras: [*mut c_void; 5] = [
            without_provenance_mut(ARGUMENTS_POINTER),
            bytes.as_ptr().cast_mut().cast(),
            without_provenance_mut(ARGUMENTS_SIZE),
            (&raw mut size).cast(),
            without_provenance_mut(V::END_OF_EXTRAS),
        ];
        let mut each = SmallVec::<[*mut c_void; 32]>::new();
        let (pointers, extras) = if bytes.is_empty() {
            (null_mut(), null_mut())
        } else if passing == Passing::Pointers {
            each.extend(arguments.values().map(|value| value.as_ptr().cast_mut().cast()));
            (each.as_mut_ptr(), null_mut())
        } else {
            (null_mut(), extras.as_mut_ptr())
        };
        call(LaunchParameters { function: self.function, geometry, pointers, extras })
    }
}
