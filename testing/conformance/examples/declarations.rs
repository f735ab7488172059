//! Prints a C++ program that fails unless a vendor's header agrees with what our back end assumes:
//! `declarations BACKEND LIBRARY`. Loading the library shows that it has every symbol.

use offload_rt::{amdgpu::AmdgpuBackend, cuda::CudaBackend};
use std::error::Error;

const PRELUDE: &str = r#"
#include <cstddef>
#include <cstdio>
#include <string>
#include <vector>
#define QUOTED(name) #name
#define EXPANDED(name) std::string(QUOTED(name))
using Sizes = std::vector<size_t>;
template <class R, class... P> Sizes sizes(R (*)(P...)) { return {sizeof(P)...}; }
int failures;
void check(bool holds, const char *what) { if (!holds) failures++, std::printf("wrong: %s\n", what); }
int main() {"#;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, backend, library] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: declarations BACKEND LIBRARY".into());
    };
    const HIP: &str = "#define __HIP_PLATFORM_AMD__\n#define __HIP_DISABLE_CPP_FUNCTIONS__\n\
                       #include <hip/hip_runtime_api.h>";
    // SAFETY: the library is the vendor's.
    let (header, declarations) = unsafe {
        match &**backend {
            "cuda" => ("#include <cuda.h>", CudaBackend::with_library(library).declarations()?),
            _ => (HIP, AmdgpuBackend::with_library(library).declarations()?),
        }
    };
    println!("{header}{PRELUDE}");
    for (name, sizes) in declarations.functions {
        let sizes = format!("{sizes:?}").replace('[', "{").replace(']', "}");
        println!("check(sizes(decltype(&{name}){{}}) == Sizes{sizes}, {name:?});");
        // A macro that changes the name would mean that the header wants another symbol.
        if name != "cuEventElapsedTime" {
            println!("check(EXPANDED({name}) == {name:?}, \"{name} is renamed\");");
        }
    }
    for (expression, value) in declarations.constants {
        println!("check((unsigned long long)({expression}) == {value}ull, {expression:?});");
    }
    println!("return failures != 0; }}");
    Ok(())
}
