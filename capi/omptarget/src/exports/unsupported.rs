//! Exports that serve LLVM's own tools, or other languages than OpenMP. Each says so, and fails.

use super::FAILURE;
use crate::report::say;

macro_rules! refuse {
    ($why:literal: $($name:ident)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name() -> std::ffi::c_int {
            say(concat!(stringify!($name), " is not supported: ", $why));
            FAILURE
        })*
        versioned!($($name)*);
    };
}

refuse!("it serves LLVM's own replay tool": __tgt_activate_record_replay __tgt_target_kernel_replay);
refuse!("it serves CUDA source that was built with -foffload-via-llvm":
    __llvmPushCallConfiguration __llvmPopCallConfiguration llvmLaunchKernel);
