//! What only the Vulkan back end has. These cases use it unwrapped.

use crate::rig::{MIB, RigFactory, blocks_on_hold, eventually, kind_of};
use crate::{kernels, subject::VULKAN};
use offload_rt::raw::Convention;
use offload_rt::vulkan::ash::vk::{self, Handle};
use offload_rt::vulkan::{NativeDevice, Restrictions, VulkanBackend, record_commands};
use offload_rt::{
    Context, Device, DeviceClass, ErrorKind, Geometry, Image, Launch, Len, MemoryKind, Options,
    Pitch, Result, Scalar, Signature, Writes,
};
use std::sync::{Arc, mpsc::channel};
use std::time::Duration;

cases!(
    small_operations_share_a_submit_and_large_ones_start_at_once,
    the_limits_on_allocation_count_and_size_are_kept,
    a_launch_whose_indices_would_wrap_is_refused_and_slices_work,
    a_lost_submit_ends_every_wait_and_is_sticky,
    grids_past_the_devices_own_limit_are_split,
    spirv_1_0_is_adapted_too,
    unfit_modules_are_refused_with_the_cause,
    no_damage_to_a_module_panics_the_checks,
    a_buffer_of_the_users_is_imported_and_native_commands_are_ordered,
    a_software_driver_is_not_the_best_device,
    padded_matrices_and_specialized_block_memory_are_measured,
    a_burst_of_batches_gives_its_allocations_back,
    a_loss_does_not_release_memory_under_a_running_callback,
    a_refused_command_leaves_the_rest_of_its_batch_intact,
    rows_are_right_as_regions_by_either_kernel_and_in_pieces,
    many_rows_take_one_submit_unless_they_must_be_regions,
    a_replay_shares_one_submit_with_the_open_batch,
    a_graph_takes_an_allocation_only_for_scratch_memory,
    a_failed_compile_gives_its_scratch_memory_back,
    replays_pile_up_behind_a_callback_and_keep_their_order,
);

fn open(restrictions: Restrictions) -> Result<Device> {
    let backend = Arc::new(VulkanBackend::restricted(restrictions));
    Context::with_options(Options::new().backend(backend)).device("vulkan")
}

fn native(device: &Device) -> NativeDevice<'_> {
    // SAFETY: these cases shut nothing down.
    NativeDevice::of(unsafe { device.raw().hal() }).unwrap()
}

fn saxpy_image() -> &'static [u8] {
    (VULKAN.image)("saxpy")
}

fn small_operations_share_a_submit_and_large_ones_start_at_once(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions { flush_interval: Duration::MAX, ..Restrictions::default() })?;
    let (queue, saxpy) = (device.queue()?, kernels::saxpy(&device, saxpy_image())?);
    let (x, mut y) = (queue.upload(&[1.0])?, queue.zeros(1)?);
    (1..=1000).try_for_each(|step| queue.launch(&saxpy, 1, (step as f32, &x, &mut y)))?;
    assert_eq!(queue.download(&y)?.wait()?, [500_500.0]);
    let submits = native(&device).submits();
    assert!(submits <= 5, "{submits}");
    let _large = queue.zeros::<u8>(4 * MIB)?;
    assert!(eventually(|| native(&device).submits() == submits + 1));
    Ok(())
}

fn the_limits_on_allocation_count_and_size_are_kept(_: &RigFactory) -> Result<()> {
    let limits =
        Restrictions { allocations: 5, allocation_bytes: 3 * MIB as u64, ..Default::default() };
    let queue = open(limits)?.queue()?;
    assert_eq!(kind_of(queue.zeros::<u8>(3 * MIB + 1)), ErrorKind::OutOfMemory);
    let mut held = Vec::from_iter(std::iter::from_fn(|| queue.zeros::<u8>(3 * MIB).ok()).take(9));
    assert_eq!(held.len(), 5);
    // A ragged fill needs an allocation for its edge, and must change nothing without one.
    assert_eq!(kind_of(queue.fill(held[0].slice_mut(1..)?, 1)), ErrorKind::OutOfMemory);
    held.truncate(1);
    assert_eq!(queue.download(held[0].slice(..8)?)?.wait()?, [0; 8]);
    Ok(())
}

