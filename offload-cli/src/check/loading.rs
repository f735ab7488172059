//! Which libomptarget a program would load. The system's loader is asked, through `ldd`.

use super::steps::{Measurement, Outcome};
use crate::failure::Failure;
use crate::libraries::{self, SEARCH_PATH};
use serde_json::json;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Our library has this text, followed by its version and a zero.
const IDENTITY: &[u8] = b"offload's libomptarget ";

pub struct Loading {
    program: PathBuf,
    /// Our libraries' folder, if they are installed.
    folder: Option<PathBuf>,
    /// `None` if it needs no libomptarget to start.
    here: Option<Library>,
    under_run: Option<Library>,
    /// Another library that the loader does not find.
    missing: Option<String>,
    /// The program's own libomp.
    pub libomp: Option<PathBuf>,
}

struct Library {
    name: String,
    /// `None` if the loader finds none.
    path: Option<PathBuf>,
    /// `None` if it is not ours.
    version: Option<String>,
}

/// A name without a folder is looked for on `PATH`, as `offloadctl run` does, and then here.
fn locate(program: &Path) -> PathBuf {
    let search = env::var_os("PATH").filter(|_| program.parent() == Some(Path::new("")));
    let mut places = search.iter().flat_map(env::split_paths).map(|folder| folder.join(program));
    places.find(|it| it.is_file()).unwrap_or_else(|| program.to_owned())
}

/// The lines of `ldd`, each without its address.
fn list(ldd: &mut Command, program: &Path) -> Result<Vec<String>, Failure> {
    let refuse = |why: &dyn Display| {
        Failure::BadInput(format!("cannot list the libraries of {}: {why}", program.display()))
    };
    let file = fs::canonicalize(program).map_err(|why| refuse(&why))?;
    let output = ldd.arg(file).env("LC_ALL", "C").output();
    let output = output.map_err(|why| refuse(&format_args!("ldd: {why}")))?;
    if !output.status.success() {
        let said = [output.stderr, output.stdout].concat();
        let said = String::from_utf8_lossy(&said);
        let advice = "name the dynamically linked program or library that has the OpenMP regions";
        return Err(refuse(&format_args!("{}; {advice}", said.trim())));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.lines().map(|it| it.rsplit_once(" (0x").map_or(it, |it| it.0).trim().into()).collect())
}

/// The first library whose name starts so. A preloaded one is listed by its path alone.
fn find(lines: &[String], start: &str) -> Option<(String, Option<PathBuf>)> {
    lines.iter().find_map(|line| {
        let (name, path) = line.split_once(" => ").unwrap_or((line, line));
        let name = name.rsplit('/').next().filter(|name| name.starts_with(start))?;
        Some((name.to_owned(), (path != "not found").then(|| path.into())))
    })
}

fn our_version(library: &Path) -> Option<String> {
    let bytes = fs::read(library).ok()?;
    let at = bytes.windows(IDENTITY.len()).position(|window| window == IDENTITY)?;
    let version = bytes[at + IDENTITY.len()..].split(|byte| *byte == 0).next()?;
    Some(String::from_utf8_lossy(version).into_owned())
}

impl Library {
    fn among(lines: &[String]) -> Option<Self> {
        let (name, path) = find(lines, "libomptarget.so")?;
        Some(Self { name, version: path.as_deref().and_then(our_version), path })
    }

    fn as_json(&self) -> serde_json::Value {
        let path = self.path.as_deref().map(Path::to_string_lossy);
        json!({ "name": self.name, "path": path, "offload_version": self.version })
    }
}

impl Display for Library {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, &self.version) {
            (None, _) => write!(out, "no {}, and so does not start", self.name),
            (Some(path), None) => write!(out, "{}, which is not offload's", path.display()),
            (Some(path), Some(version)) => write!(out, "{}, of offload {version}", path.display()),
        }
    }
}

impl Loading {
    pub fn of(program: &Path, folder: Option<&Path>) -> Result<Self, Failure> {
        let program = locate(program);
        let lines = list(&mut Command::new("ldd"), &program)?;
        let lines_under_run = match folder {
            Some(folder) => {
                let search = libraries::search_path(folder).map_err(Failure::BadInput)?;
                list(Command::new("ldd").env(SEARCH_PATH, search), &program)?
            }
            None => Vec::new(),
        };
        let missing = lines_under_run.iter().find_map(|it| it.strip_suffix(" => not found"));
        Ok(Self {
            program,
            folder: folder.map(Path::to_owned),
            here: Library::among(&lines),
            under_run: Library::among(&lines_under_run),
            missing: missing.map(str::to_owned),
            libomp: find(&lines, "libomp.so").and_then(|(_, path)| path),
        })
    }

    /// It fails if `offloadctl run` would leave the program on another library, or could not start it.
    pub fn outcome(&self) -> Outcome {
        let (Some(folder), Some(Library { name, version, .. })) = (&self.folder, &self.under_run)
        else {
            let why = match self.here {
                Some(_) => "offload's libraries are not installed",
                None => "it needs no libomptarget to start, though it may open one later",
            };
            return Ok(Measurement::Skipped(why.into()));
        };
        let ours = folder.join(name);
        let why = match (version, &self.missing) {
            (Some(_), None) => return Ok(Measurement::Correct),
            (Some(_), Some(missing)) => format!("it cannot start, since {missing} is not found"),
            (None, _) if !ours.exists() => {
                format!("it needs {name}, and offload serves LLVM 21, 22 and 23")
            }
            (None, _) => {
                // The loader splits the variable at spaces.
                let advice = match ours.to_string_lossy() {
                    path if path.contains(' ') => "preload ours, from a path with no space".into(),
                    path => format!("set LD_PRELOAD={path}"),
                };
                format!("its DT_RPATH or a preloaded library overrides {SEARCH_PATH}; {advice}")
            }
        };
        Err(why.into())
    }

    pub fn as_lines(&self) -> impl Iterator<Item = String> {
        let program = self.program.display();
        let here = self.here.as_ref().map(|it| format!("Started here, {program} finds {it}."));
        let under_run = self.under_run.as_ref();
        here.into_iter()
            .chain(under_run.map(|it| format!("Under `offloadctl run`, it finds {it}.")))
    }

    pub fn as_json(&self) -> serde_json::Value {
        let [here, under_run] =
            [&self.here, &self.under_run].map(|it| it.as_ref().map(Library::as_json));
        json!({ "path": self.program.to_string_lossy(), "here": here, "under_run": under_run })
    }
}
