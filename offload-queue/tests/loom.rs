//! Submits, polls, waits, drops and shutdowns in every interleaving, within a bound on preemptions.
//! `cargo xtask test` runs this with `--cfg loom`. Loom's waits never time out, so a lost wake-up
//! is a deadlock that it reports.
#![cfg(loom)]

use loom::sync::{Condvar, Mutex};
use loom::thread;
use offload_hal::{
    Arguments, Command, Device, ErrorKind, Event, EventKind, Geometry, Image, KernelHandle, Memory,
    MemoryKind, Module, Progress, Queue, Result, Seq,
};
use offload_mem::{Address, CountingBacking, Pool, PoolOptions};
use offload_queue::{Fences, Granted, Pace, QueueDevice, QueuePool, Timeline, Timelines};
use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

const ALL: u64 = 4 << 20;

/// What the device knows. Its queues share one order, and work ends only when it is waited for.
#[derive(Default)]
struct DeviceState {
    submitted: u64,
    finished: u64,
    queues: u32,
    /// Waits block meanwhile.
    is_held: bool,
}

#[derive(Clone, Default)]
struct Lazy(Arc<(Mutex<DeviceState>, Condvar)>);

struct LazyEvent(Lazy, u64);

impl Lazy {
    fn state(&self) -> loom::sync::MutexGuard<'_, DeviceState> {
        self.0.0.lock().unwrap()
    }

    fn hold(&self, is_held: bool) {
        self.state().is_held = is_held;
        self.0.1.notify_all();
    }
}

// SAFETY: nothing runs, and no memory is touched.
unsafe impl Device for Lazy {
    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        self.state().queues += 1;
        Ok(Box::new(self.clone()))
    }
    fn create_event(&self, _: EventKind) -> Result<Box<dyn Event>> {
        Ok(Box::new(LazyEvent(self.clone(), 0)))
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
        unreachable!("the models have no kernels")
    }
}

// SAFETY: nothing runs, and no memory is touched.
unsafe impl Queue for Lazy {
    unsafe fn submit(&mut self, _: &Command<'_>) -> Result<()> {
        self.state().submitted += 1;
        Ok(())
    }
    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event: &mut LazyEvent = (event as &mut dyn Any).downcast_mut().unwrap();
        let state = self.state();
        assert!(event.1 <= state.finished, "an unfinished event was recorded again");
        event.1 = state.submitted;
        Ok(())
    }
    unsafe fn destroy(&mut self) -> Result<()> {
        let mut state = self.state();
        state.queues = state.queues.checked_sub(1).expect("a queue was destroyed twice");
        Ok(())
    }
    unsafe fn wait_for(&mut self, _: &dyn Event) -> Result<()> {
        unreachable!("the models only launch")
    }
}

// SAFETY: it reports what the device holds to be true.
unsafe impl Event for LazyEvent {
    fn poll(&self) -> Result<Progress> {
        Ok(if self.1 <= self.0.state().finished { Progress::Complete } else { Progress::Pending })
    }
    fn wait(&self, _: Option<Duration>) -> Result<Progress> {
        let mut state = self.0.state();
        while state.is_held {
            state = self.0.0.1.wait(state).unwrap();
        }
        state.finished = state.finished.max(self.1);
        Ok(Progress::Complete)
    }
    unsafe fn destroy(&mut self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
struct Rig {
    device: Lazy,
    timelines: Arc<Timelines>,
    queue: Arc<Timeline>,
}

/// Runs `test` on one open queue, and then checks that a shutdown leaves nothing.
fn model(preemptions: usize, test: impl Fn(&Rig) + Send + Sync + 'static) {
    let test = Arc::new(test);
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 100_000);
    builder.check(move || {
        let test = Arc::clone(&test);
        // The first thread's stack is too small.
        let run = move || {
            let (device, timelines) = (Lazy::default(), Timelines::new());
            let shared = QueueDevice::new(Arc::new(device.clone()), "lazy".into());
            let rig = Rig { queue: timelines.open(&shared).unwrap(), device, timelines };
            test(&rig);
            rig.timelines.close_all().unwrap();
            let state = rig.device.state();
            assert_eq!((state.queues, state.finished), (0, state.submitted));
        };
        offload_hal::thread::spawn("model", run).unwrap().join().unwrap();
    });
}

impl Rig {
    fn launch(&self) -> Result<Seq> {
        let (kernel, geometry) = (KernelHandle(0), &Geometry::linear(1, 1));
        let command = Command::Launch { kernel, geometry, arguments: Arguments::default() };
        // SAFETY: the device runs nothing.
        unsafe { self.queue.submit(&command, None, Pace::RunAhead) }
    }

    fn spawn(&self, work: impl FnOnce(&Self) + Send + 'static) -> thread::JoinHandle<()> {
        let rig = self.clone();
        offload_hal::thread::spawn("other", move || work(&rig)).unwrap()
    }

