//! The back end of a build without the `vulkan` feature.

use offload_hal::{Backend, Device, Error, ErrorKind, Properties, Result, Unavailable};
use std::sync::Arc;

/// Says only that Vulkan is not compiled in.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct VulkanBackend;

impl VulkanBackend {
    /// The back end.
    pub fn new() -> Self {
        Self
    }
}

// SAFETY: it returns no object.
unsafe impl Backend for VulkanBackend {
    fn name(&self) -> &str {
        "vulkan"
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        Err(Unavailable::NotCompiled)
    }

    fn open(&self, _index: usize) -> Result<Arc<dyn Device>> {
        Err(Error::caused_by(ErrorKind::Unavailable, "open", Unavailable::NotCompiled))
    }
}
