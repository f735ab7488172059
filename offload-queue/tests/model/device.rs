//! A device that makes progress only when the test says so, or when someone waits.

use offload_hal::{
    Arguments, Command, Device, Event, EventKind, Geometry, Image, KernelHandle, Memory,
    MemoryKind, Module, Progress, Queue, Result, Seq,
};
use offload_queue::{Pace, Timeline};
use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const QUEUES: usize = 3;

/// For each queue, how many of its operations come before some point.
pub type Clock = [usize; QUEUES];

#[derive(Default)]
pub struct DeviceState {
    /// For each operation, everything that it is ordered after, itself included.
    operations: [Vec<Clock>; QUEUES],
    pub finished: Clock,
    queues: usize,
}

fn latest(one: Clock, other: Clock) -> Clock {
    std::array::from_fn(|queue| one[queue].max(other[queue]))
}

impl DeviceState {
    pub fn tail(&self, queue: usize) -> Clock {
        self.operations[queue].last().copied().unwrap_or_default()
    }

    pub fn push(&mut self, queue: usize, after: Clock) {
        let mut clock = latest(self.tail(queue), after);
        clock[queue] += 1;
        self.operations[queue].push(clock);
    }

    /// Finishes the next operation of a queue, and all that it waits for.
    pub fn advance(&mut self, queue: usize) {
        if let Some(clock) = self.operations[queue].get(self.finished[queue]) {
            self.finished = latest(self.finished, *clock);
        }
    }
}

#[derive(Default)]
pub struct Manual(pub Arc<Mutex<DeviceState>>);

/// Submits one operation to a queue of a manual device.
pub fn launch(timeline: &Timeline) -> Seq {
    let (kernel, geometry) = (KernelHandle(0), &Geometry::linear(1, 1));
    let command = Command::Launch { kernel, geometry, arguments: Arguments::default() };
    // SAFETY: the manual device runs nothing.
    unsafe { timeline.submit(&command, None, Pace::RunAhead) }.unwrap()
}

struct ManualQueue(Arc<Mutex<DeviceState>>, usize);

struct ManualEvent(Arc<Mutex<DeviceState>>, Clock);

// SAFETY: nothing runs, and no memory is touched.
unsafe impl Device for Manual {
    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        let mut state = self.0.lock().unwrap();
        state.queues += 1;
        Ok(Box::new(ManualQueue(Arc::clone(&self.0), state.queues - 1)))
    }
    fn create_event(&self, _: EventKind) -> Result<Box<dyn Event>> {
        Ok(Box::new(ManualEvent(Arc::clone(&self.0), Clock::default())))
    }
    unsafe fn destroy(&self) -> Result<()> {
        Ok(())
    }
    fn allocate(&self, _: MemoryKind, _: u64, _: u64) -> Result<Memory> {
        unreachable!("the pool has a backing of its own")
    }
    unsafe fn free(&self, _: Memory) -> Result<()> {
        unreachable!("the pool has a backing of its own")
    }
    unsafe fn load(&self, _: Image<'_>) -> Result<Box<dyn Module>> {
        unreachable!("the model has no kernels")
    }
}

// SAFETY: nothing runs, and no memory is touched.
unsafe impl Queue for ManualQueue {
    unsafe fn submit(&mut self, _: &Command<'_>) -> Result<()> {
        self.0.lock().unwrap().push(self.1, Clock::default());
        Ok(())
    }
    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event: &mut ManualEvent = (event as &mut dyn Any).downcast_mut().unwrap();
        assert!(event.poll()?.is_complete(), "an unfinished event was recorded again");
        event.1 = self.0.lock().unwrap().tail(self.1);
        Ok(())
    }
    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event: &ManualEvent = (event as &dyn Any).downcast_ref().unwrap();
        self.0.lock().unwrap().push(self.1, event.1);
        Ok(())
    }
    unsafe fn destroy(&mut self) -> Result<()> {
        Ok(())
    }
}

// SAFETY: it reports what the model holds to be true.
unsafe impl Event for ManualEvent {
    fn poll(&self) -> Result<Progress> {
        let finished = self.0.lock().unwrap().finished;
        Ok(if latest(finished, self.1) == finished {
            Progress::Complete
        } else {
            Progress::Pending
        })
    }
    fn wait(&self, _: Option<Duration>) -> Result<Progress> {
        let finished = &mut self.0.lock().unwrap().finished;
        *finished = latest(*finished, self.1);
        Ok(Progress::Complete)
    }
    unsafe fn destroy(&mut self) -> Result<()> {
        Ok(())
    }
}
