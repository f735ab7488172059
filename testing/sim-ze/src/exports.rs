//! The exported functions.

use crate::call::{Role, enter};
use crate::command::Events;
use crate::memory::{self, OnDevice, OnHost, Request};
use crate::structure::Tagged;
use crate::virtual_memory as vm;
use crate::{append, context, device, driver, event, kernel, launch, list, module, transfer};
use offload_sim::{Address, Handle, In, Out};
use std::ffi::c_char;

/// Each row is `Role name(parameters) [handles that one thread may use at a time] => body;`.
///
/// The tables point at the private function. The address of the exported one would be looked up by
/// name, and found in the loader.
macro_rules! exports {
    ($($role:ident $name:ident($($parameter:ident: $type:ty),*) $([$($alone:ident),*])?
        => $body:expr;)*) => {$(
        #[inline(never)]
        #[allow(non_snake_case, unused_unsafe)]
        pub(crate) unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            // SAFETY: the C caller passes pointers that are valid for the sizes and counts which
            // the specification states, and a body relies on nothing else.
            enter(stringify!($name), Role::$role, &[$($($alone),*)?], || unsafe { $body })
        }

        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C" fn exported($($parameter: $type),*) -> u32 {
                // SAFETY: the C caller's pointers are valid, and are passed on unchanged.
                unsafe { $name($($parameter),*) }
            }
        };
    )*};
}

type Count<'a> = Option<&'a mut u32>;
type Size<'a> = Option<&'a mut usize>;

#[unsafe(no_mangle)]
unsafe extern "C" fn offload_sim_control(command: In<c_char>) -> *mut c_char {
    offload_sim::control::reply_to(command)
}

