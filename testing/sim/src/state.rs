//! The owner of every object. What can be done with them is in `operations`.

use crate::library::Build;
use crate::objects::device::{Device, Health};
use crate::objects::event::Event;
use crate::objects::graph::{Executable, Graph};
use crate::objects::manual_event::ManualEvent;
use crate::objects::memory::{Physical, Range, Region};
use crate::objects::module::Module;
use crate::objects::stream::Stream;
use crate::pages::Store;
use crate::{Function, Handle, LiveCount, MemoryKind, Settings};
use crate::{Reason, Result};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

/// Every object of every device. Nothing waits or runs a kernel while it is locked.
#[derive(Debug)]
pub struct State {
    /// May change while the model runs.
    pub settings: Settings,
    pub(crate) devices: Vec<Device>,
    pub(crate) streams: BTreeMap<Handle, Stream>,
    pub(crate) events: BTreeMap<Handle, Event>,
    pub(crate) manual_events: BTreeMap<Handle, ManualEvent>,
    pub(crate) modules: BTreeMap<Handle, Module>,
    pub(crate) functions: BTreeMap<Handle, Function>,
    pub(crate) graphs: BTreeMap<Handle, Graph>,
    pub(crate) executables: BTreeMap<Handle, Executable>,
    pub(crate) regions: BTreeMap<u64, Region>,
    pub(crate) ranges: BTreeMap<u64, Range>,
    pub(crate) physical: BTreeMap<Handle, Arc<Physical>>,
    pub(crate) store: Store,
    pub(crate) builds: Vec<Arc<Build>>,
    pub(crate) holds: u32,
    /// The PTX instructions that finished launches have executed, counted for each thread.
    pub(crate) instructions: u64,
    /// What resets destroyed. It stays in the counts, or a reset would hide every leak.
    pub(crate) destroyed_by_reset: BTreeMap<&'static str, u64>,
    live_counts: BTreeMap<&'static str, Arc<()>>,
    last_handle: Handle,
    log: Option<File>,
}

impl State {
    pub(crate) fn new(settings: Settings) -> Self {
        let build = |path: &_| Arc::new(Build::read(path).expect("bad OFFLOAD_SIM_KERNELS"));
        let append = |path| File::options().create(true).append(true).open(path);
        Self {
            devices: (0..settings.devices).map(|_| Device::default()).collect(),
            streams: BTreeMap::new(),
            events: BTreeMap::new(),
            manual_events: BTreeMap::new(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
            graphs: BTreeMap::new(),
            executables: BTreeMap::new(),
            regions: BTreeMap::new(),
            ranges: BTreeMap::new(),
            physical: BTreeMap::new(),
            store: Store::default(),
            builds: settings.kernels.iter().map(|path| build(path.as_path())).collect(),
            holds: 0,
            instructions: 0,
            destroyed_by_reset: BTreeMap::new(),
            live_counts: BTreeMap::new(),
            last_handle: 0x10_0000,
            log: settings.log.clone().map(|path| append(path).expect("bad OFFLOAD_SIM_LOG")),
            settings,
        }
    }

    /// Counts one more object of this sort.
    pub fn count_live(&mut self, sort: &'static str) -> LiveCount {
        LiveCount { _share: self.live_counts.entry(sort).or_default().clone() }
    }

    /// Fails with the sticky code if the device is lost.
    pub fn check_health(&self, device: usize) -> Result {
        match self.devices[device].health {
            Health::Lost(code) => Err(Reason::Lost(code).expected("the device is lost")),
            _ => Ok(()),
        }
    }

    /// A number that names nothing yet.
    pub fn new_handle(&mut self) -> Handle {
        self.last_handle += 16;
        self.last_handle
    }

    pub(crate) fn log(&self, line: impl FnOnce() -> String) {
        if let Some(mut file) = self.log.as_ref() {
            file.write_all((line() + "\n").as_bytes()).expect("cannot write OFFLOAD_SIM_LOG");
        }
    }

    /// The sort and device of each object that a reset destroys.
    pub(crate) fn resettable(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let streams = self.streams.values().filter(|stream| stream.is_counted());
        let memory = self.regions.values().filter_map(|region| match region.kind {
            MemoryKind::Global | MemoryKind::Mapping => None,
            MemoryKind::Registration => Some(("registration", region.device)),
            _ => Some(("memory", region.device)),
        });
        memory
            .chain(streams.map(|stream| ("stream", stream.device)))
            .chain(self.events.values().map(|event| ("event", event.device)))
            .chain(self.modules.values().map(|module| ("module", module.device)))
    }

    /// How many objects of each sort the client has not given back. No count is zero.
    pub fn handles(&self) -> BTreeMap<&'static str, u64> {
        let mappings = self.regions.values().filter(|region| region.kind == MemoryKind::Mapping);
        let mut counts = self.destroyed_by_reset.clone();
        counts.extend([
            ("context", self.devices.iter().map(|device| device.retains).sum()),
            ("range", self.ranges.len() as u64),
            ("physical", self.physical.len() as u64),
            ("mapping", mappings.count() as u64),
        ]);
        for (sort, _) in self.resettable() {
            *counts.entry(sort).or_default() += 1;
        }
        for (sort, shares) in &self.live_counts {
            *counts.entry(sort).or_default() += Arc::strong_count(shares) as u64 - 1;
        }
        counts.retain(|_, count| *count > 0);
        counts
    }
}
