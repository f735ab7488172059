//! Finding an NVIDIA image's constructors and destructors. HIP runs those of AMD's images itself.

use crate::image::{self, Elf, Family};

#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Init,
    Fini,
}

/// The kernel that calls an image's constructors, or its destructors. It reads their addresses from
/// an array, which the host must put together.
pub(crate) struct InitFiniKernel {
    pub(crate) name: String,
    /// The globals that hold the functions' addresses, by priority.
    pub(crate) functions: Vec<String>,
    /// The globals that must point to the start and the end of the array.
    pub(crate) bounds: [String; 2],
}

impl InitFiniKernel {
    pub(crate) fn find(family: Family, elf: &Elf<'_>, phase: Phase) -> Option<Self> {
        let phase = match phase {
            Phase::Init => "init",
            Phase::Fini => "fini",
        };
        let name = format!("nvptx$device${phase}");
        if family != Family::Cuda || image::symbols(elf, |symbol| symbol == name).is_empty() {
            return None;
        }
        let prefix = format!("__{phase}_array_object_");
        let found = image::symbols(elf, |symbol| symbol.starts_with(&prefix));
        let mut functions = Vec::from_iter(found.into_iter().map(|(symbol, _)| symbol.to_owned()));
        functions.sort_by_key(|symbol| {
            symbol.rsplit('_').next().and_then(|priority| priority.parse::<u32>().ok())
        });
        let bounds = ["start", "end"].map(|bound| format!("__{phase}_array_{bound}"));
        Some(Self { name, functions, bounds })
    }
}
