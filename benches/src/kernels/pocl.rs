//! The peers in OpenCL C, on PoCL's CPU device.

use super::problem::{Problem, Work};
use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::ffi::{CString, c_char};
use std::path::Path;
use std::ptr::null_mut;

/// A platform, device, context, queue, program or kernel.
type Object = usize;
type Status = i32;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Functions { $($name: unsafe extern "C" fn($($parameter),*) -> $result,)* }

        impl Functions {
            /// # Safety
            /// The library is an OpenCL loader.
            unsafe fn of(loader: &'static Library) -> Result<Self> {
                // SAFETY: these are the types that OpenCL gives its functions.
                Ok(Self { $($name: *unsafe { loader.get(stringify!($name)) }?,)* })
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut Object, *mut u32) -> Status;
    clGetPlatformInfo(Object, u32, usize, *mut u8, *mut usize) -> Status;
    clGetDeviceIDs(Object, u64, u32, *mut Object, *mut u32) -> Status;
    clCreateContext(usize, u32, *const Object, usize, usize, *mut Status) -> Object;
    clCreateCommandQueueWithProperties(Object, Object, usize, *mut Status) -> Object;
    clCreateProgramWithSource(Object, u32, *const *const u8, *const usize, *mut Status) -> Object;
    clBuildProgram(Object, u32, *const Object, *const c_char, usize, usize) -> Status;
    clCreateKernel(Object, *const c_char, *mut Status) -> Object;
    clSetKernelArg(Object, u32, usize, *const usize) -> Status;
    clSetKernelArgSVMPointer(Object, u32, u64) -> Status;
    clEnqueueNDRangeKernel(
        Object, Object, u32, usize, *const usize, *const usize, u32, usize, usize
    ) -> Status;
    clFinish(Object) -> Status;
}

fn check(what: &str, status: Status) -> Result<()> {
    ensure!(status == 0, "PoCL cannot {what}: error {status}");
    Ok(())
}

/// For a call that gives an object, and its status through its last parameter.
fn create(what: &str, call: impl FnOnce(*mut Status) -> Object) -> Result<Object> {
    let mut status = 0;
    let object = call(&raw mut status);
    check(what, status).map(|()| object)
}

/// Its objects are never released, and its library stays loaded, since it has threads.
pub struct Pocl {
    cl: Functions,
    queue: Object,
    program: Object,
}

/// A kernel with its arguments.
pub struct Prepared<'a> {
    pocl: &'a Pocl,
    kernel: Object,
    threads: [usize; 2],
    group: [usize; 2],
}

impl Pocl {
    /// `home` is the folder that PoCL and an OpenCL loader are installed under.
    pub fn open(home: &Path) -> Result<Self> {
        const PLATFORM_NAME: u32 = 0x902;
        const CPU: u64 = 2;
        let (loader, source) = (home.join("lib/libOpenCL.so.1"), include_str!("peer.cl"));
        ensure!(loader.exists(), "there is no {}", loader.display());
        // SAFETY: the library is an OpenCL loader, and each call gets room for its results.
        unsafe {
            let cl = Functions::of(Box::leak(Box::new(Library::new(loader)?)))?;
            let (mut platforms, mut count, mut device) = ([0; 16], 0, 0);
            (cl.clGetPlatformIDs)(16, platforms.as_mut_ptr(), &raw mut count);
            let platform = platforms.into_iter().take(count as usize).find(|&platform| {
                let mut name = [0; 256];
                (cl.clGetPlatformInfo)(platform, PLATFORM_NAME, 256, name.as_mut_ptr(), null_mut());
                name.starts_with(b"Portable Computing Language")
            });
            let platform = platform.context("the OpenCL loader does not list PoCL")?;
            let status = (cl.clGetDeviceIDs)(platform, CPU, 1, &raw mut device, null_mut());
            check("find the CPU", status)?;
            let context = create("make a context", |status| {
                (cl.clCreateContext)(0, 1, &device, 0, 0, status)
            })?;
            let queue = create("make a queue", |status| {
                (cl.clCreateCommandQueueWithProperties)(context, device, 0, status)
            })?;
            let program = create("take the source", |status| {
                (cl.clCreateProgramWithSource)(context, 1, &source.as_ptr(), &source.len(), status)
            })?;
            let options = c"-cl-mad-enable -cl-no-signed-zeros".as_ptr();
            check("build the kernels", (cl.clBuildProgram)(program, 1, &device, options, 0, 0))?;
            Ok(Self { cl, queue, program })
        }
    }

    /// # Safety
    /// `buffers` are the host addresses of the problem's first input, last input and output. They
    /// outlive the result, and nothing else uses them while it runs.
    pub unsafe fn prepare(&self, problem: &Problem, buffers: [u64; 3]) -> Result<Prepared<'_>> {
        /// The groups among which a reduction or a histogram is shared.
        const CHUNKS: usize = 256;
        let (cl, [width, height]) = (&self.cl, problem.extent);
        let (threads, group, multiple) = match problem.work {
            Work::Saxpy | Work::HalfAxpy => ([width, 1], [4096, 1], 4096),
            Work::Dot | Work::Histogram => ([CHUNKS * 128, 1], [128, 1], CHUNKS * 128),
            Work::Softmax => ([height * 128, 1], [128, 1], 128),
            Work::Stencil => ([width, height], [1024, 1], 1024),
            Work::NBody => ([width * 64, 1], [64, 1], 64),
            Work::Matmul => ([width, height], [16, 16], 16),
        };
        ensure!(width.is_multiple_of(multiple), "the OpenCL peer needs a multiple of {multiple}");
        let name = if problem.work == Work::Dot { "dot_product" } else { problem.work.name() };
        let name = CString::new(name)?;
        // SAFETY: each kernel takes three pointers and two sizes. PoCL's memory is the process's.
        unsafe {
            let kernel = create("find a kernel", |status| {
                (cl.clCreateKernel)(self.program, name.as_ptr(), status)
            })?;
            for (index, address) in (0..).zip(buffers) {
                check("take a buffer", (cl.clSetKernelArgSVMPointer)(kernel, index, address))?;
            }
            for (index, size) in (3..).zip(problem.extent) {
                check(
                    "take a size",
                    (cl.clSetKernelArg)(kernel, index, size_of_val(&size), &size),
                )?;
            }
            Ok(Prepared { pocl: self, kernel, threads, group })
        }
    }
}

impl Prepared<'_> {
    /// Launches it `times` times, and waits.
    pub fn run(&self, times: usize) -> Result<()> {
        let Pocl { cl, queue, .. } = self.pocl;
        let (threads, group) = (self.threads.as_ptr(), self.group.as_ptr());
        // SAFETY: whoever prepared it vouches for the buffers.
        unsafe {
            for _ in 0..times {
                let status =
                    (cl.clEnqueueNDRangeKernel)(*queue, self.kernel, 2, 0, threads, group, 0, 0, 0);
                check("launch", status)?;
            }
            check("finish", (cl.clFinish)(*queue))
        }
    }
}
