//! The build script of both replacements. It gives a library the name, symbol version and
//! permanence that programs expect of LLVM's.

fn main() {
    let name = match env!("CARGO_PKG_NAME") {
        "offload-omptarget" => "omptarget",
        _ => "LLVMOffload",
    };
    let script = concat!("--version-script=", env!("CARGO_MANIFEST_DIR"), "/../version.map");
    for flag in [&format!("-soname=lib{name}.so.22.1"), "-znodelete", script] {
        println!("cargo::rustc-cdylib-link-arg=-Xlinker\ncargo::rustc-cdylib-link-arg={flag}");
    }
}
