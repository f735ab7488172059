//! A CPU build that stands in for machine code, which nothing here can execute. It runs each block
//! as one call, so it shows that a launch arrives, and nothing about the image's own code.

use crate::image::Image;
use crate::library::{Build, Library};
use crate::{Code, Launch, Reason, Result, model};
use std::path::Path;
use std::sync::Arc;

/// `offload_block_range` of `offload_host.h`.
#[repr(C)]
struct BlockRange {
    first: u64,
    end: u64,
    grid: [u32; 3],
    block: [u32; 3],
    block_memory: *mut CacheLine,
    block_memory_bytes: u64,
}

#[repr(C, align(64))]
#[derive(Clone, Copy)]
struct CacheLine([u8; 64]);

fn lines(bytes: usize) -> Vec<CacheLine> {
    vec![CacheLine([0xA5; 64]); bytes / 64 + 1]
}

/// The entry point of a build that was made for one kernel, whatever that is named.
const ONLY_KERNEL: &str = "offload_sim_kernel";

/// A fresh copy of a CPU build, if one has all kernels of the image.
#[derive(Debug)]
pub struct StandIn(Option<(Arc<Build>, Library)>);

impl StandIn {
    /// Loads the build at `path`, which was made for one image.
    ///
    /// # Safety
    /// The build's constructors run.
    pub unsafe fn open(path: &Path) -> std::result::Result<Self, String> {
        let build = Build::read(path)?;
        // SAFETY: the caller trusts the build.
        let opened = unsafe { Library::open(&build.bytes) };
        let (library, _file) = opened.map_err(|cause| cause.to_string())?;
        Ok(Self(Some((Arc::new(build), library))))
    }

    /// Takes the newest of `builds` that fits.
    pub(crate) fn for_image(image: &Image, builds: &[Arc<Build>]) -> Result<Self> {
        let fits = |build: &&Arc<Build>| {
            image.kernels.iter().all(|it| build.exports.contains_key(&it.name))
        };
        let Some(build) = builds.iter().rfind(fits) else { return Ok(Self(None)) };
        // SAFETY: whoever registered the build trusts it.
        let opened = unsafe { Library::open(&build.bytes) };
        let (library, _file) =
            opened.map_err(|cause| Reason::Internal.violation(cause.to_string()))?;
        Ok(Self(Some((build.clone(), library))))
    }

    /// A symbol's size and address.
    fn find(&self, name: &str) -> Option<(u64, u64)> {
        let (build, library) = self.0.as_ref()?;
        Some((*build.exports.get(name)?, library.find(name)?))
    }
}

/// The arguments, with each word that looks like a device address replaced by its host address.
fn host_arguments(launch: &Launch<'_>) -> Vec<CacheLine> {
    let mut arguments = launch.arguments.to_vec();
    for parameter in &launch.kernel.parameters {
        let Ok(word) = <&mut [u8; 8]>::try_from(&mut arguments[parameter.clone()]) else {
            continue;
        };
        let address = u64::from_ne_bytes(*word);
        if let Some(view) = launch.views.iter().find(|view| view.contains(address)) {
            *word = (view.host + (address - view.start)).to_ne_bytes();
        }
    }
    let mut aligned = lines(arguments.len());
    for (line, bytes) in aligned.iter_mut().zip(arguments.chunks(64)) {
        line.0[..bytes.len()].copy_from_slice(bytes);
    }
    aligned
}

impl Code for StandIn {
    fn global(&self, name: &str, bytes: u64) -> Result<Option<u64>> {
        match self.find(name) {
            Some((own, _)) if own < bytes => {
                Err(Reason::Internal.violation(format!("the CPU's {name} is smaller")))
            }
            found => Ok(found.map(|(_, address)| address)),
        }
    }

    unsafe fn run(&self, launch: &Launch<'_>) -> Result {
        let Launch { kernel, geometry, .. } = launch;
        let Some((_, entry)) = self.find(ONLY_KERNEL).or_else(|| self.find(&kernel.name)) else {
            if model().lock().settings.skip_kernels {
                return Ok(());
            }
            let name = &kernel.name;
            let breach = format!("no CPU build has all kernels of {name}'s image; register one");
            return Err(Reason::NotSupported.violation(breach));
        };
        let mut block_memory = lines((kernel.block_memory + geometry.dynamic_memory) as usize);
        let range = BlockRange {
            first: 0,
            end: geometry.grid.map(u64::from).iter().product(),
            grid: geometry.grid,
            block: geometry.block,
            block_memory: block_memory.as_mut_ptr(),
            block_memory_bytes: geometry.dynamic_memory,
        };
        // SAFETY: a registered build exports grid kernels, and the caller guarantees that this one
        // may be run with these arguments.
        unsafe {
            let kernel: unsafe extern "C" fn(&BlockRange, *const CacheLine) =
                std::mem::transmute(entry);
            kernel(&range, host_arguments(launch).as_ptr());
        }
        Ok(())
    }
}
