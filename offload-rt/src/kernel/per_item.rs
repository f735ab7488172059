//! Kernels for the CPU that need no `unsafe`.

use crate::{
    BlockRange, Device, Error, ErrorKind, HostKernel, Image, ImageFormat, Kernel, Parameters,
    Result, Signature,
};

impl<P: Parameters> Kernel<P> {
    /// Makes a CPU kernel of a function over slices. Each buffer has an element for each item, and
    /// each call gets the same run of items from all of them.
    ///
    /// The function is dropped by the first call that sees its last launch end. If it holds a
    /// handle of its own context, that context lives until then.
    pub fn per_item(
        device: &Device,
        name: &str,
        function: impl for<'a> Fn(P::Views<'a>) + Send + Sync + 'static,
    ) -> Result<Self> {
        if !device.properties().image_formats.contains(&ImageFormat::HostFunctions) {
            let message =
                format!("{device} does not run Rust functions; load an image built for it");
            return Err(Error::new(ErrorKind::Unsupported, "load", message));
        }
        let signature = Signature::new(P::per_item());
        let body = move |range: &BlockRange, arguments: &[u8]| {
            let count = arguments.last_chunk().map_or(0, |count| u64::from_ne_bytes(*count));
            let items = range.items(count as usize);
            if !items.is_empty() {
                // SAFETY: the launch was checked against the signature, and no other call of this
                // launch has these items.
                function(unsafe { P::views(arguments, &items) });
            }
        };
        let kernels = [HostKernel::new(name, &signature.untyped.sizes(), body)];
        // SAFETY: Rust functions have no constructors, and `body` keeps to the signature.
        unsafe { device.load(Image::HostFunctions(&kernels))?.kernel(name, signature) }
    }
}
