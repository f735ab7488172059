//! What an image says of its kernels and variables.

use std::ops::Range;

/// An entry point.
#[derive(Debug, Default)]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// Where each explicit argument lies among the arguments.
    pub parameters: Vec<Range<usize>>,
    /// Its static block memory, in bytes.
    pub block_memory: u64,
    /// Its own bound on the threads in a block.
    pub most_threads: Option<u32>,
    /// Its stack has the size of the device's limit, since the compiler could not bound it.
    pub has_dynamic_stack: bool,
    /// It asks HIP for a buffer through which to call the host.
    pub needs_hostcall: bool,
}

impl Kernel {
    /// Where the last argument ends.
    pub fn argument_bytes(&self) -> usize {
        self.parameters.iter().map(|parameter| parameter.end).max().unwrap_or(0)
    }
}

/// A variable in device memory.
#[derive(Debug)]
pub struct Global {
    /// Its symbol.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// Its first bytes. The rest are zero.
    pub initial: Vec<u8>,
}
