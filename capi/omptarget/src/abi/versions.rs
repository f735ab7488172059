//! Where LLVM 21, 22 and 23 differ. Each difference shows in the caller or its data, so one process may
//! mix them.
//!
//! | | 21 | 22 | 23 |
//! |---|---|---|---|
//! | version of an image's container | 1 | 1 | 2 |
//! | version of a region's arguments | 3 | 3 | 5 |
//! | the launch environment is a kernel's | first parameter | first | last |
//! | a CPU kernel takes | its arguments | its arguments | an array of their addresses |
//! | a strided section's lower bounds count | elements | elements | bytes |
//! | bytes of a kernel environment | 48 | 48 | 40 |
//! | bytes of the RPC client | 552 | 552 | 2,096 |
//! | the heap of AMD's device runtime comes from | the host | the image | the image |

use super::layouts::{KernelArguments, MapType};
use crate::report::{Failure, Result};
use smallvec::SmallVec;
use std::ffi::CStr;
use std::fmt::Display;

/// `what` is a clause such as "its container has version 3".
#[cold]
pub(crate) fn refuse_version(what: impl Display) -> Failure {
    Failure::new(format_args!("{what}; this library serves LLVM 21, 22 and 23"))
}

fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// The code inside one of LLVM's containers, or the image itself if it is none.
pub(crate) fn container_payload(image: &[u8]) -> Result<&[u8]> {
    if !image.starts_with(b"\x10\xff\x10\xad") {
        return Ok(image);
    }
    // Version 2 may have several entries, but a registered image has one, laid out as in version 1.
    if let Some(version @ (0 | 3..)) = bytes_at(image, 4).map(u32::from_le_bytes) {
        return Err(refuse_version(format_args!("its container has version {version}")));
    }
    let size_at = |offset| usize::try_from(u64::from_le_bytes(bytes_at(image, offset)?)).ok();
    let payload = || {
        let entry = size_at(16)?;
        image.get(size_at(entry.checked_add(24)?)?..)?.get(..size_at(entry.checked_add(32)?)?)
    };
    payload().ok_or_else(|| Failure::new("its container is cut short"))
}

/// How a region's kernel gets its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallingConvention {
    /// The entry points of older compilers.
    NoEnvironment,
    EnvironmentFirst,
    EnvironmentLast,
}

/// What a region gets if it asks for more block memory than the device has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum BlockMemoryFallback {
    #[default]
    Fail = 0,
    RunWithout = 1,
    UseDeviceMemory = 2,
}

impl CallingConvention {
    /// Stands for the launch environment of a kernel that needs none.
    const NO_ENVIRONMENT: u64 = u64::MAX;

    /// # Safety
    /// The arguments come unchanged from the compiler.
    #[inline]
    pub(crate) unsafe fn of(arguments: &KernelArguments) -> Result<Self> {
        /// CUDA's packed arguments, a cooperative launch, and an array of addresses.
        const OTHER_LANGUAGES: u64 = 0x2 | 0x10 | 0x20;
        if arguments.flags & OTHER_LANGUAGES != 0 {
            return Err(Failure::new(
                "CUDA and HIP programs are not supported through this library",
            ));
        }
        // SAFETY: the caller guarantees that the list has `count` map types.
        let last_type = || unsafe { *arguments.lists.types.add(arguments.count as usize - 1) };
        match arguments.version {
            3 => Ok(Self::EnvironmentFirst),
            5 if arguments.count > 0 && last_type().has(MapType::LITERAL) => {
                Ok(Self::EnvironmentLast)
            }
            1 | 2 => Ok(Self::NoEnvironment),
            other => Err(refuse_version(format_args!(
                "the region's arguments have version {other}, in a form that is unknown here"
            ))),
        }
    }

    /// How many entries are the program's. The launch environment may have one after them.
    #[inline]
    pub(crate) fn entry_count(self, arguments: &KernelArguments) -> i32 {
        arguments.count - i32::from(self == Self::EnvironmentLast)
    }

