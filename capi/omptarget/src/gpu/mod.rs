//! Running a kernel on a GPU, as LLVM's device runtime expects. That runtime is linked into every GPU image.

mod constructors;
mod environment;
mod geometry;

pub(crate) use constructors::{InitFiniKernel, Phase};
pub(crate) use environment::kernel_environments;

use crate::abi::KernelArguments;
use crate::image::Family;
use crate::report::{Failure, Result, inform};
use crate::settings;
use environment::KernelEnvironment;
use geometry::Limits;
use offload_rt::raw::{self, ArgumentPack, Convention, Module};
use std::sync::OnceLock;

pub(crate) struct Kernel {
    module: Module,
    name: String,
    /// Looked up at first use, when a driver may also load it.
    function: OnceLock<raw::Kernel>,
    environment: Option<KernelEnvironment>,
}

impl Kernel {
    pub(crate) fn new(
        module: &Module,
        name: String,
        environment: Option<KernelEnvironment>,
    ) -> Self {
        Self { module: module.clone(), name, function: OnceLock::new(), environment }
    }

    fn function(&self) -> Result<&raw::Kernel> {
        if let Some(function) = self.function.get() {
            return Ok(function);
        }
        let function = self.module.kernel(&self.name, Convention::Grid)?;
        Ok(self.function.get_or_init(|| function))
    }

    /// The size of the buffer that its teams need for a reduction, or zero.
    pub(crate) fn reduction_bytes(&self) -> u64 {
        self.environment.map_or(0, |environment| environment.reduction_bytes)
    }

    /// `queue` belongs to the device that has this `family` and OpenMP's number `device`.
    ///
    /// # Safety
    /// The words are the kernel's arguments.
    pub(crate) unsafe fn launch(
        &self,
        queue: &raw::Queue,
        family: Family,
        device: usize,
        arguments: &KernelArguments,
        words: &[u64],
    ) -> Result<()> {
        let kernel = self.function()?;
        let (properties, kernel_threads) =
            (queue.device().properties(), kernel.info().max_block_threads);
        let limits = Limits::new(family, properties, kernel_threads, settings::get());
        let geometry = limits.choose(self.environment, arguments);
        inform!(
            LAUNCHES,
            "device {device} launches {} on {:?} blocks of {:?} threads",
            kernel.name(),
            geometry.grid,
            geometry.block
        );

        let sizes = kernel.info().parameter_sizes.clone().unwrap_or_else(|| vec![8; words.len()]);
        if sizes.len() > words.len() || sizes.iter().any(|size| *size > 8) {
            let why = format_args!(
                "{} takes arguments of sizes {sizes:?}, and has {} words",
                kernel.name(),
                words.len()
            );
            return Err(Failure::new(why));
        }
        let mut pack = ArgumentPack::new();
        for (word, size) in words.iter().zip(sizes) {
            pack.push(&word.to_le_bytes()[..size], size);
        }
        // SAFETY: the caller guarantees that the words are the kernel's arguments.
        Ok(unsafe { queue.launch(kernel, &geometry, pack.arguments()) }?)
    }
}