exports! {
    Early zeInit(flags: u32) => driver::initialize(flags);
    Early zeInitDrivers(count: Count, out: Out<Handle>, kinds: Tagged<driver::Kinds>)
        => driver::initialize_and_get(count, out, kinds);
    Query zeDriverGet(count: Count, out: Out<Handle>) => driver::get(count, out);
    Query zeDriverGetApiVersion(of: Handle, out: Out<u32>) => driver::version(of, out);
    Query zeDriverGetProperties(of: Handle, out: Tagged<driver::Properties>)
        => driver::properties(of, out);
    Query zeDriverGetExtensionProperties(of: Handle, count: Count, out: Out<driver::Extension>)
        => driver::extensions(of, count, out);

    Query zeDeviceGet(of: Handle, count: Count, out: Out<Handle>) => device::get(of, count, out);
    Query zeDeviceGetProperties(of: Handle, out: Tagged<device::Properties>)
        => device::properties(of, out);
    Query zeDeviceGetComputeProperties(of: Handle, out: Tagged<device::Compute>)
        => device::compute(of, out);
    Query zeDeviceGetModuleProperties(of: Handle, out: Tagged<device::Modules>)
        => device::modules(of, out);
    Query zeDeviceGetCommandQueueGroupProperties
        (of: Handle, count: Count, out: Tagged<device::QueueGroup>)
        => device::queue_groups(of, count, out);
    Query zeDeviceGetMemoryProperties(of: Handle, count: Count, out: Tagged<device::Memory>)
        => device::memories(of, count, out);
    Query zeDeviceGetMemoryAccessProperties(of: Handle, out: Tagged<device::MemoryAccess>)
        => device::memory_access(of, out);
    Query zeDeviceCanAccessPeer(of: Handle, peer: Handle, out: Out<u8>)
        => device::can_access_peer(of, peer, out);
    Plain zeDeviceGetStatus(of: Handle) => device::status(of);

    Plain zeContextCreate(of: Handle, like: Tagged<context::Description>, out: Out<Handle>)
        => context::create(of, like, out);
    Release zeContextDestroy(it: Handle) => context::destroy(it);
    Plain zeContextGetStatus(of: Handle) => context::status(of);

    Plain zeMemAllocDevice(context: Handle, like: Tagged<OnDevice>, bytes: u64, alignment: u64,
        device: Handle, out: Out<u64>)
        => memory::on_device(Request { context, bytes, alignment, out }, like, device);
    Plain zeMemAllocHost
        (context: Handle, like: Tagged<OnHost>, bytes: u64, alignment: u64, out: Out<u64>)
        => memory::on_host(Request { context, bytes, alignment, out }, like);
    Plain zeMemAllocShared(context: Handle, there: Tagged<OnDevice>, here: Tagged<OnHost>,
        bytes: u64, alignment: u64, device: Handle, out: Out<u64>)
        => memory::shared(Request { context, bytes, alignment, out }, there, here, device);
    Release zeMemFree(context: Handle, at: Address) => memory::free(context, at);

    Plain zeVirtualMemQueryPageSize(context: Handle, device: Handle, bytes: u64, out: Out<u64>)
        => vm::page_size(context, device, bytes, out);
    Plain zeVirtualMemReserve(context: Handle, _hint: u64, bytes: u64, out: Out<u64>)
        => vm::reserve(context, bytes, out);
    Release zeVirtualMemFree(context: Handle, at: Address, bytes: u64)
        => vm::unreserve(context, at, bytes);
    Plain zeVirtualMemMap
        (context: Handle, at: Address, bytes: u64, physical: Handle, offset: u64, access: u32)
        => vm::map(context, at, bytes, physical, offset, access);
    Release zeVirtualMemUnmap(context: Handle, at: Address, bytes: u64)
        => vm::unmap(context, at, bytes);
    Plain zePhysicalMemCreate
        (context: Handle, device: Handle, like: Tagged<vm::Physical>, out: Out<Handle>)
        => vm::create(context, device, like, out);
    Release zePhysicalMemDestroy(context: Handle, it: Handle) => vm::destroy(context, it);

    Plain zeCommandListCreateImmediate
        (context: Handle, device: Handle, like: Tagged<list::QueueDescription>, out: Out<Handle>)
        => list::create_immediate(context, device, like, out);
    Plain zeCommandListCreate
        (context: Handle, device: Handle, like: Tagged<list::Description>, out: Out<Handle>)
        => list::create_regular(context, device, like, out);
    Plain zeCommandListClose(it: Handle) [it] => list::close(it);
    Release zeCommandListDestroy(it: Handle) [it] => list::destroy(it);
    Plain zeCommandListReset(it: Handle) [it] => list::reset(it);
    Plain zeCommandListHostSynchronize(it: Handle, timeout: u64) => list::synchronize(it, timeout);
    Plain zeCommandListAppendMemoryCopy(on: Handle, to: Address, from: Address, bytes: u64,
        signal: Handle, count: u32, waits: In<Handle>) [on]
        => transfer::copy(on, Events::new(signal, count, waits)?, to, from, bytes);
    Plain zeCommandListAppendMemoryCopyRegion(on: Handle,
        to: Address, to_region: In<transfer::Region>, to_pitch: u32, to_slice: u32,
        from: Address, from_region: In<transfer::Region>, from_pitch: u32, from_slice: u32,
        signal: Handle, count: u32, waits: In<Handle>) [on]
        => transfer::copy_region(
            on,
            Events::new(signal, count, waits)?,
            transfer::rect(to, to_region, to_pitch, to_slice)?,
            transfer::rect(from, from_region, from_pitch, from_slice)?,
        );
    Plain zeCommandListAppendMemoryFill(on: Handle, to: Address, pattern: In<u8>, unit: usize,
        bytes: u64, signal: Handle, count: u32, waits: In<Handle>) [on]
        => transfer::fill(on, Events::new(signal, count, waits)?, to, pattern, unit, bytes);
    Plain zeCommandListAppendLaunchKernel(on: Handle, kernel: Handle, grid: In<[u32; 3]>,
        signal: Handle, count: u32, waits: In<Handle>) [on, kernel]
        => launch::launch(on, Events::new(signal, count, waits)?, kernel, grid);
    Plain zeCommandListAppendBarrier(on: Handle, signal: Handle, count: u32, waits: In<Handle>) [on]
        => append::barrier(on, Events::new(signal, count, waits)?);
    Plain zeCommandListAppendWaitOnEvents(on: Handle, count: u32, waits: In<Handle>) [on]
        => append::wait(on, Events::new(0, count, waits)?);
    Plain zeCommandListAppendSignalEvent(on: Handle, it: Handle) [on] => append::signal(on, it);
    Plain zeCommandListAppendEventReset(on: Handle, it: Handle) [on] => append::reset(on, it);
    Plain zeCommandListImmediateAppendCommandListsExp(on: Handle, list_count: u32,
        lists: In<Handle>, signal: Handle, count: u32, waits: In<Handle>) [on]
        => append::execute(on, Events::new(signal, count, waits)?, list_count, lists);

    Plain zeEventPoolCreate(context: Handle, like: Tagged<event::PoolDescription>, count: u32,
        devices: In<Handle>, out: Out<Handle>)
        => event::create_pool(context, like, count, devices, out);
    Release zeEventPoolDestroy(it: Handle) => event::destroy_pool(it);
    Plain zeEventCreate(pool: Handle, like: Tagged<event::Description>, out: Out<Handle>)
        => event::create(pool, like, out);
    Release zeEventDestroy(it: Handle) => event::destroy(it);
    Plain zeEventQueryStatus(of: Handle) => event::synchronize(of, 0);
    Plain zeEventHostSynchronize(it: Handle, timeout: u64) => event::synchronize(it, timeout);
    Plain zeEventHostReset(it: Handle) => event::reset(it);
    Plain zeEventHostSignal(it: Handle) => event::signal(it);
    Plain zeEventQueryKernelTimestamp(of: Handle, out: Out<[u64; 4]>) => event::timestamp(of, out);

    Plain zeModuleCreate(context: Handle, device: Handle, like: Tagged<module::Description>,
        out: Out<Handle>, log: Out<Handle>) => module::create(context, device, like, out, log);
    Release zeModuleDestroy(it: Handle) => module::destroy(it);
    Query zeModuleBuildLogGetString(of: Handle, size: Size, out: Out<u8>)
        => module::log_text(of, size, out);
    Release zeModuleBuildLogDestroy(it: Handle) => module::destroy_log(it);
    Plain zeModuleGetGlobalPointer(of: Handle, name: In<c_char>, size: Out<u64>, out: Out<u64>)
        => module::global(of, name, size, out);
    Plain zeModuleGetNativeBinary(of: Handle, size: Size, out: Out<u8>)
        => module::native_binary(of, size, out);

    Plain zeKernelCreate(module: Handle, like: Tagged<kernel::Description>, out: Out<Handle>)
        => kernel::create(module, like, out);
    Release zeKernelDestroy(it: Handle) [it] => kernel::destroy(it);
    Plain zeKernelGetProperties(of: Handle, out: Tagged<kernel::Properties>)
        => kernel::properties(of, out);
    Plain zeKernelSetArgumentValue(of: Handle, index: u32, bytes: usize, value: In<u8>) [of]
        => kernel::set_argument(of, index, bytes, value);
    Plain zeKernelSetGroupSize(of: Handle, x: u32, y: u32, z: u32) [of]
        => kernel::set_group(of, [x, y, z]);
    Plain zeKernelSuggestGroupSize
        (of: Handle, x: u32, y: u32, z: u32, out_x: Out<u32>, out_y: Out<u32>, out_z: Out<u32>)
        => kernel::suggest_group(of, [x, y, z], [out_x, out_y, out_z]);
    Plain zeKernelSetIndirectAccess(of: Handle, flags: u32) [of]
        => kernel::set_indirect_access(of, flags);
}
