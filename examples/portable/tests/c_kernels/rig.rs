//! Compiling a source for one device, and running its kernels.

use libtest_mimic::{Completion, Failed};
use offload_build::{Compiler, Target};
use offload_rt::{
    Context, Device, Geometry, Image, ImageFormat, Launch, Len, Module, Reads, Signature, Writes,
};
use std::env;
use std::process::Command;

pub type Outcome = Result<Completion, Failed>;

/// Every kernel here takes words to read, words to write, and the number of the former.
const PRELUDE: &str = "#include <offload_kernel.h>
#define CASE(name) OFFLOAD_KERNEL(name, (const OFFLOAD_GLOBAL uint64_t *, in), \
    (OFFLOAD_GLOBAL uint64_t *, out), (uint64_t, count))
#define AS(to, from, value) (((union { from given; to taken; }){value}).taken)
#line 1
";

/// The program that `PTXAS` names, if any, must also accept PTX.
pub fn compile(source: &str, flags: &[&str], target: &Target) -> Result<Vec<u8>, Failed> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, [PRELUDE, source].concat())?;
    let mut compiler = Compiler::new().flag("-Wall").flag("-Werror");
    for flag in flags {
        compiler = compiler.flag(flag);
    }
    let image = compiler.compile(&file, target)?;
    if let (Some(ptxas), Target::Cuda(architecture)) = (env::var_os("PTXAS"), target) {
        std::fs::write(&file, &image)?;
        let mut ptxas = Command::new(ptxas);
        ptxas.args(["-O0", "-o", "/dev/null", "-arch", architecture]).arg(file.path());
        assert!(ptxas.status()?.success(), "ptxas refuses the image");
    }
    Ok(image)
}

pub struct Rig {
    pub device: Device,
}

impl Rig {
    pub fn new() -> Result<Self, Failed> {
        Ok(Self { device: Context::new().best_device()? })
    }

    pub fn on_the_cpu() -> Result<Self, Failed> {
        Ok(Self { device: Context::new().device("host")? })
    }

    pub fn target(&self) -> Option<Target> {
        let properties = self.device.properties();
        properties.image_formats.iter().find_map(|format| match format {
            ImageFormat::HostElf => Some(Target::Host),
            ImageFormat::Cuda => Some(Target::cuda()),
            ImageFormat::AmdCodeObject => Some(Target::Amd(vec![properties.architecture.clone()])),
            ImageFormat::LevelZero => Some(Target::LevelZero),
            _ => None,
        })
    }

    pub fn load(&self, source: &str, flags: &[&str]) -> Result<Module, Failed> {
        let image = compile(source, flags, &self.target().ok_or("the device takes no C")?)?;
        // SAFETY: the sources are this folder's.
        Ok(unsafe { self.device.load(Image::Binary(&image)) }?)
    }

    /// Gives the `results` words that the kernel writes, which begin as zeros. Without a geometry,
    /// the runtime picks one.
    pub fn run(
        &self,
        (module, name): (&Module, &str),
        geometry: Option<Geometry>,
        input: &[u64],
        results: usize,
    ) -> Result<Vec<u64>, Failed> {
        let buffers =
            (Reads::<u64>::new(Len::ITEMS), Writes::<u64>::new(Len::fixed(results as u64)));
        // SAFETY: each case names as many results as its kernel writes.
        let kernel = unsafe { module.kernel(name, Signature::new(buffers).axes(3)) }?;
        let queue = self.device.queue()?;
        let (words, mut out) = (queue.upload(input)?, queue.zeros(results)?);
        let launch = match geometry {
            Some(geometry) => Launch::new(input.len(), geometry),
            None => Launch::from(input.len()),
        };
        queue.launch(&kernel, launch, (&words, &mut out))?;
        Ok(queue.download(&out)?.wait()?)
    }
}
