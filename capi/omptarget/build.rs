//! Gives the library the name, symbol version and permanence that programs expect of LLVM's.

fn main() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../version.map");
    for flag in
        ["-soname=libomptarget.so.22.1", "-znodelete", &format!("--version-script={script}")]
    {
        println!("cargo::rustc-cdylib-link-arg=-Xlinker\ncargo::rustc-cdylib-link-arg={flag}");
    }
}
