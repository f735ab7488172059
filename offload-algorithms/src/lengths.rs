//! The check that two buffers are equally long.

use offload_rt::{Error, ErrorKind, Result};

/// Each buffer is given as its name in the message, and its length.
pub(crate) fn same_len(
    call: &'static str,
    (first, first_len): (&str, usize),
    (second, second_len): (&str, usize),
) -> Result<()> {
    if first_len == second_len {
        return Ok(());
    }
    let why = format!(
        "`{first}` has {first_len} elements and `{second}` has {second_len}; slice the longer"
    );
    Err(Error::new(ErrorKind::OutOfRange, call, why))
}