    /// Has `fences` keep a value that checks, when it is dropped, that `work` operations are over.
    fn keep(&self, fences: Fences, work: u64) -> Arc<()> {
        struct Kept(Lazy, u64, #[expect(dead_code, reason = "its count shows the drop")] Arc<()>);
        impl Drop for Kept {
            fn drop(&mut self) {
                assert!(self.0.state().finished >= self.1, "it was dropped under running work");
            }
        }
        let count = Arc::new(());
        fences.keep_alive(Kept(self.device.clone(), work, Arc::clone(&count)), 0);
        count
    }

    fn pool(&self) -> Arc<QueuePool> {
        let pool = Pool::with_chunks(CountingBacking::with_capacity(ALL), PoolOptions::new());
        Arc::new(QueuePool::new(pool, &self.timelines, u64::MAX))
    }
}

fn allocate(pool: &QueuePool, size: u64) -> Result<Address> {
    let (Granted::Idle(block) | Granted::InQueueOrder(block)) = pool.allocate(size, 1, None)?;
    Ok(block)
}

#[test]
fn a_value_dropped_beside_a_poll_and_a_wait_goes_after_its_work_and_no_later() {
    model(2, |rig| {
        let seq = rig.launch().unwrap();
        let waiter = rig.spawn(move |rig| rig.queue.wait(seq).unwrap());
        let poller = rig.spawn(move |rig| _ = rig.queue.poll(seq).unwrap());
        let kept = rig.keep(Fences::from_iter([rig.queue.tail()]), 1);
        [waiter, poller].into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(Arc::strong_count(&kept), 1);
    });
}

#[test]
fn a_queue_that_gets_work_while_it_is_found_idle_still_counts_as_busy() {
    model(3, |rig| {
        rig.queue.wait(rig.launch().unwrap()).unwrap();
        let surveyor = rig.spawn(|rig| drop(rig.timelines.tails()));
        rig.launch().unwrap();
        rig.keep(rig.timelines.tails(), 2);
        surveyor.join().unwrap();
        assert!(!rig.timelines.seem_idle());
    });
}

#[test]
fn a_timed_wait_is_woken_though_a_submit_has_the_lock() {
    model(2, |rig| {
        let seq = rig.launch().unwrap();
        let submitter = rig.spawn(|rig| _ = rig.launch().unwrap());
        assert!(rig.queue.wait_timeout(seq, Duration::MAX).unwrap().is_complete());
        submitter.join().unwrap();
    });
}

#[test]
fn a_submit_and_a_wait_beside_a_shutdown_are_served_or_refused() {
    model(3, |rig| {
        let user = rig.spawn(|rig| match rig.launch() {
            Ok(seq) => rig.queue.wait(seq).unwrap(),
            Err(refusal) => assert_eq!(refusal.kind(), ErrorKind::ShutDown),
        });
        rig.timelines.close_all().unwrap();
        assert!(rig.timelines.are_idle());
        user.join().unwrap();
    });
}

#[test]
fn a_queue_dropped_beside_a_wait_and_a_shutdown_is_destroyed_once() {
    model(2, |rig| {
        let seq = rig.launch().unwrap();
        let owner = rig.spawn(|rig| rig.timelines.abandon(&rig.queue));
        let waiter = rig.spawn(move |rig| rig.queue.wait(seq).unwrap());
        rig.timelines.close_all().unwrap();
        assert_eq!(rig.device.state().queues, 0);
        [owner, waiter].into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn an_allocation_gets_a_pending_block_whoever_sees_its_work_end() {
    model(2, |rig| {
        let pool = rig.pool();
        let (block, seq) = (allocate(&pool, ALL).unwrap(), rig.launch().unwrap());
        pool.free_after(block, rig.timelines.tails()).unwrap();
        let waiter = rig.spawn(move |rig| rig.queue.wait(seq).unwrap());
        allocate(&pool, ALL).unwrap();
        waiter.join().unwrap();
    });
}

#[test]
fn a_block_is_back_when_a_wait_returns_whoever_saw_its_work_end() {
    model(2, |rig| {
        let pool = rig.pool();
        let (block, seq) = (allocate(&pool, ALL).unwrap(), rig.launch().unwrap());
        pool.free_after(block, rig.timelines.tails()).unwrap();
        let other = rig.spawn(move |rig| rig.queue.wait(seq).unwrap());
        rig.queue.wait(seq).unwrap();
        assert_eq!(pool.pool().stats().pending_bytes, 0);
        other.join().unwrap();
    });
}

#[test]
fn an_allocation_behind_a_blocked_queue_is_woken_by_another_threads_free() {
    model(2, |rig| {
        let pool = rig.pool();
        let [pending, idle] = [(); 2].map(|()| allocate(&pool, ALL / 2).unwrap());
        rig.device.hold(true);
        rig.launch().unwrap();
        pool.free_after(pending, rig.timelines.tails()).unwrap();
        let shared = Arc::clone(&pool);
        let other = rig.spawn(move |_| shared.free_after(idle, Fences::default()).unwrap());
        allocate(&pool, ALL / 2).unwrap();
        rig.device.hold(false);
        other.join().unwrap();
    });
}