fn a_launch_whose_indices_would_wrap_is_refused_and_slices_work(_: &RigFactory) -> Result<()> {
    assert_eq!(open(Restrictions::default())?.properties().max_indexed_bytes, 1 << 32);
    let device = open(Restrictions { indexed_bytes: 400, ..Restrictions::default() })?;
    let (queue, saxpy) = (device.queue()?, kernels::saxpy(&device, saxpy_image())?);
    let (x, mut y) = (queue.upload(&[1.0; 200])?, queue.zeros(200)?);
    assert_eq!(kind_of(queue.launch(&saxpy, 101, (2.0, &x, &mut y))), ErrorKind::OutOfRange);
    for start in [0, 100] {
        queue.launch(&saxpy, 100, (2.0, x.slice(start..)?, y.slice_mut(start..)?))?;
    }
    assert_eq!(queue.download(&y)?.wait()?, [2.0; 200]);
    Ok(())
}

fn a_lost_submit_ends_every_wait_and_is_sticky(_: &RigFactory) -> Result<()> {
    for submits_until_loss in 0..12 {
        let device = open(Restrictions { submits_until_loss, ..Default::default() })?;
        let (queues, mut buffer) =
            ([device.queue()?, device.queue()?], device.pinned::<u32>(1000)?);
        let outcome = (0..12).try_for_each(|round| {
            let queue = &queues[round as usize % 2];
            drop(queue.zeros::<u32>(100)?);
            queue.fill(&mut buffer, round)?;
            queue.callback(std::thread::yield_now)
        });
        let outcome = outcome.and_then(|()| pollster::block_on(queues[1].event()?));
        assert_eq!(kind_of(outcome), ErrorKind::DeviceLost);
        let _ = device.synchronize();
        assert_eq!(kind_of(device.queue()), ErrorKind::DeviceLost);
        assert!(eventually(|| device.stats(MemoryKind::Device).pending_bytes == 0));
    }
    Ok(())
}

/// Each item is updated once, though its kernel reads the grid's size and its own global id.
fn updates_every_item_once(device: &Device, image: &[u8], blocks: u32) -> Result<()> {
    let (queue, items) = (device.queue()?, 5 * blocks as usize + 3);
    let (x, mut y) = (queue.upload(&vec![1.0; items])?, queue.zeros(items)?);
    let launch = Launch::new(items, Geometry::linear(blocks, 2));
    queue.launch(&kernels::saxpy(device, image)?, launch, (1.0, &x, &mut y))?;
    assert!(queue.download(&y)?.wait()? == vec![1.0; items]);
    Ok(())
}

fn grids_past_the_devices_own_limit_are_split(_: &RigFactory) -> Result<()> {
    updates_every_item_once(&open(Restrictions::default())?, saxpy_image(), 2 * 65_535 + 1)
}

fn spirv_1_0_is_adapted_too(_: &RigFactory) -> Result<()> {
    let device =
        open(Restrictions { push_constant_bytes: 4, groups: [3; 3], ..Default::default() })?;
    updates_every_item_once(&device, include_bytes!("../../kernels/vulkan/saxpy.v1_0.spv"), 10)
}

fn load(device: &Device, words: &[u32]) -> Result<offload_rt::Module> {
    // SAFETY: loading SPIR-V runs nothing, and these modules are never launched.
    unsafe { device.load(Image::Binary(bytemuck::cast_slice(words))) }
}

fn unfit_modules_are_refused_with_the_cause(_: &RigFactory) -> Result<()> {
    let (device, words) =
        (open(Restrictions::default())?, bytemuck::pod_collect_to_vec::<u8, u32>(saxpy_image()));
    let starts =
        std::iter::successors(Some(5), |at| words.get(*at).map(|word| at + (word >> 16) as usize));
    let first = |opcode| starts.clone().find(|at| words[*at] & 0xFFFF == opcode).unwrap();
    let (capability, entry_point, decoration) = (first(17), first(15), first(71));
    for (at, word, cause) in [
        (1, 0x0001_0600, "version 1.6"),
        (capability + 1, 6, "OpenCL's dialect"),
        (capability + 1, 2, "capability 2"),
        (entry_point + 1, 0, "no compute entry point"),
        (entry_point + 2, 9999, "damaged"),
        (decoration + 2, 33, "descriptors"),
    ] {
        let mut changed = words.clone();
        changed[at] = word;
        let error = load(&device, &changed).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidImage && error.to_string().contains(cause),
            "{error}"
        );
    }
    assert!(
        (0..words.len())
            .all(|length| kind_of(load(&device, &words[..length])) == ErrorKind::InvalidImage)
    );
    let error = load(&device, &words)?.raw().kernel("main", Convention::Grid).unwrap_err();
    assert!(
        error.to_string().contains(r#"no compute entry point "main", only ["saxpy"]"#),
        "{error}"
    );
    Ok(())
}

