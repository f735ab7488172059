//! Restoring a recorded launch, running it, and comparing what it leaves.

use super::addresses::Addresses;
use offload_diagnostics::{Recording, Region};
use offload_ir::stored::Stored;
use offload_rt::raw::{ArgumentPack, Convention, Device, DevicePtr, Kernel, Module, Queue};
use offload_rt::{DeviceClass, Error, ErrorKind, Geometry, HostKernel, Image, Result};
use std::time::{Duration, Instant};

pub struct Replay<'a> {
    /// Each with its address now, which differs only for a global.
    regions: Vec<(&'a Region, DevicePtr)>,
    kernel: Kernel,
    geometry: Geometry,
    arguments: ArgumentPack,
    queue: Queue,
    _array: Option<ArgumentArray>,
    _addresses: Addresses<'a>,
}

#[derive(Default)]
pub struct Difference {
    pub bytes: u64,
    pub first: Option<u64>,
}

/// # Safety
/// The recording's code is trusted, and is launched only as it allows.
unsafe fn load(device: &Device, it: &Recording) -> Result<Module> {
    if !Stored::is_in(&it.image) {
        // SAFETY: the caller trusts the code.
        return unsafe { device.load(Image::Binary(&it.image)) };
    }
    let failure = |kind| move |cause| Error::caused_by(kind, "replay", cause);
    let stored = Stored::from_bytes(&it.image).map_err(failure(ErrorKind::InvalidImage))?;
    let sizes = Vec::from_iter(it.arguments.iter().map(|argument| argument.value.len()));
    let interpreted = HostKernel::self_contained(&it.kernel, &sizes, move |range, arguments| {
        // SAFETY: the caller trusts the code, and its launches.
        unsafe { stored.run(range.blocks(), arguments) }.map_err(failure(ErrorKind::Fault))
    });
    // SAFETY: Rust functions have no constructors.
    unsafe { device.load(Image::HostFunctions(&[interpreted])) }
}

fn locate(module: &Module, region: &Region) -> Result<DevicePtr> {
    let Some(name) = &region.global else { return Ok(DevicePtr(region.address)) };
    let global = Some(module.global(name)?).filter(|it| it.size == region.before.len() as u64);
    let other =
        || Error::new(ErrorKind::InvalidImage, "replay", format!("{name:?} has another size"));
    global.map(|global| global.address).ok_or_else(other)
}

/// Whether this process maps `address` read-only, as it does a constant of a CPU's image. Such a
/// global needs no restoring: the loader has set its value and relocated its pointers.
fn is_read_only(DevicePtr(address): DevicePtr) -> bool {
    let holds = |line: &str| {
        let (start, rest) = line.split_once('-')?;
        let (end, access) = rest.split_once(' ')?;
        let [start, end] = [start, end].map(|number| u64::from_str_radix(number, 16).ok());
        (start?..end?).contains(&address).then(|| access.starts_with("r-"))
    };
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    mappings.lines().find_map(holds).unwrap_or(false)
}

/// The arguments of a function that takes an array of their addresses.
struct ArgumentArray {
    _values: Vec<Vec<u128>>,
    _addresses: Vec<usize>,
}

impl ArgumentArray {
    /// Takes the arguments out of `pack`, and leaves the array's address in their place.
    fn replace(pack: &mut ArgumentPack) -> Self {
        let aligned = |value: &[u8]| Vec::from_iter(value.chunks(16).map(widened));
        let values = Vec::from_iter(pack.arguments().values().map(aligned));
        let addresses = Vec::from_iter(values.iter().map(|it| it.as_ptr().expose_provenance()));
        *pack = ArgumentPack::new();
        pack.push_word(addresses.as_ptr().expose_provenance() as u64);
        Self { _values: values, _addresses: addresses }
    }
}

fn widened(bytes: &[u8]) -> u128 {
    u128::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

impl<'a> Replay<'a> {
    /// # Safety
    /// The recording's code is trusted, and tolerates `geometry`.
    pub unsafe fn new(device: &'a Device, it: &'a Recording, geometry: Geometry) -> Result<Self> {
        // First, before anything else can take those addresses.
        let _addresses = Addresses::map(device, &it.regions)?;
        // SAFETY: the caller guarantees that the recording's code is trusted.
        let module = unsafe { load(device, it) }?;
        let convention = if it.is_plain_call { Convention::PlainCall } else { Convention::Grid };
        let kernel = module.kernel(&it.kernel, convention)?;
        let regions = it.regions.iter().map(|region| Ok((region, locate(&module, region)?)));
        let mut regions = regions.collect::<Result<Vec<_>>>()?;

        let moved = |word: u64| {
            regions.iter().filter(|(region, _)| region.global.is_some()).find_map(
                |(global, now)| {
                    let offset = word.wrapping_sub(global.address);
                    (offset < global.before.len() as u64)
                        .then(|| now.offset(offset).0.to_ne_bytes())
                },
            )
        };
        let mut arguments = ArgumentPack::new();
        for argument in &it.arguments {
            let word = argument.value[..].try_into().ok().map(u64::from_ne_bytes).and_then(moved);
            // The first multiple of an offset that is past the earlier arguments is that offset.
            arguments.push(word.as_ref().map_or(&argument.value, |word| word), argument.offset);
        }
        let _array = it.takes_array.then(|| ArgumentArray::replace(&mut arguments));
        if device.properties().class == DeviceClass::Cpu {
            regions.retain(|(region, now)| region.global.is_none() || !is_read_only(*now));
        }
        Ok(Self {
            regions,
            kernel,
            geometry,
            arguments,
            queue: device.queue()?,
            _addresses,
            _array,
        })
    }

    /// Restores memory, runs the kernel, and says how long that took.
    pub fn run(&self) -> Result<Duration> {
        let Self { queue, kernel, geometry, arguments, .. } = self;
        let restored = self.regions.iter().try_for_each(|(Region { before, .. }, address)| {
            // SAFETY: the bytes outlive the wait below, and nothing else uses the device.
            unsafe { queue.upload(*address, before.as_ptr(), before.len() as u64) }
        });
        queue.synchronize().and(restored)?;
        let timestamp =
            || queue.device().properties().timing.then(|| queue.timestamp()).transpose();
        let (began, start) = (Instant::now(), timestamp()?);
        // SAFETY: the caller of `new` guarantees that the kernel tolerates this geometry, and its
        // arguments and memory are restored as they were recorded.
        unsafe { queue.launch(kernel, geometry, arguments.arguments()) }?;
        let end = timestamp()?;
        queue.synchronize()?;
        end.zip(start).map_or(Ok(began.elapsed()), |(end, start)| end.elapsed_since(&start))
    }

    pub fn compare(&self) -> Result<Difference> {
        let mut difference = Difference::default();
        for (region, address) in &self.regions {
            let expected = region.after.as_ref().unwrap_or(&region.before);
            let mut found = std::mem::ManuallyDrop::new(vec![0; expected.len()]);
            // SAFETY: the bytes are leaked unless the wait succeeds.
            unsafe { self.queue.download(found.as_mut_ptr(), *address, found.len() as u64) }?;
            self.queue.synchronize()?;
            let found = std::mem::ManuallyDrop::into_inner(found);
            let pairs = (region.address..).zip(found.iter().zip(expected));
            for (at, _) in pairs.filter(|(_, (found, expected))| found != expected) {
                difference.bytes += 1;
                difference.first.get_or_insert(at);
            }
        }
        Ok(difference)
    }
}
