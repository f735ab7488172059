//! Platforms and devices.

use crate::abi::backend;
use crate::failure::Result;
use crate::handles::Handle;
use offload_rt::Properties;
use offload_rt::hal::lock;
use offload_rt::raw::{self, Context};
use std::sync::{Mutex, OnceLock};

pub(crate) struct Platform {
    /// The runtime's name for it.
    pub(crate) backend: &'static str,
    pub(crate) name: &'static str,
    pub(crate) vendor: &'static str,
    pub(crate) number: u32,
}

/// In the order that their devices are listed. Programs expect the host's last.
pub(crate) const PLATFORMS: [Platform; 5] = [
    Platform { backend: "cuda", name: "CUDA", vendor: "NVIDIA", number: backend::CUDA },
    Platform { backend: "amdgpu", name: "AMDGPU", vendor: "AMD", number: backend::AMDGPU },
    Platform { backend: "l0", name: "LEVEL_ZERO", vendor: "Intel", number: backend::LEVEL_ZERO },
    Platform { backend: "vulkan", name: "Vulkan", vendor: "Khronos", number: backend::UNKNOWN },
    Platform { backend: "host", name: "Host", vendor: "offload", number: backend::HOST },
];

pub(crate) struct Device {
    pub(crate) handle: Handle,
    pub(crate) platform_handle: Handle,
    pub(crate) properties: Properties,
    /// Such as `cuda:1`.
    pub(crate) selector: String,
    open: OnceLock<raw::Device>,
    /// Idle queues, for calls that name none.
    spare_queues: Mutex<Vec<raw::Queue>>,
}

impl Device {
    pub(crate) fn new(
        handle: Handle,
        platform: Handle,
        index: usize,
        properties: Properties,
    ) -> Self {
        let selector = format!("{}:{index}", PLATFORMS[platform.index()].backend);
        let (open, spare_queues) = Default::default();
        Self { handle, platform_handle: platform, properties, selector, open, spare_queues }
    }

    #[inline]
    pub(crate) fn platform(&self) -> &'static Platform {
        &PLATFORMS[self.platform_handle.index()]
    }

    #[inline]
    pub(crate) fn is_host(&self) -> bool {
        self.platform_handle.index() == PLATFORMS.len() - 1
    }

    #[inline]
    pub(crate) fn if_open(&self) -> Option<&raw::Device> {
        self.open.get()
    }

    #[inline]
    pub(crate) fn open(&self, context: &Context) -> Result<&raw::Device> {
        match self.open.get() {
            Some(open) => Ok(open),
            None => self.open_first(context),
        }
    }

    #[cold]
    fn open_first(&self, context: &Context) -> Result<&raw::Device> {
        let device = context.device(&self.selector)?;
        Ok(self.open.get_or_init(|| device))
    }

    /// Runs `submit` on a queue that no other thread has, and waits. A queue that has seen a failure
    /// is not used again.
    pub(crate) fn synchronously(
        &self,
        context: &Context,
        submit: impl FnOnce(&raw::Queue) -> offload_rt::Result<()>,
    ) -> Result<()> {
        let spare = lock(&self.spare_queues).pop();
        let queue = match spare {
            Some(queue) => queue,
            None => self.open(context)?.queue()?,
        };
        // Part of a failed call may be under way, and must not outlive the caller's memory.
        offload_rt::Error::collect([submit(&queue), queue.synchronize()])?;
        lock(&self.spare_queues).push(queue);
        Ok(())
    }
}
