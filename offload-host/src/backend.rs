//! The back end and its settings.

use crate::device::HostDevice;
use crate::memory::Ram;
use crate::team::Team;
use offload_hal::{
    Backend, Device, DeviceClass, Error, ErrorKind, ImageFormat, Properties, Result, Unavailable,
};
use std::num::NonZero;
use std::sync::{Arc, OnceLock};

const MAX_DEVICES: usize = 64;
const MAX_THREADS: usize = 4096;

/// The host back end. Its devices have separate memory and globals, and share the cores.
#[derive(Debug, Default)]
pub struct HostBackend {
    devices: Option<usize>,
    threads: Option<usize>,
    machine: OnceLock<Machine>,
}

#[derive(Debug)]
struct Machine {
    team: Arc<Team>,
    ram: Arc<Ram>,
}

impl HostBackend {
    /// One device on all the cores that the process may use.
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers `count` devices, up to 64.
    #[must_use]
    pub fn with_devices(self, count: usize) -> Self {
        Self { devices: Some(count), ..self }
    }

    /// Spreads each kernel over `count` threads, from 1 to 4,096.
    #[must_use]
    pub fn with_threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
    }

    fn machine(&self) -> &Machine {
        self.machine.get_or_init(|| {
            let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
            let threads = self.threads.unwrap_or_else(cores).clamp(1, MAX_THREADS);
            Machine { team: Team::new(threads), ram: Arc::new(Ram::new()) }
        })
    }
}

fn processor_name() -> Option<String> {
    use std::io::{BufRead, BufReader};
    // Reading no further than the first processor keeps this quick on large machines.
    let lines = BufReader::new(std::fs::File::open("/proc/cpuinfo").ok()?).lines();
    let line = lines.map_while(Result::ok).take(32).find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

// SAFETY: it returns only the devices of this crate, which keep the contracts of their traits.
unsafe impl Backend for HostBackend {
    fn name(&self) -> &str {
        "host"
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        let count = self.devices.unwrap_or(1);
        if !(1..=MAX_DEVICES).contains(&count) {
            let why = format!("{count} host devices were asked for; ask for 1 to {MAX_DEVICES}");
            return Err(Unavailable::NoDevices(why));
        }
        let machine = self.machine();
        let name = processor_name().unwrap_or_else(|| "CPU".into());
        let mut properties = Properties::new(name, DeviceClass::Cpu, machine.ram.total());
        properties.architecture = std::env::consts::ARCH.into();
        properties.image_formats = vec![ImageFormat::HostFunctions, ImageFormat::HostElf];
        properties.compute_units = machine.team.threads() as u32;
        properties.resident_threads = properties.compute_units;
        properties.driver_version = env!("CARGO_PKG_VERSION").into();
        properties.min_alignment = 64;
        properties.max_grid = [i32::MAX as u32, 65_535, 65_535];
        properties.max_block = [1024; 3];
        properties.max_block_threads = 1024;
        properties.max_block_memory = 1 << 20;
        properties.max_argument_bytes = 32 << 10;
        properties.pageable_copies = true;
        properties.copies_by_address = true;
        properties.unified_memory = true;
        properties.live_host_memory = true;
        properties.timing = true;
        Ok(vec![properties; count])
    }

    unsafe fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        if index >= self.devices.unwrap_or(1) {
            let message = format!("there is no host device {index}");
            return Err(Error::new(ErrorKind::Unavailable, "open", message));
        }
        let Machine { team, ram } = self.machine();
        Ok(Arc::new(HostDevice { team: Arc::clone(team), ram: Arc::clone(ram) }))
    }

    unsafe fn destroy(&self) -> Result<()> {
        if let Some(machine) = self.machine.get() {
            machine.team.stop();
        }
        Ok(())
    }
}
