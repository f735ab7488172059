//! Loaded code.

use crate::{Field, HostKernel, Memory, Result};
use std::any::Any;

/// Code for a device to load.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Image<'a> {
    /// Compiled code in one of the device's [formats](crate::Properties::image_formats).
    Binary(&'a [u8]),
    /// Rust functions, for devices with [`ImageFormat::HostFunctions`].
    HostFunctions(&'a [HostKernel]),
}

/// A kind of image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageFormat {
    /// Rust functions of the running program. The addresses of such a device are host pointers.
    HostFunctions,
    /// An ELF shared object for the CPU.
    HostElf,
    /// SPIR-V in Vulkan's dialect.
    VulkanSpirv,
    /// PTX text, a cubin or a fatbin.
    Cuda,
    /// An AMD code object, or a clang offload bundle of them.
    AmdCodeObject,
    /// SPIR-V in OpenCL's dialect, or a native binary of Intel's.
    LevelZero,
}

/// How a kernel is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// Over a grid. On the CPU, calls with a [`BlockRange`](crate::BlockRange) spread over the cores.
    #[default]
    Grid,
    /// On the CPU only: a C function of integers and pointers, called once whatever the geometry.
    PlainCall,
}

/// The back end's name for a kernel, valid while its module is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelHandle(pub u64);

/// A kernel, and what the image and the device say of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelInfo {
    /// What a launch names.
    pub handle: KernelHandle,
    /// The size of each parameter, where the image tells.
    pub parameter_sizes: Option<Vec<usize>>,
    /// Where each parameter lies among the arguments, where the image tells.
    pub parameter_offsets: Option<Vec<usize>>,
    /// The back end passes arguments one by one, so theirs may differ from those offsets.
    pub takes_arguments_apart: bool,
    /// The most threads that a block of this kernel can have.
    pub max_block_threads: u32,
    /// The most dynamic memory that a block of this kernel can have.
    pub max_block_memory: u32,
    /// The block size that runs best.
    pub preferred_block_threads: u32,
    /// The only block shape that the image allows, if it fixes one.
    pub fixed_block: Option<[u32; 3]>,
    /// How many preferred blocks keep the device busy.
    pub saturating_blocks: u32,
}

impl KernelInfo {
    /// A kernel of which nothing else is known.
    pub fn new(handle: KernelHandle) -> Self {
        Self {
            handle,
            parameter_sizes: None,
            parameter_offsets: None,
            takes_arguments_apart: false,
            max_block_threads: u32::MAX,
            max_block_memory: u32::MAX,
            preferred_block_threads: 128,
            fixed_block: None,
            saturating_blocks: 1024,
        }
    }

    /// Sets the sizes and offsets of its parameters.
    pub fn set_parameters(&mut self, parameters: &[Field]) {
        self.parameter_sizes = Some(parameters.iter().map(|field| field.size).collect());
        self.parameter_offsets = Some(parameters.iter().map(|field| field.offset).collect());
    }
}

/// A loaded image, with its own copy of the image's globals.
///
/// # Safety
/// Handles and globals stay valid until the module is [destroyed](Self::destroy) or dropped.
pub unsafe trait Module: Any + Send + Sync {
    /// Finds a kernel by name.
    fn kernel(&self, name: &str, convention: Convention) -> Result<KernelInfo>;

    /// Finds a global variable by name. The module owns its memory.
    fn global(&self, name: &str) -> Result<Memory>;

    /// Unloads the image.
    ///
    /// # Safety
    /// No unfinished work uses its kernels or globals, and nothing calls it afterwards.
    unsafe fn destroy(&mut self) -> Result<()>;
}
