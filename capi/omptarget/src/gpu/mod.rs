//! Running a kernel on a GPU, as LLVM's device runtime expects. That runtime is linked into every GPU image.

mod amd;
mod constructors;
mod contents;
mod geometry;

pub(crate) use amd::adapt_to_hip;
pub(crate) use constructors::{FunctionArray, InitFiniKernel, Phase};
pub(crate) use contents::Contents;

use crate::abi::{KernelArguments, KernelEnvironment};
use crate::image::Family;
use crate::report::{Failure, Result};
use crate::rpc::{ServedLaunch, Server};
use crate::settings;
use geometry::Limits;
use offload_rt::Geometry;
use offload_rt::raw::{self, ArgumentPack, Convention, Module};
use std::sync::{Arc, OnceLock};

pub(crate) struct Kernel {
    module: Module,
    pub(crate) name: String,
    /// Looked up at first use, when a driver may also load it.
    function: OnceLock<raw::Kernel>,
    environment: Option<KernelEnvironment>,
    /// Its image's, if that calls the host.
    server: Option<Arc<Server>>,
}

impl Kernel {
    pub(crate) fn new(
        module: &Module,
        name: String,
        environment: Option<KernelEnvironment>,
        server: Option<&Arc<Server>>,
    ) -> Self {
        Self {
            module: module.clone(),
            name,
            function: OnceLock::new(),
            environment,
            server: server.cloned(),
        }
    }

    fn function(&self) -> Result<&raw::Kernel> {
        if let Some(function) = self.function.get() {
            return Ok(function);
        }
        let function = self.module.kernel(&self.name, Convention::Grid)?;
        Ok(self.function.get_or_init(|| function))
    }

    /// The size of the buffer that these teams need for a reduction, or zero.
    pub(crate) fn reduction_bytes(&self, geometry: &Geometry) -> u64 {
        self.environment.map_or(0, |environment| environment.reduction_bytes(geometry.blocks()))
    }

    pub(crate) fn max_block_memory(&self) -> Result<u32> {
        Ok(self.function()?.info().max_block_memory)
    }

    /// The blocks and threads that a region gets on a device of this `family`.
    pub(crate) fn geometry(&self, family: Family, arguments: &KernelArguments) -> Result<Geometry> {
        let (properties, threads) =
            (self.module.device().properties(), self.function()?.info().max_block_threads);
        Ok(Limits::new(family, properties, threads, settings::get())
            .choose(self.environment, arguments))
    }

    /// If the kernel may call the host, its end must be waited for through the result.
    ///
    /// # Safety
    /// The words are the kernel's arguments.
    pub(crate) unsafe fn launch(
        &self,
        queue: &raw::Queue,
        geometry: &Geometry,
        words: &[u64],
    ) -> Result<Option<ServedLaunch>> {
        let kernel = self.function()?;
        let sizes = kernel.info().parameter_sizes.clone().unwrap_or_else(|| vec![8; words.len()]);
        if sizes.len() > words.len() || sizes.iter().any(|size| *size > 8) {
            let why = format_args!(
                "{} takes arguments of sizes {sizes:?}, and has {} words",
                self.name,
                words.len()
            );
            return Err(Failure::new(why));
        }
        let mut pack = ArgumentPack::new();
        for (word, size) in words.iter().zip(sizes) {
            pack.push(&word.to_le_bytes()[..size], size);
        }
        // SAFETY: the caller guarantees that the words are the kernel's arguments.
        let launch = || unsafe { queue.launch(kernel, geometry, pack.arguments()) };
        match &self.server {
            Some(server) => server.serve(queue, launch).map(Some),
            None => Ok(launch().map(|()| None)?),
        }
    }
}
