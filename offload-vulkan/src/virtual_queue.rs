//! One queue's timeline semaphore, and the order in which its work reaches a hardware queue.
//!
//! Queues share hardware queues, so a submit that waited for something not yet submitted could
//! block the very work that it waits for. Such a submit, and everything after a callback, stays in
//! a backlog that a thread works off. That thread also encodes long runs of small operations.
//!
//! A command buffer is destroyed only once a later submit has completed too, or the device is idle.
//! The specification asks only for its own submit. But the validation layer (1.4.341) forgets a
//! submit a moment after a wait for it returns, and under GPU-assisted validation a `vkQueueSubmit`
//! in that moment crashes if one of that submit's command buffers is gone.

use crate::batch::Batch;
use crate::error::Named;
use crate::gpu::Gpu;
use crate::graph::Recording;
use ash::vk;
use offload_hal::sync::wait_while;
use offload_hal::{Backlog, Callback, Progress, Reservation, Result, lock, run_user_code};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

/// More replays than a submitter gets ahead of a moving queue, so that listing one allocates nothing.
const REPLAYS_EXPECTED: usize = 32;

/// A queue's share of a hardware queue. It outlives its HAL queue and then serves another, since
/// events and other queues may still name its semaphore.
pub(crate) struct VirtualQueue {
    pub(crate) gpu: Arc<Gpu>,
    semaphore: vk::Semaphore,
    hardware_queue: usize,
    /// The newest value whose signal has been submitted. Release pairs with Acquire, so that whoever
    /// sees the value also sees a loss that kept it from the driver.
    submitted: AtomicU64,
    /// The greatest value that a wait has seen. Release pairs with Acquire, so that whoever destroys
    /// a command buffer on the strength of it does so after that wait.
    known_complete: AtomicU64,
    pub(crate) backlog: Arc<Backlog<Step>>,
    /// Batches that have been submitted, oldest first, until the batcher takes them back.
    sent: Mutex<VecDeque<Box<Batch>>>,
    /// Notified when the backlog's thread has submitted something.
    has_sent: Condvar,
    /// The value and graph of each replay that no later value is known to have followed, oldest first.
    replays: Mutex<VecDeque<(u64, Recording)>>,
}

/// A value of a virtual queue's semaphore.
#[derive(Clone)]
pub(crate) struct SyncPoint {
    pub(crate) queue: Arc<VirtualQueue>,
    pub(crate) value: u64,
}

/// One `vkQueueSubmit`: after `waits` it runs `batch` and then `graph`, and signals `value`.
pub(crate) struct Submission {
    pub(crate) batch: Option<Box<Batch>>,
    pub(crate) graph: Option<Recording>,
    pub(crate) waits: SmallVec<[SyncPoint; 2]>,
    pub(crate) value: u64,
}

pub(crate) enum Step {
    Submit(Submission),
    Callback { after: u64, callback: Callback },
}

impl VirtualQueue {
    fn new(gpu: &Arc<Gpu>, number: usize) -> Result<Arc<Self>> {
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the device has timeline semaphores enabled.
        let semaphore = unsafe {
            gpu.raw.create_semaphore(
                &vk::SemaphoreCreateInfo::default().push_next(&mut timeline),
                None,
            )
        };
        Ok(Arc::new(Self {
            gpu: Arc::clone(gpu),
            semaphore: semaphore.of("vkCreateSemaphore")?,
            hardware_queue: number % gpu.hardware_queues.len(),
            submitted: AtomicU64::new(0),
            known_complete: AtomicU64::new(0),
            backlog: Backlog::new("offload-vulkan"),
            sent: Mutex::default(),
            has_sent: Condvar::new(),
            replays: Mutex::new(VecDeque::with_capacity(REPLAYS_EXPECTED)),
        }))
    }

    pub(crate) fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    pub(crate) fn known_complete(&self) -> u64 {
        self.known_complete.load(Acquire)
    }

    /// Needed to put anything in the backlog.
    pub(crate) fn reserve(self: &Arc<Self>) -> Result<Reservation<Step>> {
        let queue = Arc::clone(self);
        self.backlog.reserve(move |step| queue.run_step(step))
    }

    pub(crate) fn batches(&self) -> usize {
        lock(&self.sent).len()
    }

    /// # Safety
    /// Their work is over.
    pub(crate) unsafe fn destroy_oldest_batches(&self, count: usize) {
        for batch in std::iter::from_fn(|| self.take_oldest_batch()).take(count) {
            // SAFETY: the caller guarantees that the work of these batches is over.
            unsafe { batch.destroy() };
        }
    }

    pub(crate) fn take_oldest_batch(&self) -> Option<Box<Batch>> {
        lock(&self.sent).pop_front()
    }

    /// Undoes [`take_oldest_batch`](Self::take_oldest_batch).
    pub(crate) fn put_back_oldest_batch(&self, batch: Box<Batch>) {
        lock(&self.sent).push_front(batch);
    }

    /// Lets go of the graphs of replays after which another submit has completed.
    pub(crate) fn release_old_replays(&self) {
        // SAFETY: a wait has seen the semaphore at this value.
        unsafe { self.release_replays_before(self.known_complete()) };
    }

