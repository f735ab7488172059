//! Launch environments and mailboxes, on the device that `OFFLOAD_DEVICE` names.

use libtest_mimic::{Arguments, Completion, Trial};
use offload_rt::{
    Buffer, Context, Device, Environment, ErrorKind, ImageFormat, Kernel, Launch, Len, Mailbox,
    MemoryKind, Overflow, Queue, Result, Scalar, Signature, Writes, include_program,
};
use std::sync::mpsc::channel;
use std::time::Duration;

type Check = Kernel<(Scalar<u64>, Writes<u64>)>;

struct Rig {
    context: Context,
    device: Device,
    queue: Queue,
    out: Buffer<u64>,
}

impl Rig {
    fn new() -> Result<Self> {
        let context = Context::new();
        let device = context.best_device()?;
        let queue = device.queue()?;
        Ok(Self { out: queue.zeros(256)?, context, device, queue })
    }

    fn kernel(&self, name: &str) -> Result<Check> {
        let signature = Signature::new((Scalar::new(), Writes::new(Len::fixed(256)))).reduction(16);
        // SAFETY: each kernel takes one scalar and writes at most 256 words, as the signature says.
        // The tests have it free only their own blocks.
        unsafe { self.device.load_program(&include_program!("checks"))?.kernel(name, signature) }
    }

    fn run(
        &mut self,
        name: &str,
        items: usize,
        number: u64,
        asked: Environment<'_>,
    ) -> Result<Vec<u64>> {
        self.queue.fill(&mut self.out, 0)?;
        self.queue.launch(
            &self.kernel(name)?,
            Launch::from(items).with(asked),
            (number, &mut self.out),
        )?;
        self.queue.download(&self.out)?.wait()
    }

    fn call(
        &mut self,
        name: &str,
        items: usize,
        number: u64,
        mailbox: &Mailbox,
    ) -> Result<Vec<u64>> {
        self.run(name, items, number, Environment::new().mailbox(mailbox))
    }

    fn held_bytes(&self) -> u64 {
        let stats = MemoryKind::ALL.map(|kind| self.device.stats(kind));
        stats.iter().map(|stats| stats.live_bytes + stats.pending_bytes).sum()
    }
}

fn a_reduction_covers_every_item_once(mut rig: Rig) -> Result<()> {
    for count in [0u64, 1, 255, 257, 1_000_003] {
        rig.queue.fill(&mut rig.out, 9)?;
        rig.queue.launch(&rig.kernel("summarize")?, count as usize, (1, &mut rig.out))?;
        let found = rig.queue.download(rig.out.slice(..2)?)?.wait()?;
        assert_eq!(found, [count * (count + 1) / 2, count.saturating_sub(1)]);
    }
    Ok(())
}

fn a_graph_has_reduction_buffers_of_its_own(mut rig: Rig) -> Result<()> {
    let (kernel, mut builder) = (rig.kernel("summarize")?, rig.device.graph());
    let (out, sums) = (builder.temporary(256)?, builder.parameter(2)?);
    for (index, count) in [1000, 5000].into_iter().enumerate() {
        builder.launch(&kernel, count, (1, out))?;
        builder.copy(sums.slice(index..=index)?, out.slice(..1)?)?;
    }
    let mut graph = builder.finish()?;
    for first in [0, 2, 4] {
        rig.queue.replay(&mut graph, &[sums.lend_mut(rig.out.slice_mut(first..first + 2)?)])?;
    }
    assert_eq!(
        rig.queue.download(rig.out.slice(..6)?)?.wait()?,
        [500 * 1001, 2500 * 5001].repeat(3)
    );
    Ok(())
}

fn a_graph_keeps_its_mailbox_and_each_replay_is_answered(mut rig: Rig) -> Result<()> {
    let mailbox = rig.device.mailbox().handler(1, |words| words.iter().sum()).open()?;
    let (launch, mut builder) =
        (Launch::from(10).with(Environment::new().mailbox(&mailbox)), rig.device.graph());
    let out = builder.parameter(256)?;
    builder.fill(out, 0)?;
    builder.launch(&rig.kernel("call_for_each")?, launch, (1, out))?;
    drop(mailbox);
    let mut graph = builder.finish()?;
    for _ in 0..3 {
        rig.queue.replay(&mut graph, &[out.lend_mut(&mut rig.out)])?;
        assert_eq!(rig.queue.download(rig.out.slice(..1)?)?.wait()?, [45 + 6 * 10]);
    }
    Ok(())
}

