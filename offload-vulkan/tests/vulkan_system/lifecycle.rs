//! Starts and stops Vulkan in the ways that crash real drivers, for `strict_loader.c` to check.

use offload_rt::{Context, MemoryKind, Result};

type Scenario = fn() -> Result<()>;

pub const SCENARIOS: [(&str, Scenario); 3] = [
    ("from_several_threads", from_several_threads),
    ("past_the_largest_buffer", past_the_largest_buffer),
    ("in_a_forked_child", in_a_forked_child),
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
