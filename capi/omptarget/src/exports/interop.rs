//! The `interop` construct. It always waits, with or without `nowait`, which the specification allows.

use super::{FAILURE, SUCCESS};
use crate::devices::{self, Device};
use crate::fatal::terminate;
use crate::host::libomp::{self, Dependence};
use crate::image::Family;
use crate::report::{Result, or_say};
use crate::source::Site;
use offload_rt::hal::lock;
use offload_rt::{amdgpu, cuda, raw};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::Mutex;

// What the getters report.
const NO_VALUE: c_int = 1;
const EMPTY: c_int = -1;
const OUT_OF_RANGE: c_int = -2;
const OTHER: c_int = -6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Integer = -3,
    Pointer = -4,
    Text = -5,
}

/// From property −1 downwards.
const PROPERTIES: [(&CStr, Type); 9] = [
    (c"fr_id", Type::Integer),
    (c"fr_name", Type::Text),
    (c"vendor", Type::Integer),
    (c"vendor_name", Type::Text),
    (c"device_num", Type::Integer),
    (c"platform", Type::Pointer),
    (c"device", Type::Pointer),
    (c"device_context", Type::Pointer),
    (c"targetsync", Type::Pointer),
];

type Callback = unsafe extern "C" fn(*const Interop, *mut c_void);

struct Interop {
    /// By property, as words.
    values: [Option<usize>; 9],
    queue: Option<raw::Queue>,
    callbacks: Mutex<Vec<(Callback, *mut c_void)>>,
}

/// The dependences of the entry points of OpenMP 6.0.
#[repr(C)]
struct DependencePack {
    count: i32,
    _unaliased_count: i32,
    dependences: *const Dependence,
}

/// # Safety
/// There are `count` dependences.
unsafe fn wait_for(site: Site, count: i32, dependences: *const Dependence) {
    let libomp = libomp::get();
    if count > 0 {
        // SAFETY: the caller guarantees that there are `count` dependences.
        unsafe { (libomp.wait_for)(site, (libomp.thread_number)(site), count, dependences, 0, 0) };
    }
}

impl Interop {
    fn new(device: &Device, has_stream: bool) -> Result<Box<Self>> {
        let mut values = [None; 9];
        values[4] = Some(device.number);
        let queue =
            if has_stream && !device.is_cpu() { Some(device.open()?.queue()?) } else { None };
        let (runtime, vendor) = match device.family {
            Family::Cpu => {
                return Ok(Box::new(Self { values, queue, callbacks: Mutex::default() }));
            }
            Family::Cuda => ((1, c"cuda"), (11, c"nvidia")),
            Family::Amd => ((5, c"hip"), (1, c"amd")),
        };
        let address = |text: &CStr| text.as_ptr().expose_provenance();
        values[..4].copy_from_slice(
            &[runtime.0, address(runtime.1), vendor.0, address(vendor.1)].map(Some),
        );
        // SAFETY: the device is never shut down, and no work is put on the stream here.
        unsafe {
            let hal = device.open()?.hal();
            (values[6], values[7]) = match cuda::NativeDevice::of(hal) {
                Ok(native) => (Some(native.ordinal() as usize), Some(native.context().addr())),
                Err(_) => (Some(amdgpu::NativeDevice::of(hal)?.ordinal() as usize), None),
            };
            let note = |stream: *mut c_void| {
                values[8] = Some(stream.addr());
                Ok(())
            };
            if let Some(queue) = &queue {
                match device.family {
                    Family::Cuda => queue.native(|hal| cuda::with_stream(hal, note))?,
                    _ => queue.native(|hal| amdgpu::with_stream(hal, note))?,
                }
            }
        }
        Ok(Box::new(Self { values, queue, callbacks: Mutex::default() }))
    }

    fn create(site: Site, device: i64, has_stream: bool) -> Option<Box<Self>> {
        or_say("interop", Self::new(devices::for_construct(device, site)?, has_stream))
    }

