//! What a shared library exports.

use crate::dist;
use crate::tools::LLVM;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::Path;
use xshell::{Shell, cmd};

/// Each symbol with its version, the library's own name if it is one of LLVM's, and whether it
/// stays loaded for good.
pub fn interface(sh: &Shell, library: &Path) -> Result<BTreeSet<String>> {
    let symbols = cmd!(sh, "nm -D --defined-only --just-symbols {library}").read()?;
    let symbols = symbols.lines().filter(|name| !name.starts_with("VERS"));

    let file_name = library.file_name().unwrap_or_default().to_string_lossy();
    let is_own_name = |word: &str| word.ends_with(".so.22.1]") && word.contains(&*file_name);
    let headers = cmd!(sh, "readelf -d {library}").read()?;
    let marks = headers.split_whitespace().filter(|it| it.contains("NODELETE") || is_own_name(it));
    Ok(symbols.chain(marks).map(String::from).collect())
}

/// Fails unless our library of this name exports just what LLVM's does, and the `additions`.
pub fn compare_with_llvm(sh: &Shell, name: &str, additions: &[&str]) -> Result<()> {
    let ours = interface(sh, &dist::build()?.join("lib").join(name))?;
    let mut theirs = interface(sh, &Path::new(LLVM).join("lib").join(name))?;
    theirs.extend(additions.iter().map(|symbol| format!("{symbol}@@VERS1.0")));
    let (extra, lacking) = (&ours - &theirs, &theirs - &ours);
    ensure!(ours == theirs && ours.len() > 2, "{name} has {extra:?}, and lacks {lacking:?}");
    Ok(())
}
