//! Each back end that builds on this crate, on a private simulated driver, for what only the driver can show.

/// Makes a test of each function for each vendor. Those after a semicolon leave Level Zero out.
macro_rules! on_each_face {
    ($($name:ident),* $(,)? $(; $($narrow:ident),* $(,)?)?) => {
        on_each_face!(@ cuda Cuda $($name)* $($($narrow)*)?);
        on_each_face!(@ hip Hip $($name)* $($($narrow)*)?);
        on_each_face!(@ l0 LevelZero $($name)*);
    };
    (@ $module:ident $face:ident $($name:ident)*) => {
        mod $module {
            $(#[test]
            fn $name() -> offload_rt::Result<()> {
                super::$name(offload_sim::Face::$face)
            })*
        }
    };
}

mod calls;
mod failures;
mod graphs;
mod memory;
mod pitched;
mod process;

use offload_testkit::heap::CountingHeap;

#[global_allocator]
static HEAP: CountingHeap = CountingHeap;