fn no_damage_to_a_module_panics_the_checks(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions::default())?;
    let words = bytemuck::pod_collect_to_vec::<u8, u32>((VULKAN.image)("wide"));
    for at in 0..words.len() {
        for word in [0, 1, u32::MAX, words[at] ^ 1, words[at] ^ 1 << 16, words[at] ^ 1 << 31] {
            let mut changed = words.clone();
            changed[at] = word;
            assert!(
                load(&device, &changed)
                    .err()
                    .is_none_or(|error| error.kind() == ErrorKind::InvalidImage)
            );
        }
    }
    Ok(())
}

fn a_buffer_of_the_users_is_imported_and_native_commands_are_ordered(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions::default())?;
    let (native, queue, other) = (native(&device), device.queue()?, device.queue()?);
    let (ash, mut result) = (native.device(), other.zeros::<u32>(4)?);
    let target = device.raw().lookup(result.address())?;
    // SAFETY: the buffer is made as `describe_buffer` asks, and is destroyed after `forget` has waited.
    unsafe {
        let description =
            vk::BufferCreateInfo::default().size(64).usage(NativeDevice::BUFFER_USAGE);
        let buffer = ash.create_buffer(&description, None).unwrap();
        let needs = ash.get_buffer_memory_requirements(buffer);
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let request =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).push_next(&mut flags);
        let memory = ash
            .allocate_memory(
                &request.memory_type_index(needs.memory_type_bits.trailing_zeros()),
                None,
            )
            .unwrap();
        ash.bind_buffer_memory(buffer, memory, 0).unwrap();

        let pointer = device.raw().import(native.describe_buffer(buffer, 64))?;
        queue.raw().fill(pointer, &7u32.to_ne_bytes(), 64)?;
        let region = vk::BufferCopy { src_offset: 8, dst_offset: target.offset + 4, size: 8 };
        queue.native(&[(&mut result).into()], |hal| {
            record_commands(hal, |ash, commands| {
                ash.cmd_copy_buffer(
                    commands,
                    buffer,
                    vk::Buffer::from_raw(target.handle),
                    &[region],
                )
            })
        })?;
        assert_eq!(other.download(&result)?.wait()?, [0, 7, 7, 0]);
        device.raw().end_import(pointer)?;
        ash.destroy_buffer(buffer, None);
        ash.free_memory(memory, None);
    }
    Ok(())
}

fn a_software_driver_is_not_the_best_device(_: &RigFactory) -> Result<()> {
    let context = Context::new();
    let is_hardware = context.device("vulkan")?.properties().class != DeviceClass::Emulated;
    assert_eq!(context.best_device()?.to_string().starts_with("vulkan"), is_hardware);
    Ok(())
}

fn padded_matrices_and_specialized_block_memory_are_measured(_: &RigFactory) -> Result<()> {
    let (device, image) =
        (open(Restrictions::default())?, include_bytes!("../../kernels/vulkan/shapes.spv"));
    let signature = Signature::new((Scalar::<[f32; 12]>::new(), Writes::<f32>::new(Len::ITEMS)));
    // SAFETY: this is what the kernel does.
    let shapes = unsafe { device.load(Image::Binary(image))?.kernel("shapes", signature) }?;
    let (queue, mut result, matrix) =
        (device.queue()?, device.shared(1)?, std::array::from_fn(|at| at as f32));
    let mut launch = |threads| {
        queue.launch(&shapes, Launch::new(1, Geometry::linear(1, threads)), (matrix, &mut result))
    };
    assert_eq!(
        kind_of(launch(device.properties().max_block_memory / 1024 + 1)),
        ErrorKind::InvalidGeometry
    );
    launch(8)?;
    assert_eq!(result.read()?, [9.0]);
    Ok(())
}

fn a_burst_of_batches_gives_its_allocations_back(_: &RigFactory) -> Result<()> {
    let queue = open(Restrictions { allocations: 60, ..Default::default() })?.queue()?;
    let (mut bytes, (release, blocked)) = (queue.zeros::<u8>(3)?, channel::<()>());
    queue.callback(move || _ = blocked.recv())?;
    (0..55).try_for_each(|value| {
        queue.fill(&mut bytes, value).and_then(|()| queue.event()).map(drop)
    })?;
    drop(release);
    queue.synchronize()?;
    (0..20).map(|_| queue.zeros::<u8>(2 * MIB)).collect::<Result<Vec<_>>>().map(drop)
}

