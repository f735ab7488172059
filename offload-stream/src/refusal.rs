//! The errors that every GPU back end gives alike.

use offload_hal::{Convention, Error, ErrorKind, Image, Result};
use std::ffi::{CStr, CString};

/// The error for an image that the driver must not see.
pub fn invalid_image(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidImage, "load", format!("the image cannot be loaded: {why}"))
}

/// The bytes of a compiled image.
pub fn gpu_code(image: Image<'_>) -> Result<&[u8]> {
    match image {
        Image::Binary(bytes) => Ok(bytes),
        _ => Err(invalid_image("a GPU cannot run Rust functions")),
    }
}

/// Refuses the conventions that only a CPU has.
pub fn only_grids(convention: Convention) -> Result<()> {
    let refusal =
        || Error::new(ErrorKind::Unsupported, "kernel", "a GPU runs kernels only over a grid");
    (convention == Convention::Grid).then_some(()).ok_or_else(refusal)
}

/// Runs `find` on the name of a kernel or global, and names it if it is not found.
pub fn look_up<T>(
    sort: &'static str,
    name: &str,
    find: impl FnOnce(&CStr) -> Result<T>,
) -> Result<T> {
    let missing =
        || Error::new(ErrorKind::NotFound, sort, format!("the image has no {sort} named {name:?}"));
    let text = CString::new(name).ok().filter(|text| !text.is_empty()).ok_or_else(missing)?;
    find(&text).map_err(|error| if error.kind() == ErrorKind::NotFound { missing() } else { error })
}

/// For a call that gives something back. A lost device keeps nothing, so that is no failure.
pub fn released(result: Result<()>) -> Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::DeviceLost { Ok(()) } else { Err(error) })
}
