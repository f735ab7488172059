//! Running a compiler.

use crate::Error;
use std::process::Command;

/// Runs `command`, and gives what it printed, which is its warnings.
pub(crate) fn run(command: &mut Command, package: &'static str) -> Result<String, Error> {
    let tool = command.get_program().to_string_lossy().into_owned();
    let ran = command.output().map_err(|_| Error::MissingTool { tool, package })?;
    let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    if ran.status.success() {
        return Ok(output);
    }
    if output.contains("unable to execute command") && output.contains("lld") {
        return Err(Error::MissingTool { tool: "ld.lld".into(), package: "lld-22" });
    }
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let command = Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ");
    Err(Error::Compile { command, output })
}

/// The files that a make rule depends on.
pub(crate) fn prerequisites(rule: &str) -> Vec<String> {
    // A NUL stands for a space inside a name while the names are split.
    let list = rule
        .split_once(": ")
        .map_or("", |(_, list)| list)
        .replace("\\\n", " ")
        .replace("\\ ", "\0");
    let name = |word: &str| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$");
    list.split_whitespace().map(name).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_with_spaces_and_marks_are_read_from_a_rule() {
        assert_eq!(super::prerequisites("image: a.c \\\n my\\ \\#1$$.h\n"), ["a.c", "my #1$.h"]);
    }
}
