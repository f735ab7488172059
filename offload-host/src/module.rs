//! Loaded kernels: Rust functions, or the exports of a shared object.

use crate::elf::Export;
use crate::kernel::{Code, GridFunction, Kernel};
use crate::library::Library;
use crate::memory::describe;
use crate::plain_call;
use offload_hal::{
    Convention, Error, ErrorKind, Field, HostKernel, Image, KernelHandle, KernelInfo, Memory,
    MemoryKind, Module, Result,
};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Enough that the cores finish together, and few enough that each block is a long loop.
const BLOCKS_PER_THREAD: u32 = 16;

pub(crate) struct HostModule {
    threads: usize,
    functions: Vec<HostKernel>,
    library: Option<Library>,
    /// Handles are the addresses of these.
    kernels: Mutex<HashMap<(String, Convention), Arc<Kernel>>>,
}

fn not_found(call: &'static str, name: &str) -> Error {
    Error::new(ErrorKind::NotFound, call, format!("the image exports no {call} named {name:?}"))
}

impl HostModule {
    /// # Safety
    /// Loading runs the image's constructors, so its code must be trusted.
    pub(crate) unsafe fn load(image: Image<'_>, threads: usize) -> Result<Self> {
        let (functions, library) = match image {
            Image::HostFunctions(functions) => (functions.to_vec(), None),
            // SAFETY: the caller trusts the image's constructors.
            Image::Binary(bytes) => (Vec::new(), Some(unsafe { Library::open(bytes) }?)),
            _ => return Err(crate::elf::invalid("it is of an unknown kind")),
        };
        Ok(Self { threads, functions, library, kernels: Mutex::default() })
    }

    fn find(&self, name: &str, convention: Convention) -> Option<(Code, Option<Vec<usize>>)> {
        let Some(library) = &self.library else {
            let function = self.functions.iter().find(|function| function.name() == name);
            let function = function.filter(|_| convention == Convention::Grid)?;
            return Some((Code::Rust(function.clone()), Some(function.parameter_sizes().into())));
        };
        let (Export::Function, address) = library.find(name)? else { return None };
        let address = address.as_ptr();
        // SAFETY: it is a function. Whoever launches it vouches for the convention.
        let code = unsafe {
            use std::mem::transmute;
            match convention {
                Convention::Grid => Code::Grid(transmute::<*mut u8, GridFunction>(address)),
                _ => Code::Plain(transmute::<*mut u8, plain_call::Function>(address)),
            }
        };
        Some((code, declared(library, name, "parameters")))
    }
}

/// Reads what one of the macros of `offload_host.h` defines.
fn declared(library: &Library, kernel: &str, what: &str) -> Option<Vec<usize>> {
    let (Export::Data { size }, start) = library.find(&format!("{kernel}_{what}"))? else {
        return None;
    };
    // SAFETY: the symbol is `size` bytes of the loaded image.
    let bytes = unsafe { std::slice::from_raw_parts(start.as_ptr(), size as usize) };
    Some(bytes.as_chunks().0.iter().map(|size| u32::from_ne_bytes(*size) as usize).collect())
}

fn laid_out((sizes, alignments): (Vec<usize>, Vec<usize>)) -> Option<Vec<Field>> {
    sizes.into_iter().zip(alignments).try_fold(Vec::new(), |mut fields, (size, align)| {
        fields.push(Field::after(&fields, size, align)?);
        Some(fields)
    })
}

// SAFETY: kernels and the library are kept until `destroy`.
unsafe impl Module for HostModule {
    fn kernel(&self, name: &str, convention: Convention) -> Result<KernelInfo> {
        let (code, sizes) = self.find(name, convention).ok_or_else(|| not_found("kernel", name))?;
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = kernels.entry((name.into(), convention));
        let kernel = entry.or_insert_with(|| Arc::new(Kernel::new(name, code)));
        let mut info =
            KernelInfo::new(KernelHandle(Arc::as_ptr(kernel).expose_provenance() as u64));
        info.parameter_sizes = sizes;
        // A block for each item costs nothing here, and makes the time of a block comparable
        // between launches of different sizes.
        info.preferred_block_threads = 1;
        info.saturating_blocks = u32::MAX;
        let declared = |what| declared(self.library.as_ref()?, name, what);
        if declared("whole_blocks").is_some() {
            info.fixed_block = Some([1; 3]);
            info.saturating_blocks = self.threads as u32 * BLOCKS_PER_THREAD;
        }
        let fields = info.parameter_sizes.clone().zip(declared("alignments")).and_then(laid_out);
        if let Some(fields) = fields {
            info.set_parameters(&fields);
        }
        Ok(info)
    }

    fn global(&self, name: &str) -> Result<Memory> {
        match self.library.as_ref().and_then(|library| library.find(name)) {
            Some((Export::Data { size }, start)) => {
                Ok(describe(start.as_ptr(), size, MemoryKind::Device))
            }
            _ => Err(not_found("global", name)),
        }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller guarantees that no work uses the module's code or globals.
        self.library.take().map_or(Ok(()), |library| unsafe { library.close() })
    }
}
