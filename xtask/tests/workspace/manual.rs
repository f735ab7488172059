//! Keeps the manual true: its table of crates, its links and its snippets.

use anyhow::{Result, bail, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::tools::{C_TOOLS, CLANG, FLANG, GLSLANG, LLVM_OFFLOAD, MATURIN, OPENMP};
use offload_testkit::workspace::{self, root, root_shell, target_dir};
use offload_testkit::{dist, programs};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// The file that includes each page with Rust snippets as a doctest.
const DOCTESTS: &str = "testing/conformance/src/lib.rs";

pub fn add(tests: &mut Tests) -> Result<()> {
    tests.add("crate_table::matches_cargo", &[], |_| the_crate_table_matches_cargo());
    for path in pages()? {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let text = fs::read_to_string(&path)?;
        if snippets(&text).any(|(language, _)| language == "sh") {
            let (test, needs) = if name == "python" {
                ("wheel::the_manuals_commands".into(), &[MATURIN][..])
            } else {
                let needs = &[C_TOOLS, CLANG, FLANG, GLSLANG, OPENMP, LLVM_OFFLOAD];
                (format!("manual::{name}::commands"), &needs[..])
            };
            let text = text.clone();
            tests.add(&test, needs, move |sh| run_commands(sh, &text));
        }
        tests.add(&format!("manual::{name}::links_and_snippets"), &[], move |_| {
            check_links(&path, &text)?;
            check_that_snippets_are_run(&path, &text)
        });
    }
    Ok(())
}

pub fn pages() -> Result<Vec<PathBuf>> {
    let mut paths = root_shell()?.read_dir("docs")?;
    paths.retain(|path| path.extension() == Some("md".as_ref()));
    paths.extend(["README.md", "CONTRIBUTING.md", "SECURITY.md"].map(|name| root().join(name)));
    Ok(paths)
}

/// The language and code of each fenced block.
pub fn snippets(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Each crate in the page's table, with the short names of its imports in order.
fn documented_crates(page: &str) -> Result<BTreeMap<&str, Vec<&str>>> {
    let table = page.split("\n## ").find(|section| section.starts_with("Crates"));
    let mut crates = BTreeMap::new();
    for row in table.unwrap_or_default().lines().filter(|line| line.starts_with("| `")) {
        let [_, names, _job, imports, _] = Vec::from_iter(row.split('|'))[..] else {
            bail!("this row does not have three cells: {row}")
        };
        let mut imports = Vec::from_iter(imports.split(',').map(str::trim));
        imports.retain(|import| *import != "nothing");
        imports.sort_unstable();
        for name in names.split('`').skip(1).step_by(2) {
            crates.insert(name, imports.clone());
        }
    }
    Ok(crates)
}

fn the_crate_table_matches_cargo() -> Result<()> {
    let page = fs::read_to_string(root().join("docs/architecture.md"))?;
    let mut documented = documented_crates(&page)?;
    for found in workspace::crates()? {
        let mut imports =
            Vec::from_iter(found.imports.iter().map(|it| it.trim_start_matches("offload-")));
        imports.sort_unstable();
        let (name, said) = (&found.name, documented.remove(&*found.name));
        ensure!(
            said.as_ref() == Some(&imports),
            "{name} imports {imports:?}; the page says {said:?}"
        );
    }
    ensure!(documented.is_empty(), "there is no crate {:?}", documented.keys());
    Ok(())
}

/// The target of each link to a file or heading of this repository.
fn links(page: &str) -> impl Iterator<Item = &str> {
    let prose = page.split("```").step_by(2);
    prose
        .flat_map(|text| text.split("](").skip(1))
        .filter_map(|rest| rest.split(')').next())
        .filter(|target| !target.starts_with("http"))
}

fn check_links(path: &Path, page: &str) -> Result<()> {
    for target in links(page) {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let linked = if file.is_empty() { path.to_owned() } else { path.with_file_name(file) };
        let is_the_heading = |line: &str| {
            line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor
        };
        let leads_somewhere = linked.exists()
            && (anchor.is_empty() || fs::read_to_string(linked)?.lines().any(is_the_heading));
        ensure!(leads_somewhere, "it links to {target}, which is not there");
    }
    Ok(())
}

fn check_that_snippets_are_run(path: &Path, page: &str) -> Result<()> {
    let doctests = fs::read_to_string(root().join(DOCTESTS))?;
    let is_doctest = doctests.contains(&format!("/{}", path.strip_prefix(root())?.display()));
    let linked_files = Vec::from_iter(
        links(page).filter_map(|target| fs::read_to_string(path.with_file_name(target)).ok()),
    );
    for (language, code) in snippets(page) {
        match language {
            "sh" | "python" => {}
            "rust" => ensure!(is_doctest, "it has Rust snippets, so {DOCTESTS} must include it"),
            // The page's commands, or another test, build the file that it quotes.
            _ => ensure!(
                linked_files.iter().any(|file| file != page && file.contains(code)),
                "its snippet in {language:?} is not quoted from a file that it links to:\n{code}"
            ),
        }
    }
    Ok(())
}

/// A shell snippet, as the test runs it.
fn script(code: &str) -> String {
    let mut script = String::new();
    for line in code.lines() {
        if line.starts_with("cargo xtask test") {
            // It would run this test again.
            continue;
        } else if line.contains("examples/portable") {
            // These are built for debugging anyway. Optimising would build every crate once more.
            script += &line.replace(" --release", "");
        } else {
            script += line;
        }
        script += "\n";
    }
    script
}

fn run_commands(sh: &Shell, page: &str) -> Result<()> {
    // The snippets build too, and must not replace a file while the artefacts are being copied.
    if page.contains("examples/portable") {
        programs::build_portable()?;
    }
    dist::build()?;
    sh.change_dir(root());
    sh.set_var("CARGO_TARGET_DIR", target_dir());
    for (_, code) in snippets(page).filter(|(language, _)| *language == "sh") {
        capture(cmd!(sh, "bash -euc").arg(script(code)))?;
    }
    Ok(())
}
