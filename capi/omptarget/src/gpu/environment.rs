//! Kernel environments: what the compiler has recorded in the image about each kernel.

use crate::image::{self, Elf};
use std::collections::HashMap;

const ENVIRONMENT_SUFFIX: &str = "_kernel_environment";

/// What the compiler has noted of a kernel. Zero means that it sets no such bound.
#[derive(Clone, Copy)]
pub(crate) struct KernelEnvironment {
    pub(super) mode: u8,
    pub(super) least_threads: u32,
    pub(super) most_threads: u32,
    pub(super) reduction_bytes: u64,
}

impl KernelEnvironment {
    fn read(bytes: &[u8]) -> Option<Self> {
        let number =
            |at: usize| Some(i32::from_le_bytes(*bytes.get(at..)?.first_chunk()?).max(0) as u32);
        let reduction_bytes = u64::from(number(20)?) * u64::from(number(24)?);
        Some(Self {
            mode: bytes[2],
            least_threads: number(4)?,
            most_threads: number(8)?,
            reduction_bytes,
        })
    }
}

/// By kernel. A bare kernel has none.
pub(crate) fn kernel_environments<'a>(elf: &Elf<'a>) -> HashMap<&'a str, KernelEnvironment> {
    let symbols = image::symbols(elf, |name| name.ends_with(ENVIRONMENT_SUFFIX)).into_iter();
    let read = |(name, bytes): (&'a str, _)| {
        Some((name.strip_suffix(ENVIRONMENT_SUFFIX)?, KernelEnvironment::read(bytes)?))
    };
    symbols.filter_map(read).collect()
}
