//! What the back end costs the host in memory. The tests are skipped without a Vulkan device.

use libtest_mimic::{Arguments as TestOptions, Trial};
use offload_hal::{
    ArgumentPack, Backend, Command, CommandList, Convention, Device, Event, EventKind, Extent,
    Geometry, Image, MemoryKind, Pitch, PitchedCopy, PitchedFill, Queue, Result,
};
use offload_testkit::heap::{CountingHeap, allocations_in};
use offload_vulkan::{Restrictions, VulkanBackend};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

#[global_allocator]
static HEAP: CountingHeap = CountingHeap;

/// The first usable device, with a queue that submits only when it must.
struct Fixture {
    device: Arc<dyn Device>,
    queue: Box<dyn Queue>,
    event: Box<dyn Event>,
}

fn usable_device(backend: &VulkanBackend) -> Option<usize> {
    backend.discover().ok()?.iter().position(|device| device.unusable.is_none())
}

impl Fixture {
    fn new(restrictions: Restrictions) -> Result<Self> {
        let backend = VulkanBackend::restricted(Restrictions {
            flush_interval: Duration::MAX,
            ..restrictions
        });
        // SAFETY: the index comes from `discover`, and this back end opens it only once.
        let device = unsafe { backend.open(usable_device(&backend).unwrap()) }?;
        let (queue, event) = (device.create_queue()?, device.create_event(EventKind::Plain)?);
        Ok(Self { device, queue, event })
    }

    /// # Safety
    /// The commands are valid.
    unsafe fn run(&mut self, commands: &[Command<'_>]) -> Result<()> {
        // SAFETY: the caller guarantees that the commands are valid, and the last wait completed the event.
        unsafe {
            commands.iter().try_for_each(|command| self.queue.submit(command))?;
            self.queue.record(&mut *self.event)?;
        }
        self.event.wait(None).map(drop)
    }

    /// # Safety
    /// The device's memory, modules and graphs have been released.
    unsafe fn destroy(mut self) -> Result<()> {
        // SAFETY: all work has been waited for, and the caller has released the other children.
        unsafe {
            self.event.destroy()?;
            self.queue.destroy()?;
            self.device.destroy()
        }
    }
}

fn warm_commands_and_replays_allocate_nothing(restrictions: Restrictions) -> Result<()> {
    let mut fixture = Fixture::new(restrictions)?;
    let memory = fixture.device.allocate(MemoryKind::Device, 4096, 256)?;
    let (extent, pitch) =
        (Extent { width: 3, height: 100, depth: 1 }, Pitch { row: 8, plane: 800 });
    let rows = PitchedFill { to: memory.start(), pitch, extent };
    let copy =
        PitchedCopy::new((rows.to.advance(4).into(), pitch), (rows.to.into(), pitch), extent);
    // With these arguments, the built-in kernel has no units to copy.
    let (mut pack, geometry) = (ArgumentPack::new(), Geometry::linear(5, 128));
    for size in [8, 8, 8, 8, 8, 8, 4, 4, 4] {
        pack.push(&[0; 8][..size], size);
    }
    // SAFETY: every command lies within `memory`, and each object is released after its last wait.
    unsafe {
        let image = Image::Binary(include_bytes!("../kernels/copy_words.spv"));
        let mut module = fixture.device.load(image)?;
        let kernel = module.kernel("copy_words", Convention::Grid)?.handle;
        let mut commands = vec![
            Command::Launch { kernel, geometry: &geometry, arguments: pack.arguments() },
            Command::Fill { to: memory.start(), pattern: &[1, 2, 3], size: 3000 },
            Command::PitchedFill { rows: &rows, pattern: &[7] },
            Command::PitchedCopy(&copy),
        ];
        let list = CommandList::from_iter(commands.iter().copied());
        let mut graph = fixture.device.compile(&list)?.unwrap();
        commands.extend([Command::Replay { graph: graph.handle(), commands: list.len() }; 20]);

        assert!(allocations_in(|| fixture.run(&commands))? > 0);
        assert_eq!(allocations_in(|| (0..10).try_for_each(|_| fixture.run(&commands)))?, 0);

        fixture.device.free(memory)?;
        graph.destroy()?;
        module.destroy()?;
        fixture.destroy()
    }
}

fn peak_resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

/// As regions, these rows would take 24 bytes each in any driver: 230 MiB. They also take two dispatches.
fn ten_million_rows_take_no_memory_of_their_own() -> Result<()> {
    const ROWS: u64 = 10_000_000;
    let mut fixture = Fixture::new(Restrictions::default())?;
    let memory = fixture.device.allocate(MemoryKind::Host, 8 * ROWS, 256)?;
    let rows = |height| PitchedFill {
        to: memory.start(),
        pitch: Pitch { row: 8, plane: 8 * height },
        extent: Extent { width: 4, height, depth: 1 },
    };
    // SAFETY: every command lies within `memory`, which is mapped, and read and freed only when idle.
    unsafe {
        fixture.run(&[
            Command::Fill { to: memory.start(), pattern: &[0], size: memory.size },
            Command::PitchedFill { rows: &rows(1000), pattern: &[1] },
        ])?;
        let before = peak_resident_kib();
        fixture.run(&[Command::PitchedFill { rows: &rows(ROWS), pattern: &[2] }])?;
        let growth = peak_resident_kib() - before;
        assert!(growth < 16 << 10, "{growth} KiB");

        let start = memory.host.unwrap().as_ptr().cast::<[u32; 2]>();
        let filled = std::slice::from_raw_parts(start, ROWS as usize);
        assert!(filled.iter().all(|row| *row == [0x0202_0202, 0]));
        fixture.device.free(memory)?;
        fixture.destroy()
    }
}

fn main() -> ExitCode {
    let has_device = usable_device(&VulkanBackend::new()).is_some();
    let trial = |name, can_run: bool, test: fn() -> Result<()>| {
        Trial::test(name, move || Ok(test()?)).with_ignored_flag(!(has_device && can_run))
    };
    let trials = vec![
        trial("warm_commands_and_replays_allocate_nothing", true, || {
            warm_commands_and_replays_allocate_nothing(Restrictions::default())
        }),
        trial("nor_do_launches_that_spill_and_are_split", true, || {
            let strict =
                Restrictions { push_constant_bytes: 4, groups: [2; 3], ..Default::default() };
            warm_commands_and_replays_allocate_nothing(strict)
        }),
        trial(
            "ten_million_rows_take_no_memory_of_their_own",
            cfg!(target_os = "linux"),
            ten_million_rows_take_no_memory_of_their_own,
        ),
    ];
    // The peak is the whole process's, so the tests take turns.
    let options = TestOptions { test_threads: Some(1), ..TestOptions::from_args() };
    libtest_mimic::run(&options, trials).exit_code()
}
