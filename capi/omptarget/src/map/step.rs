//! One step of a plan, and how a tool hears of it.

use crate::devices::{DeviceQueue, Direction, pinning};
use crate::report::Result;
use crate::rows::Rows;
use crate::tool::{DataOperation, Place, Scope};

#[derive(Clone, Copy)]
pub(super) enum Step {
    Copy {
        direction: Direction,
        host: usize,
        device: u64,
        size: usize,
    },
    /// `section` is an index into the plan's sections.
    CopyRows {
        direction: Direction,
        host: usize,
        device: u64,
        section: usize,
    },
    Word {
        device: u64,
        value: u64,
    },
    /// This and the next tell of storage that was allocated under the device's lock, where no tool may run.
    Mapped {
        host: usize,
        device: u64,
        size: usize,
    },
    MadePrivate {
        host: usize,
        device: u64,
        size: usize,
    },
}

impl Step {
    /// # Safety
    /// Its ranges are valid.
    #[inline(always)]
    pub(super) unsafe fn take(&self, queue: DeviceQueue<'_>, sections: &[Rows<1>]) -> Result<()> {
        // SAFETY: the caller guarantees that the ranges are valid.
        unsafe {
            match *self {
                Self::Copy { direction, host, device, size } => {
                    queue.copy(direction, host, device, size)
                }
                Self::CopyRows { direction, host, device, section } => {
                    queue.copy_rows(direction, host, device, &sections[section])
                }
                Self::Word { device, value } => queue.write(device, &[value]),
                Self::Mapped { .. } | Self::MadePrivate { .. } => Ok(()),
            }
        }
    }

    /// Like [`take`](Self::take), while a tool is attached or mappings are pinned.
    ///
    /// # Safety
    /// Its ranges are valid until the queue has finished, and those of a mapping while it is mapped.
    #[cold]
    pub(super) unsafe fn take_watched(
        &self,
        queue: DeviceQueue<'_>,
        sections: &[Rows<1>],
        scope: Option<&Scope>,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that the ranges are valid for long enough.
        let work = || unsafe {
            match *self {
                Self::Mapped { host, size, .. } => pinning::pin(queue.device, &(host..host + size)),
                Self::Copy { direction, host, device, size } => {
                    queue.copy_unstaged(direction, host, device, size)
                }
                _ => self.take(queue, sections),
            }
        };
        let Some(scope) = scope else { return work() };
        let (direction, host, device, size) = match self {
            Self::Mapped { host, device, size } | Self::MadePrivate { host, device, size } => {
                scope.allocation(*host, *size, || *device);
                return work();
            }
            Self::Copy { direction, host, device, size } => (*direction, *host, *device, *size),
            Self::CopyRows { direction, host, device, section } => {
                (*direction, *host, *device, sections[*section].bytes())
            }
            Self::Word { device, value } => (
                Direction::ToDevice,
                std::ptr::from_ref(value).expose_provenance(),
                *device,
                size_of::<u64>(),
            ),
        };
        let (host, device) = (Place::on_host(host), Place::on(queue.device, device));
        let (operation, places) = match direction {
            Direction::ToDevice => (DataOperation::ToDevice, [host, device]),
            Direction::ToHost => (DataOperation::FromDevice, [device, host]),
        };
        scope.data_operation(operation, places, size, queue.raw, work)
    }
}