fn a_loss_does_not_release_memory_under_a_running_callback(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions { submits_until_loss: 0, ..Default::default() })?;
    let (calling, losing) = (device.queue()?, device.queue()?);
    let ((started, has_started), (release, blocked)) = (channel(), channel::<()>());
    calling.callback(move || started.send(()).map_or((), |()| _ = blocked.recv()))?;
    has_started.recv().unwrap();
    drop(losing.zeros::<u32>(1)?);
    assert_eq!(kind_of(losing.synchronize()), ErrorKind::DeviceLost);
    assert_eq!(kind_of(blocks_on_hold(release, || calling.synchronize())), ErrorKind::DeviceLost);
    Ok(())
}

fn a_refused_command_leaves_the_rest_of_its_batch_intact(_: &RigFactory) -> Result<()> {
    let limits =
        Restrictions { groups: [2; 3], flush_interval: Duration::MAX, ..Default::default() };
    let device = open(limits)?;
    let (queue, saxpy) = (device.queue()?, kernels::saxpy(&device, saxpy_image())?);
    let (x, mut y) = (queue.upload(&[1.0; 8])?, queue.zeros(8)?);
    let mut launch = |a, blocks, threads| {
        queue.launch(&saxpy, Launch::new(8, Geometry::linear(blocks, threads)), (a, &x, &mut y))
    };
    launch(1.0, 8, 1)?;
    // It is refused after its pipeline has been made. With that one the next would count items twice.
    assert_eq!(kind_of(launch(10.0, 1 << 18, 2)), ErrorKind::InvalidGeometry);
    launch(100.0, 8, 1)?;
    assert_eq!(queue.download(&y)?.wait()?, [101.0; 8]);
    Ok(())
}

/// Copies a box of bytes into its own gaps and then fills it, once directly and once by a graph.
fn moves_interleaved_rows(device: &Device, extent: [usize; 3], pattern: u8) -> Result<()> {
    let [width, height, depth] = extent;
    let (row, plane) = (3 * width, 3 * width * height + 4);
    let (source, given) =
        (Pitch::planes(row, plane), Vec::from_iter((0..plane * depth).map(|at| (at % 251) as u8)));
    let (target, mut expected) = (source.at([2 * width, 0, 0]), given.clone());
    for start in (0..height * depth).map(|at| at % height * row + at / height * plane) {
        expected.copy_within(start..start + width, start + 2 * width);
        expected[start..start + width].fill(pattern);
    }

    let queue = device.queue()?;
    let mut bytes = queue.upload(&given)?;
    queue.copy_pitched_within(&mut bytes, target, source, extent)?;
    queue.fill_pitched(&mut bytes, source, extent, pattern)?;
    assert!(queue.download(&bytes)?.wait()? == expected, "{extent:?}");

    let mut builder = device.graph();
    let bytes = builder.keep(queue.upload(&given)?)?;
    builder.copy_pitched(bytes, target, bytes, source, extent)?;
    builder.fill_pitched(bytes, source, extent, pattern)?;
    let mut graph = builder.finish()?;
    queue.replay(&mut graph, &[])?;
    assert!(queue.download(graph.buffer(bytes)?)?.wait()? == expected, "{extent:?} in a graph");
    Ok(())
}

fn rows_are_right_as_regions_by_either_kernel_and_in_pieces(_: &RigFactory) -> Result<()> {
    for restrictions in [
        Restrictions::default(),
        Restrictions { push_constant_bytes: 4, groups: [3; 3], ..Default::default() },
        Restrictions { no_byte_access: true, ..Default::default() },
    ] {
        let device = open(restrictions)?;
        let regions = [[3, 5, 2], [513, 70, 2]];
        let (words, bytes) = ([[4, 1000, 1], [500, 33, 3]], [[1, 50, 7], [3, 17_000, 1]]);
        for extent in [regions, words, bytes].concat() {
            moves_interleaved_rows(&device, extent, 0xFD)?;
        }
    }
    Ok(())
}

