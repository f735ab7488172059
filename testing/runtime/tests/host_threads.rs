//! Which thread runs a kernel or a callback, beside other libraries' threads.

use offload_rt::{Context, Device, ErrorKind, Kernel, MemoryKind, Result, Writes};
use rayon::prelude::*;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread;

type Output = Kernel<(Writes<u32>,)>;

const MIB: usize = 1 << 20;

fn device() -> Result<Device> {
    Context::new().device("host")
}

fn executor() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().build().unwrap()
}

#[test]
fn a_callback_can_block_on_an_executor_though_a_task_waits_for_it() -> Result<()> {
    let queue = device()?.queue()?;
    executor().block_on(async {
        for _ in 0..200 {
            queue.callback(|| executor().block_on(async {}))?;
            queue.synchronize()?;
        }
        Ok(())
    })
}

#[test]
fn a_kernel_has_a_whole_stack_whoever_waits_for_it() -> Result<()> {
    let device = device()?;
    let kernel = Output::per_item(&device, "deep", |(out,)| {
        let locals = [1u8; 7 * MIB];
        out[0] += u32::from(black_box(&locals)[0]);
    })?;
    let (queue, mut out) = (device.queue()?, device.shared(1)?);
    let rounds = move || {
        for _ in 0..50 {
            queue.launch(&kernel, 1, (&mut out,))?;
            queue.synchronize()?;
        }
        out.read().map(|out| out[0])
    };
    assert_eq!(thread::spawn(rounds).join().unwrap()?, 50);
    Ok(())
}

#[test]
fn rayon_tasks_can_each_run_a_kernel_that_uses_rayon() -> Result<()> {
    let device = device()?;
    let kernel = Output::per_item(&device, "nested", |(out,)| {
        out.par_iter_mut()
            .for_each(|element| *element += (0..500u32).into_par_iter().max().unwrap());
    })?;
    (0..400).into_par_iter().try_for_each(|_| {
        let queue = device.queue()?;
        let mut out = queue.zeros(16)?;
        queue.run(&kernel, 16, (&mut out,))?;
        assert_eq!(queue.download(&out)?.wait()?, [499; 16]);
        Ok(())
    })
}

/// What a thread pool does when it steals a task, without leaving it to chance.
#[test]
fn a_kernel_can_run_another_on_any_queue_but_its_own() -> Result<()> {
    let (device, (report, seen)) = (device()?, channel());
    let inner = Output::per_item(&device, "inner", |(out,)| out[0] += 1)?;
    let queue = Arc::new(device.queue()?);
    let own = Arc::downgrade(&queue);
    let outer = Output::per_item(&device, "outer", move |_| {
        let own = own.upgrade().unwrap();
        let (other, mut out) = (own.device().queue().unwrap(), own.device().shared(1).unwrap());
        let runs = [&other, &*own].map(|queue| queue.run(&inner, 1, (&mut out,)));
        report.send((runs.map(|run| run.map_err(|it| it.kind())), out.read().unwrap()[0])).unwrap();
    })?;
    queue.run(&outer, 1, (&mut device.shared(1)?,))?;
    assert_eq!(seen.recv().unwrap(), ([Ok(()), Err(ErrorKind::WouldDeadlock)], 1));
    Ok(())
}

#[test]
fn only_run_puts_a_closure_on_the_callers_thread_and_it_always_does() -> Result<()> {
    let (device, (report, ran_on)) = (device()?, channel());
    let kernel =
        Output::per_item(&device, "who", move |_| report.send(thread::current().id()).unwrap())?;
    let queue = device.queue()?;
    let is_here = || ran_on.recv().unwrap() == thread::current().id();
    let mut out = device.shared(1)?;
    for round in 0..2000 {
        queue.launch(&kernel, 1, (&mut out,))?;
        if round % 2 == 0 {
            queue.synchronize()?;
        }
        queue.run(&kernel, 1, (&mut out,))?;
        assert_eq!([is_here(), is_here()], [false, true]);
    }
    Ok(())
}

#[test]
fn threads_that_share_a_queue_each_run_their_own_kernels() -> Result<()> {
    thread_local! {
        static NUMBER: std::cell::Cell<u32> = const { std::cell::Cell::new(0) };
    }
    let device = device()?;
    let kernel = Output::per_item(&device, "who", |(out,)| out[0] = NUMBER.get())?;
    let queue = device.queue()?;
    let work = |number| {
        NUMBER.set(number);
        for _ in 0..500 {
            let mut out = queue.zeros(1)?;
            queue.run(&kernel, 1, (&mut out,))?;
            let _ = queue.poll()?;
            assert_eq!(queue.download(&out)?.wait()?, [number]);
        }
        Ok(())
    };
    thread::scope(|threads| {
        let all = [1, 2, 3].map(|number| threads.spawn(move || work(number)));
        all.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn an_upload_passes_a_held_queue_that_is_past_the_default_limit() -> Result<()> {
    let (device, (_release, blocked)) = (device()?, channel::<()>());
    let (held, other) = (device.queue()?, device.queue()?);
    held.callback(move || _ = blocked.recv())?;
    drop(Vec::from_iter((0..42).map(|_| held.zeros::<u8>(10 * MIB).unwrap())));
    let uploaded = other.upload(&vec![3u8; 8 * MIB])?;
    assert_eq!(other.download(uploaded.slice(..1)?)?.wait()?, [3]);
    assert_eq!(device.stats(MemoryKind::Device).pending_bytes, 420 * MIB as u64);
    Ok(())
}
