//! The kinds of event, with the numbers and the layouts of `omp-tools.h`.

use crate::devices::{self, Device};
use std::ffi::{c_int, c_uint};

/// A `nowait` construct has the same kind, as under LLVM's library, which tools are written for.
#[derive(Clone, Copy)]
pub(crate) enum Construct {
    Target = 1,
    EnterData = 2,
    ExitData = 3,
    Update = 4,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DataOperation {
    Allocate = 1,
    ToDevice = 2,
    /// To the host, or to another device.
    FromDevice = 3,
    Delete = 4,
    Associate = 5,
    Disassociate = 6,
    /// From OpenMP 6.0, as its routine is.
    Fill = 8,
}

impl DataOperation {
    pub(super) fn number(self, is_asynchronous: bool) -> c_int {
        self as c_int + if is_asynchronous { 16 } else { 0 }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum Endpoint {
    Begin = 1,
    End = 2,
}

/// One end of a data operation.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Place {
    pub(super) address: usize,
    pub(super) device: c_int,
}

impl Place {
    pub(crate) const NOWHERE: Self = Self { address: 0, device: -1 };

    pub(crate) fn on_host(address: usize) -> Self {
        Self { address, device: devices::count() as c_int }
    }

    pub(crate) fn on(device: &Device, address: u64) -> Self {
        Self { address: address as usize, device: device.number as c_int }
    }
}

/// What a tool can choose to trace. Each has the number of its plain callback.
#[derive(Clone, Copy)]
pub(super) enum Traced {
    Constructs = 8,
    DataOperations = 9,
    Kernels = 10,
}

impl Traced {
    pub(super) const ALL: [Self; 3] = [Self::Constructs, Self::DataOperations, Self::Kernels];

    /// The numbers of its plain callback and of its EMI one.
    pub(super) fn numbers(self) -> [c_uint; 2] {
        [self as c_uint, self as c_uint + 25]
    }
}

/// `ompt_record_ompt_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Record {
    pub(super) callback: c_uint,
    pub(super) time: u64,
    pub(super) thread: u64,
    pub(super) target_id: u64,
    pub(super) details: Details,
}

const _: () = assert!(size_of::<Record>() == 104);

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) union Details {
    pub(super) construct: ConstructDetails,
    pub(super) data: DataDetails,
    pub(super) kernel: KernelDetails,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ConstructDetails {
    pub(super) kind: c_int,
    pub(super) endpoint: Endpoint,
    pub(super) device: c_int,
    pub(super) task_id: u64,
    pub(super) target_id: u64,
    pub(super) return_address: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct DataDetails {
    pub(super) id: u64,
    pub(super) kind: c_int,
    pub(super) from: Place,
    pub(super) to: Place,
    pub(super) bytes: usize,
    pub(super) end_time: u64,
    pub(super) return_address: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct KernelDetails {
    pub(super) id: u64,
    pub(super) requested_teams: c_uint,
    pub(super) granted_teams: c_uint,
    pub(super) end_time: u64,
}

/// An operation whose record still lacks its times.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    Data(DataDetails),
    Kernel(KernelDetails),
}

impl Operation {
    pub(super) fn ended_at(self, end_time: u64) -> (Traced, Details) {
        match self {
            Self::Data(it) => {
                (Traced::DataOperations, Details { data: DataDetails { end_time, ..it } })
            }
            Self::Kernel(it) => {
                (Traced::Kernels, Details { kernel: KernelDetails { end_time, ..it } })
            }
        }
    }
}
