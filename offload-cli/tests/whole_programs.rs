//! The release build of `offloadctl` on whole programs: through each interface, on each back end,
//! and in a browser.

use anyhow::{Context, Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::{capture, capture_unchecked, in_order};
use offload_testkit::tools::{
    self, CHROMIUM, CLANG, GLSLANG, LAVAPIPE, LEVEL_ZERO_LOADER, LLVM_OFFLOAD, OPENMP, POCL,
};
use offload_testkit::workspace::root;
use offload_testkit::{dist, liboffload, openmp, programs, simulator};
use serde_json::Value;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use xshell::{Cmd, Shell, cmd};

/// What `--misuse` says of each `watched` program.
const MISUSE: [&str; 6] = [
    "has been freed",
    "allocated at\n    the_allocator",
    "freed at\n    the_first_free",
    "this free is at\n    main",
    "300 bytes in 1 block(s) were never freed",
    "allocated at\n    the_allocator",
];

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for (group, backend, more) in [
        ("on_host", "host", &[][..]),
        ("on_vulkan", "vulkan", &[LAVAPIPE]),
        ("simulated_cuda", "cuda", &[]),
        ("simulated_amdgpu", "amdgpu", &[]),
        ("simulated_l0", "l0", &[LEVEL_ZERO_LOADER, POCL]),
    ] {
        let needs = [&[CLANG, GLSLANG], more].concat();
        tests.add(&format!("{group}::self_test"), &needs, |sh| self_test(sh, backend));
        tests.add(&format!("{group}::rust_program"), &needs, |sh| rust_program(sh, backend));
        tests.add(&format!("{group}::rust_kernel"), &needs, |sh| rust_kernel(sh, backend));
    }
    tests.add("on_host::c_program", &[CLANG, LLVM_OFFLOAD], |sh| c_program(sh, "host"));
    tests.add("simulated_cuda::c_program", &[CLANG, LLVM_OFFLOAD], |sh| c_program(sh, "cuda"));
    tests.add("on_host::misuse_of_the_c_api", &[LLVM_OFFLOAD], misuse_of_the_c_api);
    tests.add("on_host::openmp_program", &[CLANG, OPENMP, LLVM_OFFLOAD], openmp_program);
    tests.add("browser::labels_stay_text_on_a_large_page", &[CHROMIUM], labels_stay_text);
    tests.run()
}

fn offloadctl<'a>(sh: &'a Shell, words: &str) -> Result<Cmd<'a>> {
    let offloadctl = dist::offloadctl()?;
    Ok(cmd!(sh, "timeout 120 {offloadctl}").args(words.split(' ')))
}

/// Runs a program with every kind of diagnostics, checks the files, and gives its messages.
fn watch(sh: &Shell, program: &[PathBuf], device: &str, kernel: &str) -> Result<String> {
    let files = "--trace t.json --memory m.html --allocations a.csv --record k.rec";
    let run = offloadctl(sh, &format!("run {files} --misuse --record-kernel {kernel}"))?;
    let said = capture(run.args(program).env("OFFLOAD_DEVICE", device))?.stderr;

    let events: Vec<Value> = serde_json::from_str(&sh.read_file("t.json")?)?;
    let is_launch = |event: &&Value| event["name"].as_str().is_some_and(|it| it.contains(kernel));
    let launch = events.iter().find(is_launch).context("the timeline has no launch")?;
    ensure!(launch["dur"].as_f64() > Some(0.0), "the launch has no time: {launch}");
    ensure!(events.iter().any(|event| event["args"]["live"].as_u64() > Some(0)), "no counter");

    let title = format!("memory of {device}");
    in_order(&sh.read_file("m.html")?, &[&title, "Largest holders", "main"])?;
    capture(offloadctl(sh, "simulate a.csv")?)?;
    Ok(said)
}

/// Fails unless the kernel that [`watch`] recorded gives the same result again.
fn replay(sh: &Shell, options: &[&str]) -> Result<()> {
    // Through `run`, since an OpenMP image needs libomptarget.
    let replay = offloadctl(sh, "run --")?.arg(dist::offloadctl()?).args(["replay", "k.rec"]);
    in_order(&capture(replay.args(options))?.stdout, &["as recorded"])
}

fn self_test(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    capture(offloadctl(sh, "check --device")?.arg(backend)).map(drop)
}

