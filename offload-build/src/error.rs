//! Why a build failed.

use std::{fmt, io, path::PathBuf};

/// Why a build failed.
#[non_exhaustive]
pub enum Error {
    /// A program could not be started.
    #[non_exhaustive]
    MissingTool {
        /// What was looked for.
        tool: String,
        /// The Debian package that has it.
        package: &'static str,
    },
    /// A library that the source needs is not installed.
    #[non_exhaustive]
    MissingLibrary {
        /// What was looked for.
        library: String,
        /// The Debian package that has it.
        package: &'static str,
    },
    /// A compiler refused the source.
    #[non_exhaustive]
    Compile {
        /// The command that failed.
        command: String,
        /// All that it printed.
        output: String,
    },
    /// A file could not be read or written.
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A setting is wrong in itself.
    Invalid(String),
}

impl Error {
    pub(crate) fn on_file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingTool { tool, package } => {
                write!(f, "cannot run {tool}; install the package {package}")
            }
            Self::MissingLibrary { library, package } => {
                write!(f, "cannot find {library}; install the package {package}")
            }
            Self::Compile { command, output } => write!(f, "`{command}` failed:\n{output}"),
            Self::File { path, cause } => write!(f, "{}: {cause}", path.display()),
            Self::Invalid(why) => f.write_str(why),
        }
    }
}

// A build script's `main` prints this form, and a compiler's lines must stay lines.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
