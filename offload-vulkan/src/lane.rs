//! One queue's timeline semaphore, and the order in which its work reaches a hardware queue.
//!
//! Queues share hardware queues, so a submit that waited for something not yet submitted could
//! block the very work that it waits for. Such a submit, and everything after a callback, stays in
//! a backlog that a thread works off. That thread also encodes long runs of small operations.

use crate::batch::Batch;
use crate::error::Named;
use crate::gpu::Gpu;
use ash::vk;
use offload_hal::{Callback, Error, ErrorKind, Progress, Result, lock, run_user_code};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// It outlives its queue and serves another, since events and other queues may still name it.
pub(crate) struct Lane {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) semaphore: vk::Semaphore,
    hardware_queue: usize,
    /// The newest value whose signal has been submitted. Release pairs with Acquire, so that whoever
    /// sees the value also sees a loss that kept it from the driver.
    submitted: AtomicU64,
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

#[derive(Default)]
struct Backlog {
    steps: VecDeque<Step>,
    /// Batches that have left the backlog, oldest first, until their queue takes them back.
    sent: VecDeque<Box<Batch>>,
    /// The thread has taken a step and not finished it.
    busy: bool,
    stopping: bool,
    thread: Option<JoinHandle<()>>,
}

/// A value of a lane's semaphore.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) lane: Arc<Lane>,
    pub(crate) value: u64,
}

pub(crate) struct Submission {
    pub(crate) batch: Option<Box<Batch>>,
    pub(crate) waits: SmallVec<[Point; 2]>,
    pub(crate) value: u64,
}

pub(crate) enum Step {
    Submit(Submission),
    Callback { after: u64, callback: Callback },
}

impl Lane {
    pub(crate) fn new(gpu: &Arc<Gpu>, number: usize) -> Result<Arc<Self>> {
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
            backlog: Mutex::default(),
            changed: Condvar::new(),
        }))
    }

    pub(crate) fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    /// Needed before anything can be deferred.
    pub(crate) fn start_thread(self: &Arc<Self>) -> Result<()> {
        let mut backlog = lock(&self.backlog);
        if backlog.thread.is_none() {
            let lane = Arc::clone(self);
            let thread =
                thread::Builder::new().name("offload-vulkan".into()).spawn(move || lane.work_off());
            let thread =
                thread.map_err(|cause| Error::caused_by(ErrorKind::Driver, "spawn", cause))?;
            (backlog.thread, backlog.stopping) = (Some(thread), false);
        }
        Ok(())
    }

    /// Works the backlog off, and joins the thread.
    pub(crate) fn stop_thread(&self) {
        let mut backlog = lock(&self.backlog);
        backlog.stopping = true;
        let thread = backlog.thread.take();
        drop(backlog);
        self.changed.notify_all();
        thread.map(JoinHandle::join);
    }

    /// Only the lane's queue calls this, under its own lock.
    pub(crate) fn submit_or_defer(&self, work: Submission) {
        let backlog = lock(&self.backlog);
        let is_clear = backlog.steps.is_empty() && !backlog.busy;
        drop(backlog);
        if is_clear && work.waits.iter().all(|point| point.lane.submitted() >= point.value) {
            self.submit(work);
        } else {
            self.defer(Step::Submit(work));
        }
    }

    /// The thread must have been started.
    pub(crate) fn defer(&self, step: Step) {
        lock(&self.backlog).steps.push_back(step);
        self.changed.notify_all();
    }

    pub(crate) fn batches(&self) -> usize {
        lock(&self.backlog).sent.len()
    }

    /// # Safety
    /// Their work is over.
    pub(crate) unsafe fn destroy_oldest_batches(&self, count: usize) {
        let batches = std::iter::from_fn(|| self.take_oldest_batch()).take(count);
        // SAFETY: the caller's contract.
        batches.for_each(|batch| unsafe { batch.destroy(&self.gpu) });
    }

    pub(crate) fn take_oldest_batch(&self) -> Option<Box<Batch>> {
        lock(&self.backlog).sent.pop_front()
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
            (now != u64::MAX).then_some(Progress::Complete).ok_or(vk::Result::ERROR_DEVICE_LOST)
        });
        alive.of("vkWaitSemaphores").map_err(|error| self.gpu.observe(error))
    }

    fn wait_until_submitted(&self, value: u64, timeout: Option<Duration>) -> bool {
        let (backlog, behind) = (lock(&self.backlog), |_: &mut Backlog| self.submitted() < value);
        match timeout {
            Some(timeout) => drop(self.changed.wait_timeout_while(backlog, timeout, behind)),
            None => drop(self.changed.wait_while(backlog, behind)),
        }
        self.submitted() >= value
    }

    fn submit(&self, mut work: Submission) {
        let finished = work.batch.as_mut().map(|batch| batch.finish(&self.gpu));
        let commands =
            finished.and_then(|finished| finished.map_err(|cause| self.gpu.lose(&cause)).ok());
        let waits: SmallVec<[_; 2]> = work.waits.iter().map(|point| point.lane.semaphore).collect();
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
            .command_buffers(commands.as_slice())
            .signal_semaphores(&signals)
            .push_next(&mut timeline);
        // SAFETY: the commands have been ended, and every point waited for has been submitted.
        unsafe { self.gpu.submit(self.hardware_queue, description) };
        lock(&self.backlog).sent.extend(work.batch);
        self.submitted.store(work.value, Release);
    }

    fn work_off(&self) {
        loop {
            let mut backlog = lock(&self.backlog);
            backlog.busy = false;
            self.changed.notify_all();
            let idle = |backlog: &mut Backlog| backlog.steps.is_empty() && !backlog.stopping;
            let mut backlog =
                self.changed.wait_while(backlog, idle).unwrap_or_else(PoisonError::into_inner);
            let Some(step) = backlog.steps.pop_front() else { return };
            backlog.busy = true;
            drop(backlog);
            match step {
                Step::Submit(work) => {
                    for Point { lane, value } in &work.waits {
                        lane.wait_until_submitted(*value, None);
                    }
                    self.submit(work);
                }
                Step::Callback { after, callback } => {
                    // A callback that cannot be put in its place leaves no way to keep the order.
                    let reached = self.wait(after, None).map_err(|cause| self.gpu.lose(&cause));
                    let _ = run_user_code("callback", || reached.map_or((), |_| callback()));
                }
            }
        }
    }
}
