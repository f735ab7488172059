//! Test equipment: makes a lenient driver behave like a strict one.

use std::time::Duration;

/// Limits below the device's own. They force paths that a software driver would never take.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Restrictions {
    pub push_constant_bytes: u32,
    pub groups: [u32; 3],
    pub allocations: u32,
    pub allocation_bytes: u64,
    pub indexed_bytes: u64,
    pub hardware_queues: u32,
    pub operations_per_submit: u32,
    /// How long a batch may stay open.
    pub flush_interval: Duration,
    /// Device memory is not mapped, so transfers are staged.
    pub discrete_memory: bool,
    /// Kernels cannot load or store single bytes.
    pub no_byte_access: bool,
    /// Optional features that the device seems to lack, by ash's names, such as `shader_float64`.
    pub hidden_features: &'static [&'static str],
    /// The submit after this many fails, as on a lost device.
    pub submits_until_loss: u64,
}

impl Default for Restrictions {
    fn default() -> Self {
        Self {
            push_constant_bytes: u32::MAX,
            groups: [u32::MAX; 3],
            allocations: u32::MAX,
            allocation_bytes: u64::MAX,
            indexed_bytes: u64::MAX,
            hardware_queues: u32::MAX,
            operations_per_submit: u32::MAX,
            flush_interval: Duration::from_millis(1),
            discrete_memory: false,
            no_byte_access: false,
            hidden_features: &[],
            submits_until_loss: u64::MAX,
        }
    }
}
