//! The logical device, and what all its objects share.

use crate::adapter::Adapter;
use crate::error::Named;
use crate::instance::{Instance, lifecycle_lock};
use crate::memory::Allocations;
use ash::vk;
use offload_hal::{Error, ErrorKind, Memory, MemoryKind, Result, lock};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

/// More hardware queues than this gain nothing.
const HARDWARE_QUEUES: u32 = 4;

pub(crate) struct Gpu {
    pub(crate) instance: &'static Instance,
    pub(crate) adapter: Adapter,
    pub(crate) raw: ash::Device,
    pub(crate) hardware_queues: Vec<Mutex<vk::Queue>>,
    /// Every kernel has the same layout: push constants, and two windows on scratch memory.
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) set_layout: vk::DescriptorSetLayout,
    allocations: Allocations,
    /// Only a count, hence Relaxed.
    pub(crate) submits: AtomicU64,
    /// Set when a loss is first seen. `lost` follows once all work has stopped.
    is_stopping: RwLock<bool>,
    lost: OnceLock<Error>,
}

impl Gpu {
    pub(crate) fn open(instance: &'static Instance, adapter: &Adapter) -> Result<Arc<Self>> {
        let count = adapter
            .family
            .queue_count
            .min(HARDWARE_QUEUES)
            .min(adapter.restrictions.hardware_queues);
        let (priorities, mut features) = (vec![1.0; count as usize], adapter.features);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.family_index)
            .queue_priorities(&priorities)];
        let description =
            features.enable(vk::DeviceCreateInfo::default().queue_create_infos(&queues));
        let alone = lifecycle_lock();
        // SAFETY: the adapter is this instance's, and offers these queues and features.
        let raw = unsafe { instance.raw.create_device(adapter.physical, &description, None) };
        drop(alone);
        let raw = raw.of("vkCreateDevice")?;
        // SAFETY: the device was made with these queues.
        let queue =
            |index| Mutex::new(unsafe { raw.get_device_queue(adapter.family_index, index) });
        let mut gpu = Self {
            instance,
            adapter: adapter.clone(),
            hardware_queues: (0..count).map(queue).collect(),
            raw,
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            allocations: Allocations::default(),
            submits: AtomicU64::new(0),
            is_stopping: RwLock::new(false),
            lost: OnceLock::new(),
        };
        if let Err(error) = gpu.create_layouts() {
            // SAFETY: nothing else has been made from the device.
            unsafe { gpu.destroy() };
            return Err(error);
        }
        Ok(Arc::new(gpu))
    }

    fn create_layouts(&mut self) -> Result<()> {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let window = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER_DYNAMIC)
            .descriptor_count(1)
            .stage_flags(stage);
        let bindings = [0, 1].map(|binding| window.binding(binding));
        let push = [vk::PushConstantRange::default()
            .stage_flags(stage)
            .size(self.adapter.limits.max_push_constants_size)];
        // SAFETY: the descriptions are complete and within the device's limits.
        unsafe {
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            self.set_layout = self
                .raw
                .create_descriptor_set_layout(&set, None)
                .of("vkCreateDescriptorSetLayout")?;
            let sets = [self.set_layout];
            let layout = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&push);
            self.layout =
                self.raw.create_pipeline_layout(&layout, None).of("vkCreatePipelineLayout")?;
        }
        Ok(())
    }

    /// # Safety
    /// Everything else that was made from the device is gone.
    pub(crate) unsafe fn destroy(&self) {
        // SAFETY: the caller guarantees that the device's other objects are gone. Null handles are accepted.
        unsafe {
            self.raw.destroy_pipeline_layout(self.layout, None);
            self.raw.destroy_descriptor_set_layout(self.set_layout, None);
            let _alone = lifecycle_lock();
            self.raw.destroy_device(None);
        }
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |loss| Err(loss.clone()))
    }

    pub(crate) fn allocate(&self, kind: MemoryKind, size: u64) -> Result<Memory> {
        let allocated = self.allocations.allocate(&self.raw, &self.adapter, kind, size);
        allocated.map_err(|error| self.observe(error))
    }

    /// # Safety
    /// `memory` came from `allocate`, and no unfinished work touches it.
    pub(crate) unsafe fn free(&self, memory: Memory) {
        // SAFETY: the caller guarantees that the memory is this device's, and idle.
        unsafe { self.allocations.free(&self.raw, memory) };
    }

    /// Runs `work` unless the device is being given up. Once a loss has been reported, the runtime
    /// frees what held-back commands name, so they are encoded and submitted only in here.
    /// `work` must not call [`lose`](Self::lose), which waits for it. The caller passes any error to
    /// that or to [`observe`](Self::observe), so that it is not reported while work still runs.
    pub(crate) fn unless_lost<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_stopping = self.is_stopping.read().unwrap_or_else(PoisonError::into_inner);
        let outcome = match *is_stopping {
            true => Err(vk::Result::ERROR_DEVICE_LOST).of("vkQueueSubmit"),
            false => work(),
        };
        drop(is_stopping);
        outcome
    }

    /// # Safety
    /// `work` is valid, and waits only for signals that have been submitted.
    pub(crate) unsafe fn submit(
        &self,
        hardware_queue: usize,
        work: vk::SubmitInfo<'_>,
    ) -> Result<()> {
        let queue = lock(&self.hardware_queues[hardware_queue]);
        let earlier = self.submits.fetch_add(1, Relaxed);
        let result = if earlier >= self.adapter.restrictions.submits_until_loss {
            Err(vk::Result::ERROR_DEVICE_LOST)
        } else {
            // SAFETY: the caller guarantees that the work is valid, and the queue is locked.
            unsafe { self.raw.queue_submit(*queue, &[work], vk::Fence::null()) }
        };
        result.of("vkQueueSubmit")
    }

    /// Gives the device up. The error is given only once none of its work is running.
    #[cold]
    pub(crate) fn lose(&self, cause: &Error) -> Error {
        let stop = || {
            *self.is_stopping.write().unwrap_or_else(PoisonError::into_inner) = true;
            for queue in &self.hardware_queues {
                // SAFETY: the queue is locked. On a device that is really lost, this returns at once.
                let wait = || unsafe { self.raw.queue_wait_idle(*lock(queue)) };
                // Any other failure is a lack of memory, and says nothing of the work.
                while !matches!(wait(), Ok(()) | Err(vk::Result::ERROR_DEVICE_LOST)) {
                    std::thread::sleep(std::time::Duration::from_millis(10));
                }
            }
            let loss = Error::new(
                ErrorKind::DeviceLost,
                cause.call(),
                "the device is lost; make a new context",
            );
            match cause.native_code() {
                Some(code) => loss.with_native_code(code),
                None => loss,
            }
        };
        self.lost.get_or_init(stop).clone()
    }

    /// Passes an error on, and remembers it if it tells of the device's loss.
    pub(crate) fn observe(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::DeviceLost { self.lose(&error) } else { error }
    }
}
