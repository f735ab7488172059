//! What a suite is: some tests, with what they run on and what they need.

use anyhow::Result;
use offload_testkit::harness::{RUN_ELSEWHERE, STRICT};
use offload_testkit::tools::Tool;
use offload_testkit::workspace::WHOLE_WORKSPACE;
use xshell::{Shell, cmd};

/// What a suite runs on. `--backend` and `--sim` select by this.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunsOn {
    /// No back end in particular.
    General,
    /// A back end that every machine has, or can install.
    Software(&'static str),
    /// A back end's simulated driver, or its vendor's files.
    Simulated(&'static str),
    /// A back end's GPU. Such a suite runs only if it is asked for.
    Hardware(&'static str),
}

impl RunsOn {
    pub fn backend(self) -> Option<&'static str> {
        match self {
            Self::General => None,
            Self::Software(name) | Self::Simulated(name) | Self::Hardware(name) => Some(name),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Step {
    /// The system tests of this test target whose names contain this text.
    Select(&'static str, &'static str),
    /// Every test of the workspace that no [`Step::Select`] selects. So a new test always runs.
    Remainder,
    /// What `cargo test` in the workspace does not reach, such as a build with other flags.
    Run(fn(&Shell) -> Result<()>),
}

pub struct Suite {
    pub name: &'static str,
    pub runs_on: RunsOn,
    pub needs: &'static [Tool],
    pub steps: &'static [Step],
    /// It compiles much, or otherwise keeps several cores busy.
    pub is_heavy: bool,
}

impl Suite {
    pub const fn new(
        name: &'static str,
        runs_on: RunsOn,
        needs: &'static [Tool],
        steps: &'static [Step],
    ) -> Self {
        Self { name, runs_on, needs, steps, is_heavy: false }
    }

    pub const fn heavy(self) -> Self {
        Self { is_heavy: true, ..self }
    }

    /// Runs its steps in this process, up to the first that fails. It is one of `all`.
    pub fn run(&self, sh: &Shell, all: &[Self]) -> Result<()> {
        for step in self.steps {
            let cargo_test =
                cmd!(sh, "cargo test {WHOLE_WORKSPACE...}").env_remove("OFFLOAD_DEVICE");
            match *step {
                Step::Select(target, filter) => {
                    cargo_test.args(["--test", target, "--", filter]).env(STRICT, "1").run()?;
                }
                Step::Remainder => {
                    cargo_test.arg("--no-fail-fast").env(RUN_ELSEWHERE, selections(all)).run()?;
                }
                Step::Run(run) => run(sh)?,
            }
        }
        Ok(())
    }
}

/// The system tests that these suites select, as the harness reads them from [`RUN_ELSEWHERE`].
fn selections(suites: &[Suite]) -> String {
    let mut words = Vec::new();
    for step in suites.iter().flat_map(|suite| suite.steps) {
        if let Step::Select(target, filter) = step {
            words.push(format!("{target}/{filter}"));
        }
    }
    words.join(" ")
}
