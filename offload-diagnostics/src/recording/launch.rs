//! What a recording holds.

/// One launch, with all that running it again needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recording {
    /// The device that it ran on, such as `cuda:1`.
    pub device: String,
    /// That device's instruction set.
    pub architecture: String,
    /// The kernel's name in the image.
    pub kernel: String,
    /// The kernel is a C function that is called once, whatever the geometry.
    pub is_plain_call: bool,
    /// That function's one parameter is an array with the address of each argument.
    pub takes_array: bool,
    /// The code.
    pub image: Vec<u8>,
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads of a block along each axis.
    pub block: [u32; 3],
    /// Bytes of dynamic block memory.
    pub block_memory: u32,
    /// The kernel's arguments, in order.
    pub arguments: Vec<Argument>,
    /// The device's memory. No region is empty, and none overlaps another.
    pub regions: Vec<Region>,
    /// The launch was seen to succeed, so the regions tell its output.
    pub has_output: bool,
}

/// One argument of a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Where it lies among the arguments.
    pub offset: usize,
    /// Its bytes.
    pub value: Vec<u8>,
}

/// One block or global variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// Where it was.
    pub address: u64,
    /// A global's name in the image.
    pub global: Option<String>,
    /// Its bytes before the launch.
    pub before: Vec<u8>,
    /// As many bytes from after the launch, if that changed any.
    pub after: Option<Vec<u8>>,
}

impl Argument {
    /// `value` at `offset`.
    pub fn new(offset: usize, value: &[u8]) -> Self {
        Self { offset, value: value.into() }
    }
}

impl Region {
    /// A region that the launch leaves as it is.
    pub fn new(address: u64, global: Option<String>, before: Vec<u8>) -> Self {
        Self { address, global, before, after: None }
    }
}
