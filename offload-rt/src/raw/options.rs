//! A context's settings.

use super::claims::Claims;
use crate::Diagnostics;
use offload_hal::Backend;
use std::{fmt, sync::Arc};

/// How pools get memory from a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Growth {
    /// What the back end recommends: virtual memory on the CPU, and chunks on GPUs.
    #[default]
    Automatic,
    /// Virtual memory where the device has it, and chunks elsewhere.
    VirtualMemory,
    /// Separate chunks, always.
    Chunks,
}

/// A context's settings. Limits apply to each pool: one for each device and kind of memory.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    backends: Vec<Arc<dyn Backend>>,
    pub(super) pools: PoolSettings,
}

#[derive(Clone, Debug)]
pub(super) struct PoolSettings {
    pub(super) growth: Growth,
    pub(super) budget: Option<u64>,
    pub(super) pending_limit: u64,
    pub(super) trim_on_free_above: u64,
    pub(super) claims: Option<Arc<Claims>>,
    pub(super) foreign_pointers: bool,
    pub(super) diagnostics: Option<Diagnostics>,
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self {
            growth: Growth::default(),
            budget: None,
            pending_limit: 256 << 20,
            trim_on_free_above: u64::MAX,
            claims: None,
            foreign_pointers: false,
            diagnostics: None,
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a back end, which serves only the first context to use it. A context that is given any uses
    /// those alone, in place of the built-in ones.
    pub fn backend(mut self, backend: Arc<dyn Backend>) -> Self {
        self.backends.push(backend);
        self
    }

    /// How pools grow.
    pub fn growth(mut self, growth: Growth) -> Self {
        self.pools.growth = growth;
        self
    }

    /// The most bytes that a pool holds. There is no budget by default.
    pub fn budget(mut self, bytes: u64) -> Self {
        self.pools.budget = Some(bytes);
        self
    }

    /// How many freed bytes may wait for one queue's work before the pool stops growing for it. Past
    /// that, the calls that feed this queue wait while it makes progress. The default is 256 MiB.
    pub fn pending_limit(mut self, bytes: u64) -> Self {
        self.pools.pending_limit = bytes;
        self
    }

    /// A [free by pointer](super::Device::free) of more bytes than this also trims the pool. By
    /// default nothing goes back until a trim is asked for.
    pub fn trim_on_free_above(mut self, bytes: u64) -> Self {
        self.pools.trim_on_free_above = bytes;
        self
    }

    /// No two allocations of the context get the same address, even where drivers hand out equal
    /// ones. A bare pointer is then never [ambiguous](offload_hal::ErrorKind::Ambiguous).
    pub fn unique_addresses(mut self) -> Self {
        self.pools.claims = Some(Arc::default());
        self
    }

    /// Raw copies and fills take a pointer that the context does not know for another library's, on
    /// devices that [copy by address](offload_hal::Properties::copies_by_address). A freed pointer
    /// then goes unnoticed.
    pub fn foreign_pointers(mut self) -> Self {
        self.pools.foreign_pointers = true;
        self
    }

    /// Has `diagnostics` watch the context, in place of what the environment asks for.
    pub fn diagnostics(mut self, diagnostics: &Diagnostics) -> Self {
        self.pools.diagnostics = Some(diagnostics.clone());
        self
    }

    pub(super) fn into_backends(self) -> Vec<Arc<dyn Backend>> {
        if self.backends.is_empty() { super::built_in::backends() } else { self.backends }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backends: Vec<_> = self.backends.iter().map(|backend| backend.name()).collect();
        f.debug_struct("Options").field("backends", &backends).field("pools", &self.pools).finish()
    }
}
