//! Loading a unit's image on a device at the device's next use, and unloading it.

use crate::abi::Entry;
use crate::device::{Device, Lane};
use crate::devices::{self, MAX_DEVICES};
use crate::image;
use crate::region::Region;
use crate::registry::{self, Symbol, Unit};
use crate::report::{Failure, Result, or_say};
use crate::table::Owner;
use crate::transfer::Port;
use crate::{exit, gpu, settings};
use offload_rt::hal::lock;
use offload_rt::{Image, raw};
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// A thread that is loading may be waiting for the loader's lock while a constructor on this one has
/// it. So after this long a thread loads a copy of its own, and the first to finish counts.
const PATIENCE: Duration = Duration::from_secs(5);

thread_local! {
    /// An image's constructors may call the library.
    static IS_LOADING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(crate) struct Gate {
    /// The registry's generation that is loaded. Release pairs with Acquire.
    generation: AtomicU64,
    is_taken: Mutex<bool>,
    released: Condvar,
}

/// A unit on one device.
#[derive(Default)]
pub(crate) struct Loaded {
    module: Option<raw::Module>,
    finale: Option<gpu::Ceremony>,
    /// Device memory that the image points to.
    blocks: Vec<raw::DevicePtr>,
}

/// A global's host address, size and device address.
pub(crate) type Global = (usize, usize, u64);

#[derive(Default)]
struct Prepared {
    loaded: Loaded,
    regions: Vec<(usize, Arc<Region>)>,
    globals: Vec<Global>,
}

/// What `omp_get_device_num` is on each device.
fn number_function(number: usize) -> usize {
    extern "C" fn get<const HIGH: i32, const LOW: i32>() -> i32 {
        16 * HIGH + LOW
    }
    macro_rules! rows {
        ($($high:literal)*) => { [$(rows!(@ $high 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
        (@ $high:literal $($low:literal)*) => { [$(get::<$high, $low> as extern "C" fn() -> i32),*] };
    }
    let all: [_; MAX_DEVICES / 16] = rows!(0 1 2 3 4 5 6 7);
    all[number / 16][number % 16] as usize
}

impl Device {
    #[inline]
    pub(crate) fn load_new_units(&self) -> Result<()> {
        if self.gate.generation.load(Acquire) == registry::generation() {
            Ok(())
        } else {
            self.catch_up()
        }
    }

    #[cold]
    fn catch_up(&self) -> Result<()> {
        if IS_LOADING.replace(true) {
            return Ok(());
        }
        let Gate { generation: loaded, is_taken, released } = &self.gate;
        if let Ok((mut is_taken, _)) =
            released.wait_timeout_while(lock(is_taken), PATIENCE, |taken| *taken)
        {
            *is_taken = true;
        }
        let generation = registry::generation();
        let result = registry::units().iter().try_for_each(|unit| {
            self.load(unit).map_err(|why| {
                Failure::new(format_args!(
                    "the image in {} is refused by {}: {why}",
                    unit.file, self.selector
                ))
            })
        });
        if result.is_ok() {
            // Not `fetch_max`, which ThreadSanitizer cannot see.
            let _ = loaded.fetch_update(Release, Relaxed, |known| Some(known.max(generation)));
        }
        *lock(is_taken) = false;
        released.notify_all();
        IS_LOADING.set(false);
        result
    }

    fn load(&self, unit: &Unit) -> Result<()> {
        if self.state().units.contains_key(&unit.id) {
            return Ok(());
        }
        let mut attempt = Ok(Prepared::default());
        for code in unit.images(|target| target.may_fit(self.family, &self.properties.architecture))
        {
            attempt = self.prepare(unit, code);
            if attempt.is_ok() {
                break;
            }
        }
        let Prepared { loaded, regions, globals } = attempt?;
        if !unit.stays_loaded() {
            exit::watch_handlers();
        }
        let mut state = self.state();
        if !unit.is_registered() || state.units.contains_key(&unit.id) {
            drop(state);
            return self.discard(loaded);
        }
        state.units.insert(unit.id, loaded);
        // Two units may share a region or a global, and the first one's copy counts.
        for (key, region) in regions {
            state.regions.entry(key).or_insert(region);
        }
        for (start, size, address) in globals {
            let _ = state.table.insert_permanent(start, size, address, Owner::Unit(unit.id));
        }
        Ok(())
    }

    fn prepare(&self, unit: &Unit, mut code: Vec<u8>) -> Result<Prepared> {
        let original = self.open()?.is_watched().then(|| code.clone());
        if self.is_cpu() {
            let imports = [
                ("omp_get_device_num", number_function(self.number)),
                ("omp_is_initial_device", number_function(0)),
            ];
            image::rebind(&mut code, &imports)?;
        }
        // SAFETY: the code is the program's own.
        let module = unsafe { self.open()?.load(Image::Binary(&code)) }?;
        original.inspect(|image| module.record_as(image));
        let port = Port::new(self, Lane::of_thread)?;
        let elf = (!self.is_cpu()).then(|| image::parse(&code)).transpose()?;
        let environments = elf.as_ref().map(gpu::kernel_environments).unwrap_or_default();
        let (mut prepared, mut indirect) = (Prepared::default(), Vec::new());
        for symbol in unit.symbols() {
            if symbol.size == 0 {
                let environment = environments.get(&*symbol.name).copied();
                let region = Region::new(unit.id, &module, symbol.name, environment);
                prepared.regions.push((symbol.address, Arc::new(region)));
            } else {
                prepared.globals.push(locate(unit, &module, port, &symbol, &mut indirect)?);
            }
        }
        if let Some(elf) = &elf {
            let blocks = &mut prepared.loaded.blocks;
            gpu::write_device_environment(port, &module, indirect, settings::get(), blocks)?;
            gpu::Ceremony::find(self, elf, "init")
                .map_or(Ok(()), |opening| opening.perform(port, &module))?;
            prepared.loaded.finale = gpu::Ceremony::find(self, elf, "fini");
        }
        prepared.loaded.module = Some(module);
        Ok(prepared)
    }

    fn run_destructors(
        &self,
        module: Option<&raw::Module>,
        finale: Option<gpu::Ceremony>,
    ) -> Result<()> {
        let Some((module, finale)) = module.zip(finale) else { return Ok(()) };
        finale.perform(Port::new(self, Lane::of_thread)?, module)
    }

    fn discard(&self, Loaded { module, finale, blocks }: Loaded) -> Result<()> {
        let ended = self.run_destructors(module.as_ref(), finale);
        // SAFETY: no buffer owns them.
        blocks.into_iter().try_for_each(|block| Ok(unsafe { self.open()?.free(block) }?)).and(ended)
    }
}

/// Where a global is on the device. For a function or a virtual table, the image has a pointer to it.
fn locate(
    unit: &Unit,
    module: &raw::Module,
    port: Port<'_>,
    symbol: &Symbol,
    indirect: &mut Vec<[u64; 2]>,
) -> Result<Global> {
    let global = module.global(&symbol.name)?;
    if symbol.flags & (Entry::INDIRECT | Entry::VTABLE) == 0 {
        if global.size < symbol.size as u64 {
            let why = format_args!(
                "its {} has {} bytes, and the host's {}",
                symbol.name, global.size, symbol.size
            );
            return Err(Failure::new(why));
        }
        // Then the global is a pointer, which must lead to the host's variable.
        if let Some(value) = registry::has_unified_memory().then(|| unit.value_of(symbol)).flatten()
        {
            port.write_global(global, &value)?;
        }
        return Ok((symbol.address, symbol.size, global.address.0));
    }
    let target = port.read_word(global)?;
    let size = if symbol.flags & Entry::VTABLE == 0 { 1 } else { symbol.size };
    indirect.extend(
        (0..size as u64).step_by(8).map(|slot| [symbol.address as u64 + slot, target + slot]),
    );
    Ok((symbol.address, size, target))
}

pub(crate) fn unregister(descriptor: usize) {
    let Some(unit) = registry::find(descriptor) else { return };
    if unit.stays_loaded() {
        return devices::numbered().for_each(|device| end_at_exit(&unit, device));
    }
    unit.withdraw();
    for device in devices::numbered() {
        let mut state = device.state();
        let loaded = state.units.remove(&unit.id).unwrap_or_default();
        let regions = Vec::from_iter(state.regions.extract_if(|_, region| region.unit == unit.id));
        state.table.remove_unit(unit.id);
        drop(state);
        drop(regions);
        or_say(&unit.file, device.discard(loaded));
    }
}

/// The image stays loaded, since destructors that run later may still use the device.
fn end_at_exit(unit: &Unit, device: &Device) {
    let ending = device.state_at_exit().and_then(|mut state| {
        let loaded = state.units.get_mut(&unit.id)?;
        Some((loaded.module.clone(), loaded.finale.take()))
    });
    // The driver may have shut down already.
    let _ = ending.map(|(module, finale)| device.run_destructors(module.as_ref(), finale));
}
