//! Safe code cannot race, with pending work or within a kernel: each attempt fails to compile, for
//! the reason recorded beside it. `UPDATE_ERRORS=1` records the reasons again.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// The newest build of the runtime in the folder of this test. Going through Cargo, as trybuild
/// does, would build every dependency again.
fn library() -> PathBuf {
    let folder = fs::read_dir(env::current_exe().unwrap().with_file_name("")).unwrap();
    let builds = folder.map(Result::unwrap).filter(|file| {
        let name = file.file_name().into_string().unwrap_or_default();
        name.starts_with("liboffload_rt-") && name.ends_with(".rlib")
    });
    builds.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap().path()
}

#[test]
fn races_with_pending_work_do_not_compile() {
    fail_as_recorded(&["tests/races/launches.rs", "tests/races/scopes.rs"]);
}

#[test]
fn races_within_a_kernel_do_not_compile() {
    fail_as_recorded(&["tests/races/threads.rs", "tests/races/steps.rs"]);
}

#[test]
fn what_the_kernel_language_lacks_is_refused_at_its_token_with_advice() {
    fail_as_recorded(&["tests/races/language.rs"]);
}

fn fail_as_recorded(sources: &[&str]) {
    let (library, out) = (library(), tempfile::tempdir().unwrap());
    for &source in sources {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args([
            source,
            "--edition=2024",
            "--emit=metadata",
            "--error-format=short",
            "-Awarnings",
        ]);
        rustc.arg(format!("--extern=offload_rt={}", library.display()));
        rustc.arg("-L").arg(library.with_file_name("")).arg("--out-dir").arg(out.path());
        let errors = String::from_utf8(rustc.output().unwrap().stderr).unwrap();
        let recorded = PathBuf::from(source).with_extension("stderr");
        if env::var_os("UPDATE_ERRORS").is_some() {
            fs::write(&recorded, &errors).unwrap();
        }
        assert_eq!(errors, fs::read_to_string(recorded).unwrap());
    }
}
