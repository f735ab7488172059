//! Loading images on a device.

use super::module::check_size;
use super::program::load_combined;
use super::{Device, Module, Program};
use offload_hal::{self as hal, Image, Result};

impl Device {
    /// Loads an image of up to 2 GiB.
    ///
    /// # Safety
    /// Loading may run the image's constructors, so its code must be trusted.
    pub unsafe fn load(&self, image: Image<'_>) -> Result<Module> {
        // SAFETY: the caller trusts the image's code.
        self.load_with(&[image], |device| unsafe { device.load(image) })
    }

    /// Loads the images of `program` that fit this device.
    ///
    /// # Safety
    /// As [`load`](Self::load).
    pub unsafe fn load_program(&self, program: &Program<'_>) -> Result<Module> {
        let images = program.images_for(self)?;
        // SAFETY: the caller trusts the code of the program's images.
        self.load_with(&images, |device| unsafe { load_combined(device, &images) })
    }

    fn load_with(
        &self,
        images: &[Image<'_>],
        load: impl FnOnce(&dyn hal::Device) -> Result<Box<dyn hal::Module>>,
    ) -> Result<Module> {
        let _active = self.backend().guards.acquire.enter("load")?;
        self.state.shared.check()?;
        images.iter().try_for_each(|image| check_size(*image))?;
        let loaded = load(self.state.hal());
        // SAFETY: the error is the device's own.
        let loaded = loaded.map_err(|error| unsafe { self.state.shared.observe(error) })?;
        let module = Module::new(self, loaded);
        if let [Image::Binary(image)] = images {
            module.record_as(image);
        }
        Ok(module)
    }
}
