//! The library's C functions. Each trusts its caller's pointers to be null or as the header says.

use crate::abi::{CodeLocation, LaunchSize, Report};
use crate::handles::Handle;
use crate::info::{Out, put_size, put_value};
use crate::memory::Pointer;
use crate::queue::{EVENTS, HostFunction, QUEUES};
use crate::session::DeviceCallback;
use crate::{call, copy, launch, lifetime, memory, program, properties, queue};
use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

/// Defines each function and its twin, which also takes the caller's location.
macro_rules! functions {
    ($($name:ident $twin:ident ($($parameter:ident: $type:ty),*) => $body:expr;)*) => {$(
        functions!(@one $name [] std::ptr::null(), $name ($($parameter: $type),*) $body);
        functions!(@one $twin [location] location, $name ($($parameter: $type),*) $body);
        versioned!($name $twin);
    )*};
    (@one $export:ident [$($last:ident)?] $location:expr, $name:ident ($($parameter:ident: $type:ty),*) $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $export($($parameter: $type,)* $($last: *const CodeLocation)?) -> *const Report {
            let describe = move || {
                let shown: &[String] = &[$(format!("{} = {:?}", stringify!($parameter), $parameter)),*];
                format!("{}({})", stringify!($name), shown.join(", "))
            };
            // SAFETY: the header requires each pointer to be null or valid for its stated use, and the
            // manual requires a call to return before a later session begins.
            unsafe { call::enter($location, describe, || $body) }
        }
    };
}

/// The same, for functions that need a session.
macro_rules! in_session {
    ($session:ident; $($name:ident $twin:ident $parameters:tt => $body:expr;)*) => {
        functions!($($name $twin $parameters => lifetime::current().and_then(|$session| {
            let _ = $session;
            $body
        });)*);
    };
}

/// Defines the functions that give a property, and those that give its size.
macro_rules! queries {
    ($session:ident $property:ident; $($value:ident $value_twin:ident $size:ident $size_twin:ident
        ($subject:ident: $type:ty) => $answer:expr;)*) => {
        in_session!($session; $(
            $value $value_twin ($subject: $type, $property: u32, size: usize, out: Out<u8>)
                => put_value($answer, size, out);
            $size $size_twin ($subject: $type, $property: u32, out: Out<usize>) => put_size($answer, out);
        )*);
    };
}

functions! {
    olInit olInitWithCodeLoc() => lifetime::begin();
    olShutDown olShutDownWithCodeLoc() => lifetime::end();
}

queries! { session property;
    olGetPlatformInfo olGetPlatformInfoWithCodeLoc olGetPlatformInfoSize olGetPlatformInfoSizeWithCodeLoc
        (platform: Handle) => properties::of_platform(session, platform, property);
    olGetDeviceInfo olGetDeviceInfoWithCodeLoc olGetDeviceInfoSize olGetDeviceInfoSizeWithCodeLoc
        (device: Handle) => properties::of_device(session, device, property);
    olGetMemInfo olGetMemInfoWithCodeLoc olGetMemInfoSize olGetMemInfoSizeWithCodeLoc
        (pointer: Pointer) => memory::info(session, pointer, property);
    olGetQueueInfo olGetQueueInfoWithCodeLoc olGetQueueInfoSize olGetQueueInfoSizeWithCodeLoc
        (queue: Handle) => queue::info(queue, property);
    olGetEventInfo olGetEventInfoWithCodeLoc olGetEventInfoSize olGetEventInfoSizeWithCodeLoc
        (event: Handle) => queue::event_info(event, property);
    olGetSymbolInfo olGetSymbolInfoWithCodeLoc olGetSymbolInfoSize olGetSymbolInfoSizeWithCodeLoc
        (symbol: Handle) => program::symbol_info(symbol, property);
}

in_session! { session;
    olIterateDevices olIterateDevicesWithCodeLoc(callback: Option<DeviceCallback>, data: *mut c_void)
        => session.iterate(callback, data);

    olMemAlloc olMemAllocWithCodeLoc(device: Handle, kind: u32, size: usize, out: Out<u64>)
        => memory::allocate(session, device, kind, size, out);
    olMemFree olMemFreeWithCodeLoc(pointer: Pointer) => memory::free(session, pointer);
    olMemRegister olMemRegisterWithCodeLoc(device: Handle, pointer: Pointer, size: usize, flags: u32, out: Out<u64>)
        => memory::register(session, device, pointer, size, out);
    olMemUnregister olMemUnregisterWithCodeLoc(device: Handle, pointer: Pointer)
        => memory::unregister(session, device, pointer);
    olMemcpy olMemcpyWithCodeLoc(
        queue: Handle, to: Pointer, to_device: Handle, from: Pointer, from_device: Handle, size: usize
    ) => copy::copy(session, queue, (to, to_device), (from, from_device), size);
    olMemFill olMemFillWithCodeLoc(queue: Handle, to: Pointer, pattern_size: usize, pattern: Pointer, size: usize)
        => copy::fill(session, queue, to, (pattern, pattern_size), size);

    olCreateQueue olCreateQueueWithCodeLoc(device: Handle, out: Out<Handle>) => queue::create(session, device, out);
    olDestroyQueue olDestroyQueueWithCodeLoc(queue: Handle) => QUEUES.remove(queue).map(drop);
    olSyncQueue olSyncQueueWithCodeLoc(queue: Handle) => QUEUES.with(queue, |queue| Ok(queue.raw.synchronize()?));
    olWaitEvents olWaitEventsWithCodeLoc(queue: Handle, events: Option<NonNull<Handle>>, count: usize)
        => queue::wait_for(queue, events, count);
    olLaunchHostFunction olLaunchHostFunctionWithCodeLoc(
        queue: Handle, callback: Option<HostFunction>, data: *mut c_void
    ) => queue::call(queue, callback, data);

    olCreateEvent olCreateEventWithCodeLoc(queue: Handle, out: Out<Handle>) => queue::create_event(queue, out);
    olDestroyEvent olDestroyEventWithCodeLoc(event: Handle) => EVENTS.remove(event).map(drop);
    olSyncEvent olSyncEventWithCodeLoc(event: Handle) => EVENTS.with(event, |event| Ok(event.raw.wait()?));

    olIsValidBinary olIsValidBinaryWithCodeLoc(device: Handle, image: Option<NonNull<u8>>, size: usize, out: Out<bool>)
        => program::is_valid(session, device, (image, size), out);
    olCreateProgram olCreateProgramWithCodeLoc(device: Handle, image: Option<NonNull<u8>>, size: usize, out: Out<Handle>)
        => program::create(session, device, (image, size), out);
    olDestroyProgram olDestroyProgramWithCodeLoc(program: Handle) => program::destroy(program);
    olGetSymbol olGetSymbolWithCodeLoc(program: Handle, name: Option<NonNull<c_char>>, kind: u32, out: Out<Handle>)
        => program::symbol(program, name, kind, out);
    olCalculateOptimalOccupancy olCalculateOptimalOccupancyWithCodeLoc(
        device: Handle, kernel: Handle, shared_memory: usize, out: Out<usize>
    ) => launch::best_group_size(session, [device, kernel], shared_memory, out);
    olLaunchKernel olLaunchKernelWithCodeLoc(
        queue: Handle, device: Handle, kernel: Handle, arguments: Option<NonNull<u8>>, length: usize,
        size: Option<&LaunchSize>
    ) => launch::launch(session, [queue, device, kernel], (arguments, length), size);
}
