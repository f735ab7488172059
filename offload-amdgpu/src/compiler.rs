//! hiprtc, the compiler that ROCm's runtime ships. It turns the source of a Rust kernel into a code object.

use offload_hal::{Error, ErrorKind, Result, Unavailable};
use offload_stream::driver::{Call, Code, Declarations, Function, Handle};
use offload_stream::{Library, call_table, invalid_image};
use std::ffi::{CString, c_char, c_int};
use std::path::{Path, PathBuf};
use std::ptr::null;

/// The first line of the source that `offload-ir` emits.
pub(crate) const MARKER: &[u8] = b"// HIP source of an offload kernel\n";

const LIBRARIES: [&str; 4] = ["libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libhiprtc.so"];
const ADVICE: &str = "install it with the rest of ROCm's HIP runtime";

call_table! {
    struct CompilerCalls {
        create(
            *mut Handle, *const c_char, *const c_char, c_int, *const *const c_char,
            *const *const c_char
        );
        compile(Handle, c_int, *const *const c_char);
        log_size(Handle, *mut usize);
        log(Handle, *mut u8);
        code_size(Handle, *mut usize);
        code(Handle, *mut u8);
        destroy(*mut Handle);
    }
}

/// ROCm's compiler of HIP source, hiprtc. It needs no GPU.
///
/// A device uses it to load a kernel that is written in Rust.
#[derive(Debug)]
pub struct Compiler(CompilerCalls);

/// One compilation, which is destroyed on every way out.
struct Program<'a>(&'a CompilerCalls, Handle);

impl CompilerCalls {
    /// # Safety
    /// The library's constructors run.
    unsafe fn open(names: &[PathBuf]) -> Result<Self, Unavailable> {
        fn find<F: Function>(
            library: &Library,
            name: &'static str,
        ) -> Result<Call<F>, Unavailable> {
            // SAFETY: the table gives `F` the type that hiprtc's header gives this function.
            library.symbol(name).map(|address| unsafe { Call::new(name, address) })
        }
        // SAFETY: the caller trusts the library's constructors.
        let library = unsafe { Library::open(names, ADVICE) }?;
        Ok(Self {
            create: find(&library, "hiprtcCreateProgram")?,
            compile: find(&library, "hiprtcCompileProgram")?,
            log_size: find(&library, "hiprtcGetProgramLogSize")?,
            log: find(&library, "hiprtcGetProgramLog")?,
            code_size: find(&library, "hiprtcGetCodeSize")?,
            code: find(&library, "hiprtcGetCode")?,
            destroy: find(&library, "hiprtcDestroyProgram")?,
        })
    }
}

impl Compiler {
    /// Loads the compiler that goes with the HIP library at `runtime`. Before ROCm 7 it is part of
    /// that library. Otherwise it is `libhiprtc`, in the same folder or wherever the loader finds it.
    ///
    /// # Errors
    /// `Unsupported` if there is none.
    ///
    /// # Safety
    /// The libraries' constructors run.
    pub unsafe fn for_runtime(runtime: impl AsRef<Path>) -> Result<Self> {
        let runtime = runtime.as_ref();
        let beside = LIBRARIES.map(|name| runtime.with_file_name(name));
        // SAFETY: the caller trusts the libraries' constructors.
        let open = |names: &[PathBuf]| unsafe { CompilerCalls::open(names) };
        let calls = open(&[runtime.into()])
            .or_else(|_| open(&beside))
            .or_else(|_| open(&LIBRARIES.map(PathBuf::from)));
        calls.map(Self).map_err(|cause| {
            let why = format!("a kernel that is written in Rust needs ROCm's hiprtc: {cause}");
            Error::new(ErrorKind::Unsupported, "load", why)
        })
    }

    /// Gives a code object for an architecture such as `gfx942`.
    ///
    /// # Errors
    /// `InvalidImage`, with the compiler's log, if the source does not compile for it.
    pub fn compile(&self, source: &[u8], architecture: &str) -> Result<Vec<u8>> {
        let text = |bytes: &[u8]| CString::new(bytes).map_err(invalid_image);
        let (calls, source) = (&self.0, text(source)?);
        let target = text(format!("--gpu-architecture={architecture}").as_bytes())?;
        let options = [&target, c"-O3", c"-ffp-contract=off"].map(|option| option.as_ptr());

        let (mut handle, name) = (Handle::default(), c"kernel.hip".as_ptr());
        // SAFETY: the texts are C strings, there are no headers, and `handle` is writable.
        check(calls.create.name, unsafe {
            (calls.create.function)(&raw mut handle, source.as_ptr(), name, 0, null(), null())
        })?;
        let program = Program(calls, handle);
        // SAFETY: the program is live, and the options are that many C strings.
        let code =
            unsafe { (calls.compile.function)(handle, options.len() as c_int, options.as_ptr()) };
        if code != 0 {
            let log = program.read(calls.log_size, calls.log).unwrap_or_default();
            let log = String::from_utf8_lossy(&log);
            let log = log.trim_end_matches(['\0', '\n']);
            let why = format_args!("hiprtc did not compile it for {architecture}:\n{log}");
            return Err(invalid_image(why).with_native_code(code.into()));
        }
        program.read(calls.code_size, calls.code)
    }

    /// What this type assumes of hiprtc's header, for tests to compare with it.
    #[doc(hidden)]
    pub fn declarations(&self) -> Declarations {
        Declarations { functions: self.0.signatures(), constants: vec![("HIPRTC_SUCCESS", 0)] }
    }
}

fn check(call: &'static str, code: Code) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Driver, call, "ROCm's compiler failed").with_native_code(code.into()))
}

impl Program<'_> {
    /// Gives the log or the code, from the pair of functions for it.
    fn read(
        &self,
        measure: Call<unsafe extern "C" fn(Handle, *mut usize) -> Code>,
        copy: Call<unsafe extern "C" fn(Handle, *mut u8) -> Code>,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and `size` is writable.
        check(measure.name, unsafe { (measure.function)(self.1, &raw mut size) })?;
        // The header does not say whether a log's size counts its NUL.
        let mut bytes = vec![0; size + 1];
        // SAFETY: the bytes have room for the size that hiprtc gave.
        check(copy.name, unsafe { (copy.function)(self.1, bytes.as_mut_ptr()) })?;
        bytes.truncate(size);
        Ok(bytes)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and nothing uses it afterwards.
        unsafe { (self.0.destroy.function)(&raw mut self.1) };
    }
}
