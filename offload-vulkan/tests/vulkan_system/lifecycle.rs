//! Starts and stops Vulkan in the ways that crash real drivers or layers, for `strict_loader.c` to check.

use crate::misuse::SAXPY;
use offload_rt::raw::{ArgumentPack, Convention};
use offload_rt::vulkan::{Restrictions, VulkanBackend};
use offload_rt::{Context, ErrorKind, Geometry, Image, MemoryKind, Options, Result};
use std::sync::Arc;

type Scenario = fn() -> Result<()>;

pub const SCENARIOS: [(&str, Scenario); 5] = [
    ("from_several_threads", from_several_threads),
    ("past_the_largest_buffer", past_the_largest_buffer),
    ("in_a_forked_child", in_a_forked_child),
    ("dropping_graphs_right_after_their_replays", dropping_graphs_right_after_their_replays),
    ("dropping_a_queue_after_a_refused_command", dropping_a_queue_after_a_refused_command),
];

fn open_use_and_shut_down() -> Result<()> {
    let context = Context::new();
    let queue = context.device("vulkan")?.queue()?;
    assert_eq!(queue.download(&queue.upload(&[1_u32, 2])?)?.wait()?, [1, 2]);
    context.shutdown()
}

fn from_several_threads() -> Result<()> {
    let each = || (0..3).try_for_each(|_| open_use_and_shut_down());
    let threads = [(); 4].map(|()| std::thread::spawn(each));
    threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
}

/// The pool's chunks stay within the largest buffer too.
fn past_the_largest_buffer() -> Result<()> {
    let device = Context::new().device("vulkan")?;
    let allocate = |bytes: u64| device.raw().allocate(MemoryKind::Device, bytes, 256);
    assert!(allocate(97 << 20).is_err());
    (0..12).try_for_each(|_| allocate(30 << 20).map(drop))?;
    allocate(96 << 20).map(drop)
}

/// There are more graphs than the loader allows command pools, so none may be kept for long.
fn dropping_graphs_right_after_their_replays() -> Result<()> {
    let context = Context::new();
    let device = context.device("vulkan")?;
    let (queue, mut words) = (device.queue()?, device.shared::<u32>(4)?);
    for round in 0..200 {
        let mut builder = device.graph();
        let target = builder.parameter::<u32>(4)?;
        builder.fill(target, round)?;
        let mut graph = builder.finish()?;
        queue.replay(&mut graph, &[target.lend_mut(&mut words)])?;
        device.synchronize()?;
        drop(graph);
        device.synchronize()?;
    }
    assert!(words.read()? == [199; 4]);
    context.shutdown()
}

/// The refused command reopens the batch of the newest submit, and leaves it empty.
fn dropping_a_queue_after_a_refused_command() -> Result<()> {
    let backend = VulkanBackend::restricted(Restrictions { groups: [2; 3], ..Default::default() });
    let context = Context::with_options(Options::new().backend(Arc::new(backend)));
    let device = context.device("vulkan")?;
    let (queue, mut pack) = (device.queue()?, ArgumentPack::new());
    pack.push(&[0; 4], 4).push_word(0u64).push_word(0u64).push_word(0u64);
    // SAFETY: the kernel is given no items, so it touches no memory.
    unsafe {
        let module = device.load(Image::Binary(SAXPY))?;
        let saxpy = module.raw().kernel("saxpy", Convention::Grid)?;
        let launch =
            |blocks| queue.raw().launch(&saxpy, &Geometry::linear(blocks, 1), pack.arguments());
        launch(1)?;
        queue.synchronize()?;
        assert_eq!(launch(1 << 18).unwrap_err().kind(), ErrorKind::InvalidGeometry);
    }
    drop(queue);
    context.shutdown()
}

fn in_a_forked_child() -> Result<()> {
    open_use_and_shut_down()?;
    let mut status = -1;
    // SAFETY: no thread of the runtime's is left, and the child runs no exit handler.
    unsafe {
        if libc::fork() == 0 {
            let refusal = open_use_and_shut_down().unwrap_err().to_string();
            assert!(refusal.contains("before this process forked"), "{refusal}");
            libc::_exit(0);
        }
        libc::wait(&raw mut status);
    }
    assert_eq!(status, 0);
    Ok(())
}