    /// Lists a kernel's arguments around those that `add_parameters` gives, with no launch environment yet.
    #[inline(always)]
    pub(crate) fn list_arguments<const N: usize, T>(
        self,
        words: &mut SmallVec<[u64; N]>,
        add_parameters: impl FnOnce(&mut SmallVec<[u64; N]>) -> T,
    ) -> T
    where
        [u64; N]: smallvec::Array<Item = u64>,
    {
        if self == Self::EnvironmentFirst {
            words.push(Self::NO_ENVIRONMENT);
        }
        let result = add_parameters(words);
        if self == Self::EnvironmentLast {
            words.push(Self::NO_ENVIRONMENT);
        }
        result
    }

    /// Where the launch environment's address goes.
    pub(crate) fn environment_in(self, words: &mut [u64]) -> Option<&mut u64> {
        match self {
            Self::NoEnvironment => None,
            Self::EnvironmentFirst => words.first_mut(),
            Self::EnvironmentLast => words.last_mut(),
        }
    }

    /// Whether a CPU kernel takes one array with the address of each argument.
    #[inline]
    pub(crate) fn takes_array(self) -> bool {
        self == Self::EnvironmentLast
    }

    /// `None` if the kernel learns of its block memory from the device environment.
    pub(crate) fn block_memory_fallback(
        self,
        arguments: &KernelArguments,
    ) -> Option<BlockMemoryFallback> {
        (self == Self::EnvironmentLast).then_some(match arguments.flags >> 2 & 3 {
            1 => BlockMemoryFallback::RunWithout,
            2 => BlockMemoryFallback::UseDeviceMemory,
            _ => BlockMemoryFallback::Fail,
        })
    }

    /// The words that the kernel reads. Its counters start at zero.
    pub(crate) fn encode(self, environment: &LaunchEnvironment) -> SmallVec<[u64; 4]> {
        let LaunchEnvironment { reduction_buffer, block_memory_bytes, fallback, fallback_memory } =
            *environment;
        match self {
            Self::EnvironmentLast => [
                reduction_buffer,
                fallback_memory,
                u64::from(block_memory_bytes) << 32,
                fallback as u64,
            ]
            .into(),
            _ => [0, reduction_buffer][..].into(),
        }
    }
}

/// One dimension of a strided section, as clang lays it out. A last record stands for the element.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct SectionRecord {
    pub(crate) lower: usize,
    pub(crate) length: usize,
    /// In bytes.
    pub(crate) stride: usize,
}

/// What the last record of a section says.
pub(crate) struct SectionEnd {
    pub(crate) element: usize,
    /// The section's offset in its array, where the lower bounds give that.
    pub(crate) offset: Option<usize>,
}

impl SectionRecord {
    /// The name that a caller of LLVM 23's is linked to. For arrays of bytes nothing else tells it apart.
    pub(crate) const BYTE_BOUNDS_LIBRARY: &CStr = c"libomptarget.so.23.1";

    /// `Some` if this is the last record, after `dimensions`. `size` is that of the section's entry.
    pub(crate) fn ends(
        self,
        dimensions: &[Self],
        size: usize,
        has_byte_bounds: bool,
    ) -> Option<SectionEnd> {
        let inner = dimensions.last().filter(|_| self.lower == 0)?;
        let is_counted = dimensions.len() + 1 == size;
        // A program that was linked under another name is still known by an element of most sizes.
        if is_counted && self.stride == 1 && (has_byte_bounds || ![1, size].contains(&self.length))
        {
            let offset = dimensions.iter().fold(0, |sum, it| it.lower.wrapping_add(sum));
            return Some(SectionEnd { element: self.length, offset: Some(offset) });
        }
        // Before 23, where the innermost length is no constant, the size is that dimension's bytes.
        let is_last = is_counted || inner.length.wrapping_mul(self.stride) == size;
        (is_last && self.length == 1 && !has_byte_bounds)
            .then_some(SectionEnd { element: self.stride, offset: None })
    }
}

