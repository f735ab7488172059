//! The back ends that a context has unless it is given others.

use offload_hal::Backend;
use offload_host::HostBackend;
use std::sync::Arc;

pub(super) fn backends() -> Vec<Arc<dyn Backend>> {
    vec![Arc::new(HostBackend::new()), Arc::new(offload_vulkan::VulkanBackend::new())]
}
