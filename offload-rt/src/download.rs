//! A copy on its way to the host.

use crate::raw::Completion;
use crate::{Buffer, Error, ErrorKind, Event, PinnedBuffer, Pod, Progress, Queue, Result, Slice};
use offload_hal::{Endpoint, HostPtr};
use offload_queue::{Access, Fence, Fences};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, ready};

/// Elements on their way to a `Vec`. [Wait](Self::wait) for it, or await it on any executor.
/// Dropping it does not wait.
#[derive(Debug)]
#[must_use = "the elements arrive only through `wait` or `.await`"]
pub struct Download<T: Pod> {
    /// `None` once delivered.
    destination: Option<Destination<T>>,
    event: Event,
    completion: Option<Completion>,
}

#[derive(Debug)]
enum Destination<T: Pod> {
    Direct(UnfilledVec<T>),
    Staged(PinnedBuffer<T>),
}

/// An empty vector that the device fills.
#[derive(Debug)]
struct UnfilledVec<T> {
    vector: Vec<T>,
    len: usize,
}

// SAFETY: `Pod` types hold no pointers or cells, so any thread may own them.
unsafe impl<T: Pod> Send for UnfilledVec<T> {}
// SAFETY: `Pod` types hold no cells, so any thread may read them.
unsafe impl<T: Pod> Sync for UnfilledVec<T> {}

// Nothing in it is pinned.
impl<T: Pod> Unpin for Download<T> {}

fn vector_for<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    let reserved = vector.try_reserve_exact(len);
    reserved.map_err(|cause| Error::caused_by(ErrorKind::OutOfMemory, "download", cause))?;
    Ok(vector)
}

impl<T: Pod> Destination<T> {
    /// Lets go of it once `fence` has passed.
    fn abandon(self, fence: Fence) {
        if let Self::Direct(unfilled) = self {
            let bytes = (unfilled.len * size_of::<T>()) as u64;
            Fences::from_iter([fence]).keep_alive(unfilled, bytes);
        }
    }
}

impl<T: Pod> Download<T> {
    fn start(queue: &Queue, from: Slice<'_, T>) -> Result<Self> {
        let (device, len) = (queue.0.device(), from.len());
        let destination = if device.properties().pageable_copies {
            // The vectors of dropped downloads pile up behind a queue as its frees do.
            device.check_not_inherited("download")?;
            queue.0.timeline.limit_kept_values(device.pending_limit())?;
            let mut vector = vector_for::<T>(len)?;
            let to = HostPtr::from(NonNull::from(vector.spare_capacity_mut()).cast::<u8>());
            let (to, place) = (Endpoint::Pageable(to), Endpoint::Place(from.place()));
            // SAFETY: the vector has room, and is neither used nor freed until the copy is over.
            queue.transfer("download", from.bytes(), [from.as_use(Access::Read)], || unsafe {
                queue.0.copy_between(to, place, from.bytes())
            })?;
            Destination::Direct(UnfilledVec { vector, len })
        } else {
            let mut staging = Buffer::allocate(device, None, len)?;
            queue.copy(&mut staging, from)?;
            Destination::Staged(staging)
        };
        match queue.event() {
            Ok(event) => Ok(Self { destination: Some(destination), event, completion: None }),
            Err(error) => {
                destination.abandon(queue.0.timeline.tail());
                Err(error)
            }
        }
    }

    /// Looks, without blocking, whether the elements have arrived.
    pub fn progress(&self) -> Result<Progress> {
        self.event.poll()
    }

    /// Blocks until the elements have arrived.
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.event.wait()?;
        self.deliver()
    }

    /// Only once the event has completed.
    fn deliver(&mut self) -> Result<Vec<T>> {
        match self.destination.take() {
            Some(Destination::Direct(UnfilledVec { mut vector, len })) => {
                // SAFETY: the copy has filled `len` elements.
                unsafe { vector.set_len(len) };
                Ok(vector)
            }
            Some(Destination::Staged(staging)) => {
                let mut vector = vector_for(staging.len())?;
                vector.extend_from_slice(staging.read()?);
                Ok(vector)
            }
            None => {
                let message = "the download was polled again after it had delivered";
                Err(Error::new(ErrorKind::InvalidArgument, "download", message))
            }
        }
    }
}

impl<T: Pod> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { completion, event, .. } = &mut *self;
        let completion = completion.get_or_insert_with(|| event.clone().into_future());
        ready!(Pin::new(completion).poll(context))?;
        Poll::Ready(self.deliver())
    }
}

impl<T: Pod> Drop for Download<T> {
    fn drop(&mut self) {
        let inherited = self.event.device().check_not_inherited("download").is_err();
        if let Some(destination) = self.destination.take().filter(|_| !inherited) {
            destination.abandon(self.event.fence());
        }
    }
}

impl Queue {
    /// Starts copying `from` into a new `Vec`.
    pub fn download<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>) -> Result<Download<T>> {
        Download::start(self, from.into())
    }
}
