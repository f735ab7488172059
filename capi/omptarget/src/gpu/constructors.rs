//! Finding a GPU image's constructors and destructors.

use crate::image::{self, Elf, Family};

#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Init,
    Fini,
}

/// The kernel that calls an image's constructors, or its destructors.
pub(crate) struct InitFiniKernel {
    pub(crate) name: String,
    /// NVIDIA's linker makes no array of the functions, so the host must.
    pub(crate) array: Option<FunctionArray>,
}

pub(crate) struct FunctionArray {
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
        let name = match family {
            Family::Cuda => format!("nvptx$device${phase}"),
            Family::Amd => format!("amdgcn.device.{phase}"),
            Family::Cpu => return None,
        };
        image::symbols(elf, |symbol| symbol == name).first()?;
        Some(Self {
            name,
            array: (family == Family::Cuda).then(|| FunctionArray::find(elf, phase)),
        })
    }
}

impl FunctionArray {
    fn find(elf: &Elf<'_>, phase: &str) -> Self {
        let prefix = format!("__{phase}_array_object_");
        let found = image::symbols(elf, |symbol| symbol.starts_with(&prefix));
        let mut functions = Vec::from_iter(found.into_iter().map(|(symbol, _)| symbol.to_owned()));
        // The sort is stable, since among equal priorities the file has the order of definition.
        functions.sort_by_key(|symbol| {
            symbol.rsplit('_').next().and_then(|priority| priority.parse::<u32>().ok())
        });
        Self { functions, bounds: ["start", "end"].map(|bound| format!("__{phase}_array_{bound}")) }
    }
}
