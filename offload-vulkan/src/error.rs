//! Vulkan's results as errors.

use ash::{prelude::VkResult, vk};
use offload_hal::{Error, ErrorKind, Result};

pub(crate) trait Named<T> {
    /// Names the call that gave this result.
    fn of(self, call: &'static str) -> Result<T>;
}

impl<T> Named<T> for VkResult<T> {
    #[inline]
    fn of(self, call: &'static str) -> Result<T> {
        self.map_err(|code| {
            let kind = match code {
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
                | vk::Result::ERROR_OUT_OF_HOST_MEMORY
                | vk::Result::ERROR_TOO_MANY_OBJECTS => ErrorKind::OutOfMemory,
                vk::Result::ERROR_DEVICE_LOST => ErrorKind::DeviceLost,
                _ => ErrorKind::Driver,
            };
            Error::new(kind, call, format!("{code:?}")).with_native_code(code.as_raw().into())
        })
    }
}
