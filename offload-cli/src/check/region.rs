//! Runs one OpenMP region through libomptarget, by the calls that clang would make for it.
//!
//! That happens in a child process, since a construct that fails ends its process.

use super::steps::{AMD_IMAGE, CUDA_IMAGE, Measurement, Outcome, advanced, compare, counting};
use crate::failure::Failure;
use crate::libraries::LIBOMPTARGET;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use std::ffi::c_char;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, ptr};

#[cfg(target_arch = "aarch64")]
const CPU_IMAGE: &[u8] = include_bytes!("../../kernels/region.aarch64.elf");
#[cfg(not(target_arch = "aarch64"))]
const CPU_IMAGE: &[u8] = include_bytes!("../../kernels/region.x86_64.elf");

/// The child's exit status if it finds no libomp.
const NO_LIBOMP: u8 = 77;

/// The child process of `offloadctl check`
#[derive(clap::Args)]
pub struct Options {
    device: String,
    folder: PathBuf,
    libomp: Option<PathBuf>,
}

#[repr(C)]
struct Entry {
    reserved: u64,
    version: u16,
    language: u16,
    flags: u32,
    key: *const u8,
    name: *const c_char,
    unused: [u64; 3],
}

/// The bounds of an image's bytes, and of its entries.
#[repr(C)]
struct Image(*const u8, *const u8, *const Entry, *const Entry);

/// The images, with their count first, and the bounds of the entries.
#[repr(C)]
struct Descriptor(i32, *const Image, *const Entry, *const Entry);

#[repr(C)]
struct Arguments {
    version: u32,
    count: u32,
    /// The bases, starts, sizes, map types, names and mappers.
    lists: [*const u64; 6],
    trip_count: u64,
    flags: u64,
    teams: [u32; 3],
    threads: [u32; 3],
    block_memory: u32,
}

/// Runs the region on `device`, with the program's `libomp` or else the system's.
pub fn check(device: &str, folder: &Path, libomp: Option<&Path>) -> Outcome {
    if !["host:", "cuda:", "amdgpu:"].iter().any(|backend| device.starts_with(backend)) {
        return Ok(Measurement::Skipped("OpenMP runs on cuda, amdgpu and host".into()));
    }
    let mut child = Command::new(env::current_exe()?);
    child.args(["openmp-region", device]).arg(folder).args(libomp);
    let output = child.env("OMP_TARGET_OFFLOAD", "MANDATORY").output()?;
    match output.status.code() {
        Some(0) => Ok(Measurement::Correct),
        Some(code) if code == i32::from(NO_LIBOMP) => Ok(Measurement::Skipped(
            "LLVM's libomp is not found; name a program that uses it".into(),
        )),
        _ => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(format!("{} ({})", said.trim().trim_start_matches("offloadctl: "), output.status)
                .into())
        }
    }
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let usual = ["libomp.so.5", "libomp.so"].map(PathBuf::from);
    // SAFETY: libomp is safe to load.
    let open = |file| unsafe { Library::open(Some(file), RTLD_NOW | RTLD_GLOBAL) }.ok();
    let libomp = options.libomp.iter().chain(&usual).find_map(open);
    let libomp = libomp.ok_or_else(|| Failure::NotStarted(NO_LIBOMP, "no libomp".into()))?;
    // Its exit handlers still need it.
    libomp.into_raw();
    // The loader's own words are the source of its errors.
    run_region(options)
        .map(drop)
        .map_err(|why| Failure::Negative(why.source().unwrap_or(&*why).to_string()))
}

fn run_region(Options { device, folder, .. }: &Options) -> Outcome {
    const TO_AND_FROM: u64 = 0x23;
    const BY_VALUE: u64 = 0x120;
    static KEY: u8 = 0;

    // With images for one back end alone, OpenMP numbers its devices as the runtime does.
    let (backend, index) = device.split_once(':').ok_or("the device has no index")?;
    let codes = match backend {
        "cuda" => vec![CUDA_IMAGE],
        "amdgpu" => offload_rt::amdgpu::bundle_members(AMD_IMAGE).unwrap_or_default(),
        _ => vec![CPU_IMAGE],
    };
    let (key, name) = (&raw const KEY, c"advance".as_ptr());
    let entries =
        [Entry { reserved: 0, version: 1, language: 1, flags: 0, key, name, unused: [0; 3] }];
    let Range { start: first, end } = entries.as_ptr_range();
    let bounds = codes.iter().map(|code| code.as_ptr_range());
    let images = Vec::from_iter(bounds.map(|code| Image(code.start, code.end, first, end)));
    let descriptor = Descriptor(images.len() as i32, images.as_ptr(), first, end);

    let mut words = counting();
    let values = [words.as_mut_ptr() as u64, words.len() as u64];
    let (sizes, types) = ([size_of_val(&words[..]) as u64, 8], [TO_AND_FROM, BY_VALUE]);
    let (values, none) = (values.as_ptr(), ptr::null());
    let arguments = Arguments {
        // Under this version, a kernel gets no launch environment.
        version: 2,
        count: 2,
        lists: [values, values, sizes.as_ptr(), types.as_ptr(), none, none],
        trip_count: 0,
        flags: 0,
        teams: [64, 1, 1],
        threads: [64, 1, 1],
        block_memory: 0,
    };

    type Register = unsafe extern "C" fn(&Descriptor);
    type Launch = unsafe extern "C" fn(*const u8, i64, i32, i32, *const u8, &Arguments) -> i32;
    let number = index.parse()?;
    // SAFETY: the types are those of LLVM's interface, the arguments are the kernel's, and the
    // descriptor outlives its registration.
    let status = unsafe {
        let library = Library::open(Some(folder.join(LIBOMPTARGET)), RTLD_NOW | RTLD_GLOBAL)?;
        let register = library.get::<Register>(c"__tgt_register_lib")?;
        let launch = library.get::<Launch>(c"__tgt_target_kernel")?;
        let unregister = library.get::<Register>(c"__tgt_unregister_lib")?;
        library.into_raw();
        register(&descriptor);
        let status = launch(ptr::null(), number, 64, 64, key, &arguments);
        unregister(&descriptor);
        status
    };
    if status != 0 {
        return Err("the region was left to the host".into());
    }
    compare(&words, advanced)
}
