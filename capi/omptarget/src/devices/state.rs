//! What a device's lock guards.

use crate::cpu::constructors::DeferredConstructors;
use crate::rpc::Server;
use crate::table::Table;
use crate::{cpu, gpu};
use offload_rt::raw::{DevicePtr, Module};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// Kernels and mappings share one lock, so that a region takes it once to find both. No image is loaded
/// or unloaded, and no kernel runs, under that lock.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) table: Table,
    /// By the address that stands for the region on the host.
    pub(crate) kernels: FxHashMap<usize, Arc<RegionKernel>>,
    /// The units that are in use, by id.
    pub(crate) units: FxHashMap<u64, LoadedUnit>,
    /// The units that are loaded ahead and not in use yet, by id.
    pub(crate) ahead: FxHashMap<u64, PreparedUnit>,
}

/// A region's kernel on one device.
pub(crate) struct RegionKernel {
    /// The id of the unit whose image holds it.
    pub(crate) unit: u64,
    pub(crate) code: Code,
}

pub(crate) enum Code {
    Cpu(cpu::Kernel),
    Gpu(gpu::Kernel),
}

/// What a unit holds on one device. It is empty if the unit has no image for that device.
#[derive(Default)]
pub(crate) struct LoadedUnit {
    pub(crate) module: Option<Module>,
    pub(crate) destructors: Option<gpu::InitFiniKernel>,
    /// It answers the image's calls to the host, if there are any.
    pub(crate) server: Option<Arc<Server>>,
    /// Device memory that the image points to.
    pub(crate) blocks: Vec<DevicePtr>,
}

/// A unit that is loaded, before its kernels and globals are entered in the device's state.
#[derive(Default)]
pub(crate) struct PreparedUnit {
    pub(crate) loaded: LoadedUnit,
    /// Where the image that was chosen lies in the unit's memory.
    pub(crate) image: Range<usize>,
    pub(crate) constructors: Option<DeferredConstructors>,
    pub(crate) kernels: Vec<(usize, Arc<RegionKernel>)>,
    pub(crate) globals: Vec<Global>,
}

/// A global that is present on the device for as long as its unit is loaded.
pub(crate) struct Global {
    pub(crate) host: usize,
    pub(crate) size: usize,
    pub(crate) device: u64,
}