/// What a GPU's kernel is told about one launch.
#[derive(Clone, Copy, Default)]
pub(crate) struct LaunchEnvironment {
    pub(crate) reduction_buffer: u64,
    pub(crate) block_memory_bytes: u32,
    /// The fallback that is in use, or else `Fail`.
    pub(crate) fallback: BlockMemoryFallback,
    pub(crate) fallback_memory: u64,
}

/// What the compiler has noted of a GPU's kernel. Zero means that it sets no such bound.
#[derive(Clone, Copy)]
pub(crate) struct KernelEnvironment {
    pub(crate) mode: u8,
    pub(crate) least_threads: u32,
    pub(crate) most_threads: u32,
    reduction_record_bytes: u32,
    /// `None` if each team has a record.
    reduction_records: Option<u32>,
}

impl KernelEnvironment {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let number = |at| bytes_at(bytes, at).map_or(0, i32::from_le_bytes).max(0) as u32;
        let reduction_records = match bytes.len() {
            48 => Some(number(24)),
            40 => None,
            other => {
                return Err(refuse_version(format_args!("a kernel environment has {other} bytes")));
            }
        };
        Ok(Self {
            mode: bytes[2],
            least_threads: number(4),
            most_threads: number(8),
            reduction_record_bytes: number(20),
            reduction_records,
        })
    }

    /// The size of the buffer that this many teams need for a reduction, or zero.
    pub(crate) fn reduction_bytes(self, teams: u64) -> u64 {
        u64::from(self.reduction_record_bytes) * self.reduction_records.map_or(teams, u64::from)
    }
}

/// Where the parts of a set of RPC ports lie. The boxes are named from the device's side.
#[derive(Clone, Copy)]
pub(crate) struct PortAddresses {
    /// It stays zero, which tells a client that the server needs no interrupt.
    pub(crate) doorbell: u64,
    pub(crate) inbox: u64,
    pub(crate) outbox: u64,
    pub(crate) headers: u64,
    pub(crate) packets: u64,
}

/// The layout of the global through which a kernel finds the RPC ports.
#[derive(Clone, Copy)]
pub(crate) struct RpcClient {
    has_doorbell: bool,
}

impl RpcClient {
    pub(crate) const SYMBOL: &str = "__llvm_rpc_client";

    pub(crate) fn of_size(bytes: u64) -> Result<Self> {
        match bytes {
            552 => Ok(Self { has_doorbell: false }),
            2096 => Ok(Self { has_doorbell: true }),
            other => Err(refuse_version(format_args!("its RPC client has {other} bytes"))),
        }
    }

    /// The client's first words. Its locks follow, and start at zero.
    pub(crate) fn encode(self, port_count: usize, at: PortAddresses) -> Vec<u64> {
        let doorbell = self.has_doorbell.then_some(at.doorbell);
        let boxes = [at.inbox, at.outbox, at.headers, at.packets];
        [port_count as u64].into_iter().chain(doorbell).chain(boxes).collect()
    }
}

/// The value that gives LLVM 21's device runtime the heap at `heap`, for its global at `global`.
///
/// The runtime adds the second word to the global's own address to find the heap's end.
pub(crate) fn heap_descriptor(global: u64, heap: std::ops::Range<u64>) -> [u64; 2] {
    [heap.start, heap.end.wrapping_sub(global)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reduction_buffer_has_a_fixed_length_until_llvm_23() {
        let mut bytes = [0; 56];
        (bytes[20], bytes[25]) = (8, 4);
        let needed =
            |size| KernelEnvironment::read(&bytes[..size]).map(|it| it.reduction_bytes(3)).ok();
        assert_eq!([48, 40, 56].map(needed), [Some(8 * 1024), Some(8 * 3), None]);
    }

    #[test]
    fn an_rpc_client_of_another_size_is_refused() {
        assert!(RpcClient::of_size(560).is_err_and(|why| why.to_string().contains("560 bytes")));
    }
}
