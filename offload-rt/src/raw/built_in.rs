//! The back ends that a context has unless it is given others.

use offload_hal::{Backend, Device, Error, ErrorKind, Properties, Result, Unavailable};
use offload_host::HostBackend;
use std::sync::Arc;

macro_rules! compiled_in {
    ($feature:literal, $backend:ty) => {{
        #[cfg(feature = $feature)]
        let backend = <$backend>::new();
        #[cfg(not(feature = $feature))]
        let backend = LeftOut($feature);
        Arc::new(backend)
    }};
}

/// Among devices of one class the first wins, so a vendor's own API comes before Vulkan.
pub(super) fn backends() -> Vec<Arc<dyn Backend>> {
    vec![
        Arc::new(HostBackend::new()),
        compiled_in!("cuda", offload_cuda::CudaBackend),
        compiled_in!("amdgpu", offload_amdgpu::AmdgpuBackend),
        compiled_in!("l0", offload_l0::LevelZeroBackend),
        compiled_in!("vulkan", offload_vulkan::VulkanBackend),
    ]
}

#[allow(dead_code, reason = "a build may have every back end")]
struct LeftOut(&'static str);

// SAFETY: it returns no object.
unsafe impl Backend for LeftOut {
    fn name(&self) -> &str {
        self.0
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        Err(Unavailable::NotCompiled)
    }

    unsafe fn open(&self, _index: usize) -> Result<Arc<dyn Device>> {
        Err(Error::caused_by(ErrorKind::Unavailable, "open", Unavailable::NotCompiled))
    }
}