fn past_the_limit_of_block_memory_the_policy_decides(mut rig: Rig) -> Result<()> {
    let too_much = rig.device.properties().max_block_memory + 4;
    let mut with = |bytes, policy| {
        let out =
            rig.run("use_block_memory", 1000, 0, Environment::new().block_memory(bytes, policy))?;
        assert!(out[1] > 1 && out[1] == out[2], "{} of {} blocks were intact", out[1], out[2]);
        Result::Ok(out[0] as u32)
    };
    for policy in [Overflow::Fail, Overflow::RunWithout, Overflow::UseGlobalMemory] {
        assert_eq!(with(1000, policy)?, 1000);
    }
    assert_eq!(
        with(too_much, Overflow::Fail).map_err(|e: offload_rt::Error| e.kind()),
        Err(ErrorKind::InvalidGeometry)
    );
    assert_eq!(with(too_much, Overflow::RunWithout)?, 0);
    assert_eq!(with(too_much, Overflow::UseGlobalMemory)?, too_much);
    Ok(())
}

fn polling_alone_returns_all_that_launches_took(mut rig: Rig) -> Result<()> {
    let (kernel, before) = (rig.kernel("summarize")?, rig.held_bytes());
    let too_much = rig.device.properties().max_block_memory + 1;
    let asked =
        Environment::new().reduction(4096).block_memory(too_much, Overflow::UseGlobalMemory);
    for _ in 0..2000 {
        rig.queue.launch(&kernel, Launch::from(1).with(asked), (0, &mut rig.out))?;
        while !rig.queue.poll()?.is_complete() {}
        assert_eq!(rig.held_bytes(), before);
    }
    Ok(())
}

fn malloc_gives_null_when_the_heap_is_spent_and_free_refills_it(mut rig: Rig) -> Result<()> {
    let mailbox = rig.device.mailbox().heap(4 << 20).open()?;
    let calls = rig.device.stats(MemoryKind::Device).backing_calls;
    for (size, blocks) in
        [(1 << 20, 4), (0, 0), (u64::MAX, 0), (5 << 20, 0), (24, 200), (1 << 20, 4)]
    {
        assert_eq!(rig.call("exhaust", 1, size, &mailbox)?[..2], [blocks; 2], "{size} bytes");
    }
    assert_eq!(rig.device.stats(MemoryKind::Device).backing_calls, calls);
    assert_eq!(rig.run("exhaust", 1, 8, Environment::new())?[0], 0);
    mailbox.check()?;
    drop((mailbox, rig.out));
    rig.device.trim()?;
    assert_eq!(rig.device.stats(MemoryKind::Device).reserved_bytes, 0);
    Ok(())
}

fn handlers_answer_every_thread_and_failures_are_reported(mut rig: Rig) -> Result<()> {
    let other = rig.device.queue()?;
    let waits = move |_| {
        let (_hold, held) = channel::<()>();
        let waited = other
            .callback(move || _ = held.recv_timeout(Duration::from_secs(20)))
            .and_then(|()| other.synchronize());
        waited.is_err_and(|error| error.kind() == ErrorKind::WouldDeadlock).into()
    };
    let builder = rig.device.mailbox().handler(1, |words| words.iter().sum()).handler(2, waits);
    let mailbox =
        builder.handler(3, |_| std::panic::resume_unwind(Box::new("on purpose"))).open()?;
    assert_eq!(rig.call("call_for_each", 2000, 1, &mailbox)?[0], 1999 * 1000 + 6 * 2000);
    assert_eq!(rig.call("call_for_each", 1, 2, &mailbox)?[0], 1);
    mailbox.check()?;
    for (kernel, number, kind) in [
        ("call_for_each", 3, ErrorKind::Fault),
        ("call_for_each", 4, ErrorKind::NotFound),
        ("free_number", 8, ErrorKind::InvalidPointer),
        ("free_number", rig.out.address().0, ErrorKind::InvalidPointer),
    ] {
        assert_eq!(rig.call(kernel, 1, number, &mailbox)?[0], 0);
        assert_eq!(mailbox.check().unwrap_err().kind(), kind);
    }
    Ok(())
}

fn a_launch_keeps_its_mailbox_until_a_shutdown_has_drained_it(mut rig: Rig) -> Result<()> {
    let (sender, lines) = channel();
    let mailbox =
        rig.device.mailbox().printer(move |text| sender.send(text.to_owned()).unwrap()).open()?;
    rig.queue.callback(|| std::thread::sleep(Duration::from_millis(20)))?;
    let launch = Launch::from(1).with(Environment::new().mailbox(&mailbox));
    rig.queue.launch(&rig.kernel("speak")?, launch, (u64::MAX, &mut rig.out))?;
    drop(mailbox);
    rig.context.shutdown()?;
    assert_eq!(Vec::from_iter(lines), ["plain\n", "-1 18446744073709551615 0.1 0.25 {}\n"]);
    Ok(())
}

