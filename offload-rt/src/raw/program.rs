//! The same kernels for several kinds of device.

use super::Device;
use offload_hal::{
    self as hal, Convention, Error, ErrorKind, Image, ImageFormat, KernelInfo, Memory, Properties,
    Result,
};

/// The same kernels for several kinds of device. `offload-build` makes one from one source.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a>(&'a [Variant<'a>]);

/// One image of a [`Program`].
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    format: ImageFormat,
    architectures: &'a [&'a str],
    image: Image<'a>,
}

/// The [`Program`] of this name that the crate's build script has made with `offload-build`.
#[macro_export]
macro_rules! include_program {
    ($name:literal) => {{
        use $crate::{Image, ImageFormat, Variant};
        const VARIANTS: &[Variant<'static>] =
            &include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
        $crate::Program::new(VARIANTS)
    }};
}

fn capability(architecture: &str) -> Option<u32> {
    architecture.strip_prefix("sm_")?.parse().ok()
}

impl<'a> Variant<'a> {
    /// An image for these [architectures](Properties::architecture), or for any if none is named.
    /// One for `sm_70` also serves later NVIDIA GPUs, as far as they can run it.
    pub const fn new(format: ImageFormat, architectures: &'a [&'a str], image: Image<'a>) -> Self {
        Self { format, architectures, image }
    }

    /// The higher, the better it fits.
    fn rank(&self, device: &Properties) -> Option<u32> {
        let of = |name: &&str| match (capability(name), capability(&device.architecture)) {
            (Some(least), Some(own)) if least < own => Some(least),
            // Without features such as `:xnack-`, and the letter of `sm_90a`.
            (None, Some(_)) if name.trim_end_matches(['a', 'f']) == device.architecture => {
                Some(u32::MAX)
            }
            _ => (name.split(':').next() == Some(&device.architecture)).then_some(u32::MAX - 1),
        };
        let best = if self.architectures.is_empty() {
            Some(0)
        } else {
            self.architectures.iter().filter_map(of).max()
        };
        best.filter(|_| device.image_formats.contains(&self.format))
    }
}

impl std::fmt::Debug for Variant<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.format)?;
        match self.architectures {
            [] => Ok(()),
            names => write!(f, " for {}", names.join(" ")),
        }
    }
}

impl<'a> Program<'a> {
    /// A program of these images. Those that fit a device equally well are loaded together.
    pub const fn new(variants: &'a [Variant<'a>]) -> Self {
        Self(variants)
    }

    /// The images that fit `device` best, or an error that says which there are and which it needs.
    pub fn images_for(&self, device: &Device) -> Result<Vec<Image<'a>>> {
        let properties = device.properties();
        let images = self.best(properties, |image| device.accepts(image));
        if !images.is_empty() {
            return Ok(images);
        }
        let mut present = Vec::from_iter(self.0.iter().map(|variant| format!("{variant:?}")));
        present.dedup();
        let Properties { image_formats, architecture, .. } = properties;
        let needed =
            Vec::from_iter(image_formats.iter().map(|format| format!("{format:?}"))).join(" or ");
        let message = format!(
            "{device} ({architecture}) needs {needed}, and the program has [{}]",
            present.join(", ")
        );
        Err(Error::new(ErrorKind::InvalidImage, "load_program", message))
    }

    fn best(&self, device: &Properties, accepts: impl Fn(&[u8]) -> bool) -> Vec<Image<'a>> {
        let rank = |variant: &Variant<'_>| {
            let rank = variant.rank(device)?;
            // Only the image shows whether it is PTX, or machine code that later generations cannot
            // run. Such a one stays as a last resort, so that the driver says what is wrong.
            let runs = match variant.image {
                Image::Binary(image) if variant.format == ImageFormat::Cuda => accepts(image),
                _ => true,
            };
            Some((runs, rank))
        };
        let ranked = Vec::from_iter(self.0.iter().filter_map(|it| Some((rank(it)?, it.image))));
        let best = ranked.iter().map(|(rank, _)| *rank).max();
        ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, image)| image).collect()
    }
}

/// Several images as one module, since a Vulkan image usually has one kernel.
struct CombinedModule(Vec<Box<dyn hal::Module>>);

/// # Safety
/// Loading may run the images' constructors, so their code must be trusted.
pub(super) unsafe fn load_combined(
    device: &dyn hal::Device,
    images: &[Image<'_>],
) -> Result<Box<dyn hal::Module>> {
    let mut combined = CombinedModule(Vec::new());
    for image in images {
        // SAFETY: the caller trusts the image's code.
        match unsafe { device.load(*image) } {
            Ok(part) => combined.0.push(part),
            Err(error) => {
                // SAFETY: nothing has used the images that did load.
                return Err(error.with_cleanup(unsafe { hal::Module::destroy(&mut combined) }));
            }
        }
    }
    Ok(Box::new(combined))
}

impl CombinedModule {
    /// The first answer other than that there is no such name.
    fn find<T>(&self, ask: impl Fn(&dyn hal::Module) -> Result<T>) -> Result<T> {
        let (last, earlier) = self.0.split_last().expect("some image fits");
        let is_answer =
            |answer: &Result<T>| !answer.as_ref().is_err_and(|e| e.kind() == ErrorKind::NotFound);
        earlier.iter().map(|part| ask(&**part)).find(is_answer).unwrap_or_else(|| ask(&**last))
    }
}

// SAFETY: every part stays loaded until `destroy`.
unsafe impl hal::Module for CombinedModule {
    fn kernel(&self, name: &str, convention: Convention) -> Result<KernelInfo> {
        self.find(|part| part.kernel(name, convention))
    }

    fn global(&self, name: &str) -> Result<Memory> {
        self.find(|part| part.global(name))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller guarantees that no work uses the module, so none uses its parts.
        Error::collect(self.0.iter_mut().map(|part| unsafe { part.destroy() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use offload_hal::DeviceClass;

    #[test]
    fn the_closest_architecture_wins() {
        use ImageFormat::{AmdCodeObject as Amd, Cuda};
        let names = [["sm_70"], ["sm_86"], ["sm_90"], ["sm_90a"], ["gfx90a:xnack-"]];
        let variants = names.each_ref().map(|name| {
            let format = if name[0].starts_with("sm") { Cuda } else { Amd };
            Variant::new(format, name, Image::Binary(name[0].as_bytes()))
        });
        for (format, architecture, expected) in [
            (Cuda, "sm_60", ""),
            (Cuda, "sm_80", "sm_70"),
            (Cuda, "sm_86", "sm_86"),
            (Cuda, "sm_90", "sm_90a"),
            (Cuda, "sm_120", "sm_90"),
            (Amd, "gfx90a", "gfx90a:xnack-"),
            (Amd, "gfx90", ""),
        ] {
            let mut device = Properties::new("", DeviceClass::DiscreteGpu, 0);
            (device.image_formats, device.architecture) = (vec![format], architecture.into());
            let chosen = match Program::new(&variants).best(&device, |_| true)[..] {
                [Image::Binary(name)] => name,
                _ => b"",
            };
            assert_eq!(chosen, expected.as_bytes(), "{architecture}");
        }
    }
}