fn many_rows_take_one_submit_unless_they_must_be_regions(_: &RigFactory) -> Result<()> {
    const ROWS: usize = 50_000;
    for (no_byte_access, width, expected) in [(false, 1, 1), (true, 4, 1), (true, 1, 4)] {
        let flush_interval = Duration::MAX;
        let device = open(Restrictions { no_byte_access, flush_interval, ..Default::default() })?;
        let queue = device.queue()?;
        let (from, mut to) = (queue.upload(&vec![1u8; 4 * ROWS])?, queue.zeros(8 * ROWS)?);
        queue.synchronize()?;
        let before = native(&device).submits();
        queue.copy_pitched(&mut to, Pitch::rows(8), &from, Pitch::PACKED, [width, ROWS])?;
        queue.synchronize()?;
        assert_eq!(native(&device).submits() - before, expected);
        let copied = queue.download(&to)?.wait()?.iter().filter(|byte| **byte == 1).count();
        assert_eq!(copied, width * ROWS);
    }
    Ok(())
}

fn a_replay_shares_one_submit_with_the_open_batch(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions { flush_interval: Duration::MAX, ..Restrictions::default() })?;
    let (queue, saxpy) = (device.queue()?, kernels::saxpy(&device, saxpy_image())?);
    let mut builder = device.graph();
    let (x, y) = (builder.keep(queue.upload(&[1.0])?)?, builder.keep(queue.zeros(1)?)?);
    (0..1000).try_for_each(|_| builder.launch(&saxpy, 1, (1.0, x, y)))?;
    let mut graph = builder.finish()?;
    queue.synchronize()?;

    let before = native(&device).submits();
    queue.fill(graph.buffer_mut(y)?, 0.5)?;
    queue.replay(&mut graph, &[])?;
    assert_eq!(native(&device).submits(), before + 1);
    queue.synchronize()?;
    assert_eq!(native(&device).submits(), before + 1);
    assert_eq!(queue.download(graph.buffer(y)?)?.wait()?, [1000.5]);
    Ok(())
}

fn a_graph_takes_an_allocation_only_for_scratch_memory(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions { allocations: 5, ..Default::default() })?;
    let queue = device.queue()?;
    let (mut bytes, mut graphs) = (queue.zeros::<u8>(8)?, Vec::new());
    let mut replay_new_fill = |length| {
        let mut builder = device.graph();
        let target = builder.parameter::<u8>(8)?;
        builder.fill(target.slice(..length)?, 1)?;
        queue.replay(graphs.push_mut(builder.finish()?), &[target.lend_mut(&mut bytes)])
    };
    (0..50).try_for_each(|_| replay_new_fill(8))?;
    assert_eq!(kind_of((0..5).try_for_each(|_| replay_new_fill(7))), ErrorKind::OutOfMemory);
    Ok(())
}

fn a_failed_compile_gives_its_scratch_memory_back(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions { allocations: 2, ..Default::default() })?;
    let queue = device.queue()?;
    let mut items = queue.zeros::<[u32; 2]>(512)?;
    // Each fill takes a seed of 4 KiB. A page holds 32, and there is room for one page.
    let mut replay_fills = |count, value| {
        let mut builder = device.graph();
        let target = builder.parameter::<[u32; 2]>(512)?;
        (0..count).try_for_each(|_| builder.fill(target, value))?;
        queue.replay(&mut builder.finish()?, &[target.lend_mut(&mut items)])
    };
    assert_eq!(kind_of(replay_fills(33, [1, 2])), ErrorKind::OutOfMemory);
    replay_fills(32, [3, 4])?;
    queue.synchronize()?;
    assert!(queue.download(&items)?.wait()? == [[3, 4]; 512]);
    Ok(())
}

fn replays_pile_up_behind_a_callback_and_keep_their_order(_: &RigFactory) -> Result<()> {
    let device = open(Restrictions::default())?;
    let (queues, saxpy) =
        ([device.queue()?, device.queue()?], kernels::saxpy(&device, saxpy_image())?);
    let mut builder = device.graph();
    let (x, y) = (builder.keep(queues[0].zeros(1)?)?, builder.keep(queues[0].zeros(1)?)?);
    builder.launch(&saxpy, 1, (1.0, x, y))?;
    let (mut graph, (release, blocked)) = (builder.finish()?, channel::<()>());
    queues[0].callback(move || _ = blocked.recv())?;
    for step in 1..=100 {
        let queue = &queues[step / 10 % 2];
        queue.fill(graph.buffer_mut(x)?, step as f32)?;
        queue.replay(&mut graph, &[])?;
        queue.replay(&mut graph, &[])?;
    }
    let sum = blocks_on_hold(release, || queues[0].download(graph.buffer(y)?)?.wait())?;
    assert_eq!(sum, [10_100.0]);
    Ok(())
}
