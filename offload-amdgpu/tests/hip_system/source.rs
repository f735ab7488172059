//! Loading the source of a Rust kernel, through the simulated compiler and through Debian's hiprtc.

use anyhow::{Result, ensure};
use offload_amdgpu::Compiler;
use offload_hal::Convention;
use offload_ir::{self as ir, Expr, Statement, Type, Value, hip};
use offload_rt::raw::ArgumentPack;
use offload_rt::{ErrorKind, Geometry, Image};
use offload_sim::Face;
use offload_testkit::bench::Bench;
use offload_testkit::declarations;
use offload_testkit::harness::{Completion, Tests};
use offload_testkit::output::in_order;
use offload_testkit::tools::{C_TOOLS, CLANG, HIP, HIP_PATH, system_library};
use std::os::unix::fs::symlink;
use std::path::Path;
use xshell::Shell;

pub fn add_tests(tests: &mut Tests) {
    tests.add("simulated::source_is_compiled_and_run", &[CLANG], |_| source_is_compiled_and_run());
    tests.add("simulated::source_with_an_error_gives_the_log", &[CLANG], |_| {
        an_error_gives_the_log()
    });
    tests.add("debian::hiprtc_compiles_source", &[HIP], |_| hiprtc_compiles_source());
    tests.add("debian::hiprtcs_header_agrees", &[C_TOOLS, HIP], hiprtcs_header_agrees);
    tests.add_ignorable("compiler::is_found_beside_the_runtime", &[], is_found_beside_the_runtime);
}

/// Each of 64 threads leaves its number in block memory, and stores that of the opposite thread.
fn mirror() -> String {
    let [thread, last, opposite, wide, found] = [0, 1, 2, 3, 4].map(Value);
    let element = |index| ir::Place::Element { array: ir::ArrayId(0), index, offset: 0 };
    let own = ir::Address { buffer: 0, index: wide, scale: 4, offset: 0, width: ir::Width::Whole };
    hip::emit(&ir::Kernel {
        name: "mirror".into(),
        threads: 64,
        parameters: vec![ir::Parameter::Buffer { is_written: true, align: 4 }],
        arrays: vec![ir::Array { space: ir::Space::Block, element: Type::I32, len: 64 }],
        variables: Vec::new(),
        values: vec![
            (Type::I32, Expr::Thread),
            (Type::I32, Expr::Constant(63)),
            (Type::I32, Expr::Binary(ir::Binary::Sub, last, thread)),
            (Type::I64, Expr::Convert(ir::Conversion::ZeroExtend, thread)),
            (Type::I32, Expr::Load(element(opposite), ir::Access::Plain)),
        ],
        body: vec![
            Statement::Let(thread),
            Statement::Store(element(thread), thread, ir::Access::Plain),
            Statement::Barrier { orders_buffers: false },
            Statement::Let(opposite),
            Statement::Let(wide),
            Statement::Let(found),
            Statement::Store(ir::Place::Buffer(own), found, ir::Access::Plain),
        ],
    })
}

fn broken() -> String {
    mirror() + "#error it is broken\n"
}

fn source_is_compiled_and_run() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    let device = bench.device()?;
    let queue = device.queue()?;
    let numbers = queue.zeros::<u32>(64)?;
    let mut pack = ArgumentPack::new();
    pack.push(&numbers.address().0.to_ne_bytes(), 8);
    // SAFETY: the kernel writes 64 words, and the download follows it on the queue.
    unsafe {
        let module = device.raw().load(Image::Binary(mirror().as_bytes()))?;
        let kernel = module.kernel("mirror", Convention::Grid)?;
        queue.raw().launch(&kernel, &Geometry::linear(1, 64), pack.arguments())?;
    }
    assert_eq!(queue.download(&numbers)?.wait()?, Vec::from_iter((0..64).rev()));
    Ok(())
}

fn an_error_gives_the_log() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    // SAFETY: it is refused.
    let error = unsafe { bench.device()?.load(Image::Binary(broken().as_bytes())) }.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidImage);
    in_order(&error.to_string(), &["hiprtc", "gfx942", "it is broken"])
}

fn debians_compiler() -> Result<Compiler> {
    // SAFETY: the library is AMD's own.
    Ok(unsafe { Compiler::for_runtime("libamdhip64.so.5") }?)
}

fn hiprtc_compiles_source() -> Result<()> {
    let compiler = debians_compiler()?;
    let code = compiler.compile(mirror().as_bytes(), "gfx90a")?;
    ensure!(code.starts_with(b"\x7fELF"), "it is no code object");
    for part in ["--gfx90a", "mirror.kd"] {
        ensure!(String::from_utf8_lossy(&code).contains(part), "the code object lacks {part}");
    }
    let error = compiler.compile(broken().as_bytes(), "gfx90a").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidImage);
    in_order(&error.to_string(), &["gfx90a", "it is broken"])
}

fn hiprtcs_header_agrees(sh: &Shell) -> Result<()> {
    let includes = "#define __HIP_PLATFORM_AMD__\n#include <hip/hiprtc.h>";
    let (assumed, folder) =
        (debians_compiler()?.declarations(), Path::new(HIP_PATH).join("include"));
    declarations::check(sh, includes, &folder, &assumed.functions, &assumed.constants)
}

/// The maths library plays ROCm 7's runtime, which has no compiler in it.
fn is_found_beside_the_runtime(sh: &Shell) -> Result<Completion> {
    let runtime = sh.current_dir().join("libamdhip64.so.7");
    symlink(system_library("libm.so.6"), &runtime)?;
    // SAFETY: the libraries are the system's and the simulator.
    let open = || unsafe { Compiler::for_runtime(&runtime) };
    let Err(error) = open() else { return Ok(Completion::ignored_with("libhiprtc is installed")) };
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    in_order(&error.to_string(), &["hiprtc", "libhiprtc.so.7", "install"])?;

    let bench = Bench::new(Face::Hip);
    symlink(bench.driver.path(), runtime.with_file_name("libhiprtc.so.7"))?;
    open()?;
    Ok(Completion::Completed)
}