    /// Waits for what the program has put on the stream.
    fn synchronize(&self) {
        if let Some(queue) = &self.queue {
            // SAFETY: the closure submits nothing. It only makes the queue count the program's own work.
            let noted = unsafe { queue.native(|_| Ok(())) };
            if let Err(why) = noted.and_then(|()| queue.synchronize()) {
                terminate(format_args!("interop: {why}"));
            }
        }
        let callbacks = std::mem::take(&mut *lock(&self.callbacks));
        for (callback, data) in callbacks {
            // SAFETY: the program registered this callback with this data.
            unsafe { callback(self, data) };
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_init(
    site: Site,
    _: i32,
    object: *mut Option<Box<Interop>>,
    kind: i32,
    device: i32,
    count: i32,
    list: *const Dependence,
) {
    const WITH_STREAM: i32 = 2;
    // SAFETY: compiled code passes `count` dependences, and a writable variable that may be uninitialised.
    unsafe {
        wait_for(site, count, list);
        object.write(Interop::create(site, device.into(), kind == WITH_STREAM));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_use(
    site: Site,
    _: i32,
    object: &Option<Box<Interop>>,
    _: i32,
    count: i32,
    list: *const Dependence,
) {
    // SAFETY: compiled code passes `count` dependences in `list`.
    unsafe { wait_for(site, count, list) };
    if let Some(object) = object {
        object.synchronize();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_destroy(
    site: Site,
    _: i32,
    object: &mut Option<Box<Interop>>,
    _: i32,
    count: i32,
    list: *const Dependence,
) {
    // SAFETY: compiled code passes `count` dependences in `list`.
    unsafe { __tgt_interop_use(site, 0, object, 0, count, list) };
    *object = None;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_get(
    site: Site,
    kind: i32,
    device: i64,
    _: i32,
    _: usize,
    _: usize,
    pack: Option<&DependencePack>,
) -> Option<Box<Interop>> {
    const WITH_STREAM: i32 = 1;
    if let Some(pack) = pack {
        // SAFETY: compiled code fills the pack with `count` dependences.
        unsafe { wait_for(site, pack.count, pack.dependences) };
    }
    Interop::create(site, device, kind == WITH_STREAM)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_use60(
    site: Site,
    object: Option<&Interop>,
    _: usize,
    pack: Option<&DependencePack>,
) -> c_int {
    if let Some(pack) = pack {
        // SAFETY: compiled code fills the pack with `count` dependences.
        unsafe { wait_for(site, pack.count, pack.dependences) };
    }
    let Some(object) = object else { return FAILURE };
    object.synchronize();
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_release(
    site: Site,
    object: Option<Box<Interop>>,
    _: usize,
    pack: Option<&DependencePack>,
) -> c_int {
    // SAFETY: compiled code fills the pack, if there is one, with its dependences.
    unsafe { __tgt_interop_use60(site, object.as_deref(), 0, pack) }
}

/// libomp calls this to wait for the objects that were made on its behalf. There are none.
#[unsafe(no_mangle)]
extern "C" fn __tgt_target_sync() {}

#[unsafe(no_mangle)]
extern "C" fn ompx_interop_add_completion_callback(
    object: Option<&Interop>,
    callback: Option<Callback>,
    data: *mut c_void,
) -> c_int {
    let (Some(object), Some(callback)) = (object, callback) else { return OTHER };
    lock(&object.callbacks).push((callback, data));
    SUCCESS
}

fn describe(property: c_int) -> Option<(usize, &'static CStr, Type)> {
    let index = usize::try_from(!property).ok()?;
    PROPERTIES.get(index).map(|(name, own)| (index, *name, *own))
}

fn get(
    object: Option<&Interop>,
    property: c_int,
    wanted: Type,
) -> std::result::Result<usize, c_int> {
    let object = object.ok_or(EMPTY)?;
    let (index, _, own) = describe(property).ok_or(OUT_OF_RANGE)?;
    if own == wanted { object.values[index].ok_or(NO_VALUE) } else { Err(own as c_int) }
}

macro_rules! getters {
    ($($name:ident $type:ident)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name(object: Option<&Interop>, property: c_int, code: Option<&mut c_int>) -> usize {
            let value = get(object, property, Type::$type);
            if let Some(code) = code {
                *code = value.err().unwrap_or(SUCCESS);
            }
            value.unwrap_or(0)
        })*
        versioned!($($name)*);
    };
}

getters!(omp_get_interop_int Integer omp_get_interop_ptr Pointer omp_get_interop_str Text);

#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_name(_: usize, property: c_int) -> *const c_char {
    describe(property).map_or(null(), |(_, name, _)| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_type_desc(_: usize, property: c_int) -> *const c_char {
    describe(property).map_or(null(), |(.., own)| match own {
        Type::Integer => c"int".as_ptr(),
        Type::Pointer => c"void *".as_ptr(),
        Type::Text => c"const char *".as_ptr(),
    })
}

versioned! {
    __tgt_interop_init __tgt_interop_use __tgt_interop_destroy __tgt_interop_get __tgt_interop_use60
    __tgt_interop_release __tgt_target_sync ompx_interop_add_completion_callback omp_get_interop_name
    omp_get_interop_type_desc
}
