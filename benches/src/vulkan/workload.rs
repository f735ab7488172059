//! The work that is timed, which each implementation does in its own way.

/// Floats in 4 KiB.
pub const PAGE: usize = 1024;
/// Items of a small dispatch, and threads of a block.
pub const SMALL: usize = 64;
pub const BATCH: usize = 1000;
pub const LARGE_BYTES: usize = 64 << 20;
pub const SAXPY: &[u8] = include_bytes!("../../../testing/conformance/kernels/vulkan/saxpy.spv");

/// Every dispatch is `y += a * x` over the first `SMALL` items. Each method returns once its work
/// is complete.
pub trait Rival {
    fn dispatch(&mut self);
    /// Uploads `x`, dispatches with `a` = 1, and reads `y`.
    fn round_trip(&mut self, x: &[f32; PAGE], y: &mut [f32; PAGE]);
    /// `BATCH` dispatches, each with another `a`.
    fn launches(&mut self);
    /// `BATCH` dispatches, each on a new buffer with a copy of `x`.
    fn temporaries(&mut self, x: &[f32; PAGE]);
    /// Through staging memory, into a device buffer and out again.
    fn up_and_down(&mut self, from: &[u8], to: &mut [u8]);
}
