//! One C program, timed on LLVM's library and on ours.

use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const LLVM: &str = "/usr/lib/llvm-22";

pub struct Program {
    pub folder: tempfile::TempDir,
    ours: PathBuf,
}

/// What a program prints as `KEY NUMBER`, and `elapsed` in milliseconds.
pub type Figures = HashMap<String, f64>;

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

impl Program {
    /// `ours` is the folder of our libraries.
    pub fn build(source: &str, flags: &str, ours: &Path) -> Result<Self> {
        let program = Self { folder: tempfile::tempdir()?, ours: std::path::absolute(ours)? };
        ensure!(
            program.ours.join("libomptarget.so.22.1").exists(),
            "{} has no libraries",
            ours.display()
        );
        let paths =
            format!("-I{LLVM}/include -L{LLVM}/lib -Wl,--enable-new-dtags,-rpath,{LLVM}/lib");
        let source = [include_str!("timing.h"), source].concat();
        program.compile(&source, &format!("{flags} {paths} -o program")).map(|()| program)
    }

    pub fn compile(&self, source: &str, flags: &str) -> Result<()> {
        std::fs::write(self.folder.path().join("source.c"), source)?;
        let mut clang = Command::new("clang-22");
        clang.current_dir(&self.folder).args(["-O2", "source.c"]).args(flags.split(' '));
        ensure!(clang.status().context("clang-22")?.success(), "clang-22 failed");
        Ok(())
    }

    fn run(&self, first: Option<&Path>, arguments: &[&str]) -> Result<Figures> {
        let mut program = Command::new(self.folder.path().join("program"));
        let search = std::env::join_paths(first.into_iter().chain([self.folder.path()]))?;
        program
            .args(arguments)
            .env("LD_LIBRARY_PATH", search)
            .env("OMP_TARGET_OFFLOAD", "MANDATORY");
        // libomp's default of eight helpers would fight over a small machine's cores.
        program.env("LIBOMP_NUM_HIDDEN_HELPER_THREADS", "2");
        let (start, output) = (Instant::now(), program.output()?);
        let mut figures = Figures::from([("elapsed".into(), start.elapsed().as_secs_f64() * 1e3)]);
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        for (key, number) in
            String::from_utf8(output.stdout)?.lines().filter_map(|line| line.split_once(' '))
        {
            figures.insert(key.into(), number.trim().parse()?);
        }
        Ok(figures)
    }

    /// The medians on ours and on LLVM's, which take turns.
    pub fn compare(&self, rounds: usize, arguments: &[&str]) -> Result<[Figures; 2]> {
        let mut samples = [(); 2].map(|()| HashMap::<String, Vec<f64>>::new());
        for _ in 0..rounds {
            for (library, samples) in [Some(&*self.ours), None].into_iter().zip(&mut samples) {
                for (key, number) in self.run(library, arguments)? {
                    samples.entry(key).or_default().push(number);
                }
            }
        }
        Ok(samples
            .map(|all| all.into_iter().map(|(key, samples)| (key, median(samples))).collect()))
    }
}
