//! The kernels that each back end supplies a build of.

use crate::rig::Rig;
use offload_rt::{
    Coverage, Device, Image, ItemCount, Kernel, Len, Module, Reads, Result, Scalar, Signature,
    Writes,
};

/// `y += a * x`.
pub(crate) type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;
/// `out[i] = a + (b >> 32) + table[i]`. Its arguments have padding, and pass 256 bytes.
pub(crate) type Wide = Kernel<(Scalar<u32>, Scalar<u64>, Scalar<[u32; 80]>, Writes<u32>)>;

pub(crate) fn saxpy(device: &Device, image: &[u8]) -> Result<Saxpy> {
    let parameters = (Scalar::new(), Reads::new(Len::ITEMS), Writes::new(Len::ITEMS));
    // SAFETY: the images are the suite's own, and this is what their kernel does.
    unsafe { device.load(Image::Binary(image))?.kernel("saxpy", Signature::new(parameters)) }
}

impl Rig<'_> {
    pub(crate) fn image(&self, kernel: &str) -> &'static [u8] {
        (self.rigs.subject.image)(kernel)
    }

    /// The module of `bump`, which adds one to its global `counter`, at first 41.
    pub(crate) fn module(&self, device: &Device, kernel: &str) -> Result<Module> {
        // SAFETY: the images are the suite's own.
        unsafe { device.load(Image::Binary(self.image(kernel))) }
    }

    pub(crate) fn saxpy(&self) -> Result<Saxpy> {
        self.saxpy_on(&self.device)
    }

    pub(crate) fn saxpy_on(&self, device: &Device) -> Result<Saxpy> {
        saxpy(device, self.image("saxpy"))
    }

    /// Each thread writes its block's x, y and z and then its own, five bits each.
    pub(crate) fn coordinates(&self) -> Result<Kernel<(Writes<u32>,)>> {
        let signature = Signature::new((Writes::new(Len::ITEMS),));
        let signature = signature.coverage(Coverage::ThreadPerItem).axes(3);
        // SAFETY: this is what the kernel does.
        unsafe { self.module(&self.device, "coordinates")?.kernel("coordinates", signature) }
    }

    /// Reverses each whole run of 64 elements, through dynamic block memory.
    pub(crate) fn reverse_blocks(&self) -> Result<Kernel<(Writes<u32>,)>> {
        let signature = Signature::new((Writes::new(Len::ITEMS),));
        let signature = signature.coverage(Coverage::ThreadPerItem).block([64, 1, 1]);
        let module = self.module(&self.device, "reverse_blocks")?;
        // SAFETY: this is what the kernel does.
        unsafe { module.kernel("reverse_blocks", signature.block_memory(256)) }
    }

    pub(crate) fn wide(&self) -> Result<Wide> {
        let parameters = (Scalar::new(), Scalar::new(), Scalar::new(), Writes::new(Len::ITEMS));
        let signature = Signature::new(parameters).item_count(ItemCount::First);
        // SAFETY: this is what the kernel does, for the first 80 items at most.
        unsafe { self.module(&self.device, "wide")?.kernel("wide", signature) }
    }
}
