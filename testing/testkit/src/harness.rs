//! The harness of system tests. Their targets have `harness = false`.

use crate::run_folder;
use crate::tools::{self, Tool};
use crate::workspace::empty_folder;
use anyhow::{Result, bail, ensure};
use libtest_mimic::{Arguments, Trial};
use std::collections::BTreeMap;
use std::env;
use std::process::ExitCode;
use xshell::{Cmd, Shell};

pub use libtest_mimic::Completion;

/// xtask sets this variable for tests whose tools it has found. A missing tool is then a failure,
/// and so is a filter that selects no test, since either means that its table of suites is wrong.
pub const STRICT: &str = "OFFLOAD_TEST_STRICT";

/// xtask lists here the tests that other suites run, as words of the form `TARGET/FILTER`.
pub const RUN_ELSEWHERE: &str = "OFFLOAD_TEST_RUN_ELSEWHERE";

/// In a process that [`child`] started, it names the function to run.
const CHILD: &str = "OFFLOAD_TEST_CHILD";

type ChildMain = Box<dyn FnOnce() -> Result<()>>;

/// The tests of one test program.
#[derive(Default)]
#[expect(missing_debug_implementations, reason = "it holds only closures")]
pub struct Tests {
    trials: Vec<Trial>,
    children: BTreeMap<&'static str, ChildMain>,
}

impl Tests {
    /// Adds a test. Its shell starts in an empty folder, which is kept until the next run.
    pub fn add(
        &mut self,
        name: &str,
        needs: &[Tool],
        test: impl FnOnce(&Shell) -> Result<()> + Send + 'static,
    ) {
        self.add_ignorable(name, needs, |sh| test(sh).map(|()| Completion::Completed));
    }

    /// Adds a test that may find, as it runs, that it does not apply.
    pub fn add_ignorable(
        &mut self,
        name: &str,
        needs: &[Tool],
        test: impl FnOnce(&Shell) -> Result<Completion> + Send + 'static,
    ) {
        let (folder, needs) = (name.replace("::", "/"), needs.to_vec());
        let run = move || {
            let missing = tools::missing(&needs);
            if !missing.is_empty() {
                let is_strict = env::var_os(STRICT).is_some();
                return reason_to_ignore(&missing, is_strict, tools::in_ci())
                    .map(Completion::ignored_with);
            }
            test(&shell_in(&folder)?)
        };
        let run = || run().map_err(|error| format!("{error:#}").into());
        self.trials.push(Trial::ignorable_test(name, run));
    }

    /// Adds tests that need neither tools nor a folder.
    pub fn add_trials(&mut self, trials: Vec<Trial>) {
        self.trials.extend(trials);
    }

    /// Adds a function that a test can run in a process of its own, through [`child`].
    pub fn add_child<E: Into<anyhow::Error>>(
        &mut self,
        name: &'static str,
        main: impl FnOnce() -> Result<(), E> + 'static,
    ) {
        self.children.insert(name, Box::new(|| main().map_err(Into::into)));
    }

    /// Runs the tests that the command line selects.
    pub fn run(mut self) -> Result<ExitCode> {
        if let Ok(name) = env::var(CHILD) {
            let Some(main) = self.children.remove(&*name) else {
                bail!("no child is named {name}")
            };
            return main().map(|()| ExitCode::SUCCESS);
        }
        let mut arguments = Arguments::from_args();
        let own_prefix = format!("{}/", run_folder::program_name());
        for word in env::var(RUN_ELSEWHERE).unwrap_or_default().split_whitespace() {
            arguments.skip.extend(word.strip_prefix(&own_prefix).map(String::from));
        }
        if env::var_os(STRICT).is_some() {
            let selects_some = self.trials.iter().any(|trial| !arguments.is_filtered_out(trial));
            ensure!(selects_some, "the filter {:?} selects no test", arguments.filter);
        }
        Ok(libtest_mimic::run(&arguments, self.trials).exit_code())
    }
}

/// The command that runs the function which [`Tests::add_child`] gave this name.
pub fn child<'a>(sh: &'a Shell, name: &str) -> Result<Cmd<'a>> {
    Ok(sh.cmd(env::current_exe()?).env(CHILD, name))
}

fn shell_in(folder: &str) -> Result<Shell> {
    let folder = run_folder::path().join(run_folder::program_name()).join(folder);
    empty_folder(&folder)?;
    let sh = Shell::new()?;
    sh.change_dir(folder);
    sh.set_var(run_folder::VARIABLE, run_folder::path());
    Ok(sh)
}

/// Why a test whose tools are missing is ignored, or its failure. CI must have all that Debian provides.
fn reason_to_ignore(missing: &[Tool], is_strict: bool, in_ci: bool) -> Result<String> {
    let reason = format!("needs {}; `cargo xtask test --setup` installs it", tools::names(missing));
    let must_run = is_strict || (in_ci && missing.iter().any(Tool::is_in_debian));
    ensure!(!must_run, reason);
    Ok(reason)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::{FLANG, POCL};

    #[test]
    fn a_missing_tool_is_ignored_with_its_name_unless_it_must_be_there() {
        let reason = reason_to_ignore(&[FLANG], false, false).unwrap();
        assert!(reason.contains("needs flang-22"), "{reason}");
        assert!(reason_to_ignore(&[POCL], false, true).is_ok());
        assert!(reason_to_ignore(&[POCL, FLANG], false, true).is_err());
        assert!(reason_to_ignore(&[POCL], true, false).is_err());
    }
}
