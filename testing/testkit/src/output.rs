//! What a program printed, and checks on it.

use anyhow::{Result, bail, ensure};
use std::process::ExitStatus;
use xshell::Cmd;

/// How much of a text a failed check shows.
const SHOWN_BYTES: usize = 8000;

/// The result of a program that has ended.
#[derive(Debug)]
pub struct Output {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// Standard output, and then standard error.
    pub fn both(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

/// Runs a program that must succeed. Unlike xshell's own errors, this one shows what it printed.
pub fn capture(command: Cmd<'_>) -> Result<Output> {
    let line = command.to_string();
    let output = capture_unchecked(command)?;
    ensure!(output.status.success(), "`{line}` ended with {}:\n{}", output.status, output.both());
    Ok(output)
}

/// Runs a program that may fail.
pub fn capture_unchecked(command: Cmd<'_>) -> Result<Output> {
    let output = command.ignore_status().output()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Output { status: output.status, stdout: text(&output.stdout), stderr: text(&output.stderr) })
}

/// Fails unless `text` has these parts, one after another.
pub fn in_order(text: &str, parts: &[&str]) -> Result<()> {
    let mut rest = text;
    for part in parts {
        match rest.split_once(part) {
            Some((_, after)) => rest = after,
            None => bail!("no {part:?} in:\n{}", &text[..text.floor_char_boundary(SHOWN_BYTES)]),
        }
    }
    Ok(())
}
