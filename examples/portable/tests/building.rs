//! What `offload-build` needs a compiler to show.

use offload_build::{Compiler, Error, Target};

fn compile(name: &str, text: &str, target: &Target) -> Result<Vec<u8>, Error> {
    let folder = tempfile::Builder::new().prefix("a b; $x ").tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    Compiler::new().flag("-Wall").flag("-Werror").compile(folder.path().join(name), target)
}

#[test]
fn every_error_of_the_compiler_reaches_the_user() {
    let error = compile("k.c", "int a = first;\nint b = second;\n", &Target::cuda()).unwrap_err();
    let text = format!("{error:?}");
    assert!(
        text.contains("k.c:1:9: error") && text.contains("\n    2 | int b = second;"),
        "{text}"
    );
    let error = compile("k.comp", "#version 450\nvoid main() { third; }\n", &Target::Vulkan);
    assert!(error.unwrap_err().to_string().contains("'third' : undeclared identifier"));
}

#[test]
fn kernels_of_no_parameters_and_of_the_most_compile_for_every_target() {
    let parameters = String::from_iter((0..18).map(|index| format!(", (int, p{index})")));
    let text = format!(
        "\u{feff}#include <offload_mailbox.h>\r\nOFFLOAD_KERNEL(none) {{}}\r\nOFFLOAD_KERNEL(most{parameters}) {{}}"
    );
    let newer = ["sm_89", "sm_90a", "sm_120"].map(|name| Target::Cuda(name.into()));
    for target in
        [Target::Host, Target::cuda(), Target::amd(), Target::LevelZero].iter().chain(&newer)
    {
        assert!(compile("-k.c", &text, target).unwrap().windows(4).any(|word| word == b"most"));
    }
}

#[test]
fn atomics_on_floats_compile_for_every_target() {
    let text = "#include <offload_kernel.h>
        OFFLOAD_KERNEL(k, (OFFLOAD_GLOBAL float *, x), (OFFLOAD_GLOBAL int *, n)) {
            offload_atomic_add(x, 1.f), offload_atomic_min(x + 1, 1.f), offload_atomic_max(x + 2, 1.f);
            n[1] = offload_atomic_compare_exchange(n, 1, 2);
        }";
    for target in [Target::Host, Target::cuda(), Target::amd(), Target::LevelZero] {
        compile("k.c", text, &target).unwrap();
    }
}

fn ptx(text: &str, architecture: &str) -> String {
    let text = format!("#include <offload_kernel.h>\n{text}");
    String::from_utf8(compile("k.c", &text, &Target::Cuda(architecture.into())).unwrap()).unwrap()
}

#[test]
fn ptx_has_the_oldest_version_that_will_do() {
    let large = |bytes| {
        format!("typedef struct {{ char bytes[{bytes}]; }} big; OFFLOAD_KERNEL(k, (big, all)) {{}}")
    };
    for (architecture, bytes, version) in [
        ("sm_70", 4096, "7.0"),
        ("sm_70", 4353, "8.1"),
        ("sm_86", 1, "7.1"),
        ("sm_87", 1, "7.4"),
        ("sm_88", 1, "9.0"),
        ("sm_90", 1, "7.8"),
        ("sm_100", 4353, "8.6"),
        ("sm_103", 1, "8.8"),
        ("sm_110", 1, "9.0"),
        ("sm_120a", 1, "8.7"),
    ] {
        let text = ptx(&large(bytes), architecture);
        assert!(text.contains(&format!(".version {version}\n")), "{bytes} bytes:\n{text}");
    }
}

#[test]
fn a_reduction_fences_the_device_and_not_the_system() {
    let source = "OFFLOAD_REDUCTION(sum, float, 0, OFFLOAD_ADD)
        OFFLOAD_KERNEL(k, (offload_environment, given), (OFFLOAD_GLOBAL float *, x)) { sum(given, 1, x); }";
    let text = ptx(source, "sm_70");
    let fences =
        Vec::from_iter(text.lines().filter(|it| it.contains("fence") || it.contains("membar")));
    assert!(!fences.is_empty() && fences.iter().all(|it| it.contains(".gpu")), "{fences:?}");
}

/// On pinned memory these GPUs' own instructions for floats do nothing.
#[test]
fn amd_atomics_on_floats_are_loops_that_suit_any_memory() {
    let source = tempfile::NamedTempFile::new().unwrap();
    let text = "#include <offload_kernel.h>
        OFFLOAD_KERNEL(k, (OFFLOAD_GLOBAL float *, x), (OFFLOAD_GLOBAL double *, y)) {
            offload_atomic_add(x, x[9]), offload_atomic_min(x + 1, x[9]), offload_atomic_max(y, y[9]);
        }";
    std::fs::write(&source, text).unwrap();
    let target = Target::Amd(["gfx90a", "gfx1030", "gfx1100"].map(String::from).into());
    let assembly = Compiler::new().flag("-S").compile(&source, &target).unwrap();
    let assembly = String::from_utf8_lossy(&assembly);
    let atomics = Vec::from_iter(assembly.lines().filter(|line| line.contains("global_atomic_")));
    assert!(atomics.len() >= 9 && atomics.iter().all(|it| it.contains("cmpswap")), "{atomics:?}");
}

#[test]
fn a_source_may_bring_its_own_maths_or_ask_for_the_usual_header() {
    let kernel = "OFFLOAD_KERNEL(k, (OFFLOAD_GLOBAL float *, x)) { *x = expf(*x); }";
    for start in [
        "#include <math.h>\n#include <offload_kernel.h>",
        "#include <offload_kernel.h>\n#include <math.h>",
        "#include <offload_kernel.h>\nstatic float expf(float x) { return 1 + x; }",
        "static float expf(float x) { return x; }\n#include <offload_kernel.h>\nOFFLOAD_KERNEL(k2) {}",
        "#define CELLS 64\n#define expf(x) -x\n#include <offload_kernel.h>",
        "#define M_PI 3\n#include <offload_kernel.h>\nstatic_assert(sizeof M_SQRT2 == 8);",
    ] {
        let amd = Target::Amd(vec!["gfx942".into()]);
        for target in [Target::Host, Target::cuda(), amd, Target::LevelZero] {
            compile("k.c", &format!("{start}\n{kernel}"), &target).unwrap();
        }
    }
}
