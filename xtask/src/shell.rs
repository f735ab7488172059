//! Running other programs from the workspace's root.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

pub fn empty_folder(path: &Path) -> Result<()> {
    if path.exists() {
        std::fs::remove_dir_all(path)?;
    }
    Ok(std::fs::create_dir_all(path)?)
}

/// Copies a revision, or else the working tree without what git ignores. Every file is new to Cargo.
pub fn copy_of_tree(revision: Option<&str>, to: &Path) -> Result<()> {
    empty_folder(to)?;
    let archive = tempfile::NamedTempFile::new()?;
    match revision {
        Some(revision) => {
            command("git archive -o")
                .arg(archive.path())
                .args(["--end-of-options", revision])
                .run()?;
        }
        None => {
            let names = tempfile::NamedTempFile::new()?;
            command("git ls-files -z --cached --others --exclude-standard")
                .stdout(names.reopen()?)
                .run()?;
            let mut tar = command("tar --ignore-failed-read --null -T");
            tar.arg(names.path()).arg("-cf").arg(archive.path()).run()?;
        }
    }
    command("tar -xmf").arg(archive.path()).current_dir(to).run()
}

pub fn is_root() -> bool {
    command("id -u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0")
}

/// Fails unless `text` has these parts, one after another.
pub fn in_order(text: &str, parts: &[&str]) -> Result<()> {
    let rest = parts.iter().try_fold(text, |rest, part| {
        let shown = &text[..text.floor_char_boundary(8000)];
        rest.split_once(part)
            .map(|(_, rest)| rest)
            .with_context(|| format!("no {part:?} in:\n{shown}"))
    });
    rest.map(drop)
}

/// A command from words that hold no spaces.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = match words.next() {
        Some("cargo") => Command::new(env!("CARGO")),
        program => Command::new(program.unwrap_or_default()),
    };
    // Incremental compilation adds much to a first build, which is what CI has.
    command.args(words).current_dir(root()).env("CARGO_INCREMENTAL", "0");
    command
}

pub trait Run {
    /// Runs it with its output showing, and fails if it does.
    fn run(&mut self) -> Result<()>;

    /// Keeps its output, and fails with its messages if it does.
    fn quietly(&mut self) -> Result<Output>;

    /// Runs it in silence, and says whether it succeeded.
    fn succeeds(&mut self) -> bool;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let program = Path::new(self.get_program()).file_name().unwrap_or_default();
        let words = std::iter::once(program).chain(self.get_args());
        let line = Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ");
        eprintln!("$ {line}");
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(status.success(), "`{line}` ended with {status}");
        Ok(())
    }

    fn quietly(&mut self) -> Result<Output> {
        let output = self.output().with_context(|| format!("cannot start {self:?}"))?;
        ensure!(
            output.status.success(),
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output)
    }

    fn succeeds(&mut self) -> bool {
        let status = self.stdout(Stdio::null()).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    }
}
