//! The few OpenCL calls that running SPIR-V needs, on PoCL's CPU device.

use offload_sim::{Geometry, Library, Reason, Result};
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

/// A platform, device, context, queue, program, kernel or event.
type Object = usize;
type Status = i32;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[derive(Debug)]
        #[allow(non_snake_case)]
        struct Functions { $($name: unsafe extern "C" fn($($parameter),*) -> $result,)* }

        impl Functions {
            /// # Safety
            /// The library is an OpenCL loader, and stays loaded.
            unsafe fn of(library: &Library) -> Option<Self> {
                // SAFETY: these are the types that OpenCL gives its functions.
                Some(Self { $($name: unsafe { std::mem::transmute_copy(&library.find(stringify!($name))?) },)* })
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut Object, *mut u32) -> Status;
    clGetPlatformInfo(Object, u32, usize, *mut u8, *mut usize) -> Status;
    clGetDeviceIDs(Object, u64, u32, *mut Object, *mut u32) -> Status;
    clCreateSubDevices(Object, *const u64, u32, *mut Object, *mut u32) -> Status;
    clCreateContext(usize, u32, *const Object, usize, usize, *mut Status) -> Object;
    clCreateCommandQueueWithProperties(Object, Object, *const u64, *mut Status) -> Object;
    clCreateProgramWithIL(Object, *const u32, usize, *mut Status) -> Object;
    clBuildProgram(Object, u32, *const Object, *const c_char, usize, usize) -> Status;
    clGetProgramBuildInfo(Object, Object, u32, usize, *mut u8, *mut usize) -> Status;
    clReleaseProgram(Object) -> Status;
    clCreateKernel(Object, *const c_char, *mut Status) -> Object;
    clSetKernelArg(Object, u32, usize, *const u8) -> Status;
    clSetKernelArgSVMPointer(Object, u32, u64) -> Status;
    clEnqueueNDRangeKernel(
        Object, Object, u32, usize, *const usize, *const usize, u32, usize, *mut Object
    ) -> Status;
    clWaitForEvents(u32, *const Object) -> Status;
    clReleaseEvent(Object) -> Status;
}

/// PoCL's CPU device. Its memory is the process's, so a kernel takes host addresses.
#[derive(Debug)]
pub(super) struct Cpu {
    functions: Functions,
    device: Object,
    context: Object,
    /// It is out of order, so that launches on different streams do not wait for each other.
    queue: Object,
    _loader: Library,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Program(Object);

/// Its lock is held from setting the arguments until the launch has copied them.
#[derive(Debug)]
pub(super) struct Kernel(Mutex<Object>);

pub(super) enum Argument<'a> {
    Bytes(&'a [u8]),
    Pointer(u64),
    /// This much block memory.
    Local(u64),
}

fn check(call: &str, status: Status) -> Result {
    let failure = || Reason::Internal.violation(format!("PoCL: {call} gave {status}"));
    if status == 0 { Ok(()) } else { Err(failure()) }
}

/// For a call that gives an object, and its status through a last parameter.
fn created(call: &str, create: impl FnOnce(*mut Status) -> Object) -> Result<Object> {
    let mut status = 0;
    let object = create(&raw mut status);
    check(call, status).map(|()| object)
}

/// For a call that takes a size, a buffer, and a place for the size that it needs.
fn text(ask: impl Fn(usize, *mut u8, *mut usize) -> Status) -> String {
    let mut size = 0;
    ask(0, null_mut(), &raw mut size);
    let mut bytes = vec![0; size + 1];
    ask(size, bytes.as_mut_ptr(), null_mut());
    CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into()
}

impl Cpu {
    /// `home` is the folder that PoCL and an OpenCL loader are installed under.
    pub(super) fn open(home: &Path) -> Result<Self> {
        const PLATFORM_NAME: u32 = 0x902;
        const CPU: u64 = 2;
        const ONE_CORE: [u64; 4] = [0x1087, 1, 0, 0];
        const OUT_OF_ORDER: [u64; 3] = [0x1093, 1, 0];
        let absent =
            |why: &str| Reason::Internal.violation(format!("no PoCL in {}: {why}", home.display()));
        // SAFETY: the setting names an OpenCL loader, and each call gets room for its results.
        unsafe {
            let loader =
                Library::at(&home.join("lib/libOpenCL.so.1")).map_err(|why| absent(&why))?;
            let cl = Functions::of(&loader).ok_or_else(|| absent("the loader is too old"))?;
            let (mut platforms, mut count, mut device) = ([0; 16], 0, 0);
            (cl.clGetPlatformIDs)(16, platforms.as_mut_ptr(), &raw mut count);
            let platform = platforms.into_iter().take(count as usize).find(|&platform| {
                let name = text(|size, to, needed| {
                    (cl.clGetPlatformInfo)(platform, PLATFORM_NAME, size, to, needed)
                });
                name == "Portable Computing Language"
            });
            let platform = platform.ok_or_else(|| absent("the loader lists no such platform"))?;
            check(
                "clGetDeviceIDs",
                (cl.clGetDeviceIDs)(platform, CPU, 1, &raw mut device, null_mut()),
            )?;
            // Groups must run one at a time. PoCL gives each its own block arrays only if they are
            // declared in the kernel itself, and not in a function that it calls.
            let part = &raw mut device;
            let status = (cl.clCreateSubDevices)(device, ONE_CORE.as_ptr(), 1, part, null_mut());
            check("clCreateSubDevices", status)?;
            let context = created("clCreateContext", |status| {
                (cl.clCreateContext)(0, 1, &raw const device, 0, 0, status)
            })?;
            let queue = created("clCreateCommandQueueWithProperties", |status| {
                (cl.clCreateCommandQueueWithProperties)(
                    context,
                    device,
                    OUT_OF_ORDER.as_ptr(),
                    status,
                )
            })?;
            Ok(Self { functions: cl, device, context, queue, _loader: loader })
        }
    }

