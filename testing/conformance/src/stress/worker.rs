//! One thread of the stress run. It knows what each of its buffers must hold.

use crate::kernels::Saxpy;
use crate::rig::Rig;
use fastrand::Rng;
use offload_rt::{Buffer, ErrorKind, MemoryKind, Pitch, Queue, Result};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const KEPT_BUFFERS: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Counts {
    steps: AtomicU64,
    pub(super) checks: AtomicU64,
    pub(super) faults: AtomicU64,
    out_of_memory: AtomicU64,
}

/// Lets only the failures pass that the run itself causes.
#[track_caller]
pub(super) fn tolerate<T>(result: Result<T>, counts: &Counts) -> Option<T> {
    let error = result.as_ref().err();
    match error.map(|error| (error.kind(), error.native_code())) {
        None | Some((ErrorKind::ShutDown, _) | (_, Some(999))) => {}
        Some((ErrorKind::OutOfMemory, _)) => _ = counts.out_of_memory.fetch_add(1, Relaxed),
        Some(_) => panic!("{error:?}"),
    }
    result.ok()
}

/// Every element is a small whole number, so that arithmetic is exact.
struct Modelled {
    device: usize,
    buffer: Buffer<f32>,
    model: Vec<f32>,
}

pub(super) struct Worker<'a> {
    rig: &'a Rig<'a>,
    /// By device. All threads share them.
    queues: &'a [[Queue; 3]; 2],
    kernels: &'a [Saxpy; 2],
    rng: Rng,
    counts: &'a Counts,
    kept: Vec<Modelled>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        rig: &'a Rig<'a>,
        queues: &'a [[Queue; 3]; 2],
        kernels: &'a [Saxpy; 2],
        rng: Rng,
        counts: &'a Counts,
    ) -> Self {
        Self { rig, queues, kernels, rng, counts, kept: Vec::new() }
    }

    /// A step takes its buffers out, so those of a failed one are dropped.
    pub(super) fn step(&mut self) {
        self.counts.steps.fetch_add(1, Relaxed);
        let device = self.rng.usize(..2);
        let queue = self.queue(device);
        let result = match self.rng.u8(..100) {
            0..15 => self.take().and_then(|it| self.fill(it)),
            15..20 => self.take().and_then(|it| self.fill_halves(it)),
            20..25 => self.take().and_then(|it| self.replay(it)),
            25..45 => self.take().and_then(|it| self.combine(it)),
            45..70 => self.take().and_then(|it| self.read_back(it)),
            70..80 => self.take().map(drop),
            80..86 => self.by_pointer(queue),
            86..89 => queue.poll().map(drop),
            89..92 => queue.event().and_then(|event| self.queue(device).wait_for(&event)),
            92..94 => self.take().and_then(|it| queue.callback(move || drop(it.buffer))),
            94..96 => queue.device().trim().map(drop),
            96..98 => self.on_a_passing_queue(),
            _ => {
                self.rig.controls.fail_after(self.rng.u64(..20));
                Ok(())
            }
        };
        tolerate(result, self.counts);
    }

    fn queue(&mut self, device: usize) -> &'a Queue {
        &self.queues[device][self.rng.usize(..3)]
    }

    /// From one element to 8 MiB, and mostly small.
    fn length(&mut self) -> usize {
        let bits = if self.rng.u8(..8) == 0 { self.rng.u32(..=21) } else { self.rng.u32(..=14) };
        self.rng.usize(1..=1 << bits)
    }

    fn take(&mut self) -> Result<Modelled> {
        if self.rng.usize(..KEPT_BUFFERS) < self.kept.len() {
            return Ok(self.kept.swap_remove(self.rng.usize(..self.kept.len())));
        }
        let (device, length, first) = (self.rng.usize(..2), self.length(), self.rng.usize(..999));
        let queue = self.queue(device);
        if self.rng.bool() {
            return Ok(Modelled { device, buffer: queue.zeros(length)?, model: vec![0.0; length] });
        }
        let model = Vec::from_iter((first..first + length).map(|number| (number % 1009) as f32));
        Ok(Modelled { device, buffer: queue.upload(&model)?, model })
    }

    fn check(&self, found: &[f32], model: &[f32]) {
        let wrong = found.iter().zip(model).position(|(found, model)| found != model);
        assert_eq!(wrong.map(|at| (at, found[at], model[at])), None, "of {} elements", model.len());
        self.counts.checks.fetch_add(1, Relaxed);
    }

    fn fill(&mut self, mut it: Modelled) -> Result<()> {
        let (start, value) = (self.rng.usize(..it.model.len()), f32::from(self.rng.u8(..)));
        self.queue(it.device).fill(it.buffer.slice_mut(start..)?, value)?;
        it.model[start..].fill(value);
        self.kept.push(it);
        Ok(())
    }

    /// One queue fills the left half, and another some columns of the right one.
    fn fill_halves(&mut self, mut it: Modelled) -> Result<()> {
        let (middle, row) = (self.rng.usize(..it.model.len()), self.rng.usize(2..2000));
        let rows = ((it.model.len() - middle) / row).min(500);
        let (left, right) = it.buffer.slice_mut(..)?.split_at(middle)?;
        self.queue(it.device).fill(left, 4.0)?;
        self.queue(it.device).fill_pitched(right, Pitch::rows(row), [row / 2, rows], 5.0)?;
        it.model[..middle].fill(4.0);
        for columns in it.model[middle..].chunks_mut(row).take(rows) {
            columns[..row / 2].fill(5.0);
        }
        self.kept.push(it);
        Ok(())
    }

    /// Adds a few numbers to a buffer, on any queues, with a graph that is dropped under its replays.
    fn replay(&mut self, mut it: Modelled) -> Result<()> {
        let (length, mut builder) = (it.model.len(), self.queue(it.device).device().graph());
        let (value, x, y) =
            (builder.scalar(0.0), builder.temporary(length)?, builder.parameter(length)?);
        builder.fill(x, value)?;
        builder.launch(&self.kernels[it.device], length, (1.0, x, y))?;
        let mut graph = builder.finish()?;
        for _ in 0..self.rng.u8(1..8) {
            let added = f32::from(self.rng.u8(..6));
            graph.set(value, added)?;
            // A queue of its own, since a list that is refused half way is a fault of its queue.
            self.queue(it.device)
                .device()
                .queue()?
                .replay(&mut graph, &[y.lend_mut(&mut it.buffer)])?;
            it.model.iter_mut().for_each(|y| *y += added);
        }
        self.kept.push(it);
        Ok(())
    }

    /// Adds or copies another buffer to this one, and then mostly drops that under the work.
    fn combine(&mut self, mut to: Modelled) -> Result<()> {
        let (from, queue) = (self.take()?, self.queue(to.device));
        let length = to.model.len().min(from.model.len());
        let (source, target) = (from.buffer.slice(..length)?, to.buffer.slice_mut(..length)?);
        let pairs = to.model.iter_mut().zip(&from.model);
        if from.device == to.device && self.rng.bool() {
            // One addition rounds alike everywhere, fused or not.
            queue.launch(&self.kernels[to.device], length, (1.0, source, target))?;
            pairs.for_each(|(y, x)| *y += x);
        } else {
            queue.copy_from_peer(target, source)?;
            pairs.for_each(|(y, x)| *y = *x);
        }
        self.kept.extend([Some(to), Some(from).filter(|_| self.rng.bool())].into_iter().flatten());
        Ok(())
    }

    fn read_back(&mut self, it: Modelled) -> Result<()> {
        let queue = self.queue(it.device);
        match self.rng.u8(..3) {
            0 => self.check(&queue.download(&it.buffer)?.wait()?, &it.model),
            1 => {
                let download = queue.download(&it.buffer)?.into_future();
                self.check(&pollster::block_on(download)?, &it.model);
            }
            _ => {
                let mut shared = queue.device().shared(it.model.len())?;
                queue.copy(&mut shared, &it.buffer)?;
                self.check(shared.read()?, &it.model);
            }
        }
        self.kept.push(it);
        Ok(())
    }

    fn on_a_passing_queue(&mut self) -> Result<()> {
        let mut it = self.take()?;
        self.queue(it.device).device().queue()?.fill(&mut it.buffer, 3.0)?;
        it.model.fill(3.0);
        self.kept.push(it);
        Ok(())
    }

    /// Frees a block of any kind under its fill, which would spoil whoever got it early.
    fn by_pointer(&mut self, queue: &Queue) -> Result<()> {
        let (kind, size) = (self.rng.choice(MemoryKind::ALL).unwrap(), 4 * self.length() as u64);
        let (queue, context) = (queue.raw(), self.rig.context.raw());
        let pointer = queue.device().allocate(kind, size, 4)?;
        // SAFETY: the block is this call's alone.
        let (filled, freed) =
            unsafe { (queue.fill(pointer, &[0xEE], size), context.free(pointer)) };
        // A shutdown may have freed it first.
        let after_shutdown = queue.device().allocate(kind, 0, 1);
        after_shutdown.and(filled).and(freed)
    }
}