fn rust_program(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    let program = programs::build_portable()?.join("conjugate_gradient");
    let said = watch(sh, &[program], backend, "multiply")?;
    ensure!(!said.contains("never freed"), "{said}");
    match backend {
        "vulkan" => in_order(&said, &["is not recorded", "no virtual memory"]),
        "l0" => {
            let refusal = capture_unchecked(offloadctl(sh, "replay k.rec")?)?.stderr;
            in_order(&refusal, &["cannot choose the addresses"])
        }
        _ => {
            replay(sh, &[])?;
            replay(sh, &["--grid", "3"])
        }
    }
}

fn rust_kernel(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    let program = [programs::build()?.join("examples/histogram"), root().join("README.md")];
    let said = watch(sh, &program, backend, "histogram")?;
    ensure!(!said.contains("never freed"), "{said}");
    // The others cannot choose addresses, as `rust_program` shows.
    if ["host", "cuda", "amdgpu"].contains(&backend) { replay(sh, &[]) } else { Ok(()) }
}

fn c_program(sh: &Shell, backend: &str) -> Result<()> {
    simulator::enable_for(sh, backend)?;
    let image = sh.current_dir().join("image");
    sh.copy_file(liboffload::image(backend)?, &image)?;
    watch(sh, &[liboffload::example()?, image.clone()], backend, "scale_add")?;
    // The recording must hold the image itself.
    sh.remove_path(image)?;
    replay(sh, &[])
}

fn misuse_of_the_c_api(sh: &Shell) -> Result<()> {
    let program = sh.current_dir().join("program");
    liboffload::compile(&["capi/liboffload/tests/watched/main.c".into()], &program)?;
    in_order(&capture(offloadctl(sh, "run --misuse")?.arg(program))?.stderr, &MISUSE)
}

fn openmp_program(sh: &Shell) -> Result<()> {
    capture(
        openmp::clang_for_cpu(sh, &openmp::source("watched.c"), "program").args(["-g", "-O0"]),
    )?;
    let said = watch(sh, &[sh.current_dir().join("program")], "host", "main")?;
    in_order(&said, &MISUSE)?;
    in_order(&said, &["watched.c:8"])?;
    in_order(&sh.read_file("m.html")?, &["samples[100:900]"])?;
    let steps = ["copy pageable to device", "_main_", "copy device to pageable"];
    in_order(&sh.read_file("t.json")?, &steps)?;
    replay(sh, &[])
}

/// The document that a browser makes of a page.
fn render(sh: &Shell, page: &str) -> Result<String> {
    let folder = sh.current_dir();
    let browser =
        cmd!(sh, "timeout 120 chromium --headless --disable-gpu --no-first-run --dump-dom")
            .args([
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
            ])
            .args(tools::is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", folder.join("profile").display()));
    Ok(capture(browser.arg(folder.join(page)))?.stdout)
}

/// A page of a million events, whose labels try to be markup.
fn labels_stay_text(sh: &Shell) -> Result<()> {
    let labels = ["<script>document.title='run'</script>", "</title></svg><img src=x>", "a&amp;b"];
    let mut trace = String::from("label,lower,upper,size\n");
    for row in 0..500_000 {
        let (label, upper, size) = (labels[row % 3], row + row % 1000 + 1, 1000 + row % 99_991);
        writeln!(trace, "{label},{row},{upper},{size}")?;
    }
    sh.write_file("<u>.csv", trace)?;
    capture(offloadctl(sh, "simulate <u>.csv --html m.html")?)?;
    let bytes = sh.read_file("m.html")?.len();
    ensure!(bytes < 1 << 20, "the page has {bytes} bytes");

    let page = render(sh, "m.html")?;
    let elements = page.split('<').filter_map(|rest| rest.split([' ', '>']).next());
    let foreign = Vec::from_iter(elements.filter(|name| ["script", "img", "u"].contains(name)));
    ensure!(foreign.is_empty(), "labels became the elements {foreign:?}");
    in_order(&page, &["<title>Memory of &lt;u&gt;.csv", "<path", "<rect", "<table>"])?;
    let table = page.split_once("<table>").unwrap_or_default().1;
    for label in labels {
        in_order(table, &[&label.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")])?;
    }
    Ok(())
}