    /// A failure carries the compiler's log.
    pub(super) fn build(&self, spirv: &[u32]) -> Result<Program> {
        const BUILD_LOG: u32 = 0x1183;
        let Self { functions: cl, device, context, .. } = self;
        let refused =
            |why: &str| Reason::InvalidImage.expected(format!("PoCL refuses the module: {why}"));
        // SAFETY: the objects are live, and the module has that size.
        unsafe {
            let program = created("clCreateProgramWithIL", |status| {
                (cl.clCreateProgramWithIL)(*context, spirv.as_ptr(), size_of_val(spirv), status)
            });
            let program = program.map_err(|fault| refused(&fault.message))?;
            // Version 3 of the language has variables outside kernels.
            if (cl.clBuildProgram)(program, 1, device, c"-cl-std=CL3.0".as_ptr(), 0, 0) == 0 {
                return Ok(Program(program));
            }
            let log = text(|size, to, needed| {
                (cl.clGetProgramBuildInfo)(program, *device, BUILD_LOG, size, to, needed)
            });
            (cl.clReleaseProgram)(program);
            Err(refused(&log))
        }
    }

    pub(super) fn kernel(&self, Program(program): Program, name: &str) -> Result<Kernel> {
        let name = CString::new(name).expect("a name in SPIR-V ends at its first NUL");
        // SAFETY: a program that was built is never released.
        let create =
            |status| unsafe { (self.functions.clCreateKernel)(program, name.as_ptr(), status) };
        created("clCreateKernel", create).map(|kernel| Kernel(Mutex::new(kernel)))
    }

    /// Returns when the kernel has ended.
    ///
    /// # Safety
    /// The kernel may be run with these arguments.
    pub(super) unsafe fn run<'a>(
        &self,
        kernel: &Kernel,
        Geometry { grid, block, .. }: Geometry,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result {
        let (cl, mut event) = (&self.functions, 0);
        let global = [0, 1, 2].map(|axis| grid[axis] as usize * block[axis] as usize);
        let local = block.map(|threads| threads as usize);
        let kernel = kernel.0.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller guarantees that the kernel may be run with these arguments, and the
        // lock keeps others from the kernel.
        unsafe {
            for (index, argument) in (0..).zip(arguments) {
                let status = match argument {
                    Argument::Bytes(bytes) => {
                        (cl.clSetKernelArg)(*kernel, index, bytes.len(), bytes.as_ptr())
                    }
                    Argument::Pointer(address) => {
                        (cl.clSetKernelArgSVMPointer)(*kernel, index, address)
                    }
                    Argument::Local(bytes) => {
                        (cl.clSetKernelArg)(*kernel, index, bytes as usize, null())
                    }
                };
                check("clSetKernelArg", status)?;
            }
            let (global, local) = (global.as_ptr(), local.as_ptr());
            let status = (cl.clEnqueueNDRangeKernel)(
                self.queue,
                *kernel,
                3,
                0,
                global,
                local,
                0,
                0,
                &raw mut event,
            );
            check("clEnqueueNDRangeKernel", status)?;
            drop(kernel);
            let status = (cl.clWaitForEvents)(1, &raw const event);
            (cl.clReleaseEvent)(event);
            check("clWaitForEvents", status)
        }
    }
}
