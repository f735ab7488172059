//! libclc, which has the maths of `offload_math.h` for NVIDIA and AMD GPUs.

use crate::Error;
use std::env;
use std::path::PathBuf;

pub(crate) const VARIABLE: &str = "OFFLOAD_LIBCLC";
pub(crate) const FOR_NVIDIA: &str = "nvptx64--.bc";
pub(crate) const FOR_AMD: &str = "amdgcn-amd-amdhsa.bc";

/// Where Debian, Fedora and Arch install it.
const FOLDERS: [&str; 3] = ["/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc"];

/// Whether compiling without libclc has left out one of OpenCL's functions, whose names are
/// mangled. PTX declares what it lacks, and AMD's linker names it with its parameters.
pub(crate) fn is_needed(compiled: &Result<Vec<u8>, Error>) -> bool {
    match compiled {
        Ok(image) => String::from_utf8_lossy(image)
            .lines()
            .any(|line| line.starts_with(".extern .func") && line.contains(" _Z")),
        Err(Error::Compile { output, .. }) => {
            output.lines().any(|line| line.contains("error: undefined") && line.ends_with(')'))
        }
        Err(_) => false,
    }
}

pub(crate) fn find(file: &str) -> Result<PathBuf, Error> {
    let chosen = env::var_os(VARIABLE).map(|folder| vec![PathBuf::from(folder)]);
    find_in(&chosen.unwrap_or_else(|| FOLDERS.map(PathBuf::from).into()), file)
}

fn find_in(folders: &[PathBuf], file: &str) -> Result<PathBuf, Error> {
    let found = folders.iter().map(|folder| folder.join(file)).find(|path| path.exists());
    found.ok_or_else(|| Error::MissingLibrary {
        library: format!(
            "libclc's {file} for the maths, in {folders:?} (${VARIABLE} sets the folder)"
        ),
        package: "libclc-22",
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_libclc_is_named_with_its_package() {
        let error = super::find_in(&["nowhere".into()], super::FOR_NVIDIA).unwrap_err().to_string();
        assert!(error.contains("nvptx64--.bc for the maths, in [\"nowhere\"]"), "{error}");
        assert!(error.ends_with("install the package libclc-22"), "{error}");
    }
}