/// How often each mailbox's thread has left its core.
fn switches() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    let statuses =
        tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok());
    let counts = |status: String| {
        status.lines().filter(|line| line.contains("ctxt") || line.contains("State")).collect()
    };
    statuses.filter(|status| status.contains("offload-mailbox")).map(counts).collect()
}

fn mailbox_threads_end() -> bool {
    (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        switches().is_empty()
    })
}

fn the_thread_exists_only_with_a_mailbox_and_sleeps_unobserved(mut rig: Rig) -> Result<()> {
    rig.run("summarize", 1, 0, Environment::new())?;
    // An earlier case's thread may still be leaving.
    assert!(mailbox_threads_end());
    let mailbox = rig.device.mailbox().handler(0, |_| 0).open()?;
    let launch = Launch::from(10).with(Environment::new().mailbox(&mailbox));
    rig.queue.launch(&rig.kernel("call_for_each")?, launch, (0, &mut rig.out))?;
    let is_asleep = || {
        let before = switches();
        std::thread::sleep(Duration::from_millis(50));
        before.len() == 1 && before[0].contains("sleeping") && before == switches()
    };
    assert!((0..200).any(|_| is_asleep()));
    Ok(())
}

fn a_forgotten_environment_is_harmless_after_a_shutdown(rig: Rig) -> Result<()> {
    let (mailbox, kernel) = (rig.device.mailbox().open()?, rig.kernel("speak")?);
    let (asked, mut geometry) =
        (Environment::new().mailbox(&mailbox), offload_rt::Geometry::linear(1, 1));
    drop(rig.out);
    std::mem::forget(rig.queue.raw().provide(kernel.raw(), &mut geometry, asked)?);
    rig.context.shutdown()?;
    // The thread ends, and so cannot read the slots that are gone.
    assert!(mailbox_threads_end());
    Ok(())
}

fn a_wrong_signature_is_refused_at_load(rig: Rig) -> Result<()> {
    let signature =
        Signature::new((Scalar::<u32>::new(), Writes::<u64>::new(Len::fixed(256)))).environment();
    // SAFETY: the kernel is never launched, so its wrong signature does no harm.
    let kernel =
        unsafe { rig.device.load_program(&include_program!("checks"))?.kernel("speak", signature) };
    assert_eq!(kernel.unwrap_err().kind(), ErrorKind::ArgumentMismatch);
    Ok(())
}

fn main() {
    macro_rules! cases {
        ($($name:ident),* $(,)?) => { [$((stringify!($name), $name as fn(Rig) -> Result<()>)),*] };
    }
    let cases = cases![
        a_reduction_covers_every_item_once,
        past_the_limit_of_block_memory_the_policy_decides,
        polling_alone_returns_all_that_launches_took,
        malloc_gives_null_when_the_heap_is_spent_and_free_refills_it,
        handlers_answer_every_thread_and_failures_are_reported,
        a_launch_keeps_its_mailbox_until_a_shutdown_has_drained_it,
        the_thread_exists_only_with_a_mailbox_and_sleeps_unobserved,
        a_forgotten_environment_is_harmless_after_a_shutdown,
        a_wrong_signature_is_refused_at_load,
        a_graph_has_reduction_buffers_of_its_own,
        a_graph_keeps_its_mailbox_and_each_replay_is_answered,
    ];
    let trials = cases.map(|(name, case)| {
        Trial::ignorable_test(name, move || {
            let rig = Rig::new()?;
            let format = rig.device.properties().image_formats[0];
            match (case(rig), format) {
                (Err(error), ImageFormat::LevelZero | ImageFormat::VulkanSpirv)
                    if error.kind() == ErrorKind::Unsupported =>
                {
                    Ok(Completion::ignored_with(error.to_string()))
                }
                (Err(error), ImageFormat::VulkanSpirv)
                    if error
                        .to_string()
                        .contains("needs VulkanSpirv, and the program has [HostElf") =>
                {
                    Ok(Completion::ignored_with("these kernels have no GLSL twin"))
                }
                (result, _) => Ok(result.map(|()| Completion::Completed)?),
            }
        })
    });
    // One at a time, since one case counts the process's threads.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials.into()).exit();
}
