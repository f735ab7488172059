//! The errors that every GPU back end gives alike, and what each kind of error means for them.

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

/// Tries a wait again if it fails, where giving up would leave work unaccounted for.
pub(crate) fn retry_once(mut wait: impl FnMut() -> Result<()>) -> Result<()> {
    wait().or_else(|error| match error.kind() {
        ErrorKind::DeviceLost => Err(error),
        _ => wait(),
    })
}

/// Whether the outcome of a wait shows that its work is over, well or badly.
pub(crate) fn is_over(waited: &Result<()>) -> bool {
    let kind = waited.as_ref().err().map(Error::kind);
    matches!(kind, None | Some(ErrorKind::Fault | ErrorKind::DeviceLost))
}
