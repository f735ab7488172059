//! hiprtc, for the source of Rust kernels. clang compiles that source twice: into the code object
//! that the client gets, and into a CPU build that runs when that code object is launched.

use offload_sim::image::Image;
use offload_sim::{Code, In, Out, StandIn, model};
use std::ffi::c_char;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

const SUCCESS: u32 = 0;
const INVALID_INPUT: u32 = 3;
const COMPILATION_FAILED: u32 = 6;

/// Each code object gets a variable of this name, followed by the position of its CPU build.
const TAG: &str = "offload_sim_build_";

static CPU_BUILDS: Mutex<Vec<Arc<dyn Code>>> = Mutex::new(Vec::new());

#[derive(Default)]
struct Program {
    source: String,
    log: String,
    code: Vec<u8>,
}

/// Gives an image that was compiled here its CPU build.
pub(crate) fn with_cpu_build(mut image: Image) -> Image {
    let position = image.globals.iter().find_map(|it| it.name.strip_prefix(TAG)?.parse().ok());
    image.code = position.and_then(|at: usize| CPU_BUILDS.lock().unwrap().get(at).cloned());
    image
}

/// Runs clang, and gives its messages if it fails.
fn clang(folder: &Path, flags: &str, options: &[String]) -> Result<(), String> {
    // A test may run its program with an empty `PATH`.
    let mut command = Command::new("/usr/bin/clang-22");
    command.current_dir(folder).args(flags.split_whitespace()).args(options);
    let output = command.output().map_err(|cause| format!("clang-22 did not start: {cause}"))?;
    output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
}

fn compile(source: &str, options: &[String]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    model().lock().settings.keep_source(source, "hip");
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    std::fs::write(folder.join("kernel.hip"), source)?;
    std::fs::write(folder.join("cpu_build.cpp"), include_str!("cpu_build.cpp"))?;
    let for_cpu = "-O1 -shared -fPIC -fuse-ld=lld -fno-exceptions -fno-strict-aliasing \
                   cpu_build.cpp -lm -o kernel.so";
    clang(folder, for_cpu, &[format!("-DHAS_BARRIER={}", source.contains(" barrier();"))])?;
    // SAFETY: the client trusts its source.
    let build = unsafe { StandIn::open(&folder.join("kernel.so")) }?;
    let position = {
        let mut builds = CPU_BUILDS.lock().unwrap();
        builds.push(Arc::new(build));
        builds.len() - 1
    };

    let tagged = format!("{source}\n__attribute__((device)) int {TAG}{position};\n");
    std::fs::write(folder.join("kernel.hip"), tagged)?;
    let for_gpu = "--cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib \
                   kernel.hip -o kernel.hsaco";
    clang(folder, for_gpu, options)?;
    Ok(std::fs::read(folder.join("kernel.hsaco"))?)
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcCreateProgram(
    out: Out<*mut Program>,
    source: In<c_char>,
    _name: In<c_char>,
    headers: i32,
    _texts: usize,
    _names: usize,
) -> u32 {
    let (Ok(source), 0) = (source.text(), headers) else { return INVALID_INPUT };
    let create = || Ok(Box::into_raw(Box::new(Program { source, ..Program::default() })));
    out.fill(create).map_or(INVALID_INPUT, |()| SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCompileProgram(
    program: &mut Program,
    count: i32,
    options: In<In<c_char>>,
) -> u32 {
    // SAFETY: the caller passes `count` options.
    let options = (0..count as usize).map(|at| unsafe { options.at(at) }?.text());
    let for_clang = |option: String| option.replace("--gpu-architecture=", "--offload-arch=");
    let Ok(options) = options.map(|it| it.map(for_clang)).collect::<Result<Vec<_>, _>>() else {
        return INVALID_INPUT;
    };
    match compile(&program.source, &options) {
        Ok(code) => {
            program.code = code;
            SUCCESS
        }
        Err(log) => {
            program.log = format!("{log}\0");
            COMPILATION_FAILED
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLogSize(program: &Program, out: Out<usize>) -> u32 {
    out.set(program.log.len()).map_or(INVALID_INPUT, |()| SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetProgramLog(program: &Program, out: *mut u8) -> u32 {
    // SAFETY: the caller has room for the size that it asked for.
    unsafe { out.copy_from_nonoverlapping(program.log.as_ptr(), program.log.len()) };
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCodeSize(program: &Program, out: Out<usize>) -> u32 {
    out.set(program.code.len()).map_or(INVALID_INPUT, |()| SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetCode(program: &Program, out: *mut u8) -> u32 {
    // SAFETY: the caller has room for the size that it asked for.
    unsafe { out.copy_from_nonoverlapping(program.code.as_ptr(), program.code.len()) };
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcDestroyProgram(program: &mut *mut Program) -> u32 {
    // SAFETY: the caller got the program from `hiprtcCreateProgram`, and uses it no more.
    drop(unsafe { Box::from_raw(*program) });
    SUCCESS
}
