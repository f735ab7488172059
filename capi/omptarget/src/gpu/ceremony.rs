//! An image's constructors or destructors. HIP runs those of AMD's images itself.

use crate::device::Device;
use crate::image::{self, Elf, Family};
use crate::port::Port;
use crate::report::Result;
use offload_rt::Geometry;
use offload_rt::raw::{Arguments, Convention, Holder, Module};

/// A kernel that calls the functions in an array, which the host must put together.
pub(crate) struct Ceremony {
    /// `init` or `fini`.
    phase: &'static str,
    /// The globals that hold the functions' addresses, by priority.
    slots: Vec<String>,
}

impl Ceremony {
    pub(crate) fn find(device: &Device, elf: &Elf<'_>, phase: &'static str) -> Option<Self> {
        let (kernel, prefix) =
            (format!("nvptx$device${phase}"), format!("__{phase}_array_object_"));
        if device.family != Family::Cuda || image::symbols(elf, |name| name == kernel).is_empty() {
            return None;
        }
        let found = image::symbols(elf, |name| name.starts_with(&prefix));
        let mut slots = Vec::from_iter(found.into_iter().map(|(name, _)| name.to_owned()));
        slots.sort_by_key(|name| {
            name.rsplit('_').next().and_then(|priority| priority.parse::<u32>().ok())
        });
        Some(Self { phase, slots })
    }

    pub(crate) fn perform(self, port: Port<'_>, module: &Module) -> Result<()> {
        let Self { phase, slots } = self;
        let functions = slots.iter().map(|slot| port.read_word(module.global(slot)?));
        let functions = functions.collect::<Result<Vec<_>>>()?;
        let array = super::upload(port, &functions)?;
        for (bound, address) in
            [("start", array), ("end", array.offset(8 * functions.len() as u64))]
        {
            port.write_global(
                module.global(&format!("__{phase}_array_{bound}"))?,
                &address.0.to_le_bytes(),
            )?;
        }
        let kernel = module.kernel(&format!("nvptx$device${phase}"), Convention::Grid)?;
        let queue = port.queue.expect("a GPU has queues");
        // SAFETY: the kernel takes no arguments.
        unsafe {
            queue.launch(&kernel, &Geometry::linear(1, 1), Arguments::default())?;
        }
        port.device.free(Holder::Runtime, array)?;
        port.finish()
    }
}