    /// # Safety
    /// All work before `value` is over.
    unsafe fn release_replays_before(&self, value: u64) {
        let mut replays = lock(&self.replays);
        while let Some((_, graph)) = replays.pop_front_if(|(end, _)| *end < value) {
            // SAFETY: the caller guarantees that this replay is over, and a device outlives its queues.
            unsafe { graph.release() };
        }
    }

    pub(crate) fn wait(&self, value: u64, timeout: Option<Duration>) -> Result<Progress> {
        let mut left = timeout;
        if self.submitted() < value {
            let start = Instant::now();
            if !self.wait_until_submitted(value, timeout) {
                return Ok(Progress::Pending);
            }
            left = timeout.map(|timeout| timeout.saturating_sub(start.elapsed()));
        }
        self.gpu.check()?;
        let nanoseconds = left.and_then(|left| left.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
        let (semaphores, values) = ([self.semaphore], [value]);
        let target = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore lasts as long as the device.
        let reached = unsafe {
            match self.gpu.raw.wait_semaphores(&target, nanoseconds) {
                Err(vk::Result::TIMEOUT) => return Ok(Progress::Pending),
                // A wait may succeed on a lost device, whose counter then fails or is at its end.
                Ok(()) => self.gpu.raw.get_semaphore_counter_value(self.semaphore),
                Err(code) => Err(code),
            }
        };
        let alive = reached.and_then(|now| {
            if now == u64::MAX {
                return Err(vk::Result::ERROR_DEVICE_LOST);
            }
            self.known_complete.fetch_max(now, Release);
            Ok(Progress::Complete)
        });
        alive.of("vkWaitSemaphores").map_err(|error| self.gpu.observe(error))
    }

    fn wait_until_submitted(&self, value: u64, timeout: Option<Duration>) -> bool {
        drop(wait_while(&self.has_sent, lock(&self.sent), timeout, |_| self.submitted() < value));
        self.submitted() >= value
    }

    /// All earlier work of this queue, and every point that `work` waits for, must have been submitted.
    pub(crate) fn submit(&self, mut work: Submission) {
        // Work that was accepted and cannot be submitted will never complete, so the device is lost.
        if let Err(cause) = self.gpu.unless_lost(|| self.encode_and_submit(&mut work)) {
            self.gpu.lose(&cause);
        }
        self.release_old_replays();
        if let Some(graph) = work.graph {
            lock(&self.replays).push_back((work.value, graph));
        }
        let mut sent = lock(&self.sent);
        sent.extend(work.batch);
        self.submitted.store(work.value, Release);
    }

    fn encode_and_submit(&self, work: &mut Submission) -> Result<()> {
        let mut commands = SmallVec::<[_; 2]>::new();
        if let Some(batch) = &mut work.batch {
            commands.push(batch.finish()?);
        }
        commands.extend(work.graph.as_ref().map(Recording::command_buffer));
        let waits: SmallVec<[_; 2]> =
            work.waits.iter().map(|point| point.queue.semaphore).collect();
        let values: SmallVec<[_; 2]> = work.waits.iter().map(|point| point.value).collect();
        let stages: SmallVec<[_; 2]> =
            waits.iter().map(|_| vk::PipelineStageFlags::ALL_COMMANDS).collect();
        let (signals, signal_values) = ([self.semaphore], [work.value]);
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&values)
            .signal_semaphore_values(&signal_values);
        let description = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&commands)
            .signal_semaphores(&signals)
            .push_next(&mut timeline);
        // SAFETY: the commands have been ended, and every point waited for has been submitted.
        unsafe { self.gpu.submit(self.hardware_queue, description) }
    }

    fn run_step(&self, step: Step) {
        match step {
            Step::Submit(work) => {
                for SyncPoint { queue, value } in &work.waits {
                    queue.wait_until_submitted(*value, None);
                }
                self.submit(work);
                self.has_sent.notify_all();
            }
            Step::Callback { after, callback } => {
                // A callback that cannot be put in its place leaves no way to keep the order.
                let reached = self.wait(after, None).map_err(|cause| self.gpu.lose(&cause));
                let _ = run_user_code("callback", move || reached.map_or((), |_| callback()));
            }
        }
    }
}

/// A device's virtual queues that no queue is using.
#[derive(Default)]
pub(crate) struct VirtualQueuePool {
    spare: Mutex<Vec<Arc<VirtualQueue>>>,
    /// It spreads new ones over the hardware queues. Only a count, hence Relaxed.
    made: AtomicUsize,
}

impl VirtualQueuePool {
    pub(crate) fn take(&self, gpu: &Arc<Gpu>) -> Result<Arc<VirtualQueue>> {
        let spare = lock(&self.spare).pop();
        match spare {
            Some(queue) => Ok(queue),
            None => VirtualQueue::new(gpu, self.made.fetch_add(1, Relaxed)),
        }
    }

    pub(crate) fn give_back(&self, queue: Arc<VirtualQueue>) {
        lock(&self.spare).push(queue);
    }

    /// # Safety
    /// The device is idle, and no event or queue of it is used again.
    pub(crate) unsafe fn destroy(&self) {
        for queue in lock(&self.spare).drain(..) {
            // SAFETY: the caller guarantees that all work is over, and that nothing waits any more.
            unsafe {
                queue.destroy_oldest_batches(usize::MAX);
                queue.release_replays_before(u64::MAX);
                queue.gpu.raw.destroy_semaphore(queue.semaphore, None);
            }
        }
    }
}
