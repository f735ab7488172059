//! The real back ends on private simulated drivers, for what only a driver's side can show.

/// Makes a test of each function for each vendor.
macro_rules! on_each_face {
    ($($name:ident),* $(,)?) => {
        on_each_face!(@ cuda Cuda $($name)*);
        on_each_face!(@ hip Hip $($name)*);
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

mod bench;
mod calls;
mod failures;
mod hip;
mod memory;
mod process;
