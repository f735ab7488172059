//! Loading the registered units' images on devices, and unloading them. Each module imports only from
//! those listed after it.
//!
//! | Module | Job |
//! |---|---|
//! | [`ahead`] | loads before a plugin's constructors run, so that they can offload from any thread |
//! | [`load`] | brings a device up to date with the registry, at the device's next use |
//! | [`unload`] | takes a unit off every device, at `dlclose` or at exit |
//! | [`prepare`] | loads one image, and finds its kernels |
//! | [`globals`] | finds an image's globals |
//! | [`gpu_runtime`] | sets up the device runtime in a GPU's image, and runs its constructors and destructors |
//! | [`exit`] | tells the process's exit from a `dlclose` |

pub(crate) mod ahead;
pub(crate) mod exit;
mod globals;
mod gpu_runtime;
mod load;
mod prepare;
mod unload;

pub(crate) use load::ready_state;
pub(crate) use unload::unregister;
