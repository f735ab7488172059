//! Checks what a back end assumes of its driver against the vendor's header.

use crate::output::capture;
use anyhow::Result;
use std::fmt::Write;
use std::path::Path;
use xshell::{Shell, cmd};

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

/// Builds and runs a C++ program that fails unless the header agrees.
///
/// `includes` are the program's first lines, and `folder` is where it finds the header.
/// `functions` gives the size of each parameter, and `constants` the value of each expression.
pub fn check(
    sh: &Shell,
    includes: &str,
    folder: &Path,
    functions: &[(&str, &[usize])],
    constants: &[(&str, u64)],
) -> Result<()> {
    let mut code = format!("{includes}{PRELUDE}\n");
    for &(name, sizes) in functions {
        let sizes = format!("{sizes:?}").replace('[', "{").replace(']', "}");
        writeln!(code, "check(sizes(decltype(&{name}){{}}) == Sizes{sizes}, {name:?});")?;
        // A macro that changes the name would mean that the header wants another symbol.
        if name != "cuEventElapsedTime" {
            writeln!(code, "check(EXPANDED({name}) == {name:?}, \"{name} is renamed\");")?;
        }
    }
    for (expression, value) in constants {
        writeln!(code, "check((unsigned long long)({expression}) == {value}ull, {expression:?});")?;
    }
    sh.write_file("declarations.cc", code + "return failures != 0; }\n")?;
    capture(cmd!(sh, "c++ -std=c++17 -w -I {folder} declarations.cc -o declarations"))?;
    capture(cmd!(sh, "./declarations")).map(drop)
}
