//! Many threads, queues and devices.

use crate::rig::{MIB, RigFactory};
use offload_rt::{Error, Result};

cases!(
    sixteen_threads_share_queues_and_buffers,
    a_new_thread_allocates_from_cache_launches_and_drops,
    one_thread_interleaves_two_devices,
    a_thousand_queues_keep_memory_and_handles_flat,
    a_thousand_threads_keep_memory_flat,
    two_queues_pass_a_buffer_back_and_forth_unobserved,
);

fn sixteen_threads_share_queues_and_buffers(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queues, saxpy) = ([rig.queue()?, rig.queue()?, rig.queue()?], rig.saxpy()?);
    let ones = queues[0].upload(&[1.0; 20_000])?;
    let work = |thread: usize| {
        for round in 0..60 {
            let (len, value) =
                (1 + (thread * 977 + round * 3331) % 20_000, (thread + round) as f32);
            let queue = |step: usize| &queues[(thread + round * step) % 3];
            let mut y = queue(0).upload(&vec![value; len])?;
            queue(1).launch(&saxpy, len, (value, &ones, &mut y))?;
            let download = queue(2).download(&y)?;
            drop(y);
            assert!(download.wait()? == vec![2.0 * value; len]);
        }
        Ok(())
    };
    std::thread::scope(|threads| {
        let workers: Vec<_> = (0..16).map(|thread| threads.spawn(move || work(thread))).collect();
        Error::collect(workers.into_iter().map(|worker| worker.join().unwrap()))
    })?;
    drop(ones);
    rig.device.synchronize()?;
    assert_eq!(rig.total(|stats| stats.live_bytes + stats.pending_bytes), 0);
    Ok(())
}

fn a_new_thread_allocates_from_cache_launches_and_drops(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    let work = || {
        let (x, mut y) = (queue.upload(&[2.0])?, queue.zeros(1)?);
        queue.launch(&saxpy, 1, (4.0, &x, &mut y))?;
        queue.download(&y)?.wait()
    };
    work()?;
    let warm = rig.total(|stats| stats.backing_calls);
    assert_eq!(std::thread::scope(|threads| threads.spawn(work).join().unwrap())?, [8.0]);
    assert_eq!(rig.total(|stats| stats.backing_calls), warm);
    Ok(())
}

fn one_thread_interleaves_two_devices(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let mut sides = Vec::new();
    for device in [rig.device.clone(), rig.second_device()?] {
        let queue = device.queue()?;
        sides.push((rig.saxpy_on(&device)?, queue.zeros(1)?, queue));
    }
    for round in 0..20 {
        let (saxpy, sum, queue) = &mut sides[round % 2];
        queue.launch(saxpy, 1, (1.0, &queue.upload(&[round as f32])?, sum))?;
    }
    let sums = sides.iter().map(|(_, sum, queue)| queue.download(sum)?.wait());
    assert_eq!(sums.collect::<Result<Vec<_>>>()?, [[90.0], [100.0]]);
    Ok(())
}

fn a_thousand_queues_keep_memory_and_handles_flat(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (report, ran) = std::sync::mpsc::channel();
    for _ in 0..1000 {
        let (queue, report) = (rig.device.queue()?, report.clone());
        drop(queue.zeros::<u8>(MIB / 2)?);
        // The runtime is never told to look at the queue; this only paces the loop.
        queue.callback(move || report.send(()).unwrap())?;
        drop(queue);
        ran.recv().unwrap();
    }
    assert!(rig.controls.peak_bytes() <= 16 * MIB as u64, "{}", rig.controls.peak_bytes());
    assert!(rig.controls.handles() < 100, "{:?}", rig.controls);
    Ok(())
}

fn a_thousand_threads_keep_memory_flat(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let work = || {
        [100, 20_000, 200_000].into_iter().try_for_each(|len| queue.zeros::<u8>(len).map(drop))?;
        queue.synchronize()
    };
    for _ in 0..100 {
        std::thread::scope(|threads| {
            let workers: Vec<_> = (0..10).map(|_| threads.spawn(work)).collect();
            Error::collect(workers.into_iter().map(|worker| worker.join().unwrap()))
        })?;
    }
    // Ten threads may each grow the pool at once on a slow driver. Keeping their blocks would take 210 MiB.
    assert!(rig.controls.peak_bytes() <= 48 * MIB as u64, "{}", rig.controls.peak_bytes());
    Ok(())
}

fn two_queues_pass_a_buffer_back_and_forth_unobserved(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queues, saxpy) = ([rig.queue()?, rig.queue()?], rig.saxpy()?);
    let (one, mut sum) = (queues[0].upload(&[1.0])?, queues[0].zeros(1)?);
    let hold = queues[0].hold();
    (0..500).try_for_each(|round| queues[round % 2].launch(&saxpy, 1, (1.0, &one, &mut sum)))?;
    let download = queues[1].download(&sum)?;
    drop(hold);
    assert_eq!(download.wait()?, [500.0]);
    Ok(())
}
