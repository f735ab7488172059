//! Where offload's replacements for LLVM's libraries are installed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, iter};

pub const LIBOMPTARGET: &str = "libomptarget.so.22.1";
pub const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// `given`, or else `lib` beside this program's folder. The error says why it will not do.
pub fn folder(given: Option<&Path>) -> Result<PathBuf, String> {
    let installed = || Some(env::current_exe().ok()?.parent()?.parent()?.join("lib"));
    let folder = given.map(Path::to_owned).or_else(installed).unwrap_or_default();
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    if !folder.join(LIBOMPTARGET).exists() {
        return Err(format!(
            "{} has no {LIBOMPTARGET}; `cargo xtask dist` builds it, and --libraries names its folder",
            folder.display()
        ));
    }
    Ok(folder)
}

/// The loader's search path, with `folder` first.
pub fn search_path(folder: &Path) -> Result<OsString, String> {
    // An empty entry would mean the working directory.
    let earlier = env::var_os(SEARCH_PATH).filter(|path| !path.is_empty());
    let all = iter::once(folder.to_owned()).chain(earlier.iter().flat_map(env::split_paths));
    env::join_paths(all)
        .map_err(|_| format!("{} holds a colon, so the loader cannot search it", folder.display()))
}
