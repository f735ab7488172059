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
